package arith

import (
	"math/bits"

	"github.com/gokiln/kiln/ir"
)

// intOp serves bool too, as an integer of one bit.
func intOp(op ir.Op, t ir.Type) Func {
	mask, width := Mask(t), t.Bits()
	var sign uint64 // flipping it turns signed order into unsigned order
	if t.IsSigned() {
		sign = 1 << (width - 1)
	}
	switch op {
	case ir.OpNeg:
		return func(x, _, _ uint64) uint64 { return -x & mask }
	case ir.OpNot:
		return func(x, _, _ uint64) uint64 { return x ^ mask }
	case ir.OpAbs:
		return func(x, _, _ uint64) uint64 {
			if x&sign != 0 {
				return -x & mask
			}
			return x
		}
	case ir.OpPopCount:
		return func(x, _, _ uint64) uint64 { return uint64(bits.OnesCount64(x)) }
	case ir.OpLeadingZeros:
		return func(x, _, _ uint64) uint64 { return uint64(width - bits.Len64(x)) }
	case ir.OpTrailingZeros:
		return func(x, _, _ uint64) uint64 { return uint64(min(bits.TrailingZeros64(x), width)) }
	case ir.OpBitReverse:
		return func(x, _, _ uint64) uint64 { return bits.Reverse64(x) >> (64 - width) }
	case ir.OpAdd:
		return func(x, y, _ uint64) uint64 { return (x + y) & mask }
	case ir.OpSub:
		return func(x, y, _ uint64) uint64 { return (x - y) & mask }
	case ir.OpMul:
		return func(x, y, _ uint64) uint64 { return x * y & mask }
	case ir.OpMulHigh:
		return func(x, y, _ uint64) uint64 { return mulHigh(t, x, y) & mask }
	case ir.OpDiv:
		return func(x, y, _ uint64) uint64 { return divide(t, x, y) & mask }
	case ir.OpRem:
		return func(x, y, _ uint64) uint64 { return (x - divide(t, x, y)*y) & mask }
	case ir.OpPow:
		return func(x, y, _ uint64) uint64 {
			if y&sign != 0 && x != 1 && x != mask {
				return 0
			}
			return power(x, y) & mask
		}
	case ir.OpMin:
		return func(x, y, _ uint64) uint64 { return min(x^sign, y^sign) ^ sign }
	case ir.OpMax:
		return func(x, y, _ uint64) uint64 { return max(x^sign, y^sign) ^ sign }
	case ir.OpAnd:
		return func(x, y, _ uint64) uint64 { return x & y }
	case ir.OpOr:
		return func(x, y, _ uint64) uint64 { return x | y }
	case ir.OpXor:
		return func(x, y, _ uint64) uint64 { return x ^ y }
	case ir.OpShl:
		return func(x, y, _ uint64) uint64 { return x << (y & uint64(width-1)) & mask }
	case ir.OpShr:
		return func(x, y, _ uint64) uint64 {
			y &= uint64(width - 1)
			return ((x^sign)>>y - sign>>y) & mask
		}
	case ir.OpEq:
		return func(x, y, _ uint64) uint64 { return truth(x == y) }
	case ir.OpNe:
		return func(x, y, _ uint64) uint64 { return truth(x != y) }
	case ir.OpLt:
		return func(x, y, _ uint64) uint64 { return truth(x^sign < y^sign) }
	case ir.OpLe:
		return func(x, y, _ uint64) uint64 { return truth(x^sign <= y^sign) }
	case ir.OpDot4:
		return func(x, y, sum uint64) uint64 { return (dot4(t, x, y) + sum) & mask }
	}
	panic("arith: " + op.String() + " is not an operator on " + t.String())
}

func mulHigh(t ir.Type, x, y uint64) uint64 {
	if t.Bits() < 64 {
		return uint64(Extend(t, x)*Extend(t, y)) >> t.Bits()
	}
	high, _ := bits.Mul64(x, y)
	if t.IsSigned() {
		high -= x>>63*y + y>>63*x
	}
	return high
}

func divide(t ir.Type, x, y uint64) uint64 {
	switch {
	case y == 0:
		return ^uint64(0)
	case t.IsSigned():
		return uint64(Extend(t, x) / Extend(t, y))
	}
	return x / y
}

func power(x, n uint64) uint64 {
	result := uint64(1)
	for ; n != 0; x, n = x*x, n>>1 {
		if n&1 != 0 {
			result *= x
		}
	}
	return result
}

func dot4(t ir.Type, x, y uint64) uint64 {
	part := ir.U8
	if t.IsSigned() {
		part = ir.I8
	}
	var sum int64
	for shift := 0; shift < 32; shift += 8 {
		sum += Extend(part, x>>shift&0xff) * Extend(part, y>>shift&0xff)
	}
	return uint64(sum)
}
