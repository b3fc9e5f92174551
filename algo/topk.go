package algo

import (
	"math/bits"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// TopK finds the k greatest elements in each row of src, which has cols columns. It writes them
// to a row of values, greatest first, and their columns to a row of indices. Either may be nil.
// The order is that of [cmp.Compare], so NaN is the least. Of equal elements the earlier wins.
//
// On a GPU it is fastest for k up to 1024, beyond which it sorts each row.
func TopK[T gpu.Scalar](q kiln.Queue, values *kiln.Buffer[T], indices *kiln.Buffer[int], src *kiln.Buffer[T], cols, k int) error {
	j := start("TopK", q)
	rows := j.rows(src.Len(), cols)
	if k < 0 || k > cols {
		j.fail("k is %d, and must be from 0 to the %d columns", k, cols)
	}
	if values != nil {
		j.needLength("values", values.Len(), rows*k)
	}
	if indices != nil {
		j.needLength("indices", indices.Len(), rows*k)
	}
	j.admit(as(output, "values", values), as(output, "indices", indices), as(input, "src", src))
	if j.ok() && rows*k > 0 {
		byWidth[T](topAs[uint32, T], topAs[uint64, T])(j, values, indices, src, rows, k)
	}
	return j.finish()
}

const (
	topItems  = 4
	topStep   = threads * topItems // elements that a group looks at between barriers, and the greatest k
	topRoom   = 2 * topStep        // candidates that it holds
	topSample = 16 * topStep       // elements that give a first guess at the k-th best

	enoughGroups = 1024    // to fill a large GPU
	maxSegment   = 1 << 30 // so that a place in one has 32 bits
)

func topAs[W uint32 | uint64, T gpu.Scalar](j *job, values *kiln.Buffer[T], indices *kiln.Buffer[int], src *kiln.Buffer[T], rows, k int) {
	o, result := ascending[W, T](), picksArg[W]{outcome[W](j, values), indices}
	if k > topStep && j.form != chunked {
		topBySorting(j, o, result, operand[W](j, src), rows, k)
		return
	}
	// Long rows are cut into segments, whose winners make the rows of the next round.
	from := picksArg[W]{operand[W](j, src), nil}
	for done := false; !done && j.ok(); {
		cols := from.values.Len() / rows
		least := max(16*k, 8*topStep)
		if j.lanes > 0 {
			least *= 8 // vectors pass over most of a long segment, and each one fills a heap anew
		}
		segments := max(min(cols/least, enoughGroups/rows), ceilDiv(cols, max(maxSegment, 16*k)), 1)
		to, shape := result, segmenting{cols, segments, k}
		if done = segments == 1; !done {
			to = picksArg[W]{temp[W](j, rows*segments*k), temp[int](j, rows*segments*k)}
		}
		if manyShort := rows >= 4*enoughGroups && cols <= threads && k <= 16; j.form != chunked && !manyShort && j.ok() {
			j.note(launchTopGroup(j.q, kiln.Groups(rows*segments), shape, o, to.values, to.indices, from.values, from.indices))
		} else if heaps := temp[contender](j, rows*segments*k); j.ok() && j.sweeps((cols-k)/16) {
			j.note(launchTopSwept(j.q, kiln.Groups(rows*segments), shape, o, heaps, to.values, to.indices, from.values, from.indices))
		} else if j.ok() {
			j.note(launchTopChunk(j.q, rows*segments, shape, o, heaps, to.values, to.indices, from.values, from.indices))
		}
		from = to
	}
}

func topBySorting[W uint32 | uint64](j *job, o order[W], result picksArg[W], src *kiln.Buffer[W], rows, k int) {
	cols := src.Len() / rows
	keys, columns := temp[W](j, cols), temp[uint64](j, cols)
	words := view[uint32](j, columns)
	s := newSorter[W](j, cols, words.Len())
	for row := 0; row < rows && j.ok(); row++ {
		j.note(kiln.Copy(j.q, keys, src.Slice(row*cols, (row+1)*cols)))
		j.note(launchNumber(j.q, cols, columns))
		s.sort(o.reversed(), keys, words)
		if result.values != nil && j.ok() {
			j.note(kiln.Copy(j.q, result.values.Slice(row*k, (row+1)*k), keys.Slice(0, k)))
		}
		if result.indices != nil && j.ok() {
			j.note(kiln.Copy(j.q, view[uint64](j, result.indices.Slice(row*k, (row+1)*k)), columns.Slice(0, k)))
		}
	}
}

// A segmenting cuts each row into segments of at least k elements.
type segmenting struct{ cols, segments, k int }

// locate returns where a segment's row starts, and the segment's range of columns.
func (s segmenting) locate(part int) (row, lo, hi int) {
	segment := part % s.segments
	return part / s.segments * s.cols, s.cols * segment / s.segments, s.cols * (segment + 1) / s.segments
}

func rowOf(origins []int, first, cols int) []int {
	if len(origins) == 0 {
		return origins
	}
	return origins[first:][:cols]
}

// topGroup collects the elements that beat the k-th best so far. When it has no room for another
// step's worth, it sorts them and keeps k.
//
//kiln:kernel group=256 W=uint32,uint64
func topGroup[W uint32 | uint64](t gpu.Thread, s segmenting, o order[W], values []W, indices []int, src []W, origins []int) {
	held, count := gpu.Shared[candidates[W]](t), gpu.Shared[uint32](t)
	part, me := t.Group().X, t.Local().X
	row, lo, hi := s.locate(part)
	segment := src[row+lo : row+hi]
	load := func(first int) (items [topItems]W) {
		for i := range items {
			if at := uint(first + i*threads + me); at < uint(len(segment)) {
				items[i] = segment[at]
			}
		}
		return items
	}
	bar, next := candidate[W]{at: ^uint32(0)}, load(0)
	if s.k <= threads && len(segment) > threads {
		// Each thread's best is a different element, so k are as good as the k-th of those.
		held.keys[me] = ownBest(t, o, upTo(segment, topSample)).key
		t.Barrier()
		bitonic(t, threads, held.exchangeKeys)
		bar.key = held.get(uint32(s.k - 1)).key
		t.Barrier()
	}
	for first := 0; first < len(segment); first += topStep {
		items := next
		next = load(first + topStep)
		for i, v := range items {
			at := first + i*threads + me
			if c := (candidate[W]{o.key(v), uint32(at)}); at < len(segment) && c.beats(bar) {
				held.set(gpu.AtomicAdd(count, 1), c)
			}
		}
		t.Barrier()
		n := gpu.Uniform(t, *count)
		t.Barrier()
		if n > topRoom-topStep || first+topStep >= len(segment) {
			bitonic(t, n, held.exchange)
			if bar = held.get(uint32(s.k - 1)); me == 0 {
				*count = uint32(s.k)
			}
			t.Barrier()
		}
	}
	for i := me; i < s.k; i += threads {
		pick(part*s.k+i, lo+int(held.places[i]), values, indices, src[row:], rowOf(origins, row, s.cols))
	}
}

// candidates keeps keys and places apart, so that it has no padding.
type candidates[W uint32 | uint64] struct {
	keys   [topRoom]W
	places [topRoom]uint32
}

func (c *candidates[W]) get(i uint32) candidate[W] {
	return candidate[W]{c.keys[i%topRoom], c.places[i%topRoom]}
}

func (c *candidates[W]) set(i uint32, v candidate[W]) {
	c.keys[i%topRoom], c.places[i%topRoom] = v.key, v.at
}

// exchange puts the better of two candidates in the lower place.
func (c *candidates[W]) exchange(low, high uint32) {
	if a, b := c.get(low), c.get(high); b.beats(a) {
		c.set(low, b)
		c.set(high, a)
	}
}

// exchangeKeys is exchange for when only the keys matter. It moves half as much, and has no branch.
func (c *candidates[W]) exchangeKeys(low, high uint32) {
	a, b := &c.keys[low%topRoom], &c.keys[high%topRoom]
	*a, *b = max(*a, *b), min(*a, *b)
}

// bitonic puts the best of the first n first. It is a sorting network whose exchanges
// all point one way, so those that reach past n can be left out.
func bitonic(t gpu.Thread, n uint32, exchange func(low, high uint32)) {
	pairs := uint32(1) << bits.Len32(n-1) / 2
	for size := uint32(1); size <= pairs; size *= 2 {
		for distance, mirror := size, 2*size-1; distance > 0; distance, mirror = distance/2, distance/2 {
			for pair := uint32(t.Local().X); pair < pairs; pair += threads {
				low := pair + pair&-distance
				if low^mirror < n {
					exchange(low, low^mirror)
				}
			}
			t.Barrier()
		}
	}
}

// A contender is a candidate whose place may be any column.
type contender struct {
	key    uint64
	column int
}

func (c contender) beats(other contender) bool {
	return c.key > other.key || c.key == other.key && c.column < other.column
}

// topChunk keeps the best in a heap, with the worst of them on top.
//
//kiln:kernel W=uint32,uint64
func topChunk[W uint32 | uint64](part int, s segmenting, o order[W], heaps []contender, values []W, indices []int, src []W, origins []int) {
	row, lo, hi := s.locate(part)
	heap, line := chunk(heaps, part, s.k), src[row:row+hi]
	startHeap(heap, o, line, lo)
	for at := lo + s.k; ; at++ {
		if at += firstAbove(o, line[at:], W(heap[0].key)); at == hi {
			break
		}
		sink(heap, 0, contender{uint64(o.key(line[at])), at})
	}
	drainHeap(heap, part*s.k, values, indices, line, rowOf(origins, row, s.cols))
}

// startHeap fills a heap with the elements from lo on.
func startHeap[W uint32 | uint64](heap []contender, o order[W], line []W, lo int) {
	for i := len(heap) - 1; i >= 0; i-- {
		sink(heap, i, contender{uint64(o.key(line[lo+i])), lo + i})
	}
}

// drainHeap picks what a heap holds, with the best at first.
func drainHeap[W uint32 | uint64](heap []contender, first int, values []W, indices []int, line []W, origins []int) {
	for n := len(heap) - 1; n >= 0; n-- {
		pick(first+n, heap[0].column, values, indices, line, origins)
		sink(heap[:max(n, 1)], 0, heap[n])
	}
}

// sink puts c at i, or as far below as it belongs.
func sink(heap []contender, i int, c contender) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child].beats(heap[child+1]) {
			child++
		}
		if !c.beats(heap[child]) {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = c
}
