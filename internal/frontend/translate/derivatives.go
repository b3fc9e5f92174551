package translate

import (
	"go/types"
	"math"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// Most of package math is compiled from its Go code, which takes floats apart into bits and answers special
// arguments with constants. Differentiating that code would give wrong slopes, so each result has a surrogate:
// a formula with the function's true derivative, which only a gradient looks at.

// withDerivative returns the result of a call of fn, with a surrogate if fn is a function of package math or cmplx.
func (t *translator) withDerivative(fn *ssa.Function, args []value, result value) value {
	enters := func(path string) bool {
		isIn := func(fn *ssa.Function) bool { return fn != nil && fn.Pkg != nil && fn.Pkg.Pkg.Path() == path }
		return isIn(fn) && !isIn(t.frame.fn) && !t.isElementary(t.frame.fn) && t.initialising == nil && t.abandoned == nil
	}
	if enters("math/cmplx") {
		return formulas{t}.withComplexDerivative(fn.Name(), args, result)
	}
	if !enters("math") {
		return result
	}
	var operands []*ir.Value
	for i, arg := range args {
		if types.Identical(fn.Signature.Params().At(i).Type(), types.Typ[types.Float64]) || fn.Name() == "Ldexp" {
			operands = append(operands, arg.words[0].v)
		}
	}
	results := slices.Clone(result.parts)
	if results == nil {
		results = []value{result}
	}
	if !slices.ContainsFunc(operands, func(x *ir.Value) bool { return x.Op != ir.OpConst }) {
		return result
	}
	for i, part := range results {
		if len(part.words) != 1 || part.words[0].v == nil || part.words[0].v.Type != ir.F64 {
			continue
		}
		y := part.words[0].v
		results[i] = scalar(t.op(ir.OpSurrogate, y, formulas{t}.surrogate(fn.Name(), i, operands, y)))
	}
	if result.parts == nil {
		return results[0]
	}
	return tuple(results...)
}

// formulas emits arithmetic on float64.
type formulas struct{ *translator }

func (f formulas) number(x float64) *ir.Value            { return f.b.Float(ir.F64, x) }
func (f formulas) add(x, y *ir.Value) *ir.Value          { return f.op(ir.OpAdd, x, y) }
func (f formulas) sub(x, y *ir.Value) *ir.Value          { return f.op(ir.OpSub, x, y) }
func (f formulas) mul(x, y *ir.Value) *ir.Value          { return f.op(ir.OpMul, x, y) }
func (f formulas) div(x, y *ir.Value) *ir.Value          { return f.op(ir.OpDiv, x, y) }
func (f formulas) over(c float64, y *ir.Value) *ir.Value { return f.div(f.number(c), y) }

// along returns a value whose derivative by x is the given slope.
func (f formulas) along(x, slope *ir.Value) *ir.Value {
	return f.mul(x, f.op(ir.OpSurrogate, slope, f.number(0)))
}

// sign returns 1 with the sign bit of x.
func (f formulas) sign(x *ir.Value) *ir.Value {
	return f.choose(f.op(ir.OpLt, f.b.Bitcast(ir.I64, x), f.int(0)), f.number(-1), f.number(1))
}

// surrogate returns a formula with the derivative of a function's nth result, y.
func (f formulas) surrogate(name string, nth int, operands []*ir.Value, y *ir.Value) *ir.Value {
	x, last := operands[0], operands[len(operands)-1]
	switch name {
	case "Round", "Logb":
		return f.number(0)
	case "Nextafter":
		return x
	case "Modf":
		return f.mul(x, f.number(float64(nth)))
	case "Copysign":
		return f.along(x, f.mul(f.sign(x), f.sign(last)))
	case "Ldexp":
		return f.along(x, f.op(ir.OpExp2, f.b.Convert(ir.F64, last)))
	case "Dim":
		return f.op(ir.OpMax, f.sub(x, last), f.number(0))
	case "Remainder":
		return f.add(x, f.along(last, f.op(ir.OpRoundEven, f.div(f.sub(y, x), last))))
	case "Hypot":
		return f.add(f.along(x, f.div(x, y)), f.along(last, f.div(last, y)))
	case "Atan2":
		squared := f.add(f.mul(x, x), f.mul(last, last))
		return f.sub(f.along(x, f.div(last, squared)), f.along(last, f.div(x, squared)))
	}
	if slope := f.slope(name, x, y); slope != nil {
		return f.along(x, slope)
	}
	// A gradient that passes through a float's bits is an error.
	return f.b.Bitcast(ir.F64, f.op(ir.OpNot, f.b.Bitcast(ir.U64, x)))
}

// slope returns the derivative of a function of one argument, x, whose value there is y. It is nil if there is no formula.
func (f formulas) slope(name string, x, y *ir.Value) *ir.Value {
	one := f.number(1)
	exp := func(x *ir.Value) *ir.Value { return f.op(ir.OpExp, x) }
	root := func(x *ir.Value) *ir.Value { return f.op(ir.OpSqrt, x) }
	belowOne := func() *ir.Value { return f.mul(f.sub(one, x), f.add(one, x)) } // 1 - x*x, with no cancellation
	sign := 1.0
	switch name {
	case "Acos", "Erfc", "Erfcinv":
		sign = -1
	}
	switch name {
	case "Tan":
		return f.add(one, f.mul(y, y))
	case "Asin", "Acos":
		return f.over(sign, root(belowOne()))
	case "Atan":
		return f.over(1, f.add(one, f.mul(x, x)))
	case "Sinh":
		return f.mul(f.number(0.5), f.add(exp(x), exp(f.op(ir.OpNeg, x))))
	case "Cosh":
		return f.mul(y, f.op(ir.OpTanh, x))
	case "Asinh":
		return f.over(1, root(f.add(one, f.mul(x, x))))
	case "Acosh":
		return f.over(1, root(f.op(ir.OpNeg, belowOne())))
	case "Atanh":
		return f.over(1, belowOne())
	case "Expm1":
		return exp(x)
	case "Log1p":
		return f.over(1, f.add(one, x))
	case "Log10":
		return f.over(1/math.Ln10, x)
	case "Frexp":
		return f.div(y, x)
	case "Lgamma":
		return f.digamma(x)
	case "Gamma":
		return f.mul(y, f.digamma(x))
	case "Cbrt":
		return f.over(1.0/3, f.mul(y, y))
	case "Erf", "Erfc":
		return f.mul(f.number(sign*2/math.SqrtPi), exp(f.op(ir.OpNeg, f.mul(x, x))))
	case "Erfinv", "Erfcinv":
		return f.mul(f.number(sign*math.SqrtPi/2), exp(f.mul(y, y)))
	}
	return nil
}

// digamma returns the derivative of Lgamma. It reflects a small x, steps up by ten, and there sums Stirling's series.
func (f formulas) digamma(x *ir.Value) *ir.Value {
	reflects := f.op(ir.OpLt, x, f.number(0.5))
	angle := f.mul(f.number(math.Pi), f.sub(x, f.op(ir.OpRoundEven, x)))
	below := f.choose(reflects, f.mul(f.number(math.Pi), f.div(f.op(ir.OpCos, angle), f.op(ir.OpSin, angle))), f.number(0))
	z := f.choose(reflects, f.sub(f.number(1), x), x)
	for range 10 {
		below = f.add(below, f.over(1, z))
		z = f.add(z, f.number(1))
	}
	series, inverseSquare := f.number(0), f.over(1, f.mul(z, z))
	for _, term := range []float64{-691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12} {
		series = f.mul(f.add(series, f.number(term)), inverseSquare)
	}
	return f.sub(f.sub(f.op(ir.OpLog, z), f.over(0.5, z)), f.add(series, below))
}
