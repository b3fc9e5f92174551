package arith

import (
	"math"

	"github.com/gokiln/kiln/internal/abi/minifloat"
	"github.com/gokiln/kiln/ir"
)

// Narrower floats compute in float64. It has more than twice their precision, so for + - * /
// and the square root, rounding twice is the same as rounding once.
var unary = map[ir.Op]func(float64) float64{
	ir.OpRecip:     func(x float64) float64 { return 1 / x },
	ir.OpSqrt:      math.Sqrt,
	ir.OpRsqrt:     func(x float64) float64 { return 1 / math.Sqrt(x) },
	ir.OpExp:       exp,
	ir.OpExp2:      math.Exp2,
	ir.OpLog:       log,
	ir.OpLog2:      log2,
	ir.OpSin:       math.Sin,
	ir.OpCos:       math.Cos,
	ir.OpTanh:      math.Tanh,
	ir.OpFloor:     math.Floor,
	ir.OpCeil:      math.Ceil,
	ir.OpTrunc:     math.Trunc,
	ir.OpRoundEven: math.RoundToEven,
}

var binary = map[ir.Op]func(x, y float64) float64{
	ir.OpAdd: func(x, y float64) float64 { return x + y },
	ir.OpSub: func(x, y float64) float64 { return x - y },
	ir.OpMul: func(x, y float64) float64 { return x * y },
	ir.OpDiv: func(x, y float64) float64 { return x / y },
	ir.OpRem: math.Mod,
	ir.OpPow: pow,
	ir.OpMin: func(x, y float64) float64 { return min(x, y) },
	ir.OpMax: func(x, y float64) float64 { return max(x, y) },
}

func floatOp(op ir.Op, f minifloat.Format) Func {
	switch op {
	case ir.OpSurrogate:
		return func(x, _, _ uint64) uint64 { return x }
	case ir.OpNeg:
		return func(x, _, _ uint64) uint64 { return x ^ f.Sign() }
	case ir.OpAbs:
		return func(x, _, _ uint64) uint64 { return x &^ f.Sign() }
	case ir.OpEq:
		return func(x, y, _ uint64) uint64 { return truth(f.Decode(x) == f.Decode(y)) }
	case ir.OpNe:
		return func(x, y, _ uint64) uint64 { return truth(f.Decode(x) != f.Decode(y)) }
	case ir.OpLt:
		return func(x, y, _ uint64) uint64 { return truth(f.Decode(x) < f.Decode(y)) }
	case ir.OpLe:
		return func(x, y, _ uint64) uint64 { return truth(f.Decode(x) <= f.Decode(y)) }
	case ir.OpFMA, ir.OpMaybeFMA:
		fma := narrowFMA
		if f == minifloat.Float64 {
			fma = math.FMA
		}
		return func(x, y, z uint64) uint64 { return f.Encode(fma(f.Decode(x), f.Decode(y), f.Decode(z))) }
	}
	if fn := unary[op]; fn != nil {
		return func(x, _, _ uint64) uint64 { return f.Encode(fn(f.Decode(x))) }
	}
	if fn := binary[op]; fn != nil {
		return func(x, y, _ uint64) uint64 { return f.Encode(fn(f.Decode(x), f.Decode(y))) }
	}
	panic("arith: " + op.String() + " is not an operator on floats")
}

// exp avoids math.Exp just below overflow, where on amd64 it gives infinity too soon.
func exp(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// log avoids math.Log on denormals, which on amd64 it takes for normal numbers.
func log(x float64) float64 {
	if 0 < x && x < 0x1p-1022 {
		return math.Log(x*0x1p52) - 52*math.Ln2
	}
	return math.Log(x)
}

// log2 avoids math.Log2 just above 1, where that loses most of its digits.
func log2(x float64) float64 {
	if 1 < x && x < 2 {
		return math.Log(x) * math.Log2E
	}
	return math.Log2(x)
}

// narrowFMA returns x*y + z rounded to odd, for operands whose product is exact.
func narrowFMA(x, y, z float64) float64 {
	product := float64(x * y)
	sum := product + z
	fromZ := sum - product
	lost := (product - (sum - fromZ)) + (z - fromZ)
	if lost == 0 || math.IsNaN(lost) || math.Float64bits(sum)&1 != 0 {
		return sum
	}
	return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
}
