package grad

import (
	"math"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/kilntest"
)

const (
	rows, cols = 3, 10
	cells      = rows * cols
)

// algorithms each take up to two matrices and give one.
func algorithms[T algo.Real]() map[string]func(s *kiln.Scope, y, x *kiln.Buffer[T]) {
	type buffer = *kiln.Buffer[T]
	first := func(x buffer) buffer { return x.Slice(0, cells) }
	row := func(x buffer, i int) buffer { return x.Slice(cells+i*cols, cells+(i+1)*cols) }
	return map[string]func(s *kiln.Scope, y, x buffer){
		"Sum":           func(s *kiln.Scope, y, x buffer) { algo.Sum(s, y.Slice(1, 2), first(x)) },
		"Dot":           func(s *kiln.Scope, y, x buffer) { algo.Dot(s, y.Slice(0, 1), first(x), x.Slice(5, 5+cells)) },
		"InclusiveScan": func(s *kiln.Scope, y, x buffer) { algo.InclusiveScan(s, y, first(x)) },
		"ExclusiveScan": func(s *kiln.Scope, y, x buffer) { kiln.Copy(s, y, first(x)); algo.ExclusiveScan(s, y, y) },
		"Transpose":     func(s *kiln.Scope, y, x buffer) { algo.Transpose(s, y, first(x), cols) },
		"Softmax":       func(s *kiln.Scope, y, x buffer) { kiln.Copy(s, y, first(x)); algo.Softmax(s, y, y, cols) },
		"LayerNorm":     func(s *kiln.Scope, y, x buffer) { algo.LayerNorm(s, y, first(x), row(x, 0), row(x, 1), cols, 1e-3) },
		"RMSNorm":       func(s *kiln.Scope, y, x buffer) { algo.RMSNorm(s, y, first(x), nil, cols, 1e-3) },
		"MatMul": func(s *kiln.Scope, y, x buffer) {
			algo.MatMul(s, algo.RowMajor(y, rows, cols), algo.RowMajor(x.Slice(0, rows*rows), rows, rows).T(), algo.RowMajor(x.Slice(4, 4+cells), rows, cols))
		},
		"MatMul with gaps and a shared factor": func(s *kiln.Scope, y, x buffer) {
			kiln.Copy(s, y, first(x))
			c := algo.Matrix[T]{Data: y, Rows: 2, Cols: 3, RowStride: 5, ColStride: 1, Batch: 2, BatchStride: 12}
			a := algo.Matrix[T]{Data: x, Rows: 2, Cols: 4, RowStride: 3, ColStride: 1, Batch: 2, BatchStride: 9}
			algo.MatMul(s, c, a, algo.RowMajor(x.Slice(cells, cells+12), 4, 3))
		},
	}
}

func TestAlgorithms(t *testing.T) {
	for name, work := range algorithms[float32]() {
		check(t, name, 2*cells, cells, work)
	}
}

// Differences are too coarse for small floats, so their gradients must be near those of float32.
func TestAlgorithmsOnSmallFloats(t *testing.T) {
	t.Run("Float16", func(t *testing.T) { compareWithFloat32[gpu.Float16](t, 0.01) })
	t.Run("BFloat16", func(t *testing.T) { compareWithFloat32[gpu.BFloat16](t, 0.08) })
}

func gradientIn[T algo.Real](t *testing.T, dev *kiln.Device, name string) []float32 {
	got, err := gradientAt(t, dev, numbers[float32](2*cells, 1), weighted(cells, func(s *kiln.Scope, y, x singles) {
		narrowX, narrowY := kiln.Temp[T](s, x.Len()), kiln.Temp[T](s, y.Len())
		kiln.Clear(s, narrowY)
		launchNarrowAll(s, x.Len(), narrowX, x)
		algorithms[T]()[name](s, narrowY, narrowX)
		launchWidenAll(s, y.Len(), y, narrowY)
	}))
	kilntest.Must(t, err)
	return got
}

func compareWithFloat32[T algo.Real](t *testing.T, tolerance float64) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		for name := range algorithms[T]() {
			got, want := gradientIn[T](t, dev, name), gradientIn[float32](t, dev, name)
			var apart, length float64
			for i := range want {
				apart, length = math.Hypot(apart, float64(got[i]-want[i])), math.Hypot(length, float64(want[i]))
			}
			if !(apart < tolerance*length) {
				t.Errorf("%s: got %v, want %v", name, got, want)
			}
		}
	})
}
