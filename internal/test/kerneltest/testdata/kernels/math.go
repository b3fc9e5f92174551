package kernels

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

//kiln:kernel
func MathExact(p gpu.XY, xs, ys []float64, out [][18]float64) {
	x, y := xs[p.X], ys[p.Y]
	whole, part := math.Modf(x)
	fraction, exponent := math.Frexp(x)
	out[p.Y*len(xs)+p.X] = [18]float64{
		math.Mod(x, y), math.Remainder(x, y), math.Round(x), math.RoundToEven(x), math.Floor(x), math.Ceil(x), math.Trunc(x),
		math.Max(x, y), math.Min(x, y), math.Dim(x, y), math.Copysign(x, float64(p.Y%2)-0.5), math.FMA(x, y, 0.1), math.Ldexp(x, p.Y-9),
		whole, part, fraction, float64(exponent), float64(bit(math.IsNaN(x)) + 2*bit(math.IsInf(x, p.Y%3-1))),
	}
}

//kiln:kernel
func MathExponentials(i int, xs []float64, out [][10]float64) {
	x := xs[i]
	out[i] = [10]float64{math.Exp(x), math.Exp2(x), math.Expm1(x), math.Log(x), math.Log10(x), math.Log1p(x), math.Cbrt(x), math.Sqrt(x), math.Hypot(x, 3), math.Pow(x, -3)}
}

// MathIsGPUs finds that packages math and gpu agree to the last bit, also through a function value.
//
//kiln:kernel
func MathIsGPUs(i int, xs []float64, out [][8]bool) {
	x := xs[i]
	same := func(f, g func(float64) float64) bool { return f(x) == g(x) }
	out[i] = [8]bool{
		same(math.Exp, gpu.Exp), same(math.Exp2, gpu.Exp2), same(math.Log, gpu.Log), same(math.Log2, gpu.Log2),
		math.Sin(x) == gpu.Sin(x), math.Cos(x) == gpu.Cos(x), math.Tanh(x) == gpu.Tanh(x), math.Pow(x, 7.3) == gpu.Pow(x, 7.3),
	}
}

// MathInFloat32 needs no float64.
//
//kiln:kernel
func MathInFloat32(i int, xs []float32, out [][5]float32) {
	x := float64(xs[i])
	out[i] = [5]float32{float32(math.Exp(-x)), float32(math.Log(x)), float32(math.Tanh(x)), float32(math.Cos(x)), float32(math.Pow(x, 2.5))}
}

//kiln:kernel
func ElementaryFunctions(p gpu.XY, xs, ys []float64, out [][17]float64) {
	x, y := xs[p.X], ys[p.Y]
	out[p.Y*len(xs)+p.X] = [17]float64{
		math.Acos(x / 8), math.Acosh(x), math.Asin(x / 8), math.Asinh(x), math.Atan(x), math.Atan2(x, y), math.Atanh(x / 8), math.Cbrt(x), math.Cosh(x),
		math.Erf(x), math.Erfc(x), math.Expm1(x), math.Hypot(x, y), math.Log1p(x), math.Sinh(x), math.Pow(x, 3), math.Pow(x, 6),
	}
}

//kiln:kernel
func ElementaryInFloat32(p gpu.XY, xs, ys []float32, out [][20]float32) {
	x, y, eighth := float64(xs[p.X]), float64(ys[p.Y]), float64(xs[p.X]/8)
	sin, cos := math.Sincos(x)
	out[p.Y*len(xs)+p.X] = [20]float32{
		float32(math.Acos(eighth)), float32(math.Acosh(x)), float32(math.Asin(eighth)), float32(math.Asinh(x)), float32(math.Atan(x)),
		float32(math.Atan2(x, y)), float32(math.Atanh(eighth)), float32(math.Cbrt(x)), float32(math.Cosh(x)), float32(math.Erf(x)),
		float32(math.Erfc(x)), float32(math.Expm1(x)), float32(math.Hypot(x, y)), float32(math.Log10(x)), float32(math.Log1p(x)),
		float32(math.Sinh(x)), float32(math.Tan(x)), float32(math.Erfinv(eighth)), float32(sin), float32(cos),
	}
}

