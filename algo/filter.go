package algo

import "github.com/gokiln/kiln"

// Filter copies the elements for which keep is true to the start of dst, in order, and sets count, of
// length 1, to their number. The rest of dst is left as it is. If dst is too short, the queue faults.
// It needs "kiln gen".
func Filter[T any](q kiln.Queue, dst *kiln.Buffer[T], count *kiln.Buffer[int], src *kiln.Buffer[T], keep func(T) bool) error {
	j := start("Filter", q)
	j.needLength("count", count.Len(), 1)
	j.admitUpTo(src.Len(), as(output, "dst", dst), as(output, "count", count), as(input, "src", src))
	kept := j.markWhere(src.Len(), true, func(flags *kiln.Buffer[bool]) error { return launchFlagKept(j.each, src.Len(), flags, src, keep) })
	j.total(count, dst.Len(), kept.ranks, kept.masks)
	copyMarked(j, dst, src, kept)
	return j.finish()
}

//kiln:kernel ondemand
func flagKept[T any](i int, flags []bool, src []T, keep func(T) bool) { flags[i] = keep(src[i]) }

// Unique is like [Filter], and keeps the first of each run of equal elements, as [slices.Compact] does.
// Sort src first to have each value once.
func Unique[T comparable](q kiln.Queue, dst *kiln.Buffer[T], count *kiln.Buffer[int], src *kiln.Buffer[T]) error {
	j := start("Unique", q)
	j.needLength("count", count.Len(), 1)
	j.admitUpTo(src.Len(), as(output, "dst", dst), as(output, "count", count), as(input, "src", src))
	firstOfRuns(j, dst, count, src)
	return j.finish()
}

// RunLengths is like [Unique], and also sets lengths, which must be as long as dst, to the length of each run.
func RunLengths[T comparable](q kiln.Queue, dst *kiln.Buffer[T], lengths, count *kiln.Buffer[int], src *kiln.Buffer[T]) error {
	j := start("RunLengths", q)
	j.needLength("lengths", lengths.Len(), dst.Len())
	j.needLength("count", count.Len(), 1)
	j.admitUpTo(src.Len(), as(output, "dst", dst), as(output, "lengths", lengths), as(output, "count", count), as(input, "src", src))
	heads := firstOfRuns(j, dst, count, src)
	runs := min(dst.Len(), src.Len())
	starts := temp[int](j, runs+1)
	j.run(func() error { return launchRunStarts(j.q, src.Len()+1, starts, heads, src.Len(), j.count) })
	j.run(func() error { return launchRunSizes(j.q, runs, lengths, starts, count) })
	return j.finish()
}

// firstOfRuns does the work of Unique, and returns where the runs begin.
func firstOfRuns[T comparable](j *job, dst *kiln.Buffer[T], count *kiln.Buffer[int], src *kiln.Buffer[T]) marksArg {
	heads := markRuns(j, src, true)
	j.total(count, dst.Len(), heads.ranks, heads.masks)
	copyMarked(j, dst, src, heads)
	return heads
}

// markRuns marks the first of each run of equal keys.
func markRuns[K comparable](j *job, keys *kiln.Buffer[K], ranked bool) marksArg {
	return j.markWhere(keys.Len(), ranked, func(flags *kiln.Buffer[bool]) error { return launchFlagRuns(j.each, keys.Len(), flags, keys) })
}

//kiln:kernel ondemand
func flagRuns[K comparable](i int, flags []bool, keys []K) {
	flags[i] = keys[i] != keys[max(i-1, 0)] || i == 0
}

// runStarts lists the marked places, and then n, or the count if there is one.
//
//kiln:kernel
func runStarts(i int, starts []int, heads marks, n int, count []int) {
	if len(count) > 0 {
		n = count[0]
	}
	if heads.has(i) || i == n {
		starts[heads.before(i)] = i
	}
}

//kiln:kernel
func runSizes(run int, lengths, starts []int, count *int) {
	if run < *count {
		lengths[run] = starts[run+1] - starts[run]
	}
}
