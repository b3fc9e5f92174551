package tiles

import (
	"cmp"
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// Depth returns that of one product of opaque fragments.
func (u Unit) Depth() int { return cmp.Or(u.ByteDepth, u.Side) }

// Sum returns the type that opaque fragments add their products to.
func (u Unit) Sum() ir.Type {
	if u.ByteDepth > 0 {
		return ir.I32
	}
	return ir.F32
}

// Piece returns the bytes that each row of an opaque fragment starts at a multiple of.
func (u Unit) Piece() int { return min(cmp.Or(u.ByteDepth, chunkBytes), chunkBytes) }

type opaqueUnit struct{ *layout }

func (u opaqueUnit) describe(s *survey) {
	u.traits = traits{team: u.Lanes, parts: u.Side * u.Side / u.Lanes, wholeRows: u.Extended, opaque: true}
	if u.Extended {
		u.keepFactors(s)
	}
}

func (u opaqueUnit) multiplies(a, b view) bool {
	if u.ByteDepth > 0 {
		// A row of a factor must have room for its padding.
		return a.Elem == ir.I8 && leastSide(a, b) >= max(u.Side, chunkBytes) && a.shape()[1] >= u.ByteDepth
	}
	return a.Elem.Bits() == 16 && leastSide(a, b) >= u.Side
}

func (opaqueUnit) begin(e *expander)                      { e.numberFragment() }
func (opaqueUnit) arrange(s *storage, _ *tile)            { s.pad(1) }
func (opaqueUnit) inRegisters(a view) bool                { return len(a.kept) > 0 && !a.transposed }
func (opaqueUnit) lanesAlong(*expander, int, int) laneSet { return laneSet{places: 1} }

func (u opaqueUnit) pattern(axis, _ int) (run, step, period int) {
	return 1, 1, u.Side * u.peers(axis)
}

func (u opaqueUnit) bases(e *expander, _ [2]int) [2][]*ir.Value {
	bases := e.fragmentPlaces()
	for axis := range bases {
		for part, within := range bases[axis] {
			bases[axis][part] = e.Add(e.times(e.peer(axis), u.Side), within)
		}
	}
	return bases
}

func (u opaqueUnit) storing(e *expander, t *tile, s *spread) storeForm {
	if u.Lanes != warpLanes || t.Cols == 1 || t.Rows == 1 {
		return e.inRuns(t)
	}
	form := storeForm{run: 2, allowed: e.likeNVIDIA(s), write: e.writeFragments, ragged: true}
	if t.Elem.Size() <= 2 {
		form.run = 4
	}
	return form
}

// multiply gives each subgroup the products of whole fragments.
func (opaqueUnit) multiply(e *expander, p *product) {
	unrolled := p.depth
	if e.layout.Lanes < warpLanes && !e.unit.inRegisters(p.factors[0]) {
		unrolled = e.Depth() // the unit is software, and its compiler is slow
	}
	e.rolled(p.depth, unrolled, func(first *ir.Value) { e.opaqueSteps(p, first, unrolled) })
}

func (e *expander) opaqueSteps(p *product, first *ir.Value, depth int) {
	for k := 0; k < depth; k += e.Depth() {
		var fragments [2][]*ir.Value
		for axis, x := range p.factors {
			stride := x.Cols*x.Elem.Size() + chunkBytes
			for i, offset := range p.spread.offsets[axis] {
				if axis == 0 && e.unit.inRegisters(x) {
					fragments[0] = append(fragments[0], e.target(intrinsic.FragmentKept, ir.U32, e.numbered, x.kept[(i*x.Cols+k)/e.Side], e.u32(int(x.Elem))))
					continue
				}
				at := e.factorAt(p, axis, place{e.times(e.peer(axis), e.Side), offset}, place{first, k})
				fragments[axis] = append(fragments[axis], e.target([2]intrinsic.ID{intrinsic.FragmentA, intrinsic.FragmentB}[axis], ir.U32, at.mem,
					e.u32(int(x.Elem)), e.over(at.index, e.Piece()/at.scale), e.u32(at.offset), e.u32(stride), e.flag(x.transposed)))
			}
		}
		for i, a := range fragments[0] {
			for j, b := range fragments[1] {
				e.signal(intrinsic.FragmentMulAdd, e.numbered, p.sum.accumulators[i*len(fragments[1])+j], a, b)
			}
		}
	}
}

func (e *expander) numberFragments(t *tile) (numbers []*ir.Value) {
	for range len(t.slots) / e.parts {
		numbers = append(numbers, e.u32(e.fragments))
		e.fragments++
	}
	return numbers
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
			e.setAll(t.slots[i*e.parts:], e.lanes(e.target(intrinsic.FragmentGet, e.Sum().Vector(e.parts), e.numbered, accumulator)))
		}
	}
}