//kiln:kernel
func ExactInFloat32(p gpu.XY, xs, ys []float32, out [][5]float32) {
	x, y := float64(xs[p.X]), float64(ys[p.Y])
	out[p.Y*len(xs)+p.X] = [5]float32{
		float32(math.Mod(x, y)), float32(math.Round(x)), float32(math.Max(x, y)), float32(math.Max(-2, math.Min(x, 3))), float32(bit(math.Floor(x) < math.Abs(y))),
	}
}

// Remainders has dividends next to the divisor's multiples, where a rounded quotient misleads.
//
//kiln:kernel
func Remainders(p gpu.XY, multiples, ys []float64, out [][6]float64) {
	y, o := ys[p.Y], &out[p.Y*len(multiples)+p.X]
	for step := range uint32(3) {
		wide := math.Float64frombits(math.Float64bits(multiples[p.X]*y) + uint64(step) - 1)
		narrow := math.Float32frombits(math.Float32bits(float32(wide)) + step - 1)
		o[step], o[3+step] = math.Mod(wide, y), float64(float32(math.Mod(float64(narrow), float64(float32(y)))))
	}
}

// Normalised divides whole numbers by constants, as image code does.
//
//kiln:kernel
func Normalised(i int, xs []int32, out [][6]float64) {
	x := xs[i]
	out[i] = [6]float64{
		float64(float32(uint8(x)) / 255), float64(float32(x) / 1000), float64((float32(x>>9) + 0.5) / 1.9999999),
		float64(x) / 3, float64(x) * 0.1 / 1919, float64(uint64(x)*0x9e3779b97f4a7c15) / 0x1.fffffffffffffp0,
	}
}

//kiln:kernel
func MathAngles(i int, xs []float64, out [][10]float64) {
	x := xs[i]
	sin, cos := math.Sincos(x)
	out[i] = [10]float64{sin, cos, math.Sin(x), math.Tan(x), math.Asin(x / 8), math.Atan(x), math.Atan2(x, -2), math.Sinh(x), math.Tanh(x), math.Asinh(x)}
}

//kiln:kernel
func MathSpecialFunctions(i int, xs []float64, out [][6]float64) {
	x := xs[i]
	lgamma, sign := math.Lgamma(x)
	out[i] = [6]float64{math.Erf(x), math.Erfinv(x / 16), math.Gamma(x), lgamma * float64(sign), math.J0(x), math.Pow10(i - 20)}
}

//kiln:kernel
func ComplexFunctions(i int, zs []complex128, out [][6]complex128) {
	z := zs[i]
	out[i] = [6]complex128{complex(cmplx.Abs(z), cmplx.Phase(z)), cmplx.Sqrt(z), cmplx.Exp(z / 8), cmplx.Log(z), cmplx.Conj(z), cmplx.Rect(2, real(z))}
}

//kiln:kernel
func BitCounts(i int, xs []uint64, out [][20]int) {
	x := xs[i]
	a, b, c := uint8(x), uint16(x), uint32(x)
	out[i] = [20]int{
		bits.OnesCount8(a), bits.OnesCount16(b), bits.OnesCount32(c), bits.OnesCount64(x), bits.OnesCount(uint(x)),
		bits.LeadingZeros8(a), bits.LeadingZeros16(b), bits.LeadingZeros32(c), bits.LeadingZeros64(x), bits.LeadingZeros(uint(x)),
		bits.TrailingZeros8(a), bits.TrailingZeros16(b), bits.TrailingZeros32(c), bits.TrailingZeros64(x), bits.TrailingZeros(uint(x)),
		bits.Len8(a), bits.Len16(b), bits.Len32(c), bits.Len64(x), bits.Len(uint(x)),
	}
}

