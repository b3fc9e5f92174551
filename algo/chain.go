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
	radix     = 32 // which subgroups must have as lanes
	pieceBits = 31
	written   = 1 << pieceBits
)

// A node has room for 64 bits.
type node [4]uint32

func newChain(j *job, groups int) *kiln.Buffer[node] {
	chain := temp[node](j, groups+groups/(radix-1))
	if j.ok() {
		j.note(kiln.Clear(j.q, chain))
	}
	return chain
}

// chains reports whether so many groups can use a chain.
func (j *job) chains(groups int) bool {
	return j.form == chained && groups > 1 && groups < 1<<31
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
func sumBefore[S summand](t gpu.Thread, own S, chain []node, starts []S) S {
	shared := gpu.Shared[S](t)
	switch {
	case len(starts) > 0:
		return starts[t.Group().X]
	case len(chain) == 0:
		return 0
	}
	if t.Subgroup() == 0 {
		if sum := climb(t, own, chain); t.Lane() == 0 {
			*shared = sum
		}
	}
	t.Barrier()
	return *shared
}

// climb is run by one subgroup, with a lane for each sibling.
func climb[S summand](t gpu.Thread, own S, chain []node) (before S) {
	ancestor, lane := uint32(t.Group().X), uint32(t.Lane())
	first, last := uint32(0), true // of the level's nodes; whether this is the ancestor's last group
	for width := uint32(t.Groups().X); width > 0; width /= radix {
		if last && lane == 0 {
			post(&chain[first+ancestor], before+own)
		}
		var sibling S
		for ready := lane >= ancestor%radix; !ready; {
			sibling, ready = peek[S](&chain[first+ancestor-ancestor%radix+lane])
		}
		before += gpu.SubgroupSum(t, sibling)
		first, last, ancestor = first+width, last && ancestor%radix == radix-1, ancestor/radix
	}
	return before
}
