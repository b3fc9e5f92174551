package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

const (
	maxVectorBytes = 16
	maxPairs       = 6 // of buffers that a guard tests for overlap
)

// A line is the places that accesses can reach which differ only in their Offset.
type line struct {
	op    ir.Op
	mem   *ir.Memory
	index *ir.Value
	scale int64
	typ   ir.Type // u32 stands for all numbers of whole words, since those can travel together
}

func lineOf(v *ir.Value) line {
	t := edit.Accessed(v)
	if t.Lanes() == 1 && t.Size() >= ir.U32.Size() {
		t = ir.U32
	}
	return line{v.Op, v.Mem, v.Args[0], v.Scale, t}
}

func accessBytes(v *ir.Value) int64 { return int64(edit.Accessed(v).Size()) }

// alignment returns a power of two that divides the position of an access within its memory.
func alignment(v *ir.Value) int64 {
	n := v.Scale | v.Offset | maxVectorBytes
	if index, ok := v.Args[0].Int(); ok {
		n = index*v.Scale + v.Offset | maxVectorBytes
	}
	return n & -n
}

func (p *prover) address(m *ir.Memory) *ir.Value {
	return p.pure(p.k.New(ir.Value{Op: ir.OpAddress, Type: ir.U64, Mem: m}))
}

// alignBuffers requires the alignment that lets neighbouring accesses become one, and returns it for each buffer.
func (p *prover) alignBuffers(body *ir.Block, known map[*ir.Memory]bool) map[*ir.Memory]int64 {
	type place struct {
		line
		offset int64
	}
	var accesses []*ir.Value
	reached := map[place]int64{} // how many bytes
	for v := range body.All() {
		if (v.Op == ir.OpLoad || v.Op == ir.OpStore) && v.Mem.Space == ir.Buffer && !isConst(v.Args[0]) && !known[v.Mem] {
			accesses, reached[place{lineOf(v), v.Offset}] = append(accesses, v), accessBytes(v)
		}
	}
	aligned := map[*ir.Memory]int64{}
	for _, v := range accesses {
		t := edit.Accessed(v)
		run := int64(t.Size())
		for run < alignment(v) && reached[place{lineOf(v), v.Offset + run}] > 0 {
			run += reached[place{lineOf(v), v.Offset + run}]
		}
		for align := alignment(v); align > int64(t.Scalar().Size()); align /= 2 {
			if align <= run {
				aligned[v.Mem] = max(aligned[v.Mem], align)
			}
		}
	}
	for _, param := range p.k.Params {
		if align := aligned[param.Mem]; align != 0 {
			low := p.op(ir.OpAnd, p.convert(ir.U32, p.address(param.Mem)), p.int(ir.U32, align-1))
			if !p.accept(p.holds(p.op(ir.OpEq, low, p.int(ir.U32, 0)))) {
				delete(aligned, param.Mem)
			}
		}
	}
	return aligned
}

// separateBuffers requires the read-only buffers that are read after a store not to overlap those
// that are written, and returns them. Their loads can then move ahead of the stores.
func (p *prover) separateBuffers(body *ir.Block) (read []*ir.Memory) {
	var written []*ir.Memory
	var contents edit.Contents
	stored := false
	for v := range body.All() {
		stored = stored || (v.Op == ir.OpLoop || v.Op == ir.OpStore) && contents.Of(v).Has(edit.BufferStores)
		switch {
		case !edit.Accesses(v) || v.Mem.Space != ir.Buffer:
		case v.Op.Writes() && !slices.Contains(written, v.Mem):
			written = append(written, v.Mem)
		case v.Op == ir.OpLoad && v.Mem.ReadOnly && stored && !slices.Contains(read, v.Mem):
			read = append(read, v.Mem)
		}
		if len(written) > maxPairs || len(read)*len(written) > maxPairs {
			return nil
		}
	}
	if !p.separate(read, written) {
		return nil
	}
	return read
}

// separate requires each of some buffers not to overlap any other among others, and reports whether it can.
func (p *prover) separate(some, others []*ir.Memory) bool {
	end := func(m *ir.Memory) *ir.Value {
		return p.op(ir.OpAdd, p.address(m), p.convert(ir.U64, p.op(ir.OpMul, p.length(m), p.i64(m.Stride))))
	}
	var needs needSet
	for i, a := range some {
		for _, b := range others {
			if !slices.Contains(some[:i+1], b) {
				overlap := p.op(ir.OpAnd, p.op(ir.OpLt, p.address(a), end(b)), p.op(ir.OpLt, p.address(b), end(a)))
				needs = needs.and(p.holds(p.op(ir.OpNot, overlap)))
			}
		}
	}
	return p.accept(needs)
}

// MarkKnown writes what is known of every launch's buffers into their loads and stores.
func (o *Optimizer) MarkKnown(k *ir.Kernel) {
	aligned := map[*ir.Memory]int64{}
	var unaliased []*ir.Memory
	for _, p := range k.Params {
		if o.Aligned[p.Mem] {
			aligned[p.Mem] = maxVectorBytes
		}
		if o.Apart && p.Mem != nil && p.Mem.Space == ir.Buffer && p.Mem.ReadOnly {
			unaliased = append(unaliased, p.Mem)
		}
	}
	if len(aligned)+len(unaliased) > 0 {
		markAccesses(k.Body, aligned, unaliased)
	}
}

// markAccesses writes what a guard has established about buffers into their loads and stores.
func markAccesses(body *ir.Block, aligned map[*ir.Memory]int64, unaliased []*ir.Memory) {
	for v := range body.All() {
		if v.Op != ir.OpLoad && v.Op != ir.OpStore {
			continue
		}
		v.Imm = max(v.Imm, uint64(min(aligned[v.Mem], alignment(v))))
		if v.Op == ir.OpLoad && slices.Contains(unaliased, v.Mem) {
			v.Flags |= ir.Unaliased
		}
	}
}

// clobbers returns the effects after which a load may give another value.
func clobbers(load *ir.Value) edit.Effects {
	if load.Flags.Has(ir.Unaliased) {
		return 0
	}
	return edit.Clobbers(load.Mem.Space)
}
