package adjoint

import (
	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/ir"
)

// What all threads load from one place, they all add to on the way back. That is slow one by one, so a subgroup
// adds up first. An element kernel has no subgroups, so its gradient becomes a group kernel for that.

// commonLoads returns the loads of inputs at which an element kernel's indices agree.
func (t *tree) commonLoads() (loads []*ir.Value) {
	if t.kernel.Rank == 0 {
		return nil
	}
	for v := range t.kernel.Body.All() {
		isInput := v.Op == ir.OpLoad && v.Mem.Space == ir.Buffer && len(t.regions[v.Mem].stores) == 0
		if isInput && t.isActive(v) && t.uniformity.Value(v.Args[0]) != uniform.Thread {
			loads = append(loads, v)
		}
	}
	return loads
}

// eachIndex chooses the kind of kernel, and has body write the code for one of the source's indices or threads.
func (w *writer) eachIndex(body func()) {
	if common := w.tree.commonLoads(); len(common) > 0 {
		w.inGroups(common, body)
		return
	}
	w.startLog()
	for axis := range w.tree.kernel.Rank {
		w.indices = append(w.indices, w.coordinate(ir.OpIndex, ir.I64, axis))
	}
	body()
}

func (w *writer) inGroups(common []*ir.Value, body func()) {
	k, rank := w.Kernel, w.tree.kernel.Rank
	w.grouped, k.Rank, k.Group = true, 0, [3]int{128, 1, 1}
	if rank > 1 {
		k.Group = [3]int{32, 4, 1}
	}
	w.share = k.Group
	w.startLog()
	inside, full := w.Bool(true), w.Bool(true)
	for axis := range rank {
		size, extent := w.Int(ir.I64, int64(k.Group[axis])), w.scalar(Extent, axis, ir.I64)
		start := w.Mul(w.Convert(ir.I64, w.coordinate(ir.OpGroup, ir.U32, axis)), size)
		w.indices = append(w.indices, w.Add(start, w.Convert(ir.I64, w.Local(axis))))
		inside = w.And(inside, w.Lt(w.indices[axis], extent))
		full = w.And(full, w.Le(w.Add(start, size), extent))
	}
	guarded := func() { w.If(inside, body, nil) }
	for _, load := range common {
		if w.tree.home[load.Args[0]] != nil {
			// This sum is added to the shadow within the body, where a subgroup can add up only if no thread has been left out.
			w.If(full, body, guarded)
			return
		}
	}
	guarded()
}
