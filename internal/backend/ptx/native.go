package ptx

import (
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/ir"
)

// native leaves out of the oldest cards' instructions the rounding to bfloat16, which came with sm_80.
func (g *generation) native(k *ir.Kernel, v *ir.Value) bool {
	roundsToBFloat16 := v.Op == ir.OpConvert && v.Type.Scalar() == ir.BF16
	return native(k, v) && !(roundsToBFloat16 && g == &oldest)
}

// native reports whether the writer translates v to what the IR says of it.
func native(k *ir.Kernel, v *ir.Value) bool {
	t := backend.DataType(v).Scalar()
	switch v.Op {
	case ir.OpSelect:
		return true
	case ir.OpConvert:
		return nativeConversion(t, v.Type.Scalar())
	case ir.OpAtomicAdd:
		return !backend.AddWouldFlush(k, v)
	case ir.OpAtomicMin, ir.OpAtomicMax:
		return t.IsInt()
	case ir.OpSubgroupSum, ir.OpSubgroupMin, ir.OpSubgroupMax, ir.OpSubgroupPrefixSum:
		return threads(k)%warpSize == 0 && !backend.IsSmallFloat(t)
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpFMA, ir.OpMaybeFMA, ir.OpEq, ir.OpNe, ir.OpLt, ir.OpLe:
		return t == ir.F16 || !backend.IsSmallFloat(t)
	case ir.OpPopCount, ir.OpLeadingZeros, ir.OpTrailingZeros, ir.OpBitReverse:
		return t.Bits() >= 32
	case ir.OpExp2:
		return t == ir.F32
	case ir.OpExp, ir.OpLog, ir.OpLog2, ir.OpSin, ir.OpCos:
		return k.FastMath && t == ir.F32
	case ir.OpMin, ir.OpMax:
		return t.IsInt() || t == ir.F32 // for float64 the assembler writes more than a comparison and a selection take
	case ir.OpRem:
		return t.IsInt()
	case ir.OpPow, ir.OpTanh:
		return false
	}
	return !v.Op.Lanewise() || !backend.IsSmallFloat(t)
}

// nativeConversion leaves out float8, and the widening of bfloat16, which is only a shift.
func nativeConversion(from, to ir.Type) bool {
	switch {
	case from == to:
		return true
	case from == ir.F16:
		return !backend.IsSmallFloat(to)
	case to == ir.BF16:
		return from == ir.F32
	case to == ir.F16:
		return from == ir.F32 || from == ir.F64
	}
	return !backend.IsSmallFloat(from) && !backend.IsSmallFloat(to)
}
