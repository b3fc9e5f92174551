package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

func init() {
	registerSized("sort", 1<<26, timeSort)
	registerSized("topk", 1<<26, timeTopK)
}

// timeSort has every contestant copy the unsorted keys first, since it sorts them in place.
func timeSort(w *workload) {
	xs := tabulate(w.n, noise)
	x, keys := input(w, xs), zeros[uint32](w, w.n)
	w.run(contest{name: "copy and sort", bytes: 4,
		kiln:  func() error { return cmp.Or(launchCopyWords(w.dev, w.n, keys, x), algo.Sort(w.dev, keys)) },
		check: func() error { return checkSorted(keys, xs) }})
	if w.onCPU() {
		own := make([]uint32, w.n)
		w.beside("copy and sort", "slices.Sort", func() error {
			copy(own, xs)
			slices.Sort(own)
			return nil
		})
	}
	places, values := input(w, tabulate(w.n, func(i int) uint32 { return uint32(i) })), zeros[uint32](w, w.n)
	w.run(contest{name: "copy and sort pairs", bytes: 8, kiln: func() error {
		return cmp.Or(launchCopyWords(w.dev, w.n, keys, x), launchCopyWords(w.dev, w.n, values, places), algo.SortPairs(w.dev, keys, values))
	}, check: func() error {
		from, err := values.Download()
		if err != nil {
			return err
		}
		return cmp.Or(checkSorted(keys, xs), expect(w.trial, keys, func(i int) uint32 { return xs[int(from[i])%w.n] }))
	}})
}

// checkSorted compares the sums of a hash, which takes far less time than sorting again.
func checkSorted(keys *kiln.Buffer[uint32], unsorted []uint32) error {
	got, err := keys.Download()
	var difference uint64
	for i, v := range got {
		difference += algo.RandomAt(0, int(v)) - algo.RandomAt(0, int(unsorted[i]))
	}
	if err == nil && (difference != 0 || !slices.IsSorted(got)) {
		return errors.New("WRONG RESULT: the keys are out of order, or are other keys")
	}
	return err
}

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
