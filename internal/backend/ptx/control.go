package ptx

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/ir"
)

// A join is a label that branches reach with values.
type join struct {
	label   operand
	values  []*ir.Value
	reached bool
}

type loop struct{ head, exit *join }

func (w *writer) newLabel() operand {
	w.labels++
	return "$L" + number(w.labels)
}

func (w *writer) place(label operand) {
	w.addresses.Label()
	w.out.WriteString(label)
	w.out.WriteString(":\n")
}

// newJoin gives each of the values registers of its own.
func (w *writer) newJoin(values []*ir.Value) *join {
	for _, v := range values {
		w.Define(v, w.newLanes(v.Type))
	}
	return &join{label: w.newLabel(), values: values}
}

// block translates b up to the first instruction that control cannot pass.
func (w *writer) block(b *ir.Block, yield *join) {
	before, leave := w.addresses.Enter(b, func(m *ir.Memory, p backend.Position) operand { return w.advanced(w.base(m), p) })
	defer leave()
	for _, v := range b.Values {
		w.markLine(v.Pos)
		before(v)
		passes := false
		switch v.Op {
		case ir.OpIf:
			passes = w.conditional(v)
		case ir.OpLoop:
			passes = w.repeat(v)
		case ir.OpYield:
			w.assign(yield, v.Args)
		case ir.OpBreak:
			w.assign(w.loop.exit, v.Args)
			w.emit("bra", w.loop.exit.label)
		case ir.OpContinue:
			w.assign(w.loop.head, v.Args)
			w.emit("bra", w.loop.head.label)
		case ir.OpReturn:
			w.leave()
		default:
			w.Define(v, w.instruction(v))
			passes = true
		}
		if !passes {
			return
		}
	}
}

// assign copies all the values at once: a source that is also a destination is saved first.
func (w *writer) assign(to *join, values []*ir.Value) {
	to.reached = true
	sources, destinations := w.Flatten(values), w.Flatten(to.values)
	var types []ir.Type
	for _, v := range values {
		types = append(types, slices.Repeat([]ir.Type{v.Type.Scalar()}, v.Type.Lanes())...)
	}
	overwritten := map[operand]bool{}
	for i, d := range destinations {
		overwritten[d] = sources[i] != d
	}
	for i, s := range sources {
		if overwritten[s] {
			sources[i] = w.typed("mov", types[i], s)
		}
	}
	for i, d := range destinations {
		if overwritten[d] {
			w.emit("mov"+suffix(types[i]), d, sources[i])
		}
	}
}

// conditional reports whether control can pass it.
func (w *writer) conditional(v *ir.Value) bool {
	skip, first, second := "@!", v.Blocks[0], v.Blocks[1]
	if isEmpty(first) {
		skip, first, second = "@", second, first
	}
	end := w.newJoin(v.Results)
	other := w.newLabel()
	w.branch(v, skip, other)
	w.block(first, end)
	jumps := end.reached && !isEmpty(second)
	if jumps {
		w.emit("bra", end.label)
	}
	w.place(other)
	w.block(second, end)
	if jumps {
		w.place(end.label)
	}
	return end.reached
}

func isEmpty(b *ir.Block) bool { return b.Values[0].Op == ir.OpYield && len(b.Values[0].Args) == 0 }

// repeat translates a loop, and reports whether control can pass it.
func (w *writer) repeat(v *ir.Value) bool {
	outer := w.loop
	defer func() { w.loop = outer }()
	w.loop = &loop{head: w.newJoin(v.Blocks[0].Params), exit: w.newJoin(v.Results)}
	w.assign(w.loop.head, v.Args)
	w.place(w.loop.head.label)
	if v.Flags.Has(ir.NoUnroll | ir.Wrapping) {
		w.emit(".pragma", `"nounroll"`)
	}
	w.block(v.Blocks[0], nil)
	if w.loop.exit.reached {
		w.place(w.loop.exit.label)
	}
	return w.loop.exit.reached
}
