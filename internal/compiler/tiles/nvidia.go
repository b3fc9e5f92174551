package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// Both of NVIDIA's units give a warp bands of 16 rows. In each 8 columns of a band, a thread holds
// two neighbours in each of two rows. A left factor is spread in the same way, two elements to a
// word, so one product's sum can be the next one's factor without leaving the registers.

// warpUnit is mma for 16-bit floats.
type warpUnit struct{ *layout }

func (u warpUnit) describe(*survey)          { u.traits = traits{team: warpLanes, parts: 1} }
func (warpUnit) begin(*expander)             {}
func (warpUnit) arrange(s *storage, _ *tile) { s.pad(1) }
func (warpUnit) multiplies(a, b view) bool   { return a.Elem.Bits() == 16 && leastSide(a, b) >= warpSide }
func (warpUnit) inRegisters(a view) bool     { return a.Elem.Bits() == 16 && !a.staged() && !a.transposed }

// bandRows returns the rows in which each warp has one band.
func (l *layout) bandRows() int { return warpSide * l.threads / warpLanes }

func (u warpUnit) pattern(axis, _ int) (run, step, period int) {
	if axis == 0 {
		return 2, 8, u.bandRows()
	}
	return 2, 1, 8
}

func (warpUnit) bases(e *expander, _ [2]int) [2][]*ir.Value {
	row := e.Add(e.times(e.over(e.thread, warpLanes), warpSide), e.over(e.modulo(e.thread, warpLanes), 4))
	return [2][]*ir.Value{{row}, {e.times(e.modulo(e.thread, 4), 2)}}
}

// warpBits are those of a lane's number that count along each axis.
var warpBits = [2][]int{{4, 8, 16}, {1, 2}}

func (warpUnit) lanesAlong(e *expander, axis, _ int) laneSet {
	return laneSet{e.thread, warpBits[axis], [2]int{warpSide, 8}[axis]}
}

func (warpUnit) storing(e *expander, t *tile, _ *spread) storeForm {
	if t.Elem.Bits() != 16 || t.Cols < 32 {
		return e.inRuns(t)
	}
	return storeForm{run: chunkBytes / t.Elem.Size(), allowed: e.Bool(true), write: e.writeChunks}
}

// bandSums returns a band's sums in the order that the instructions take them.
func (p *product) bandSums(band int) (sums []*ir.Memory) {
	for col := 0; col < len(p.spread.offsets[1]); col += 2 {
		for row := 2 * band; row < 2*band+2; row++ {
			sums = append(sums, p.sum.slots[p.spread.index(slot{at: [2]int{row, col}}):][:2]...)
		}
	}
	return sums
}

func (p *product) bands() int { return len(p.spread.offsets[0]) / 2 }

// packed returns the four words that hold the thread's part of a band of a, from column k.
func (e *expander) packed(a *tile, band, k int) (words []*ir.Value) {
	s := e.spread(a)
	for _, col := range []int{k / 4, k/4 + 2} {
		for row := 2 * band; row < 2*band+2; row++ {
			pair := e.getAll(a.slots[s.index(slot{at: [2]int{row, col}}):][:2])
			words = append(words, e.Bitcast(ir.U32, e.Vector(pair...)))
		}
	}
	return words
}

// warpLoad reads 16 by 16 elements of a factor as four matrices of 8 by 8, down and then across.
// Each lane gives the address of one row in memory.
func (e *expander) warpLoad(p *product, axis int, corner [2]place) []*ir.Value {
	x := p.factors[axis]
	for i := range corner {
		corner[i].base = e.Add(corner[i].base, e.And(e.over(e.thread, 1<<i), e.u32(8)))
	}
	corner = swapped(corner, x.transposed)
	corner[0].base = e.Add(corner[0].base, e.modulo(e.thread, 8))
	at := e.find(x.store, e.current(x.store), corner)
	return e.lanes(e.target(intrinsic.WarpLoad, chunkType, at.mem, e.byteOf(at), e.flag(!p.deep(axis))))
}

func (u warpUnit) multiply(e *expander, p *product) {
	a, b, zero := p.factors[0], p.factors[1], e.u32(0)
	left := make([][]*ir.Value, p.bands())
	for k := 0; k < p.depth; k += warpSide {
		for band := range left {
			if u.inRegisters(a) {
				left[band] = e.packed(a.tile, band, k)
			} else {
				left[band] = e.warpLoad(p, 0, [2]place{{e.times(e.over(e.thread, warpLanes), warpSide), p.spread.offsets[0][2*band]}, {zero, k}})
			}
		}
		for col := 0; col < p.sum.Cols; col += warpSide {
			right := e.warpLoad(p, 1, [2]place{{zero, k}, {zero, col}})
			for band := range left {
				for half := range 2 {
					sums := p.bandSums(band)[col/2+4*half:][:4]
					args := slices.Concat([]*ir.Value{e.u32(int(a.Elem))}, left[band], right[2*half:][:2], e.getAll(sums))
					e.setAll(sums, e.lanes(e.target(intrinsic.WarpMulAdd, ir.F32.Vector(4), b.store.mem, args...)))
				}
			}
		}
	}
}

// writeChunks stores 16-bit elements. The four threads that share a row first trade their pairs, so
// that each has a whole chunk.
func (e *expander) writeChunks(w window, s *spread, values []*ir.Value, chunk int) {
	const quad = 4
	slots := s.slots()
	for i := 0; i < len(slots); i += chunk {
		words := make([]*ir.Value, quad)
		for j := range words {
			words[j] = e.Bitcast(ir.U32, e.Vector(values[i+2*j], values[i+2*j+1]))
		}
		for bit := 1; bit < quad; bit *= 2 {
			low := e.Eq(e.And(e.thread, e.u32(bit)), e.u32(0))
			for j := range words {
				if j&bit == 0 {
					got := e.Op(ir.OpSubgroupShuffle, e.Select(low, words[j|bit], words[j]), e.Op(ir.OpXor, e.thread, e.u32(bit)))
					words[j], words[j|bit] = e.Select(low, words[j], got), e.Select(low, got, words[j|bit])
				}
			}
		}
		at := s.place(slots[i])
		at[1].base = e.times(at[1].base, quad)
		e.put(e.element(w, at, true), e.Vector(words...))
	}
}
