package adjoint

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/ir"
)

// Suffix ends the name of each kernel that this package makes.
const Suffix = ".gradient"

// A writer makes the gradient's kernel from a tree.
type writer struct {
	*ir.Builder
	tree   *tree
	spread int64
	known  *findings // nil in the first draft
	err    error

	args     []Arg
	scalars  map[Arg]*ir.Value
	primals  map[*region]*ir.Memory
	shadows  map[*region]*ir.Memory
	sums     map[*ir.Memory]bool // the shadows, to which atomic additions only add up
	round    *round
	backward *backward // the block that is being gone through backwards
	log      *undoLog
	indices  []*ir.Value // of the element whose code is being written
	grouped  bool        // the source is an element kernel, and this is a group kernel
	share    [3]int      // as in a Gradient
	// divert, if set, gets a load's adjoint in place of the shadow.
	divert    func(load, g *ir.Value)
	readsOnly bool // the code leaves buffers and their shadows as they are, and checks nothing

	reloads map[*ir.Value]*ir.Value // from a load in a round that is run again to the source's
	atomics []*ir.Value
	kept    map[*ir.Memory]checkpointed
	live    map[*ir.Value]bool
}

// A round holds the variables of one copy of a loop's body, or of the whole kernel.
type round struct {
	loop     *loop
	outer    *round
	repeats  bool // its loop has run to its end before
	again    bool // so has that, or a loop around it
	values   map[*ir.Value]*ir.Memory
	adjoints map[*ir.Value]*ir.Memory
	marks    map[*node]*mark // what loops leave for the way back
	memos    memoUse
	start    *ir.Builder // for what must come first
}

func write(t *tree, spread int64, known *findings, body func(*writer)) *writer {
	source := t.kernel
	w := &writer{
		Builder: ir.NewElementKernel(source.Name+Suffix, source.Rank), tree: t, spread: spread, known: known,
		scalars: map[Arg]*ir.Value{}, primals: map[*region]*ir.Memory{}, shadows: map[*region]*ir.Memory{}, sums: map[*ir.Memory]bool{},
		reloads: map[*ir.Value]*ir.Value{}, kept: map[*ir.Memory]checkpointed{},
	}
	w.Kernel.Group, w.Kernel.FastMath = source.Group, source.FastMath
	w.inRound(nil, false, func() { w.inBlock(nil, func() { body(w) }) })
	w.Return()
	w.prune()
	return w
}

// whole writes the gradient as one kernel.
func (w *writer) whole() { w.eachIndex(w.thread) }

// thread writes both sweeps through the source's code, with variables of their own.
func (w *writer) thread() {
	maps.DeleteFunc(w.shadows, func(r *region, _ *ir.Memory) bool { return r.first.Space == ir.Private })
	w.inRound(nil, false, func() { w.both(w.tree.body) })
}

func (w *writer) finish() (*Gradient, error) {
	if w.err != nil {
		return nil, w.err
	}
	k := w.Kernel
	if err := opt.Simplify(k); err != nil {
		return nil, err
	}
	dropEmptySums(k)
	if err := combineSums(k, w.sums); err != nil {
		return nil, err
	}
	return &Gradient{Kernel: k, Args: w.args, Share: w.share, Logs: w.log != nil}, nil
}

func (w *writer) refuse(at *ir.Value, format string, args ...any) {
	if w.err == nil {
		w.err = &ir.Error{Pos: at.Pos, Message: fmt.Sprintf(format, args...)}
	}
}

// inRound writes a copy of a loop's body, with variables of its own.
func (w *writer) inRound(l *loop, repeats bool, contents func()) {
	r := &round{
		loop: l, outer: w.round, repeats: repeats, again: repeats || w.round != nil && w.round.again,
		values: map[*ir.Value]*ir.Memory{}, adjoints: map[*ir.Value]*ir.Memory{}, marks: map[*node]*mark{},
		start: &ir.Builder{Kernel: w.Kernel, Block: &ir.Block{}},
	}
	w.round = r
	at := len(w.Block.Values)
	contents()
	w.Block.Values = slices.Insert(w.Block.Values, at, r.start.Block.Values...)
	w.round = r.outer
}

// roundOf returns the round that has a value's variables. Where l is nil, that is the whole kernel.
func (w *writer) roundOf(l *loop) *round {
	r := w.round
	for r.loop != l {
		r = r.outer
	}
	return r
}

// fresh returns a variable that is zero whenever the round starts, and so carries nothing from the round before.
func (r *round) fresh(t ir.Type) *ir.Memory { return r.start.Var(r.start.Int(t, 0)) }

// emptySum returns a variable like fresh's. It starts as minus zero, which unlike zero changes nothing that is added to it.
func (r *round) emptySum(t ir.Type) *ir.Memory {
	return r.start.Var(r.start.Float(t, math.Copysign(0, -1)))
}

// dropEmptySums removes the additions of minus zero.
func dropEmptySums(k *ir.Kernel) {
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op == ir.OpAdd && v.Type.IsFloat() && v.Args[1].Op == ir.OpConst && v.Args[1].Imm == 1<<(v.Type.Bits()-1) {
			return v.Args[0]
		}
		return v
	})
}

func (w *writer) variableOf(v *ir.Value) *ir.Memory {
	r := w.roundOf(w.tree.blockOf(v).loop)
	if r.values[v] == nil {
		r.values[v] = r.fresh(v.Type)
	}
	return r.values[v]
}

