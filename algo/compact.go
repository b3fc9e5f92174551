package algo

import (
	"math/bits"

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
	j.admitUpTo(src.Len(), as(output, "dst", dst), as(output, "count", count), as(input, "src", src), as(input, "keep", keep))
	flags := padded(j, view[uint8](j, keep), new(uint8))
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

// The flags are packed into masks and counted first. They are small beside the elements, so that
// costs less than having groups wait for each other, and only what is kept needs to be read.
const (
	maskBits     = 32
	compactTile  = threads * maskBits
	compactItems = 8 // that a thread loads at a time
)

// compact keeps the indices themselves if src is empty.
func compact[W uint32 | uint64](j *job, dst *kiln.Buffer[W], count *kiln.Buffer[int], src *kiln.Buffer[W], keep *kiln.Buffer[uint8]) {
	parts := max(ceilDiv(keep.Len(), compactTile), 1)
	masks, starts := temp[uint32](j, parts*threads), temp[uint64](j, parts)
	if head, _, _ := inWords(keep); head.Len() > 0 {
		aligned := temp[uint8](j, keep.Len())
		if j.ok() {
			j.note(kiln.Copy(j.q, aligned, keep))
		}
		keep = aligned
	}
	switch {
	case !j.ok():
	case j.form == chunked:
		j.note(launchMaskChunk(j.q, parts, masks, starts, keep))
	default:
		j.note(launchMaskGroup(j.q, kiln.Groups(parts), masks, starts, keep))
	}
	switch scan(j, false, starts, starts); {
	case !j.ok():
	case j.form == chunked:
		j.note(launchCompactChunk(j.q, parts, dst, count, src, masks, starts))
	default:
		j.note(launchCompactGroup(j.q, kiln.Groups(parts), dst, count, src, masks, starts))
	}
}

// maskOf returns mask i of keep, which is aligned for words.
func maskOf(keep []uint8, i int) (mask uint32) {
	if whole := gpu.View[[maskBits / 4]uint32](keep); i < len(whole) {
		for n, four := range &whole[i] {
			const gather = 1<<28 | 1<<21 | 1<<14 | 1<<7 // moves the low bit of each byte to the top
			mask |= four * gather >> 28 << (4 * n)
		}
		return mask
	}
	for at := len(keep) - 1; at >= i*maskBits; at-- {
		mask = mask<<1 | uint32(keep[at])
	}
	return mask
}

//kiln:kernel group=256
func maskGroup(t gpu.Thread, masks []uint32, counts []uint64, keep []uint8) {
	mask := maskOf(keep, t.Global().X)
	masks[t.Global().X] = mask
	if kept := groupSum(t, uint32(bits.OnesCount32(mask))); t.Local().X == 0 {
		counts[t.Group().X] = uint64(kept)
	}
}

//kiln:kernel
func maskChunk(part int, masks []uint32, counts []uint64, keep []uint8) {
	kept := 0
	for i := part * threads; i < (part+1)*threads; i++ {
		masks[i] = maskOf(keep, i)
		kept += bits.OnesCount32(masks[i])
	}
	counts[part] = uint64(kept)
}

// keptAt returns what is kept for a place in a tile.
func keptAt[W uint32 | uint64](src []W, part, at int) W {
	if sizeOf[W]() == 8 && len(src) == 0 {
		return W(part*compactTile + at)
	}
	return src[part*compactTile+at]
}

// compactGroup lists the places to keep, so that neighbouring threads can write neighbours.
//
//kiln:kernel group=256 W=uint32,uint64
func compactGroup[W uint32 | uint64](t gpu.Thread, dst []W, count []int, src []W, masks []uint32, starts []uint64) {
	places := gpu.Shared[[compactTile]uint16](t)
	part, me := t.Group().X, uint32(t.Local().X)
	mask, start := masks[t.Global().X], starts[part]
	rank, kept := GroupScan(t, 0, uint32(bits.OnesCount32(mask)), plus[uint32])
	for ; mask != 0; mask, rank = mask&(mask-1), rank+1 {
		places[rank%compactTile] = uint16(me*maskBits + uint32(bits.TrailingZeros32(mask)))
	}
	t.Barrier()
	if part == t.Groups().X-1 && me == 0 {
		count[0] = int(start) + int(kept)
	}
	dst = chunk(dst[min(start, uint64(len(dst))):], 0, int(min(kept, compactTile)))
	for first, n := me, uint32(len(dst)); first < n; first += compactItems * threads {
		var items [compactItems]W
		for i := range uint32(compactItems) {
			items[i] = keptAt(src, part, int(places[min(first+i*threads, n-1)%compactTile]))
		}
		for i, item := range items {
			if at := int(first) + i*threads; at < len(dst) {
				dst[at] = item
			}
		}
	}
}

//kiln:kernel W=uint32,uint64
func compactChunk[W uint32 | uint64](part int, dst []W, count []int, src []W, masks []uint32, starts []uint64) {
	to := starts[part]
	for i, mask := range chunk(masks, part, threads) {
		for ; mask != 0; mask, to = mask&(mask-1), to+1 {
			if to < uint64(len(dst)) {
				dst[to] = keptAt(src, part, i*maskBits+bits.TrailingZeros32(mask))
			}
		}
	}
	if part == len(starts)-1 {
		count[0] = int(to)
	}
}
