package library

import (
	"math"

	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// A rounding is a direction, named after the function that rounds to a whole number in it.
// Metal rounds only to nearest, so the others find on which side the exact result lies, and move by one place.
type rounding string

const (
	toNearest  rounding = "rint"
	towardZero rounding = "trunc"
	downward   rounding = "floor"
	upward     rounding = "ceil"
)

// roundings has OpenCL's, CUDA's and PTX's names.
var roundings = map[string]rounding{
	"rte": toNearest, "rtz": towardZero, "rtn": downward, "rtp": upward,
	"rn": toNearest, "rz": towardZero, "rd": downward, "ru": upward, "rm": downward, "rp": upward,
}

// adjust takes the nearest float, and whether it is above or below the exact result.
func (r rounding) adjust(nearest, above, below value) value {
	switch r {
	case downward:
		return above.Pick(nextAfter(nearest, infinity(nearest).Neg()), nearest)
	case upward:
		return below.Pick(nextAfter(nearest, infinity(nearest)), nearest)
	case towardZero:
		return signBit(nearest).Pick(upward.adjust(nearest, above, below), downward.adjust(nearest, above, below))
	}
	return nearest
}

// adjustBy takes the nearest float, and something with the sign of the exact result less that.
// Exact says that the operands were such that an infinity is no overflow.
func (r rounding) adjustBy(nearest, excess, exact value) value {
	excess = isInf(nearest).Pick(exact.Pick(nearest.Const(0), nearest.Neg()), excess)
	return r.adjust(nearest, excess.Below(0), excess.Above(0))
}

// toFloat converts a scalar.
func (r rounding) toFloat(x value, t *llvm.Type) value {
	nearest := x.To(t)
	if r == toNearest {
		return nearest
	}
	if x.IsFloat() {
		back := nearest.To(x.Type())
		return r.adjust(nearest, back.Gt(x), back.Lt(x))
	}
	back, bits := saturate(nearest, x.Type(), !x.Unsigned), x.Width()
	if !x.Unsigned {
		bits--
	}
	tooLarge := nearest.Ge(nearest.Const(math.Ldexp(1, bits)))
	return r.adjust(nearest, back.Gt(x).Or(tooLarge), back.Lt(x))
}

// toInt converts a float, and saturates.
func (r rounding) toInt(x value, t *llvm.Type, signed bool) value {
	return saturate(compute(string(r), x), t, signed)
}

// twoSum returns x + y, and exactly what its rounding lost.
func twoSum(x, y value) (sum, lost value) {
	sum = x.Add(y)
	part := sum.Sub(x)
	return sum, x.Sub(sum.Sub(part)).Add(y.Sub(part))
}

// fma finds the error by Boldo and Muller's method.
func (r rounding) fma(x, y, z value) value {
	if r == toNearest {
		return fma(x, y, z)
	}
	return x.B.Routine("fma."+string(r), []value{x, y, z}, func(_ expr.Builder, a []value) value {
		x, y, z := a[0], a[1], a[2]
		nearest, product := fma(x, y, z), x.Mul(y)
		small, smallest := twoSum(z, fma(x, y, product.Neg()))
		large, lost := twoSum(product, small)
		excess := large.Sub(nearest).Add(lost).Add(smallest)
		if r == downward { // where numbers that cancel give -0
			nearest = fma(x.Neg(), y, z.Neg()).Neg()
		}
		return r.adjustBy(nearest, excess, isInf(x).Or(isInf(y)).Or(isInf(z)))
	})
}

func (r rounding) add(x, y value) value {
	if r == toNearest {
		return x.Add(y)
	}
	return r.fma(x, x.Const(1), y)
}

func (r rounding) mul(x, y value) value {
	nearest := x.Mul(y)
	if r == toNearest {
		return nearest
	}
	return r.adjustBy(nearest, fma(x, y, nearest.Neg()), isInf(x).Or(isInf(y)))
}

func (r rounding) div(x, y value) value {
	nearest := x.Div(y)
	if r == toNearest {
		return nearest
	}
	rest := fma(nearest.Neg(), y, x)
	return r.adjustBy(nearest, y.Below(0).Pick(rest.Neg(), rest), isInf(x).Or(y.Is(0)))
}

func (r rounding) sqrt(x value) value {
	nearest := sqrt(x)
	if r == toNearest {
		return nearest
	}
	return r.adjustBy(nearest, fma(nearest.Neg(), nearest, x), isInf(x))
}

// arithmetic does an operation that CUDA has in each direction. It returns nil for another name.
func (r rounding) arithmetic(name string) formula {
	return map[string]formula{
		"add": binary(r.add), "mul": binary(r.mul), "div": binary(r.div), "sqrt": unary(r.sqrt),
		"sub": binary(func(x, y value) value { return r.add(x, y.Neg()) }),
		"rcp": unary(func(x value) value { return r.div(x.Const(1), x) }),
		"fma": func(a []value) value { return r.fma(a[0], a[1], a[2]) },
	}[name]
}
