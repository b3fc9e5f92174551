package tiles

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// opaqueProduct gives each subgroup the products of whole fragments.
func (e *expander) opaqueProduct(p *product) {
	for k := 0; k < p.depth; k += e.Side {
		var fragments [2][]*ir.Value
		for axis, x := range p.factors {
			stride := x.Cols*x.Elem.Size() + chunkBytes
			for _, offset := range p.spread.offsets[axis] {
				at := e.factorAt(p, axis, place{e.times(e.peer(axis), e.Side), offset}, place{e.u32(0), k})
				fragments[axis] = append(fragments[axis], e.target([2]string{FragmentA, FragmentB}[axis], ir.U32, at.mem,
					e.u32(int(x.Elem)), e.over(at.index, chunkBytes/at.scale), e.u32(at.offset), e.u32(stride), e.flag(x.transposed)))
			}
		}
		for i, a := range fragments[0] {
			for j, b := range fragments[1] {
				e.signal(FragmentMulAdd, e.numbered, p.sum.accumulators[i*len(fragments[1])+j], a, b)
			}
		}
	}
}

func (e *expander) newAccumulators(t *tile) {
	for range len(t.slots) / e.parts {
		t.accumulators = append(t.accumulators, e.u32(e.accumulators))
		e.accumulators++
	}
}

// unpack brings up to date the slots of the tiles that an operation reads.
func (e *expander) unpack(v *ir.Value) {
	var read []*tile
	for inner := range (&ir.Block{Values: []*ir.Value{v}}).All() {
		for i, arg := range inner.Args {
			reads := i > 0 || inner.Op == ir.OpTileStore || inner.Op == ir.OpTileElement
			if t := e.view(arg).tile; t != nil && reads && !slices.Contains(read, t) {
				read = append(read, t)
			}
		}
	}
	for _, t := range read {
		for i, accumulator := range t.accumulators {
			e.setAll(t.slots[i*e.parts:], e.lanes(e.target(FragmentGet, ir.F32.Vector(e.parts), e.numbered, accumulator)))
		}
	}
}

// repack brings up to date the accumulators of the tile that an operation has written.
func (e *expander) repack(op ir.Op, t *tile) {
	for i, accumulator := range t.accumulators {
		switch op {
		case ir.OpTileMulAdd, ir.OpTileStore, ir.OpTileWalk:
		case ir.OpTileClear:
			e.signal(FragmentSet, e.numbered, accumulator)
		default:
			e.signal(FragmentSet, e.numbered, append([]*ir.Value{accumulator}, e.getAll(t.slots[i*e.parts:][:e.parts])...)...)
		}
	}
}

// numberFragment fills shared memory with a fragment whose elements are their own numbers.
func (e *expander) numberFragment() {
	count := e.Side * e.Side
	e.numbered = e.array(ir.F32, count*ir.F32.Size())
	for first := 0; first < count; first += e.threads {
		i := e.Add(e.modulo(e.thread, count), e.u32(first))
		e.Store(e.numbered, i, e.Convert(ir.F32, i))
	}
	e.Barrier()
}

// fragmentPlaces asks the device where the thread's parts of an opaque fragment lie, by loading the
// numbered one. Asking at each use keeps the answer out of registers in the meantime.
func (e *expander) fragmentPlaces() (within [2][]*ir.Value) {
	if e.Kind != Opaque {
		return within
	}
	numbers := e.target(FragmentSum, ir.F32.Vector(e.parts), e.numbered, e.u32(int(ir.F32)), e.u32(0), e.u32(0), e.u32(e.Side*ir.F32.Size()), e.flag(false))
	for _, number := range e.lanes(numbers) {
		n := e.Convert(ir.U32, number)
		within[0], within[1] = append(within[0], e.over(n, e.Side)), append(within[1], e.modulo(n, e.Side))
	}
	return within
}
