// Package elementary holds the functions of package math that a kernel gets in another form, written as kernel code.
//
// Go's own choose among several formulas, and threads that choose differently must run them all.
// These select the operands of one formula instead, and branch only for rare arguments.
// A product may be fused with a sum, unless a conversion rounds it, and each formula is right either way.
//
// The front end finds a function here by its name in package math. A name that ends in In32
// stands for such a call as float32(math.Atan(float64(x))).
package elementary

import (
	"math"
	"unsafe"
)

func Acos(x float64) float64     { return acos(x) }
func Acosh(x float64) float64    { return acosh(x) }
func Asin(x float64) float64     { return asin(x) }
func Asinh(x float64) float64    { return asinh(x) }
func Atan(x float64) float64     { return atan(x) }
func Atan2(y, x float64) float64 { return atan2(y, x) }
func Atanh(x float64) float64    { return atanh(x) }
func Cbrt(x float64) float64     { return cbrt(x) }
func Cosh(x float64) float64     { return cosh(x) }
func Erf(x float64) float64      { return erf(x) }
func Erfc(x float64) float64     { return erfc(x) }
func Expm1(x float64) float64    { return expm1(x) }
func Hypot(x, y float64) float64 { return hypot(x, y) }
func Log1p(x float64) float64    { return log1p(x) }
func Round(x float64) float64    { return round(x) }
func Sinh(x float64) float64     { return sinh(x) }

func AcosIn32(x float32) float32     { return acos(x) }
func AcoshIn32(x float32) float32    { return acosh(x) }
func AsinIn32(x float32) float32     { return asin(x) }
func AsinhIn32(x float32) float32    { return asinh(x) }
func AtanIn32(x float32) float32     { return atan(x) }
func Atan2In32(y, x float32) float32 { return atan2(y, x) }
func AtanhIn32(x float32) float32    { return atanh(x) }
func CbrtIn32(x float32) float32     { return cbrt(x) }
func CoshIn32(x float32) float32     { return cosh(x) }
func ErfIn32(x float32) float32      { return erf(x) }
func ErfcIn32(x float32) float32     { return erfc(x) }
func ErfinvIn32(x float32) float32   { return erfinv(x) }
func Expm1In32(x float32) float32    { return expm1(x) }
func HypotIn32(x, y float32) float32 { return hypot(x, y) }
func Log10In32(x float32) float32    { return log10(x) }
func Log1pIn32(x float32) float32    { return log1p(x) }
func RoundIn32(x float32) float32    { return round(x) }
func SinhIn32(x float32) float32     { return sinh(x) }
func TanIn32(x float32) float32      { return tan(x) }

type float interface{ float32 | float64 }

func isFloat32[T float]() bool { return unsafe.Sizeof(T(0)) == 4 }

// byType returns the constant that suits T.
func byType[T float](narrow float32, wide float64) T {
	if isFloat32[T]() {
		return T(narrow)
	}
	return T(wide)
}

// The compiler does these in T.
func abs[T float](x T) T  { return T(math.Abs(float64(x))) }
func sqrt[T float](x T) T { return T(math.Sqrt(float64(x))) }
func exp[T float](x T) T  { return T(math.Exp(float64(x))) }
func log[T float](x T) T  { return T(math.Log(float64(x))) }

// roughReciprocal is for a finite x of 1 or more. On a device it may be two units out, or zero if it is tiny.
func roughReciprocal[T float](x T) T { return 1 / x }

// choose returns a if cond holds, and otherwise b. A device does not branch for it.
func choose[T float](cond bool, a, b T) T {
	if cond {
		return a
	}
	return b
}

// upperWord returns the 32 bits that have x's sign and exponent.
func upperWord[T float](x T) uint32 {
	if isFloat32[T]() {
		return math.Float32bits(float32(x))
	}
	return uint32(math.Float64bits(float64(x)) >> 32)
}

// fromUpperWord returns the float that has those bits, and zeros after them.
func fromUpperWord[T float](word uint32) T {
	if isFloat32[T]() {
		return T(math.Float32frombits(word))
	}
	return T(math.Float64frombits(uint64(word) << 32))
}

// between reports whether x is from low up to high, which are positive powers of two. It needs no arithmetic on floats.
func between[T float](x, low, high T) bool {
	return upperWord(x)-upperWord(low) < upperWord(high)-upperWord(low)
}

func infinity[T float]() T { return T(math.Float32frombits(0x7f800000)) }

// withSignOf returns x, whose own sign bit is clear, with that of y.
func withSignOf[T float](x, y T) T {
	if isFloat32[T]() {
		return T(math.Float32frombits(math.Float32bits(float32(x)) | math.Float32bits(float32(y))&(1<<31)))
	}
	return T(math.Float64frombits(math.Float64bits(float64(x)) | math.Float64bits(float64(y))&(1<<63)))
}

// round adds just under a half, since a whole half would carry the float before 1/2 up to 1.
func round[T float](x T) T {
	sum := x + withSignOf(byType[T](0.5-0x1p-25, 0.5-0x1p-54), x)
	return T(math.Trunc(float64(sum)))
}
