package algo

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/lesser"
)

// A twin is a matrix on a device, and its buffer's contents in float64.
type twin[T gpu.Scalar] struct {
	Matrix[T]
	host []float64
}

// randomMatrix makes a batch with pad elements after each row, or after each column if it is turned.
func randomMatrix[T gpu.Scalar](r rig, batch, rows, cols, pad int, turned bool) twin[T] {
	if turned {
		m := randomMatrix[T](r, batch, cols, rows, pad, false)
		return twin[T]{m.T(), m.host}
	}
	scale := float32(1)
	if isWhole[T]() {
		scale = 128
	}
	values := tabulate(batch*rows*(cols+pad), func(int) T { return gpu.Convert[T](scale * (2*r.rand.Float32() - 1)) })
	data, err := kiln.Upload(r.dev, values)
	r.must(err)
	r.Cleanup(func() { r.must(data.Close()) })
	m := RowMajor(data, rows, cols+pad)
	m.Cols, m.Batch = cols, batch
	return twin[T]{m, tabulate(len(values), func(i int) float64 { return gpu.Convert[float64](values[i]) })}
}

func (m twin[T]) at(batch, row, col int) float64 { return m.host[m.layout().at(batch, row, col)] }

func isWhole[T gpu.Scalar]() bool { return gpu.Convert[float64](gpu.Convert[T](0.5)) == 0 }

// roundoff is the most by which rounding to T changes a number, relative to it.
func roundoff[T gpu.Scalar]() float64 {
	if isWhole[T]() {
		return 0
	}
	eps := 1.0
	for gpu.Convert[float64](gpu.Convert[T](1+eps)) != 1 {
		eps /= 2
	}
	return eps
}

// expectRows compares every step'th row, and the last, with want. What lies between rows must be as it was.
func (m twin[T]) expectRows(r rig, step int, want func(batch, row int) (values, bounds []float64)) {
	r.Helper()
	got := download(r, m.Data)
	for n := range m.count() * m.Rows {
		batch, row := n/m.Rows, n%m.Rows
		var values, bounds []float64
		if row%step == 0 || row == m.Rows-1 {
			values, bounds = want(batch, row)
		}
		for col := range m.Cols {
			i := m.layout().at(batch, row, col)
			if values != nil && !(math.Abs(gpu.Convert[float64](got[i])-values[col]) <= bounds[col]+1e-7) {
				r.Fatalf("%T, %dx%d: (%d, %d) of matrix %d is %v, want %v", got[i], m.Rows, m.Cols, row, col, batch, got[i], values[col])
			}
			got[i] = gpu.Convert[T](m.host[i])
		}
	}
	if !slices.EqualFunc(got, m.host, func(x T, y float64) bool { return gpu.Convert[float64](x) == y }) {
		r.Fatalf("%dx%d: an element outside the matrix was written", m.Rows, m.Cols)
	}
}

// turned has a bit for each of c, a and b.
type productCase struct{ batch, m, n, k, pad, turned int }

func checkProduct[T Real | float64](r rig, p productCase) { checkProductBy(r, p, MatMul[T]) }

// termError is the most that each term of a sum of some depth adds to its error, relative to the term.
func termError[T gpu.Scalar](depth int) float64 {
	switch any(*new(T)).(type) {
	case int8:
		return 0
	case float64:
		return float64(depth) * 0x1p-52
	case gpu.Float8E4M3, gpu.Float8E5M2:
		return float64(depth)*0x1p-23 + 0x1p-11
	}
	return float64(depth) * 0x1p-23
}

