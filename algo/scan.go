package algo

import (
	"runtime"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// InclusiveScan sets dst[i] to the sum of src[:i+1]. dst must be as long as src, and may be src.
// Floats are added in another order than a loop's.
func InclusiveScan[T gpu.Scalar](q kiln.Queue, dst, src *kiln.Buffer[T]) error {
	q = named(q, "algo.InclusiveScan", dst, src)
	return scanNumbers(start("InclusiveScan", q), true, dst, src)
}

// ExclusiveScan is like [InclusiveScan], but sets dst[i] to the sum of src[:i].
func ExclusiveScan[T gpu.Scalar](q kiln.Queue, dst, src *kiln.Buffer[T]) error {
	q = named(q, "algo.ExclusiveScan", dst, src)
	return scanNumbers(start("ExclusiveScan", q), false, dst, src)
}

func scanNumbers[T gpu.Scalar](j *job, inclusive bool, dst, src *kiln.Buffer[T]) error {
	j.needLength("dst", dst.Len(), src.Len())
	j.admitUpTo(src.Len(), as(output, "dst", dst), as(replaceable, "src", src))
	dst, src = paddedInPlace(j, dst, src, *new(T))
	bySummand[T](scanAs[uint32, T], scanAs[uint64, T], scanAs[float32, T], scanAs[float64, T])(j, inclusive, dst, src)
	return j.finish()
}

func scanAs[S summand, T gpu.Scalar](j *job, inclusive bool, dst, src *kiln.Buffer[T]) {
	from := operand[S](j, src)
	if isSmall[T]() {
		scan(j, inclusive, narrowedInto(j, dst, from), from)
	} else {
		scan(j, inclusive, view[S](j, dst), from)
	}
}

// scanItems is how many neighbours a thread adds up. It is odd, so that the threads of a subgroup
// reach different banks of shared memory, and as large as 32 KiB of that allow.
// A long chain of 64-bit sums gains from larger tiles, where a device has room for them.
// A short input leaves processors idle and takes as long as one group does, so there the tiles are small.
const scanItems, largeScanItems, smallScanItems = 31, 23, 7

const (
	scanChunkSize  = 8 * chunkSize
	scanCores      = 4
	largeScanTiles = 8 // for each processor; with fewer, larger tiles would leave some idle
)

// scanSpan returns the elements in a chunk. Several chunks need a second pass, which only long inputs
// on many cores repay. Floats are always cut alike, since the cut decides how they round.
func scanSpan[S summand](n int) int {
	if n <= 4*scanChunkSize || !isFloat[S]() && runtime.GOMAXPROCS(0) < scanCores {
		return max(n, 1)
	}
	return scanChunkSize
}

// itemsOf halves a count for 64-bit types, which keeps a tile's bytes the same.
func itemsOf[T any](narrow int) int { return narrow / max(sizeOf[T]()/4, 1) }

func scan[S summand](j *job, inclusive bool, dst, src *kiln.Buffer[S]) {
	span := threads * itemsOf[S](scanItems)
	large := sizeOf[S]() == 8 && j.hasLargeTiles() && src.Len() > span*largeScanTiles*processors(infoOf(j.q))
	smallSpan := threads * itemsOf[S](smallScanItems)
	small := j.form == chained && span < src.Len() && src.Len() <= smallSpan*processors(infoOf(j.q))
	switch {
	case j.form == chunked:
		span = scanSpan[S](src.Len())
	case large:
		span = threads * largeScanItems
	case small:
		span = smallSpan
	}
	parts := ceilDiv(src.Len(), span)
	var chain *kiln.Buffer[node]
	var starts *kiln.Buffer[S]
	if j.chains(parts) {
		chain = newChain(j, parts)
	} else if parts > 1 {
		starts = temp[S](j, parts)
		sumSpans(j, span, starts, src, nil)
		scan(j, false, starts, starts)
	}
	switch {
	case !j.ok():
	case j.sweeps(src.Len()):
		j.note(launchScanSwept(j.q, kiln.Groups(parts), span, inclusive, dst, src, starts))
	case j.form == chunked:
		j.note(launchScanChunk(j.q, parts, span, inclusive, dst, src, starts))
	case large && isFloat[S]():
		j.note(launchScanLarge(j.q, kiln.Groups(parts), inclusive, view[float64](j, dst), view[float64](j, src), chain))
	case large:
		j.note(launchScanLarge(j.q, kiln.Groups(parts), inclusive, view[uint64](j, dst), view[uint64](j, src), chain))
	case small:
		j.note(launchScanSmall(j.q, kiln.Groups(parts), inclusive, dst, src, chain))
	default:
		j.note(launchScanGroup(j.q, kiln.Groups(parts), inclusive, dst, src, starts, chain))
	}
}

//kiln:kernel group=256 S=uint32,uint64,float32,float64
func scanGroup[S summand](t gpu.Thread, inclusive bool, dst, src, starts []S, chain []node) {
	var tile []S
	if sizeOf[S]() == 4 {
		tile = gpu.Shared[[threads * scanItems]S](t)[:]
	} else {
		tile = gpu.Shared[[threads * (scanItems / 2)]S](t)[:]
	}
	scanTile(t, tile, inclusive, dst, src, starts, chain)
}

//kiln:kernel group=256 S=uint64,float64
func scanLarge[S uint64 | float64](t gpu.Thread, inclusive bool, dst, src []S, chain []node) {
	scanTile(t, gpu.Shared[[threads * largeScanItems]S](t)[:], inclusive, dst, src, nil, chain)
}

//kiln:kernel group=256 S=uint32,uint64,float32,float64
func scanSmall[S summand](t gpu.Thread, inclusive bool, dst, src []S, chain []node) {
	if sizeOf[S]() == 4 {
		scanTile(t, gpu.Shared[[threads * smallScanItems]S](t)[:], inclusive, dst, src, nil, chain)
	} else {
		scanTile(t, gpu.Shared[[threads * (smallScanItems / 2)]S](t)[:], inclusive, dst, src, nil, chain)
	}
}

func scanTile[S summand](t gpu.Thread, tile []S, inclusive bool, dst, src, starts []S, chain []node) {
	items, me := len(tile)/threads, t.Local().X
	dst, src = chunk(dst, t.Group().X, len(tile)), chunk(src, t.Group().X, len(tile))
	var loaded [scanItems]S
	for i, at := range striped(t, items, len(src)) {
		loaded[i] = src[at]
	}
	for i := range items {
		tile[i*threads+me] = loaded[i]
	}
	t.Barrier()

	var own S
	for i := range items {
		own += tile[me*items+i]
	}
	sum, total := GroupScan(t, 0, own, plus[S])
	start := sumBefore(t, total, chain, starts)
	for i := range items {
		result := sum
		if sum += tile[me*items+i]; inclusive {
			result = sum
		}
		tile[me*items+i] = start + result
	}
	t.Barrier()

	for _, at := range striped(t, items, len(dst)) {
		dst[at] = tile[at]
	}
}

// scanChunk sums four neighbours among themselves first, so that few additions wait for each other.
//
//kiln:kernel S=uint32,uint64,float32,float64
func scanChunk[S summand](part, span int, inclusive bool, dst, src, starts []S) {
	var start, sum S
	if len(starts) > 0 {
		start = starts[part]
	}
	dst, src = chunk(dst, part, span), chunk(src, part, span)
	to, from := gpu.View[[4]S](dst), gpu.View[[4]S](src)
	to = to[:len(from)]
	for i := range from {
		a, before := from[i][0], start+sum
		b := a + from[i][1]
		c := b + from[i][2]
		d := c + from[i][3]
		if four := &to[i]; inclusive {
			four[0], four[1], four[2], four[3] = before+a, before+b, before+c, before+d
		} else {
			four[0], four[1], four[2], four[3] = before, before+a, before+b, before+c
		}
		sum += d
	}
	dst, src = dst[4*len(from):], src[4*len(from):]
	for i, v := range src {
		if dst[i] = start + sum; inclusive {
			dst[i] += v
		}
		sum += v
	}
}
