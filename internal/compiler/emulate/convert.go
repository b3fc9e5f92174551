package emulate

import (
	"math"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// smallFloat computes in f32, which has more than twice the precision: for + - * / and the
// square root, rounding twice is then the same as rounding once.
func (b *builder) smallFloat(op ir.Op, t ir.Type, args []num) num {
	switch op {
	case ir.OpNeg, ir.OpAbs, ir.OpFMA, ir.OpMaybeFMA:
		return b.float(op, args)
	case ir.OpSelect, ir.OpUniform, ir.OpSubgroupShuffle:
		return onBits(op, t, args)
	}
	return through(ir.F32, op, t, args)
}

// onBits does an operation that only moves floats of type t on their bits.
func onBits(op ir.Op, t ir.Type, args []num) num {
	for i, x := range args {
		if x.Type == t {
			args[i] = x.bits()
		}
	}
	return args[0].op(op, args[1:]...).as(t)
}

func (b *builder) convert(to ir.Type, x num) num {
	switch from := x.Type; {
	case from == ir.Bool:
		return x.choose(b.num(b.Int(to, 1)), b.num(b.Int(to, 0)))
	case to == ir.Bool && from.IsFloat():
		return x.magnitude().nonZero()
	case to == ir.Bool:
		return x.nonZero()
	case from.IsFloat() && to.IsFloat():
		return floatToFloat(to, x)
	case from.IsFloat():
		return floatToInt(to, x)
	case to.IsFloat():
		return intToFloat(to, x)
	case from.Bits() == to.Bits():
		return x.as(to)
	case from.Bits() != 32 && to.Bits() != 32:
		return x.to(widened(from)).to(to)
	}
	return num{}
}

func floatToFloat(to ir.Type, x num) num {
	switch {
	case to == ir.F64 && isSmall(x.Type) && x.Type != ir.BF16, isSmall(to) && isSmall(x.Type):
		return x.to(ir.F32).to(to) // BF16 is left out because its denormals are f32's, which may be flushed
	case x.b.inSoftware(to), x.b.inSoftware(x.Type):
		return softConvert(to, x)
	case to.Bits() > x.Type.Bits():
		return widenFloat(to, x)
	}
	return narrowFloat(to, x)
}

func widenFloat(to ir.Type, x num) num {
	src, dst, word := x.format(), arith.Format(to), to.Unsigned()
	bits := x.bits().to(word)
	if src.Exponent == dst.Exponent {
		return bits.shl(dst.Fraction - src.Fraction).as(to)
	}
	magnitude := bits.mask(src.Sign() - 1)
	moved := magnitude.shl(dst.Fraction - src.Fraction)
	normal := moved.add(moved.raw(uint64(dst.Bias()-src.Bias()) << dst.Fraction))
	special := moved.or(moved.raw(dst.Overflow()))
	denormal := magnitude.to(ir.U32).to(to).times(src.Decode(1)).bits()
	result := magnitude.lt(bits.raw(src.Overflow())).choose(normal, special)
	result = magnitude.lt(bits.raw(1<<src.Fraction)).choose(denormal, result)
	return result.or(bits.mask(src.Sign()).shl(to.Bits() - x.Type.Bits())).as(to)
}

func narrowFloat(to ir.Type, x num) num {
	src, dst := x.format(), arith.Format(to)
	dropped := src.Fraction - dst.Fraction
	if src.Exponent == dst.Exponent {
		// Only a NaN could carry into the sign, so that can stay in place.
		tame := x.isNaN().choose(x.sign().or(x.bits().raw(dst.NaN()<<dropped)), x.bits())
		return roundOff(tame, dropped).to(to.Unsigned()).as(to)
	}
	magnitude := x.magnitude()
	result := roundOff(magnitude.sub(magnitude.raw(uint64(src.Bias()-dst.Bias())<<src.Fraction)), dropped)
	// Adding a number whose last place is the least denormal lets the hardware round.
	anchor := x.float(math.Ldexp(dst.Decode(1), src.Fraction))
	denormal := x.abs().add(anchor).bits().sub(anchor.bits())
	leastNormal := x.float(dst.Decode(1 << dst.Fraction)).bits()
	result = magnitude.lt(leastNormal).choose(denormal, result.min(result.raw(dst.Overflow())))
	result = x.inf().bits().lt(magnitude).choose(result.raw(dst.NaN()), result)
	return result.or(x.sign().shr(x.Type.Bits() - to.Bits())).to(to.Unsigned()).as(to)
}

// roundOff shifts x right to nearest, with ties to even. Adding half a unit must not overflow x.
func roundOff(x num, n int) num {
	return x.add(x.raw(1<<(n-1) - 1)).add(x.shr(n).mask(1)).shr(n)
}

func intToFloat(to ir.Type, x num) num {
	switch {
	case isSmall(to) && (to != ir.BF16 || x.Type.Bits() < 32):
		return x.to(ir.F32).to(to) // what f32 has to round overflows the result anyway
	case x.Type.Bits() < 32:
		return x.to(widened(x.Type)).to(to)
	case x.Type.Bits() < to.Bits():
		return x.to(ir.I64).to(to)
	}
	f, width := arith.Format(to), x.Type.Bits()
	magnitude := x.abs().bits()
	zeros := magnitude.leadingZeros()
	result := pack(f, magnitude.shlBy(zeros), zeros.int(f.Bias()+width-1).sub(zeros))
	if x.Type.IsSigned() {
		result = result.or(x.bits().shr(width - 1).shl(to.Bits() - 1))
	}
	return x.isZero().choose(result.raw(0), result).to(to.Unsigned()).as(to)
}

func floatToInt(to ir.Type, x num) num {
	switch {
	case isSmall(x.Type):
		return x.to(ir.F32).to(to)
	case to.Bits() < 32:
		return x.to(ir.I32).to(to)
	}
	f := x.format()
	significand, exponent := unpack(x)
	top := significand.to(ir.U64).shl(63 - f.Fraction)
	whole := top.shrBy(exponent.int(f.Bias() + 63).sub(exponent)).to(to)
	return exponent.lt(exponent.int(f.Bias())).choose(whole.int(0), whole.negateIf(x.sign().nonZero()))
}
