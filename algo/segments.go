package algo

import (
	"fmt"
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// ReduceSegments sets dst[s] to the combination of src[offsets[s]:offsets[s+1]], as [Reduce] would.
// offsets has one element more than dst. It must go from 0 to the length of src and never fall, or the
// queue faults. Segments may be empty, and their lengths may differ as much as they like without
// slowing it. It needs "kiln gen".
func ReduceSegments[T any, I gpu.Integer](q kiln.Queue, dst, src *kiln.Buffer[T], offsets *kiln.Buffer[I], identity T, combine func(a, b T) T) error {
	j := start("ReduceSegments", q)
	j.needLength("offsets", offsets.Len(), dst.Len()+1)
	j.admit(as(output, "dst", dst), as(input, "src", src), as(input, "offsets", offsets))
	heads := markSegments(j, offsets, src.Len(), true)
	totals := temp[T](j, min(dst.Len(), src.Len())) // of the segments that are not empty
	prefixes(j, true, totals, src, nil, heads, identity, combine)
	j.run(func() error { return launchSpreadTotals(q, dst.Len(), dst, totals, offsets, heads, identity) })
	return j.finish()
}

//kiln:kernel ondemand
func spreadTotals[T any, I gpu.Integer](s int, dst, totals []T, offsets []I, heads marks, identity T) {
	total := identity
	if offsets[s] < offsets[s+1] {
		total = totals[heads.before(int(offsets[s]))]
	}
	dst[s] = total
}

// InclusiveScanSegments is [InclusiveScanFunc] for each segment by itself. offsets is as for [ReduceSegments].
func InclusiveScanSegments[T any, I gpu.Integer](q kiln.Queue, dst, src *kiln.Buffer[T], offsets *kiln.Buffer[I], identity T, combine func(a, b T) T) error {
	return scanSegments(start("InclusiveScanSegments", q), true, dst, src, offsets, identity, combine)
}

// ExclusiveScanSegments is [ExclusiveScanFunc] for each segment by itself. offsets is as for [ReduceSegments].
func ExclusiveScanSegments[T any, I gpu.Integer](q kiln.Queue, dst, src *kiln.Buffer[T], offsets *kiln.Buffer[I], identity T, combine func(a, b T) T) error {
	return scanSegments(start("ExclusiveScanSegments", q), false, dst, src, offsets, identity, combine)
}

func scanSegments[T any, I gpu.Integer](j *job, inclusive bool, dst, src *kiln.Buffer[T], offsets *kiln.Buffer[I], identity T, combine func(a, b T) T) error {
	j.admit(scanArguments(j, dst, src, as(input, "offsets", offsets))...)
	prefixes(j, inclusive, dst, src, nil, markSegments(j, offsets, src.Len(), false), identity, combine)
	return j.finish()
}

// SortSegments is [SortFunc] for each segment by itself. offsets is as for [ReduceSegments].
func SortSegments[T any, I gpu.Integer](q kiln.Queue, s *kiln.Buffer[T], offsets *kiln.Buffer[I], compare func(a, b T) int) error {
	j := start("SortSegments", q)
	if offsets.Len() > math.MaxUint32 {
		j.fail("there are %d segments, and the limit is %d", offsets.Len()-1, math.MaxUint32-1)
	}
	j.admit(as(output, "s", s), as(input, "offsets", offsets))
	heads := markSegments(j, offsets, s.Len(), true)
	all := temp[tagged[T]](j, s.Len())
	j.run(func() error { return launchTag(q, s.Len(), all, s, heads) })
	mergeSort(j, all, compare)
	j.run(func() error { return launchUntag(q, s.Len(), s, all) })
	return j.finish()
}

// A tagged is an element that must stay in its segment.
type tagged[T any] struct {
	value   T
	segment uint32
}

//kiln:kernel ondemand
func tag[T any](i int, dst []tagged[T], src []T, heads marks) {
	dst[i] = tagged[T]{src[i], uint32(heads.before(i + 1))}
}

//kiln:kernel ondemand
func untag[T any](i int, dst []T, src []tagged[T]) { dst[i] = src[i].value }

// markSegments marks the first element of each segment that has one.
func markSegments[I gpu.Integer](j *job, offsets *kiln.Buffer[I], n int, ranked bool) marksArg {
	if offsets.Len() == 0 {
		j.fail("offsets is empty, and needs one element more than there are segments")
	}
	return j.markWhere(n, ranked, func(flags *kiln.Buffer[bool]) error {
		if err := kiln.Clear(j.q, flags); err != nil {
			return err
		}
		return launchFlagOffsets(j.q, offsets.Len(), flags, offsets)
	})
}

//kiln:kernel ondemand
func flagOffsets[I gpu.Integer](s int, flags []bool, offsets []I) {
	checkOffset(s, offsets, len(flags))
	if s+1 < len(offsets) && offsets[s] < offsets[s+1] {
		flags[offsets[s]] = true
	}
}

// checkOffset faults unless offsets[s] can be one of a list that rises from 0 to n.
func checkOffset[I gpu.Integer](s int, offsets []I, n int) {
	switch at, last := int(offsets[s]), len(offsets)-1; {
	case s == 0 && at != 0:
		panic(fmt.Sprintf("the offsets begin with %d, and must begin with 0", at))
	case s == last && at != n:
		panic(fmt.Sprintf("the offsets end with %d, and must end with the number of elements, %d", at, n))
	case s < last && (at < 0 || at > int(offsets[s+1]) || int(offsets[s+1]) > n):
		panic(fmt.Sprintf("the offsets must rise from 0 to the number of elements, and go from %d to %d", at, int(offsets[s+1])))
	}
}

// ReduceByKey combines the values of each run of equal keys, as [Reduce] would. It writes each run's key
// and result to the start of dstKeys and dstValues, which must be equally long, and sets count, of length 1,
// to the number of runs. If they are too short, the queue faults. [SortPairs] brings equal keys together.
// It needs "kiln gen".
func ReduceByKey[K comparable, V any](q kiln.Queue, dstKeys *kiln.Buffer[K], dstValues *kiln.Buffer[V], count *kiln.Buffer[int],
	keys *kiln.Buffer[K], values *kiln.Buffer[V], identity V, combine func(a, b V) V) error {
	j := start("ReduceByKey", q)
	j.needLength("dstValues", dstValues.Len(), dstKeys.Len())
	j.needLength("count", count.Len(), 1)
	j.needLength("values", values.Len(), keys.Len())
	j.admitUpTo(keys.Len(), as(output, "dstKeys", dstKeys), as(output, "dstValues", dstValues), as(output, "count", count), as(input, "keys", keys), as(input, "values", values))
	prefixes(j, true, dstValues, values, j.count, firstOfRuns(j, dstKeys, count, keys), identity, combine)
	return j.finish()
}

// InclusiveScanByKey is [InclusiveScanFunc] for each run of equal keys by itself. keys must be as long as src.
func InclusiveScanByKey[K comparable, T any](q kiln.Queue, dst, src *kiln.Buffer[T], keys *kiln.Buffer[K], identity T, combine func(a, b T) T) error {
	return scanByKey(startScan("InclusiveScanByKey", q, dst, src, as(input, "keys", keys)), true, dst, src, keys, identity, combine)
}

// ExclusiveScanByKey is [ExclusiveScanFunc] for each run of equal keys by itself. keys must be as long as src.
func ExclusiveScanByKey[K comparable, T any](q kiln.Queue, dst, src *kiln.Buffer[T], keys *kiln.Buffer[K], identity T, combine func(a, b T) T) error {
	return scanByKey(startScan("ExclusiveScanByKey", q, dst, src, as(input, "keys", keys)), false, dst, src, keys, identity, combine)
}

func scanByKey[K comparable, T any](j *job, inclusive bool, dst, src *kiln.Buffer[T], keys *kiln.Buffer[K], identity T, combine func(a, b T) T) error {
	j.needLength("keys", keys.Len(), src.Len())
	prefixes(j, inclusive, dst, src, j.count, markRuns(j, keys, false), identity, combine)
	return j.finish()
}
