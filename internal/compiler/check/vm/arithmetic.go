package vm

import "math"

func truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// apply computes an operator. The compiler has rewritten the IR's others in terms of these.
func apply(op Op, bits uint8, x, y uint64) uint64 {
	unused := (64 - bits) & 63
	mask, sx, sy := ^uint64(0)>>unused, int64(x<<unused)>>unused, int64(y<<unused)>>unused
	switch op {
	case Add:
		return (x + y) & mask
	case Sub:
		return (x - y) & mask
	case Mul:
		return x * y & mask
	case And:
		return x & y
	case Or:
		return x | y
	case Xor:
		return x ^ y
	case Shl:
		return x << (y & uint64(bits-1)) & mask
	case Shr:
		return x >> (y & uint64(bits-1))
	case ShrSigned:
		return uint64(sx>>(y&uint64(bits-1))) & mask
	case Div, DivSigned:
		if y == 0 {
			return mask
		} else if op == Div {
			return x / y
		}
		return uint64(sx/sy) & mask
	case Eq:
		return truth(x == y)
	case Ne:
		return truth(x != y)
	case Lt:
		return truth(x < y)
	case LtSigned:
		return truth(sx < sy)
	case Le:
		return truth(x <= y)
	case LeSigned:
		return truth(sx <= sy)
	case Min:
		return min(x, y)
	case MinSigned:
		return uint64(min(sx, sy)) & mask
	case Max:
		return max(x, y)
	case MaxSigned:
		return uint64(max(sx, sy)) & mask
	case Extend:
		return uint64(sx)
	case Replace:
		return y
	}
	return applyFloat(op, bits, x, y)
}

// applyFloat computes float32 in float64, which has enough digits to round to the same result.
func applyFloat(op Op, bits uint8, x, y uint64) uint64 {
	a, b := decode(x, bits), decode(y, bits)
	switch op {
	case AddFloat:
		a += b
	case SubFloat:
		a -= b
	case MulFloat:
		a *= b
	case DivFloat:
		a /= b
	case SqrtFloat:
		a = math.Sqrt(a)
	case MinFloat:
		a = min(a, b)
	case MaxFloat:
		a = max(a, b)
	case ResizeFloat:
		a = decode(x, 32+64-bits)
	case FloatFromUnsigned:
		if a = float64(x); bits == 32 {
			a = float64(float32(x))
		}
	case FloatFromSigned:
		if a = float64(int64(x)); bits == 32 {
			a = float64(float32(int64(x)))
		}
	case UnsignedFromFloat:
		return uint64(a)
	case SignedFromFloat:
		return uint64(int64(a))
	case EqFloat:
		return truth(a == b)
	case LtFloat:
		return truth(a < b)
	case LeFloat:
		return truth(a <= b)
	}
	if bits == 32 {
		return uint64(math.Float32bits(float32(a)))
	}
	return math.Float64bits(a)
}

func decode(x uint64, bits uint8) float64 {
	if bits == 32 {
		return float64(math.Float32frombits(uint32(x)))
	}
	return math.Float64frombits(x)
}
