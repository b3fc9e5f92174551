package library

import (
	"math"

	"github.com/gokiln/kiln/llvm"
)

// The error function and the gamma function.

// erfNearZero sums Taylor's series, for |x| up to 1.
func erfNearZero(x value) value {
	return x.Mul(series(x.Mul(x).Neg(), byPrecision(x, 11, 19), func(n int) float64 {
		factorial := 1.0
		for k := 2; k <= n; k++ {
			factorial *= float64(k)
		}
		return 2 / math.SqrtPi / factorial / float64(2*n+1)
	}))
}

// expOfSquare returns exp(sign x²), and makes up for the rounding of the square.
func expOfSquare(x value, sign float64) value {
	x = abs(x).Min(x.Const(30))
	square := x.Mul(x)
	return exp(square.Times(sign)).Mul(fma(x, x, square.Neg()).Times(sign).Plus(1))
}

// gaussian has exp(-k²/4) for k from 1.
var gaussian = []float64{
	0.7788007830714049, 0.36787944117144233, 0.10539922456186433, 0.01831563888873418, 0.0019304541362277093,
	0.00012340980408667956, 4.785117392129009e-06, 1.1253517471925912e-07, 1.6052280551856116e-09,
	1.3887943864964021e-11, 7.287724095819692e-14, 2.3195228302435696e-16, 4.4777324417183015e-19,
}

// erfcxAway returns exp(x²) erfc(x) for x from 1/2. That is (2x/π) ∫ exp(-t²)/(t²+x²) dt over t > 0,
// for which the trapezoidal rule in steps of 1/2 is right to 17 digits once the pole at t = ix is allowed for.
func erfcxAway(x value) value {
	square, sum := x.Mul(x), x.Const(0)
	for k := byPrecision(x, 9, len(gaussian)); k > 0; k-- {
		sum = sum.Add(x.Const(gaussian[k-1]).Div(square.Plus(float64(k*k) / 4)))
	}
	rule := fma(x, sum, x.Const(0.5).Div(x)).Times(1 / math.Pi)
	pole := exp(square).Times(2).Div(exp(x.Times(4 * math.Pi)).Plus(-1))
	return x.Above(beyondOne).Pick(x.Const(1/math.SqrtPi).Div(x), x.Below(2*math.Pi).Pick(rule.Sub(pole), rule))
}

func erf(x value) value {
	x.B.ReturnIf(abs(x).Below(1), erfNearZero(x))
	return copySign(compute("erfc", abs(x)).From(1), x)
}

func erfc(x value) value {
	x.B.If(abs(x).Below(0.5), func() { x.B.Return(erfNearZero(x).From(1)) })
	tail := erfcxAway(abs(x)).Mul(expOfSquare(x, -1))
	return x.Below(0).Pick(tail.From(2), tail)
}

func erfcx(x value) value {
	x.B.If(x.Below(0.5), func() { x.B.Return(compute("erfc", x).Mul(expOfSquare(x, 1))) })
	return erfcxAway(x)
}

// normcdf makes up for the rounding of x/√2, which the tail would magnify.
func normcdf(x value) value {
	const scale = -1 / math.Sqrt2
	scaleError := byPrecision(x, scale-float64(float32(scale)), scale+0x1.6a09e667f3bcdp-1)
	x = x.Clamp(-50, 50)
	t := x.Times(scale)
	lost := fma(x, x.Const(scaleError), fma(x, x.Const(scale), t.Neg()))
	tail := compute("erfc", t).Times(0.5)
	return t.Above(1).Pick(fma(tail, t.Mul(lost).Times(-2), tail), tail)
}

// guessErfinv is Winitzki's approximation, from the logarithm of 1 - y². It is right to about three digits.
func guessErfinv(logarithm value) value {
	const a = 0.147
	middle, product := logarithm.Times(0.5).Plus(2/(math.Pi*a)), logarithm.Times(-1/a)
	root := sqrt(fma(middle, middle, product))
	return sqrt(middle.Above(0).Pick(product.Div(root.Add(middle)), root.Sub(middle)))
}

// newtonSteps take three digits to those of a float or a double.
func newtonSteps(x value) int { return byPrecision(x, 2, 4) }

func erfinv(y value) value {
	y.B.If(abs(y).Above(0.5), func() { y.B.Return(copySign(invertTail(abs(y).From(1)), y)) })
	return invertMiddle(y)
}

