package fuse

import (
	"fmt"
	"strings"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

type builder struct {
	*Recipe
	kernel *ir.Kernel
	zero   *ir.Value                 // a float, since a kernel may be compiled again for the values of its integers
	tables map[*ir.Memory]*ir.Memory // the constant arrays that have been brought in
}

// Build returns the fused kernel.
func (r *Recipe) Build() (*ir.Kernel, error) {
	b := ir.NewElementKernel(r.name(), r.rank)
	f := &builder{Recipe: r, kernel: b.Kernel, tables: map[*ir.Memory]*ir.Memory{}}
	f.zero = b.Scalar("zero", ir.F32)
	for i, s := range r.slots[1:] {
		f.declare(b, i, s)
	}
	if r.limited {
		emitLimit(b, b.Input("count", ir.I64))
	}
	if r.host != nil {
		b.Kernel.Group = r.host.source.kernel.Group
		edit.Append(b, f.emitHost().Values...)
		return b.Finish()
	}
	var at place
	for axis := range r.rank {
		at.index[axis], at.extent[axis] = b.Index(axis), b.Extent(axis)
	}
	w := f.begin(b, at)
	w.run(b)
	w.end(b)
	return b.Finish()
}

// name shows in dumps, and in vendors' profilers.
func (r *Recipe) name() string {
	names := []string{"fused"}
	for _, p := range r.allParts()[:min(len(r.allParts()), 4)] {
		names = append(names, p.source.kernel.Name)
	}
	digest := r.Digest()
	return fmt.Sprintf("%s_%x", strings.Join(names, "_"), digest[:3])
}

func (f *builder) declare(b *ir.Builder, number int, s slot) {
	if s.source == nil {
		b.Scalar(fmt.Sprint("n_", number), ir.I64)
		return
	}
	p := s.source.kernel.Params[s.param]
	name := fmt.Sprint(p.Name, "_", number)
	if p.Value != nil {
		b.Scalar(name, p.Value.Type)
		return
	}
	m := *p.Mem
	m.Name, m.ReadOnly = name, m.ReadOnly && !s.writable
	f.kernel.Params = append(f.kernel.Params, ir.Param{Name: name, Mem: &m})
}

func (f *builder) term(t term) *ir.Value {
	if t < firstSlot {
		return f.kernel.Const(ir.I64, uint64(t))
	}
	return f.kernel.Params[t-firstSlot].Value
}

// copyOf returns a part's code in the fused kernel's own values and memories, after edit has seen each instruction.
func (f *builder) copyOf(p *part, change func(b *ir.Builder, v *ir.Value, edit int64) *ir.Value) *ir.Block {
	source := p.source.kernel
	copier, memories := edit.Copier{}, map[*ir.Memory]*ir.Memory{}
	for i, param := range source.Params {
		if own := f.kernel.Params[p.slots[i]]; param.Value != nil {
			copier[param.Value] = own.Value
		} else {
			memories[param.Mem] = own.Mem
		}
	}
	for _, m := range source.Arrays {
		memories[m] = f.bringIn(m)
	}
	for v := range source.Body.All() {
		for _, arg := range v.Args {
			if arg.Op == ir.OpConst {
				copier[arg] = f.kernel.Const(arg.Type, arg.Imm)
			}
		}
	}
	block := &ir.Block{}
	copier.Copy(&ir.Builder{Kernel: f.kernel, Block: block}, source.Body.Values...)
	edits := map[*ir.Value]int64{}
	for v := range source.Body.All() {
		copier[v].Mem, edits[copier[v]] = memories[v.Mem], p.edits[v.ID]
	}
	edit.Rewrite(f.kernel, block, func(b *ir.Builder, v *ir.Value) *ir.Value { return change(b, v, edits[v]) })
	return block
}

func (f *builder) bringIn(m *ir.Memory) *ir.Memory {
	if f.tables[m] != nil {
		return f.tables[m]
	}
	own := *m
	own.Name = ""
	f.kernel.Arrays = append(f.kernel.Arrays, &own)
	if m.Space == ir.Constant {
		f.tables[m] = &own
	}
	return &own
}

// A place is an index of the run, and its extent.
type place struct {
	index, extent [3]*ir.Value
	number        *ir.Value // of the index, counted row by row, if a host has given that
}

// A walk is the run's work for one index.
type walk struct {
	*builder
	place
	rank      int
	variables []*ir.Memory // for each cell, its bits
}

// begin emits the loads of the cells that need them.
func (f *builder) begin(b *ir.Builder, at place) *walk {
	w := &walk{builder: f, place: at, rank: f.parts[0].rank}
	for _, h := range f.cells {
		word := b.Int(arith.Unsigned(h.typ.Size()), 0)
		if h.load {
			word = toWord(b, b.Emit(w.access(b, ir.OpLoad, h)))
		}
		w.variables = append(w.variables, b.Var(word))
	}
	return w
}

// end emits the stores of the cells that need them.
func (w *walk) end(b *ir.Builder) {
	for i, h := range w.cells {
		if h.store {
			b.Emit(w.access(b, ir.OpStore, h, fromWord(b, h.typ, b.Get(w.variables[i]))))
		}
	}
}

// access returns a load or a store of a cell.
func (w *walk) access(b *ir.Builder, op ir.Op, h holder, value ...*ir.Value) ir.Value {
	index := w.term(h.start)
	if h.inOrder && w.number != nil {
		index = b.Add(index, w.number)
	} else {
		for axis, i := range w.index[:w.rank] {
			index = b.MulAdd(i, w.term(h.slopes[axis]), index)
		}
	}
	v := ir.Value{Op: op, Mem: w.kernel.Params[h.slot].Mem, Scale: h.scale, Offset: h.offset, Args: append([]*ir.Value{index}, value...)}
	if op == ir.OpLoad {
		v.Type = h.typ
	}
	return v
}

func (w *walk) run(b *ir.Builder) {
	for i := range w.parts {
		p := &w.parts[i]
		at, inside := w.place, b.Bool(true)
		if p.flat {
			at.index[0], at.extent[0] = b.Int(ir.I64, 0), b.Int(ir.I64, 1)
		}
		for axis := range w.rank {
			if p.flat {
				at.index[0], at.extent[0] = b.MulAdd(w.index[axis], at.extent[0], at.index[0]), b.Mul(at.extent[0], w.extent[axis])
			} else if p.partial {
				at.extent[axis] = w.term(p.extent[axis])
				inside = b.And(inside, b.Lt(at.index[axis], at.extent[axis]))
			}
		}
		if p.flat && w.number != nil {
			at.index[0] = w.number
		}
		stored := make([]bool, len(w.cells))
		b.If(inside, func() { w.step(b, p, at, stored) }, nil)
		for cell := range stored {
			if stored[cell] {
				w.conceal(b, cell)
			}
		}
	}
}

// conceal hides from every compiler where a cell's value came from, as memory did. Otherwise one could
// skip its rounding, or work out a function of a constant more exactly than the device does.
func (w *walk) conceal(b *ir.Builder, cell int) {
	word := b.Get(w.variables[cell])
	b.Set(w.variables[cell], b.Op(ir.OpXor, word, b.Convert(word.Type, b.Bitcast(ir.U32, w.zero))))
}

// step emits one part, and notes the cells that it stores to.
func (w *walk) step(b *ir.Builder, p *part, at place, stored []bool) {
	code := w.copyOf(p, func(b *ir.Builder, v *ir.Value, edit int64) *ir.Value {
		cell := edit - firstCell
		switch {
		case v.Op == ir.OpIndex:
			return at.index[v.Imm]
		case v.Op == ir.OpExtent:
			return at.extent[v.Imm]
		case edit == asItIs:
		case v.Op == ir.OpCheck:
			return nil
		case v.Op == ir.OpIf:
			v.Args[0] = b.Bool(edit == passes)
		case v.Op == ir.OpDiv || v.Op == ir.OpRem:
			v.Args[1] = b.Int(v.Type, edit)
		case v.Op == ir.OpLoad:
			return fromWord(b, v.Type, b.Get(w.variables[cell]))
		default:
			stored[cell] = true
			b.Set(w.variables[cell], toWord(b, v.Args[1]))
			if !w.cells[cell].through {
				return nil
			}
		}
		return v
	})
	appendWithoutReturns(b, code)
}

// toWord returns the bits that a scalar has in memory.
func toWord(b *ir.Builder, v *ir.Value) *ir.Value {
	if v.Type == ir.Bool {
		return b.Convert(ir.U8, v)
	}
	return b.Bitcast(v.Type.Unsigned(), v)
}

func fromWord(b *ir.Builder, t ir.Type, word *ir.Value) *ir.Value {
	if t == ir.Bool {
		return b.Convert(t, word)
	}
	return b.Bitcast(t, word)
}

// emitHost returns the code of a reduction or a product, with the run's work at its sites.
func (f *builder) emitHost() *ir.Block {
	return f.copyOf(f.host, func(b *ir.Builder, v *ir.Value, edit int64) *ir.Value {
		if edit == asItIs {
			return v
		}
		s := f.sites[edit-firstCell]
		switch v.Op {
		case ir.OpTileStore:
			return f.emitEpilogue(b, v, s)
		case ir.OpStore:
			return f.emitAtStore(b, v, s)
		}
		w := f.begin(b, f.placeOf(b, b.Add(cellsBefore(b, v, f.cells[s.cell].scale), f.term(s.shift))))
		w.run(b)
		return fromWord(b, v.Type, b.Get(w.variables[s.cell]))
	})
}

// cellsBefore returns how many cells, stride bytes apart, lie in an access's buffer before it.
// It divides only if it must, since that hides from the compiler that threads reach neighbours.
func cellsBefore(b *ir.Builder, access *ir.Value, stride int64) *ir.Value {
	index, whole := b.Convert(ir.I64, access.Args[0]), b.Int(ir.I64, access.Offset/stride)
	if access.Scale%stride == 0 {
		return b.MulAdd(index, b.Int(ir.I64, access.Scale/stride), whole)
	}
	return b.Add(b.Div(b.Mul(index, b.Int(ir.I64, access.Scale)), b.Int(ir.I64, stride)), whole)
}

// placeOf returns the run's nth index, counted row by row.
func (f *builder) placeOf(b *ir.Builder, n *ir.Value) (at place) {
	at.number = b.Convert(ir.I64, n)
	last := f.parts[0].rank - 1
	for axis := range last {
		at.extent[axis] = f.term(f.extent[axis])
		if known := f.widths[axis]; known != 0 {
			at.extent[axis], n = b.Int(ir.I64, known), b.Convert(ir.U32, n)
		}
		width := b.Convert(n.Type, at.extent[axis])
		at.index[axis], n = b.Convert(ir.I64, b.Op(ir.OpRem, n, width)), b.Div(n, width)
	}
	at.index[last], at.extent[last] = b.Convert(ir.I64, n), f.term(f.extent[last])
	return at
}
