package main

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

// Reduce and SortFunc on structs of 16 bytes. Their twins are in peers/data_library.cu.

func init() {
	registerSized("reducefunc", 1<<26, timeReduceFunc)
	registerSizes("sortfunc", 1<<25, 1<<20, smallSize, timeSortFunc)
}

// A summary describes some numbers. Merging them is commutative, which CUB needs and Kiln does not.
type summary struct {
	sum         int64
	least, most int32
}

func mergeSummaries(a, b summary) summary {
	return summary{a.sum + b.sum, min(a.least, b.least), max(a.most, b.most)}
}

func timeReduceFunc(w *workload) {
	const name = "Reduce, structs of 16 bytes"
	xs := tabulate(w.n, func(i int) summary { return summary{int64(noise(i)), int32(noise(i)), int32(mix(i))} })
	none := summary{0, math.MaxInt32, math.MinInt32}
	x, result, want := input(w, xs), zeros[summary](w, 1), []summary{none}
	plain := func() error {
		total := none
		for _, v := range xs {
			total = mergeSummaries(total, v)
		}
		want[0] = total
		return nil
	}
	plain()
	w.besideTwin(w.line(name, 16), problem{
		func() error { return algo.Reduce(w.dev, result, x, none, mergeSummaries) },
		[]any{w.n, x, result},
		func() error { return expectAll(w, result, want) },
	}, twin{"data_library.cu", "reduce", "CUB"})
	if w.onCPU() {
		w.beside(name, "plain Go", plain)
	}
}

// A ticket is sorted by its owner and then its day, and remembers where it was.
type ticket struct {
	owner, day uint32
	place      int
}

func ticketAt(i int) ticket { return ticket{noise(i) >> 12, uint32(mix(i) % 16), i} }

func byOwnerAndDay(a, b ticket) int {
	if a.owner != b.owner {
		return cmp.Compare(a.owner, b.owner)
	}
	return cmp.Compare(a.day, b.day)
}

func timeSortFunc(w *workload) {
	const name = "copy and SortFunc, structs of 16 bytes"
	xs := tabulate(w.n, ticketAt)
	x, sorted := input(w, xs), zeros[ticket](w, w.n)
	w.besideTwin(w.line(name, 16), problem{
		func() error { return cmp.Or(kiln.Copy(w.dev, sorted, x), algo.SortFunc(w.dev, sorted, byOwnerAndDay)) },
		[]any{w.n, x, sorted},
		func() error { return checkTickets(sorted) },
	}, twin{"data_library.cu", "sort", "CUB"})
	if w.onCPU() {
		var own []ticket
		w.beside(name, "slices.SortFunc", func() error { // which is not stable, but much the faster
			own = append(own[:0], xs...)
			slices.SortFunc(own, byOwnerAndDay)
			return nil
		})
	}
}

// checkTickets requires genuine tickets in a strictly rising order, which leaves only the stable sort.
func checkTickets(sorted *kiln.Buffer[ticket]) error {
	got, err := sorted.Download()
	for i, v := range got {
		rises := i == 0 || cmp.Or(byOwnerAndDay(got[i-1], v), got[i-1].place-v.place) < 0
		if !rises || uint(v.place) >= uint(len(got)) || v != ticketAt(v.place) {
			return errors.New("WRONG RESULT: the structs are out of order, or are other structs")
		}
	}
	return err
}
