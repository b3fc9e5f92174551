package emulate

import "github.com/gokiln/kiln/ir"

// longRoot returns the square root of a float64, correctly rounded. It starts from the device's reciprocal root of a float32.
func longRoot(x num) num {
	const least = 0x1p-900 // below it, what a root misses could be denormal
	upper, one := func(x num) num { return x.bits().shr(32).to(ir.U32) }, x.float(1)
	usual := upper(x).sub(upper(x.float(least))).lt(upper(x.inf()).sub(upper(x.float(least))))
	parts := usual.not().seldom(func() []num {
		small := x.float(0).lt(x).and(x.lt(one))
		special := x.isNegative().choose(x.nan(), x)
		return []num{small.choose(x.times(0x1p200), one), small.choose(x.float(0x1p-100), special)}
	}, x, one)
	a, word := parts[0], upper(parts[0])

	// The float32 is a, less an even exponent, and lies from 1/2 up to 2. Half of that exponent then goes from the result.
	rough := word.mask(1<<21 - 1).shl(3).or(word.raw(126 << 23)).as(ir.F32).op(ir.OpRsqrt).bits()
	guess := rough.shr(3).sub(word.shr(21).shl(20)).plus((1023 - 127 + 511) << 20)
	return refineRoot(a, guess.to(ir.U64).shl(32).as(ir.F64)).mul(parts[1])
}

// refineRoot returns the root of a, given 18 bits of its reciprocal.
func refineRoot(a, guess num) num {
	fma := func(x, y, z num) num { return x.op(ir.OpFMA, y, z) }
	miss := fma(a.mul(guess).neg(), guess, a.float(1))
	inverse := fma(fma(miss, a.float(0.375), a.float(0.5)), guess.mul(miss), guess) // a step of third order
	root := a.mul(inverse)
	return fma(fma(root.neg(), root, a), inverse.times(0.5), root)
}
