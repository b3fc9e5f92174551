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

type simdUnit struct{ *layout }

func (u simdUnit) describe(*survey)          { u.traits = traits{team: u.Lanes, parts: 1, wholeRows: true} }
func (simdUnit) begin(*expander)             {}
func (simdUnit) arrange(s *storage, _ *tile) { s.pad(1) }
func (u simdUnit) inRegisters(a view) bool   { return u.peers(1) == 1 && !a.staged() && !a.transposed }

func (u simdUnit) multiplies(a, b view) bool {
	return (a.Elem.Bits() == 16 || a.Elem == ir.F32) && leastSide(a, b) >= u.Side
}

func (u simdUnit) pattern(axis, _ int) (run, step, period int) {
	return 1 + axis, 1, u.Side * u.peers(axis)
}

func (u simdUnit) bases(e *expander, _ [2]int) (bases [2][]*ir.Value) {
	for axis := range bases {
		bases[axis] = []*ir.Value{e.Add(e.times(e.peer(axis), u.Side), e.simdPlace(axis))}
	}
	return bases
}

func (u simdUnit) lanesAlong(e *expander, axis, _ int) laneSet {
	return laneSet{e.Lane(), [2][]int{{2, 4, 16}, {1, 8}}[axis], u.Side}
}

func (simdUnit) storing(e *expander, t *tile, _ *spread) storeForm { return e.inRuns(t) }

// simdPlace returns the row of the thread's elements in a fragment, or the column of the first.
func (e *expander) simdPlace(axis int) *ir.Value {
	lane := e.Lane()
	if axis == 0 {
		return e.Or(e.modulo(e.over(lane, 2), 4), e.And(e.over(lane, 4), e.u32(4)))
	}
	return e.Or(e.times(e.modulo(lane, 2), 2), e.And(e.over(lane, 2), e.u32(4)))
}

func (simdUnit) multiply(e *expander, p *product) {
	s, unrolled := e.locate(p.sum), e.Side
	if e.unit.inRegisters(p.factors[0]) {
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
	case axis == 0 && e.unit.inRegisters(x):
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
