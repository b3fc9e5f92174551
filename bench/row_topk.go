package main

import (
	"fmt"
	"slices"

	"github.com/gokiln/kiln/algo"
)

func init() { registerSized("topk", 1<<26, timeTopK) }

// timeTopK has rows as long as a language model's vocabulary, and rows of a few thousand.
func timeTopK(w *workload) {
	const k = 50
	xs := tabulate(w.n, spread)
	x := input(w, xs)
	for _, cols := range []int{1 << 16, 1 << 12} {
		rows := w.n / cols
		values, indices := zeros[float32](w, rows*k), zeros[int](w, rows*k)
		w.run(contest{name: fmt.Sprintf("top %d of %d", k, cols), bytes: 4,
			kiln: func() error { return algo.TopK(w.dev, values, indices, x, cols, k) },
			check: func() error {
				want := slices.Sorted(slices.Values(xs[w.n-cols:]))
				return expect(w.trial, values.Slice((rows-1)*k, rows*k), func(i int) float32 { return want[cols-1-i] })
			}})
	}
}
