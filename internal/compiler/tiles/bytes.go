package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// ldmatrix transposes pairs of bytes, never single ones. So that an int8 factor can lie either way
// in memory, the unit is given the even rows or columns of 16 as its first 8, and the odd ones as
// its second. Of each 16 by 16 sums, a thread then holds four neighbours in two neighbouring rows.

// byteUnit is mma for int8.
type byteUnit struct{ warpUnit }

func (byteUnit) arrange(s *storage, _ *tile) { s.pad(2) }
func (byteUnit) inRegisters(view) bool       { return false }

func (byteUnit) multiplies(a, b view) bool {
	return a.Elem == ir.I8 && a.shape()[1] >= byteDepth && leastSide(a, b) >= warpSide
}

func (u byteUnit) pattern(axis, _ int) (run, step, period int) {
	if axis == 0 {
		return 2, 1, u.bandRows()
	}
	return 4, 1, warpSide
}

func (byteUnit) bases(e *expander, _ [2]int) [2][]*ir.Value {
	return [2][]*ir.Value{{e.times(e.over(e.thread, 4), 2)}, {e.times(e.modulo(e.thread, 4), 4)}}
}

func (byteUnit) lanesAlong(e *expander, axis, _ int) laneSet {
	return laneSet{e.thread, warpBits[axis], warpSide}
}

func (byteUnit) storing(e *expander, t *tile, _ *spread) storeForm { return e.inRuns(t) }

// byteDepth is that of one product of int8.
const byteDepth = 32

// byteLoad reads 16 places along the sum's axis, to a depth of 32 from k. The words are for an even
// place and an odd one in the first half of the depth, and then in the second.
func (e *expander) byteLoad(p *product, axis int, outer place, k int) []*ir.Value {
	line := e.Add(e.times(e.modulo(e.thread, 8), 2), e.modulo(e.over(e.thread, 8), 2))
	inner := place{e.And(e.thread, e.u32(byteDepth/2)), k}
	if p.deep(axis) {
		outer.base = e.Add(outer.base, line)
	} else {
		inner.base = e.Add(inner.base, line)
	}
	at := e.factorAt(p, axis, outer, inner)
	words := e.lanes(e.target(intrinsic.WarpLoad, chunkType, at.mem, e.byteOf(at), e.flag(!p.deep(axis))))
	for i := 0; i < len(words) && !p.deep(axis); i += 2 {
		// These hold both places in turn, one at even depths and the other at odd ones.
		even, odd := words[i], words[i+1]
		words[i] = e.target(intrinsic.Permute, ir.U32, at.mem, even, odd, e.u32(0x6240))
		words[i+1] = e.target(intrinsic.Permute, ir.U32, at.mem, even, odd, e.u32(0x7351))
	}
	return words
}

func (byteUnit) multiply(e *expander, p *product) {
	left := make([][]*ir.Value, p.bands())
	for k := 0; k < p.depth; k += byteDepth {
		for band := range left {
			left[band] = e.byteLoad(p, 0, place{e.times(e.over(e.thread, warpLanes), warpSide), p.spread.offsets[0][2*band]}, k)
		}
		for col := 0; col < p.sum.Cols; col += warpSide {
			right := e.byteLoad(p, 1, place{e.u32(0), col}, k)
			for band := range left {
				for odd := range 2 {
					var sums []*ir.Memory
					for i := range 4 {
						sums = append(sums, p.sum.slots[p.spread.index(slot{at: [2]int{2*band + i/2, col/4 + i%2*2 + odd}})])
					}
					args := slices.Concat([]*ir.Value{e.u32(int(ir.I8))}, left[band], []*ir.Value{right[odd], right[2+odd]}, e.getAll(sums))
					e.setAll(sums, e.lanes(e.target(intrinsic.WarpMulAdd, ir.I32.Vector(4), p.factors[1].store.mem, args...)))
				}
			}
		}
	}
}
