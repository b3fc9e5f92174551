package spmd

import (
	"math"
	"math/bits"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// No processor divides vectors of integers, and some trap where the IR only leaves the quotient unspecified.

func (g *gang) remainder(x, y value) value {
	switch d, constant := g.bitsOf(y); {
	case constant && !x.t.IsSigned() && bits.OnesCount64(d) == 1:
		return g.and(x, d-1)
	case constant, x.uniform && y.uniform:
	case x.t.Bits() == 64:
		return g.longDivision(ir.OpRem, x, y)
	case y.uniform:
		return g.byReciprocal(ir.OpRem, x, y)
	}
	return g.op(ir.OpSub, x, g.op(ir.OpMul, g.quotient(x, y), y))
}

func (g *gang) quotient(x, y value) value {
	d, constant := g.bitsOf(y)
	switch {
	case constant && d == 0:
		return x
	case constant && x.t == ir.I64 && !x.uniform && d < 1<<63 && d&(d-1) != 0:
		return g.longByConstant(x, int64(d))
	case constant && x.t.IsSigned():
		return g.bySignedConstant(x, arith.Extend(x.t, d))
	case constant:
		return g.byUnsignedConstant(x, d)
	case x.uniform && y.uniform:
		return g.scalarQuotient(x, y)
	case x.t.Bits() == 64:
		return g.longDivision(ir.OpDiv, x, y)
	case y.uniform:
		return g.byReciprocal(ir.OpDiv, x, y)
	}
	// A float64 is exact enough that its quotient is never rounded up to a whole number.
	return g.convert(x.t, g.op(ir.OpDiv, g.convert(ir.F64, x), g.convert(ir.F64, y)))
}

func (g *gang) scalarQuotient(x, y value) value {
	t, one := x.t, g.int(x.t, 1)
	if !t.IsSigned() {
		return scalar(t, g.sel.Scalar(ir.OpDiv, t, x.scalar, g.op(ir.OpMax, y, one).scalar))
	}
	trivial := g.cond(ir.OpLe, g.add(y, one).as(t.Unsigned()), one) // -1 or 0
	quotient := g.sel.Scalar(ir.OpDiv, t, x.scalar, g.sel.Choose(trivial, one.scalar, y.scalar))
	return scalar(t, g.sel.Choose(trivial, g.op(ir.OpNeg, x).scalar, quotient))
}

// over returns high * 2^width / d, which must fit the width.
func over(high, d uint64, width int) (quotient, rest uint64) {
	if width == 32 {
		return high << 32 / d, high << 32 % d
	}
	return bits.Div64(high, 0, d)
}

// byUnsignedConstant and bySignedConstant multiply, as Granlund and Montgomery showed.
func (g *gang) byUnsignedConstant(x value, d uint64) value {
	log := bits.Len64(d - 1)
	if d&(d-1) == 0 {
		return g.shr(x, log)
	}
	if m, rest := over(1<<(log-1), d, x.t.Bits()); d-rest <= 1<<(log-1) {
		return g.shr(g.op(ir.OpMulHigh, x, g.constant(x.t, m+1)), log-1)
	}
	m, _ := over(1<<log-d, d, x.t.Bits())
	high := g.op(ir.OpMulHigh, x, g.constant(x.t, m+1))
	return g.shr(g.add(high, g.shr(g.op(ir.OpSub, x, high), 1)), log-1)
}

func (g *gang) bySignedConstant(x value, d int64) value {
	size, width := uint64(max(d, -d)), x.t.Bits()
	log, sign := bits.Len64(size-1), g.shr(x, width-1)
	var quotient value
	if size&(size-1) == 0 {
		quotient = g.shr(g.add(x, g.and(sign, size-1)), log)
	} else {
		m, _ := over(1<<(log-1), size, width)
		quotient = g.op(ir.OpSub, g.shr(g.add(x, g.op(ir.OpMulHigh, x, g.constant(x.t, m+1))), log-1), sign)
	}
	if d < 0 {
		return g.op(ir.OpNeg, quotient)
	}
	return quotient
}

// longByConstant divides an i64 by a positive d. Vectors have no upper half of a long product, but
// most such numbers are small enough for a float64: with 1/d made a little too large, the rounded
// product is never below a whole quotient, and below 2^48 never reaches the next.
// It leaves no lane out, as in longDivision.
func (g *gang) longByConstant(x value, d int64) value {
	const limit, anchor = 48, 1.5 * twoTo52 // a small integer added to the anchor is in its low bits
	defer func(mask value) { g.mask = mask }(g.mask)
	g.mask = value{}
	return g.twoWays([]ir.Type{x.t}, func(slow *mir.Label) []value {
		high := g.shr(g.add(x, g.int(x.t, 1<<limit)).as(ir.U64), limit+1)
		g.unlessAll(g.op(ir.OpEq, high, g.int(ir.U64, 0)), slow)
		asFloat, asInt := g.float(ir.F64, anchor), g.constant(x.t, math.Float64bits(anchor))
		dividend := g.op(ir.OpSub, g.add(x, asInt).as(ir.F64), asFloat)
		ratio := g.op(ir.OpMul, dividend, g.float(ir.F64, (1+0x1p-50)/float64(d)))
		return []value{g.op(ir.OpSub, g.add(g.op(ir.OpTrunc, ratio), asFloat).as(x.t), asInt)}
	}, func() []value { return []value{g.bySignedConstant(x, d)} })[0]
}

// byReciprocal does OpDiv or OpRem by a uniform y through m = (2^32 - 1) / y. The upper half of x*m is the quotient or one less.
func (g *gang) byReciprocal(op ir.Op, x, y value) value {
	if x.t.IsSigned() {
		sign := g.shr(x, 31)
		if op == ir.OpDiv {
			sign = g.shr(g.op(ir.OpXor, x, y), 31)
		}
		size := g.byReciprocal(op, g.op(ir.OpAbs, x).as(ir.U32), g.op(ir.OpAbs, y).as(ir.U32))
		return g.op(ir.OpSub, g.op(ir.OpXor, size.as(x.t), sign), sign)
	}
	quotient := g.op(ir.OpMulHigh, x, g.scalarQuotient(g.int(x.t, -1), y))
	rest := g.op(ir.OpSub, x, g.op(ir.OpMul, quotient, y))
	if op == ir.OpRem { // if the rest is already below y, the difference wraps round to more
		return g.op(ir.OpMin, rest, g.op(ir.OpSub, rest, y))
	}
	return g.choose(g.op(ir.OpLe, y, rest), g.add(quotient, g.int(x.t, 1)), quotient)
}

// longDivision does OpDiv or OpRem in 31 bits if all lanes allow, and otherwise lane by lane.
// It leaves no lane out: the result may be kept for use under another mask.
func (g *gang) longDivision(op ir.Op, x, y value) value {
	defer func(mask value) { g.mask = mask }(g.mask)
	g.mask = value{}
	narrow := either(y.uniform, ir.U32, ir.I32) // as suits a reciprocal, or a float
	return g.twoWays([]ir.Type{x.t}, func(slow *mir.Label) []value {
		g.unlessAll(g.op(ir.OpEq, g.shr(g.op(ir.OpOr, x, y).as(ir.U64), 31), g.int(ir.U64, 0)), slow)
		return []value{g.convert(x.t, g.op(op, g.convert(narrow, x), g.convert(narrow, y)))}
	}, func() []value {
		xs, ys := g.byLane(x), g.byLane(y)
		return []value{g.collect(x.t, func(lane value) value { return g.op(op, xs(lane), ys(lane)) })}
	})[0]
}

// smallQuotient divides a u32 of up to most by a constant. Below 2^21, a float32 errs by less than
// half of 1/d, so (x + 0.5) / d stays between the same whole numbers.
func (g *gang) smallQuotient(x value, most, d int64) value {
	if most >= 1<<21 || d&(d-1) == 0 {
		return g.byUnsignedConstant(x, uint64(d))
	}
	ratio := g.op(ir.OpFMA, g.convert(ir.F32, x.as(ir.I32)), g.float(ir.F32, 1/float64(d)), g.float(ir.F32, 0.5/float64(d)))
	return g.convert(ir.I32, ratio)
}
