package spirv

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// This file has ways round the forms that a driver's own optimiser is known to get wrong.

// lookDepth is how far the operands of a value are followed.
const lookDepth = 6

// widePopCount counts with the top bit set. NVIDIA's driver otherwise counts a widened byte as a
// byte, but in a register that holds its sign in the upper bits.
func (w *writer) widePopCount(x id) id {
	u := func(op ir.Op, args ...id) id { return w.operator(op, ir.U32, args...) }
	count := u(ir.OpPopCount, u(ir.OpOr, x, w.word(1<<31)))
	return u(ir.OpAdd, count, u(ir.OpSub, w.op(spec.OpShiftRightLogical, ir.U32, x, w.word(31)), w.word(1)))
}

// mayBeWidened reports whether a driver might compute v in 8 or 16 bits. Past the depth, it might.
func mayBeWidened(v *ir.Value, depth int) bool {
	if v.Type.Scalar().Bits() < 32 || depth == 0 {
		return true
	}
	switch v.Op {
	case ir.OpConst:
		return v.Imm < 1<<16
	case ir.OpParam, ir.OpLoad, ir.OpSubgroupBallot, ir.OpSubgroupShuffle, ir.OpLane, ir.OpNot, ir.OpShl:
		return false
	case ir.OpAdd, ir.OpSub, ir.OpMul:
		return mayBeWidened(v.Args[0], depth-1) && mayBeWidened(v.Args[1], depth-1)
	case ir.OpConvert, ir.OpExtract:
		return mayBeWidened(v.Args[0], depth-1)
	case ir.OpShr:
		return v.Args[0].Op == ir.OpShl || mayBeWidened(v.Args[0], depth-1)
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		return mayBeWidened(v.Args[0], depth-1) || mayBeWidened(v.Args[1], depth-1)
	}
	return true
}

// opaque returns the integer x in a form of which no driver knows any bit.
// The zero that it adds in is the sign of the launch's extent.
func (w *writer) opaque(x id, t ir.Type) id {
	if w.opaqueZeros[t] == 0 {
		restore := w.atEntry()
		w.opaqueZeros[t] = w.resize(w.op(spec.OpShiftRightArithmetic, ir.I32, w.extentHigh(), w.word(31)), ir.I32, t)
		restore()
	}
	return w.emit(spec.OpBitwiseXor, w.typ(t), x, w.opaqueZeros[t])
}

// extentHigh loads the upper word of the launch's extent, whose sign is never set.
func (w *writer) extentHigh() id {
	return w.loadBlock(backend.Position{Offset: int64(w.args.offsets[w.args.scalars[w.lowered.Extent]] + 4)}, ir.U32)[0]
}

// keptWhole returns the operands for an instruction on 64 bits. If lavapipe can see a mask or a count,
// it works on the two words apart, and with 16 lanes it crashes when it joins them again.
func (w *writer) keptWhole(op spec.Op, t ir.Type, operands []id) []id {
	switch op {
	case spec.OpBitwiseAnd, spec.OpBitwiseOr, spec.OpBitwiseXor:
		return []id{w.opaque(operands[0], t), w.opaque(operands[1], t)}
	case spec.OpShiftLeftLogical, spec.OpShiftRightLogical, spec.OpShiftRightArithmetic:
		return []id{operands[0], w.opaque(operands[1], ir.U32)}
	}
	return operands
}

// comparesDoubled reports whether v is like 2*x < y, with signs. If NVIDIA's driver finds y to be
// constant, it halves both sides, and loses the sign of x.
func comparesDoubled(v *ir.Value) bool {
	return (v.Op == ir.OpLt || v.Op == ir.OpLe) && v.Args[0].Type.Scalar().IsSigned() &&
		(mayBeDoubled(v.Args[0], lookDepth) || mayBeDoubled(v.Args[1], lookDepth))
}

// compareOpaque hides the side opposite the risky one, which costs nothing where that is the same for all threads.
func (w *writer) compareOpaque(v *ir.Value, args []id, risky func(v *ir.Value, depth int) bool) id {
	t, other := v.Args[0].Type.Scalar(), backend.Either(risky(v.Args[0], lookDepth), 1, 0)
	args[other] = w.opaque(args[other], t)
	return w.operator(v.Op, t, args...)
}

// comparesCounterWithStep reports whether v is like the test in "for ; j >= -1; j--". NVIDIA's driver
// makes that a test of the last round's j without sign, and then unrolls the loop into an endless one.
func (w *writer) comparesCounterWithStep(v *ir.Value) bool {
	if v.Op != ir.OpLt && v.Op != ir.OpLe || !v.Args[0].Type.Scalar().IsSigned() || w.loop == nil {
		return false
	}
	for side, tested := range v.Args {
		counter, offset := linear.SplitBits(tested)
		threshold, known := v.Args[1-side].Int()
		if (v.Op == ir.OpLe) == (side == 0) {
			threshold++
		}
		if step := w.loop.steps[counter]; known && step != 0 && threshold != 0 && (threshold == offset || threshold == offset+step) {
			return true
		}
	}
	return false
}

// hideCounters hides that a loop counts. NVIDIA's driver unrolls one that does, even if asked not to.
func (w *writer) hideCounters(body *ir.Block) {
	for _, carried := range body.Params {
		if w.loop.steps[carried] != 0 && carried.Type.Lanes() == 1 {
			w.Define(carried, []id{w.opaque(w.Scalar(carried), carried.Type)})
		}
	}
}

