package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Sort sorts keys in the order of [cmp.Compare], so NaN comes first. It is stable: equal keys,
// such as the two zeros, stay in their order. It takes temporary memory a little larger than keys.
func Sort[K gpu.Scalar](q kiln.Queue, keys *kiln.Buffer[K]) error {
	j := start("Sort", q)
	j.admitUpTo(keys.Len(), as(output, "keys", keys))
	sortNumbers(j, keys, nil)
	return j.finish()
}

// SortPairs is like [Sort], and moves each of values, which must be as long, with its key.
func SortPairs[K gpu.Scalar, V any](q kiln.Queue, keys *kiln.Buffer[K], values *kiln.Buffer[V]) error {
	j := start("SortPairs", q)
	j.needLength("values", values.Len(), keys.Len())
	j.admitUpTo(keys.Len(), as(output, "keys", keys), as(output, "values", values))
	if wordSize[V]() >= 4 {
		sortNumbers(j, keys, view[uint32](j, values))
		return j.finish()
	}
	bytes := view[byte](j, values)
	indices, unsorted := countUp(j, keys.Len()), temp[byte](j, bytes.Len())
	if j.ok() {
		j.note(kiln.Copy(j.q, unsorted, bytes))
	}
	if sortNumbers(j, keys, view[uint32](j, indices)); sizeOf[V]() > 0 {
		gather(j, values, view[V](j, unsorted), indices, nil)
	}
	return j.finish()
}

func sortNumbers[K gpu.Scalar](j *job, keys *kiln.Buffer[K], values *kiln.Buffer[uint32]) {
	keys, _ = paddedInPlace(j, keys, keys, lastInOrder[K]()) // a stable sort leaves the values past a count where they are
	byWidth[K](sortAs[uint32, K], sortAs[uint64, K])(j, keys, values)
}

func sortAs[W uint32 | uint64, K gpu.Scalar](j *job, keys *kiln.Buffer[K], values *kiln.Buffer[uint32]) {
	newSorter[W](j, keys.Len(), values.Len()).sort(ascending[W, K](), inPlace[W](j, keys), values)
}

const (
	digitBits     = 8
	digits        = 1 << digitBits // and so one for each thread
	sortItems     = 20
	sortChunkSize = 4 * chunkSize
	fewTiles      = 32 // whose counts each group adds up in less time than a scan takes to launch
)

// A sorter has the memory for sorting keys of one length, each with some words of a value.
type sorter[W uint32 | uint64] struct {
	*job
	parts  int
	keys   *kiln.Buffer[W]
	values *kiln.Buffer[uint32]
	starts *kiln.Buffer[uint64] // for each digit, and within that for each part
}

func newSorter[W uint32 | uint64](j *job, keys, values int) sorter[W] {
	s := sorter[W]{job: j, keys: temp[W](j, keys), values: temp[uint32](j, values)}
	if s.parts = ceilDiv(keys, threads*itemsOf[W](sortItems)); j.form == chunked {
		s.parts = ceilDiv(keys, sortChunkSize)
	}
	if s.parts > 1 || j.form == chunked {
		s.starts = temp[uint64](j, digits*s.parts)
	}
	return s
}

// sort makes a pass for each digit, lowest first. There is an even number, so they end in keys.
func (s sorter[W]) sort(o order[W], keys *kiln.Buffer[W], values *kiln.Buffer[uint32]) {
	spareKeys, spareValues := s.keys, s.values
	for shift := 0; shift < 8*sizeOf[W]() && s.parts > 0; shift += digitBits {
		place := digitPlace[W]{o, uint8(shift)}
		s.count(place, keys)
		s.scatter(place, spareKeys, keys, spareValues, values)
		keys, values, spareKeys, spareValues = spareKeys, spareValues, keys, values
	}
}

func (s sorter[W]) count(place digitPlace[W], keys *kiln.Buffer[W]) {
	switch {
	case !s.ok():
	case s.form == chunked:
		s.note(launchCountChunk(s.q, s.parts, place, s.starts, keys))
	case s.parts > 1:
		s.note(launchCountGroup(s.q, kiln.Groups(ceilDiv(s.parts, countTiles)), !place.order.float, place, s.starts, keys))
	}
	if s.form == chunked || s.parts > fewTiles {
		scan(s.job, false, s.starts, s.starts)
	}
}

