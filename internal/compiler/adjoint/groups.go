package adjoint

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/ir"
)

// What all threads load from one place, they all add to on the way back. That is slow one by one, so a subgroup
// adds up first. An element kernel has no subgroups, and becomes a group kernel for it.

func (a *activity) gainsFromGroups() bool {
	if a.kernel.Rank == 0 {
		return false
	}
	info := uniform.Analyze(a.kernel)
	for v := range a.kernel.Body.All() {
		isInput := v.Op == ir.OpLoad && v.Mem.Space == ir.Buffer && len(a.regions[v.Mem].stores) == 0
		if isInput && a.isActive(v) && info.Value(v.Args[0]) != uniform.Thread {
			return true
		}
	}
	return false
}

// inGroups returns an element kernel as a group kernel. That still asks for its extents, so only this package can use it.
func inGroups(source *ir.Kernel) *ir.Kernel {
	k := source.Clone()
	rank, body := k.Rank, edit.Take(k.Body)
	k.Rank, k.Group = 0, [3]int{128, 1, 1}
	if rank > 1 {
		k.Group = [3]int{32, 4, 1}
	}
	b := &ir.Builder{Kernel: k, Block: k.Body}
	var indices []*ir.Value
	inside, full := b.Bool(true), b.Bool(true)
	for axis := range rank {
		size := b.Int(ir.I64, int64(k.Group[axis]))
		start := b.Mul(b.Convert(ir.I64, b.Group(axis)), size)
		indices = append(indices, b.Add(start, b.Convert(ir.I64, b.Local(axis))))
		inside, full = b.And(inside, b.Lt(indices[axis], b.Extent(axis))), b.And(full, b.Le(b.Add(start, size), b.Extent(axis)))
	}
	run := func() { edit.Copier{}.Copy(b, body...) }
	guarded := func() { b.If(inside, run, nil) }
	// Inside a loop, a subgroup can add up only if none of its threads has been left out.
	if edit.Summarize(body...).Has(edit.Loops) {
		b.If(full, run, guarded)
	} else {
		guarded()
	}
	b.Return()
	edit.Rewrite(k, k.Body, func(_ *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op == ir.OpIndex {
			return indices[v.Imm]
		}
		return v
	})
	return k
}

// combineSums finishes the atomic additions to shadows. It leaves out those of zero, and has one lane add for all where it can.
func combineSums(k *ir.Kernel, shadows map[*ir.Memory]bool) {
	info := uniform.Analyze(k)
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.OpAtomicAdd || !shadows[v.Mem] {
			return v
		}
		x, leads := v.Args[1], b.Bool(true)
		if k.Rank == 0 && info.Value(v.Args[0]) != uniform.Thread && info.Reach(v) != uniform.Thread {
			x, leads = b.Op(ir.OpSubgroupSum, x), b.Eq(b.Lane(), b.Int(ir.U32, 0))
		}
		added := *v
		added.Args = []*ir.Value{v.Args[0], x}
		b.If(b.And(leads, b.Ne(x, b.Int(x.Type, 0))), func() { b.Emit(added) }, nil)
		return nil
	})
}
