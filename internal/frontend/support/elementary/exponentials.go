package elementary

import "math"

// expm1 is 2^n (e^r - 1) + 2^n - 1, for x = r + n ln(2).
func expm1[T float](x T) T {
	const narrow, wide = 0x1.62e4p-1, 0x1.62e42fefa38p-1 // short enough to multiply n exactly
	high, low := byType[T](narrow, wide), byType[T](math.Ln2-narrow, math.Ln2-wide)
	limit := byType[T](89, 710)
	a := choose(x < -40, -40, choose(x > limit, limit, x))
	// With n = 1, the terms would cancel too much.
	near := abs(a) < 0.41
	n := choose(near, 0, T(math.RoundToEven(float64(T(a*math.Log2E)))))
	r := T(a-n*high) - n*low
	part := r + (r*r)*expSeries(r)
	half := twoTo[T](int32(n) - 1) // 2^n itself may be too large
	return choose(near, choose(x == 0, x, part), 2*(half*part+(half-0.5)))
}

// twoTo returns 2^n, which must be a normal number.
func twoTo[T float](n int32) T {
	if isFloat32[T]() {
		return fromUpperWord[T](uint32(n+127) << 23)
	}
	return fromUpperWord[T](uint32(n+1023) << 20)
}

// log1p corrects the logarithm for what rounding takes from 1+x.
func log1p[T float](x T) T {
	sum := 1 + x
	result := log(sum)
	// Below 1/2 the sum is exact, and far above it the loss does not show.
	lost := x - (sum - 1)
	corrected := result + lost*(2*roughReciprocal(sum+sum))
	return choose(sum == 1, x, choose(between(sum, 0.5, 0x1p60), corrected, result))
}

// log10 adds the exponent's share with little rounding, so that it is exact at the powers of ten.
func log10(x float32) float32 {
	const high = 0x1.3441p-2 // of log10(2)
	var e float32
	if between(x, 0x1p-126, infinity[float32]()) {
		bits := math.Float32bits(x)
		n := int32(bits-math.Float32bits(math.Sqrt2/2)) >> 23
		e, x = float32(n), math.Float32frombits(bits-uint32(n)<<23)
	}
	return e*high + (e*(math.Ln2/math.Ln10-high) + log(x)*math.Log10E)
}

// halfPowers returns e^a / 2 and e^-a / 2, for an a that is not negative.
func halfPowers[T float](a T) (rising, falling T) {
	if !isFloat32[T]() {
		power := exp(a) // which overflows a little before its half would, as in Go
		return 0.5 * power, 0.5 * roughReciprocal(choose(power < 0x1p60, power, 0x1p60))
	}
	large := a > 88
	power := exp(choose(large, a-2, a))
	return power * choose[T](large, math.E*math.E/2, 0.5), 0.5 * roughReciprocal(power)
}

func sinh[T float](x T) T {
	a, z := abs(x), x*x
	rising, falling := halfPowers(a)
	return withSignOf(abs(choose(a < 1, a+(a*z)*sinhSeries(z), rising-falling)), x)
}

func cosh[T float](x T) T {
	rising, falling := halfPowers(abs(x))
	return rising + falling
}

// huge is where 1 is lost beside x², well before that overflows.
const huge = 0x1p28

func asinh[T float](x T) T {
	a := abs(x)
	large := a > huge
	excess := a + (a*a)*roughReciprocal(1+sqrt(1+a*a)) // of a + sqrt(1+a²) over 1
	return withSignOf(abs(log1p(choose(large, a-1, excess))+choose[T](large, math.Ln2, 0)), x)
}

func acosh[T float](x T) T {
	t := x - 1
	large := x > huge
	excess := t + sqrt(choose(t < 0, t, t*t+(t+t))) // of x + sqrt(x²-1) over 1
	return log1p(choose(large, t, excess)) + choose[T](large, math.Ln2, 0)
}

func atanh[T float](x T) T {
	a := abs(x)
	// (1+a) / (1-a) exceeds 1 by 2a / (1-a). For a small a, most of that needs no rounding.
	exact := choose(a < 0.5, a+a, 0)
	excess := exact + choose(a < 0.5, exact*a, a+a)/(1-a)
	return withSignOf(abs(0.5*log1p(excess)), x)
}

func erf[T float](x T) T {
	a := abs(x)
	if a < 1 {
		return x + x*erfSeries(x*x)
	}
	limit := byType[T](4, 6)
	t := choose(a > limit, limit, a) - 1
	return withSignOf(abs(1-exp(erfTailSeries(t)-t*t)), x)
}

// erfc multiplies e^(-x²) by a slowly changing factor.
func erfc[T float](x T) T {
	limit := byType[T](10.1, 27.3)
	a := choose(abs(x) > limit, limit, abs(x))
	inverse := 1 / (a + 2)
	factor := choose(a < byType[T](0x1p-25, 0x1p-54), 1, erfcSeries(a*inverse-0.5)*(inverse+inverse))

	// The exponential magnifies the rounding of a², which the exact square of a's first bits makes good.
	square, head := T(a*a), fromUpperWord[T](upperWord(a))
	if isFloat32[T]() {
		head = fromUpperWord[T](upperWord(a) &^ 0xfff)
	}
	lost := (a-head)*(a+head) + T(head*head-square)
	tail := exp(-square) * (factor - factor*lost)
	return choose(x < 0, 2-tail, tail)
}

// erfinv is Giles's method: the result over x changes slowly with the logarithm of 1-x².
func erfinv(x float32) float32 {
	w := -log((1 - x) * (1 + x))
	if w < 5 {
		return x * erfinvSeries(w-2.5)
	}
	return x * choose(w == infinity[float32](), w, erfinvTailSeries(sqrt(w)-3))
}
