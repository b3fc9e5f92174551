package kernels

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

//kiln:kernel T=float32,float64
func FloatArithmetic[T gpu.Float](p gpu.XY, xs, ys []T, out [][8]T) {
	x, y := xs[p.X], ys[p.Y]
	out[p.Y*len(xs)+p.X] = [8]T{x + y, x - y, x * y, min(x, y), max(x, y), x + y - y, T(x*y) + x, min(x, y, 1)}
}

// None of these may be simplified as real numbers could be.
//
//kiln:kernel T=float32,float64
func FloatIdentities[T gpu.Float](i int, xs []T, out [][12]T) {
	x, same := xs[i], xs[i]
	out[i] = [12]T{x * 0, x + 0, 0 - x, -x, x - same, x * -1, x + 9e18 - 9e18, x / 4, max(x, 0), min(x, 0), T(x*3) * 5, T(bit(x == same))}
}

//kiln:kernel T=float32,float64
func FloatComparisons[T gpu.Float](p gpu.XY, xs, ys []T, out [][12]bool) {
	x, y := xs[p.X], ys[p.Y]
	lower := y
	if x < y {
		lower = x
	}
	out[p.Y*len(xs)+p.X] = [12]bool{
		x == y, x != y, x < y, x <= y, x > y, x >= y, !(x < y), !(x >= y), lower == y, x < y || x > y,
		[2]T{x, 1} == [2]T{y, 1}, struct{ v T }{x} != struct{ v T }{y},
	}
}

//kiln:kernel T=float32,float64
func Division[T gpu.Float](p gpu.XY, xs, ys []T, out [][3]T) {
	x, y := xs[p.X], ys[p.Y]
	out[p.Y*len(xs)+p.X] = [3]T{x / y, gpu.Sqrt(x), gpu.Rsqrt(y)}
}

//kiln:kernel T=float32,float64
func Rounding[T gpu.Float](i int, xs []T, out [][7]T) {
	x := xs[i]
	out[i] = [7]T{gpu.Floor(x), gpu.Ceil(x), gpu.Trunc(x), gpu.RoundToEven(x), gpu.Round(x), gpu.Abs(x), gpu.Inf[T](i - 3)}
}

// The first gives the product's rounding error, which is zero unless it is truly fused.
// The second must be zero, as the conversion forbids fusing.
//
//kiln:kernel T=float32,float64
func Fusing[T gpu.Float](p gpu.XY, xs, ys []T, out [][4]T) {
	x, y := xs[p.X], ys[p.Y]
	product := T(x * y)
	out[p.Y*len(xs)+p.X] = [4]T{gpu.FMA(x, y, -product), T(y*x) - product, gpu.FMA(x, y, 0x1p-60), gpu.FMA(x, 2, y)}
}

//kiln:kernel T=float32,float64
func Denormals[T gpu.Float](i int, xs []T, out [][3]T) {
	out[i] = [3]T{xs[i], xs[i] * 0x1p-10, -xs[i]}
}

//kiln:kernel T=float32,float64
func Transcendentals[T gpu.Float](i int, xs []T, out [][7]T) {
	x := xs[i]
	out[i] = [7]T{gpu.Exp(x), gpu.Exp2(x), gpu.Log(x), gpu.Log2(x), gpu.Tanh(x), gpu.Sin(x), gpu.Cos(x)}
}

//kiln:kernel T=float32,float64
func Powers[T gpu.Float](p gpu.XY, xs, ys []T, out []T) {
	out[p.Y*len(xs)+p.X] = gpu.Pow(xs[p.X], ys[p.Y])
}

//kiln:kernel fastmath
func FastMath(i int, xs []float32, out []float32) {
	var sum float32
	for _, x := range xs {
		sum += x * xs[i] / 3
	}
	out[i] = sum + gpu.Exp(-xs[i]) + gpu.Sqrt(xs[i])
}

//kiln:kernel T=complex64,complex128
func ComplexArithmetic[T complex64 | complex128](p gpu.XY, xs, ys []T, out [][7]T) {
	x, y, o := xs[p.X], ys[p.Y], &out[p.Y*len(xs)+p.X]
	*o = [7]T{x + y, x - y, x * y, x / y, -x, x * 2i}
	if x == y {
		o[6] = 1 + 1i
	}
}

//kiln:kernel
func ComplexParts(i int, xs []complex128, out []complex64) {
	narrow := complex64(xs[i])
	out[i] = complex(imag(narrow), float32(real(complex128(narrow)-xs[i])))
}

func floatCasesOf[T gpu.Float](name string, least T, ulps uint64, absolute float64) []trial.Case {
	s, inf, nan := specials[T](), T(math.Inf(1)), T(math.NaN())
	minusZero := T(math.Copysign(0, -1))
	factors := append(trial.Random[T](2, 12), 4097, 4099, 1<<27+1, 1<<26+1, 0, minusZero, inf, nan)
	bases := []T{0, minusZero, 1, -1, 0.5, -0.5, 2, -2, 9.75, inf, -inf, nan}
	return []trial.Case{
		pairs(FloatArithmetic[T], s, s).Of("FloatArithmetic", name),
		each(FloatIdentities[T], s).Of("FloatIdentities", name),
		pairs(FloatComparisons[T], s, s).Of("FloatComparisons", name),
		pairs(Division[T], s, s).Of("Division", name).Within(3, 0),
		each(Rounding[T], append(s, 1<<52+1, 3.5, -0.25)).Of("Rounding", name),
		pairs(Fusing[T], factors, factors).Of("Fusing", name),
		each(Denormals[T], []T{least, -least * 3, least * 0x1p20, least * 0x1p28, 1}).Of("Denormals", name).Flushes(),
		each(Transcendentals[T], append(ramp[T](101, -12, 12), 0, minusZero, inf, -inf, nan, 30, 1e-4)).Of("Transcendentals", name).Within(ulps, absolute),
		pairs(Powers[T], bases, append(bases, 3, -3)).Of("Powers", name).Within(ulps, 0),
	}
}

func floatCases() []trial.Case {
	return slices.Concat(
		// Vulkan promises 3+2|x| units for exp, and little more than 2^-11 for sin and cos.
		floatCasesOf[float32]("float32", math.SmallestNonzeroFloat32, 64, 0x1p-17),
		floatCasesOf[float64]("float64", math.SmallestNonzeroFloat64, 4, 0),
		[]trial.Case{
			each(FastMath, ramp[float32](40, 0.5, 4)).Within(64, 0),
			pairs(ComplexArithmetic[complex64], trial.Random[complex64](3, 9), append(trial.Random[complex64](3, 9), 0)).Of("ComplexArithmetic", "complex64").Within(4, 1e-4),
			pairs(ComplexArithmetic[complex128], trial.Random[complex128](3, 9), append(trial.Random[complex128](3, 9), 0, complex(math.Inf(1), 0))).Of("ComplexArithmetic", "complex128").Within(4, 1e-12),
			each(ComplexParts, trial.Random[complex128](4, 20)),
		},
	)
}