// repack brings up to date the fragments of the tile that an operation has written.
func (e *expander) repack(op ir.Op, t *tile) {
	if op == ir.OpTileMulAdd || op == ir.OpTileStore || op == ir.OpTileWalk {
		return
	}
	if op != ir.OpTileLoad {
		e.keep(t)
	}
	for i, accumulator := range t.accumulators {
		if op == ir.OpTileClear {
			e.signal(intrinsic.FragmentSet, e.numbered, accumulator)
		} else {
			e.signal(intrinsic.FragmentSet, e.numbered, append([]*ir.Value{accumulator}, e.getAll(t.slots[i*e.parts:][:e.parts])...)...)
		}
	}
}

// numberFragment fills shared memory with a fragment whose elements are their own numbers.
func (e *expander) numberFragment() {
	count := e.Side * e.Side
	e.numbered = e.array(e.Sum(), count*ir.F32.Size())
	for first := 0; first < count; first += e.threads {
		i := e.Add(e.modulo(e.thread, count), e.u32(first))
		e.Store(e.numbered, i, e.Convert(e.Sum(), i))
	}
	e.Barrier()
}

// fragmentPlaces asks the device where the thread's parts of an opaque fragment lie, by loading the
// numbered one. Asking at each use keeps the answer out of registers in the meantime.
func (e *expander) fragmentPlaces() (within [2][]*ir.Value) {
	element, zero, stride := e.u32(int(e.Sum())), e.u32(0), e.u32(e.Side*ir.F32.Size())
	numbers := e.target(intrinsic.FragmentSum, e.Sum().Vector(e.parts), e.numbered, element, zero, zero, stride, e.flag(false))
	for _, number := range e.lanes(numbers) {
		n := e.Convert(ir.U32, number)
		within[0], within[1] = append(within[0], e.over(n, e.Side)), append(within[1], e.modulo(n, e.Side))
	}
	return within
}

// likeNVIDIA tests whether fragments lie in the lanes as NVIDIA's do: each four lanes share a row and the eighth after it.
// A lane has two neighbours in each eight columns of the first row, and then of the second.
func (e *expander) likeNVIDIA(s *spread) *ir.Value {
	differs, side := e.u32(0), e.Side
	for part := range s.parts {
		row := e.Add(e.over(e.Lane(), 4), e.u32(part/4*8))
		col := e.Add(e.times(e.modulo(e.Lane(), 4), 2), e.u32(part/2%2*8+part%2))
		differs = e.Or(differs, e.Or(e.Op(ir.OpXor, s.bases[0][part], row), e.Op(ir.OpXor, s.bases[1][part], col)))
	}
	return e.Op(ir.OpSubgroupAll, e.Eq(e.modulo(differs, side), e.u32(0)))
}

// writeFragments stores fragments of that layout, in runs of 2 or 4. For the latter, neighbouring lanes trade pairs,
// so that a store of narrow elements writes a fragment's whole rows, and no part of a sector.
func (e *expander) writeFragments(w window, s *spread, values []*ir.Value, run int) {
	size, even := w.elem.Size(), e.Eq(e.modulo(e.Lane(), 2), e.u32(0))
	corner := [2]place{{base: s.bases[0][0]}, {base: s.bases[1][0]}}
	if run == 4 { // an odd lane has the columns from 8 on
		corner[1].base = e.Add(corner[1].base, e.Select(even, e.u32(0), e.u32(6)))
	}
	store := func(row, col int, x *ir.Value) {
		at := [2]place{{corner[0].base, row}, {corner[1].base, col}}
		to := e.element(w, at, true)
		e.If(e.inside(w, at), func() { e.put(to, x) }, nil)
	}
	pairType := ir.U32
	if size == 1 {
		pairType = ir.U16
	}
	for i, x := range s.slots() {
		if x.part%4 != 0 {
			continue
		}
		row, col := s.offsets[0][x.at[0]]+x.part/4*8, s.offsets[1][x.at[1]]
		left, right := e.Vector(values[i], values[i+1]), e.Vector(values[i+2], values[i+3])
		if run == 2 {
			store(row, col, left)
			store(row, col+8, right)
			continue
		}
		left, right = e.Bitcast(pairType, left), e.Bitcast(pairType, right)
		given := e.Convert(ir.U32, e.Select(even, right, left))
		got := e.Convert(pairType, e.Op(ir.OpSubgroupShuffle, given, e.Op(ir.OpXor, e.Lane(), e.u32(1))))
		store(row, col, e.Vector(e.Select(even, left, got), e.Select(even, got, right)))
	}
}