func checkProductBy[C, T gpu.Scalar](r rig, p productCase, multiply func(kiln.Queue, Matrix[C], Matrix[T], Matrix[T]) error) {
	r.Helper()
	c := randomMatrix[C](r, p.batch, p.m, p.n, p.pad, p.turned&4 != 0)
	a, b := randomMatrix[T](r, p.batch, p.m, p.k, p.pad, p.turned&2 != 0), randomMatrix[T](r, 1+p.pad%2*(p.batch-1), p.k, p.n, p.pad, p.turned&1 != 0)
	r.must(multiply(r.dev, c.Matrix, a.Matrix, b.Matrix))
	rounding, adding := roundoff[C](), termError[T](p.k)
	c.expectRows(r, 1+p.m*p.n*p.k>>26, func(batch, row int) ([]float64, []float64) {
		sums, bounds := make([]float64, p.n), make([]float64, p.n)
		for k := range p.k {
			x, right := a.at(batch, row, k), b.host[b.layout().at(batch, k, 0):]
			for col := range sums {
				term := x * right[col*b.ColStride]
				sums[col], bounds[col] = sums[col]+term, bounds[col]+math.Abs(term)*adding
			}
		}
		return sums, tabulate(p.n, func(col int) float64 { return bounds[col] + math.Abs(sums[col])*rounding })
	})
}

func TestMatMul(t *testing.T) {
	lesser.List(t)
	onEach(t, func(r rig) {
		cases := []productCase{
			{1, 1, 1, 1, 0, 0}, {1, 0, 3, 2, 0, 0}, {2, 3, 2, 0, 0, 0}, {1, 3, 1, 0, 0, 0}, {2, 131, 7, 37, 1, 0}, {2, 16, 24, 40, 8, 1},
			{1, 5, 3, 67, 0, 6}, {1, 520, 2, 3, 0, 1}, {2, 5, 1, 1032, 0, 0}, {2, 3, 1, 6152, 0, 0}, {1, 37, 1, 24, 0, 0}, {2, 19, 1, 4097, 1, 0}, {1, 1, 37, 29, 0, 0}, {1, 1, 3, 512, 8, 1},
		}
		if isGPU(r.dev.Info()) {
			cases = append(cases, productCase{3, 521, 613, 263, 1, 3}, productCase{1, 2304, 768, 1000, 0, 0}, productCase{1, 16, 520, 4104, 0, 1})
		}
		for _, p := range cases {
			checkProduct[gpu.Float16](r, p)
			if r.fast { // software drivers take seconds to compile each
				checkProduct[float32](r, p)
				checkProduct[gpu.BFloat16](r, p)
				checkProduct[float64](r, p)
			}
		}
	})
}

func TestProductsIntoWiderTypes(t *testing.T) {
	lesser.List(t)
	onEach(t, func(r rig) {
		if !r.fast && !*slow {
			r.Skip("software drivers take long to compile them")
		}
		cases := []productCase{{1, 1, 1, 1, 0, 0}, {2, 3, 2, 0, 0, 0}, {1, 131, 7, 37, 0, 2}, {2, 2, 3, 4097, 1, 1}, {1, 5, 1, 48, 0, 4}}
		if isGPU(r.dev.Info()) {
			cases = append(cases, productCase{1, 256, 384, 320, 0, 1}, productCase{1, 521, 613, 67, 0, 0}, productCase{2, 200, 304, 1008, 0, 6})
		}
		for _, p := range cases {
			checkProductBy(r, p, MatMulInt8)
			checkProductBy(r, p, MatMulFloat32[gpu.Float16])
			checkProductBy(r, p, MatMulFloat32[gpu.BFloat16])
			checkProductBy(r, p, MatMulFloat32[gpu.Float8E4M3])
			checkProductBy(r, p, MatMulFloat32[gpu.Float8E5M2])
		}
	})
}

