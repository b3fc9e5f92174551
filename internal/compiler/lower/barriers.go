package lower

import (
	"iter"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// lightenBarriers marks the barriers that need order only shared memory, which is quicker on some devices.
// Of two accesses to a buffer that must be ordered one is a write, so it is enough that the nearest
// barriers before and after each write order buffers.
func lightenBarriers(k *ir.Kernel) {
	if !converges(k) {
		return
	}
	s := &writeSearch{nearest: map[*ir.Value]bool{}}
	s.order = slices.All
	s.block(k.Body, false, false)
	s.order = slices.Backward
	s.block(k.Body, false, false)
	for barrier, needed := range s.nearest {
		if !needed {
			barrier.Flags |= ir.SharedOnly
		}
	}
}

// A writeSearch walks a kernel in one direction, and finds the first barrier past each write to a buffer.
type writeSearch struct {
	order    func([]*ir.Value) iter.Seq2[int, *ir.Value]
	contents edit.Contents
	nearest  map[*ir.Value]bool // has every barrier that orders buffers
}

// block returns whether the walk may have passed a write since a barrier. Written is the same for
// the block's start, and inLoop for the start and the end of an iteration of the loop around it.
func (s *writeSearch) block(block *ir.Block, written, inLoop bool) bool {
	const writes = edit.BufferStores | edit.Atomics
	for _, v := range s.order(block.Values) {
		switch v.Op {
		case ir.OpBarrier:
			if !v.Flags.Has(ir.SharedOnly) { // as those are that only guard the memory of tiles
				s.nearest[v] = s.nearest[v] || written
				written = false
			}
		case ir.OpBreak, ir.OpContinue:
			written = written || inLoop
		case ir.OpIf:
			yes := s.block(v.Blocks[0], written, inLoop)
			no := s.block(v.Blocks[1], written, inLoop)
			written = yes || no
		case ir.OpLoop:
			written = written || s.contents.Of(v).Has(writes)
			s.block(v.Blocks[0], written, written)
		default:
			written = written || s.contents.Of(v).Has(writes) && v.Mem.Space == ir.Buffer
		}
	}
	return written
}
