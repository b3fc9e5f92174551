package algo

import (
	"iter"

	"github.com/gokiln/kiln/gpu"
)

// GroupReduce combines the v of all threads of a group, in the order of [gpu.Thread.LocalIndex],
// and gives each thread the result. combine must be associative, but need not be commutative.
//
// It is for group kernels of any size. All threads must call it, and it acts as a barrier.
// T must hold no pointers.
func GroupReduce[T any](t gpu.Thread, v T, combine func(a, b T) T) T {
	_, total := acrossSubgroups(t, reduceSubgroup(t, v, combine), t.Lane() == 0, combine)
	return total
}

// reduceSubgroup gives lane 0 the combination of the v of all lanes, in order.
func reduceSubgroup[T any](t gpu.Thread, v T, combine func(a, b T) T) T {
	lanes := lanesPresent(t)
	for distance := 1; distance < maxLanes; distance *= 2 {
		if distance < t.Lanes() {
			// Lane 0 depends only on lanes whose partners exist, or are left out here.
			if other := gpu.SubgroupShuffle(t, v, t.Lane()+distance); t.Lane()+distance < lanes {
				v = combine(v, other)
			}
		}
	}
	return v
}

// GroupScan gives each thread the combination of first and the v of all threads before it, and
// every thread the combination of first and all of them. It is otherwise like [GroupReduce].
func GroupScan[T any](t gpu.Thread, first, v T, combine func(a, b T) T) (before, total T) {
	for distance := 1; distance < maxLanes; distance *= 2 {
		if distance < t.Lanes() {
			if other := gpu.SubgroupShuffle(t, v, t.Lane()-distance); t.Lane() >= distance {
				v = combine(other, v)
			}
		}
	}
	inSubgroup := gpu.SubgroupShuffle(t, v, t.Lane()-1)
	earlier, total := acrossSubgroups(t, v, t.Lane() == lanesPresent(t)-1, combine)
	before = first
	if t.Subgroup() > 0 {
		before = combine(before, earlier)
	}
	if t.Lane() > 0 {
		before = combine(before, inSubgroup)
	}
	return before, combine(first, total)
}

const (
	maxLanes = 64
	slots    = 32 // subgroups that share their values at one time
)

func groupThreads(t gpu.Thread) int {
	size := t.GroupSize()
	return size.X * size.Y * size.Z
}

// lanesPresent returns the lanes in the thread's subgroup, which may not be full.
func lanesPresent(t gpu.Thread) int {
	if groupThreads(t)%maxLanes == 0 {
		return t.Lanes()
	}
	return min(t.Lanes(), groupThreads(t)-t.Subgroup()*t.Lanes())
}

// acrossSubgroups combines one v from each subgroup, given by the lane that speaks for it.
// earlier leaves out the caller's subgroup and those after it, and means nothing in the first.
func acrossSubgroups[T any](t gpu.Thread, v T, speaks bool, combine func(a, b T) T) (earlier, total T) {
	shared := gpu.Shared[[slots]T](t)
	own, all := int32(t.Subgroup()), int32(t.Subgroups())
	for first := int32(0); first < all; first += slots {
		if slot := uint32(own - first); speaks && slot < slots {
			shared[slot] = v
		}
		t.Barrier()
		for slot := range min(all-first, slots) {
			if first+slot == own {
				earlier = total
			}
			if next := shared[slot%slots]; first+slot == 0 {
				total = next
			} else {
				total = combine(total, next)
			}
		}
		t.Barrier()
	}
	return earlier, total
}

func plus[T gpu.Number](a, b T) T { return a + b }

// groupSum is a GroupReduce that lets the device choose the order within subgroups.
func groupSum[T gpu.Number](t gpu.Thread, v T) T {
	_, total := acrossSubgroups(t, gpu.SubgroupSum(t, v), t.Lane() == 0, plus[T])
	return total
}

// strided yields the number and the place of each of a thread's items in a tile. They are step
// apart from first, and stop below length. A whole tile, which has room for the items of all
// threads, gets code without tests. The loop must not break.
func strided(t gpu.Thread, items, first, step, length int) iter.Seq2[int, int] {
	return func(yield func(i, at int) bool) {
		if length >= items*groupThreads(t) {
			for i := range items {
				yield(i, first+i*step)
			}
			return
		}
		for i := range items {
			if at := first + i*step; at < length {
				yield(i, at)
			}
		}
	}
}

// striped is strided where neighbouring threads take neighbouring places.
func striped(t gpu.Thread, items, length int) iter.Seq2[int, int] {
	return strided(t, items, t.Local().X, groupThreads(t), length)
}

const maxItems = 16

// streamed yields the thread's part of s in ascending order, with the places, which have 32 bits.
// It loads several items at a time, so that all are on their way at once. The loop must not break.
func streamed[T any](t gpu.Thread, items int, s []T) iter.Seq2[uint32, T] {
	return func(yield func(uint32, T) bool) {
		rest, me := s, t.Local().X
		at := uint32(me)
		for ; len(rest) >= items*threads; rest = rest[items*threads:] {
			var loaded [maxItems]T
			for i := range items {
				loaded[i] = rest[i*threads+me]
			}
			for i := range items {
				yield(at, loaded[i])
				at += threads
			}
		}
		for i := me; i < len(rest); i, at = i+threads, at+threads {
			yield(at, rest[i])
		}
	}
}
