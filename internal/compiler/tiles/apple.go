package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// Apple's unit multiplies fragments of 8 by 8, of which each of 32 lanes holds two neighbours in one row.
// Apple's MLX library places them as simdPlace does, and also widens its factors to float32 first.

// SimdUnit is Metal's simdgroup_matrix.
var SimdUnit = Unit{Kind: Simd, Side: 8, Lanes: 32}

// simdPlace returns the row of the thread's elements in a fragment, or the column of the first.
func (e *expander) simdPlace(axis int) *ir.Value {
	lane := e.Lane()
	if axis == 0 {
		return e.Or(e.modulo(e.over(lane, 2), 4), e.And(e.over(lane, 4), e.u32(4)))
	}
	return e.Or(e.times(e.modulo(lane, 2), 2), e.And(e.over(lane, 2), e.u32(4)))
}

func (e *expander) simdProduct(p *product) {
	s, unrolled := e.locate(p.sum), e.Side
	if e.inRegisters(p.factors[0]) {
		unrolled = p.depth // variables have no index
	}
	e.rolled(p.depth, unrolled, func(first *ir.Value) {
		for k := 0; k < unrolled; k += e.Side {
			var right [][]*ir.Value
			for col := 0; col < len(s.offsets[1]); col += 2 {
				right = append(right, e.simdFactor(p, s, 1, col, place{first, k}))
			}
			for row := range s.offsets[0] {
				left := e.simdFactor(p, s, 0, row, place{first, k})
				for j, b := range right {
					sums := p.sum.slots[s.index(slot{at: [2]int{row, 2 * j}}):][:2]
					e.setAll(sums, e.lanes(e.target(intrinsic.SimdMulAdd, ir.F32.Vector(2), p.factors[1].store.mem, slices.Concat(left, b, e.getAll(sums))...)))
				}
			}
		}
	})
}

// simdFactor returns the thread's two elements of the fragment that meets its nth place along an axis of the sum.
func (e *expander) simdFactor(p *product, s *spread, axis, n int, depth place) (pair []*ir.Value) {
	x := p.factors[axis]
	outer, inner := place{s.bases[axis][0], s.offsets[axis][n]}, place{e.Add(depth.base, e.simdPlace(1-axis)), depth.offset}
	switch {
	case axis == 0 && e.inRegisters(x):
		pair = e.getAll(x.slots[e.spread(x.tile).index(slot{at: [2]int{n, 2 * depth.offset / e.Side}}):][:2])
	case x.transposed:
		for range 2 {
			pair = append(pair, e.read(x.Elem, e.factorAt(p, axis, outer, inner)))
			[2]*place{&inner, &outer}[axis].offset++
		}
	default:
		pair = e.lanes(e.read(x.Elem.Vector(2), e.factorAt(p, axis, outer, inner)))
	}
	return []*ir.Value{e.Convert(ir.F32, pair[0]), e.Convert(ir.F32, pair[1])}
}
