package algo

import "github.com/gokiln/kiln/gpu"

// Each tile must learn where its keys of each digit start. There are two ways. In both, a thread
// stands for the digit that is its own number.
//
// On any device, a kernel before each pass counts each tile's digits, and the counts are scanned.

// countTiles is how many tiles a group counts, so that it writes several neighbours for each digit.
const countTiles = 4

//kiln:kernel group=256 W=uint32,uint64 integers=true
func countGroup[W uint32 | uint64](t gpu.Thread, integers bool, size int, place digitPlace[W], counts []uint64, src []W) {
	place.order.float = !integers
	found := gpu.Shared[[countTiles][digits]uint32](t)
	me, first, parts := t.Local().X, t.Group().X*countTiles, len(counts)/digits
	for tile := first; tile < min(first+countTiles, parts); tile++ {
		for _, key := range streamed(t, sortItems/2, chunk(src, tile, size)) {
			gpu.AtomicAdd(&found[uint(tile)%countTiles][place.of(key)], 1)
		}
	}
	t.Barrier()
	for i := range countTiles {
		if digit, tile := (i*threads+me)/countTiles, me%countTiles; first+tile < parts {
			counts[digit*parts+first+tile] = uint64(found[tile][digit])
		}
	}
}

// startAmongFew returns a start from counts that were too few to be worth a scan.
func startAmongFew(t gpu.Thread, counts []uint64) uint64 {
	var total, before uint32
	for part, count := range upTo(after(counts, t.Local().X*t.Groups().X), t.Groups().X) {
		if total += uint32(count); part < t.Group().X {
			before = total
		}
	}
	start, _ := GroupScan(t, 0, total, plus[uint32])
	return uint64(start + before)
}

// Where a group may wait for those before it, one kernel counts the digits of all passes, and a pass is
// then one sweep over the keys. This is Adinets and Merrill's Onesweep.
//
// The chain has a row of totals for each pass, and then a row of links for each tile. A link first has the
// tile's own count, and later where its keys end. A tile adds up the links before it, back to one that has an end.
// A link's upper two bits count the writes to it, so one clearing serves all passes.
const (
	maxPasses = 64 / digitBits
	linkWrite = 1 << 30 // and so the limit on keys
	hasCount  = 1 * linkWrite
	hasEnd    = 2 * linkWrite
	lookAhead = 8 // links that a thread loads at a time
)

// countPasses adds a span of the keys to the totals.
//
//kiln:kernel group=256 W=uint32,uint64 integers=true
func countPasses[W uint32 | uint64](t gpu.Thread, integers bool, span int, o order[W], chain []uint32, src []W) {
	o.float = !integers
	found := gpu.Shared[[maxPasses][digits]uint32](t)
	for _, bits := range streamed(t, itemsOf[W](maxItems), chunk(src, t.Group().X, span)) {
		key := o.key(bits)
		for pass := range passesOf[W]() {
			gpu.AtomicAdd(&found[pass][uint8(key>>(pass*digitBits))], 1)
		}
	}
	t.Barrier()
	for pass := range passesOf[W]() {
		gpu.AtomicAdd(&chain[pass*digits+t.Local().X], found[pass][t.Local().X])
	}
}

// ownWord returns the thread's word in a row of a chain, which must not be empty. It cannot fault.
func ownWord(t gpu.Thread, chain []uint32, row uint32) *uint32 {
	if at := uint(row*digits + uint32(t.Local().X)); at < uint(len(chain)) {
		return &chain[at]
	}
	return &chain[0]
}

// postCount tells later tiles of this one's count. The first tile goes straight to its end.
func postCount(t gpu.Thread, chain []uint32, pass, count uint32) {
	if tile := uint32(t.Group().X); tile > 0 {
		gpu.StoreRelaxed(ownWord(t, chain, maxPasses+tile), pass*hasEnd+hasCount+count)
	}
}

// startInChain returns a start, and tells later tiles of the end.
func startInChain(t gpu.Thread, chain []uint32, pass, count uint32) uint32 {
	var start uint32
	tile, earlierWrites := int32(t.Group().X), pass*hasEnd
	if tile == 0 {
		start, _ = GroupScan(t, 0, *ownWord(t, chain, pass), plus[uint32])
	}
	for at, done := tile-1, tile == 0; !done; {
		var links [lookAhead]uint32
		for i := range links {
			links[i] = gpu.LoadRelaxed(ownWord(t, chain, maxPasses+uint32(max(at-int32(i), 0)))) - earlierWrites
		}
		going := true
		for _, link := range links {
			if going = going && !done && link >= hasCount; going {
				start, at, done = start+link%linkWrite, at-1, link >= hasEnd
			}
		}
	}
	gpu.StoreRelaxed(ownWord(t, chain, maxPasses+uint32(tile)), earlierWrites+hasEnd+(start+count)%linkWrite)
	return start
}