// checkTilings runs each kernel that the device has room for on the matrices as they are, whole and in parts.
func checkTilings[C productResult, S productSum, T tileFactor](r rig, tilingsFor func(productModel, bool) []tiling[S, T]) {
	device := modelOf(r.dev.Info(), sizeOf[T]())
	tilings := tilingsFor(device, false)
	if device.turns && sizeOf[T]() == 2 {
		tilings = append(tilings, tilingsFor(device, true)...)
	}
	cases := []productCase{{2, 67, 43, 139, 5, 1}, {1, 9, 150, 70, 0, 4}}
	if isGPU(r.dev.Info()) {
		// Rows that end within 16 bytes, in each layout; rows that start anywhere; more groups than run at once.
		for turned := range 8 {
			cases = append(cases, productCase{2, 155, 299, 587, 5, turned})
		}
		cases = append(cases, productCase{1, 130, 259, 301, 0, 0}, productCase{1, 130, 259, 301, 0, 3}, productCase{150, 136, 80, 160, 0, 1})
	}
	for _, t := range tilings {
		if t.tileSize == largeTiles && !device.large {
			continue
		}
		for i, p := range cases {
			checkProductBy(r, p, func(q kiln.Queue, c Matrix[C], a, b Matrix[T]) error {
				j := start("test", q)
				multiplyInParts(j, t, max(t.cols-i%8*widthStep, widthStep), 1+i%3, c, a, b)
				return j.finish()
			})
		}
	}
}

func TestEveryTiling(t *testing.T) {
	lesser.List(t)
	onEach(t, func(r rig) {
		if r.brief() || r.form != formOfDevice(r.dev.Info()) {
			r.Skip("software drivers take long to compile them, and one form is enough")
		}
		checkTilings[gpu.Float16](r, realTilings[gpu.Float16])
		checkTilings[int32](r, byteTilings[int32, int8])
		if isGPU(r.dev.Info()) {
			checkTilings[float32](r, realTilings[gpu.BFloat16])
			checkTilings[float32](r, realTilings[float32])
			checkTilings[float64](r, doubleTilings)
		}
		if slices.Contains(r.dev.Info().Features, "wgmma") {
			checkTilings[float32](r, byteTilings[float32, gpu.Float8E4M3])
			checkTilings[float32](r, byteTilings[float32, gpu.Float8E5M2])
		}
	})
}

var formOfDevice = formOf

// checkPacked compares the copies of factors that lie in each way with the factors. A copy's rows may end in zeros.
func checkPacked[T tileFactor](r rig) {
	device := modelOf(r.dev.Info(), sizeOf[T]())
	for turned := range 4 {
		a, b := randomMatrix[T](r, 2, 35, 291, 0, turned&1 != 0), randomMatrix[T](r, 1+turned%2, 291, 19, 2, turned&2 != 0)
		j := start("test", r.dev)
		left, right := packed(j, device, a.Matrix, b.Matrix)
		for m, original := range map[Matrix[T]]*twin[T]{left: &a, right: &b} {
			got := download(r, m.Data)
			for i := range m.count() * m.Rows * m.Cols {
				batch, row, col, want := i/m.Cols/m.Rows, i/m.Cols%m.Rows, i%m.Cols, 0.0
				if row < original.Rows && col < original.Cols {
					want = original.at(batch, row, col)
				}
				if x := gpu.Convert[float64](got[m.layout().at(batch, row, col)]); x != want || m == original.Matrix {
					r.Fatalf("%T, turned %d: (%d, %d) of copy %d is %v, want %v", got, turned, row, col, batch, x, want)
				}
			}
		}
		r.must(j.finish())
	}
}

func TestPackedFactors(t *testing.T) {
	onEach(t, func(r rig) {
		if r.form != formOfDevice(r.dev.Info()) {
			r.Skip("one form is enough")
		}
		checkPacked[gpu.Float16](r)
		checkPacked[int8](r)
		checkPacked[float32](r)
	})
}

func TestLargeTilesLeaveVulkanOut(t *testing.T) {
	onEach(t, func(r rig) {
		if r.dev.Info().Driver != "vulkan" {
			r.Skip("other devices have the code")
		}
		c, a, j := randomMatrix[float32](r, 1, 2, 2, 0, false), randomMatrix[float32](r, 1, 2, 2, 0, false), start("test", r.dev)
		multiplyInParts(j, commonTilings[float32]()[0], largeSide, 1, c.Matrix, a.Matrix, a.Matrix)
		if err := j.finish(); !errors.Is(err, kiln.ErrUnsupported) || !strings.Contains(err.Error(), "shared memory (the limit is") {
			r.Errorf("got %v, want a refusal that gives the limit", err)
		}
	})
}

