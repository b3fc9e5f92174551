package algo

import (
	"math"

	"github.com/gokiln/kiln/gpu"
)

// attendExactly computes again, in float64, each row that the tiles left as NaN. Such rows are
// rare, so it is plain and slow, and usually finds nothing to do. A group has maxHead threads: they
// look at that many rows, and then each takes one column of every row that they found.
//
//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func attendExactly[T Half](t gpu.Thread, out, q, k, v []T, p attentionPlan) {
	doubtful, count := gpu.Shared[[maxHead]int32](t), gpu.Shared[uint32](t)
	head, first, me := t.Group().Y, t.Group().X*maxHead, t.Local().X
	if first+me < p.out.rows && math.IsNaN(gpu.Convert[float64](out[p.out.at(head, first+me, 0)])) {
		doubtful[gpu.AtomicAdd(count, 1)] = int32(me)
	}
	t.Barrier()
	for i := range gpu.Uniform(t, *count) {
		row := first + int(gpu.Uniform(t, doubtful[i]))
		result := attendColumn(t, q, k, v, p, head, row)
		if me < p.out.cols {
			out[p.out.at(head, row, me)] = gpu.Convert[T](result)
		}
	}
}

// attendColumn returns the thread's column of one row of the result. In each round every thread
// scores one key, and then weighs its own column of all those keys' values.
func attendColumn[T Half](t gpu.Thread, q, k, v []T, p attentionPlan, head, row int) float64 {
	scores, weights := gpu.Shared[[maxHead]float64](t), gpu.Shared[[maxHead]float64](t)
	shared, me := p.keyHead(head), t.Local().X
	column, seen := min(me, p.value.cols-1), p.key.rows
	if p.causal {
		seen += row + 1 - p.query.rows
	}
	peak, total, sum := -math.MaxFloat64, 0.0, 0.0
	for first := 0; first < seen; first += maxHead {
		keys, score := min(seen-first, maxHead), 0.0
		for d := range p.query.cols {
			score += gpu.Convert[float64](q[p.query.at(head, row, d)]) * gpu.Convert[float64](k[p.key.at(shared, first+min(me, keys-1), d)])
		}
		scores[me] = score
		t.Barrier()

		next := peak
		for _, score := range scores[:keys] {
			next = max(next, score)
		}
		// The scale comes after the subtraction, so that the best key's weight is exactly 1.
		weights[me] = math.Exp((score - next) * float64(p.scale))
		decay := math.Exp((peak - next) * float64(p.scale))
		peak, total, sum = next, total*decay, sum*decay
		t.Barrier()

		for key, weight := range weights[:keys] {
			total += weight
			sum += weight * gpu.Convert[float64](v[p.value.at(shared, first+key, column)])
		}
	}
	return sum / total
}
