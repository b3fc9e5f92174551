package emulate

import (
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// This file is float64 on integers, exact to IEEE 754, for targets that lack it.
//
// Each operation finds its significand to a few more bits than it keeps, sets the lowest bit if
// anything was lost below them, and leaves the one rounding to pack. Beside that it works out what
// zeros, infinities and NaN would give, and chooses between the two.

const (
	quietBit   = 1 << 51
	defaultNaN = 0xfff8 << 48 // what amd64 and NVIDIA's GPUs give for an invalid operation
)

// inSoftware reports whether t is float64, and the target cannot compute in that.
func (e *expander) inSoftware(t ir.Type) bool {
	return t == ir.F64 && !e.has(ir.OpAdd, t, t, t)
}

// softFloat has the rules for the operators on which all others are built.
func (b *builder) softFloat(op ir.Op, args []num) num {
	x, y := args[0], args[min(1, len(args)-1)]
	switch op {
	case ir.OpSelect, ir.OpUniform, ir.OpSubgroupShuffle:
		return onBits(op, ir.F64, args)
	case ir.OpAdd:
		return keepingNaN(softAdd(x, y), x, y)
	case ir.OpSub:
		return keepingNaN(softAdd(x, y.neg()), x, y)
	case ir.OpMul:
		return keepingNaN(softMul(x, y), x, y)
	case ir.OpDiv:
		return keepingNaN(softDiv(x, y), x, y)
	case ir.OpSqrt:
		return keepingNaN(softSqrt(x), x)
	case ir.OpFMA:
		return keepingNaN(softFMA(x, y, args[2]), args...)
	case ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRoundEven:
		return keepingNaN(softRound(op, x), x)
	case ir.OpEq, ir.OpLt, ir.OpLe:
		return softCompare(op, x, y)
	}
	if op.SubgroupWide() {
		return b.subgroup(op, args)
	}
	return b.float(op, args)
}

// Tests of a float's bits.
func (x num) hasNaNBits() num  { return x.inf().bits().lt(x.magnitude()) }
func (x num) hasInfBits() num  { return x.magnitude().eq(x.inf().bits()) }
func (x num) hasZeroBits() num { return x.magnitude().isZero() }

// keepingNaN returns the first operand that is a NaN, made quiet, or else the float with the bits of result.
func keepingNaN(result num, operands ...num) num {
	for i := len(operands) - 1; i >= 0; i-- {
		x := operands[i]
		result = x.hasNaNBits().choose(x.bits().or(result.raw(quietBit)), result)
	}
	return result.as(ir.F64)
}

// normalize is unpack with the leading one moved to the top bit, as pack takes it. x is not zero.
func normalize(x num) (significand, exponent num) {
	significand, exponent = unpack(x)
	zeros := significand.leadingZeros()
	return significand.shlBy(zeros), exponent.sub(zeros).plus(x.format().Exponent)
}

// sticky sets the lowest bit of x if lost is not zero.
func (x num) sticky(lost num) num { return x.or(lost.nonZero().to(x.Type)) }

func softAdd(x, y num) num {
	const room = 10 // below the significands, which leaves one bit above them for a carry
	swap := x.magnitude().lt(y.magnitude())
	large, small := swap.choose(y, x), swap.choose(x, y)
	leading, exponent := unpack(large)
	trailing, lower := unpack(small)
	leading, trailing = leading.shl(room), trailing.shl(room)

	distance := exponent.sub(lower).min(lower.int(63))
	aligned := trailing.shrBy(distance)
	aligned = aligned.sticky(aligned.shlBy(distance).xor(trailing))
	opposite := x.sign().ne(y.sign())
	sum := leading.add(aligned.negateIf(opposite))

	zeros := sum.leadingZeros()
	result := pack(x.format(), sum.shlBy(zeros), exponent.sub(zeros).plus(1)).or(large.sign())
	result = sum.isZero().choose(x.sign().and(y.sign()), result)
	infinite := opposite.and(small.hasInfBits()).choose(result.raw(defaultNaN), large.bits())
	return large.hasInfBits().choose(infinite, result)
}

// specialProduct returns the bits of a product that has a zero or an infinity for a factor, and otherwise ordinary.
func specialProduct(zero, infinite, sign, ordinary num) num {
	overflow := zero.choose(sign.raw(defaultNaN), sign.or(sign.raw(arith.Format(ir.F64).Overflow())))
	return infinite.choose(overflow, zero.choose(sign, ordinary))
}

func softMul(x, y num) num {
	mx, ex := normalize(x)
	my, ey := normalize(y)
	high := mx.op(ir.OpMulHigh, my)
	short := high.shr(63).flip(1).to(ir.I32) // 1 if the leading one is not at the top
	exponent := ex.add(ey).sub(short).plus(1 - x.format().Bias())
	sign := x.sign().xor(y.sign())
	product := pack(x.format(), high.shlBy(short).sticky(mx.mul(my)), exponent).or(sign)
	return specialProduct(x.hasZeroBits().or(y.hasZeroBits()), x.hasInfBits().or(y.hasInfBits()), sign, product)
}

// softDiv is long division with digits of 11 bits. Each is estimated in 32 bits, from the tops of the
// remainder and the divisor. It is never too high and at most 1 too low, which the next digit makes good.
func softDiv(x, y num) num {
	const digitBits, digits = 11, 5
	rest, ex := normalize(x)
	divisor, ey := normalize(y)
	rest, divisor = rest.shr(11), divisor.shr(11)
	top := divisor.shr(37).to(ir.U32).plus(1)
	reciprocal := top.raw(1<<32 - 1).div(top)
	quotient := rest.int(0)
	for range digits {
		digit := rest.shr(39).to(ir.U32).mul(reciprocal).shr(30 - digitBits).to(ir.U64)
		rest = rest.shl(digitBits).sub(digit.mul(divisor)) // the terms wrap round, but their difference fits
		quotient = quotient.shl(digitBits).add(digit)
	}
	low := divisor.le(rest)
	quotient, rest = quotient.add(low.to(ir.U64)), low.choose(rest.sub(divisor), rest)

	zeros := quotient.leadingZeros()
	exponent := ex.sub(ey).sub(zeros).plus(x.format().Bias() + 63 - digits*digitBits)
	sign := x.sign().xor(y.sign())
	result := pack(x.format(), quotient.shlBy(zeros).sticky(rest), exponent).or(sign)
	return specialProduct(x.hasZeroBits().or(y.hasInfBits()), x.hasInfBits().or(y.hasZeroBits()), sign, result)
}

// softSqrt takes 23 bits of the root from float32, and 16 more from each of two steps of Newton's
// method. It keeps the exact remainder, so it does not matter if float32 is a few units out.
func softSqrt(x num) num {
	const stepBits, margin = 16, 2
	m, exponent := normalize(x)
	exponent = exponent.plus(-x.format().Bias())
	m = m.shr(11).shlBy(exponent.mask(1)).as(ir.I64) // from 2^52 to 2^54, with an even exponent left

	estimate := m.to(ir.F32).op(ir.OpSqrt)
	root := estimate.times(0x1p-4).to(ir.I32).to(ir.I64)
	slope := estimate.float(8).div(estimate) // 1 / (2*root)
	rest := m.sub(root.mul(root).shl(8))     // in 256ths of the unit of root*root
	refine := func(restShift int, gain float64, bias int) {
		step := rest.to(ir.F32).mul(slope).times(gain).to(ir.I32).plus(bias).to(ir.I64)
		root = root.shl(stepBits)
		rest = rest.shl(restShift).sub(step.mul(root.add(root).add(step)))
		root = root.add(step)
	}
	refine(2*stepBits-8, 1<<(stepBits-8), 0)
	refine(2*stepBits, 1, -margin)
	// The root was within margin of the true one, and has been lowered by that. Count up to its floor.
	for range 2*margin - 1 {
		gap := root.add(root).plus(1)
		low := gap.le(rest)
		root, rest = root.add(low.to(ir.I64)), low.choose(rest.sub(gap), rest)
	}
	result := pack(x.format(), root.bits().shl(9).sticky(rest), exponent.shr(1).plus(x.format().Bias()))
	result = x.hasInfBits().choose(x.bits(), result)
	return x.hasZeroBits().choose(x.bits(), x.sign().isZero().choose(result, result.raw(defaultNaN)))
}

func softFMA(x, y, z num) num {
	zero, infinite := x.hasZeroBits().or(y.hasZeroBits()), x.hasInfBits().or(y.hasInfBits())
	sign := x.sign().xor(y.sign())
	result := z.hasInfBits().choose(z.bits(), fmaOnIntegers(x, y, z).bits())
	result = zero.choose(z.hasZeroBits().choose(sign.and(z.sign()), z.bits()), result)
	invalid := zero.or(z.hasInfBits().and(sign.ne(z.sign())))
	return infinite.choose(specialProduct(invalid, infinite, sign, sign), result)
}

// softRound adds to the bits what carries into the units' place exactly when op rounds away from zero.
func softRound(op ir.Op, x num) num {
	f, magnitude := x.format(), x.magnitude()
	_, exponent := unpack(x)
	places := exponent.int(f.Bias() + f.Fraction).sub(exponent).max(exponent.int(0))
	fraction := magnitude.int(1).shlBy(places).plus(-1)
	var carry, reachesOne num
	switch op {
	case ir.OpTrunc:
		carry, reachesOne = fraction.int(0), x.b.num(x.b.Bool(false))
	case ir.OpRoundEven:
		// Between 1 and 2 the units' bit is the exponent's lowest, which is also odd.
		carry = fraction.shr(1).add(magnitude.shrBy(places).and(fraction).mask(1))
		reachesOne = x.float(0.5).bits().lt(magnitude)
	default:
		away := x.sign().isZero().eq(x.b.num(x.b.Bool(op == ir.OpCeil)))
		carry, reachesOne = away.choose(fraction, fraction.int(0)), away.and(magnitude.nonZero())
	}
	one := x.float(1).bits()
	belowOne := reachesOne.choose(one, one.int(0))
	return magnitude.lt(one).choose(belowOne, magnitude.add(carry).and(fraction.not())).or(x.sign())
}

// softCompare compares integers that are in the floats' order, with both zeros equal.
func softCompare(op ir.Op, x, y num) num {
	key := func(v num) num { return v.magnitude().as(v.Type.Signed()).negateIf(v.sign().nonZero()) }
	return key(x).op(op, key(y)).and(x.hasNaNBits().or(y.hasNaNBits()).not())
}

// softConvert goes between float64 and a narrower float. Like hardware, it keeps the top of a NaN's payload.
func softConvert(to ir.Type, x num) num {
	src, dst := x.format(), arith.Format(to)
	significand, exponent := unpack(x)
	significand = significand.to(ir.U64)
	zeros := significand.leadingZeros()
	exponent = exponent.sub(zeros).plus(63 - src.Fraction + dst.Bias() - src.Bias())
	result := pack(dst, significand.shlBy(zeros), exponent)
	result = x.hasZeroBits().choose(result.int(0), x.hasInfBits().choose(result.raw(dst.Overflow()), result))
	payload := x.bits().to(ir.U64).shl(64 - src.Fraction).shr(64 - dst.Fraction)
	result = x.hasNaNBits().choose(payload.or(result.raw(dst.NaN())), result)
	sign := x.bits().shr(x.Type.Bits() - 1).to(ir.U64).shl(to.Bits() - 1)
	return result.or(sign).to(to.Unsigned()).as(to)
}