//kiln:kernel
func BitMoves(p gpu.XY, xs []uint64, counts []int, out [][11]uint64) {
	x, n := xs[p.X], counts[p.Y]
	a, b, c := uint8(x), uint16(x), uint32(x)
	out[p.Y*len(xs)+p.X] = [11]uint64{
		uint64(bits.Reverse8(a)), uint64(bits.Reverse16(b)), uint64(bits.Reverse32(c)), bits.Reverse64(x),
		uint64(bits.ReverseBytes16(b)), uint64(bits.ReverseBytes32(c)), bits.ReverseBytes64(x),
		uint64(bits.RotateLeft8(a, n)), uint64(bits.RotateLeft16(b, n)), uint64(bits.RotateLeft32(c, n)), bits.RotateLeft64(x, n),
	}
}

//kiln:kernel
func DoubleWords(p gpu.XY, xs, ys []uint64, out [][10]uint64) {
	x, y, o := xs[p.X], ys[p.Y], &out[p.Y*len(xs)+p.X]
	o[0], o[1] = bits.Mul64(x, y)
	o[2], o[3] = bits.Add64(x, y, x&1)
	o[4], o[5] = bits.Sub64(x, y, y&1)
	hi, lo := bits.Mul32(uint32(x), uint32(y))
	o[6] = uint64(hi)<<32 | uint64(lo)
	if y != 0 {
		o[7], o[8] = bits.Div64(x%y, ^x, y)
		o[9] = bits.Rem64(x, x, y)
	}
}

// RotatedBytes loads and stores more neighbours at once than a vector has lanes.
//
//kiln:kernel
func RotatedBytes(i int, in [][16]uint8, out [][8]int16) {
	all := in[i]
	var wider [8]int16
	for j := range wider {
		wider[j] = int16(int8(all[j]))*3 - int16(all[(j+1)%8+8])
	}
	out[i] = wider
}

func mathCases() []trial.Case {
	// Package math is within 2 units of its portable code, and so is the host's assembly.
	const ulps = 4
	xs := append(ramp[float64](61, -7.3, 15.1), specials[float64]()...)
	narrow := append(ramp[float32](61, -7.3, 8.1), specials[float32]()...)
	return []trial.Case{
		pairs(ElementaryFunctions, append(xs, 700, 1e300), []float64{0, -2, 0.3, -1e300, math.Inf(1), math.NaN()}).Within(ulps, 0),
		pairs(ElementaryInFloat32, append(narrow, 89.2, 1e30), []float32{0, -2, 0.3, -1e20, float32(math.Inf(1)), float32(math.NaN())}).Within(ulps, 0),
		each(Normalised, append(edges[int32](), trial.Random[int32](37, 500)...)).Within(1, 0),
		pairs(ExactInFloat32, narrow, specials[float32]()),
		pairs(Remainders, []float64{1, -2, 3, 49, 1000, 1<<19 - 1, 1 << 19, 1<<23 + 1, 1<<48 - 1, 1 << 48, 1<<53 - 1}, ramp[float64](24, -3.1, 49)),
		pairs(MathExact, append(specials[float64](), 0.49999999999999994, 1<<52+1), specials[float64]()),
		each(MathExponentials, append(xs, 700, -700, 1e300)).Within(ulps, 0),
		each(MathIsGPUs, xs),
		each(MathInFloat32, append(ramp[float32](61, -7.3, 15.1), 0, 1, float32(math.Inf(1)), float32(math.NaN()))).Within(ulps, 0),
		each(MathAngles, append(xs, 3.14159, 1e10, 1e300)).Within(ulps, 0),
		// Near their zeros these magnify the difference between the host's logarithm and the portable one.
		each(MathSpecialFunctions, xs).Within(ulps, 1e-14),
		each(ComplexFunctions, append(trial.Random[complex128](34, 30), 0, -4)).Within(ulps, 1e-15),
		each(RotatedBytes, trial.Random[[16]uint8](36, 40)),
		each(BitCounts, append(edges[uint64](), trial.Random[uint64](35, 60)...)),
		pairs(BitMoves, edges[uint64](), []int{0, 1, -1, 8, 33, -64, 1<<40 + 3}),
		pairs(DoubleWords, edges[uint64](), edges[uint64]()),
	}
}
