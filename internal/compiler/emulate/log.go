package emulate

import (
	"math"

	"github.com/gokiln/kiln/ir"
)

// splitLog returns f and e such that a positive x is (1+f) * 2^e, with 1+f within a factor √2 of 1.
func splitLog(x num) (f, e num) {
	parts := x.isOrdinary().shortcut(func() []num { return splitNormal(x, x.noExponent()) }, func() []num {
		denormal, none := x.bits().lt(x.bits().raw(1<<x.format().Fraction)), x.noExponent()
		// Lending a denormal the exponent of 1 scales it, also on a device that would flush it.
		scaled := x.bits().or(x.float(1).bits()).as(x.Type).sub(x.float(1))
		return splitNormal(denormal.choose(scaled, x), denormal.choose(none.int(x.format().Bias()-1), none))
	})
	return parts[0], parts[1]
}

// splitNormal is splitLog for an x that is not denormal, and whose exponent is too great by lent.
func splitNormal(x, lent num) []num {
	const halfRoot = 0x1.6a09ep-1 // √2/2, with no bits in a float64's lower word
	fraction, bits := x.format().Fraction, x.as(x.Type.Signed())
	n := bits.sub(x.float(halfRoot).as(bits.Type)).shr(fraction)
	return []num{bits.sub(n.shl(fraction)).as(x.Type).sub(x.float(1)), n.to(ir.I32).sub(lent).to(x.Type)}
}

func (x num) noExponent() num { return x.b.num(x.b.Int(ir.I32, 0)) }

// isOrdinary reports whether x is positive, normal and finite.
func (x num) isOrdinary() num {
	least := x.bits().raw(1 << x.format().Fraction)
	return x.bits().sub(least).lt(x.inf().bits().sub(least))
}

// logTail returns ln(1+f) - f.
func logTail(f num) num {
	c := f.constants()
	if c.log != nil {
		return f.mul(f).mul(f.polynomial(c.log))
	}
	// ln(1+f) = 2 atanh(s), and 2s = f - s*f.
	s := f.div(f.add(f.float(2)))
	z := s.mul(s)
	return s.mul(z.mulAdd(z.polynomial(append([]float64{2.0 / 3}, c.atanh...)), f.neg()))
}

// compensatedLog returns e ln(2) + ln(1+f). It adds the two large terms of
// e ln(2) + f - f²/2 + s (f²/2 + 2 atanh(s)/s - 2), for s = f/(2+f), with nothing lost.
func compensatedLog(f, e num) num {
	c := f.constants()
	s, half := f.mul(f.add(f.float(2)).roughRecip()), f.times(-0.5)
	z := s.mul(s)
	tail := z.mulAdd(z.polynomial(append([]float64{2.0 / 3}, c.atanh...)), half.mul(f).neg())
	high := e.mulAdd(f.float(c.ln2High), f)
	lost := e.mulAdd(f.float(c.ln2High), high.neg()).add(f)
	return high.add(half.mulAdd(f, s.mulAdd(tail, e.mulAdd(f.float(c.ln2Low), lost))))
}

func log(op ir.Op, x num) num {
	fast := x.b.kernel.FastMath
	if op == ir.OpLog && fast && x.supports(ir.OpLog2) {
		return x.op(ir.OpLog2).times(math.Ln2)
	}
	general := func() num {
		f, e := splitLog(x)
		result := logOfParts(op, f, e)
		if fast {
			return result
		}
		return x.isOrdinary().shortcut(func() []num { return []num{result} }, func() []num { return []num{specialLog(x, result)} })[0]
	}
	if x.Type != ir.F64 || x.b.branches() || x.b.inSoftware(x.Type) { // which is large
		return general()
	}
	// A GPU's compiler makes selections of short arms, so the usual argument needs a whole copy to itself.
	return x.isOrdinary().either(func() num {
		parts := splitNormal(x, x.noExponent())
		return logOfParts(op, parts[0], parts[1])
	}, general)
}

// logOfParts returns the logarithm, natural or binary, of (1+f) * 2^e.
func logOfParts(op ir.Op, f, e num) num {
	c := f.constants()
	switch {
	case op == ir.OpLog && f.likeGo():
		return compensatedLog(f, e)
	case op == ir.OpLog:
		return e.mulAdd(f.float(c.ln2High), f.add(e.mulAdd(f.float(c.ln2Low), logTail(f))))
	}
	// f itself is most of f * log2(e), and needs no rounding.
	return f.mulAdd(f.float(math.Log2E-1), logTail(f).times(math.Log2E)).add(f).add(e)
}

// specialLog returns the logarithm of any x, given that of a positive and finite one.
func specialLog(x, result num) num {
	special := x.isZero().choose(x.float(math.Inf(-1)), x.isNegative().choose(x.nan(), x))
	return x.float(0).lt(x).and(x.lt(x.inf())).choose(result, special)
}

// A pair is the unevaluated sum of two floats, of which low is much the smaller.
type pair struct{ high, low num }

// exactSum needs x to be zero or no smaller than y.
func exactSum(x, y num) pair {
	sum := x.add(y)
	return pair{sum, y.sub(sum.sub(x))}
}

