package emulate

import (
	"math"

	"github.com/gokiln/kiln/internal/abi/minifloat"
	"github.com/gokiln/kiln/ir"
)

// unpack returns a finite float's significand, and its biased exponent as an i32.
// A denormal has the exponent 1 and no leading one.
func unpack(x num) (significand, exponent num) {
	fraction, magnitude := x.format().Fraction, x.magnitude()
	field := magnitude.shr(fraction)
	field = field.max(field.int(1))
	return magnitude.sub(field.plus(-1).shl(fraction)), field.to(ir.I32)
}

// pack rounds a number to a float's magnitude. The significand's top bit is set, and stands for
// the biased exponent. Its lowest bit is set if any below it were.
func pack(f minifloat.Format, significand, exponent num) num {
	width, one := significand.Type.Bits(), exponent.int(1)
	// One further place makes room for the carry from rounding.
	shift := exponent.int(2).sub(exponent).max(one).min(one.int(width - 1))
	kept := significand.shrBy(shift)
	kept = kept.or(kept.shlBy(shift).ne(significand).to(kept.Type))
	field := exponent.max(one).min(one.int(1 << f.Exponent)).plus(-1).to(kept.Type)
	return field.shl(f.Fraction).add(roundOff(kept, width-2-f.Fraction)).min(kept.raw(f.Overflow()))
}

func round(op ir.Op, x num) num {
	f := x.format()
	if op == ir.OpTrunc {
		_, exponent := unpack(x)
		places := exponent.int(f.Bias() + f.Fraction).sub(exponent).max(exponent.int(0))
		return places.le(places.int(f.Fraction)).choose(x.bits().shrBy(places).shlBy(places), x.sign()).as(x.Type)
	}
	whole := x.op(ir.OpTrunc)
	var away num
	switch op {
	case ir.OpFloor:
		away = x.lt(whole)
	case ir.OpCeil:
		away = whole.lt(x)
	default:
		rest, half := x.sub(whole).abs(), x.float(0.5)
		away = half.lt(rest).or(half.eq(rest).and(isInteger(whole.mul(half)).not()))
	}
	return away.choose(whole.add(x.float(1).withSignOf(x)), whole)
}

func isInteger(x num) num { return x.op(ir.OpTrunc).eq(x) }

func floatMinMax(op ir.Op, x, y num) num {
	if x.Op == ir.OpConst {
		x, y = y, x
	}
	first, second, merge, winningZero := y, x, ir.OpOr, x.format().Sign()
	if op == ir.OpMax {
		first, second, merge, winningZero = x, y, ir.OpAnd, 0
	}
	// Unless y wins the comparison the result is x, which may be a NaN.
	isNumber := y.Op == ir.OpConst && !math.IsNaN(y.format().Decode(y.Imm))
	switch {
	case isNumber && y.Imm == winningZero:
		return first.le(second).choose(y, x)
	case isNumber, x.b.kernel.FastMath:
		return first.lt(second).choose(y, x)
	}
	// Equal numbers differ at most in the sign of zero.
	return x.eq(y).choose(x.bits().op(merge, y.bits()).as(x.Type), first.lt(second).or(y.isNaN()).choose(y, x))
}

// floatRem takes a short quotient's multiple away with one exact FMA, and leaves the rest to longRem.
func floatRem(x, y num) num {
	if !x.fuses() || x.b.kernel.FastMath {
		return longRem(x, y)
	}
	a, b := x.abs(), y.abs()
	// The nudge outweighs the division's error, so the whole quotient is right or one too great.
	quotient := a.div(b).times(1 + math.Ldexp(1, 3-x.format().Fraction))
	rest := quotient.op(ir.OpTrunc).neg().op(ir.OpFMA, b, a)
	rest = rest.isNegative().choose(rest.add(b), rest)
	short := quotient.lt(x.float(math.Ldexp(1, x.format().Fraction-4)))
	usual := short.and(x.float(0x1p-90).lt(b)).and(b.lt(x.float(0x1p90)))
	return usual.not().seldom(func() []num { return []num{longRem(x, y)} }, a.lt(b).choose(x, rest.withSignOf(x)))[0]
}

// longRem does long division on the significands, as many bits at a time as the word has spare.
func longRem(x, y num) num {
	f, inf := x.format(), x.inf().bits()
	spare := x.Type.Bits() - 1 - f.Fraction
	invalid := inf.le(x.magnitude()).or(inf.lt(y.magnitude())).or(y.magnitude().isZero())
	divide := func() []num {
		dividend, high := unpack(x)
		divisor, low := unpack(y)
		rest := x.b.loop([]num{dividend, high.sub(low)}, func(carried []num) []num {
			step := carried[1].min(low.int(spare))
			next := []num{carried[0].shlBy(step).op(ir.OpRem, divisor), carried[1].sub(step)}
			x.b.exitIf(next[1].isZero(), next...)
			return next
		})[0]
		shift := rest.leadingZeros().plus(-spare).min(low.plus(-1))
		magnitude := rest.shlBy(shift).add(low.plus(-1).sub(shift).to(rest.Type).shl(f.Fraction))
		return []num{rest.isZero().choose(rest, magnitude).withSignOf(x)}
	}
	return invalid.not().and(y.magnitude().le(x.magnitude())).branch(divide, invalid.choose(x.nan(), x))[0]
}