// These have several runs and bands, of which the last are short.
func TestPanelsThatPassTheCache(t *testing.T) {
	onEach(t, func(r rig) {
		if r.form != chunked || vectorLanes(r.dev.Info()) == 0 {
			r.Skip("only vector code has panels")
		}
		checkProduct[float32](r, productCase{2, 77, 101, 1701, 1, 0})
		checkProduct[float64](r, productCase{1, 53, 70, 1030, 0, 3})
	})
}

func TestMatMul4097(t *testing.T) {
	onEach(t, func(r rig) {
		if !isGPU(r.dev.Info()) || r.form == grouped && r.dev.Info().Driver == "cuda" {
			r.Skip("it needs a GPU, and one form is enough")
		}
		checkProduct[gpu.Float16](r, productCase{1, 4097, 4097, 4097, 0, 0})
	})
}

func TestBlocksOfOneBuffer(t *testing.T) {
	onEach(t, func(r rig) {
		data := upload(r, []float32{1, 2, 0, 3, 4, 0})
		a, c := Matrix[float32]{data, 2, 2, 3, 1, 1, 0}, Matrix[float32]{data.Slice(2, 6), 2, 1, 3, 1, 1, 0}
		r.must(MatMul(r.dev, c, a, RowMajor(data.Slice(0, 2), 2, 1)))
		same(r, "a column beside its factor", data, []float32{1, 2, 5, 3, 4, 11})
	})
}

func TestEmptyMatricesSuitAnyBatch(t *testing.T) {
	onEach(t, func(r rig) {
		three, none := RowMajor(alloc[gpu.Float16](r, 12), 2, 2), RowMajor(alloc[gpu.Float16](r, 5), 0, 2)
		r.must(errors.Join(MatMul(r.dev, none, none, three), Attention(r.dev, none, none, three, three, AttentionOptions{})))
		if !r.brief() {
			r.must(MatMul(r.dev, three, none.T(), none))
			same(r, "sums of nothing", three.Data, make([]gpu.Float16, 12))
		}
	})
}

func TestMatrixRefusals(t *testing.T) {
	dev := open(t, "cpu")
	data, err := kiln.Alloc[gpu.Float16](dev, 1028)
	if err != nil {
		t.Fatal(err)
	}
	defer data.Close()
	type matrix = Matrix[gpu.Float16]
	of := func(batch, rows, cols int) matrix { return RowMajor(data.Slice(0, batch*rows*cols), rows, cols) }
	m, none := of(1, 4, 4), AttentionOptions{}
	for want, err := range map[string]error{
		"does not give 4x4":     MatMul(dev, m, of(1, 4, 3), m),
		"batches of 2 and 1":    MatMul(dev, of(3, 4, 4), of(2, 4, 4), m),
		"b, 1 of 4x4, does no":  MatMul(dev, m, m, RowMajor(data.Slice(0, 15), 4, 4)),
		"a, 1 of 4x4, does no":  MatMul(dev, m, matrix{data, 4, 4, math.MaxInt, 1, 1, 0}, m),
		"negative":              MatMul(dev, m, m, matrix{data, 4, 4, -4, 1, 1, 0}),
		"overlap itself":        MatMul(dev, matrix{data, 4, 4, 3, 1, 1, 0}, m, m),
		"MatMulInt8: c, 1 of 1": MatMulInt8(dev, RowMajor[int32](nil, 1, 1), Matrix[int8]{Rows: 1}, Matrix[int8]{Cols: 1}),
		"do not give 4x4":       Attention(dev, m, m, of(1, 4, 3), m, none),
		"3 heads of queries":    Attention(dev, of(3, 4, 4), of(3, 4, 4), of(2, 4, 4), of(2, 4, 4), none),
		"the limit is 256":      Attention(dev, m, of(1, 4, 257), of(1, 4, 257), m, none),
		"not positive":          Attention(dev, m, m, m, m, AttentionOptions{Scale: -1}),
		"sees no key":           Attention(dev, m, m, of(1, 3, 4), of(1, 3, 4), AttentionOptions{Causal: true}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
