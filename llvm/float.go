package llvm

import "math"

// fractionBits returns the width of the fraction of half, bfloat or float.
func fractionBits(t *Type) int {
	switch t.Kind {
	case HalfKind:
		return 10
	case BFloatKind:
		return 7
	}
	return 23
}

// ConstFloat returns v rounded to t, which is half, bfloat, float or double.
// A NaN keeps its sign and the top of its payload.
func ConstFloat(t *Type, v float64) *FloatConst {
	bits := math.Float64bits(v)
	if t.Kind == DoubleKind {
		return &FloatConst{Typ: t, Lo: bits}
	}
	frac := fractionBits(t)
	maxExp := uint64(1)<<(t.Bits-1-frac) - 1
	bias, infinity := int(maxExp/2), maxExp<<frac
	var out uint64
	switch {
	case v != v:
		payload := bits & (1<<52 - 1) >> (52 - frac)
		if payload == 0 {
			payload = 1 << (frac - 1)
		}
		out = infinity | payload
	case math.IsInf(v, 0):
		out = infinity
	case v != 0:
		_, exp := math.Frexp(v)
		exp = max(exp-1, 1-bias)
		// The leading bit of the significand carries into the exponent field.
		significand := uint64(math.RoundToEven(math.Ldexp(math.Abs(v), frac-exp)))
		out = min(uint64(exp+bias-1)<<frac+significand, infinity)
	}
	return &FloatConst{Typ: t, Lo: bits>>63<<(t.Bits-1) | out}
}

// Float64 returns the value of a half, bfloat, float or double exactly, NaN payloads included.
// For the wider formats it returns NaN.
func (c *FloatConst) Float64() float64 {
	switch {
	case c.Typ.Kind == DoubleKind:
		return math.Float64frombits(c.Lo)
	case c.Typ.Bits > 64:
		return math.NaN()
	}
	frac := fractionBits(c.Typ)
	maxExp := uint64(1)<<(c.Typ.Bits-1-frac) - 1
	sign, exp, significand := c.Lo>>(c.Typ.Bits-1)<<63, c.Lo>>frac&maxExp, c.Lo&(1<<frac-1)
	if exp == maxExp {
		return math.Float64frombits(sign | 0x7ff<<52 | significand<<(52-frac))
	}
	if exp > 0 {
		significand |= 1 << frac
	}
	size := math.Ldexp(float64(significand), int(max(exp, 1))-int(maxExp/2)-frac)
	return math.Float64frombits(sign | math.Float64bits(size))
}
