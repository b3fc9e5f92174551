package lower

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/emulate"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/ir"
)

// An Explanation says what the optimiser made of a kernel.
type Explanation struct {
	Group           [3]int // threads
	Indices         int    // that one thread of an element kernel runs; 0 for a group kernel
	Guarded         bool   // a test at the start picks the code that Notes describes, or else the code as written
	Shared, Private int64  // bytes for each group and each thread
	Notes           []Note // by file and line
}

// A Note is a cost that remains at a line of the source.
type Note struct {
	File      string
	Line      int
	What, Why string
}

// Explain lists the checks and the 64-bit arithmetic that remain in the fast code of a verified kernel.
func Explain(k *ir.Kernel) (*Explanation, error) {
	lowered, err := Kernel(k, Target{})
	if err != nil {
		return nil, err
	}
	program := &lowered.Program
	e := &Explanation{Group: program.Group, Shared: int64(program.Shared), Private: int64(program.Private)}
	if k.Rank > 0 {
		e.Indices = program.Tile[0] * program.Tile[1] * program.Tile[2] / edit.Threads(lowered.Kernel)
	}

	k, err = workingCopy(k)
	if err != nil {
		return nil, err
	}
	variants, err := Optimize(k, Target{}, nil)
	if err != nil {
		return nil, err
	}
	x := &explainer{Variants: variants, used: edit.NewSpread(k)}
	for i := range x.origins {
		x.origins[i] = edit.NewSpread(k)
	}
	edit.Flows(k, func(from, to *ir.Value) {
		x.used.Edge(to, from)
		for _, s := range x.origins {
			s.Edge(from, to)
		}
	})
	x.trace(k.Body, false)
	e.Guarded = x.guarded
	for _, v := range x.hot {
		if note, ok := x.note(v); ok {
			e.Notes = append(e.Notes, note)
		}
	}
	float64Notes, err := x.float64Notes()
	if err != nil {
		return nil, err
	}
	e.Notes = append(e.Notes, float64Notes...)
	slices.SortFunc(e.Notes, func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.What, b.What), cmp.Compare(a.Why, b.Why))
	})
	e.Notes = slices.CompactFunc(e.Notes, func(a, b Note) bool { return a.File == b.File && a.Line == b.Line && a.What == b.What })
	return e, nil
}

// The things that can make a value unknown before a kernel or loop starts, the most telling first.
const (
	fromMemory = iota
	fromThreads
	fromFloat
	fromLoop
	originCount
)

var originNames = [originCount]string{
	fromMemory:  "a value loaded from memory",
	fromThreads: "an atomic or subgroup operation",
	fromFloat:   "a float",
	fromLoop:    "a variable that a loop changes",
}

type explainer struct {
	opt.Variants
	hot     []*ir.Value  // the instructions outside fallbacks
	used    *edit.Spread // by more than guards and the texts of faults
	origins [originCount]*edit.Spread
	guarded bool
}

func (x *explainer) trace(block *ir.Block, cold bool) {
	for _, v := range block.Values {
		guard := slices.ContainsFunc(v.Blocks, func(arm *ir.Block) bool { return x.Fallbacks[arm] })
		x.guarded = x.guarded || slices.Contains(v.Blocks, x.Fast)
		x.origin(v)
		if !cold {
			x.hot = append(x.hot, v)
			x.use(v, guard)
		}
		for _, inner := range v.Blocks {
			x.trace(inner, cold || x.Fallbacks[inner])
		}
	}
}

func (x *explainer) use(v *ir.Value, guard bool) {
	switch {
	case guard, v.Op == ir.OpLoop, v.Op.Terminates():
	case v.Op == ir.OpCheck:
		x.used.Mark(v.Args[0])
	default:
		for _, arg := range v.Args {
			x.used.Edge(v, arg)
		}
		if !v.Op.Pure() {
			x.used.Mark(v)
		}
	}
}

func (x *explainer) origin(v *ir.Value) {
	switch {
	case v.Op == ir.OpLoad && v.Mem.Space != ir.Argument:
		x.origins[fromMemory].Mark(v)
	case v.Op.Atomic(), v.Op.SubgroupWide(), v.Op == ir.OpUniform:
		x.origins[fromThreads].Mark(v)
	case v.Op == ir.OpConvert && v.Args[0].Type.IsFloat():
		x.origins[fromFloat].Mark(v)
	case v.Op == ir.OpLoop:
		for _, carried := range v.Blocks[0].Params {
			x.origins[fromLoop].Mark(carried)
		}
	default:
		for _, s := range x.origins {
			for _, arg := range v.Args[boolInt(v.Op == ir.OpSelect):] {
				s.Edge(arg, v)
			}
		}
	}
}

func (x *explainer) note(v *ir.Value) (note Note, ok bool) {
	if v.Pos != nil {
		note.File, note.Line = v.Pos.File, v.Pos.Line
	}
	subject, otherwise := v, ""
	switch {
	case v.Op == ir.OpCheck:
		text, _, _ := strings.Cut(v.Text, "{")
		note.What, subject = "check: "+strings.TrimRight(text, " [:"), v.Args[0]
		otherwise = "the extremes of its operands do not show that it passes"
	case !x.used.Marked(v) || !v.Op.Lanewise() || v.Op == ir.OpConvert:
		return note, false
	case v.Args[len(v.Args)-1].Type.Scalar() == ir.F64:
		return note, false
	case v.Args[len(v.Args)-1].Type.Bits() == 64:
		note.What = "64-bit integer arithmetic"
		otherwise = "an operand or the result may not fit 32 bits"
	default:
		return note, false
	}
	note.Why = otherwise
	if i := slices.IndexFunc(x.origins[:], func(s *edit.Spread) bool { return s.Marked(subject) }); i >= 0 {
		note.Why = "it depends on " + originNames[i]
	}
	return note, true
}

// float64Notes gives each line that computes in float64 the cost of doing so in software.
// An operator counts once, however often it has been unrolled or inlined.
func (x *explainer) float64Notes() (notes []Note, err error) {
	type operator struct {
		line         Note
		col          int
		op           ir.Op
		result, last ir.Type
	}
	counted, costs := map[operator]bool{}, map[Note]int{}
	for _, v := range x.hot {
		if !x.used.Marked(v) || !v.Op.Lanewise() || !emulate.MentionsFloat64(v) {
			continue
		}
		pos := cmp.Or(v.Pos, &ir.Pos{})
		line := Note{File: pos.File, Line: pos.Line, What: "float64 arithmetic"}
		key := operator{line, pos.Col, v.Op, v.Type, v.Args[len(v.Args)-1].Type}
		if counted[key] {
			continue
		}
		cost, err := emulate.Float64Cost(v)
		if err != nil {
			return nil, err
		}
		counted[key] = true
		costs[line] += cost
	}
	for line, cost := range costs {
		line.Why = fmt.Sprintf("about %d integer instructions on a device with no float64, as on Metal", cost)
		notes = append(notes, line)
	}
	return notes, nil
}
