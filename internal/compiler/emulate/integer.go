package emulate

import "github.com/gokiln/kiln/ir"

func logical(op ir.Op, x []num) num {
	switch op {
	case ir.OpNot:
		return x[0].flip(1)
	case ir.OpEq:
		return x[0].xor(x[1]).not()
	case ir.OpNe:
		return x[0].xor(x[1])
	case ir.OpSelect:
		return x[0].and(x[1]).or(x[0].not().and(x[2]))
	}
	return num{}
}

// widened returns the 32-bit integer of t's sign.
func widened(t ir.Type) ir.Type {
	if t.IsSigned() {
		return ir.I32
	}
	return ir.U32
}

func (x num) halves() (low, high num) { return x.to(ir.U32), x.shr(32).to(ir.U32) }
func joinHalves(low, high num) num    { return high.to(ir.U64).shl(32).or(low.to(ir.U64)) }

func (b *builder) integer(op ir.Op, t ir.Type, args []num) num {
	if t.Bits() < 32 {
		return narrowInteger(op, t, args)
	}
	x, y := args[0], args[min(1, len(args)-1)]
	switch op {
	case ir.OpNeg:
		return x.int(0).sub(x)
	case ir.OpNot:
		return x.xor(x.int(-1))
	case ir.OpAbs:
		if !t.IsSigned() {
			return x
		}
		return x.negateIf(x.isNegative())
	case ir.OpMin:
		return x.lt(y).choose(x, y)
	case ir.OpMax:
		return x.lt(y).choose(y, x)
	case ir.OpDiv, ir.OpRem:
		if t.Bits() == 64 && (op == ir.OpDiv || !b.has(ir.OpDiv, t, t, t)) {
			return longDivision(op, x, y)
		} else if op == ir.OpRem {
			return x.sub(x.div(y).mul(y))
		}
	case ir.OpPow:
		return integerPow(x, y)
	case ir.OpMulHigh:
		return mulHigh(x, y)
	case ir.OpDot4:
		sum := args[2]
		for shift := 0; shift < 32; shift += 8 {
			sum = sum.add(x.shl(shift).shr(24).mul(y.shl(shift).shr(24)))
		}
		return sum
	case ir.OpPopCount, ir.OpLeadingZeros, ir.OpTrailingZeros, ir.OpBitReverse:
		if t.IsSigned() {
			return x.bits().op(op).as(t)
		}
		if t == ir.U64 {
			return bitsByHalves(op, x)
		}
		return bitsByMasks(op, x)
	}
	return num{}
}

// narrowInteger computes in 32 bits.
func narrowInteger(op ir.Op, t ir.Type, args []num) num {
	width, wide := t.Bits(), widened(t)
	switch x := args[0]; op {
	case ir.OpPopCount:
		return x.bits().to(ir.U32).op(op).to(t)
	case ir.OpLeadingZeros:
		return x.bits().to(ir.U32).op(op).plus(width - 32).to(t)
	case ir.OpTrailingZeros:
		return x.bits().to(ir.U32).flip(1 << width).op(op).to(t)
	case ir.OpBitReverse:
		return x.to(ir.U32).op(op).shr(32 - width).to(t)
	case ir.OpMulHigh:
		return x.to(wide).mul(args[1].to(wide)).shr(width).to(t)
	case ir.OpDiv, ir.OpRem:
		// Drivers trust a quotient to be narrow, and let one that is not spill into the lanes packed beside it.
		divisor := args[1].to(wide)
		return x.to(wide).op(op, divisor.isZero().choose(divisor.int(1), divisor)).to(t)
	case ir.OpShl, ir.OpShr:
		return x.to(wide).op(op, args[1].to(wide).mask(uint64(width-1))).to(t)
	}
	return through(wide, op, t, args)
}

// through applies op to the operands of type t as wide ones, and converts the result back.
func through(wide ir.Type, op ir.Op, t ir.Type, args []num) num {
	for i, x := range args {
		if x.Type == t {
			args[i] = x.to(wide)
		}
	}
	result := args[0].op(op, args[1:]...)
	if op.Compares() {
		return result
	}
	return result.to(t)
}

