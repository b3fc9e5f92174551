package gpu

import (
	"math"
	"unsafe"
)

// Exp returns e to the power x.
func Exp[T Float](x T) T { return T(math.Exp(float64(x))) }

// Exp2 returns 2 to the power x.
func Exp2[T Float](x T) T { return T(math.Exp2(float64(x))) }

// Log returns the natural logarithm of x.
func Log[T Float](x T) T { return T(math.Log(float64(x))) }

// Log2 returns the binary logarithm of x.
func Log2[T Float](x T) T { return T(math.Log2(float64(x))) }

// Sqrt returns the square root of x.
func Sqrt[T Float](x T) T { return T(math.Sqrt(float64(x))) }

// Sin returns the sine of x radians.
func Sin[T Float](x T) T { return T(math.Sin(float64(x))) }

// Cos returns the cosine of x radians.
func Cos[T Float](x T) T { return T(math.Cos(float64(x))) }

// Tanh returns the hyperbolic tangent of x.
func Tanh[T Float](x T) T { return T(math.Tanh(float64(x))) }

// Floor returns the greatest integer that is at most x.
func Floor[T Float](x T) T { return T(math.Floor(float64(x))) }

// Ceil returns the least integer that is at least x.
func Ceil[T Float](x T) T { return T(math.Ceil(float64(x))) }

// Trunc returns x without its fraction.
func Trunc[T Float](x T) T { return T(math.Trunc(float64(x))) }

// RoundToEven returns the nearest integer, and the even one of two.
func RoundToEven[T Float](x T) T { return T(math.RoundToEven(float64(x))) }

// Abs returns x without its sign.
func Abs[T Float](x T) T { return T(math.Abs(float64(x))) }

// Round returns the nearest integer, and of two the one further from zero.
func Round[T Float](x T) T {
	whole := Trunc(x)
	switch fraction := x - whole; {
	case fraction >= 0.5:
		return whole + 1
	case fraction <= -0.5:
		return whole - 1
	}
	return whole
}

// Rsqrt returns 1 over the square root of x.
func Rsqrt[T Float](x T) T { return T(1 / math.Sqrt(float64(x))) }

// Pow returns x to the power y, with the special cases of [math.Pow].
func Pow[T Float](x, y T) T { return T(math.Pow(float64(x), float64(y))) }

// Inf returns positive infinity if sign is at least 0, and otherwise negative infinity.
func Inf[T Float](sign int) T {
	inf := T(math.Float32frombits(0x7f800000))
	if sign < 0 {
		return -inf
	}
	return inf
}

// FMA returns x*y + z, rounded once.
func FMA[T Float](x, y, z T) T {
	if unsafe.Sizeof(x) == 8 {
		return T(math.FMA(float64(x), float64(y), float64(z)))
	}
	// The product is exact as a float64. Rounding the sum to odd there keeps the
	// second rounding, to float32, from mistaking a near miss for a tie.
	product, addend := float64(x)*float64(y), float64(z)
	sum := product + addend
	part := sum - product
	lost := (product - (sum - part)) + (addend - part)
	if bits := math.Float64bits(sum); bits&1 == 0 && (lost < 0 || lost > 0) {
		if (lost < 0) == (sum < 0) {
			return T(math.Float64frombits(bits + 1))
		}
		return T(math.Float64frombits(bits - 1))
	}
	return T(sum)
}

// Dot4 returns sum plus the dot product of the four bytes in a and in b. They are signed if T is.
func Dot4[T int32 | uint32](a, b, sum T) T {
	for shift := 0; shift < 32; shift += 8 {
		sum += (a << shift >> 24) * (b << shift >> 24)
	}
	return sum
}
