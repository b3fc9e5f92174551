package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// Both of NVIDIA's units give a warp bands of 16 rows. In each 8 columns of a band, a thread holds
// two neighbours in each of two rows. A left factor is spread in the same way, two elements to a
// word, so one product's sum can be the next one's factor without leaving the registers.

func (e *expander) inRegisters(a view) bool {
	return (e.Kind == Warp || e.Kind == WarpGroup || e.Kind == Simd && e.peers(1) == 1) && !e.bytes && !a.staged() && !a.transposed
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

func (e *expander) warpProduct(p *product) {
	if e.bytes {
		e.byteProduct(p)
		return
	}
	a, b, zero := p.factors[0], p.factors[1], e.u32(0)
	left := make([][]*ir.Value, p.bands())
	for k := 0; k < p.depth; k += warpSide {
		for band := range left {
			if e.inRegisters(a) {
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

// descriptor tells wgmma where a swizzled factor is, from a place along the sum's axis and a depth.
func (e *expander) descriptor(p *product, axis int, start *ir.Value, outer place, k int) *ir.Value {
	const unit = 16
	s := p.factors[axis].store
	cols := min(s.Cols, panelCols)
	rowBytes, mode := cols*s.Elem.Size(), (1+log2(panelCols/cols))<<30
	panel := s.Rows * rowBytes
	perOuter, offset := panel/cols, k*rowBytes
	if p.deep(axis) {
		perOuter, offset = rowBytes, k/cols*panel+k%cols*s.Elem.Size()
	}
	moving := e.Add(e.Add(start, e.times(e.current(s), s.bytes)), e.times(outer.base, perOuter))
	low := e.Add(e.over(moving, unit), e.u32((outer.offset*perOuter+offset)/unit|panel/unit<<16))
	return e.Bitcast(ir.U64, e.Vector(low, e.u32(swizzle*rowBytes/unit|mode)))
}

func (e *expander) groupProduct(p *product) {
	a, mem := p.factors[0], p.factors[1].store.mem
	var starts [2]*ir.Value
	for axis, x := range p.factors {
		if axis == 1 || !e.inRegisters(a) {
			starts[axis] = e.target(intrinsic.GroupAddress, ir.U32, x.store.mem)
		}
	}
	// The operands are worked out first: once the unit has begun, nothing else may write its registers.
	var steps [][]*ir.Value
	if !e.streaming {
		e.hold(p.sum, true)
	}
	for k := 0; k < p.depth; k += warpSide {
		right := e.descriptor(p, 1, starts[1], place{base: e.u32(0)}, k)
		for band, sums := range p.sum.held {
			args := []*ir.Value{sums, e.u32(int(a.Elem)), e.flag(!p.deep(0)), e.flag(!p.deep(1)), right}
			if e.inRegisters(a) {
				args = append(args, e.packed(a.tile, band, k)...)
			} else {
				rows := place{e.times(e.warpGroup, warpSide*warpGroupLanes/warpLanes), p.spread.offsets[0][2*band]}
				args = append(args, e.descriptor(p, 0, starts[0], rows, k))
			}
			steps = append(steps, args)
		}
	}
	e.signal(intrinsic.GroupBegin, mem)
	for _, args := range steps {
		e.signal(intrinsic.GroupMulAdd, mem, args...)
	}
	e.signal(intrinsic.GroupCommit, mem)
	e.refillBehind(1)
	if !e.streaming {
		e.release(p.sum)
	}
}

// shufflesToStore reports whether writeChunks can store t.
func (e *expander) shufflesToStore(t *tile) bool {
	return (e.Kind == Warp || e.Kind == WarpGroup) && !e.bytes && t.Elem.Bits() == 16 && t.Cols >= 32
}

// writeChunks stores 16-bit elements. The four threads that share a row first trade their pairs, so
// that each has a whole chunk.
func (e *expander) writeChunks(w window, s *spread, values []*ir.Value) {
	const quad, chunk = 4, 8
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
