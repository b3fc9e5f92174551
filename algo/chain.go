package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// A chain lets each group of one launch learn the sum over the groups before it.
//
// It is a tree: level 0 has each group's own sum, and a node above is the sum of radix nodes
// below, written by the last group under it. A group adds up the earlier siblings of its
// ancestors. So it waits for few steps, and floats are added in an order that timing cannot change.
//
// A node is a few words that are zero until they are written, each with its own mark. They
// therefore need no ordering among them, and no 64-bit atomics.
const (
	radixBits = 5
	radix     = 1 << radixBits // which subgroups must have as lanes
	levels    = threads / radix
	pieceBits = 31
	written   = 1 << pieceBits
)

// A node has room for 64 bits. Neighbouring lanes move its words, so that they take one trip to memory between them.
type node [nodeWords]uint32

const nodeWords = 4

func newChain(j *job, groups int) *kiln.Buffer[node] {
	chain := temp[node](j, 2*groups)
	if j.ok() {
		j.note(kiln.Clear(j.q, chain))
	}
	return chain
}

// chains reports whether so many groups can use a chain.
func (j *job) chains(groups int) bool {
	return j.form == chained && groups > 1 && groups < 1<<30
}

// hasLargeTiles reports whether groups in a chain may take more shared memory than every device has.
func (j *job) hasLargeTiles() bool {
	return j.form == chained && infoOf(j.q).MaxSharedBytes >= chainedBytes
}

func pieces[S summand]() int { return ceilDiv(8*sizeOf[S](), pieceBits) }

// post writes a node. The first lanes of a subgroup must all call it.
func post[S summand](chain []node, place, lane uint32, sum S) {
	if lane < uint32(pieces[S]()) {
		gpu.StoreRelaxed(&chain[place][lane], uint32(toBits(sum)>>(lane*pieceBits))|written)
	}
}

// await waits for so many nodes from first on. It gives each to one lane of the subgroup, and zero to the others.
func await[S summand](t gpu.Thread, chain []node, first, count uint32) S {
	lane := uint32(t.Lane())
	word := lane % nodeWords
	nodeAt := func(step int) uint32 { return (uint32(step)*radix + lane) / nodeWords }
	var loaded [nodeWords]uint32
	for step := range loaded {
		if nodeAt(step) >= count || word >= uint32(pieces[S]()) {
			loaded[step] = written
		}
	}
	for loaded[0]&loaded[1]&loaded[2]&loaded[3]&written == 0 {
		for step := range loaded {
			if at := uint(first + nodeAt(step)); loaded[step] == 0 && at < uint(len(chain)) {
				loaded[step] = gpu.LoadRelaxed(&chain[at][word])
			}
		}
	}
	// Of the lanes that have loaded a node between them, a different one takes it for each step.
	var bits uint64
	for i := range pieces[S]() {
		for step := range loaded {
			if piece := gpu.SubgroupShuffle(t, loaded[step], int(lane-word)+i); uint32(step) == word {
				bits |= uint64(piece&^written) << (i * pieceBits)
			}
		}
	}
	if sizeOf[S]() == 4 {
		return bitsAs[S](uint32(bits))
	}
	return bitsAs[S](bits)
}

func toBits[S summand](v S) uint64 {
	if sizeOf[S]() == 4 {
		return uint64(bitsAs[uint32](v))
	}
	return bitsAs[uint64](v)
}

// sumBefore returns the sum of own over the earlier groups: from the chain if there is one, and
// otherwise from starts, which an earlier pass has made. A single group needs neither.
func sumBefore[S summand](t gpu.Thread, own S, chain []node, starts []S) (before S) {
	sums := gpu.Shared[[levels]S](t) // of the earlier siblings at each level
	switch {
	case len(starts) > 0:
		return starts[t.Group().X]
	case len(chain) == 0:
		return 0
	}
	group, level, lane := uint32(t.Group().X), uint32(t.Subgroup())%levels, uint32(t.Lane())
	if level == 0 {
		post(chain, group, lane, own)
	}
	// Each subgroup reads one level.
	ancestor := group >> (level * radixBits)
	sum := gpu.SubgroupSum(t, await[S](t, chain, levelStart(t, level)+ancestor-ancestor%radix, ancestor%radix))
	if lane == 0 {
		sums[level] = sum
	}
	// Level 1 is needed at once, so it must not wait for the levels above.
	if level == 0 && group%radix == radix-1 {
		post(chain, levelStart(t, 1)+group/radix, lane, sum+own)
	}
	t.Barrier()
	if level == 0 {
		total := sums[0] + own
		for level := uint32(2); level < levels && (group+1)&(1<<(level*radixBits)-1) == 0; level++ {
			total += sums[level-1]
			post(chain, levelStart(t, level)+group>>(level*radixBits), lane, total)
		}
	}
	for _, sum := range sums {
		before += sum
	}
	return before
}

// levelStart leaves each level half the room of the one below, which is more than it needs.
func levelStart(t gpu.Thread, level uint32) uint32 {
	room := 2 * uint32(t.Groups().X)
	return room - room>>level
}
