package spirv

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/compiler/emulate"
	"github.com/gokiln/kiln/ir"
)

// native reports whether the writer translates v to what the IR says of it.
func (o *Options) native(k *ir.Kernel, v *ir.Value) bool {
	if o.unit.Side == nvidiaSide && v.Op == ir.OpExp2 && v.Type == ir.F32 {
		return true // CUDA's own instruction. Beside a matrix unit, a polynomial would take most of the time
	}
	if (v.Op == ir.OpMin || v.Op == ir.OpMax) && v.Type == ir.F32 && o.has(abi.FeatureOrderedZeros) && v.Args[0].Op != ir.OpConst && v.Args[1].Op != ir.OpConst {
		return true // with a constant, one comparison is enough
	}
	if (v.Op == ir.OpSqrt || v.Op == ir.OpRsqrt) && v.Type.Scalar() == ir.F64 && o.has(abi.FeatureAlwaysFuses) && !k.FastMath {
		return false // NVIDIA's own root takes over twice as long as ours
	}
	if o.noFloat64 && emulate.MentionsFloat64(v) {
		return false
	}
	if isFloatAdd(v) {
		return !backend.AddWouldFlush(k, v) && o.has(o.atomicAddFeature(v))
	}
	feature, ok := nativeWith(k, v)
	return ok && (feature == "" || o.has(feature) || feature == abi.FeatureFMA && o.has(abi.FeatureAlwaysFuses))
}

// atomicAddFeature returns what an atomic addition of floats takes: the whole feature, or else its part for that memory.
func (o *Options) atomicAddFeature(v *ir.Value) string {
	whole := backend.Either(v.Type.Scalar() == ir.F32, abi.FeatureAtomicFloat32, abi.FeatureAtomicFloat64)
	return backend.Either(o.has(whole), whole, abi.AtomicAddIn(whole, v.Mem.Space == ir.Shared))
}

// nativeWith reports whether SPIR-V has v, and which optional feature that takes.
func nativeWith(k *ir.Kernel, v *ir.Value) (feature string, ok bool) {
	t := backend.DataType(v).Scalar()
	switch op := v.Op; {
	case op == ir.OpSelect:
		return "", true
	case op == ir.OpConvert:
		return nativeConversion(t, v.Type.Scalar())
	case op.Lanewise() && t.IsFloat():
		return nativeFloat(op, t, k.FastMath)
	case op.Lanewise():
		return nativeInt(op, t)
	case op == ir.OpAtomicMin, op == ir.OpAtomicMax:
		return "", t.IsInt()
	case op == ir.OpSubgroupMin, op == ir.OpSubgroupMax:
		return "", t.Bits() >= 32 && (t.IsInt() || k.FastMath) && fillsWarps(k)
	case op == ir.OpSubgroupSum, op == ir.OpSubgroupPrefixSum:
		return "", t.Bits() >= 32 && fillsWarps(k)
	case op == ir.OpSubgroupShuffle:
		return "", t.Bits() >= 32
	}
	return "", true
}

func nativeConversion(from, to ir.Type) (feature string, ok bool) {
	if from == to || !backend.IsSmallFloat(from) && !backend.IsSmallFloat(to) {
		return "", true
	}
	// Drivers take other pairs through float32, and round twice.
	switch small := backend.Either(from == ir.F32, to, from); {
	case from != ir.F32 && to != ir.F32:
		return "", false
	case small == ir.F16:
		return abi.FeatureFloat16, true
	case small == ir.BF16:
		return abi.FeatureBFloat16, true
	}
	return abi.FeatureFloat8, true
}

func nativeInt(op ir.Op, t ir.Type) (feature string, ok bool) {
	switch op {
	case ir.OpPopCount, ir.OpLeadingZeros, ir.OpTrailingZeros, ir.OpBitReverse:
		return "", t.Bits() == 32
	case ir.OpNot, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpEq, ir.OpNe:
		return "", true
	case ir.OpDiv, ir.OpRem:
		// NVIDIA's driver gives wrong results for some kernels with several 64-bit divisions.
		return "", t.Bits() == 32
	case ir.OpDot4:
		return abi.FeatureDot4, true
	}
	// Drivers do narrower arithmetic in 32 bits anyway, and some forget to wrap the result.
	return "", op != ir.OpPow && t.Bits() >= 32
}

func nativeFloat(op ir.Op, t ir.Type, fastMath bool) (feature string, ok bool) {
	if backend.IsSmallFloat(t) {
		switch op {
		case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMaybeFMA, ir.OpEq, ir.OpNe, ir.OpLt, ir.OpLe:
			return abi.FeatureFloat16, t == ir.F16
		}
		return "", false
	}
	switch op {
	case ir.OpFMA:
		return backend.Either(fastMath, "", abi.FeatureFMA), true
	case ir.OpMin, ir.OpMax:
		return "", fastMath
	case ir.OpExp, ir.OpExp2, ir.OpLog, ir.OpLog2, ir.OpSin, ir.OpCos:
		return "", fastMath && t == ir.F32
	case ir.OpRem, ir.OpPow, ir.OpTanh:
		// GLSL's Pow takes no negative base, and its Tanh may overflow on the way.
		return "", false
	}
	return "", true
}
