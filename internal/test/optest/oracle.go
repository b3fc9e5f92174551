package optest

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/gokiln/kiln/ir"
)

// Error returns 0 if got is the right, or the correctly rounded, result or if any result will do.
// Otherwise it returns the distance from the exact one in units of the last place, which is
// infinite for integers and for the wrong one of NaN, the infinities and the zeros.
func Error(c Case, row Row, got uint64) float64 {
	t := c.Operand
	switch {
	case c.Op == ir.OpBitcast:
		return unless(got == row[0])
	case c.Op == ir.OpSelect:
		if t.IsFloat() && Value(t, row[0]) == 0 || row[0] == 0 {
			return unless(got == row[2])
		}
		return unless(got == row[1])
	case t.IsFloat():
		return floatError(c, Value(t, row[0]), Value(t, row[1]), Value(t, row[2]), got)
	case c.Result.IsFloat():
		return distance(c.Result, got, new(big.Float).SetInt(integer(t, row[0])))
	case c.Op == ir.OpConvert && c.Result == ir.Bool:
		return unless(got == min(row[0], 1))
	}
	want := integerResult(c, row)
	return unless(want == nil || wrap(c.Result, want) == got)
}

// ErrorIfFlushed is Error for a device that may take any denormal operand or result of 32 or
// 64 bits for zero. That includes bf16, whose denormals are those of f32.
func ErrorIfFlushed(c Case, row Row, got uint64) float64 {
	least := Error(c, row, got)
	if least == 0 || c.Op == ir.OpBitcast {
		return least
	}
	for chosen := range 1 << c.Arity() {
		flushed := row
		for i, x := range row {
			if chosen>>i&1 != 0 && flushable(c.Operand, x) {
				flushed[i] = x &^ (allOnes(c.Operand) >> 1)
			}
		}
		if flushed != row {
			least = min(least, Error(c, flushed, got))
		}
		if flushable(c.Result, got) {
			// It stands for all denormals, so the result need only be as near to the middle one as they are.
			half := uint64(1) << (formats[c.Result].fraction - 1)
			middle := got&^(allOnes(c.Result)>>1) | half
			if Error(c, flushed, middle) <= float64(half) || Error(c, flushed, middle^half) == 0 {
				return 0
			}
		}
		if c.Op == ir.OpMaybeFMA {
			product := Nearest(c.Result, Value(c.Operand, flushed[0])*Value(c.Operand, flushed[1]))
			least = min(least, ErrorIfFlushed(Case{ir.OpAdd, c.Operand, c.Result}, Row{product, row[2]}, got))
		}
	}
	return least
}

func flushable(t ir.Type, x uint64) bool {
	return (t == ir.BF16 || t == ir.F32 || t == ir.F64) && x&(allOnes(t)>>1) < 1<<formats[t].fraction
}

func unless(right bool) float64 {
	if right {
		return 0
	}
	return math.Inf(1)
}

func integer(t ir.Type, x uint64) *big.Int {
	n := new(big.Int).SetUint64(x)
	if t.IsSigned() && n.Bit(t.Bits()-1) != 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(t.Bits())))
	}
	return n
}

func wrap(t ir.Type, n *big.Int) uint64 {
	return new(big.Int).And(n, new(big.Int).SetUint64(allOnes(t))).Uint64()
}

func fits(t ir.Type, n *big.Int) bool { return integer(t, wrap(t, n)).Cmp(n) == 0 }

func holds(op ir.Op, less, equal bool) uint64 {
	if op == ir.OpEq && equal || op == ir.OpNe && !equal || op == ir.OpLt && less || op == ir.OpLe && (less || equal) {
		return 1
	}
	return 0
}

// integerResult returns the result before it wraps, or nil if it is unspecified.
func integerResult(c Case, row Row) *big.Int {
	t, r := c.Operand, new(big.Int)
	x, y, width := integer(t, row[0]), integer(t, row[1]), t.Bits()
	switch c.Op {
	case ir.OpConvert:
		return x
	case ir.OpNeg:
		return r.Neg(x)
	case ir.OpNot:
		return r.Not(x)
	case ir.OpAbs:
		return r.Abs(x)
	case ir.OpPopCount:
		return r.SetInt64(int64(bits.OnesCount64(row[0])))
	case ir.OpLeadingZeros:
		return r.SetInt64(int64(bits.LeadingZeros64(row[0]) - 64 + width))
	case ir.OpTrailingZeros:
		return r.SetUint64(uint64(r.SetBit(x, width, 1).TrailingZeroBits()))
	case ir.OpBitReverse:
		for i := range width {
			r.SetBit(r, width-1-i, x.Bit(i))
		}
		return r
	case ir.OpAdd:
		return r.Add(x, y)
	case ir.OpSub:
		return r.Sub(x, y)
	case ir.OpMul:
		return r.Mul(x, y)
	case ir.OpMulHigh:
		return r.Rsh(r.Mul(x, y), uint(width))
	case ir.OpDiv, ir.OpRem:
		if y.Sign() == 0 || !fits(t, r.Quo(x, y)) {
			return nil
		}
		if c.Op == ir.OpRem {
			r.Rem(x, y)
		}
		return r
	case ir.OpPow:
		if y.Sign() < 0 && x.CmpAbs(big.NewInt(1)) != 0 {
			return r
		}
		return r.Exp(x, y.Abs(y), new(big.Int).Lsh(big.NewInt(1), 64))
	case ir.OpMin, ir.OpMax:
		if x.Cmp(y) < 0 == (c.Op == ir.OpMin) {
			return x
		}
		return y
	case ir.OpAnd:
		return r.And(x, y)
	case ir.OpOr:
		return r.Or(x, y)
	case ir.OpXor:
		return r.Xor(x, y)
	case ir.OpShl:
		return r.Lsh(x, uint(row[1]%uint64(width)))
	case ir.OpShr:
		return r.Rsh(x, uint(row[1]%uint64(width)))
	case ir.OpDot4:
		sum := integer(t, row[2])
		part := map[ir.Type]ir.Type{ir.I32: ir.I8, ir.U32: ir.U8}[t]
		for shift := 0; shift < 32; shift += 8 {
			sum.Add(sum, r.Mul(integer(part, row[0]>>shift&0xff), integer(part, row[1]>>shift&0xff)))
		}
		return sum
	}
	return r.SetUint64(holds(c.Op, x.Cmp(y) < 0, x.Cmp(y) == 0))
}
