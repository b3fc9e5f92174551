package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// gateClosed emits whether there has been a fault. An element kernel must then do nothing.
//
// A plain load is enough for what earlier launches wrote, and unlike an atomic one it is served
// by the nearest cache. Either answer will do for a fault in this launch.
func (l *lowering) gateClosed(b *ir.Builder) *ir.Value {
	return b.Ne(l.gateOwner(b), b.Int(ir.U32, 0))
}

func (l *lowering) gateOwner(b *ir.Builder) *ir.Value {
	return word(b, ir.OpLoad, l.Gate, abi.GateOwner)
}

// addEntry starts a group kernel with the test of the gate, and the zeroing of shared memory.
func (l *lowering) addEntry(k *ir.Kernel) {
	if l.element || l.target.Ungated {
		return
	}
	body := *k.Body
	b, code := &ir.Builder{Kernel: k, Block: k.Body}, edit.Take(k.Body)
	owner, zero, first := l.gateOwner(b), b.Int(ir.U32, 0), leadingLoads(code)
	edit.Append(b, code[:first]...)
	// Only a gate with an owner can be sealed, so one load is nearly always enough.
	b.If(b.Ne(owner, zero), func() {
		sealed := b.Ne(word(b, ir.OpLoad, l.Gate, abi.GateSealed), zero)
		b.If(b.Or(b.Ne(owner, l.launch), sealed), b.Return, nil)
	}, nil)
	l.zeroShared(b, &body)
	edit.Append(b, code[first:]...)
}

// leadingLoads returns how many instructions at the start of some code only compute and read buffers.
// The test of the gate can follow them, so that its own load is in flight with theirs. A skipped launch's
// buffers may hold anything, so the run ends before a load whose place comes from one.
func leadingLoads(code []*ir.Value) int {
	loaded := map[*ir.Value]bool{}
	return slices.IndexFunc(code, func(v *ir.Value) bool {
		follows := slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return loaded[arg] })
		loaded[v] = follows || v.Op == ir.OpLoad && v.Mem.Space == ir.Buffer
		return !v.Op.Pure() && (v.Op != ir.OpLoad || follows || v.Mem.Space == ir.Shared || v.Mem.Space == ir.Private)
	})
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
		clearAt := func(step *ir.Value) {
			index := b.MulAdd(step, b.Int(ir.U32, threads), thread)
			b.Emit(ir.Value{Op: ir.OpStore, Mem: m, Scale: int64(t.Size()), Args: []*ir.Value{index, k.Const(t, 0)}})
		}
		steps := b.Int(ir.U32, count/threads)
		if count/threads <= 8 {
			for step := range count / threads {
				clearAt(b.Int(ir.U32, step))
			}
		} else {
			b.For(b.Int(ir.U32, 0), steps, clearAt)
		}
		if rest := count % threads; rest != 0 {
			b.If(b.Lt(thread, b.Int(ir.U32, rest)), func() { clearAt(steps) }, nil)
		}
	}
	b.Barrier()
	edit.Last(b).Flags = ir.SharedOnly
}

// threadNumber returns the thread's place in its group, counted with X fastest.
func threadNumber(b *ir.Builder) *ir.Value {
	n := b.Local(2)
	for axis := 1; axis >= 0; axis-- {
		n = b.MulAdd(n, b.Int(ir.U32, int64(b.Kernel.Group[axis])), b.Local(axis))
	}
	return n
}
