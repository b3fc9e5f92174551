package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Reduce sets result, of length 1, to the combination of all of src in order, or to identity if src
// is empty. combine must be associative, but need not be commutative. Combining a value with identity
// must give that value. It needs "kiln gen": see the package's comment.
func Reduce[T any](q kiln.Queue, result, src *kiln.Buffer[T], identity T, combine func(a, b T) T) error {
	j := start("Reduce", q)
	j.needLength("result", result.Len(), 1)
	j.admitUpTo(src.Len(), as(output, "result", result), as(input, "src", src))
	count := j.count
	for done := false; !done && j.ok(); {
		span := foldSpan[T](j, src.Len())
		parts, totals := max(ceilDiv(src.Len(), span), 1), result
		done = parts == 1
		if !done {
			totals = temp[T](j, parts)
		}
		switch {
		case !j.ok():
		case inGroups[T](j):
			j.note(launchFoldGroup(j.q, kiln.Groups(parts), span, count, totals, src, identity, combine))
		default:
			j.note(launchFoldChunk(j.q, parts, span, count, totals, src, identity, combine))
		}
		src, count = totals, nil
	}
	return j.finish()
}

const (
	foldBytes = 64      // that a thread loads at a time
	foldParts = 1 << 11 // enough that groups end close together, and few enough for one group to finish
	foldSteps = 4       // that one group takes in less time than a second launch
)

// foldItems returns how many neighbours a thread combines at a time.
func foldItems[T any]() int { return min(max(foldBytes/max(sizeOf[T](), 1), 1), maxItems) }

// foldSpan returns the elements in each part of a reduction.
func foldSpan[T any](j *job, n int) int {
	if !inGroups[T](j) {
		return j.loopSpan(chunkSize)
	}
	step := threads * foldItems[T]()
	if n <= foldSteps*step {
		return foldSteps * step
	}
	return step * ceilDiv(n, step*foldParts)
}

// foldGroup gives each subgroup a run of its own, so that elements are combined in order without a
// barrier at each step.
//
//kiln:kernel group=256 ondemand
func foldGroup[T any](t gpu.Thread, span int, count []int, totals, src []T, identity T, combine func(a, b T) T) {
	if sizeOf[T]() > maxTileElement {
		return
	}
	items, share := foldItems[T](), span/t.Subgroups()
	run := upTo(after(countedInGroup(t, src, count), t.Group().X*span+t.Subgroup()*share), share)
	total := identity
	for at := 0; at < len(run); at += t.Lanes() * items {
		own := foldFirst(after(run, at+t.Lane()*items), items, identity, combine)
		all := reduceSubgroup(t, own, combine)
		if t.Lane() == 0 {
			total = combine(total, all)
		}
	}
	_, total = acrossSubgroups(t, total, t.Lane() == 0, combine)
	if t.Local().X == 0 {
		totals[t.Group().X] = total
	}
}

// foldFirst combines the first items of s. It loads them all before it combines any.
func foldFirst[T any](s []T, items int, identity T, combine func(a, b T) T) T {
	if len(s) < items {
		return fold(s, identity, combine)
	}
	var loaded [maxItems]T
	for i := range items {
		loaded[i] = s[i]
	}
	total := loaded[0]
	for i := 1; i < items; i++ {
		total = combine(total, loaded[i])
	}
	return total
}

func fold[T any](s []T, total T, combine func(a, b T) T) T {
	for _, v := range s {
		total = combine(total, v)
	}
	return total
}

//kiln:kernel ondemand
func foldChunk[T any](part, span int, count []int, totals, src []T, identity T, combine func(a, b T) T) {
	totals[part] = fold(chunkOrNone(counted(src, count), part, span), identity, combine)
}