// value returns what the forward sweep computed for one of the source's values.
func (w *writer) value(v *ir.Value) *ir.Value {
	switch v.Op {
	case ir.OpConst:
		return w.Kernel.Const(v.Type, v.Imm)
	case ir.OpParam:
		return w.scalar(Same, slices.IndexFunc(w.tree.kernel.Params, func(p ir.Param) bool { return p.Value == v }), v.Type)
	}
	return w.Get(w.variableOf(v))
}

func (w *writer) scalar(kind ArgKind, of int, t ir.Type) *ir.Value {
	arg := Arg{kind, of}
	if w.scalars[arg] == nil {
		w.scalars[arg], w.args = w.Scalar("", t), append(w.args, arg)
	}
	return w.scalars[arg]
}

// buffer adds a parameter of words of the given size.
func (w *writer) buffer(arg Arg, name string, size int64) *ir.Memory {
	w.args = append(w.args, arg)
	return w.Output(name, arith.Unsigned(min(size, 8)))
}

// align returns what a region's memory starts at a multiple of.
func (r *region) align() int64 {
	if r.several {
		return ClassAlign
	}
	return int64(r.first.Elem.Scalar().Size())
}

// primal returns the memory that has a region's own contents.
func (w *writer) primal(r *region) *ir.Memory {
	if w.primals[r] != nil {
		return w.primals[r]
	}
	m := new(*r.first)
	switch param := slices.IndexFunc(w.tree.kernel.Params, func(p ir.Param) bool { return p.Mem == r.first }); m.Space {
	case ir.Buffer:
		m = w.buffer(Arg{Kept, param}, m.Name, r.align())
	case ir.Argument:
		w.Kernel.Params, w.args = append(w.Kernel.Params, ir.Param{Name: m.Name, Mem: m}), append(w.args, Arg{Same, param})
	default:
		w.Kernel.Arrays = append(w.Kernel.Arrays, m)
	}
	w.primals[r] = m
	return m
}

// spreadOf returns how many bytes of a region's shadow stand for one of its own.
func (w *writer) spreadOf(r *region) int64 {
	if r.first.Space == ir.Buffer {
		return w.spread
	}
	spread := int64(1)
	for _, s := range r.held {
		if s.float != ir.Void {
			spread = max(spread, Spread(s.float))
		}
	}
	return spread
}

func (w *writer) shadow(r *region) *ir.Memory {
	if w.shadows[r] != nil {
		return w.shadows[r]
	}
	var m *ir.Memory
	name, words := "d"+r.first.Name, int((r.first.Size()*w.spreadOf(r)+3)/4)
	switch r.first.Space {
	case ir.Buffer:
		m = w.buffer(Arg{Shadow, w.tree.params[r.first]}, name, r.align()*w.spread)
	case ir.Shared:
		m = w.Shared(name, ir.U32, words)
	default:
		m = w.Private(name, ir.U32, words)
		b := w.roundOf(nil).start
		b.For(b.Int(ir.I32, 0), b.Int(ir.I32, int64(words)), func(i *ir.Value) { b.Store(m, i, b.Int(ir.U32, 0)) })
	}
	w.shadows[r], w.sums[m] = m, true
	return m
}

// A place is the byte index*scale + offset of a memory.
type place struct {
	memory        *ir.Memory
	index         *ir.Value
	scale, offset int64
}

// placeIn returns where one of the source's accesses lies in a memory for its region, in which a byte takes spread bytes.
func (w *writer) placeIn(m *ir.Memory, spread int64, access *ir.Value) place {
	p := place{m, w.value(access.Args[0]), access.Scale, access.Offset}
	if w.tree.regions[access.Mem].several {
		p = place{m, w.Add(w.position(p), w.scalar(Start, w.tree.params[access.Mem], ir.I64)), 1, 0}
	}
	p.scale, p.offset = p.scale*spread, p.offset*spread
	return p
}

func (w *writer) position(p place) *ir.Value {
	return w.MulAdd(w.Convert(ir.I64, p.index), w.Int(ir.I64, p.scale), w.Int(ir.I64, p.offset))
}

func (p place) plus(bytes int64) place {
	p.offset += bytes
	return p
}

func (w *writer) access(op ir.Op, t ir.Type, p place, operands ...*ir.Value) *ir.Value {
	return w.Emit(ir.Value{Op: op, Type: t, Mem: p.memory, Scale: p.scale, Offset: p.offset, Args: append([]*ir.Value{p.index}, operands...)})
}

func (w *writer) load(t ir.Type, p place) *ir.Value { return w.access(ir.OpLoad, t, p) }
func (w *writer) store(p place, v *ir.Value)        { w.access(ir.OpStore, ir.Void, p, v) }

// lane returns one lane of a value, which may be a scalar.
func (w *writer) lane(v *ir.Value, i int) *ir.Value {
	if v.Type.Lanes() == 1 {
		return v
	}
	return w.Extract(v, i)
}

func (w *writer) fromLanes(lanes []*ir.Value) *ir.Value {
	if len(lanes) == 1 {
		return lanes[0]
	}
	return w.Vector(lanes...)
}

// threadInGroup returns a number below the group's size, as an i64.
func (w *writer) threadInGroup() *ir.Value {
	number := w.Int(ir.I64, 0)
	for axis := 2; axis >= 0; axis-- {
		number = w.MulAdd(number, w.Int(ir.I64, int64(w.Kernel.Group[axis])), w.Convert(ir.I64, w.Local(axis)))
	}
	return number
}

func (w *writer) threads() int64 { return int64(edit.Threads(w.Kernel)) }
