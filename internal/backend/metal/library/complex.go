package library

import "github.com/gokiln/kiln/llvm"

// A calling convention passes a complex number as two floats, as a vector or an aggregate of them, or in an integer.

// ofComplex makes a body of a function of one complex number, whose parts have the type t.
func ofComplex(t *llvm.Type, f func(re, im value) value) body {
	return func(c call) value {
		if len(c.args) == 2 {
			return f(c.args[0].As(t), c.args[1].As(t))
		}
		z := c.args[0]
		if z.Type().IsPointer() {
			z = z.Load(llvm.Struct(t, t))
		}
		z = recast(z, llvm.Struct(t, t))
		return f(z.Member(0), z.Member(1))
	}
}

// complexFunctions are those of complex.h that need no more than a formula, by the name for double.
var complexFunctions = map[string]func(re, im value) value{
	"cabs": func(re, im value) value { return compute("hypot", re, im) },
	"carg": func(re, im value) value { return compute("atan2", im, re) },
	"cexp": func(re, im value) value {
		size := exp(re)
		return re.B.Struct(size.Mul(compute("cos", im)), im.Is(0).Pick(im, size.Mul(compute("sin", im))))
	},
	"csqrt": func(re, im value) value {
		larger := sqrt(abs(re).Times(0.5).Add(compute("hypot", re.Times(0.5), im.Times(0.5))))
		smaller := isInf(im).Pick(larger, im.Is(0).Pick(abs(im), abs(im).Div(larger).Times(0.5)))
		return re.B.Struct(re.Below(0).Pick(smaller, larger), copySign(re.Below(0).Pick(larger, smaller), im))
	},
}

// unitOrZero returns ±1 for an infinity, and otherwise ±0.
func unitOrZero(x value) value { return copySign(isInf(x).To(x.Type()), x) }

// complexProduct returns (a+bi)(c+di). As C requires, an infinite factor gives an infinite product, and not NaN.
func complexProduct(p []value) value {
	product := func(p []value) (re, im value) {
		return p[0].Mul(p[2]).Sub(p[1].Mul(p[3])), p[0].Mul(p[3]).Add(p[1].Mul(p[2]))
	}
	re, im := product(p)
	b := re.B
	infinite := b.Bool(false)
	var direction []value
	for i, part := range p {
		own := isInf(part).Or(isInf(p[i^1]))
		infinite = infinite.Or(own).Or(isInf(part.Mul(p[(i+2)%4]))).Or(isInf(part.Mul(p[3-i])))
		direction = append(direction, own.Pick(unitOrZero(part), isNaN(part).Pick(part.Const(0), part)))
	}
	x, y := product(direction)
	lost := isNaN(re).And(isNaN(im)).And(infinite)
	return b.Struct(lost.Pick(x.Mul(infinity(x)), re), lost.Pick(y.Mul(infinity(y)), im))
}

// complexQuotient returns (a+bi)/(c+di), with the divisor scaled so that its square stays in range.
func complexQuotient(p []value) value {
	a, b := p[0], p[1]
	scale := compute("frexp.exponent", compute("fmax", abs(p[2]), abs(p[3]))).Neg()
	c, d := compute("ldexp", p[2], scale), compute("ldexp", p[3], scale)
	numerator := func(a, b, c, d value) []value { return []value{a.Mul(c).Add(b.Mul(d)), b.Mul(c).Sub(a.Mul(d))} }
	square := c.Mul(c).Add(d.Mul(d))
	parts := numerator(a, b, c, d)
	for i, part := range parts {
		parts[i] = compute("ldexp", part.Div(square), scale)
	}
	lost := isNaN(parts[0]).And(isNaN(parts[1]))
	huge := isInf(a).Or(isInf(b)).And(isFinite(c)).And(isFinite(d))
	tiny := isInf(c).Or(isInf(d)).And(isFinite(a)).And(isFinite(b))
	ofHuge, ofTiny := numerator(unitOrZero(a), unitOrZero(b), c, d), numerator(a, b, unitOrZero(c), unitOrZero(d))
	for i, part := range parts {
		recovered := huge.Pick(ofHuge[i].Mul(infinity(a)), tiny.Pick(ofTiny[i].Times(0), part))
		parts[i] = lost.Pick(square.Is(0).Pick(copySign(infinity(a), c).Mul(p[i]), recovered), part)
	}
	return a.B.Struct(parts...)
}
