package pass

import (
	"math"

	"github.com/gokiln/kiln/llvm"
)

func (e expansion) float(name string, result *llvm.Type, args []llvm.Value) llvm.Value {
	x := args[0]
	if other, ok := renamed[name]; ok {
		return e.callAIR(e.Builder, other, args...)
	}
	switch name {
	case "copysign":
		return e.copySign(x, args[1])
	case "round": // AIR's loses the sign of zero
		return e.copySign(e.callAIR(e.Builder, "round", x), x)
	case "lround", "llround":
		return e.Cast(llvm.OpFPToSI, e.callAIR(e.Builder, "round", x), result)
	case "lrint", "llrint":
		return e.Cast(llvm.OpFPToSI, e.callAIR(e.Builder, "rint", x), result)
	case "minimum", "maximum":
		return e.extreme(name == "minimum", x, args[1])
	case "is.fpclass":
		return e.inClass(x, args[1].(*llvm.IntConst).Uint64())
	case "fptosi.sat", "fptoui.sat":
		return e.saturate(x, result, name == "fptosi.sat")
	}
	return nil
}

func (e expansion) bitsOf(x llvm.Value) llvm.Value {
	return bitcast(e.Builder, x, x.Type().WithScalar(llvm.Int(x.Type().Scalar().Bits)))
}

func signBit(t *llvm.Type) int64 { return -1 << (t.Scalar().Bits - 1) }

func (e expansion) copySign(x, sign llvm.Value) llvm.Value {
	bit := signBit(x.Type())
	return bitcast(e.Builder, e.Op(llvm.OpOr, e.with(llvm.OpAnd, e.bitsOf(x), ^bit), e.with(llvm.OpAnd, e.bitsOf(sign), bit)), x.Type())
}

// extreme is the minimum or maximum in which NaN wins and -0 is less than +0.
func (e expansion) extreme(least bool, x, y llvm.Value) llvm.Value {
	better, merge := llvm.FloatOGT, llvm.OpAnd
	if least {
		better, merge = llvm.FloatOLT, llvm.OpOr
	}
	tie := bitcast(e.Builder, e.Op(merge, e.bitsOf(x), e.bitsOf(y)), x.Type())
	ordered := e.choose(e.Cmp(llvm.FloatOEQ, x, y), tie, e.choose(e.Cmp(better, x, y), x, y))
	return e.choose(e.Cmp(llvm.FloatUNO, x, y), e.Op(llvm.OpFAdd, x, y), ordered)
}

// inClass tests for any of ten classes: the two kinds of NaN, and then from -Inf up to +Inf.
func (e expansion) inClass(x llvm.Value, classes uint64) llvm.Value {
	t := x.Type().Scalar()
	infinity := int64(llvm.ConstFloat(t, math.Inf(1)).Lo)
	normal := infinity & -infinity
	quiet := infinity + normal/2
	bits := e.bitsOf(x)
	size := e.with(llvm.OpAnd, bits, ^signBit(t))
	ranges := [][2]int64{
		{infinity + 1, quiet - 1}, {quiet, ^signBit(t)},
		{infinity, infinity}, {normal, infinity - 1}, {1, normal - 1}, {0, 0},
		{0, 0}, {1, normal - 1}, {normal, infinity - 1}, {infinity, infinity},
	}
	result := llvm.Zero(x.Type().WithScalar(llvm.I1))
	for class, r := range ranges {
		tested := bits
		if classes>>class&1 == 0 {
			continue
		} else if class < 2 {
			tested = size
		} else if class < 6 {
			r[0], r[1] = r[0]+signBit(t), r[1]+signBit(t)
		}
		result = e.Op(llvm.OpOr, result, e.is(e.with(llvm.OpSub, tested, r[0]), llvm.IntULE, r[1]-r[0]))
	}
	return result
}

func (e expansion) saturate(v llvm.Value, to *llvm.Type, signed bool) llvm.Value {
	x := e.value(v).Signed(signed)
	if x.Width() < 32 {
		x = x.To(llvm.Float)
	}
	low, high := 0.0, math.Ldexp(1, to.Scalar().Bits)
	if signed {
		low, high = -high/2, high/2
	}
	result := x.To(to.Scalar())
	result = x.Le(x.Const(low)).Pick(result.Least(), result)
	result = x.Ge(x.Const(high)).Pick(result.Largest(), result)
	return x.Ne(x).Pick(result.Int(0), result).IR
}
