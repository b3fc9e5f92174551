package lower

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// expandUniform passes the first thread's value through shared memory.
func (l *lowering) expandUniform(k *ir.Kernel) {
	if l.element {
		return
	}
	repeated := map[*ir.Value]bool{}
	var find func(block *ir.Block, inLoop bool)
	find = func(block *ir.Block, inLoop bool) {
		for _, v := range block.Values {
			if v.Op == ir.OpUniform {
				repeated[v] = inLoop
			}
			for _, inner := range v.Blocks {
				find(inner, inLoop || v.Op == ir.OpLoop)
			}
		}
	}
	find(k.Body, false)
	if len(repeated) == 0 {
		return
	}
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.OpUniform {
			return v
		}
		cell, zero := b.Shared("", v.Type, 1), b.Int(ir.U32, 0)
		b.If(b.Eq(threadNumber(b), zero), func() { b.Store(cell, zero, v.Args[0]) }, nil)
		b.Barrier()
		first := b.Load(cell, zero)
		if repeated[v] {
			b.Barrier() // or the next iteration's store could overtake this load
		}
		return first
	})
}
