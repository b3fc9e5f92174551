package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// groupUnit is wgmma. It has the layout of mma, and reads swizzled factors straight from shared memory.
type groupUnit struct{ warpUnit }

// stepBytes is how much of the depth one instruction takes.
const stepBytes = 32

func isFloat8(t ir.Type) bool { return t == ir.F8E4M3 || t == ir.F8E5M2 }

func (u groupUnit) describe(*survey) {
	u.traits = traits{team: warpGroupLanes, parts: 1, asynchronous: true}
}

func (groupUnit) multiplies(a, b view) bool {
	return a.Elem.Size() <= 2 && leastSide(a, b) >= warpSide && a.shape()[1]*a.Elem.Size() >= stepBytes && readable(a, 0) && readable(b, 1)
}

// readable reports whether wgmma reads the left (0) or right factor as it lies.
// Rows that run along the sum must be of 16-bit elements, and fill a panel.
func readable(x view, axis int) bool {
	deep := x.transposed == (axis == 1)
	return deep || x.Elem.Bits() == 16 && x.Cols*x.Elem.Size() >= panelBytes
}

func (groupUnit) arrange(s *storage, t *tile) {
	if t.factor {
		s.swizzled, s.bytes = true, max(s.bytes, SwizzleAlign)
	} else {
		s.pad(1)
	}
}

func (groupUnit) begin(e *expander) { e.warpGroup = e.uniformly(e.over(e.thread, warpGroupLanes)) }

// uniformly shows the assembler that all lanes agree on x, as they must on what wgmma and the copy engine are told.
func (e *expander) uniformly(x *ir.Value) *ir.Value { return e.Op(ir.OpSubgroupShuffle, x, e.u32(0)) }

func (groupUnit) multiply(e *expander, p *product) {
	if e.overlapped(p) {
		return
	}
	e.awaitFactors(p)
	switch {
	case e.streaming:
		e.eitherWay(p, 0, func(p *product) {
			steps := e.steps(p, e.leftWords(p))
			e.atWidth(p.sum, func(cols int) { e.issueFirst(cols, p, steps) })
		})
		e.refillBehind(1)
	case isFloat8(p.factors[0].Elem):
		e.multiplyFloat8(p)
	default:
		e.hold(p.sum, true)
		e.issue(p, e.steps(p, e.leftWords(p)))
		e.refillBehind(1)
		e.release(p.sum)
	}
	e.releaseFactors(p)
}

// descriptor tells wgmma where a swizzled factor is, from a place along the sum's axis and a depth.
func (e *expander) descriptor(p *product, axis int, start *ir.Value, outer place, k int) *ir.Value {
	const unit = 16
	s := p.factors[axis].store
	cols := panelCols(s.TileShape)
	rowBytes := cols * s.Elem.Size()
	panel, mode := s.Rows*rowBytes, (1+log2(panelBytes/rowBytes))<<30
	perOuter, offset := panel/cols, k*rowBytes
	if p.deep(axis) {
		perOuter, offset = rowBytes, k/cols*panel+k%cols*s.Elem.Size()
	}
	moving := e.Add(e.Add(start, e.times(e.current(s), s.bytes)), e.times(outer.base, perOuter))
	low := e.Add(e.over(moving, unit), e.u32((outer.offset*perOuter+offset)/unit|panel/unit<<16))
	return e.Bitcast(ir.U64, e.Vector(low, e.u32(swizzle*rowBytes/unit|mode)))
}

// leftWords returns a left factor that is in registers, as four words for each step and band. Otherwise it returns nil.
func (e *expander) leftWords(p *product) (words []*ir.Value) {
	if a := p.factors[0]; e.unit.inRegisters(a) {
		for k := 0; k < p.depth; k += warpSide {
			for band := range p.bands() {
				words = append(words, e.packed(a.tile, band, k)...)
			}
		}
	}
	return words
}

// steps returns the operands of each instruction of a product whose sum is held. They are worked out
// before the unit begins, since nothing else may write its registers from then on.
func (e *expander) steps(p *product, leftWords []*ir.Value) (steps [][]*ir.Value) {
	for k := 0; k < p.depth; k += stepBytes / p.factors[0].Elem.Size() {
		for band, sums := range p.sum.held {
			var left []*ir.Value
			if len(leftWords) > 0 {
				left, leftWords = leftWords[:4], leftWords[4:]
			}
			steps = append(steps, e.operands(p, sums, band, 0, k, left))
		}
	}
	return steps
}

// operands returns those of the instruction for a band, from a column of the sum and a depth.
func (e *expander) operands(p *product, sums *ir.Value, band, col, k int, left []*ir.Value) []*ir.Value {
	if left == nil {
		rows := place{e.times(e.warpGroup, warpSide*warpGroupLanes/warpLanes), p.spread.offsets[0][2*band]}
		left = []*ir.Value{e.descriptor(p, 0, e.startOf(p.factors[0].store), rows, k)}
	}
	right := e.descriptor(p, 1, e.startOf(p.factors[1].store), place{e.u32(0), col}, k)
	return append([]*ir.Value{sums, e.u32(int(p.factors[0].Elem)), e.flag(!p.deep(0)), e.flag(!p.deep(1)), right}, left...)
}

func (e *expander) startOf(s *storage) *ir.Value {
	return e.target(intrinsic.GroupAddress, ir.U32, s.mem)
}

// issue starts a batch of instructions.
func (e *expander) issue(p *product, steps [][]*ir.Value) { e.issueFirst(p.sum.Cols, p, steps) }

// issueFirst is issue for no more than so many of the held columns.
func (e *expander) issueFirst(cols int, p *product, steps [][]*ir.Value) {
	mem := p.factors[1].store.mem
	e.signal(intrinsic.GroupBegin, mem)
	for _, args := range steps {
		e.signal(intrinsic.GroupMulAdd, mem, slices.Insert(slices.Clone(args), 1, e.u32(cols))...)
	}
	e.signal(intrinsic.GroupCommit, mem)
}

// multiplyFloat8 keeps the sum from the unit, which adds products of float8 with only about 14 bits.
// It gets fresh zeros for each product, a few columns at a time, and the threads add what it gives.
func (e *expander) multiplyFloat8(p *product) {
	const mostCols = 128
	cols := min(p.sum.Cols, mostCols)
	zeros := slices.Repeat([]*ir.Value{e.Kernel.Const(ir.F32, 0)}, cols/2)
	for band := range p.bands() {
		for col := 0; col < p.sum.Cols; col += cols {
			token := e.target(intrinsic.GroupHold, ir.U32, e.arrays[0], append([]*ir.Value{e.flag(true)}, zeros...)...)
			var steps [][]*ir.Value
			for k := 0; k < p.depth; k += stepBytes {
				steps = append(steps, e.operands(p, token, band, col, k, nil))
			}
			e.issue(p, steps)
			e.refillBehind(1)
			e.signal(intrinsic.GroupWait, e.arrays[0], e.u32(0))
			sums := p.bandSums(band)[col/2:]
			for i, part := range e.taken(token, ir.F32, len(zeros)) {
				e.Set(sums[i], e.Add(e.Get(sums[i]), part))
			}
		}
	}
}
