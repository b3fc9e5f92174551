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

// A node has room for 64 bits.
type node [4]uint32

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

func pieces[S summand]() int { return ceilDiv(8*sizeOf[S](), pieceBits) }

func post[S summand](n *node, sum S) {
	bits := toBits(sum)
	for i := range pieces[S]() {
		gpu.StoreRelaxed(&n[i], uint32(bits>>(i*pieceBits))|written)
	}
}

func peek[S summand](n *node) (sum S, ready bool) {
	bits, marks := uint64(0), uint32(written)
	for i := range pieces[S]() {
		piece := gpu.LoadRelaxed(&n[i])
		bits |= uint64(piece&^written) << (i * pieceBits)
		marks &= piece
	}
	if sizeOf[S]() == 4 {
		return bitsAs[S](uint32(bits)), marks != 0
	}
	return bitsAs[S](bits), marks != 0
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
	if level == 0 && lane == 0 {
		post(&chain[group], own)
	}
	// Each subgroup reads one level, with a lane for each sibling.
	var sibling S
	ancestor := group >> (level * radixBits)
	place := levelStart(t, level) + ancestor - ancestor%radix + lane
	for ready := lane >= ancestor%radix; !ready; {
		sibling, ready = peek[S](&chain[place])
	}
	if sum := gpu.SubgroupSum(t, sibling); lane == 0 {
		sums[level] = sum
		// Level 1 is needed at once, so it must not wait for the levels above.
		if level == 0 && group%radix == radix-1 {
			post(&chain[levelStart(t, 1)+group/radix], sum+own)
		}
	}
	t.Barrier()
	if t.Local().X == 0 {
		total := sums[0] + own
		for level := uint32(2); level < levels && (group+1)&(1<<(level*radixBits)-1) == 0; level++ {
			total += sums[level-1]
			post(&chain[levelStart(t, level)+group>>(level*radixBits)], total)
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
