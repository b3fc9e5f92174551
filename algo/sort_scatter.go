package algo

import (
	"math/bits"

	"github.com/gokiln/kiln/gpu"
)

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

// startAmongFew returns where the group's keys go whose digit is the thread's own number,
// from counts that were too few to be worth a scan.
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

// scatterGroup sorts a tile by one digit in shared memory, so that it can write runs of neighbours.
// plain says that the keys are integers, and have no values. A value has one or two words.
//
//kiln:kernel group=256 W=uint32,uint64 plain=true
func scatterGroup[W uint32 | uint64](t gpu.Thread, plain bool, words int, place digitPlace[W], counts []uint64, dst, src []W, dstValues, srcValues []uint32) {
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
	var start uint64
	if at := uint(me*t.Groups().X + t.Group().X); at < uint(len(counts)) {
		start = counts[at]
	}
	cell := func(i int) *uint32 { return &cells[team][place.of(keys[i])] }
	var ranks [sortItems]uint32
	for i := range items {
		ranks[i] = rankInTeam(t, cell(i), uint32(me%teamSize))
	}
	t.Barrier()
	if t.Groups().X <= fewTiles {
		start = startAmongFew(t, counts)
	}
	if first := sumCells(t, cells); len(counts) > 0 { // a single tile stays where it is
		shifts[me] = start - uint64(first)
	}
	t.Barrier()
	for i := range items {
		ranks[i] += *cell(i)
	}
	t.Barrier()
	for i := range items {
		tile[min(ranks[i], uint32(len(tile)-1))] = keys[i]
	}
	t.Barrier()

	// Padding would go past the end of dst, so it needs no other test.
	if plain {
		for i := range items {
			at := i*threads + me
			if to := shifts[place.of(tile[at])] + uint64(at); to < uint64(len(dst)) {
				dst[to] = tile[at]
			}
		}
		return
	}
	// The values follow through the tile, a word of each at a time.
	found := gpu.Shared[[threads * sortItems]uint8](t)
	for i := range items {
		at := i*threads + me
		found[at] = place.of(tile[at])
		if to := shifts[found[at]] + uint64(at); to < uint64(len(dst)) {
			dst[to] = tile[at]
		}
	}
	for w := range words {
		var values [sortItems]uint32
		own := after(srcValues, (t.Group().X*len(tile)+first)*words+w)
		if words == 1 {
			values = everyNth(own, items, teamSize)
		} else {
			values = everyNth(own, items, 2*teamSize)
		}
		t.Barrier()
		for i := range items {
			room[min(ranks[i], uint32(len(room)-1))] = values[i]
		}
		t.Barrier()
		for i := range items {
			at := i*threads + me
			if to := (shifts[found[at]]+uint64(at))*uint64(words) + uint64(w); to < uint64(len(dstValues)) {
				dstValues[to] = room[at]
			}
		}
	}
}

// everyNth returns the first items that s has of those that are step apart.
// With a constant step, the loads need no registers for their addresses.
func everyNth(s []uint32, items, step int) (values [sortItems]uint32) {
	if len(s) > 0 {
		for i := range items {
			if i*step < len(s) {
				values[i] = s[i*step]
			}
		}
	}
	return values
}
