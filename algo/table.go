package algo

import (
	"fmt"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/gokiln/kiln/gpu"
)

// Key is a type that the keys of a hash table can have. Pack several small keys into one.
type Key interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64
}

// A Slot is one place in a hash table. A table is a buffer of slots, which is empty when it is zero:
//
//	prices, err := kiln.Alloc[algo.Slot[uint32, float32]](dev, algo.Slots(products))
//
// So [kiln.Clear] empties it again. Every value of K can be a key. A table never grows: a key that
// finds no room is a fault. Kernels take it as a slice, and use [Find] and [Entry].
type Slot[K Key, V any] struct {
	key   K // zero while the slot is free; the key zero has the first slot to itself, and 1 here
	value V
}

// Slots returns the length of a table for up to so many keys, which leaves half of it free.
// Fuller tables work too, ever more slowly.
func Slots(keys int) int { return 2*keys + 2 }

// maxProbes bounds a search, so that a full table is noticed at once. Even in a table of billions that
// is three quarters full, the longest run of occupied slots is far shorter.
const maxProbes = 4096

// golden is 2^64 over the golden ratio. Its multiples spread evenly, whatever their number.
const golden = 0x9e3779b97f4a7c15

// scale maps a hash to a number below n, by its upper bits.
func scale(hash uint64, n int) int {
	if n < 1<<32 {
		return int(hash >> 32 * uint64(uint32(n)) >> 32)
	}
	upper, _ := bits.Mul64(hash, uint64(n))
	return int(upper)
}

// probe calls visit with the slots where key may be, and what marks it there, until that returns false.
// The first is chosen so that consecutive keys never collide. That suits some other patterns badly, so
// the rest follow each other from a place that a thorough hash chooses.
func probe[K Key](slots int, key K, visit func(at int, mark K) (more bool)) {
	at, mark, left := 1+scale(uint64(key)*golden, slots-1), key, min(slots, maxProbes)
	switch {
	case key == 0:
		at, mark, left = 0, 1, min(slots, 1)
	case slots < 2:
		left = 0
	}
	for first := true; left > 0 && visit(at, mark); left, first = left-1, false {
		at++
		if first {
			at = 1 + scale(RandomAt(0, int(key)), slots-1)
		} else if at == slots {
			at = 1
		}
	}
}

// Find returns the value of a key in a table, and whether it is there. It is for kernels, and for
// host code on a downloaded table. Nothing may change the table meanwhile.
func Find[K Key, V any](table []Slot[K, V], key K) (value V, found bool) {
	probe(len(table), key, func(at int, mark K) bool {
		slot := table[at]
		if slot.key == mark {
			value, found = slot.value, true
		}
		return slot.key != mark && slot.key != 0
	})
	return value, found
}

// Entry returns where the value of a key is in a table. If the key is not there yet, it adds it with the
// value zero, and tells just one caller so. It faults if the table is full. Any number of a kernel's
// threads may call it at once, and then change the value with atomic operations:
//
//	visits, _ := algo.Entry(pages, row.page)
//	gpu.AtomicAdd(visits, 1)
func Entry[K Key, V any](table []Slot[K, V], key K) (value *V, added bool) {
	found := -1
	probe(len(table), key, func(at int, mark K) bool {
		var holds bool
		holds, added = claim(&table[at].key, mark)
		if holds {
			found = at
		}
		return !holds
	})
	if found < 0 {
		panic(fmt.Sprintf("the table is full: its %d slots have no room for another key; algo.Slots says how many are needed", len(table)))
	}
	return &table[found].value, added
}

// claim writes mark to a key that is free, and reports whether the key then holds it.
func claim[K Key](key *K, mark K) (holds, took bool) {
	seen := gpu.LoadRelaxed(key)
	if seen != 0 {
		return seen == mark, false
	}
	if sizeOf[K]() == 4 {
		took = atomic.CompareAndSwapUint32((*uint32)(unsafe.Pointer(key)), 0, uint32(mark))
	} else {
		took = atomic.CompareAndSwapUint64((*uint64)(unsafe.Pointer(key)), 0, uint64(mark))
	}
	return took || gpu.LoadRelaxed(key) == mark, took
}
