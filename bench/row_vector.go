package main

import (
	"slices"

	"github.com/gokiln/kiln/algo"
)

func init() {
	registerSized("dot", 1<<28, timeDot)
	registerSized("compact", 1<<28, timeCompact)
	registerSized("histogram", 1<<30, timeHistogram)
}

// timeDot adds small whole numbers that nearly cancel, so every order gives the same sum.
func timeDot(w *workload) {
	xs := tabulate(w.n, func(i int) float32 { return float32(mix(i)%3 - 1) })
	ys := tabulate(w.n, func(i int) float32 { return float32(i%5 - 2) })
	xs[w.n/3] = 9
	x, y, total, index := input(w, xs), input(w, ys), zeros[float32](w, 1), zeros[int](w, 1)
	var want float32
	check := func() error { return expectAll(w, total, []float32{want}) }
	w.run(contest{"dot", 8, func() error { return algo.Dot(w.dev, total, x, y) }, func() {
		var sum float32
		for i, v := range xs {
			sum += v * ys[i]
		}
		want = sum
	}, check})
	w.run(contest{"argmax", 4, func() error { return algo.ArgMax(w.dev, index, x) }, func() { want = slices.Max(xs) },
		func() error { return expectAll(w, index, []int{slices.Index(xs, want)}) }})
}

// timeCompact keeps half, at random.
func timeCompact(w *workload) {
	xs, keeps := tabulate(w.n, noise), tabulate(w.n, func(i int) bool { return mix(i)&1 != 0 })
	x, keep, kept, count := input(w, xs), input(w, keeps), zeros[uint32](w, w.n), zeros[int](w, 1)
	want := make([]uint32, 0, w.n)
	w.run(contest{"compaction", 7, func() error { return algo.Compact(w.dev, kept, count, x, keep) }, func() {
		out := want[:0]
		for i, v := range xs {
			if keeps[i] {
				out = append(out, v)
			}
		}
		want = out
	}, func() error {
		if err := expectAll(w, count, []int{len(want)}); err != nil {
			return err
		}
		return expectAll(w, kept.Slice(0, len(want)), want)
	}})
}

func timeHistogram(w *workload) {
	xs := tabulate(w.n, func(i int) uint8 { return uint8(mix(i)) })
	x, counts := input(w, xs), zeros[int](w, 256)
	var want [256]int
	w.run(contest{"histogram of bytes", 1, func() error { return algo.Histogram(w.dev, counts, x, 0, 1) }, func() {
		clear(want[:])
		for _, v := range xs {
			want[v]++
		}
	}, func() error { return expectAll(w, counts, want[:]) }})
}
