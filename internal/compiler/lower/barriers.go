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
	const writes = edit.BufferStores | edit.Atomics
	var contents edit.Contents
	nearest := map[*ir.Value]bool{}
	for _, order := range []func([]*ir.Value) iter.Seq2[int, *ir.Value]{slices.All[[]*ir.Value], slices.Backward[[]*ir.Value]} {
		// Written says that the walk may have passed a write since a barrier. Round is the same for the ends of the loop's rounds.
		var walk func(block *ir.Block, written, round bool) bool
		walk = func(block *ir.Block, written, round bool) bool {
			for _, v := range order(block.Values) {
				switch v.Op {
				case ir.OpBarrier:
					nearest[v], written = nearest[v] || written, false
				case ir.OpBreak, ir.OpContinue:
					written = written || round
				case ir.OpIf:
					yes, no := walk(v.Blocks[0], written, round), walk(v.Blocks[1], written, round)
					written = yes || no
				case ir.OpLoop:
					written = written || contents.Of(v).Has(writes)
					walk(v.Blocks[0], written, written)
				default:
					written = written || contents.Of(v).Has(writes) && v.Mem.Space == ir.Buffer
				}
			}
			return written
		}
		walk(k.Body, false, false)
	}
	for barrier, needed := range nearest {
		if !needed {
			barrier.Flags |= ir.SharedOnly
		}
	}
}
