package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

func init() { registerSized("sort", 1<<26, timeSort) }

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
