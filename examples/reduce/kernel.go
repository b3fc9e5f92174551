package main

import "github.com/gokiln/kiln/gpu"

//go:generate go tool kiln gen

const groupSize = 256

// A Summary describes some numbers. Its zero value describes none.
type Summary struct {
	Count         int
	Sum, Min, Max float32
}

// Merge returns the summary of both sets of numbers.
func (s Summary) Merge(other Summary) Summary {
	switch {
	case s.Count == 0:
		return other
	case other.Count == 0:
		return s
	}
	return Summary{s.Count + other.Count, s.Sum + other.Sum, min(s.Min, other.Min), max(s.Max, other.Max)}
}

// Summarize gives each group a share of xs, and writes one summary for each group.
//
//kiln:kernel group=256
func Summarize(t gpu.Thread, xs []float32, out []Summary) {
	// Neighbouring threads read neighbouring numbers, which is what a GPU's memory is quick at.
	var mine Summary
	for i := t.Global().X; i < len(xs); i += groupSize * t.Groups().X {
		mine = mine.Merge(Summary{1, xs[i], xs[i], xs[i]})
	}
	all := reduce(t, mine, Summary.Merge)
	if t.Local().X == 0 {
		out[t.Group().X] = all
	}
}

// reduce merges the values of a group's threads in pairs, so that half are left after each round.
func reduce[T any](t gpu.Thread, v T, merge func(T, T) T) T {
	values, i := gpu.Shared[[groupSize]T](t), t.Local().X
	values[i] = v
	t.Barrier()
	for left := groupSize / 2; left > 0; left /= 2 {
		if i < left {
			values[i] = merge(values[i], values[i+left])
		}
		t.Barrier() // remove it, and go test -race says what breaks
	}
	return values[0]
}
