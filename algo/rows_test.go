package algo

import (
	"math"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

func TestTranspose(t *testing.T) {
	onEachView(t, func(r rig) {
		for _, s := range [][2]int{{0, 0}, {0, 3}, {1, 9}, {9, 1}, {2, 3}, {32, 32}, {31, 33}, {64, 64}, {63, 65}, {65, 63}, {129, 32}, {33, 130}} {
			checkTranspose[uint8](r, s[0], s[1])
			checkTranspose[gpu.Float16](r, s[0], s[1])
			checkTranspose[float32](r, s[0], s[1])
			checkTranspose[int](r, s[0], s[1])
			checkTranspose[odd](r, s[0], s[1])
		}
	})
}

func checkTranspose[T comparable](r rig, rows, cols int) {
	xs, dst := anyBits[T](r, rows*cols), alloc[T](r, rows*cols)
	r.must(Transpose(r.dev, dst, upload(r, xs), cols))
	same(r, "Transpose", dst, tabulate(len(xs), func(i int) T { return xs[i%rows*cols+i/rows] }))
}

// The most that a squad and a group hold, in the smallest class of kernel.
const (
	shortRow = squad * 16
	heldRow  = threads * 16
)

// splitRow returns a length that the device splits into parts, of which the last is very short.
func (r rig) splitRow() int {
	if r.dev.Info().Software {
		return 2*heldRow + 9
	}
	return 8*heldRow + 9
}

// rowShapes returns counts and lengths of rows: around each size of a team, and with some groups left part full.
// Those that are no multiples of 8 have fringes.
func (r rig) rowShapes() (shapes [][2]int) {
	lengths := []int{1, 2, 8, 63, 131, shortRow, shortRow + 1, 1000, heldRow - 1, heldRow + 1, 2*heldRow + 8, r.splitRow() - 4, r.splitRow(), r.splitRow() + 7}
	if isGPU(r.dev.Info()) {
		for cols := 16; cols <= 16*heldRow; cols *= 2 {
			lengths = append(lengths, cols-8, cols-1, cols, cols+1, cols+8, cols/8*11)
		}
		lengths = append(lengths, 2*threads*heldRow+8, threads*heldRow+1)
	}
	shapes = [][2]int{{threads + 1, 3}, {9, 504}, {4, 4*heldRow + 704}}
	for _, cols := range lengths {
		shapes = append(shapes, [2]int{4, cols})
	}
	return shapes
}

func TestRowsFillTheirClass(t *testing.T) {
	device := kiln.DeviceInfo{SubgroupSize: squad, Processors: 100, MaxGroupThreads: 1024}
	for _, size := range []int{2, 4} {
		for cols := 128; cols <= 8*heldRow; cols++ {
			class := classFor(&device, 1<<20, cols, size)
			c := rowClasses[class]
			if places := c.holds << teamBits(class, cols, size); places < inPacks(cols, size) || places >= 2*cols || cols <= 2*heldRow && 2*places > 3*cols {
				t.Fatalf("a row of %d elements of %d bytes gets %d places, in the class %v", cols, size, places, c)
			}
		}
	}
}

func reals[T Real](n int, f func(i int) float64) []T {
	return tabulate(n, func(i int) T { return gpu.Convert[T](f(i)) })
}

func asFloat64[T Real](xs []T) []float64 {
	return tabulate(len(xs), func(i int) float64 { return gpu.Convert[float64](xs[i]) })
}

// near requires got to be within a relative tolerance of want, or that much of floor.
func near(r rig, what string, got, want []float64, tolerance, floor float64) {
	r.Helper()
	for i := range want {
		if math.IsNaN(got[i]) != math.IsNaN(want[i]) || math.IsInf(want[i], 0) && got[i] != want[i] ||
			math.Abs(got[i]-want[i]) > tolerance*max(math.Abs(want[i]), floor) {
			r.Fatalf("%s: element %d of %d is %v, want %v", what, i, len(want), got[i], want[i])
		}
	}
}

func TestSoftmax(t *testing.T) {
	onEachView(t, func(r rig) {
		r.must(Softmax[float32](r.dev, nil, nil, 0))
		for _, shape := range r.rowShapes() {
			rows, cols := shape[0], shape[1]
			checkSoftmax[float32](r, rows, cols, 1e-5, 1e-30)
			if r.brief() {
				continue
			}
			checkSoftmax[gpu.Float16](r, rows, cols, 1e-3, 1e-4)
			checkSoftmax[gpu.BFloat16](r, rows, cols, 8e-3, 1e-30)
		}
	})
}

// Many long rows have their heads held: see holdsHeads.
func TestSoftmaxOfManyLongRows(t *testing.T) {
	onEach(t, func(r rig) {
		device := r.dev.Info()
		rows := 3*device.Processors + 1
		if r.form == chunked || !holdsHeads(&device, rows, 2*longestWhole) {
			return
		}
		for _, cols := range []int{longestWhole + 8, longestWhole + 8201} {
			checkSoftmax[float32](r, rows, cols, 1e-5, 1e-30)
		}
		checkSoftmax[gpu.BFloat16](r, rows, longestWhole+9, 8e-3, 1e-30)
	})
}

func plainSoftmax[T Real](xs []T, cols int) []float64 {
	want := asFloat64(xs)
	for row := range slices.Chunk(want, cols) {
		peak, sum := slices.Max(row), 0.0
		for _, v := range row {
			sum += math.Exp(v - peak)
		}
		for i, v := range row {
			row[i] = math.Exp(v-peak) / sum
		}
	}
	return want
}

func checkSoftmax[T Real](r rig, rows, cols int, tolerance, floor float64) {
	lasts := []float64{510, math.Inf(-1), math.Inf(1), math.NaN()}
	xs := reals[T](rows*cols, func(i int) float64 {
		if i%cols == cols-1 {
			return lasts[i/cols%len(lasts)]
		}
		return 500 + 3*r.rand.NormFloat64()
	})
	want := plainSoftmax(xs, cols)
	x, dst := upload(r, xs), alloc[T](r, len(xs))
	r.must(Softmax(r.dev, dst, x, cols))
	near(r, "Softmax", asFloat64(download(r, dst)), want, tolerance, floor)
	r.must(Softmax(r.dev, x, x, cols))
	near(r, "Softmax in place", asFloat64(download(r, x)), want, tolerance, floor)
}

func TestLayerNorm(t *testing.T) {
	onEachView(t, func(r rig) {
		r.must(LayerNorm[float32](r.dev, nil, nil, nil, nil, 4, 1))
		r.must(RMSNorm[float32](r.dev, nil, nil, nil, 4, 1))
		for _, shape := range r.rowShapes() {
			rows, cols := shape[0], shape[1]
			checkLayerNorm[float32](r, rows, cols, 3e-4)
			if r.brief() {
				continue
			}
			checkLayerNorm[gpu.Float16](r, rows, cols, 1e-3)
			checkLayerNorm[gpu.BFloat16](r, rows, cols, 8e-3)
		}
	})
}

func TestLayerNormOfALevelRow(t *testing.T) {
	onEach(t, func(r rig) {
		const cols, level = 5000, 1000.1
		x := upload(r, slices.Repeat([]float32{level}, cols))
		r.must(LayerNorm(r.dev, x, x, nil, nil, cols, 1))
		near(r, "LayerNorm", asFloat64(download(r, x)), make([]float64, cols), 0, 1)
	})
}

func plainLayerNorm[T Real](xs []T, cols int, epsilon float64) []float64 {
	plain := asFloat64(xs)
	for row := range slices.Chunk(plain, cols) {
		mean, variance := 0.0, 0.0
		for _, v := range row {
			mean += v
		}
		mean /= float64(cols)
		for _, v := range row {
			variance += (v - mean) * (v - mean) / float64(cols)
		}
		for i, v := range row {
			row[i] = (v - mean) / math.Sqrt(variance+epsilon)
		}
	}
	return plain
}

func plainRMSNorm[T Real](xs []T, cols int, epsilon float64) []float64 {
	plain := asFloat64(xs)
	for row := range slices.Chunk(plain, cols) {
		squares := 0.0
		for _, v := range row {
			squares += v * v
		}
		for i, v := range row {
			row[i] = v / math.Sqrt(squares/float64(cols)+epsilon)
		}
	}
	return plain
}

func checkLayerNorm[T Real](r rig, rows, cols int, tolerance float64) {
	const epsilon = 0.01
	normal := func(int) float64 { return r.rand.NormFloat64() }
	// The second row's mean is far larger than its deviation. The third has a NaN, and the fourth is level.
	xs := reals[T](rows*cols, func(i int) float64 { return float64(i/cols%2*100) + normal(i) })
	xs[3*cols-1] = gpu.Convert[T](math.NaN())
	copy(xs[3*cols:], reals[T](cols, func(int) float64 { return 2 }))
	weight, bias := reals[T](cols, normal), reals[T](cols, normal)
	plain := plainLayerNorm(xs, cols, epsilon)
	w, b := asFloat64(weight), asFloat64(bias)
	x, dst := upload(r, xs), alloc[T](r, len(xs))
	r.must(LayerNorm(r.dev, dst, x, upload(r, weight), upload(r, bias), cols, epsilon))
	near(r, "LayerNorm", asFloat64(download(r, dst)), tabulate(len(xs), func(i int) float64 { return plain[i]*w[i%cols] + b[i%cols] }), tolerance, 1)
	r.must(LayerNorm(r.dev, dst, x, nil, upload(r, bias), cols, epsilon))
	near(r, "LayerNorm with no weight", asFloat64(download(r, dst)), tabulate(len(xs), func(i int) float64 { return plain[i] + b[i%cols] }), tolerance, 1)
	rms := plainRMSNorm(xs, cols, epsilon)
	r.must(RMSNorm(r.dev, dst, x, upload(r, weight), cols, epsilon))
	near(r, "RMSNorm", asFloat64(download(r, dst)), tabulate(len(xs), func(i int) float64 { return rms[i] * w[i%cols] }), tolerance, 1e-3)
	r.must(LayerNorm(r.dev, x, x, nil, nil, cols, epsilon))
	near(r, "LayerNorm in place", asFloat64(download(r, x)), plain, tolerance, 1)
}
