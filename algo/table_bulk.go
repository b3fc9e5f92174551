package algo

import (
	"fmt"

	"github.com/gokiln/kiln"
)

// Insert adds each key to a table, with its value. If a key is there already or comes twice, or the
// table is full, the queue faults. [Accumulate] and [Join] take repeated keys. It needs "kiln gen".
func Insert[K Key, V any](q kiln.Queue, table *kiln.Buffer[Slot[K, V]], keys *kiln.Buffer[K], values *kiln.Buffer[V]) error {
	j := start("Insert", q)
	j.needLength("values", values.Len(), keys.Len())
	j.admitUpTo(keys.Len(), as(output, "table", table), as(input, "keys", keys), as(input, "values", values))
	j.run(func() error { return launchInsertKeys(j.each, keys.Len(), table, keys, values) })
	return j.finish()
}

//kiln:kernel ondemand
func insertKeys[K Key, V any](i int, table []Slot[K, V], keys []K, values []V) {
	value, added := Entry(table, keys[i])
	if !added {
		panic(fmt.Sprintf("the key %d is in the table already", keys[i]))
	}
	*value = values[i]
}

// Lookup sets each of values to that of a key in a table, or to zero if it is not there. found may be
// nil, and otherwise says which were. It needs "kiln gen".
func Lookup[K Key, V any](q kiln.Queue, values *kiln.Buffer[V], found *kiln.Buffer[bool], table *kiln.Buffer[Slot[K, V]], keys *kiln.Buffer[K]) error {
	j := start("Lookup", q)
	j.needLength("values", values.Len(), keys.Len())
	if found != nil {
		j.needLength("found", found.Len(), keys.Len())
	}
	j.admitUpTo(keys.Len(), as(output, "values", values), as(output, "found", found), as(input, "table", table), as(input, "keys", keys))
	j.run(func() error { return launchFindKeys(j.each, keys.Len(), values, found, table, keys) })
	return j.finish()
}

//kiln:kernel ondemand
func findKeys[K Key, V any](i int, values []V, found []bool, table []Slot[K, V], keys []K) {
	value, ok := Find(table, keys[i])
	values[i] = value
	if len(found) > 0 {
		found[i] = ok
	}
}

// Entries writes a table's keys and values to the start of two buffers of equal length, and sets count, of
// length 1, to their number. If they are too short, the queue faults. As with a Go map, the order is
// unspecified. It needs "kiln gen".
func Entries[K Key, V any](q kiln.Queue, keys *kiln.Buffer[K], values *kiln.Buffer[V], count *kiln.Buffer[int], table *kiln.Buffer[Slot[K, V]]) error {
	j := start("Entries", q)
	j.needLength("values", values.Len(), keys.Len())
	j.needLength("count", count.Len(), 1)
	j.admit(as(output, "keys", keys), as(output, "values", values), as(output, "count", count), as(input, "table", table))
	taken := j.markWhere(table.Len(), true, func(flags *kiln.Buffer[bool]) error { return launchFlagSlots(q, table.Len(), flags, table) })
	j.total(count, keys.Len(), taken.ranks, taken.masks)
	j.run(func() error { return launchListSlots(q, table.Len(), keys, values, table, taken) })
	return j.finish()
}

//kiln:kernel ondemand
func flagSlots[K Key, V any](i int, flags []bool, table []Slot[K, V]) { flags[i] = table[i].key != 0 }

//kiln:kernel ondemand
func listSlots[K Key, V any](i int, keys []K, values []V, table []Slot[K, V], taken marks) {
	if !taken.has(i) {
		return
	}
	slot, to := table[i], taken.before(i)
	if i == 0 {
		slot.key = 0
	}
	keys[to], values[to] = slot.key, slot.value
}

// Join finds every pair of places at which leftKeys and rightKeys are equal: an inner join, in which both
// sides may repeat keys. It writes the places to the start of left and right, which must be equally long,
// ordered by the left one and then the right. It sets count, of length 1, to their number. If there is too
// little room, the queue faults. The right side is sorted and hashed, so it should be the smaller.
// It needs "kiln gen".
func Join[K Key](q kiln.Queue, left, right, count *kiln.Buffer[int], leftKeys, rightKeys *kiln.Buffer[K]) error {
	j := start("Join", q)
	j.needLength("right", right.Len(), left.Len())
	j.needLength("count", count.Len(), 1)
	j.admitUpTo(leftKeys.Len(), as(output, "left", left), as(output, "right", right), as(output, "count", count), as(input, "leftKeys", leftKeys), as(input, "rightKeys", rightKeys))

	sorted, origins := temp[K](j, rightKeys.Len()), countUp(j, rightKeys.Len())
	runs := temp[Slot[K, keyRun]](j, Slots(sorted.Len()))
	j.run(func() error { return kiln.Copy(j.q, sorted, rightKeys) })
	j.run(func() error { return SortPairs(j.q, sorted, origins) })
	j.run(func() error { return kiln.Clear(j.q, runs) })
	j.run(func() error { return launchIndexRuns(j.q, sorted.Len(), runs, sorted) })

	firsts, sizes := temp[int](j, leftKeys.Len()), tempForEach[int](j, leftKeys.Len()+1)
	j.run(func() error { return launchMatchRuns(j.each, sizes.Len(), firsts, sizes, runs, leftKeys) })
	j.expand(left, right, count, sizes)
	j.run(func() error { return launchPairUp(j.q, left.Len(), right, left, firsts, origins, count) })
	return j.finish()
}

// A keyRun is where a key is in the sorted side of a join.
type keyRun struct{ first, end int }

//kiln:kernel ondemand
func indexRuns[K Key](i int, runs []Slot[K, keyRun], sorted []K) {
	key := sorted[i]
	begins, ends := i == 0 || sorted[i-1] != key, i+1 == len(sorted) || sorted[i+1] != key
	if !begins && !ends {
		return
	}
	run, _ := Entry(runs, key)
	if begins {
		run.first = i
	}
	if ends {
		run.end = i + 1
	}
}

//kiln:kernel ondemand
func matchRuns[K Key](i int, firsts, sizes []int, runs []Slot[K, keyRun], keys []K) {
	var run keyRun
	if i < len(keys) {
		run, _ = Find(runs, keys[i])
		firsts[i] = run.first
	}
	sizes[i] = run.end - run.first
}

// pairUp turns each match's place in its run into one in the right side as that was given.
//
//kiln:kernel
func pairUp(i int, right, left, firsts []int, origins []uint64, count *int) {
	if i < *count {
		right[i] = int(origins[firsts[left[i]]+right[i]])
	}
}