func erfcinv(y value) value {
	y.B.If(abs(y.From(1)).Below(0.5), func() { y.B.Return(invertMiddle(y.From(1))) })
	return copySign(invertTail(y.Min(y.From(2))), y.From(1))
}

// invertMiddle solves erf(x) = y for |y| up to 1/2.
func invertMiddle(y value) value {
	x := copySign(guessErfinv(compute("log1p", y.Mul(y).Neg())), y)
	for range newtonSteps(y) {
		x = x.Sub(compute("erf", x).Sub(y).Mul(exp(x.Mul(x))).Times(math.SqrtPi / 2))
	}
	return x
}

// invertTail solves log erfc(x) = log y for y up to 1/2, which stays in range however small y is.
func invertTail(y value) value {
	x := guessErfinv(log(y.Mul(y.From(2))))
	for range newtonSteps(y) {
		scaled := compute("erfcx", x)
		excess := log(scaled).Sub(fma(x, x, log(y)))
		x = x.Add(excess.Mul(scaled).Times(math.SqrtPi / 2))
	}
	return y.Is(0).Pick(infinity(y), x)
}

// A shifted argument is far enough from zero for Stirling's series: Γ(x) = Γ(z) / divisor.
type shifted struct{ z, divisor value }

// shiftUp takes a positive x.
func shiftUp(x value) shifted {
	start := byPrecision(x, 4.0, 10.0)
	more := func(state []value) value { return x.Add(state[0]).Below(start) }
	last := x.B.Loop([]value{x.Const(0), x.Const(1)}, more, func(state []value) []value {
		return []value{state[0].Plus(1), state[1].Mul(x.Add(state[0]))}
	})
	z := x.Add(last[0])
	lost := x.Sub(z.Sub(last[0])) // in rounding z; the slope of log Γ is about log z
	return shifted{z, last[1].Mul(lost.Mul(log(z.Plus(-0.5))).From(1))}
}

// stirling returns log Γ(z) - (z - 1/2) log z + z - log √(2π).
func stirling(z value) value {
	terms := []float64{1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156, -3617.0 / 122400}
	return series(z.Mul(z).Inverse(), byPrecision(z, 4, len(terms)), func(n int) float64 { return terms[n] }).Div(z)
}

const sqrtTwoPi = math.Sqrt2 * math.SqrtPi

// isPole reports whether x is a negative integer.
func isPole(x value) value { return x.Below(0).And(x.Eq(rint(x))) }

// tgamma reflects a negative x by Γ(x) Γ(-x) = -π / (x sin πx).
func tgamma(x value) value {
	s := shiftUp(abs(x).Min(x.Const(byPrecision(x, 45.0, 200.0))))
	// The power is taken in two halves, since it overflows before the result does.
	half := compute("pow", s.z, s.z.Times(0.5).Plus(-0.25))
	rest := half.Mul(exp(s.z.Neg())).Mul(exp(stirling(s.z)).Times(sqrtTwoPi)).Div(s.divisor)
	positive := rest.Mul(half)
	positive = x.Eq(rint(x)).Pick(rint(positive), positive)
	negative := x.Const(-math.Pi).Div(compute("sinpi", x)).Div(x.Mul(rest)).Div(half)
	return x.Is(0).Pick(x.Inverse(), isPole(x).Pick(nan(x), x.Below(0).Pick(negative, positive)))
}

// lgamma is accurate in absolute terms near its zeros.
func lgamma(x value) value {
	const logSqrtTwoPi = 0.91893853320467274178032973640562
	x.B.ReturnIf(isInf(x).Or(isPole(x)), infinity(x))
	x.B.If(abs(x).Below(12).And(abs(x).Above(1e-9)), func() { x.B.Return(log(abs(compute("tgamma", x)))) })
	s := shiftUp(abs(x))
	positive := fma(s.z.Plus(-0.5), log(s.z).Plus(-1), stirling(s.z).Plus(logSqrtTwoPi-0.5)).Sub(log(s.divisor))
	negative := log(x.Const(math.Pi).Div(abs(compute("sinpi", x)))).Sub(log(abs(x))).Sub(positive)
	return x.Below(0).Pick(negative, positive)
}

func gammaSign(x value) value {
	negative := signBit(x).And(isOdd(compute("floor", x)).Or(x.Is(0))).And(isPole(x).Not())
	return negative.Pick(x.B.Int(llvm.I32, -1), x.B.I32(1))
}
