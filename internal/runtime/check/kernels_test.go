package check_test

import (
	"sync/atomic"

	"github.com/gokiln/kiln/gpu"
)

// A comment that starts with @ names its line for the tests.

//kiln:kernel
func move(i int, dst, src []int32, by int) {
	v := src[(i+by)%len(src)] // @move.read
	dst[i] = v                // @move.write
}

//kiln:kernel
func scatter(i int, dst []byte, to []int32) {
	dst[to[i]] = 1 // @scatter
}

//kiln:kernel
func number(i int, dst []int32, modulus int32) {
	dst[i] = int32(i) % modulus
}

//kiln:kernel
func count(i int, counts []int32, peek bool) {
	if peek && counts[i%len(counts)] > 1000 { // @count.peek
		return
	}
	atomic.AddInt32(&counts[i%len(counts)], 1) // @count.add
}

//kiln:kernel
func tally(i int, counts []int32) { atomic.AddInt32(&counts[i/2], 1) }

//kiln:kernel
func smooth(p gpu.XY, dst, src []float32, width int) {
	above := src[max(p.Y-1, 0)*width+p.X] // @smooth.read
	dst[p.Y*width+p.X] = above            // @smooth.write
}

// What rotate puts between its steps.
const (
	nothing = iota
	barrier
	subgroupSum
)

func separate(t gpu.Thread, how int, v int32) int32 {
	switch how {
	case barrier:
		t.Barrier()
	case subgroupSum:
		return gpu.SubgroupSum(t, v)
	}
	return v
}

//kiln:kernel group=64
func rotate(t gpu.Thread, dst []int32, afterWrite, afterRead int) {
	ring, i := gpu.Shared[[64]int32](t), t.Local().X
	v := int32(i)
	for range 2 {
		ring[i] = v // @rotate.write
		v = separate(t, afterWrite, v)
		v += ring[(i+1)%64] // @rotate.read
		v = separate(t, afterRead, v)
	}
	dst[t.Group().X*64+i] = v
}

//kiln:kernel group=4
func readBack(t gpu.Thread, dst []int) {
	mine := gpu.Shared[int](t)
	*mine = t.Local().X // @back
	dst[t.Local().X] = *mine
}

// acrossGroups has a barrier, which does not order one group with another.
//
//kiln:kernel group=32
func acrossGroups(t gpu.Thread, data []int32, by int) {
	i := t.Group().X*32 + t.Local().X
	v := data[i^by] // @across.read
	t.Barrier()
	data[i] = v + 1 // @across.write
}

// lastAdds lets the group that ends last add up what all have written.
//
//kiln:kernel group=32
func lastAdds(t gpu.Thread, parts []int32, ended, total *int32, early bool) {
	last := gpu.Shared[bool](t)
	parts[t.Group().X*32+t.Local().X] = 1 // @last.write
	if !early {
		t.Barrier()
	}
	if t.Local().X == 0 {
		*last = int(atomic.AddInt32(ended, 1)) == t.Groups().X
	}
	if t.Barrier(); *last {
		for i := t.Local().X; i < len(parts); i += 32 {
			atomic.AddInt32(total, parts[i]) // @last.read
		}
	}
}

// handOver passes a value from the last index to the first, which looks for it a few times.
//
//kiln:kernel
func handOver(i int, data []int32, flag *int32, relaxed bool) {
	if i == 0 {
		for range 1000 {
			if atomic.LoadInt32(flag) == 1 {
				data[1] = data[0] // @hand.read
				break
			}
		}
	} else if data[0] = 7; relaxed { // @hand.write
		gpu.StoreRelaxed(flag, 1)
	} else {
		atomic.StoreInt32(flag, 1)
	}
}

// tryLock counts the indices that find a lock free. Those past the first few take another lock.
//
//kiln:kernel
func tryLock(i int, locks []int32, holders *int32, few int) {
	if lock := &locks[min(i/few, 1)]; atomic.CompareAndSwapInt32(lock, 0, 1) {
		*holders++ // @lock
		atomic.StoreInt32(lock, 0)
	}
}

// resetAndAppend is right only if the counter is reset by another launch.
//
//kiln:kernel
func resetAndAppend(i int, list []int32, n *int32, reset bool) {
	if i == 0 && reset {
		*n = 0 // @append.reset
	}
	list[atomic.AddInt32(n, 1)-1] = int32(i) // @append.add
}

//kiln:kernel group=64
func takeTickets(t gpu.Thread, dst []int32, afterReset int) {
	next := gpu.Shared[int32](t)
	if t.Barrier(); t.Local().X == 0 {
		*next = int32(t.Group().X * 64) // @ticket.reset
	}
	dst[gpu.AtomicAdd(next, separate(t, afterReset, 1))] = 1 // @ticket.add
}

type world struct{ place, heat []int32 }

//kiln:kernel
func drift(i int, w world) { w.place[i] += int32(len(w.heat)) }

//kiln:kernel
func cool(i int, w world) { w.heat[i]-- }

//kiln:kernel group=32
func copyTiles(t gpu.Thread, dst, src gpu.Matrix[float32], step int) {
	tiles := gpu.Down(t, src.From(0, t.Group().X*8), 8, 8)
	for row := 0; row < src.Rows; row += 8 {
		tile := tiles.Next()                        // @tiles.read
		tile.Store(dst.From(row, t.Group().X*step)) // @tiles.write
	}
}

// throughTile has a group of a size that tiles do not fill, and what its tile holds decides addresses.
//
//kiln:kernel group=12
func throughTile(t gpu.Thread, dst []int32, to []int32) {
	places, tile := gpu.Shared[[16]int32](t), gpu.NewTile[int32](t, 2, 8)
	tile.Load(gpu.RowMajor(to, 2, 8))
	tile.Store(gpu.RowMajor(places[:], 2, 8))
	dst[places[t.Local().X]] = 1 // @through
}

// addThenRead has thread 0 read a sum that the other thread adds to as well.
//
//kiln:kernel group=2
func addThenRead(t gpu.Thread, sum, dst *int32, between int) {
	gpu.AtomicAdd(sum, 1) // @sum.add
	if separate(t, between, 1) > 0 && t.Local().X == 0 {
		*dst = *sum // @sum.read
	}
}

// loadThenClear has one thread clear a word that the other loads, after an atomic write that races with neither.
//
//kiln:kernel group=2
func loadThenClear(t gpu.Thread, word, dst *int32) {
	gpu.AtomicAdd(word, 1)
	t.Barrier()
	if t.Local().X == 0 {
		*dst = atomic.LoadInt32(word) // @word.load
	} else {
		*word = 0 // @word.clear
	}
}

// drain takes work from a list, and adds it up with no atomic. One index could do it all before the next starts.
//
//kiln:kernel
func drain(_ int, work []int32, next, total *int32) {
	for {
		i := int(atomic.AddInt32(next, 1)) - 1
		if i >= len(work) {
			return
		}
		*total += work[i] // @drain
	}
}

// lookThenLeap is like sync.Once without its lock.
//
//kiln:kernel group=2
func lookThenLeap(_ gpu.Thread, done, value *int32) {
	if atomic.LoadInt32(done) == 0 {
		*value++ // @leap
		atomic.StoreInt32(done, 1)
	}
}