func (s sorter[W]) scatter(place digitPlace[W], dst, keys *kiln.Buffer[W], dstValues, values *kiln.Buffer[uint32]) {
	switch {
	case !s.ok():
	case s.form == chunked:
		s.note(launchScatterChunk(s.q, s.parts, place, s.starts, dst, keys, dstValues, values))
	default:
		plain := values.Len() == 0 && !place.order.float
		s.note(launchScatterGroup(s.q, kiln.Groups(s.parts), plain, values.Len()/keys.Len(), place, s.starts, dst, keys, dstValues, values))
	}
}

// A digitPlace says which digit of the keys a pass sorts by.
type digitPlace[W uint32 | uint64] struct {
	order order[W]
	shift uint8
}

func (p digitPlace[W]) of(bits W) uint8 {
	return uint8(p.order.key(bits) >> (p.shift % uint8(8*sizeOf[W]())))
}

// padding returns an element whose digit is the greatest, to fill up the last tile.
func (p digitPlace[W]) padding() W {
	// Its other digits are 0x7f, which keeps a float finite.
	key := (^W(0)/0xff*0x7f | W(digits-1)<<p.shift) ^ p.order.flip
	switch sign := signBit[W](); {
	case !p.order.float:
		return key
	case key >= sign:
		return key ^ sign
	}
	return ^key
}

// loadKeys returns the keys of a thread.
func loadKeys[W uint32 | uint64](t gpu.Thread, place digitPlace[W], tile []W, first, step int) (keys [sortItems]W) {
	for i := range keys {
		keys[i] = place.padding()
	}
	for i, at := range strided(t, itemsOf[W](sortItems), first, step, len(tile)) {
		keys[i] = tile[at]
	}
	return keys
}

// countTiles is how many tiles a group counts, so that it writes several neighbours for each digit.
const countTiles = 4

// countGroup counts the padding too, but in the very last count, which no start depends on.
//
//kiln:kernel group=256 W=uint32,uint64 integers=true
func countGroup[W uint32 | uint64](t gpu.Thread, integers bool, place digitPlace[W], counts []uint64, src []W) {
	place.order.float = !integers
	found := gpu.Shared[[countTiles][digits]uint32](t)
	items, me := itemsOf[W](sortItems), t.Local().X
	first, parts := t.Group().X*countTiles, len(counts)/digits
	for tile := first; tile < min(first+countTiles, parts); tile++ {
		keys := loadKeys(t, place, chunk(src, tile, threads*items), me, threads)
		for i := range items {
			gpu.AtomicAdd(&found[uint(tile)%countTiles][place.of(keys[i])], 1)
		}
	}
	t.Barrier()
	for i := range countTiles {
		if digit, tile := (i*threads+me)/countTiles, me%countTiles; first+tile < parts {
			counts[digit*parts+first+tile] = uint64(found[tile][digit])
		}
	}
}

// The chunked kernels have loops of their own for integers, because Go does not inline [order.key].
//
//kiln:kernel W=uint32,uint64
func countChunk[W uint32 | uint64](part int, place digitPlace[W], counts []uint64, keys []W) {
	var found [digits]uint32
	if keys = chunk(keys, part, sortChunkSize); place.order.float {
		for _, key := range keys {
			found[place.of(key)]++
		}
	} else {
		flip, shift := place.order.flip, place.shift%64
		for _, key := range keys {
			found[uint8(uint64(key^flip)>>shift)]++
		}
	}
	for digit, parts := 0, len(counts)/digits; digit*parts < len(counts); digit++ {
		counts[digit*parts+part] = uint64(found[digit])
	}
}

//kiln:kernel W=uint32,uint64
func scatterChunk[W uint32 | uint64](part int, place digitPlace[W], starts []uint64, dst, src []W, dstValues, srcValues []uint32) {
	var next [digits]int
	for digit, parts := 0, len(starts)/digits; digit*parts < len(starts); digit++ {
		next[digit] = int(starts[digit*parts+part])
	}
	words, keys := len(srcValues)/len(src), chunk(src, part, sortChunkSize)
	if words == 0 && !place.order.float {
		flip, shift := place.order.flip, place.shift%64
		for _, key := range keys {
			to := &next[uint8(uint64(key^flip)>>shift)]
			dst[*to] = key
			*to++
		}
		return
	}
	values := srcValues[part*sortChunkSize*words:]
	for i, key := range keys {
		digit := place.of(key)
		to := next[digit]
		next[digit], dst[to] = to+1, key
		for w := range words {
			dstValues[to*words+w] = values[i*words+w]
		}
	}
}
