package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

// attended returns element i of the result, where queries, keys and values of n elements each follow each other in signal.
func attended(i, n, tokens, dim int, causal bool) float64 {
	first, seen := i/(tokens*dim)*tokens, tokens
	if causal {
		seen = i/dim - first + 1
	}
	var sum, total float64
	for key := first; key < first+seen; key++ {
		var score float64
		for d := range dim {
			score += signal(i/dim*dim+d) * signal(n+key*dim+d)
		}
		weight := math.Exp(score / math.Sqrt(float64(dim)))
		sum, total = sum+weight*signal(2*n+key*dim+i%dim), total+weight
	}
	return sum / total
}

func attention(t *trial, dim int) error {
	tokens, heads := t.size(4096, 128), t.size(32, 2)
	n := heads * tokens * dim
	all, errIn := noisy[gpu.Float16](t, 0, 3*n)
	out, errOut := kiln.Alloc[gpu.Float16](t.dev, n)
	err := errors.Join(errIn, errOut)
	part := func(i int) algo.Matrix[gpu.Float16] { return algo.RowMajor(all.Slice(i*n, (i+1)*n), tokens, dim) }
	for i, name := range []string{"attention", "causal attention"} {
		if err != nil {
			break
		}
		causal := i == 1
		l := line{key: fmt.Sprint(name, " ", dim), title: fmt.Sprintf("%s, %d tokens, %d heads of %d", name, tokens, heads, dim),
			work: 4 * float64(n) * float64(tokens) / float64(1+i), unit: "GFLOP/s"}
		err = t.measure(l, func() error {
			return algo.Attention(t.dev, algo.RowMajor(out, tokens, dim), part(0), part(1), part(2), algo.AttentionOptions{Causal: causal})
		}, func(int) error {
			return expectSamples(out, 2e-4, func(i int) float64 { return attended(i, n, tokens, dim, causal) })
		})
	}
	return err
}

func init() {
	register("attention", func(t *trial) error { return errors.Join(attention(t, 64), attention(t, 128)) })
}
