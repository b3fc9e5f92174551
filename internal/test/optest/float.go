package optest

import (
	"math"
	"math/big"

	"github.com/gokiln/kiln/ir"
)

var formats = map[ir.Type]struct {
	fraction  int    // bits
	leastUnit int    // the least denormal is 2 to this
	greatest  uint64 // finite; the next is infinity, or for f8e4m3 NaN
}{
	ir.F16: {10, -24, 0x7bff}, ir.BF16: {7, -133, 0x7f7f}, ir.F8E4M3: {3, -9, 0x7e}, ir.F8E5M2: {2, -16, 0x7b},
	ir.F32: {23, -149, 0x7f7fffff}, ir.F64: {52, -1074, 0x7fefffffffffffff},
}

// Value returns the number that a float's bits stand for.
func Value(t ir.Type, bits uint64) float64 {
	f, magnitude := formats[t], bits&(allOnes(t)>>1)
	x := math.NaN()
	if magnitude <= f.greatest {
		steps := max(magnitude>>f.fraction, 1) - 1
		x = math.Ldexp(float64(magnitude-steps<<f.fraction), f.leastUnit+int(steps))
	} else if magnitude == f.greatest+1 && t != ir.F8E4M3 {
		x = math.Inf(1)
	}
	if magnitude != bits {
		return math.Copysign(x, -1)
	}
	return x
}

// unit returns the exponent of the last place of a t near x.
func unit(t ir.Type, x *big.Float) int {
	return max(x.MantExp(nil)-1-formats[t].fraction, formats[t].leastUnit)
}

func round(t ir.Type, x *big.Float) uint64 {
	f := formats[t]
	var bits uint64
	if x.IsInf() || x.MantExp(nil) > 1024 {
		bits = f.greatest + 1
	} else if x.Sign() != 0 {
		units := new(big.Float).SetMantExp(x, -unit(t, x))
		whole, _ := units.Abs(units).Uint64()
		if side := units.Cmp(new(big.Float).SetMantExp(new(big.Float).SetUint64(2*whole+1), -1)); side > 0 || side == 0 && whole%2 == 1 {
			whole++
		}
		bits = min(uint64(unit(t, x)-f.leastUnit)<<f.fraction+whole, f.greatest+1)
	}
	if x.Signbit() {
		bits |= 1 << (t.Bits() - 1)
	}
	return bits
}

// distance takes nil for NaN.
func distance(t ir.Type, got uint64, exact *big.Float) float64 {
	value := Value(t, got)
	if exact == nil {
		return unless(math.IsNaN(value))
	}
	want := round(t, exact)
	switch rounded := Value(t, want); {
	case got == want, math.IsNaN(value) && math.IsNaN(rounded):
		return 0
	case math.IsNaN(value), math.IsInf(value, 0), exact.IsInf(), exact.Sign() == 0, math.Signbit(value) != exact.Signbit():
		return math.Inf(1)
	}
	difference := number(0).Sub(number(value), exact)
	ulps, _ := difference.SetMantExp(difference, -unit(t, exact)).Float64()
	return max(math.Abs(ulps), 0.5)
}

func floatError(c Case, x, y, z float64, got uint64) float64 {
	switch {
	case c.Op.Compares():
		return unless(got == holds(c.Op, x < y, x == y))
	case c.Result == ir.Bool:
		return unless(got == holds(ir.OpNe, false, x == 0))
	case c.Result.IsInt():
		if !finite(x) {
			return 0
		}
		want, _ := number(x).Int(nil)
		return unless(!fits(c.Result, want) || wrap(c.Result, want) == got)
	case c.Op == ir.OpMaybeFMA:
		product := Value(c.Result, Nearest(c.Result, x*y))
		return min(distance(c.Result, got, exactly(ir.OpFMA, x, y, z)), distance(c.Result, got, exactly(ir.OpAdd, product, z, 0)))
	}
	return distance(c.Result, got, exactly(c.Op, x, y, z))
}

func finite(x float64) bool { return x-x == 0 }

// plainGo gives the special cases, and the results that need no rounding.
func plainGo(op ir.Op, x, y, z float64) float64 {
	if f := plainUnary[op]; f != nil {
		return f(x)
	}
	switch op {
	case ir.OpAdd:
		return x + y
	case ir.OpSub:
		return x - y
	case ir.OpMul:
		return x * y
	case ir.OpDiv:
		return x / y
	case ir.OpRem:
		return math.Mod(x, y)
	case ir.OpPow:
		return math.Pow(x, y)
	case ir.OpMin:
		return min(x, y)
	case ir.OpMax:
		return max(x, y)
	}
	return math.FMA(x, y, z)
}

var plainUnary = map[ir.Op]func(float64) float64{
	ir.OpConvert: func(x float64) float64 { return x },
	ir.OpNeg:     func(x float64) float64 { return -x },
	ir.OpRecip:   func(x float64) float64 { return 1 / x },
	ir.OpRsqrt:   func(x float64) float64 { return 1 / math.Sqrt(x) },

	ir.OpAbs: math.Abs, ir.OpSqrt: math.Sqrt, ir.OpExp: math.Exp, ir.OpExp2: math.Exp2, ir.OpLog: math.Log, ir.OpLog2: math.Log2,
	ir.OpSin: math.Sin, ir.OpCos: math.Cos, ir.OpTanh: math.Tanh,
	ir.OpFloor: math.Floor, ir.OpCeil: math.Ceil, ir.OpTrunc: math.Trunc, ir.OpRoundEven: math.RoundToEven,
}

// exactly returns the result with far more precision than any type has, or nil for NaN.
func exactly(op ir.Op, x, y, z float64) *big.Float {
	plain := plainGo(op, x, y, z)
	if math.IsNaN(plain) {
		return nil
	}
	arity := Case{Op: op}.Arity()
	if finite(x) && x != 0 && (arity < 2 || finite(y) && y != 0) && (arity < 3 || finite(z)) {
		if result := realResult(op, x, y, z); result != nil {
			return result
		}
	}
	return number(plain)
}
