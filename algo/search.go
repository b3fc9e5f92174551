package algo

import (
	"sort"

	"github.com/gokiln/kiln"
)

// LowerBound sets each of indices to the first place in sorted whose element is not less than that
// target, as [slices.BinarySearchFunc] does. It is the length of sorted if there is none. For numbers,
// compare can be [cmp.Compare]. It needs "kiln gen".
func LowerBound[E, T any](q kiln.Queue, indices *kiln.Buffer[int], sorted *kiln.Buffer[E], targets *kiln.Buffer[T], compare func(E, T) int) error {
	return bound(start("LowerBound", q), 0, indices, sorted, targets, compare)
}

// UpperBound is like [LowerBound], for the first element that is greater than the target.
func UpperBound[E, T any](q kiln.Queue, indices *kiln.Buffer[int], sorted *kiln.Buffer[E], targets *kiln.Buffer[T], compare func(E, T) int) error {
	return bound(start("UpperBound", q), 1, indices, sorted, targets, compare)
}

// bound finds the first elements for which compare gives at least least.
func bound[E, T any](j *job, least int, indices *kiln.Buffer[int], sorted *kiln.Buffer[E], targets *kiln.Buffer[T], compare func(E, T) int) error {
	j.needLength("indices", indices.Len(), targets.Len())
	j.admitUpTo(targets.Len(), as(output, "indices", indices), as(input, "sorted", sorted), as(input, "targets", targets))
	j.run(func() error { return launchBisect(j.each, targets.Len(), least, indices, sorted, targets, compare) })
	return j.finish()
}

//kiln:kernel ondemand
func bisect[E, T any](i, least int, indices []int, sorted []E, targets []T, compare func(E, T) int) {
	target := targets[i]
	indices[i] = sort.Search(len(sorted), func(at int) bool { return compare(sorted[at], target) >= least })
}
