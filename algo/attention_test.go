package algo

import (
	"math"
	"slices"
	"testing"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/lesser"
)

type attentionCase struct {
	heads, keyHeads, queries, keys, dim, valueDim int
	AttentionOptions
}

func checkAttention[T Half](r rig, p attentionCase) {
	q, out := randomMatrix[T](r, p.heads, p.queries, p.dim, 0, false), randomMatrix[T](r, p.heads, p.queries, p.valueDim, 8, false)
	k, v := randomMatrix[T](r, p.keyHeads, p.keys, p.dim, 8, false), randomMatrix[T](r, p.keyHeads, p.keys, p.valueDim, 0, p.keys == 37)
	r.must(Attention(r.dev, out.Matrix, q.Matrix, k.Matrix, v.Matrix, p.AttentionOptions))
	scale := float64(p.Scale)
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(p.dim))
	}
	out.expectRows(r, 1+p.queries*p.keys>>16, func(head, row int) ([]float64, []float64) {
		shared, seen := head*p.keyHeads/p.heads, p.keys
		if p.Causal {
			seen = row + 1 + p.keys - p.queries
		}
		scores := tabulate(seen, func(key int) (score float64) {
			keyRow := k.host[k.layout().at(shared, key, 0):]
			for d, x := range q.host[q.layout().at(head, row, 0):][:p.dim] {
				score += scale * x * keyRow[d]
			}
			return score
		})
		sums, total, peak := make([]float64, p.valueDim), 0.0, slices.Max(scores)
		for key, score := range scores {
			weight := math.Exp(score - peak)
			total += weight
			valueRow := v.host[v.layout().at(shared, key, 0):]
			for d := range sums {
				sums[d] += weight * valueRow[d*v.ColStride]
			}
		}
		// Values are below 1, and rounding touches the weights and the result.
		return tabulate(p.valueDim, func(d int) float64 { return sums[d] / total }), slices.Repeat([]float64{2 * roundoff[T]()}, p.valueDim)
	})
}

func TestAttention(t *testing.T) {
	lesser.List(t)
	causal, sharp := AttentionOptions{Causal: true}, AttentionOptions{Scale: 20}
	onEach(t, func(r rig) {
		cases := []attentionCase{
			{1, 1, 1, 1, 1, 1, causal}, {4, 2, 5, 37, 13, 7, causal}, {1, 1, 67, 67, 64, 64, causal},
			{2, 1, 3, 48, 128, 128, AttentionOptions{}}, {1, 1, 33, 131, 40, 72, sharp},
		}
		if isGPU(r.dev.Info()) {
			cases = append(cases, attentionCase{2, 2, 4097, 4097, 64, 64, causal}, attentionCase{1, 1, 300, 4097, 128, 128, sharp},
				attentionCase{2, 1, 521, 613, 128, 128, causal})
		}
		for _, p := range cases {
			if checkAttention[gpu.Float16](r, p); r.fast {
				checkAttention[gpu.BFloat16](r, p)
			}
		}
	})
}
