package optest

import (
	"math"
	"math/big"
	"sync"

	"github.com/gokiln/kiln/ir"
)

const (
	precision = 128
	longest   = 3400 // enough for any sum of a product and a float64, and to reduce any angle
)

func number(x float64) *big.Float { return new(big.Float).SetPrec(precision).SetFloat64(x) }
func long() *big.Float            { return new(big.Float).SetPrec(longest) }

// realResult takes operands that are in the function's domain, finite and, but for z, not zero.
// It returns nil for the operators that plain Go computes exactly.
func realResult(op ir.Op, x, y, z float64) *big.Float {
	a, r := number(x), number(0)
	switch op {
	case ir.OpAdd:
		return long().Add(a, number(y))
	case ir.OpSub:
		return long().Sub(a, number(y))
	case ir.OpMul:
		return r.Mul(a, number(y))
	case ir.OpDiv:
		return r.Quo(a, number(y))
	case ir.OpFMA:
		return long().Add(r.Mul(a, number(y)), number(z))
	case ir.OpRecip:
		return r.Quo(number(1), a)
	case ir.OpSqrt:
		return r.Sqrt(a)
	case ir.OpRsqrt:
		return r.Quo(number(1), r.Sqrt(a))
	case ir.OpExp:
		return exp(a)
	case ir.OpExp2:
		return exp(r.Mul(a, ln2()))
	case ir.OpLog:
		return log(x)
	case ir.OpLog2:
		return r.Quo(log(x), ln2())
	case ir.OpPow:
		if r = exp(r.Mul(log(math.Abs(x)), number(y))); x < 0 && math.Mod(y, 2) != 0 {
			r.Neg(r)
		}
		return r
	case ir.OpSin:
		return sin(a)
	case ir.OpCos:
		return sin(long().Add(a, halfPi()))
	case ir.OpTanh:
		if math.Abs(x) < 0x1p-40 {
			return a
		}
		e := exp(r.Add(a, a))
		return r.Quo(number(0).Sub(e, number(1)), number(0).Add(e, number(1)))
	}
	return nil
}

// series sums terms from first on, each of which is the one before times x and a fraction.
func series(first, x *big.Float, fraction func(n float64) (above, below float64)) *big.Float {
	sum, term := new(big.Float).Set(first), new(big.Float).Set(first)
	for n := 1.0; term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-int(sum.Prec()); n++ {
		above, below := fraction(n)
		term.Mul(term, x).Mul(term, big.NewFloat(above)).Quo(term, big.NewFloat(below))
		sum.Add(sum, term)
	}
	return sum
}

// odd returns atanh(s) for sign 1, and atan(s) for sign -1.
func odd(s *big.Float, sign float64) *big.Float {
	return series(s, new(big.Float).Mul(s, s), func(n float64) (float64, float64) { return sign * (2*n - 1), 2*n + 1 })
}

// logNear returns ln(m) for m near 1.
func logNear(m float64) *big.Float {
	half := odd(number(0).Quo(number(m-1), number(0).Add(number(m), number(1))), 1)
	return half.Add(half, half)
}

var ln2 = sync.OnceValue(func() *big.Float { return logNear(2) })

var halfPi = sync.OnceValue(func() *big.Float {
	quarter := long().Add(odd(long().Quo(number(1), number(2)), -1), odd(long().Quo(number(1), number(3)), -1))
	return quarter.Add(quarter, quarter)
})

func log(x float64) *big.Float {
	m, e := math.Frexp(x)
	if m < 0.7 {
		m, e = 2*m, e-1
	}
	whole := number(float64(e))
	return whole.Add(whole.Mul(whole, ln2()), logNear(m))
}

func exp(x *big.Float) *big.Float {
	rough, _ := x.Float64()
	n := math.Round(rough / math.Ln2)
	if math.Abs(n) > 2000 { // far outside every type
		return x.SetMantExp(number(1), int(math.Copysign(2000, n)))
	}
	r := number(n)
	sum := series(number(1), r.Sub(x, r.Mul(r, ln2())), func(n float64) (float64, float64) { return 1, n })
	return sum.SetMantExp(sum, int(n))
}

func sin(x *big.Float) *big.Float {
	pi := new(big.Float).SetPrec(uint(2*precision+max(x.MantExp(nil), 0))).Add(halfPi(), halfPi())
	turns := new(big.Float).SetPrec(pi.Prec()).Quo(x, pi)
	whole, _ := turns.Int(nil)
	r := number(0).Sub(x, turns.Mul(turns.SetInt(whole), pi))
	if whole.Bit(0) != 0 {
		r.Neg(r)
	}
	return series(r, number(0).Mul(r, r), func(n float64) (float64, float64) { return -1, 2 * n * (2*n + 1) })
}
