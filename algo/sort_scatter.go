package algo

import "github.com/gokiln/kiln/gpu"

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

// The words that a thread moves. Larger tiles write longer runs and make a chain shorter,
// but only the first of these fits in the 32 KiB of shared memory that every device has.
const (
	sortItems    = 28
	chainedItems = 44
	chainedBytes = 48 << 10
)

// scatterItems returns the keys, and values, that fit in so many words.
func scatterItems[W, V any](words int) int { return min(itemsOf[W](words), itemsOf[V](words)) }

// scatterGroup learns where a tile's keys go from counts. A single tile needs none.
//
//kiln:kernel group=256 W=uint32,uint64 V=uint32,uint64
//kiln:kernel group=256 W=uint32,uint64 V=uint32 paired=false
func scatterGroup[W, V uint32 | uint64](t gpu.Thread, paired bool, place digitPlace[W], counts []uint64, dst, src []W, dstValues, srcValues []V) {
	start := func(begin, _ uint32) uint64 {
		switch tiles := t.Groups().X; {
		case tiles > fewTiles:
			if at := uint(t.Local().X*tiles + t.Group().X); at < uint(len(counts)) {
				return counts[at]
			}
		case tiles > 1:
			return startAmongFew(t, counts)
		}
		return uint64(begin)
	}
	room := gpu.Shared[[threads * sortItems]uint32](t)[:]
	scatterTile(t, room, paired, place, func(uint32) {}, start, dst, src, dstValues, srcValues)
}

// scatterChained learns it from a chain.
//
//kiln:kernel group=256 W=uint32,uint64 V=uint32,uint64
//kiln:kernel group=256 W=uint32,uint64 V=uint32 paired=false
func scatterChained[W, V uint32 | uint64](t gpu.Thread, paired bool, place digitPlace[W], chain []uint32, dst, src []W, dstValues, srcValues []V) {
	if len(chain) == 0 {
		return
	}
	report := func(count uint32) { postCount(t, chain, place.pass(), count) }
	start := func(_, count uint32) uint32 { return startInChain(t, chain, place.pass(), count) }
	room := gpu.Shared[[threads * chainedItems]uint32](t)[:]
	scatterTile(t, room, paired, place, report, start, upTo(dst, linkWrite), src, upTo(dstValues, linkWrite), srcValues)
}

// scatterTile sorts a tile by one digit in shared memory, so that it can write runs of neighbours.
// Room holds the counters, the tags, the keys and the values, one after another.
//
// Each thread stands for the digit that is its own number. It reports the tile's count of that digit as early as it can.
// As late as it can, it asks where in dst those keys start, and says where they begin in the sorted tile.
func scatterTile[W, V, Place uint32 | uint64](t gpu.Thread, room []uint32, paired bool, place digitPlace[W],
	report func(count uint32), start func(begin, count uint32) Place, dst, src []W, dstValues, srcValues []V) {
	items, me := scatterItems[W, V](len(room)/threads), t.Local().X
	size, team, first := threads*items, me/teamSize, firstInRun(t, items)
	cells := (*[teams][digits]uint32)(gpu.View[[digits]uint32](room))

	// The last tile is filled up with the greatest digit. That would go past the end of dst, so it needs no other test.
	var keys [chainedItems]W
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
	begin, count := sumCells(t, cells, report)
	for i := range items {
		tags[i] += cells[team][digitOf(tags[i])]
	}
	t.Barrier()
	for i := range items {
		room[within(size, tags[i])] = tags[i]&^(places-1) | uint32(first+i*teamSize)
	}
	tags = sortedTags(t, room[:size])

	for i := range items {
		gpu.View[W](room)[first+i*teamSize] = keys[i]
	}
	shifts := gpu.Shared[[digits]Place](t) // from a place in the sorted tile to one in dst
	shifts[me] = start(begin, count) - Place(begin)
	followTags(t, &tags, shifts, dst, gpu.View[W](room)[:size])
	if paired {
		var values [chainedItems]V // which would take too many registers if they were loaded earlier
		srcValues = upTo(after(srcValues, t.Group().X*size), size)
		for i, at := range striped(t, items, len(srcValues)) {
			values[i] = srcValues[at]
		}
		t.Barrier()
		// No compiler sees that this is zero. It would otherwise keep both halves of each tag from above, and halve the groups that fit.
		zero := gpu.LoadRelaxed(gpu.Shared[uint32](t))
		for i := range items {
			gpu.View[V](room)[i*threads+me] = values[i]
			tags[i] += zero
		}
		followTags(t, &tags, shifts, dstValues, gpu.View[V](room)[:size])
	}
}

// firstInRun returns the place in a tile of the thread's first item. The others follow it a team's size apart.
func firstInRun(t gpu.Thread, items int) int {
	return t.Local().X/teamSize*teamSize*items + t.Local().X%teamSize
}

// digitsOf tests once for all keys whether they are floats.
func digitsOf[W uint32 | uint64](place digitPlace[W], keys *[chainedItems]W, items int) (found [chainedItems]uint32) {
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

// sortedTags waits for the group, and returns the thread's items of a tile of tags, which it sorts
// if they are out of order. The tile is then free for other use.
func sortedTags(t gpu.Thread, tile []uint32) (tags [chainedItems]uint32) {
	disorder := gpu.Shared[uint32](t)
	items := len(tile) / threads
	first := firstInRun(t, items)
	t.Barrier()
	var leastStep int32
	for i := range items {
		at := first + i*teamSize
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
		tags[i] = tile[first+i*teamSize]
	}
	t.Barrier()
	return tags
}

// sectorBytes is what a GPU's cache writes at a time. Two writes to parts of a sector cost more than one to all of it.
const sectorBytes = 32

// followTags waits for the group, and then copies each element of a tile to where its tag says.
//
// A team takes a row of neighbours at each step. Where a row ends inside a sector, those members hold their elements
// back and store them with the start of the next row. The elements that they then displace get a store of their own.
func followTags[T any, Place uint32 | uint64](t gpu.Thread, tags *[chainedItems]uint32, shifts *[digits]Place, dst, tile []T) {
	t.Barrier()
	items, member, sector := len(tile)/threads, uint32(t.Local().X%teamSize), uint32(sectorBytes/sizeOf[T]())
	store := func(to Place, v T) {
		if uint64(to) < uint64(len(dst)) {
			dst[to] = v
		}
	}
	var held T
	nowhere := ^Place(0)
	heldTo := nowhere
	for i := range items {
		v := tile[within(len(tile), tags[i])]
		to := shifts[digitOf(tags[i])] + Place(firstInRun(t, items)+i*teamSize)
		last := member + ^uint32(to)%sector // the member that would have the end of the sector
		early := last <= teamSize-sector    // and so this member holds nothing
		if early {
			held, heldTo = v, to
		}
		store(heldTo, held)
		if !early && last < teamSize {
			store(to, v)
		}
		if held, heldTo = v, nowhere; last >= teamSize {
			heldTo = to
		}
	}
	store(heldTo, held)
}
