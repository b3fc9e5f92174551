package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Compact copies each src[i] for which keep[i] is true to the start of dst, in order, and sets
// count, of length 1, to their number. Those that dst has no room for are counted, but not copied.
// The rest of dst is left as it is.
func Compact[T any](q kiln.Queue, dst *kiln.Buffer[T], count *kiln.Buffer[int], src *kiln.Buffer[T], keep *kiln.Buffer[bool]) error {
	j := start("Compact", q)
	j.needLength("count", count.Len(), 1)
	j.needLength("keep", keep.Len(), src.Len())
	flags := view[uint8](j, keep)
	switch wordSize[T]() {
	case 4:
		compact(j, view[uint32](j, dst), count, view[uint32](j, src), flags)
	case 8:
		compact(j, view[uint64](j, dst), count, view[uint64](j, src), flags)
	default:
		indices := temp[uint64](j, min(dst.Len(), src.Len()))
		compact(j, indices, count, nil, flags)
		gather(j, dst, src, indices, count)
	}
	return j.finish()
}

const (
	compactItems = 15
	compactTile  = threads * compactItems
)

// compact keeps the indices themselves if src is empty.
func compact[W uint32 | uint64](j *job, dst *kiln.Buffer[W], count *kiln.Buffer[int], src *kiln.Buffer[W], keep *kiln.Buffer[uint8]) {
	span := compactTile
	if j.form == chunked {
		span = chunkSize
	}
	parts := max(ceilDiv(keep.Len(), span), 1)
	var chain *kiln.Buffer[node]
	var starts *kiln.Buffer[uint64]
	if j.chains(parts) {
		chain = newChain(j, parts)
	} else if parts > 1 {
		starts = temp[uint64](j, parts)
		countKept(j, starts, keep)
		scan(j, false, starts, starts)
	}
	switch {
	case !j.ok():
	case j.form == chunked:
		j.note(launchCompactChunk(j.q, parts, dst, count, src, keep, starts))
	default:
		j.note(launchCompactGroup(j.q, kiln.Groups(parts), dst, count, src, keep, starts, chain))
	}
}

func countKept(j *job, counts *kiln.Buffer[uint64], keep *kiln.Buffer[uint8]) {
	switch {
	case !j.ok():
	case j.form == chunked:
		j.note(launchKeptChunk(j.q, counts.Len(), counts, keep))
	default:
		j.note(launchKeptGroup(j.q, kiln.Groups(counts.Len()), counts, keep))
	}
}

//kiln:kernel group=256
func keptGroup(t gpu.Thread, counts []uint64, keep []uint8) {
	var kept uint32
	keep = chunk(keep, t.Group().X, compactTile)
	for _, at := range striped(t, compactItems, len(keep)) {
		kept += uint32(keep[at])
	}
	if kept = groupSum(t, kept); t.Local().X == 0 {
		counts[t.Group().X] = uint64(kept)
	}
}

//kiln:kernel
func keptChunk(part int, counts []uint64, keep []uint8) {
	var kept uint64
	for _, flag := range chunk(keep, part, chunkSize) {
		kept += uint64(flag)
	}
	counts[part] = kept
}

// A census counts threads for each of their items, three to a word, so that one scan serves all.
type census [compactItems / 3]uint32

const censusBits = 10

func (c *census) add(item int, n uint8) { c[item/3] += uint32(n) << (item % 3 * censusBits) }

func (c *census) of(item int) uint32 { return c[item/3] >> (item % 3 * censusBits) % (1 << censusBits) }

func joinCensuses(a, b census) census {
	for i := range a {
		a[i] += b[i]
	}
	return a
}

//kiln:kernel group=256 W=uint32,uint64
func compactGroup[W uint32 | uint64](t gpu.Thread, dst []W, count []int, src []W, keep []uint8, starts []uint64, chain []node) {
	part := t.Group().X
	var items [compactItems]W
	if sizeOf[W]() == 8 && len(src) == 0 {
		for i := range items {
			items[i] = W(part*compactTile + i*threads + t.Local().X)
		}
	} else {
		src = chunk(src, part, compactTile)
		for i, at := range striped(t, compactItems, len(src)) {
			items[i] = src[at]
		}
	}
	keep = chunk(keep, part, compactTile)
	var flags [compactItems]uint8
	for i, at := range striped(t, compactItems, len(keep)) {
		flags[i] = keep[at]
	}
	var own census
	for i, flag := range flags {
		own.add(i, flag)
	}
	before, all := GroupScan(t, census{}, own, joinCensuses)
	// What is kept gathers in shared memory, which frees the registers while the group waits.
	tile, kept := gpu.Shared[[compactTile]W](t), uint32(0)
	for i, item := range items {
		if own.of(i) != 0 {
			tile[min(kept+before.of(i), compactTile-1)] = item
		}
		kept += all.of(i)
	}
	t.Barrier()
	start := sumBefore(t, uint64(kept), chain, starts)
	if part == t.Groups().X-1 && t.Local().X == 0 {
		count[0] = int(start) + int(kept)
	}
	dst = chunk(dst[min(start, uint64(len(dst))):], 0, int(min(kept, compactTile)))
	for at := t.Local().X; at < len(dst); at += threads {
		dst[at] = tile[at]
	}
}

// compactChunk has no branch on a flag: it writes each element, and moves on only if it is kept.
//
//kiln:kernel W=uint32,uint64
func compactChunk[W uint32 | uint64](part int, dst []W, count []int, src []W, keep []uint8, starts []uint64) {
	var to uint
	if len(starts) > 0 {
		to = uint(starts[part])
	}
	first, flags := part*chunkSize, chunk(keep, part, chunkSize)
	last := first+len(flags) == len(keep)
	for len(flags) > 0 && flags[len(flags)-1] == 0 { // these would be written to the next chunk's place
		flags = flags[:len(flags)-1]
	}
	for i, flag := range flags {
		item := W(first + i)
		if first+i < len(src) {
			item = src[first+i]
		}
		if to < uint(len(dst)) {
			dst[to] = item
		}
		to += uint(flag)
	}
	if last {
		count[0] = int(to)
	}
}
