package calls

import (
	"testing"

	"github.com/gokiln/kiln/algo"
)

func TestSparseMatVec(t *testing.T) {
	onEach(t, func(r *rig) {
		small := func(int) float64 { return float64(r.rand.IntN(9) - 4) }
		xs := tabulate(77, small)
		multiply := func(offsets []int32) {
			n := int(offsets[len(offsets)-1])
			values, columns := tabulate(n, small), tabulate(n, func(int) int32 { return r.rand.Int32N(77) })
			want := tabulate(len(offsets)-1, func(row int) (sum float64) {
				for k := offsets[row]; k < offsets[row+1]; k++ {
					sum += values[k] * xs[columns[k]]
				}
				return sum
			})
			y := alloc[float64](r, len(want))
			m := algo.CSR[float64, int32]{Offsets: upload(r, offsets), Columns: upload(r, columns), Values: upload(r, values)}
			r.must(algo.SparseMatVec(r.dev, y, m, upload(r, xs)))
			same(r, "SparseMatVec", y, want)
		}
		r.eachLength(2048, 2048, func(n int) { multiply(r.offsets(n)) })
		r.eachLength(256, 256, func(rows int) {
			// Short rows, and one that spans several tiles.
			multiply(tabulate(rows+1, func(row int) int32 { return int32(3*row + 7000*min(row/20, 1)) }))
		})
		m := algo.CSR[float64, int32]{Offsets: upload(r, []int32{0, 1}), Columns: upload(r, []int32{77}), Values: upload(r, []float64{1})}
		r.faults(algo.SparseMatVec(r.dev, spare[float64](r, 1), m, upload(r, xs)), "index out of range [77]")
		m.Offsets = upload(r, []int32{0, 0})
		r.faults(algo.SparseMatVec(r.dev, spare[float64](r, 1), m, upload(r, xs)), "end with 0")
	})
}
