package writer

import (
	"github.com/gokiln/kiln/internal/arith"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/spirv/spec"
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
	case ir.OpConvert, ir.OpExtract, ir.OpShr:
		return mayBeWidened(v.Args[0], depth-1)
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		return mayBeWidened(v.Args[0], depth-1) || mayBeWidened(v.Args[1], depth-1)
	}
	return true
}

// comparesEvenWithConstant reports whether v is like 2*x < 6, with signs. NVIDIA's driver halves
// both sides of that, and loses the sign of x.
func comparesEvenWithConstant(v *ir.Value) bool {
	if v.Op != ir.OpLt && v.Op != ir.OpLe || !v.Args[0].Type.Scalar().IsSigned() {
		return false
	}
	x, y := v.Args[0], v.Args[1]
	return x.Op == ir.OpConst && isEven(y, lookDepth) || y.Op == ir.OpConst && isEven(x, lookDepth)
}

// compareEven makes both sides odd, which keeps their order and cannot be halved.
func (w *writer) compareEven(v *ir.Value, args []id) id {
	t, at := v.Args[0].Type.Scalar(), backend.Either(v.Args[0].Op == ir.OpConst, 0, 1)
	bound := v.Args[at].Imm
	// Each of the four forms is "bound < even" or its opposite, once the bound is moved.
	if (v.Op == ir.OpLe) == (at == 0) {
		if bound == 1<<(t.Bits()-1) {
			return w.operator(v.Op, t, args...)
		}
		bound--
	}
	limit, odd := w.constant(t, (bound|1)&arith.Mask(t)), w.operator(ir.OpOr, t, args[1-at], w.constant(t, 1))
	if at == 0 {
		return w.operator(ir.OpLt, t, limit, odd)
	}
	return w.operator(ir.OpLe, t, odd, limit)
}

// isEven reports whether the integer v is sure to be even, by the way that it is computed.
func isEven(v *ir.Value, depth int) bool {
	even := func(i int) bool { return depth > 0 && isEven(v.Args[i], depth-1) }
	switch v.Op {
	case ir.OpConst:
		return v.Imm&1 == 0
	case ir.OpShl:
		return v.Args[1].Op == ir.OpConst && v.Args[1].Imm%uint64(v.Type.Scalar().Bits()) > 0 || even(0)
	case ir.OpMul, ir.OpAnd:
		return even(0) || even(1)
	case ir.OpAdd, ir.OpSub, ir.OpOr, ir.OpXor:
		return v.Op == ir.OpAdd && v.Args[0] == v.Args[1] || even(0) && even(1)
	case ir.OpNeg, ir.OpConvert:
		return v.Args[0].Type.Scalar().IsInt() && even(0)
	case ir.OpSelect:
		return even(1) && even(2)
	}
	return false
}
