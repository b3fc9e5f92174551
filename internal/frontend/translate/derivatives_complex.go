package translate

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/ir"
)

// Package cmplx takes short cuts on the axes, where its functions are smooth and the short cuts lack one slope.
// So those functions have surrogates too.

// A complexNumber is two float64s.
type complexNumber struct{ re, im *ir.Value }

// withComplexDerivative returns the result of a function of package cmplx, with surrogates if it needs them.
func (f formulas) withComplexDerivative(name string, args []value, result value) value {
	var numbers []complexNumber
	for _, v := range append(slices.Clone(args), result) {
		if len(v.words) != 2 || v.words[0].v == nil || v.words[1].v == nil {
			return result
		}
		numbers = append(numbers, complexNumber{v.words[0].v, v.words[1].v})
	}
	operands, w := numbers[:len(args)], numbers[len(args)]
	slopes := f.complexSlopes(name, operands, w)
	if slopes == nil {
		return result
	}
	like := complexNumber{f.number(0), f.number(0)}
	for i, slope := range slopes {
		z := operands[i]
		like.re = f.add(like.re, f.sub(f.along(z.re, slope.re), f.along(z.im, slope.im)))
		like.im = f.add(like.im, f.add(f.along(z.re, slope.im), f.along(z.im, slope.re)))
	}
	return value{words: []word{{v: f.op(ir.OpSurrogate, w.re, like.re)}, {v: f.op(ir.OpSurrogate, w.im, like.im)}}}
}

// complexSlopes returns the derivative by each operand. Writing those of inverse functions in their result, w, keeps to its branch.
func (f formulas) complexSlopes(name string, operands []complexNumber, w complexNumber) []complexNumber {
	if len(operands) == 0 {
		return nil
	}
	z := operands[0]
	constant := func(x float64) complexNumber { return complexNumber{f.number(x), f.number(0)} }
	over := func(c float64, z complexNumber) complexNumber { return f.complexQuotient(constant(c), z) }
	onePlusSquare := func(sign float64, z complexNumber) complexNumber {
		square := f.complexProduct(constant(sign), f.complexProduct(z, z))
		return complexNumber{f.add(f.number(1), square.re), square.im}
	}
	turned := func(z complexNumber) complexNumber { return complexNumber{f.op(ir.OpNeg, z.im), z.re} } // times i
	var slope complexNumber
	switch name {
	case "Pow":
		return f.powerSlopes(z, operands[1], w)
	case "Sqrt":
		slope = over(0.5, w)
	case "Asin":
		slope = over(1, f.hyperbolic(turned(w), 1))
	case "Acos":
		slope = over(1, turned(f.hyperbolic(turned(w), -1)))
	case "Asinh":
		slope = over(1, f.hyperbolic(w, 1))
	case "Acosh":
		slope = over(1, f.hyperbolic(w, -1))
	case "Atan":
		slope = over(1, onePlusSquare(1, z))
	case "Atanh":
		slope = over(1, onePlusSquare(-1, z))
	case "Tan":
		slope = onePlusSquare(1, w)
	case "Cot":
		slope = f.complexProduct(constant(-1), onePlusSquare(1, w))
	case "Tanh":
		slope = onePlusSquare(-1, w)
	default:
		return nil
	}
	return []complexNumber{slope}
}

// powerSlopes returns the derivatives of w = z^y. At zero they are zero, but for that of z^1.
func (f formulas) powerSlopes(z, y, w complexNumber) []complexNumber {
	zero, one := f.number(0), f.number(1)
	atZero := f.op(ir.OpEq, f.norm(z), zero)
	z.re = f.choose(atZero, one, z.re)
	byBase := f.complexQuotient(f.complexProduct(y, w), z)
	byBase.re = f.choose(f.op(ir.OpAnd, atZero, f.op(ir.OpEq, y.re, one)), one, byBase.re)
	logarithm := complexNumber{f.mul(f.number(0.5), f.op(ir.OpLog, f.norm(z))), f.phase(z)}
	return []complexNumber{byBase, f.complexProduct(w, logarithm)}
}

func (f formulas) norm(z complexNumber) *ir.Value { return f.add(f.mul(z.re, z.re), f.mul(z.im, z.im)) }

func (f formulas) complexProduct(x, y complexNumber) complexNumber {
	return complexNumber{f.sub(f.mul(x.re, y.re), f.mul(x.im, y.im)), f.add(f.mul(x.re, y.im), f.mul(x.im, y.re))}
}

func (f formulas) complexQuotient(x, y complexNumber) complexNumber {
	norm := f.norm(y)
	return f.complexProduct(x, complexNumber{f.div(y.re, norm), f.div(f.op(ir.OpNeg, y.im), norm)})
}

// hyperbolic returns (e^z + sign e^-z) / 2, which is cosh or sinh.
func (f formulas) hyperbolic(z complexNumber, sign float64) complexNumber {
	up := f.mul(f.number(0.5), f.op(ir.OpExp, z.re))
	down := f.mul(f.number(0.5*sign), f.op(ir.OpExp, f.op(ir.OpNeg, z.re)))
	return complexNumber{f.mul(f.add(up, down), f.op(ir.OpCos, z.im)), f.mul(f.sub(up, down), f.op(ir.OpSin, z.im))}
}

// phase returns the angle of z. The IR has no arc tangent, so it starts from the nearest axis.
// Each step adds the sine of the angle that is left, which cubes the error.
func (f formulas) phase(z complexNumber) *ir.Value {
	isSteep := f.op(ir.OpLt, f.op(ir.OpAbs, z.re), f.op(ir.OpAbs, z.im))
	quarters := f.choose(isSteep, f.number(1), f.choose(f.op(ir.OpLt, z.re, f.number(0)), f.number(2), f.number(0)))
	angle, length := f.mul(f.mul(quarters, f.number(math.Pi/2)), f.sign(z.im)), f.op(ir.OpSqrt, f.norm(z))
	for range 4 {
		across := f.sub(f.mul(z.im, f.op(ir.OpCos, angle)), f.mul(z.re, f.op(ir.OpSin, angle)))
		angle = f.add(angle, f.div(across, length))
	}
	return angle
}
