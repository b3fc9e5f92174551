package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// threadNumber returns the thread's place in its group, counted with X fastest.
func threadNumber(b *ir.Builder) *ir.Value {
	n := b.Local(2)
	for axis := 1; axis >= 0; axis-- {
		n = b.MulAdd(n, b.Int(ir.U32, int64(b.Kernel.Group[axis])), b.Local(axis))
	}
	return n
}

// zeroShared makes the group clear the shared arrays that need it.
func (l *lowering) zeroShared(b *ir.Builder, body *ir.Block) {
	k := b.Kernel
	// Clearing with the type that the kernel uses lets a back end give the array that type.
	types := map[*ir.Memory]ir.Type{}
	for v := range body.All() {
		if !edit.Accesses(v) || v.Mem.Space != ir.Shared {
			continue
		}
		t, old := edit.Accessed(v).Scalar(), types[v.Mem]
		if old == ir.Void || t.Size() < old.Size() && (v.Op.Writes() || v.Mem.Size()%int64(old.Size()) != 0) {
			types[v.Mem] = t
		}
	}
	arrays := slices.DeleteFunc(l.zeroed, func(m *ir.Memory) bool { return types[m] == ir.Void })
	if len(arrays) == 0 {
		return
	}
	thread, threads := threadNumber(b), int64(edit.Threads(k))
	for _, m := range arrays {
		t := types[m]
		count := m.Size() / int64(t.Size())
		clearAt := func(round *ir.Value) {
			index := b.MulAdd(round, b.Int(ir.U32, threads), thread)
			b.Emit(ir.Value{Op: ir.OpStore, Mem: m, Scale: int64(t.Size()), Args: []*ir.Value{index, k.Const(t, 0)}})
		}
		rounds := b.Int(ir.U32, count/threads)
		if count/threads <= 8 {
			for round := range count / threads {
				clearAt(b.Int(ir.U32, round))
			}
		} else {
			b.For(b.Int(ir.U32, 0), rounds, clearAt)
		}
		if rest := count % threads; rest != 0 {
			b.If(b.Lt(thread, b.Int(ir.U32, rest)), func() { clearAt(rounds) }, nil)
		}
	}
	b.Barrier()
	edit.Last(b).Flags = ir.SharedOnly
}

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
	if find(k.Body, false); len(repeated) == 0 {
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
			b.Barrier() // or the next round's store could overtake this load
		}
		return first
	})
}
