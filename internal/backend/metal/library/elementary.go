package library

import "math"

// The elementary functions, in terms of exp, log, sin, cos and pow. Each is arranged so that no digits cancel.

// cbrt improves a power of the fraction by one step of Newton's method.
func cbrt(x value) value {
	parts := decompose(abs(x))
	third := parts.exponent.Div(parts.exponent.Int(3))
	reduced := compute("ldexp", parts.fraction, parts.exponent.Sub(third.Times(3)))
	root := compute("exp2", compute("log2", reduced).Times(1.0/3))
	square := root.Mul(root)
	residue := fma(fma(root, root, square.Neg()), root, fma(square, root, reduced.Neg()))
	root = compute("ldexp", root.Sub(residue.Div(square.Times(3))), third)
	return x.Is(0).Or(isFinite(x).Not()).Pick(x, copySign(root, x))
}

// hypot takes any number of sides, and scales them so that their squares stay in range.
func hypot(sides []value) value {
	longest := abs(sides[0])
	for _, side := range sides[1:] {
		longest = compute("fmax", longest, abs(side))
	}
	scale, sum := compute("frexp.exponent", longest), longest.Const(0)
	for _, side := range sides {
		side = compute("ldexp", side, scale.Neg())
		sum = fma(side, side, sum)
	}
	return isInf(longest).Pick(longest, compute("ldexp", sqrt(sum), scale))
}

// withOddSign gives a power or a root the sign of x if n is odd.
func withOddSign(size, x, n value) value { return n.Mask(1).NonZero().Pick(copySign(size, x), size) }

func pown(x, n value) value { return withOddSign(compute("pow", abs(x), n.To(x.Type())), x, n) }

// rootn corrects for the rounding of 1/n, which a large x would magnify.
func rootn(x, n value) value {
	degree := n.To(x.Type())
	inverse := degree.Inverse()
	root := compute("pow", abs(x), inverse)
	correction := fma(inverse.Neg(), degree, x.Const(1)).Mul(inverse).Mul(log(abs(x)))
	root = isFinite(correction).Pick(fma(root, correction, root), root)
	return n.Is(0).Or(x.Below(0).And(n.Mask(1).Is(0))).Pick(nan(x), withOddSign(root, x, n))
}

// powr is exp(y log x), and undefined wherever that is.
func powr(x, y value) value { return isNaN(y.Mul(log(x))).Pick(nan(x), compute("pow", abs(x), y)) }

// log1p makes up for the rounding of 1+x, by Kahan's method.
func log1p(x value) value {
	sum := x.Plus(1)
	return sum.Is(1).Or(x.Eq(infinity(x))).Pick(x, log(sum).Mul(x.Div(sum.Plus(-1))))
}

// expm1 makes up for the rounding of exp(x) in the same way.
func expm1(x value) value {
	power := exp(x)
	less := power.Plus(-1)
	return power.Is(1).Pick(x, abs(x).Above(1).Pick(less, less.Mul(x.Div(log(power)))))
}

// log10 is exact for powers of ten.
func log10(x value) value {
	result := log(x).Times(math.Log10E)
	return compute("exp10", rint(result)).Eq(x).And(abs(result).Below(300)).Pick(rint(result), result)
}

// beyondCancelling is where exp(-x) no longer shows beside exp(x).
const beyondCancelling = 22

// halfExp returns exp(x)/2, also where exp(x) overflows.
func halfExp(x value) value {
	root := exp(x.Times(0.5))
	return root.Times(0.5).Mul(root)
}

func sinh(x value) value {
	t := compute("expm1", abs(x))
	return copySign(abs(x).Above(beyondCancelling).Pick(halfExp(abs(x)), t.Add(t.Div(t.Plus(1))).Times(0.5)), x)
}

func cosh(x value) value {
	power := exp(abs(x))
	return abs(x).Above(beyondCancelling).Pick(halfExp(abs(x)), power.Add(power.Inverse()).Times(0.5))
}

// beyondOne is where 1 no longer shows beside a square.
const beyondOne = 1e9

func asinh(x value) value {
	a, square := abs(x), x.Mul(x)
	near := compute("log1p", a.Add(square.Div(sqrt(square.Plus(1)).Plus(1))))
	return copySign(a.Above(beyondOne).Pick(log(a).Plus(math.Ln2), near), x)
}

func acosh(x value) value {
	t := x.Plus(-1)
	near := compute("log1p", t.Add(sqrt(t.Mul(x.Plus(1)))))
	return x.Below(1).Pick(nan(x), x.Above(beyondOne).Pick(log(x).Plus(math.Ln2), near))
}

func atanh(x value) value {
	return copySign(compute("log1p", abs(x).Times(2).Div(abs(x).From(1))).Times(0.5), x)
}

// sinPi returns the sine of x half turns and some quarter turns. The reduction is exact.
func sinPi(x value, quarters int) value {
	withinTurn := x.Sub(rint(x.Times(0.5)).Times(2))
	nearest := rint(withinTurn.Times(2))
	angle := withinTurn.Sub(nearest.Times(0.5)).Times(math.Pi)
	quadrant := saturate(nearest, x.Bits().Type(), true).Plus(float64(quarters))
	result := quadrant.Mask(1).NonZero().Pick(compute("cos", angle), compute("sin", angle))
	result = quadrant.Mask(2).NonZero().Pick(result.Neg(), result)
	zero := x.Const(0)
	if quarters == 0 {
		zero = copySign(zero, x)
	}
	return result.Is(0).Pick(zero, result)
}

// otherSide returns the square root of 1 - x².
func otherSide(x value) value { return sqrt(x.From(1).Mul(x.Plus(1))) }

func inHalfTurns(name string) formula {
	return func(a []value) value { return compute(name, a...).Div(a[0].Const(math.Pi)) }
}

// atan2 folds the angle to within π/8 of zero, where 21 terms of Taylor's series suffice for a double.
func atan2(y, x value) value {
	steep := abs(y).Gt(abs(x))
	rise, run := steep.Pick(abs(x), abs(y)), steep.Pick(abs(y), abs(x))
	slope := rise.Is(0).Pick(rise, rise.Eq(run).Pick(x.Const(1), rise.Div(run)))
	diagonal := slope.Above(math.Sqrt2 - 1)
	t := diagonal.Pick(slope.Plus(-1).Div(slope.Plus(1)), slope)
	square := t.Mul(t)
	tail := series(square.Neg(), 20, func(n int) float64 { return -1 / float64(2*n+3) })
	angle := fma(t.Mul(square), tail, t)
	angle = diagonal.Pick(angle.Plus(math.Pi/4), angle)
	angle = steep.Pick(angle.From(math.Pi/2), angle)
	angle = signBit(x).Pick(angle.From(math.Pi), angle)
	return isNaN(x).Or(isNaN(y)).Pick(nan(x), copySign(angle, y))
}
