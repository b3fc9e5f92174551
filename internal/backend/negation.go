package backend

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// ShiftsNegation reports whether v is like -x >> 11, for a signed x of at most 32 bits.
//
// NVIDIA's assembler joins such a shift and an addition into one instruction. If x is half of a 64-bit register it puts the
// negation there too, although that instruction negates after it shifts. It cannot do so if it does not know the count.
func ShiftsNegation(v *ir.Value) bool {
	const depth = 4
	t := v.Type.Scalar()
	return v.Op == ir.OpShr && t.IsSigned() && t.Bits() <= 32 && mayBeNegation(v.Args[0], depth)
}

// mayBeNegation reports whether an assembler might compute the integer v as -x. It knows more than Kiln
// in the loops that it unrolls, so a difference or a value that a loop carries might be one.
func mayBeNegation(v *ir.Value, depth int) bool {
	negation := func(x *ir.Value) bool { return depth == 0 || mayBeNegation(x, depth-1) }
	constant := func(x *ir.Value) bool { return x.Op == ir.OpConst }
	switch v.Op {
	case ir.OpConst:
		n, _ := v.Int()
		return int32(n) == -1 // as a factor
	case ir.OpParam, ir.OpLocal, ir.OpGroup, ir.OpLane:
		return false
	case ir.OpLoad:
		return v.Mem.Space == ir.Private // which the assembler may keep in registers
	case ir.OpConvert:
		return v.Args[0].Type.Scalar().IsInt() && negation(v.Args[0])
	case ir.OpMul:
		if at := slices.IndexFunc(v.Args, constant); at >= 0 {
			return negation(v.Args[at])
		}
		return slices.ContainsFunc(v.Args, negation)
	case ir.OpShl, ir.OpShr:
		return !constant(v.Args[1]) && negation(v.Args[0])
	case ir.OpAdd, ir.OpAnd, ir.OpOr, ir.OpXor:
		return slices.ContainsFunc(v.Args, negation)
	}
	return true
}
