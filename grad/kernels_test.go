package grad

import (
	"math"
	"math/cmplx"

	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

//kiln:kernel T=float32,float64
func square[T gpu.Float](i int, dst, src []T) { dst[i] = src[i] * src[i] }

// functions has those of package math and gpu, each in its smooth range.
//
//kiln:kernel
func functions(i int, y, xs []float64) {
	x, other := xs[i], xs[(i+1)%len(xs)]
	switch i {
	case 0:
		y[i] = math.Exp(x) + math.Exp2(other) + math.Expm1(x*other)
	case 1:
		y[i] = math.Log(x) + math.Log2(other) + math.Log10(x+other) + math.Log1p(x*other)
	case 2:
		y[i] = math.Sin(x)*math.Cos(other) + math.Tan(x)
	case 3:
		y[i] = math.Asin(x/2) + math.Acos(other/3) + math.Atan(x*other) + math.Atan2(x, -other)
	case 4:
		y[i] = math.Sinh(x) + math.Cosh(other) + math.Tanh(x*other)
	case 5:
		y[i] = math.Asinh(x) + math.Acosh(1+other) + math.Atanh(x/3)
	case 6:
		y[i] = math.Sqrt(x) + math.Cbrt(-other) + math.Hypot(x, other) + gpu.Rsqrt(x)
	case 7:
		y[i] = math.Pow(x, other) + math.Pow(-x, 3)
	case 8:
		y[i] = math.Erf(x) + math.Erfc(2*other) + math.Erfinv(x/3)
	case 9:
		y[i] = math.Mod(7*x, other) + math.Copysign(x, -1) + math.Dim(x+2, other) + math.Max(x, other) + math.Ldexp(x, 3)
	case 10:
		sin, cos := math.Sincos(x)
		_, fraction := math.Modf(5 * other)
		y[i] = sin*cos + fraction + math.Round(3*x)*x
	case 11:
		logarithm, _ := math.Lgamma(x / 4)
		fraction, _ := math.Frexp(5 * x)
		y[i] = logarithm + math.Gamma(3*other) + fraction
	default:
		z := cmplx.Exp(complex(x, other)) / complex(other, 2*x)
		y[i] = real(z) * cmplx.Abs(z)
	}
}

// complexFunctions has those of package cmplx. Each is tried on the real axis, on the imaginary one, and off both.
//
//kiln:kernel
func complexFunctions(i int, y, x []float64) {
	z := complex(x[0], x[1]) - [...]complex128{0.6i, 0.7, 1.5 + 1i}[i]
	w := cmplx.Sqrt(z) + 2*cmplx.Asin(z) + 3*cmplx.Acos(z) + 4*cmplx.Asinh(z) + 5*cmplx.Acosh(z+2) + 6*cmplx.Atan(z) + 7*cmplx.Atanh(z)
	w += 8*cmplx.Tan(z) + 9*cmplx.Cot(z) + 10*cmplx.Tanh(z) + 11*cmplx.Pow(2, z) + 12*cmplx.Pow(z, z)
	w += 13 * cmplx.Pow(complex(x[0]-0.7, x[1]-0.6), complex(float64(i+1), 0))
	y[i] = real(w) + 2*imag(w)
}

//kiln:kernel T=float32,float64
func fillRows[T gpu.Float](i int, rows [][]T, x []T) { rows[i][0] = x[i] * x[i] }

//kiln:kernel T=float32,float64
func multiplyRows[T gpu.Float](i int, y []T, rows [][]T) { y[i] = rows[i][0] * rows[0][1] * rows[0][0] }

// sumInEveryThread has all threads store the same values.
//
//kiln:kernel group=4
func sumInEveryThread(t gpu.Thread, y, x []float32) {
	factor := gpu.Shared[float32](t)
	*factor = x[t.Group().X]
	t.Barrier()
	y[t.Group().X] = gpu.SubgroupSum(t, *factor*x[t.Global().X])
}

//kiln:kernel
func halfSigns(i int, y, x []float32) {
	half := gpu.NewFloat16(x[i])
	y[i] = half.Neg().Float32() + 3*half.Abs().Float32()
}

type particle struct {
	Place [2]float32
	ID    uint16
	Spin  gpu.BFloat16
	Mass  float64
}

//kiln:kernel
func drift(i int, ps []particle) {
	p := &ps[i]
	p.Place[p.ID%2] *= float32(p.Mass) + p.Spin.Float32()
	p.Mass *= p.Mass
}

//kiln:kernel
func energy(i int, total []float64, ps []particle) {
	gpu.AtomicAdd(&total[0], ps[i].Mass*float64(ps[i].Place[0]+2*ps[i].Place[1]))
}

// orbit's rounds depend on each other, so its gradient needs checkpoints.
//
//kiln:kernel
func orbit(i, rounds int, y, x []float64) {
	place, speed := x[0], x[1]
	for range rounds {
		speed -= 1e-5 * place / (1 + x[2]*place*place)
		place += 1e-5 * speed
	}
	y[i] = place
}

// walk has dear noise, which its gradient keeps for some rounds at a time.
//
//kiln:kernel
func walk(i, rounds int, y, x []float64) {
	place := x[i]
	for j := range rounds {
		place *= 1 + 0.01*x[2]*gpu.Cos(float64(j*j+i))
		if j%3 == 0 {
			y[i] += 0.01 * y[i] * gpu.Sin(float64(j))
			y[i] += 0.01 * place
		}
	}
}

// relax overwrites memory that it reads, round after round.
//
//kiln:kernel
func relax(_, rounds int, x []float64) {
	for j := range rounds {
		x[j%3] += 0.001 * x[(j+1)%3] * x[(j+2)%3]
	}
}

//kiln:kernel
func mix(i int, next, u []float64) {
	next[i] = 0.98*u[i] + 0.02*u[(i+1)%len(u)]/(1+u[i]*u[i])
}

//kiln:kernel
func kinks(_ int, y, x []float64) {
	y[0] = min(x[0], x[1]) + math.Abs(x[2]) + math.Floor(x[3]) + float64(int(x[4])) + x[5]*math.Sqrt(x[5]*x[5])
	if x[6] > 0 {
		y[0] += math.Log(x[6])
	}
}

func fastRoot(x float32) float32 {
	return math.Float32frombits(math.Float32bits(x)>>1 + 0x1fbd1df5) // no gradient
}

//kiln:kernel
func throughBits(i int, rough, exact, x []float32) {
	rough[i], exact[i] = fastRoot(x[i]), 3*x[i]
}

//kiln:kernel
func givenGradient(i int, y, x []float32) {
	y[i] = gpu.WithGradient(fastRoot(x[i]), gpu.Sqrt(x[i])) + x[i]*gpu.StopGradient(x[i])
}

//kiln:kernel
func greatest(i int, y, x []float32) {
	gpu.AtomicMax(&y[0], x[i]) // no gradient
}

//kiln:kernel group=32
func groupProduct(t gpu.Thread, y, x []float32) {
	product := algo.GroupReduce(t, x[t.Global().X], func(a, b float32) float32 { return a * b })
	if t.LocalIndex() == 0 {
		y[t.Group().X] = product
	}
}

//kiln:kernel group=32
func tileSquare(t gpu.Thread, y, x []float32) {
	a, sum := gpu.NewTile[float32](t, 16, 16), gpu.NewTile[float32](t, 16, 16)
	a.Load(gpu.RowMajor(x, 16, 16))
	gpu.MulAdd(sum, a, a)
	sum.Store(gpu.RowMajor(y, 16, 16))
}

func power(x float64, n int) float64 {
	if n == 0 {
		return 1
	}
	return power(x, n-1)*x + x
}

//kiln:kernel
func recursive(i int, y, x []float64) { y[i] = power(x[i], i+1) }

//kiln:kernel
func appending(i int, y, x []float64) {
	var terms []float64
	for _, v := range x[:i+1] {
		terms = append(terms, v*x[i])
	}
	for _, v := range terms {
		y[i] += v * terms[0]
	}
}

// gain is read at each launch, since a test writes it.
var gain = 1.0

//kiln:kernel
func amplify(i int, y, x []float64) { y[i] = gain * x[i] * x[i] }

//kiln:kernel T=gpu.Float16,gpu.BFloat16,float32
func narrowAll[T algo.Real](i int, dst []T, src []float32) { dst[i] = gpu.Convert[T](src[i]) }

//kiln:kernel T=gpu.Float16,gpu.BFloat16,float32
func widenAll[T algo.Real](i int, dst []float32, src []T) { dst[i] = gpu.Convert[float32](src[i]) }
