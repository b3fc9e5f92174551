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
	sortChunkSize = 4 * chunkSize
	fewTiles      = 32 // whose counts each group adds up in less time than a scan takes to launch
)

func passesOf[W uint32 | uint64]() int { return 8 * sizeOf[W]() / digitBits }

// A sorter has the memory for sorting keys of one length, each with up to two words of a value.
type sorter[W uint32 | uint64] struct {
	*job
	ranks       bool // the keys are few; see sort_rank.go
	size, parts int
	keys        *kiln.Buffer[W]
	values      *kiln.Buffer[uint32]
	starts      *kiln.Buffer[uint64] // for each digit, and within that for each part
	chain       *kiln.Buffer[uint32] // in place of starts; see sort_starts.go
}

func newSorter[W uint32 | uint64](j *job, keys, values int) sorter[W] {
	s := sorter[W]{job: j, keys: temp[W](j, keys), values: temp[uint32](j, values)}
	if s.ranks = j.ranks(keys); s.ranks {
		return s
	}
	cut := func(words int) {
		s.size = threads * scatterItems[W, uint32](words)
		if values > keys {
			s.size = threads * scatterItems[W, uint64](words)
		}
		s.parts = ceilDiv(keys, s.size)
	}
	cut(chainedItems)
	switch {
	case j.form == chunked:
		s.size, s.parts = sortChunkSize, ceilDiv(keys, sortChunkSize)
	case j.chains(s.parts) && keys < linkWrite && j.hasLargeTiles():
		s.chain = temp[uint32](j, digits*(maxPasses+s.parts))
		return s
	default:
		cut(sortItems)
	}
	if s.parts > 1 || j.form == chunked {
		s.starts = temp[uint64](j, digits*s.parts)
	}
	return s
}

// sort makes a pass for each digit, lowest first. There is an even number, so they end in keys.
func (s sorter[W]) sort(o order[W], keys *kiln.Buffer[W], values *kiln.Buffer[uint32]) {
	if s.ranks {
		s.rank(o, keys, values)
		return
	}
	if s.chain != nil {
		s.startChain(o, keys)
	}
	spareKeys, spareValues := s.keys, s.values
	for pass := 0; pass < passesOf[W]() && s.parts > 0; pass++ {
		place := digitPlace[W]{o, uint8(pass * digitBits)}
		if s.starts != nil {
			s.count(place, keys)
		}
		s.scatter(place, spareKeys, keys, spareValues, values)
		keys, values, spareKeys, spareValues = spareKeys, spareValues, keys, values
	}
}

func (s sorter[W]) startChain(o order[W], keys *kiln.Buffer[W]) {
	// Each group adds to every total, so there are only enough groups to keep the device busy.
	span := reduceTile * ceilDiv(keys.Len(), reduceTile*16*processors(infoOf(s.q)))
	s.run(func() error { return kiln.Clear(s.q, s.chain) })
	s.run(func() error {
		return launchCountPasses(s.q, kiln.Groups(ceilDiv(keys.Len(), span)), !o.float, span, o, s.chain, keys)
	})
}

func (s sorter[W]) count(place digitPlace[W], keys *kiln.Buffer[W]) {
	switch {
	case !s.ok():
	case s.form == chunked:
		s.note(launchCountChunk(s.q, s.parts, place, s.starts, keys))
	default:
		s.note(launchCountGroup(s.q, kiln.Groups(ceilDiv(s.parts, countTiles)), !place.order.float, s.size, place, s.starts, keys))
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
	case values.Len() > keys.Len():
		scatterTiles(s, place, dst, keys, view[uint64](s.job, dstValues), view[uint64](s.job, values))
	default:
		scatterTiles(s, place, dst, keys, dstValues, values)
	}
}

func scatterTiles[W, V uint32 | uint64](s sorter[W], place digitPlace[W], dst, keys *kiln.Buffer[W], dstValues, values *kiln.Buffer[V]) {
	s.run(func() error {
		grid, paired := kiln.Groups(s.parts), values.Len() > 0
		if s.chain != nil {
			return launchScatterChained(s.q, grid, paired, place, s.chain, dst, keys, dstValues, values)
		}
		return launchScatterGroup(s.q, grid, paired, place, s.starts, dst, keys, dstValues, values)
	})
}

// A digitPlace says which digit of the keys a pass sorts by.
type digitPlace[W uint32 | uint64] struct {
	order order[W]
	shift uint8
}

func (p digitPlace[W]) of(bits W) uint8 {
	return uint8(p.order.key(bits) >> (p.shift % uint8(8*sizeOf[W]())))
}

func (p digitPlace[W]) pass() uint32 { return uint32(p.shift / digitBits) }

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
