package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

// Sums, scans and sorts of 32 and 64 bits. Their twins are in peers/cub_library.cu.

func init() {
	registerSized("sum", 1<<28, timeSum[float32])
	registerSized("sum64", 1<<27, timeSum[float64])
	registerSized("scan", 1<<28, timeScan[uint32])
	registerSized("scan64", 1<<27, timeScan[uint64])
	registerSized("sort", 1<<26, timeSort[uint32])
	registerSized("sort64", 1<<25, timeSort[uint64])
}

// besideCUB times a primitive on elements of type T, of which it must move so many for each, and CUB's function of that name.
// Its peer on the CPU is plain Go.
func besideCUB[T any](w *workload, name, function string, moved int, p problem, plain func()) {
	size := binary.Size(*new(T))
	if size == 8 {
		name += ", 64 bits"
	}
	l := w.line(name, float64(moved*size))
	if w.n > smallSize {
		l.suite = "sums, scans and sorts"
	}
	w.besideTwin(l, p, twin{"cub_library.cu", fmt.Sprint(function, 8*size), "CUB"})
	if w.onCPU() && plain != nil {
		w.beside(name, "plain Go", func() error { plain(); return nil })
	}
}

// timeSum adds small whole numbers that nearly cancel, so every order gives the same sum.
func timeSum[T float32 | float64](w *workload) {
	xs := tabulate(w.n, func(i int) T { return T(mix(i)%3 - 1) })
	x, total, want := input(w, xs), zeros[T](w, 1), []T{0}
	plain := func() {
		var sum T
		for _, v := range xs {
			sum += v
		}
		want[0] = sum
	}
	plain()
	besideCUB[T](w, "sum", "sum", 1, problem{
		func() error { return algo.Sum(w.dev, total, x) },
		[]any{w.n, x, total},
		func() error { return expectAll(w, total, want) },
	}, plain)
}

// wideNoise gives as many bits as T has.
func wideNoise[T uint32 | uint64](i int) T { return T(uint64(noise(i^1<<29))<<32 | uint64(noise(i))) }

func timeScan[T uint32 | uint64](w *workload) {
	xs, want := tabulate(w.n, wideNoise[T]), make([]T, w.n)
	x, sums := input(w, xs), zeros[T](w, w.n)
	plain := func() {
		var sum T
		for i, v := range xs {
			sum += v
			want[i] = sum
		}
	}
	plain()
	besideCUB[T](w, "scan", "scan", 2, problem{
		func() error { return algo.InclusiveScan(w.dev, sums, x) },
		[]any{w.n, x, sums},
		func() error { return expectAll(w, sums, want) },
	}, plain)
}

// timeSort has every contestant copy the unsorted data first, since it sorts in place. Values are as wide as their keys.
func timeSort[T uint32 | uint64](w *workload) {
	xs := tabulate(w.n, wideNoise[T])
	x, keys, spareKeys := input(w, xs), zeros[T](w, w.n), zeros[T](w, w.n)
	var own []T
	besideCUB[T](w, "copy and sort", "sort", 1, problem{
		func() error { return cmp.Or(kiln.Copy(w.dev, keys, x), algo.Sort(w.dev, keys)) },
		[]any{w.n, x, keys, spareKeys},
		func() error { return checkSorted(keys, xs) },
	}, func() {
		own = append(own[:0], xs...)
		slices.Sort(own)
	})
	places, values, spareValues := input(w, tabulate(w.n, func(i int) T { return T(i) })), zeros[T](w, w.n), zeros[T](w, w.n)
	besideCUB[T](w, "copy and sort pairs", "pairs", 2, problem{
		func() error {
			return cmp.Or(kiln.Copy(w.dev, keys, x), kiln.Copy(w.dev, values, places), algo.SortPairs(w.dev, keys, values))
		},
		[]any{w.n, x, keys, spareKeys, places, values, spareValues},
		func() error {
			from, err := values.Download()
			if err != nil {
				return err
			}
			return cmp.Or(checkSorted(keys, xs), expect(w.trial, keys, func(i int) T { return xs[from[i]%T(w.n)] }))
		},
	}, nil)
}

func checkSorted[T uint32 | uint64](keys *kiln.Buffer[T], unsorted []T) error {
	got, err := keys.Download()
	if err == nil && (fingerprint(got) != fingerprint(unsorted) || !slices.IsSorted(got)) {
		return errors.New("WRONG RESULT: the keys are out of order, or are other keys")
	}
	return err
}

// fingerprint is the same for lists that differ only in their order. It takes far less time than sorting them.
func fingerprint[T int32 | uint32 | uint64](list []T) uint64 {
	var total atomic.Uint64
	split(len(list), func(lo, hi int) {
		var sum uint64
		for _, v := range list[lo:hi] {
			hash := (uint64(v) + 1) * 0x9e3779b97f4a7c15
			hash = (hash ^ hash>>31) * 0xbf58476d1ce4e5b9
			sum += hash ^ hash>>29
		}
		total.Add(sum)
	})
	return total.Load()
}
