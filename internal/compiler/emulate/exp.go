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

// expNear returns e^r for |r| up to ln(2)/2.
func expNear(r num) num {
	return r.polynomial(append([]float64{1, 1}, r.constants().exp...))
}

func exp(x num) num {
	c := x.constants()
	if x.supports(ir.OpExp2) && (x.b.kernel.FastMath || x.fuses()) {
		return expFromExp2(x)
	}
	x = x.clamp(c.expLimit)
	whole, n := x.nearest(math.Log2E)
	return expNear(whole.mulAdd(x.float(-c.ln2Low), whole.mulAdd(x.float(-c.ln2High), x))).scale(n)
}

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
	return expNear(x.sub(whole).times(math.Ln2)).scale(n)
}

func tanh(x num) num {
	a, square := x.abs(), x.mul(x)
	near := a.mul(square).mulAdd(square.polynomial(x.constants().tanh), a)
	far := a.add(a).op(ir.OpExp).add(x.float(1)).roughRecip().mulAdd(x.float(-2), x.float(1))
	// Dividing by the very large is not accurate on all devices, and gives 1 here in any case.
	far = x.float(20).lt(a).choose(x.float(1), far)
	return a.lt(x.float(tanhNear)).choose(near, far).withSignOf(x)
}
