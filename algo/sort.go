package algo

import (
	"math/bits"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Sort sorts keys in the order of [cmp.Compare], so NaN comes first. It is stable: equal keys,
// such as the two zeros, stay in their order. It takes temporary memory a little larger than keys.
func Sort[K Number](q kiln.Queue, keys *kiln.Buffer[K]) error {
	j := start("Sort", q)
	sortNumbers(j, keys, nil)
	return j.finish()
}

// SortPairs is like [Sort], and moves each of values, which must be as long, with its key.
func SortPairs[K Number, V any](q kiln.Queue, keys *kiln.Buffer[K], values *kiln.Buffer[V]) error {
	j := start("SortPairs", q)
	j.needLength("values", values.Len(), keys.Len())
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

func sortNumbers[K Number](j *job, keys *kiln.Buffer[K], values *kiln.Buffer[uint32]) {
	byWidth[K](sortAs[uint32, K], sortAs[uint64, K])(j, keys, values)
}

func sortAs[W uint32 | uint64, K Number](j *job, keys *kiln.Buffer[K], values *kiln.Buffer[uint32]) {
	newSorter[W](j, keys.Len(), values.Len()).sort(ascending[W, K](), view[W](j, keys), values)
}

const (
	digitBits = 8
	digits    = 1 << digitBits // and so one for each thread
	sortItems = 20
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
	parts := ceilDiv(keys, threads*itemsOf[W](sortItems))
	if j.form == chunked {
		parts = ceilDiv(keys, chunkSize)
	}
	return sorter[W]{j, parts, temp[W](j, keys), temp[uint32](j, values), temp[uint64](j, digits*parts)}
}

// sort makes a pass for each digit, lowest first. There is an even number, so they end in keys.
func (s sorter[W]) sort(o order[W], keys *kiln.Buffer[W], values *kiln.Buffer[uint32]) {
	spareKeys, spareValues := s.keys, s.values
	for shift := 0; shift < 8*sizeOf[W]() && s.parts > 0; shift += digitBits {
		place := digitPlace[W]{o, uint8(shift)}
		s.count(place, keys)
		scan(s.job, false, s.starts, s.starts)
		s.scatter(place, spareKeys, keys, spareValues, values)
		keys, values, spareKeys, spareValues = spareKeys, spareValues, keys, values
	}
}

func (s sorter[W]) count(place digitPlace[W], keys *kiln.Buffer[W]) {
	switch {
	case !s.ok():
	case s.form == chunked:
		s.note(launchCountChunk(s.q, s.parts, place, s.starts, keys))
	default:
		s.note(launchCountGroup(s.q, kiln.Groups(ceilDiv(s.parts, countTiles)), !place.order.float, place, s.starts, keys))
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

// The threads that rank keys form teams, each with a run of the tile and a cell for each digit.
// A cell counts the team's keys in its upper half. In its lower half, each member whose present
// key has that digit sets a bit. So ranking needs no subgroups, and works on any device.
const (
	teamSize = 16
	teams    = threads / teamSize
)

// rankInTeam returns how many of the team's keys so far have the digit of this cell.
func rankInTeam(t gpu.Thread, cell *uint32, member uint32) uint32 {
	gpu.AtomicAdd(cell, 1<<teamSize|1<<member)
	t.Barrier()
	seen := *cell
	t.Barrier()
	// The next key's addition may overtake this, and comes to the same.
	gpu.AtomicAdd(cell, -(uint32(1) << member))
	return seen>>teamSize - uint32(bits.OnesCount32(seen%(1<<teamSize)>>member))
}

// sumCells turns each cell into the place in the sorted tile of its first key.
// It returns that of the first key with the thread's own digit.
func sumCells(t gpu.Thread, cells *[teams][digits]uint32) uint32 {
	me := t.Local().X
	var total uint32
	for team := range teams {
		total += cells[team][me] >> teamSize
	}
	first, _ := GroupScan(t, 0, total, plus[uint32])
	next := first
	for team := range teams {
		cells[team][me], next = next, next+cells[team][me]>>teamSize
	}
	return first
}

// scatterGroup sorts a tile by one digit in shared memory, so that it can write runs of neighbours.
// plain says that the keys are integers, and have no values.
//
//kiln:kernel group=256 W=uint32,uint64 plain=true
func scatterGroup[W uint32 | uint64](t gpu.Thread, plain bool, words int, place digitPlace[W], starts []uint64, dst, src []W, dstValues, srcValues []uint32) {
	place.order.float = place.order.float && !plain
	room := gpu.Shared[[threads * sortItems]uint32](t)
	cells := (*[teams][digits]uint32)(gpu.View[[digits]uint32](room[:]))
	tile := gpu.View[W](room[:])
	shifts := gpu.Shared[[digits]uint64](t) // from a place in the tile to one in dst
	items, me := len(tile)/threads, t.Local().X
	team := me / teamSize
	first := team*teamSize*items + me%teamSize
	src = chunk(src, t.Group().X, len(tile))

	keys := loadKeys(t, place, src, first, teamSize)
	start := starts[me*t.Groups().X+t.Group().X]
	cell := func(i int) *uint32 { return &cells[team][place.of(keys[i])] }
	var ranks [sortItems]uint32
	for i := range items {
		ranks[i] = rankInTeam(t, cell(i), uint32(me%teamSize))
	}
	t.Barrier()
	shifts[me] = start - uint64(sumCells(t, cells))
	t.Barrier()
	for i := range items {
		ranks[i] += *cell(i)
	}
	t.Barrier()
	for i := range items {
		tile[min(ranks[i], uint32(len(tile)-1))] = keys[i]
	}
	t.Barrier()

	if plain {
		for _, at := range striped(t, items, len(src)) {
			dst[shifts[place.of(tile[at])]+uint64(at)] = tile[at]
		}
		return
	}
	// The values follow through the tile, a word of each at a time.
	found := gpu.Shared[[threads * sortItems]uint8](t)
	for at := me; at < len(src); at += threads {
		found[at] = place.of(tile[at])
		dst[shifts[found[at]]+uint64(at)] = tile[at]
	}
	srcValues = srcValues[t.Group().X*len(tile)*words:]
	for w := range words {
		var values [sortItems]uint32
		for i := range items {
			values[i] = srcValues[min(first+i*teamSize, len(src)-1)*words+w]
		}
		t.Barrier()
		for i := range items {
			room[min(ranks[i], uint32(len(room)-1))] = values[i]
		}
		t.Barrier()
		for at := me; at < len(src); at += threads {
			dstValues[(int(shifts[found[at]])+at)*words+w] = room[at]
		}
	}
}

//kiln:kernel W=uint32,uint64
func countChunk[W uint32 | uint64](part int, place digitPlace[W], counts []uint64, keys []W) {
	var found [digits]uint32
	for _, key := range chunk(keys, part, chunkSize) {
		found[place.of(key)]++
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
	words := len(srcValues) / len(src)
	values := srcValues[part*chunkSize*words:]
	for i, key := range chunk(src, part, chunkSize) {
		digit := place.of(key)
		to := next[digit]
		next[digit], dst[to] = to+1, key
		for w := range words {
			dstValues[to*words+w] = values[i*words+w]
		}
	}
}
