package tiletest

import (
	"math"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// sweepSizes has the rows of q, those of k and v, and the columns of all three. Each goes with one form.
var sweepSizes = [][3]int{{67, 96, 16}, {1, 1, 1}, {4097, 3, 7}, {5, 4097, 13}}

// sweepInputs are small whole numbers, so that float32 holds each sum.
func sweepInputs(f form, size [3]int) (q, k, v gpu.Matrix[gpu.Float16]) {
	small := func(seed int) func(row, col int) float64 {
		return func(row, col int) float64 { return math.Trunc(whole(row+seed, col+row/23) / 4) }
	}
	return host[gpu.Float16](f, size[0], size[2], small(0)), host[gpu.Float16](f, size[1], size[2], small(5)), host[gpu.Float16](f, size[1], size[2], small(9))
}

// swept is the kernel sweep in float64.
func swept(q, k, v gpu.Matrix[gpu.Float16]) (out, summary func(row, col int) (float64, float64)) {
	sums, summaries := make([][sweepDepth]float64, q.Rows), make([][3]float64, q.Rows)
	for row := range q.Rows {
		least, most, total := 1000.0, -1000.0, 0.0
		for first := 0; first < k.Rows; first += sweepCols {
			var block [sweepCols]float64
			peak := math.Inf(-1)
			for i := range block {
				for d := range sweepDepth {
					block[i] += at(q, row, d) * at(k, first+i, d)
				}
				least, peak, total = min(least, block[i]), max(peak, block[i]), total+block[i]
			}
			for n := range sweepCols * sweepDepth {
				i, d := n/sweepDepth, n%sweepDepth
				sums[row][d] -= (block[i] - peak) * at(v, first+i, d)
			}
			most = max(most, peak)
		}
		summaries[row] = [3]float64{least, most, total}
	}
	return exactly(func(row, col int) float64 { return sums[row][col] }), exactly(func(row, col int) float64 { return summaries[row][col] })
}

func TestSweep(t *testing.T) {
	onEachDevice(t, func(t *testing.T, dev *kiln.Device) {
		for i, size := range sweepSizes {
			f := forms[i]
			q, k, v := sweepInputs(f, size)
			out, summary := blank[float32](t, dev, f, q.Rows, v.Cols), blank[float32](t, dev, f, q.Rows, 3)
			must(t, launchSweep(dev, kiln.Groups(groups(q.Rows, sweepRows)), out, summary, upload(t, dev, f, q), upload(t, dev, f, k), upload(t, dev, f, v)))
			wantOut, wantSummary := swept(q, k, v)
			expect(t, "result", out, wantOut)
			expect(t, "summary", summary, wantSummary)
		}
	})
}