// mayBeDoubled reports whether a driver might write the integer v, on some path, as a shift to the left.
func mayBeDoubled(v *ir.Value, depth int) bool {
	if depth == 0 {
		return false
	}
	doubled := func(x *ir.Value) bool { return mayBeDoubled(x, depth-1) }
	even := func(x *ir.Value) bool { return x.Op == ir.OpConst && x.Imm&1 == 0 || doubled(x) }
	switch v.Op {
	case ir.OpShl:
		return true
	case ir.OpMul:
		return even(v.Args[0]) || even(v.Args[1])
	case ir.OpAnd, ir.OpMin, ir.OpMax, ir.OpNeg, ir.OpNot, ir.OpAbs, ir.OpShr:
		return slices.ContainsFunc(v.Args, doubled)
	case ir.OpAdd, ir.OpSub, ir.OpOr, ir.OpXor:
		x, y := v.Args[0], v.Args[1]
		// The driver may drop a constant's low bits, which cannot change the comparison.
		return v.Op == ir.OpAdd && x == y || doubled(x) && (y.Op == ir.OpConst || doubled(y)) || x.Op == ir.OpConst && doubled(y)
	case ir.OpConvert:
		return v.Args[0].Type.Scalar().IsInt() && doubled(v.Args[0])
	}
	return slices.ContainsFunc(backend.Alternatives(v), doubled)
}

// scaleByTopBit hides the factor of a product that [backend.ScalesByTopBit].
func (w *writer) scaleByTopBit(v *ir.Value, args []id) id {
	t, factor := v.Type.Scalar(), backend.Either(v.Args[1].Op == ir.OpConst, 1, 0)
	if v.Op == ir.OpShl {
		args[factor] = w.constant(t, 1<<(t.Bits()/2-1))
	}
	args[factor] = w.opaque(args[factor], t)
	return w.operator(ir.OpMul, t, args...)
}

// testsForOverflow reports whether v is like uint32(a)*uint32(b) > 0xffff, for a and b of 16 bits. NVIDIA's
// driver makes one instruction of that, and fails to compile it in a kernel that converts a float to 64 bits.
func testsForOverflow(v *ir.Value) bool {
	if !v.Op.Compares() || !v.Args[0].Type.Scalar().IsInt() {
		return false
	}
	fits := func(x *ir.Value) bool { return x.Op == ir.OpConst || isWidenedProduct(x, lookDepth) }
	return fits(v.Args[0]) && fits(v.Args[1])
}

// isWidenedProduct reports whether v may be some bits of a product of two narrower unsigned integers.
func isWidenedProduct(v *ir.Value, depth int) bool {
	product := func(x *ir.Value) bool { return depth > 0 && isWidenedProduct(x, depth-1) }
	widened := func(x *ir.Value) bool {
		return x.Op == ir.OpConvert && !x.Args[0].Type.Scalar().IsSigned() && x.Args[0].Type.Scalar().Bits() < x.Type.Scalar().Bits()
	}
	switch v.Op {
	case ir.OpMul:
		return widened(v.Args[0]) && widened(v.Args[1])
	case ir.OpShr, ir.OpAnd, ir.OpConvert:
		return slices.ContainsFunc(v.Args, product)
	}
	return slices.ContainsFunc(backend.Alternatives(v), product)
}

// fillsWarps reports whether each of NVIDIA's subgroups has all its lanes. For a partial one, that driver's sums and
// their kin can take in a register that holds something else, so Kiln makes them of shuffles.
func fillsWarps(k *ir.Kernel) bool { return edit.Threads(k)%32 == 0 }

// masksLowBit reports whether v is like x & 1. NVIDIA's driver may take that as a truth value,
// and then tests the wrong thing if x had 64 bits.
func masksLowBit(v *ir.Value) bool {
	return v.Op == ir.OpAnd && v.Type.Scalar().Bits() >= 32 && isBit(v, lookDepth)
}

func (w *writer) maskLowBit(v *ir.Value, args []id) id {
	t, bit := v.Type.Scalar(), backend.Either(isBit(v.Args[0], lookDepth), 0, 1)
	x := w.lowBits(w.resize(args[1-bit], t, ir.U32), 1)
	if mask := v.Args[bit]; mask.Op != ir.OpConst || mask.Imm != 1 {
		x = w.op(spec.OpBitwiseAnd, ir.U32, x, w.resize(args[bit], t, ir.U32))
	}
	return w.resize(x, ir.U32, t)
}

// isBit reports whether the integer v is sure to be 0 or 1, by the way that it is computed.
func isBit(v *ir.Value, depth int) bool {
	bit := func(x *ir.Value) bool { return depth > 0 && isBit(x, depth-1) }
	switch v.Op {
	case ir.OpConst:
		return v.Imm <= 1
	case ir.OpConvert:
		from := v.Args[0].Type.Scalar()
		return from == ir.Bool || from.IsInt() && bit(v.Args[0])
	case ir.OpShr:
		t, count := v.Type.Scalar(), v.Args[1]
		return !t.IsSigned() && count.Op == ir.OpConst && count.Imm == uint64(t.Bits()-1)
	case ir.OpAnd:
		return bit(v.Args[0]) || bit(v.Args[1])
	case ir.OpOr, ir.OpXor, ir.OpMul:
		return bit(v.Args[0]) && bit(v.Args[1])
	}
	choices := backend.Alternatives(v)
	return len(choices) > 0 && !slices.ContainsFunc(choices, func(x *ir.Value) bool { return !bit(x) })
}
