package algo

import (
	"math/bits"

	"github.com/gokiln/kiln"
)

// SortFunc sorts s in place, as [slices.SortStableFunc] does: equal elements stay in their order.
// compare must be a strict weak ordering. If it is not, as with < on floats that may be NaN, either
// the order is unspecified or the queue faults. It takes temporary memory a little larger than s.
// It needs "kiln gen": see the package's comment.
func SortFunc[T any](q kiln.Queue, s *kiln.Buffer[T], compare func(a, b T) int) error {
	j := start("SortFunc", q)
	j.admitUpTo(s.Len(), as(output, "s", s))
	mergeSort(j, s, compare)
	return j.finish()
}

const (
	mergeChunkSize = 1 << 12 // elements that the CPU sorts in its cache
	shortRun       = 8       // elements that are sorted by insertion
)

// mergeSort sorts each part of s, and then merges neighbouring runs until one is left. Every pass cuts
// its output into those same parts, so that all have the same work. E is T, or tagged[T].
func mergeSort[E, T any](j *job, s *kiln.Buffer[E], compare func(a, b T) int) {
	span := j.loopSpan(mergeChunkSize)
	if inGroups[E](j) {
		span = threads * tileItems[E]()
	}
	parts := ceilDiv(s.Len(), span)
	passes := bits.Len(uint(max(parts-1, 0)))
	var spare *kiln.Buffer[E]
	if passes > 0 || !inGroups[E](j) {
		spare = temp[E](j, s.Len())
	}
	splits := temp[int](j, parts)

	// The first step writes to whichever buffer makes the last pass end in s.
	sorted, other := s, spare
	if passes%2 != 0 {
		sorted, other = spare, s
	}
	j.run(func() error {
		if inGroups[E](j) {
			return launchSortGroup(j.q, kiln.Groups(parts), j.count, sorted, s, compare)
		}
		return launchSortChunk(j.q, parts, span, sorted != s, j.count, s, spare, compare)
	})
	for level := range passes {
		pass := mergePassArg{span, uint8(level), j.count}
		j.run(func() error { return launchSplitRuns(j.q, parts, pass, splits, sorted, compare) })
		j.run(func() error {
			if inGroups[E](j) {
				return launchMergeGroup(j.q, kiln.Groups(parts), pass, other, sorted, splits, compare)
			}
			return launchMergeChunk(j.q, parts, pass, other, sorted, splits, compare)
		})
		sorted, other = other, sorted
	}
}

// overtakes reports whether later must go before earlier, which has been before it so far.
func overtakes[E, T any](later, earlier E, compare func(a, b T) int) bool {
	if sizeOf[E]() == sizeOf[T]() {
		return compare(bitsAs[T](later), bitsAs[T](earlier)) < 0
	}
	a, b := bitsAs[tagged[T]](later), bitsAs[tagged[T]](earlier)
	return a.segment == b.segment && compare(a.value, b.value) < 0
}

// notAnOrdering is the fault of a merge whose parts do not fit together. Going on would lose elements.
const notAnOrdering = "compare is not a strict weak ordering; for floats that may be NaN, use cmp.Compare"

// mergePath returns how many of the first n elements of the merge of two runs come from the left one.
// at returns an element of either, given as its place in the two together.
func mergePath[I int | int32, E, T any](n, left, right I, at func(I) E, compare func(a, b T) int) I {
	lo, hi := max(n-right, 0), min(n, left)
	for lo < hi {
		mid := (lo + hi) >> 1
		if overtakes(at(left+n-1-mid), at(mid), compare) {
			hi = mid
		} else {
			lo = mid + 1
		}
	}
	return lo
}

// A mergePass merges pairs of runs that have 1<<level parts each.
type mergePass struct {
	span  int
	level uint8
	count []int // that the elements are cut at
}

// runs returns the bounds of the two runs whose merge a part belongs to, in a slice of length n.
func (p mergePass) runs(part, n int) (lo, mid, hi int) {
	level := p.level % 64
	lo, width := part&^(2<<level-1)*p.span, p.span<<level
	return lo, min(lo+width, n), min(lo+2*width, n)
}

// sources returns the pieces of the two runs that make up a part.
func (p mergePass) sources(part, n int, splits []int) (left, leftEnd, right, rightEnd int) {
	lo, mid, hi := p.runs(part, n)
	first, end := part*p.span, min((part+1)*p.span, n)
	left, leftEnd = lo+splits[part], mid
	if end < hi {
		leftEnd = lo + splits[part+1]
	}
	right, rightEnd = mid+first-left, mid+end-leftEnd
	if left > leftEnd || right > rightEnd {
		panic(notAnOrdering)
	}
	return left, leftEnd, right, rightEnd
}

// splitRuns finds how much of the left run goes before each part.
//
//kiln:kernel ondemand
func splitRuns[E, T any](part int, pass mergePass, splits []int, src []E, compare func(a, b T) int) {
	src = counted(src, pass.count)
	if part*pass.span >= len(src) {
		return
	}
	lo, mid, hi := pass.runs(part, len(src))
	splits[part] = mergePath(part*pass.span-lo, mid-lo, hi-mid, func(i int) E { return src[lo+i] }, compare)
}

//kiln:kernel ondemand
func mergeChunk[E, T any](part int, pass mergePass, dst, src []E, splits []int, compare func(a, b T) int) {
	src = counted(src, pass.count)
	if part*pass.span >= len(src) {
		return
	}
	left, leftEnd, right, rightEnd := pass.sources(part, len(src), splits)
	merge(dst[part*pass.span:], src, left, leftEnd, right, rightEnd, compare)
}

// merge chooses an index, and not a branch, so that a processor has nothing to predict.
func merge[E, T any](dst, src []E, left, leftEnd, right, rightEnd int, compare func(a, b T) int) {
	to := 0
	for ; left < leftEnd && right < rightEnd; to++ {
		step := 0
		if overtakes(src[right], src[left], compare) {
			step = 1
		}
		dst[to] = src[left+(right-left)&-step]
		left, right = left+1-step, right+step
	}
	if left == leftEnd {
		left, leftEnd = right, rightEnd
	}
	for ; left < leftEnd; left, to = left+1, to+1 {
		dst[to] = src[left]
	}
}

// sortChunk sorts a part of s by merging it to and fro, and leaves it in s or in spare.
//
//kiln:kernel ondemand
func sortChunk[E, T any](part, span int, toSpare bool, count []int, s, spare []E, compare func(a, b T) int) {
	s, spare = chunkOrNone(counted(s, count), part, span), chunkOrNone(counted(spare, count), part, span)
	width := shortRun
	if passes := bits.Len(uint(span/width - 1)); passes%2 != 0 != toSpare {
		width /= 2
	}
	for i, v := range s {
		for ; i&(width-1) != 0 && overtakes(v, s[i-1], compare); i-- {
			s[i] = s[i-1]
		}
		s[i] = v
	}
	pass := func(dst, src []E) {
		for lo := 0; lo < len(src); lo += 2 * width {
			mid := min(lo+width, len(src))
			merge(dst[lo:], src, lo, mid, mid, min(mid+width, len(src)), compare)
		}
		width *= 2
	}
	for width < span {
		pass(spare, s)
		if width < span {
			pass(s, spare)
		}
	}
}