// exactProduct needs operands that are far from overflow.
func exactProduct(x, y num) pair {
	product := x.mul(y)
	if x.fuses() {
		return pair{product, x.op(ir.OpFMA, y, product.neg())}
	}
	// Dekker's method: products of halves are exact.
	halves := func(v num) pair {
		spread := v.times(math.Ldexp(1, v.format().Fraction/2+1) + 1)
		high := spread.sub(spread.sub(v))
		return pair{high, v.sub(high)}
	}
	a, b := halves(x), halves(y)
	return pair{product, a.low.mulAdd(b.low, a.low.mulAdd(b.high, a.high.mulAdd(b.low, a.high.mulAdd(b.high, product.neg()))))}
}

func (p pair) times(x num) pair {
	product := exactProduct(p.high, x)
	return pair{product.high, p.low.mulAdd(x, product.low)}
}

// preciseLog returns ln(x) with a dozen bits more than the type has, since pow's exponent magnifies the error.
func preciseLog(x num) pair {
	c := x.constants()
	f, e := splitLog(x)
	inverse := f.add(x.float(2)).roughRecip()
	s := f.mul(inverse)
	twice, sf := s.add(s), exactProduct(s, f)
	missed := f.sub(twice).sub(sf.high).sub(sf.low).mul(inverse) // f/(2+f) - s

	// 2 atanh(s) = 2s + s³ (2/3 + s² * polynomial), and its slope is about 2 (1 + s²).
	z := exactProduct(s, s)
	factor := exactSum(x.float(2.0/3), z.high.mulAdd(z.high.polynomial(c.atanh), x.float(c.twoThirdsLow)))
	cube := z.times(s)
	tail := cube.times(factor.high)
	series := exactSum(twice, tail.high)
	whole := exactSum(e.times(c.ln2High), series.high)
	low := missed.mulAdd(z.high, missed).mulAdd(x.float(2), cube.high.mulAdd(factor.low, tail.low))
	return exactSum(whole.high, e.mulAdd(x.float(c.ln2Low), low.add(series.low).add(whole.low)))
}

// preciseExp errs by so little before its last rounding that exact powers come out exact.
func preciseExp(p pair) num {
	x := p.high.clamp(p.high.constants().expLimit)
	power, n := preciseExpParts(pair{x, x.eq(p.high).choose(p.low, x.float(0))})
	return power.scale(n)
}

// preciseExpParts returns e^p as power * 2^n, for a p within expLimit of zero.
func preciseExpParts(p pair) (power, n num) {
	x, c := p.high, p.high.constants()
	whole, n := x.nearest(math.Log2E)
	r := exactSum(whole.mulAdd(x.float(-c.ln2High), x), whole.mulAdd(x.float(-c.ln2Low), p.low))
	return preciseExpNear(r), n
}

// pow rounds squares, reciprocals and square roots of a float64 correctly, as Go does.
func pow(x, y num) num {
	if !x.likeGo() {
		return generalPow(x, y)
	}
	is := func(exponent float64) num { return y.eq(y.float(exponent)) }
	result := x.mul(x)
	instead := func(cond num, power func() num) {
		result = cond.branch(func() []num { return []num{power()} }, result)[0]
	}
	root := is(0.5).and(x.float(0).lt(x)) // the powers of -0 and -Inf are not their roots
	instead(root, func() num { return x.op(ir.OpSqrt) })
	instead(is(-1), func() num { return x.op(ir.OpRecip) })
	instead(root.or(is(-1)).or(is(2)).not(), func() num { return generalPow(x, y) })
	return result
}

func generalPow(x, y num) num {
	a := x.abs()
	if x.b.kernel.FastMath {
		result := a.op(ir.OpLog2).mul(y).op(ir.OpExp2)
		usual := x.isOrdinary().and(y.abs().lt(y.inf()))
		return usual.shortcut(func() []num { return []num{result} }, func() []num { return []num{specialPow(x, y, result)} })[0]
	}
	log := preciseLog(a)
	general := func() []num {
		// Past this limit every base but 1 overflows or underflows.
		return []num{specialPow(x, y, preciseExp(log.times(y.clamp(0x1p70))))}
	}
	if !x.b.branches() {
		return general()[0]
	}
	exponent := log.times(y)
	usual := x.isOrdinary().and(exponent.high.abs().lt(x.float(x.constants().normalExp)))
	return usual.shortcut(func() []num {
		power, n := preciseExpParts(exponent)
		return []num{power.scaleNormal(n)}
	}, general)[0]
}

// specialPow returns the power of any x, given that of a finite |x| that is not zero.
func specialPow(x, y, result num) num {
	a, one := x.abs(), x.float(1)
	extreme := a.isZero().eq(y.isNegative()).choose(x.inf(), x.float(0))
	result = a.isZero().or(a.eq(x.inf())).choose(extreme, result)
	whole := isInteger(y)
	result = whole.and(isInteger(y.times(0.5)).not()).choose(result.withSignOf(x), result)
	invalid := x.isNegative().and(a.lt(x.inf())).and(whole.not()).or(x.isNaN()).or(y.isNaN())
	return y.isZero().or(x.eq(one)).choose(one, invalid.choose(x.nan(), result))
}
