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
type twin[T Real] struct {
	Matrix[T]
	host []float64
}

// randomMatrix makes a batch with pad elements after each row, or after each column if it is turned.
func randomMatrix[T Real](r rig, batch, rows, cols, pad int, turned bool) twin[T] {
	if turned {
		m := randomMatrix[T](r, batch, cols, rows, pad, false)
		return twin[T]{m.T(), m.host}
	}
	values := tabulate(batch*rows*(cols+pad), func(int) T { return gpu.Convert[T](2*r.rand.Float32() - 1) })
	data, err := kiln.Upload(r.dev, values)
	r.must(err)
	r.Cleanup(func() { r.must(data.Close()) })
	m := RowMajor(data, rows, cols+pad)
	m.Cols, m.Batch = cols, batch
	return twin[T]{m, tabulate(len(values), func(i int) float64 { return gpu.Convert[float64](values[i]) })}
}

func (m twin[T]) at(batch, row, col int) float64 { return m.host[m.layout().at(batch, row, col)] }

// roundoff is the most by which rounding to T changes a number, relative to it.
func roundoff[T Real]() float64 {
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

func checkProduct[T Real](r rig, p productCase) {
	c := randomMatrix[T](r, p.batch, p.m, p.n, p.pad, p.turned&4 != 0)
	a, b := randomMatrix[T](r, p.batch, p.m, p.k, p.pad, p.turned&2 != 0), randomMatrix[T](r, 1+p.pad%2*(p.batch-1), p.k, p.n, p.pad, p.turned&1 != 0)
	r.must(MatMul(r.dev, c.Matrix, a.Matrix, b.Matrix))
	rounding := roundoff[T]()
	c.expectRows(r, 1+p.m*p.n*p.k>>26, func(batch, row int) ([]float64, []float64) {
		sums, bounds := make([]float64, p.n), make([]float64, p.n)
		for k := range p.k {
			x, right := a.at(batch, row, k), b.host[b.layout().at(batch, k, 0):]
			for col := range sums {
				term := x * right[col*b.ColStride]
				sums[col], bounds[col] = sums[col]+term, bounds[col]+math.Abs(term)*float64(p.k)*0x1p-23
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
		tilings := []int{smallCols}
		if isGPU(r.dev.Info()) {
			cases = append(cases, productCase{3, 521, 613, 263, 1, 3}, productCase{1, 2304, 768, 1000, 0, 0})
		}
		if slices.Contains(r.dev.Info().Features, "mma") {
			tilings = []int{smallCols, largeCols}
		}
		for _, cols := range tilings {
			forceTiles(r, r.dev, cols)
			for _, p := range cases {
				checkProduct[gpu.Float16](r, p)
				if r.fast { // software drivers take seconds to compile each
					checkProduct[float32](r, p)
					checkProduct[gpu.BFloat16](r, p)
				}
			}
		}
	})
}

func TestMatMulInt8(t *testing.T) {
	lesser.List(t)
	onEach(t, func(r rig) {
		if r.brief() {
			r.Skip("software Vulkan takes long to compile it")
		}
		random := func(rows, cols int, turned bool) (Matrix[int8], []int8) {
			values := tabulate(rows*cols, func(int) int8 { return int8(r.rand.Int32()) })
			data, err := kiln.Upload(r.dev, values)
			r.must(err)
			if r.Cleanup(func() { data.Close() }); turned {
				return RowMajor(data, cols, rows).T(), values
			}
			return RowMajor(data, rows, cols), values
		}
		sizes := [][3]int{{1, 1, 1}, {131, 7, 37}, {2, 3, 4097}}
		if isGPU(r.dev.Info()) {
			sizes = append(sizes, [3]int{256, 384, 320}, [3]int{521, 613, 67})
		}
		for i, size := range sizes {
			m, n, depth := size[0], size[1], size[2]
			a, as := random(m, depth, i == 1)
			b, bs := random(depth, n, i%2 == 0)
			c, err := kiln.Alloc[int32](r.dev, m*n)
			r.must(err)
			r.Cleanup(func() { c.Close() })
			r.must(MatMulInt8(r.dev, RowMajor(c, m, n), a, b))
			for at, got := range download(r, c) {
				var want int32
				for k := range depth {
					want += int32(as[a.layout().at(0, at/n, k)]) * int32(bs[b.layout().at(0, k, at%n)])
				}
				if got != want {
					r.Fatalf("%v: (%d, %d) is %d, want %d", size, at/n, at%n, got, want)
				}
			}
		}
	})
}

func TestLargeTilesLeaveVulkanOut(t *testing.T) {
	onEach(t, func(r rig) {
		if r.dev.Info().Driver != "vulkan" {
			r.Skip("other devices have the code")
		}
		forceTiles(r, r.dev, largeCols)
		c, a := randomMatrix[float32](r, 1, 2, 2, 0, false), randomMatrix[float32](r, 1, 2, 2, 0, false)
		if err := MatMul(r.dev, c.Matrix, a.Matrix, a.Matrix); !errors.Is(err, kiln.ErrUnsupported) || !strings.Contains(err.Error(), "shared memory (the limit is") {
			r.Errorf("got %v, want a refusal that gives the limit", err)
		}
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
	data, err := kiln.Alloc[gpu.Float16](dev, 600)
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
