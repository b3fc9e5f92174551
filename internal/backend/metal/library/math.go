package library

import (
	"math"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

var (
	// primitives are LLVM's intrinsics that later passes provide for float and double.
	primitives = strings.Fields("sqrt fabs floor ceil trunc rint round fma copysign minnum maxnum exp exp2 log log2 sin cos tanh pow")
	// floatPrimitives are those that they provide for float alone.
	floatPrimitives = strings.Fields("tan asin acos atan atan2 sinh cosh exp10 log10")
)

// A formula computes a function of scalars, of which the first is a float or a double.
type formula func(a []value) value

func unary(f func(x value) value) formula     { return func(a []value) value { return f(a[0]) } }
func binary(f func(x, y value) value) formula { return func(a []value) value { return f(a[0], a[1]) } }

// formulas has the functions that are composed of primitives, by C's or OpenCL's name.
var formulas map[string]formula

// The table is filled late, since formulas use each other through it.
func init() {
	formulas = map[string]formula{
		"fmin": func(a []value) value { return compute("minnum", a...) },
		"fmax": func(a []value) value { return compute("maxnum", a...) },
		"fmod": binary(value.Rem),
		"fdim": binary(func(x, y value) value { return x.Le(y).Pick(x.Const(0), x.Sub(y)) }),
		"modf": unary(func(x value) value { return copySign(isInf(x).Pick(x.Const(0), x.Sub(compute("trunc", x))), x) }),
		"fract": unary(func(x value) value {
			fraction := x.Sub(compute("floor", x)).Min(step(x.Const(1), x.Bits().Int(-1)))
			return isInf(x).Or(x.Is(0)).Pick(copySign(x.Const(0), x), fraction)
		}),
		"maxmag": binary(func(x, y value) value {
			return abs(x).Gt(abs(y)).Pick(x, abs(y).Gt(abs(x)).Pick(y, compute("fmax", x, y)))
		}),
		"minmag": binary(func(x, y value) value {
			return abs(x).Lt(abs(y)).Pick(x, abs(y).Lt(abs(x)).Pick(y, compute("fmin", x, y)))
		}),

		"isnan": unary(isNaN), "isinf": unary(isInf), "isfinite": unary(isFinite), "signbit": unary(signBit),
		"isnormal": unary(func(x value) value { return isFinite(x).And(exponentField(x).NonZero()) }),

		"frexp":          unary(func(x value) value { return decompose(x).fraction }),
		"frexp.exponent": unary(func(x value) value { return decompose(x).exponent }),
		"ldexp":          binary(ldexp),
		"ilogb": unary(func(x value) value {
			exponent := decompose(x).exponent.Plus(-1)
			return x.Is(0).Or(isNaN(x)).Pick(exponent.Least(), isInf(x).Pick(exponent.Largest(), exponent))
		}),
		"logb": unary(func(x value) value {
			exponent := decompose(x).exponent.Plus(-1).To(x.Type())
			return x.Is(0).Pick(infinity(x).Neg(), isFinite(x).Pick(exponent, abs(x)))
		}),
		"nextafter":       binary(nextAfter),
		"remainder":       binary(func(x, y value) value { return divideToNearest(x, y).remainder }),
		"remquo.quotient": binary(func(x, y value) value { return divideToNearest(x, y).quotient }),

		"recip": unary(value.Inverse), "divide": binary(value.Div),
		"rsqrt": unary(func(x value) value { return sqrt(x).Inverse() }),
		"cbrt":  unary(cbrt), "rcbrt": unary(func(x value) value { return compute("cbrt", x).Inverse() }),
		"hypot": hypot, "rhypot": func(a []value) value { return compute("hypot", a...).Inverse() },
		"pown": binary(pown), "rootn": binary(rootn), "powr": binary(powr),
		"exp10": unary(func(x value) value { return compute("pow", x.Const(10), x) }),
		"expm1": unary(expm1), "log1p": unary(log1p), "log10": unary(log10),
		"sinh": unary(sinh), "cosh": unary(cosh), "asinh": unary(asinh), "acosh": unary(acosh), "atanh": unary(atanh),

		"tan":   unary(func(x value) value { return compute("sin", x).Div(compute("cos", x)) }),
		"sinpi": unary(func(x value) value { return sinPi(x, 0) }),
		"cospi": unary(func(x value) value { return sinPi(x, 1) }),
		"tanpi": unary(func(x value) value { return compute("sinpi", x).Div(compute("cospi", x)) }),
		"atan2": binary(atan2),
		"atan":  unary(func(x value) value { return compute("atan2", x, x.Const(1)) }),
		"asin":  unary(func(x value) value { return compute("atan2", x, otherSide(x)) }),
		"acos":  unary(func(x value) value { return compute("atan2", otherSide(x), x) }),

		"asinpi": inHalfTurns("asin"), "acospi": inHalfTurns("acos"), "atanpi": inHalfTurns("atan"), "atan2pi": inHalfTurns("atan2"),

		"erf": unary(erf), "erfc": unary(erfc), "erfcx": unary(erfcx), "erfinv": unary(erfinv), "erfcinv": unary(erfcinv),
		"normcdf":    unary(normcdf),
		"normcdfinv": unary(func(p value) value { return compute("erfcinv", p.Times(2)).Times(-math.Sqrt2) }),
		"tgamma":     unary(tgamma), "lgamma": unary(lgamma), "lgamma.sign": unary(gammaSign),
	}
}

func isMath(name string) bool {
	return formulas[name] != nil && !strings.Contains(name, ".") || slices.Contains(primitives, name)
}

func mathBody(name string) body { return func(c call) value { return compute(name, c.args...) } }

// compute applies a function of the maths library to each lane. Small floats are worked on as float.
func compute(name string, args ...value) value {
	return expr.EachLane(args, func(a []value) value {
		switch t := a[0].Type(); {
		case !t.IsFloat():
			panic(name + " of " + t.String())
		case t.Bits > 64:
			panic(refusal("works on " + t.String() + ", which Metal does not have"))
		case t.Bits < 32 && name != "nextafter":
			return computeAsFloat(name, a)
		case slices.Contains(primitives, name), t == llvm.Float && slices.Contains(floatPrimitives, name):
			return primitive(name, a)
		}
		return a[0].B.Routine(name, a, func(_ expr.Builder, params []value) value { return formulas[name](params) })
	})
}

// primitive checks the operands, which later passes take on trust.
func primitive(name string, a []value) value {
	count := 1 + map[string]int{"copysign": 1, "minnum": 1, "maxnum": 1, "pow": 1, "atan2": 1, "fma": 2}[name]
	if len(a) != count || slices.ContainsFunc(a, func(x value) bool { return x.Type() != a[0].Type() }) {
		panic("the operands of " + name)
	}
	return a[0].Intrinsic(name, a[1:]...)
}

func computeAsFloat(name string, args []value) value {
	t, wide := args[0].Type(), slices.Clone(args)
	for i, arg := range wide {
		if arg.IsFloat() {
			wide[i] = arg.To(llvm.Float)
		}
	}
	result := compute(name, wide...)
	switch {
	case name == "isnormal" && t == llvm.Half:
		return result.And(abs(wide[0]).Ge(wide[0].Const(0x1p-14)))
	case name == "fract":
		return result.To(t).Min(step(args[0].Const(1), args[0].Bits().Int(-1)))
	case result.IsFloat():
		return result.To(t)
	}
	return result
}

func abs(x value) value            { return compute("fabs", x) }
func sqrt(x value) value           { return compute("sqrt", x) }
func exp(x value) value            { return compute("exp", x) }
func log(x value) value            { return compute("log", x) }
func rint(x value) value           { return compute("rint", x) }
func fma(x, y, z value) value      { return compute("fma", x, y, z) }
func copySign(x, sign value) value { return compute("copysign", x, sign) }
func infinity(like value) value    { return like.Const(math.Inf(1)) }
func nan(like value) value         { return like.Const(math.NaN()) }
func isNaN(x value) value          { return x.Ne(x) }
func isInf(x value) value          { return abs(x).Eq(infinity(x)) }
func isFinite(x value) value       { return abs(x).Lt(infinity(x)) }
func signBit(x value) value        { return x.Bits().S().Below(0) }

// isOdd takes a float that is an integer.
func isOdd(x value) value { return x.Times(0.5).Ne(compute("floor", x.Times(0.5))) }

// byPrecision returns the first number for a float, and the second for a double.
func byPrecision[T any](x value, single, double T) T {
	if x.Type() == llvm.Double {
		return double
	}
	return single
}

// series returns the sum of coefficient(n) x^n for n below count.
func series(x value, count int, coefficient func(n int) float64) value {
	sum := x.Const(coefficient(count - 1))
	for n := count - 2; n >= 0; n-- {
		sum = fma(sum, x, x.Const(coefficient(n)))
	}
	return sum
}

// saturate converts a float to integer lanes, with the nearest for what does not fit and 0 for NaN.
func saturate(x value, lane *llvm.Type, signed bool) value {
	name, t := "llvm.fptoui.sat.", x.Type().WithScalar(lane)
	if signed {
		name = "llvm.fptosi.sat."
	}
	if !x.IsFloat() || !lane.IsInt() {
		panic("a conversion of " + x.Type().String() + " to " + t.String())
	}
	return x.B.Call(name+air.Suffix(t)+"."+air.Suffix(x.Type()), t, x).Signed(signed)
}

func exponentField(x value) value {
	fraction, bias := air.FloatFormat(x.Type())
	return x.Bits().U().Right(fraction).Mask(int64(2*bias + 1))
}

// A decomposition is a fraction from 1/2 up to 1 and a power of two. Zero, infinity and NaN have the exponent 0.
type decomposition struct{ fraction, exponent value }

// decompose works on the bits, since the device may flush denormals.
func decompose(x value) decomposition {
	fraction, bias := air.FloatFormat(x.Type())
	size := x.Bits().And(x.Bits().S().Largest()).U()
	shift := countZeros("ctlz", size).Plus(float64(fraction + 1 - x.Width())).S().Max(size.Int(0))
	normal := size.Shl(shift)
	exponent := normal.Right(fraction).Sub(shift).Plus(float64(1 - bias)).To(llvm.I32).S()
	scaled := normal.Mask(1<<fraction - 1).Or(size.Int(int64(bias-1) << fraction)).As(x.Type())
	special := size.Is(0).Or(isFinite(x).Not())
	return decomposition{special.Pick(x, copySign(scaled, x)), special.Pick(exponent.Int(0), exponent)}
}

// ldexp multiplies by two powers of two, of which only the second can round.
func ldexp(x, n value) value {
	fraction, bias := air.FloatFormat(x.Type())
	limit := float64(bias + 2*fraction)
	parts := decompose(x)
	total := parts.exponent.Add(n.To(llvm.Int(max(n.Width(), 32))).Clamp(-4*limit, 4*limit).To(llvm.I32)).Clamp(-limit, limit)
	power := func(n value) value { return n.Plus(float64(bias)).To(llvm.Int(x.Width())).Left(fraction).As(x.Type()) }
	return parts.fraction.Mul(power(total.Right(1))).Mul(power(total.Sub(total.Right(1))))
}

// step moves a float by a number of places, away from zero if that is positive.
func step(x, places value) value { return x.Bits().Add(places).As(x.Type()) }

func nextAfter(x, y value) value {
	one := x.Bits().Int(1)
	moved := step(x, x.Lt(y).Xor(signBit(x)).Pick(one, one.Int(-1)))
	moved = x.Is(0).Pick(y.Bits().And(one.S().Least()).Or(one).As(x.Type()), moved)
	return isNaN(x).Or(isNaN(y)).Pick(x.Add(y), x.Eq(y).Pick(y, moved))
}

// A division has the seven low bits of the nearest whole quotient, with its sign, and what remains.
type division struct{ quotient, remainder value }

func divideToNearest(x, y value) division {
	divisor := abs(y)
	reduced := abs(x).Rem(divisor.Times(128))
	rest := reduced.Rem(divisor)
	quotient := saturate(rint(reduced.Sub(rest).Div(divisor)), llvm.I32, true)
	other := divisor.Sub(rest)
	up := rest.Gt(other).Or(rest.Eq(other).And(quotient.Mask(1).NonZero()))
	rest, quotient = up.Pick(other.Neg(), rest), quotient.Add(up.To(llvm.I32)).Mask(127)
	return division{signBit(x).Xor(signBit(y)).Pick(quotient.Neg(), quotient), signBit(x).Pick(rest.Neg(), rest)}
}

// powerByProducts is llvm.powi, which squares and multiplies.
func powerByProducts(a []value) value {
	x, n := a[0], a[1]
	more := func(state []value) value { return state[0].NonZero() }
	power := x.B.Loop([]value{absolute(a[1:]).U(), x, x.Const(1)}, more, func(state []value) []value {
		n, square, power := state[0], state[1], state[2]
		return []value{n.Right(1), square.Mul(square), n.Mask(1).NonZero().Pick(power.Mul(square), power)}
	})[2]
	return n.Below(0).Pick(power.Inverse(), power)
}
