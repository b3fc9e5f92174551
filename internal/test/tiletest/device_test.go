package tiletest

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/lesser"
)

func onEachDevice(t *testing.T, test func(*testing.T, *kiln.Device)) {
	lesser.List(t)
	for _, info := range kiln.Devices() {
		t.Run(info.Name, func(t *testing.T) {
			dev, err := kiln.OpenDevice(info.Name)
			must(t, err)
			defer dev.Close()
			test(t, dev)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A form is a way to lay a matrix out. All but the first keep the fast copies away.
type form struct {
	name        string
	skip, align int // elements before the first, and what the stride is a multiple of
	byColumns   bool
}

var forms = []form{{"aligned", 0, 16, false}, {"tight", 0, 1, false}, {"offset", 1, 16, false}, {"columns", 0, 16, true}}

// gap is what lies between a matrix's elements. It spoils any result that it reaches.
const gap = -99

// host makes a matrix whose elements are value(row, col).
func host[T gpu.TileElement](f form, rows, cols int, value func(row, col int) float64) gpu.Matrix[T] {
	if f.byColumns {
		f.byColumns = false
		return host[T](f, cols, rows, func(col, row int) float64 { return value(row, col) }).T()
	}
	stride := (cols + f.align - 1) / f.align * f.align
	m := gpu.Matrix[T]{Data: slices.Repeat([]T{gpu.Convert[T](gap)}, rows*stride+1), Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}
	for i := range rows * cols {
		m.Data[i/cols*stride+i%cols] = gpu.Convert[T](value(i/cols, i%cols))
	}
	return m
}

func at[T gpu.TileElement](m gpu.Matrix[T], row, col int) float64 {
	if row >= m.Rows || col >= m.Cols {
		return 0
	}
	return gpu.Convert[float64](m.Data[row*m.RowStride+col*m.ColStride])
}

func upload[T any](t *testing.T, dev *kiln.Device, f form, m gpu.Matrix[T]) MatrixArg[T] {
	b, err := kiln.Upload(dev, append(make([]T, f.skip), m.Data...))
	must(t, err)
	return MatrixArg[T]{b.Slice(f.skip, b.Len()), m.Rows, m.Cols, m.RowStride, m.ColStride}
}

func blank[T gpu.TileElement](t *testing.T, dev *kiln.Device, f form, rows, cols int) MatrixArg[T] {
	return upload(t, dev, f, host[T](f, rows, cols, func(_, _ int) float64 { return gap }))
}

func expect[T gpu.TileElement](t *testing.T, what string, m MatrixArg[T], want func(row, col int) (value, bound float64)) {
	t.Helper()
	data, err := m.Data.Download()
	must(t, err)
	compare(t, what, gpu.Matrix[T]{Data: data, Rows: m.Rows, Cols: m.Cols, RowStride: m.RowStride, ColStride: m.ColStride}, want)
}

// compare holds each element to what want gives, within the bound that it gives. Gaps must be untouched.
func compare[T gpu.TileElement](t *testing.T, what string, m gpu.Matrix[T], want func(row, col int) (value, bound float64)) {
	t.Helper()
	data := m.Data
	for i := range m.Rows * m.Cols {
		row, col := i/m.Cols, i%m.Cols
		element := &data[row*m.RowStride+col*m.ColStride]
		if value, bound := want(row, col); !(math.Abs(gpu.Convert[float64](*element)-value) <= bound) {
			t.Errorf("%s, %dx%d: (%d, %d) is %v, want %v", what, m.Rows, m.Cols, row, col, *element, value)
			return
		}
		*element = gpu.Convert[T](gap)
	}
	if i := slices.IndexFunc(data, func(x T) bool { return x != gpu.Convert[T](gap) }); i >= 0 {
		t.Errorf("%s, %dx%d: element %d is outside the matrix, and was written", what, m.Rows, m.Cols, i)
	}
}

func noise(scale float64) func(_, _ int) float64 {
	r := rand.New(rand.NewPCG(1, uint64(scale)))
	return func(_, _ int) float64 { return scale * (2*r.Float64() - 1) }
}

// productOf gives a*b in float64, and the bound that docs/tiles.md states. Integers must be exact.
func productOf[T gpu.TileElement](a, b gpu.Matrix[T]) func(row, col int) (float64, float64) {
	_, exact := any(a).(gpu.Matrix[int8])
	return func(row, col int) (sum, size float64) {
		for k := range a.Cols {
			term := at(a, row, k) * at(b, k, col)
			sum, size = sum+term, size+math.Abs(term)
		}
		if exact {
			return sum, 0
		}
		return sum, size * float64(a.Cols) * 0x1p-23
	}
}

func groups(n, each int) int { return (n + each - 1) / each }

func testProduct[S, T gpu.TileElement](t *testing.T, rows, cols int, launch func(kiln.Queue, kiln.Grid, MatrixArg[S], MatrixArg[T], MatrixArg[T]) error) {
	onEachDevice(t, func(t *testing.T, dev *kiln.Device) {
		for _, size := range [][3]int{{1, 1, 1}, {3, 2, 0}, {64, 64, 320}, {67, 71, 13}, {80, 16, 80}, {2, 3, 4097}, {4097, 1, 2}, {3, 4097, 1}} {
			for _, f := range forms {
				m, n, k := size[0], size[1], size[2]
				a, b, out := host[T](f, m, k, noise(127)), host[T](f, k, n, noise(126)), blank[S](t, dev, f, m, n)
				must(t, launch(dev, kiln.Groups(groups(n, cols), groups(m, rows)), out, upload(t, dev, f, a), upload(t, dev, f, b)))
				expect(t, f.name, out, productOf(a, b))
			}
		}
	})
}

func TestFloat16Product(t *testing.T)        { testProduct(t, side, side, launchProductHalf) }
func TestBFloat16Product(t *testing.T)       { testProduct(t, side, side, launchProductBrainFlipped) }
func TestFloat32Product(t *testing.T)        { testProduct(t, 16, 32, launchProductSingle) }
func TestFloat32ProductFlipped(t *testing.T) { testProduct(t, 16, 32, launchProductSingleFlipped) }
func TestInt8Product(t *testing.T)           { testProduct(t, 16, 16, launchProductBytes) }

func TestInt8ProductOnUnits(t *testing.T) {
	testProduct(t, 32, 32, launchProductWholeBytes)
	testProduct(t, 16, 32, launchProductWholeBytesFlipped)
}

func whole(row, col int) float64 { return float64((row*31+col*17+row*col)%23 - 11) }

// exactly is for results that float32 holds without rounding.
func exactly(f func(row, col int) float64) func(row, col int) (float64, float64) {
	return func(row, col int) (float64, float64) { return f(row, col), 0 }
}

// chained is the kernel chain in float64.
func chained(a gpu.Matrix[gpu.Float16]) (result func(row, col int) float64, most, total []float64) {
	y := func(row, col int) float64 { return float64(row*3&7 - col&3) }
	var sum [side][side]float64
	most, total = slices.Repeat([]float64{math.Inf(-1)}, side), make([]float64, side)
	for n := range side * side {
		row, col := n/side, n%side
		for k := range side {
			sum[row][col] += y(row, k)*at(a, col, k) + at(a, k, row)*y(k, col)
		}
		most[row], total[col] = max(most[row], sum[row][col]), total[col]+sum[row][col]
	}
	return func(row, col int) float64 { return sum[row][col] - most[row] + total[col] }, most, total
}

var chainSizes = [][2]int{{side, side}, {37, 59}, {1, 1}, {4097, 61}}

func TestChain(t *testing.T) {
	onEachDevice(t, func(t *testing.T, dev *kiln.Device) {
		for i, size := range chainSizes {
			f := forms[i]
			a := host[gpu.Float16](f, size[0], size[1], whole)
			result, most, total := chained(a)
			out, column, row := blank[float32](t, dev, f, side-i, side), blank[float32](t, dev, f, side, 1), blank[float32](t, dev, f, 1, side)
			must(t, launchChain(dev, kiln.Groups(1), out, column, row, upload(t, dev, f, a)))
			expect(t, "result", out, exactly(result))
			expect(t, "maxima", column, exactly(func(row, _ int) float64 { return most[row] }))
			expect(t, "sums", row, exactly(func(_, col int) float64 { return total[col] }))
		}
	})
}

var biases = []int32{5, -70, 30, 900}

// reshaped is the kernel reshape in float64, and leastOf its second result.
func reshaped(a gpu.Matrix[int8]) func(row, col int) float64 {
	return func(row, col int) float64 { return 2*at(a, col, row) + float64(biases[col]) + float64(row) }
}

func leastOf(f func(row, col int) float64) func(_, i int) float64 {
	return func(_, i int) float64 { return min(f(i, 0), f(i, 1), f(i, 2), f(i, 3)) }
}

func TestReshapeAndFaults(t *testing.T) {
	onEachDevice(t, func(t *testing.T, dev *kiln.Device) {
		f := forms[1]
		a := host[int8](f, 3, 7, whole)
		bias, err := kiln.Upload(dev, biases)
		must(t, err)
		out, least, good := blank[int32](t, dev, f, 8, 4), blank[int32](t, dev, f, 1, 8), upload(t, dev, f, a)
		faults := func(text string, a MatrixArg[int8], bias *kiln.Buffer[int32]) {
			t.Helper()
			err := errors.Join(launchReshape(dev, kiln.Groups(1), out, least, a, bias), dev.Sync(t.Context()))
			if fault, ok := errors.AsType[*kiln.Fault](err); !ok || !strings.Contains(fault.Error(), text) || !strings.Contains(fault.Error(), "kernels_test.go") {
				t.Errorf("got %v, want a fault in the kernel that says %q", err, text)
			}
		}
		for _, bad := range [][4]int{{4, 7, 7, 1}, {3, 7, -7, 1}, {-1, 7, 7, 1}, {5, 1, 1 << 62, 1}, {3, 3, 1 << 62, 1 << 62}} {
			faults("matrix out of range", MatrixArg[int8]{good.Data, bad[0], bad[1], bad[2], bad[3]}, bias)
		}
		faults("index out of range [3] with length 3", good, bias.Slice(0, 3))

		must(t, launchReshape(dev, kiln.Groups(1), out, least, good, bias))
		expect(t, "result", out, exactly(reshaped(a)))
		expect(t, "minima", least, exactly(leastOf(reshaped(a))))
	})
}
