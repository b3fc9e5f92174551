package library

import (
	"math"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// integerFunctions are OpenCL's, on scalars that know their signs. CUDA has many of them under other names.
var integerFunctions = map[string]formula{
	"min": binary(value.Min), "max": binary(value.Max), "clamp": clamp,
	"abs":      func(a []value) value { return absolute(a).U() },
	"abs_diff": binary(distance),
	"add_sat":  binary(func(x, y value) value { return x.Intrinsic(signLetter(x)+"add.sat", y) }),
	"sub_sat":  binary(func(x, y value) value { return x.Intrinsic(signLetter(x)+"sub.sat", y) }),
	"hadd":     binary(func(x, y value) value { return x.And(y).Add(x.Xor(y).Right(1)) }),
	"rhadd":    binary(func(x, y value) value { return x.Or(y).Sub(x.Xor(y).Right(1)) }),
	"clz":      unary(func(x value) value { return countZeros("ctlz", x) }),
	"ctz":      unary(func(x value) value { return countZeros("cttz", x) }),
	"popcount": unary(func(x value) value { return x.Intrinsic("ctpop") }),
	"rotate":   binary(func(x, n value) value { return x.Intrinsic("fshl", x, n) }),
	"upsample": binary(func(high, low value) value { return doubled(high).Left(high.Width()).Or(doubled(low.U())) }),
	"mul_hi":   binary(mulHigh),
	"mad_hi":   func(a []value) value { return mulHigh(a[0], a[1]).Add(a[2]) },
	"mul24":    binary(mul24),
	"mad24":    func(a []value) value { return mul24(a[0], a[1]).Add(a[2]) },
	"mad_sat": func(a []value) value {
		return narrowSaturated(doubled(a[0]).Mul(doubled(a[1])).Add(doubled(a[2])), a[0].Type(), !a[0].Unsigned)
	},
	"nan": unary(func(code value) value {
		t := map[int]*llvm.Type{16: llvm.Half, 32: llvm.Float, 64: llvm.Double}[code.Width()]
		return code.B.Of(llvm.ConstFloat(t, math.NaN()))
	}),
}

func signLetter(x value) string {
	if x.Unsigned {
		return "u"
	}
	return "s"
}

// doubled extends an integer to twice its width.
func doubled(x value) value { return x.To(llvm.Int(2 * x.Width())) }

func distance(x, y value) value { return x.Lt(y).Pick(y.Sub(x), x.Sub(y)).U() }

func mulHigh(x, y value) value {
	if !x.Type().IsInt() || x.Type() != y.Type() {
		panic("the operands of mul_hi")
	}
	return x.B.Call("air.mul_hi."+signLetter(x)+"."+air.Suffix(x.Type()), x.Type(), x, y).Signed(!x.Unsigned)
}

// mul24 multiplies the low 24 bits of each.
func mul24(x, y value) value { return x.Left(8).Right(8).Mul(y.Left(8).Right(8)) }

// narrowSaturated converts an integer to the nearest one of another type.
func narrowSaturated(x value, t *llvm.Type, signed bool) value {
	result := x.To(t).Signed(signed)
	fits := result.To(x.Type()).Eq(x).And(result.Below(0).Eq(x.Below(0)))
	return fits.Pick(result, x.Below(0).Pick(result.Least(), result.Largest()))
}

// permuteBytes picks four of the eight bytes of x and y, each by four bits of a selector.
// The highest of the four asks for the byte's sign in its place.
func permuteBytes(x, y, selector value) value {
	all, result := doubled(y).Left(32).Or(doubled(x.U())), x.Int(0)
	for i := range 4 {
		choice := selector.U().Right(4 * i)
		picked := all.Shr(doubled(choice.Mask(7).Left(3))).To(llvm.I8).S()
		picked = choice.Mask(8).NonZero().Pick(picked.Right(7), picked)
		result = result.Or(picked.U().To(llvm.I32).Left(8 * i))
	}
	return result
}

// dotOfBytes adds to sum the products of four bytes, each with its operand's sign.
func dotOfBytes(x, y, sum value) value {
	for i := range 4 {
		part := func(word value) value { return word.Right(8 * i).To(llvm.I8).To(llvm.I32) }
		sum = sum.Add(part(x).Mul(part(y)))
	}
	return sum
}
