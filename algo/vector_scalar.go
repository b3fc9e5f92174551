package algo

import (
	"math"
	"math/bits"

	"github.com/gokiln/kiln/gpu"
)

// These kernels have work for vectors, and then some that must go one element at a time. The first
// thread does that alone, which on a CPU is scalar code.

// tallyBatch bins are worked out together, and then counted.
const tallyBatch = 16 * sweep

//kiln:kernel group=32 S=uint16,uint32,uint64,float32,float64
func tallySwept[S sample](t gpu.Thread, span, bins int, b binning[S], counts []int, src []S) {
	const unrolled = 4
	found, me := gpu.Shared[[tallyBatch + unrolled]uint32](t), t.Local().X
	counts = chunk(counts, t.Group().X, bins)
	for src = chunk(src, t.Group().X, span); len(src) > 0; src = after(src, tallyBatch) {
		batch := upTo(src, tallyBatch)
		for first := 0; first < len(batch); first += sweep {
			if i := first + me; i < len(batch) {
				found[i] = uint32(min(b.bin(batch[i], math.MaxUint32), math.MaxUint32))
			}
		}
		if me < unrolled {
			found[len(batch)+me] = math.MaxUint32
		}
		t.Barrier()
		if me == 0 {
			for i := 0; i < len(batch); i += unrolled {
				for k := range unrolled {
					if bin := uint(found[i+k]); bin < uint(len(counts)) {
						counts[bin]++
					}
				}
			}
		}
		t.Barrier()
	}
}

// topSwept is topChunk, but vectors find the few elements that beat the worst in the heap.
//
//kiln:kernel group=32 W=uint32,uint64
func topSwept[W uint32 | uint64](t gpu.Thread, s segmenting, o order[W], heaps []contender, values []W, indices []int, src []W, origins []int) {
	part, me := t.Group().X, t.Local().X
	row, lo, hi := s.locate(part)
	heap, line := chunk(heaps, part, s.k), src[row:row+hi]
	var worst W
	if me == 0 {
		startHeap(heap, o, line, lo)
		worst = W(heap[0].key)
	}
	bar := gpu.SubgroupBroadcast(t, worst, 0)
	for first := lo + s.k; first < hi; first += sweep {
		above := gpu.SubgroupBallot(t, o.key(line[min(first+me, hi-1)]) > bar)
		if above == 0 {
			continue
		}
		if me == 0 {
			for ; above != 0; above &= above - 1 {
				if at := first + bits.TrailingZeros64(above); at < hi && uint64(o.key(line[at])) > heap[0].key {
					sink(heap, 0, contender{uint64(o.key(line[at])), at})
				}
			}
			worst = W(heap[0].key)
		}
		bar = gpu.SubgroupBroadcast(t, worst, 0)
	}
	if me == 0 {
		drainHeap(heap, part*s.k, values, indices, line, rowOf(origins, row, s.cols))
	}
}