// longDivision gives a quotient or a remainder of 64 bits. Most operands are short and not negative, and need none of the rest.
func longDivision(op ir.Op, x, y num) num {
	if op == ir.OpDiv && !x.Type.IsSigned() {
		return longQuotient(x, y)
	}
	short := func() num { return x.to(ir.U32).op(op, y.to(ir.U32).max(x.int(1).to(ir.U32))).to(x.Type) }
	return x.or(y).shr(32).isZero().either(short, func() num {
		var quotient num
		if x.Type.IsSigned() {
			quotient = longQuotient(x.abs().to(ir.U64), y.abs().to(ir.U64)).to(x.Type).negateIf(x.xor(y).isNegative())
		} else {
			quotient = estimatedQuotient(x, y)
		}
		if op == ir.OpRem {
			return x.sub(quotient.mul(y))
		}
		return quotient
	})
}

// longQuotient divides u64 values, in 32 bits if both allow.
func longQuotient(x, y num) num {
	short := x.to(ir.U32).div(y.to(ir.U32).max(x.int(1).to(ir.U32))).to(ir.U64)
	return x.or(y).shr(32).nonZero().branch(func() []num { return []num{estimatedQuotient(x, y)} }, short)[0]
}

// estimatedQuotient works in rounds. Each estimates what is left of the quotient in float32,
// low by a factor that covers every rounding, and so gains 18 bits. Four leave it short by at most 1.
func estimatedQuotient(x, y num) num {
	divisor := y.to(ir.F32)
	reciprocal := divisor.float(1 - 0x1p-19).div(divisor)
	quotient := x.int(0)
	for range 4 {
		part := x.to(ir.F32).mul(reciprocal).to(ir.U64)
		quotient, x = quotient.add(part), x.sub(part.mul(y))
	}
	return quotient.add(y.le(x).to(ir.U64))
}

func integerPow(x, n num) num {
	result := x.b.loop([]num{x.int(1), x, n.bits()}, func(carried []num) []num {
		product, square, rest := carried[0], carried[1], carried[2]
		x.b.exitIf(rest.isZero(), carried...)
		return []num{rest.mask(1).isZero().choose(product, product.mul(square)), square.mul(square), rest.shr(1)}
	})[0]
	if !x.Type.IsSigned() {
		return result
	}
	// For 1 and -1 only the exponent's lowest bit counts, whatever its sign.
	return n.isNegative().and(x.abs().ne(x.int(1))).choose(x.int(0), result)
}

func mulHigh(x, y num) num {
	switch t := x.Type; t {
	case ir.I32:
		return x.to(ir.I64).mul(y.to(ir.I64)).shr(32).to(t)
	case ir.U32:
		return x.to(ir.U64).mul(y.to(ir.U64)).shr(32).to(t)
	case ir.I64:
		return x.bits().op(ir.OpMulHigh, y.bits()).as(t).sub(x.shr(63).and(y)).sub(y.shr(63).and(x))
	}
	const low = 1<<32 - 1
	x0, x1, y0, y1 := x.mask(low), x.shr(32), y.mask(low), y.shr(32)
	middle := x1.mul(y0).add(x0.mul(y0).shr(32))
	return x1.mul(y1).add(middle.shr(32)).add(x0.mul(y1).add(middle.mask(low)).shr(32))
}

func bitsByHalves(op ir.Op, x num) num {
	first, second := x.halves()
	switch op {
	case ir.OpPopCount:
		return first.op(op).add(second.op(op)).to(ir.U64)
	case ir.OpBitReverse:
		return joinHalves(second.op(op), first.op(op))
	case ir.OpLeadingZeros:
		first, second = second, first
	}
	return first.isZero().choose(second.op(op).plus(32), first.op(op)).to(ir.U64)
}

// bitsByMasks works on fields of 1, 2, 4, 8 and 16 bits in turn.
func bitsByMasks(op ir.Op, x num) num {
	if op == ir.OpTrailingZeros {
		return x.not().and(x.plus(-1)).op(ir.OpPopCount)
	}
	for width := 1; width < 32; width *= 2 {
		fields := uint64(1<<32-1) / (1<<width + 1) // every other one
		switch op {
		case ir.OpPopCount:
			x = x.mask(fields).add(x.shr(width).mask(fields))
		case ir.OpBitReverse:
			x = x.mask(fields).shl(width).or(x.shr(width).mask(fields))
		default:
			x = x.or(x.shr(width))
		}
	}
	if op == ir.OpLeadingZeros {
		return x.not().op(ir.OpPopCount)
	}
	return x
}
