package algo

import (
	"runtime"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Accumulate adds each of values to the sum that a table has for its key, which is added if it is new.
// If the table is full, the queue faults. Floats are added in an order that may differ from run to
// run; [SortPairs] and [ReduceByKey] have a fixed one. It needs "kiln gen".
func Accumulate[K Key, V Number](q kiln.Queue, sums *kiln.Buffer[Slot[K, V]], keys *kiln.Buffer[K], values *kiln.Buffer[V]) error {
	j := start("Accumulate", q)
	j.needLength("values", values.Len(), keys.Len())
	j.admitUpTo(keys.Len(), as(output, "sums", sums), as(input, "keys", keys), as(input, "values", values))
	span, parts := j.cacheParts(keys.Len())
	j.run(func() error {
		if j.form == chunked {
			return launchAccumulateChunk(j.q, parts, span, j.count, sums, keys, values)
		}
		return launchAccumulateGroup(j.q, kiln.Groups(parts), span, j.count, sums, keys, values)
	})
	return j.finish()
}

// GroupBy is [Accumulate] for the key and value that classify gives each row, unless that says to leave
// the row out. classify also gets all of with, which may be a table to [Find] things in, or nil.
// So one pass over the rows filters, joins and groups them:
//
//	func revenue(s sale, regions []algo.Slot[uint32, uint32]) (region uint32, cents int64, ok bool) {
//		region, ok = algo.Find(regions, s.customer)
//		return region, s.cents, ok && s.year == 2026
//	}
func GroupBy[R, W any, K Key, V Number](q kiln.Queue, sums *kiln.Buffer[Slot[K, V]], rows *kiln.Buffer[R], with *kiln.Buffer[W], classify func(row R, with []W) (K, V, bool)) error {
	j := start("GroupBy", q)
	j.admitUpTo(rows.Len(), as(output, "sums", sums), as(input, "rows", rows), as(input, "with", with))
	span, parts := j.cacheParts(rows.Len())
	j.run(func() error {
		if j.form == chunked {
			return launchClassifyChunk(j.q, parts, span, j.count, sums, rows, with, classify)
		}
		return launchClassifyGroup(j.q, kiln.Groups(parts), span, j.count, sums, rows, with, classify)
	})
	return j.finish()
}

// Atomic additions to a few sums would wait for each other. So each part of the rows has a cache of
// sums, which it adds to the table at its end. A key has a few places there, and goes straight to the
// table if others have taken those.
const (
	cacheSlots  = 2040 // of 16 bytes at most, within 32 KiB
	cacheProbes = 4
	cacheRows   = 1 << 14 // in a part, at least, to repay the emptying of its cache
	cacheItems  = 4       // rows that a thread loads at a time
)

// cacheParts cuts the rows into a few parts for each processor.
func (j *job) cacheParts(rows int) (span, parts int) {
	if !j.ok() {
		return 0, 0
	}
	parts = 8 * runtime.GOMAXPROCS(0)
	if j.form != chunked {
		parts = 12 * processors(infoOf(j.q))
	}
	const step = threads * cacheItems
	span = min(max(ceilDiv(rows, parts*step)*step, cacheRows), 1<<30)
	return span, ceilDiv(rows, span)
}

// A sumCache keeps the complement of each key, so that the key zero, which is common, looks unlike a
// free slot. The key whose complement is zero is never cached.
type sumCache[K Key, V Number] [cacheSlots]Slot[K, V]

func (c *sumCache[K, V]) placeOf(key K) int { return scale(uint64(key)*golden, cacheSlots-cacheProbes) }

// add is for a cache that only one thread uses.
func (c *sumCache[K, V]) add(sums []Slot[K, V], key K, value V) {
	for i, first := 0, c.placeOf(key); i < cacheProbes && ^key != 0; i++ {
		if slot := &c[first+i]; slot.key == ^key || slot.key == 0 {
			slot.key = ^key
			slot.value += value
			return
		}
	}
	addToTable(sums, key, value)
}

// addAtomically is for a cache that a group shares.
func (c *sumCache[K, V]) addAtomically(sums []Slot[K, V], key K, value V) {
	for i, first := 0, c.placeOf(key); i < cacheProbes && ^key != 0; i++ {
		if holds, _ := claim(&c[first+i].key, ^key); holds {
			gpu.AtomicAdd(&c[first+i].value, value)
			return
		}
	}
	addToTable(sums, key, value)
}

// flush adds every step-th slot to the table.
func (c *sumCache[K, V]) flush(sums []Slot[K, V], first, step int) {
	for i := first; i < cacheSlots; i += step {
		if slot := c[i]; slot.key != 0 {
			addToTable(sums, ^slot.key, slot.value)
		}
	}
}

func addToTable[K Key, V Number](sums []Slot[K, V], key K, value V) {
	sum, _ := Entry(sums, key)
	gpu.AtomicAdd(sum, value)
}

//kiln:kernel ondemand
func accumulateChunk[K Key, V Number](part, span int, count []int, sums []Slot[K, V], keys []K, values []V) {
	var cache sumCache[K, V]
	values = chunk(values, part, span)
	for i, key := range chunkOrNone(counted(keys, count), part, span) {
		cache.add(sums, key, values[i])
	}
	cache.flush(sums, 0, 1)
}

//kiln:kernel group=256 ondemand
func accumulateGroup[K Key, V Number](t gpu.Thread, span int, count []int, sums []Slot[K, V], keys []K, values []V) {
	cache := gpu.Shared[sumCache[K, V]](t)
	keys, values = chunkOrNone(counted(keys, count), t.Group().X, span), chunk(values, t.Group().X, span)
	for i := t.Local().X; i < len(keys); i += threads {
		cache.addAtomically(sums, keys[i], values[i])
	}
	t.Barrier()
	cache.flush(sums, t.Local().X, threads)
}

//kiln:kernel ondemand
func classifyChunk[R, W any, K Key, V Number](part, span int, count []int, sums []Slot[K, V], rows []R, with []W, classify func(R, []W) (K, V, bool)) {
	var cache sumCache[K, V]
	for _, row := range chunkOrNone(counted(rows, count), part, span) {
		if key, value, ok := classify(row, with); ok {
			cache.add(sums, key, value)
		}
	}
	cache.flush(sums, 0, 1)
}

//kiln:kernel group=256 ondemand
func classifyGroup[R, W any, K Key, V Number](t gpu.Thread, span int, count []int, sums []Slot[K, V], rows []R, with []W, classify func(R, []W) (K, V, bool)) {
	cache := gpu.Shared[sumCache[K, V]](t)
	rows = chunkOrNone(counted(rows, count), t.Group().X, span)
	for i := t.Local().X; i < len(rows); i += threads {
		if key, value, ok := classify(rows[i], with); ok {
			cache.addAtomically(sums, key, value)
		}
	}
	t.Barrier()
	cache.flush(sums, t.Local().X, threads)
}
