package emulate

import (
	"math"

	"github.com/gokiln/kiln/ir"
)

// polynomial evaluates the coefficients, the constant one first, at x.
func (x num) polynomial(coefficients []float64) num {
	last := len(coefficients) - 1
	sum := x.float(coefficients[last])
	for i := last - 1; i >= 0; i-- {
		sum = sum.mulAdd(x, x.float(coefficients[i]))
	}
	return sum
}

// clamp limits x to the range from -limit to limit, and keeps a NaN.
func (x num) clamp(limit float64) num {
	x = x.lt(x.float(-limit)).choose(x.float(-limit), x)
	return x.float(limit).lt(x).choose(x.float(limit), x)
}

// nearest returns an integer within about a half of x*factor, as a float and as an i32.
func (x num) nearest(factor float64) (whole, n num) {
	if x.b.kernel.FastMath { // reordering would cancel the anchor
		whole = x.times(factor).op(ir.OpRoundEven)
		return whole, whole.to(ir.I32)
	}
	// The anchor's last place is 1, so the sum's low bits are the integer.
	anchor := x.float(math.Ldexp(1.5, x.format().Fraction))
	sum := x.mulAdd(x.float(factor), anchor)
	return sum.sub(anchor), sum.bits().to(ir.I32).sub(anchor.bits().to(ir.I32))
}

// twoTo returns 2^n in x's type, for an n that gives a normal number.
func (x num) twoTo(n num) num {
	f := x.format()
	return n.plus(f.Bias()).to(x.Type.Unsigned()).shl(f.Fraction).as(x.Type)
}

// scale returns x * 2^n. Two factors reach the denormals and infinity.
func (x num) scale(n num) num {
	half := n.shr(1)
	return x.mul(x.twoTo(half)).mul(x.twoTo(n.sub(half)))
}

// scaleNormal is scale for a result that is a normal number. It adds to the exponent.
func (x num) scaleNormal(n num) num {
	return x.bits().add(n.to(x.Type.Unsigned()).shl(x.format().Fraction)).as(x.Type)
}

// expNear returns e^r for |r| up to ln(2)/2.
func expNear(r num) num {
	return r.polynomial(append([]float64{1, 1}, r.constants().exp...))
}

// preciseExpNear is expNear for a pair. Only its last addition errs by more than a tenth of a unit.
func preciseExpNear(r pair) num {
	linear := exactSum(r.high.float(1), r.high)
	rest := r.high.mul(r.high).mulAdd(r.high.polynomial(r.high.constants().exp), r.low.mulAdd(r.high, r.low))
	return linear.high.add(linear.low.add(rest))
}

func exp(x num) num {
	c := x.constants()
	if x.supports(ir.OpExp2) && (x.b.kernel.FastMath || x.fuses()) {
		return expFromExp2(x)
	}
	if x.likeGo() && !x.fuses() {
		return preciseExp(pair{x, x.float(0)})
	}
	reduced := func(x num) (power, n num) {
		whole, n := x.nearest(math.Log2E)
		return expNear(whole.mulAdd(x.float(-c.ln2Low), whole.mulAdd(x.float(-c.ln2High), x))), n
	}
	if x.Type != ir.F64 && !x.b.branches() {
		power, n := reduced(x.clamp(c.expLimit))
		return power.scale(n)
	}
	// Nearly every result is a normal number.
	power, n := reduced(x)
	normal := func() num { return power.scaleNormal(n) }
	extreme := func() num {
		beyond := x.isNegative().choose(x.float(0), x.add(x.inf())) // which keeps a NaN
		return x.abs().lt(x.float(c.expLimit)).choose(power.scale(n), beyond)
	}
	if x.b.branches() {
		return x.abs().lt(x.float(c.normalExp)).not().seldom(func() []num { return []num{extreme()} }, normal())[0]
	}
	// On a GPU, operations on float64 are what takes the time, and this test needs none.
	return x.upperMagnitude().lt(x.float(c.normalExp).upperMagnitude()).either(normal, extreme)
}

// upperMagnitude returns the upper word of a float64, without the sign.
func (x num) upperMagnitude() num { return x.bits().shr(32).to(ir.U32).mask(math.MaxInt32) }

// expFromExp2 corrects the target's own function for the rounding of its argument.
func expFromExp2(x num) num {
	power := x.times(math.Log2E)
	rough := power.op(ir.OpExp2)
	if x.b.kernel.FastMath {
		return rough
	}
	c := x.constants()
	rest := power.op(ir.OpFMA, x.float(-c.ln2Low), power.op(ir.OpFMA, x.float(-c.ln2High), x))
	corrected := rough.op(ir.OpFMA, rest, rough)
	return x.float(0).lt(corrected).choose(corrected, rough) // infinities make the correction NaN
}

func exp2(x num) num {
	x = x.clamp(x.constants().expLimit * math.Log2E)
	whole, n := x.nearest(1)
	if x.likeGo() {
		return preciseExpNear(pair{x.float(math.Ln2), x.float(ln2Rest)}.times(x.sub(whole))).scale(n)
	}
	return expNear(x.sub(whole).times(math.Ln2)).scale(n)
}

func tanh(x num) num {
	a, square := x.abs(), x.mul(x)
	power := a.add(a).op(ir.OpExp)
	near := a.mul(square).mulAdd(square.polynomial(x.constants().tanh), a)
	far := power.add(x.float(1)).roughRecip().mulAdd(x.float(-2), x.float(1))
	if x.likeGo() {
		near, far = preciseTanhNear(a), preciseTanhFar(power)
	}
	// Dividing by the very large is not accurate on all devices, and gives 1 here in any case.
	far = x.float(20).lt(a).choose(x.float(1), far)
	return a.lt(x.float(tanhNear)).choose(near, far).withSignOf(x)
}

// preciseTanhNear sums the series with its term in a³ as a pair.
func preciseTanhNear(a num) num {
	c, square := a.constants(), exactProduct(a, a)
	cube := square.times(a)
	term := cube.times(a.float(c.tanh[0]))
	factor := square.high.mulAdd(square.high.polynomial(c.tanh[1:]), a.float(-c.twoThirdsLow/2))
	head := exactSum(a, term.high)
	return head.high.add(cube.high.mulAdd(factor, head.low.add(term.low)))
}

// preciseTanhFar returns 1 - 2/(power+1), and makes good what the sum and the quotient lose.
func preciseTanhFar(power num) num {
	one := power.float(1)
	divisor := exactSum(power, one)
	quotient := divisor.high.roughRecip()
	product := divisor.times(quotient)
	missed := one.sub(product.high).sub(product.low).mul(quotient)
	result := exactSum(one, quotient.times(-2))
	return result.high.add(missed.mulAdd(one.float(-2), result.low))
}
