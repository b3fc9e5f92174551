package algo

import (
	"math"

	"github.com/gokiln/kiln/gpu"
)

// A group sorts its tile by sorting tags. A tag has a key's digit in its upper half and the key's
// place in the lower, so ascending tags are the stable order. Keys and values then follow their tags.
//
// The threads form teams, each with a run of the tile and a counter for each digit. A key's rank is
// what an atomic addition to that counter returns. This is stable if a team's additions are served
// in the order of its members, as a subgroup's are on real devices. Nothing promises it, so the
// group checks the tags, and sorts them the slow way if need be.
const (
	teamSize  = 32
	teams     = threads / teamSize
	placeBits = 16
	places    = 1 << placeBits
)

// A sortRoom holds the counters, the tags, the keys and the values of a tile, one after another.
type sortRoom = [threads * sortItems]uint32

// scatterItems returns the keys, and values, that one thread moves.
func scatterItems[W, V any]() int { return min(itemsOf[W](sortItems), itemsOf[V](sortItems)) }

// scatterGroup sorts a tile by one digit in shared memory, so that it can write runs of neighbours.
// It learns where they go from a chain, or else from counts. A single tile needs neither.
// Unless huge is set, places in dst have 31 bits.
//
//kiln:kernel group=256 W=uint32,uint64 V=uint32,uint64 huge=false
//kiln:kernel group=256 W=uint32,uint64 V=uint32 huge=false paired=false
func scatterGroup[W, V uint32 | uint64](t gpu.Thread, huge, paired bool, place digitPlace[W], counts []uint64, chain []uint32, dst, src []W, dstValues, srcValues []V) {
	room := gpu.Shared[sortRoom](t)[:]
	shifts := gpu.Shared[[digits]uint64](t) // from a place in the sorted tile to one in dst
	items, me := scatterItems[W, V](), t.Local().X
	size, team := threads*items, me/teamSize
	first := team*teamSize*items + me%teamSize
	cells := (*[teams][digits]uint32)(gpu.View[[digits]uint32](room))

	// The last tile is filled up with the greatest digit. That would go past the end of dst, so it needs no other test.
	var keys [sortItems]W
	src = upTo(after(src, t.Group().X*size), size)
	for i, at := range strided(t, items, first, teamSize, len(src)) {
		keys[i] = src[at]
	}
	tags := digitsOf(place, &keys, items)
	if len(src) < size {
		for i := range items {
			if first+i*teamSize >= len(src) {
				tags[i] = digits - 1
			}
		}
	}
	for i := range items {
		tags[i] = tags[i]*places + gpu.AddRelaxed(&cells[team][tags[i]], 1)
		if t.Lanes() < teamSize {
			t.Barrier() // or one of the team's subgroups may run ahead
		}
	}
	t.Barrier()
	begin, count := sumCells(t, cells, func(count uint32) { postCount(t, chain, place.pass(), count) })
	for i := range items {
		tags[i] += cells[team][digitOf(tags[i])]
	}
	t.Barrier()
	for i := range items {
		room[within(size, tags[i])] = tags[i]&^(places-1) | uint32(first+i*teamSize)
	}

	switch {
	case len(chain) > 0:
		shifts[me] = startInChain(t, chain, place.pass(), count) - uint64(begin)
	case t.Groups().X > fewTiles:
		if at := uint(me*t.Groups().X + t.Group().X); at < uint(len(counts)) {
			shifts[me] = counts[at] - uint64(begin)
		}
	case t.Groups().X > 1:
		shifts[me] = startAmongFew(t, counts) - uint64(begin)
	}
	tags = sortedTags(t, room[:size])

	for i := range items {
		gpu.View[W](room)[first+i*teamSize] = keys[i]
	}
	var values [sortItems]V
	srcValues = upTo(after(srcValues, t.Group().X*size), size)
	if paired {
		for i, at := range striped(t, items, len(srcValues)) {
			values[i] = srcValues[at]
		}
	}
	followTags(t, huge, &tags, shifts, dst, gpu.View[W](room)[:size])
	if paired {
		t.Barrier()
		for i := range items {
			gpu.View[V](room)[i*threads+me] = values[i]
		}
		followTags(t, huge, &tags, shifts, dstValues, gpu.View[V](room)[:size])
	}
}

// digitsOf tests once for all keys whether they are floats.
func digitsOf[W uint32 | uint64](place digitPlace[W], keys *[sortItems]W, items int) (found [sortItems]uint32) {
	all := func(float bool) {
		place.order.float = float
		for i := range items {
			found[i] = uint32(place.of(keys[i]))
		}
	}
	if place.order.float {
		all(true)
	} else {
		all(false)
	}
	return found
}

func digitOf(tag uint32) uint32 { return tag / places % digits }

// within returns a tag's place, in a way that leaves no check on an index into a tile of this size.
func within(size int, tag uint32) uint32 { return min(tag%places, uint32(size-1)) }

// sumCells turns each counter into the place in the sorted tile of its first key. For the digit that is the
// thread's own number, it returns that place and the count. It reports the count as soon as it is known.
func sumCells(t gpu.Thread, cells *[teams][digits]uint32, report func(count uint32)) (begin, count uint32) {
	me := t.Local().X
	for team := range teams {
		count += cells[team][me]
	}
	report(count)
	begin, _ = GroupScan(t, 0, count, plus[uint32])
	next := begin
	for team := range teams {
		cells[team][me], next = next, next+cells[team][me]
	}
	t.Barrier()
	return begin, count
}

// sortedTags waits for the group, and returns the thread's stripe of a tile of tags, which it sorts
// if they are out of order. The tile is then free for other use.
func sortedTags(t gpu.Thread, tile []uint32) (tags [sortItems]uint32) {
	disorder := gpu.Shared[uint32](t)
	items, me := len(tile)/threads, t.Local().X
	t.Barrier()
	var leastStep int32
	for i := range items {
		at := i*threads + me
		tags[i] = tile[at]
		leastStep = min(leastStep, int32(tags[i]-tile[max(at-1, 0)]))
	}
	if leastStep < 0 {
		gpu.StoreRelaxed(disorder, 1)
	}
	t.Barrier()
	if gpu.Uniform(t, *disorder) == 0 {
		return tags
	}
	bitonic(t, uint32(len(tile)), func(low, high uint32) {
		a, b := &tile[within(len(tile), low)], &tile[within(len(tile), high)]
		*a, *b = min(*a, *b), max(*a, *b)
	})
	for i := range items {
		tags[i] = tile[i*threads+me]
	}
	t.Barrier()
	return tags
}

// followTags waits for the group, and then copies each element of a tile to where its tag says.
func followTags[T any](t gpu.Thread, huge bool, tags *[sortItems]uint32, shifts *[digits]uint64, dst, tile []T) {
	mask := ^uint64(0)
	if !huge {
		mask, dst = math.MaxUint32, upTo(dst, math.MaxInt32)
	}
	t.Barrier()
	for i := range len(tile) / threads {
		v := tile[within(len(tile), tags[i])]
		if to := (shifts[digitOf(tags[i])] + uint64(i*threads+t.Local().X)) & mask; to < uint64(len(dst)) {
			dst[to] = v
		}
	}
}
