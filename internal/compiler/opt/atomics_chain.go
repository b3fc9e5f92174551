package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// An operation that reads and changes a word does both in one step, at the one place where the device keeps that
// word. If each thread waits for one's result before it starts the next, all happen in one order that agrees with
// every thread's own: they are sequentially consistent with no fence. That is enough for a kernel that has no
// other atomic operations and publishes nothing, such as one that fills a hash table or a graph search's frontier.

// A chain is the atomic operations of such a kernel.
type chain struct {
	atomics, awaited []*ir.Value
	written          []*ir.Memory // which must not overlap each other
}

// findChain returns nil for a kernel that needs its fences, or has none.
func findChain(k *ir.Kernel, body *ir.Block) *chain {
	if all := edit.Summarize(body.Values...); !all.Has(edit.Atomics) || all.Has(edit.Convergent|edit.SharedStores) {
		return nil
	}
	c, accesses, used := &chain{}, map[*ir.Memory][]*ir.Value{}, map[*ir.Value]bool{}
	for v := range body.All() {
		for _, arg := range v.Args {
			used[arg] = true
		}
		switch {
		case v.Op == ir.OpAtomicLoad, v.Op == ir.OpAtomicStore, v.Op.Atomic() && v.Imm != ir.Ordered:
			return nil
		case !edit.Accesses(v) || v.Mem.Space != ir.Buffer || v.Mem.ReadOnly:
			continue
		case v.Op.Atomic():
			c.atomics = append(c.atomics, v)
		}
		if accesses[v.Mem] == nil {
			c.written = append(c.written, v.Mem)
		}
		accesses[v.Mem] = append(accesses[v.Mem], v)
	}
	isAtomic := func(v *ir.Value) bool { return v.Op.Atomic() }
	early := mayPrecede(body, isAtomic, false)
	isEarly := func(v *ir.Value) bool { return early[v] }
	for _, m := range c.written {
		list := accesses[m]
		if !slices.ContainsFunc(list, isAtomic) {
			if slices.ContainsFunc(list, isEarly) && !unshared(k, list, accesses) {
				return nil
			}
			continue
		}
		if !every(list, isAtomic) {
			return nil
		}
		// Nothing can tell the order of additions, say, whose results nobody sees.
		blind := every(list, func(v *ir.Value) bool {
			return !used[v] && v.Op == list[0].Op && v.Type == list[0].Type && v.Type.IsInt() && v.Op != ir.OpAtomicSwap && v.Op != ir.OpAtomicCAS
		})
		for _, v := range list {
			if !blind && early[v] {
				c.awaited = append(c.awaited, v)
			}
		}
	}
	return c
}

func every[T any](items []T, f func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !f(item) })
}

// unshared reports whether no two threads reach the same element of a buffer by these accesses, which are all that it has.
// That is so if each goes to the thread's own index, or to the ticket that it has drawn from one counter.
func unshared(k *ir.Kernel, list []*ir.Value, accesses map[*ir.Memory][]*ir.Value) bool {
	first := list[0]
	index := first.Args[0]
	within := first.Scale > 0 && every(list, func(v *ir.Value) bool {
		return v.Args[0] == index && v.Scale == first.Scale && v.Offset/v.Scale == first.Offset/v.Scale && v.Offset >= 0 &&
			v.Offset%v.Scale+int64(edit.Accessed(v).Size()) <= v.Scale
	})
	for {
		base, _ := linear.Split(index)
		if base.Op == ir.OpConvert && scalarInt(base.Args[0].Type) && base.Type.Bits() >= 32 {
			base = base.Args[0]
		}
		if base == index {
			break
		}
		index = base
	}
	if index.Op != ir.OpAtomicAdd {
		return within && index.Op == ir.OpIndex && k.Rank == 1
	}
	step, _ := index.Args[1].Int()
	return within && step > 0 && step <= maxSlowStep && isConst(index.Args[0]) && len(accesses[index.Mem]) == 1
}

// relax drops the fences, and makes threads wait for results instead. A test that never holds does that:
// of the result and the lowest bit of its buffer's address, which no compiler knows to be zero.
func (c *chain) relax(k *ir.Kernel, body *ir.Block) {
	for _, v := range c.atomics {
		v.Imm = ir.Relaxed
	}
	var walk func(block *ir.Block)
	walk = func(block *ir.Block) {
		b := &ir.Builder{Kernel: k, Block: block}
		for _, v := range edit.Take(block) {
			for _, inner := range v.Blocks {
				walk(inner)
			}
			edit.Append(b, v)
			if slices.Contains(c.awaited, v) {
				b.Pos = v.Pos
				address := b.Convert(ir.U32, b.Emit(ir.Value{Op: ir.OpAddress, Type: ir.U64, Mem: v.Mem}))
				result := b.Convert(ir.U32, b.Bitcast(v.Type.Unsigned(), v))
				b.If(b.Eq(b.And(b.And(address, b.Int(ir.U32, 1)), result), b.Int(ir.U32, 0)), nil, b.Return)
			}
		}
	}
	walk(body)
}
