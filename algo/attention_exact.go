package algo

import (
	"math"

	"github.com/gokiln/kiln/gpu"
)

// exactColumns is how many columns of a row attendExactly sums at a time.
const exactColumns = 8

// attendExactly has one thread compute some columns of a row in float64. It is for the rare rows that
// float32 cannot get right, so it is plain and slow. It takes every step'th piece of the row, from piece on.
func attendExactly[T Half](out, q, k, v gpu.Matrix[T], scale float32, causal bool, row, piece, step int) {
	at := func(m gpu.Matrix[T], row, col int) float64 {
		return gpu.Convert[float64](m.Data[row*m.RowStride+col*m.ColStride])
	}
	seen := k.Rows
	if causal {
		seen += row + 1 - q.Rows
	}
	for first := piece * exactColumns; first < out.Cols; first += step * exactColumns {
		var sums [exactColumns]float64
		peak, total := -math.MaxFloat64, 0.0
		for key := 0; key < seen && !math.IsNaN(total); key++ {
			score := 0.0
			for d := range q.Cols {
				score += at(q, row, d) * at(k, key, d)
			}
			// Whichever of the new key and the old ones is the better gets a factor of exactly 1.
			weight, decay := math.Exp(-math.Abs(score-peak)*float64(scale)), 1.0
			if score > peak {
				peak, weight, decay = score, 1, weight
			}
			if math.IsInf(score, 1) {
				weight = math.NaN() // as in Softmax
			}
			total = total*decay + weight
			for i := range sums {
				sums[i] = sums[i]*decay + weight*at(v, key, min(first+i, v.Cols-1))
			}
		}
		for i, sum := range sums {
			if first+i < out.Cols {
				out.Data[row*out.RowStride+(first+i)*out.ColStride] = gpu.Convert[T](sum / total)
			}
		}
	}
}
