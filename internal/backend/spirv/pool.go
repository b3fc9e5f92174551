package spirv

import (
	"sort"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

// NVIDIA's driver refuses a kernel whose threads have much private memory, and lavapipe is slow to compile it. Such
// a kernel keeps its largest arrays in a pool of device memory, which follows its tables and serves all of its launches.
//
// The pool has slots, each with room for one group. A group takes a free slot when it starts, or waits for one,
// which a running group is sure to give up. A slot's lock counts the threads that have yet to return.
// Within an array the cells of the group's threads alternate, so that neighbours' accesses join.

const (
	// The driver counts elements, whatever their size. Release 580 takes 3,000 for a thread, and not 4,000.
	maxCells   = 3000
	keptCells  = 1024 // stay private in a kernel that has a pool
	poolBudget = 256 << 20
	maxSlots   = 256
)

type pool struct {
	offsets map[*ir.Memory]int // in a slot
	threads int
	slots   int
	stride  int // between slots
	locks   int // where they start in the tables, a word for each slot

	lock, slot, thread id // this thread's pointer to its lock, the address of its slot, and its number
}

// planPool chooses the arrays of the pool. It returns nil if the kernel needs none.
func planPool(k *ir.Kernel, opts *Options, s *survey) *pool {
	var arrays []*ir.Memory
	var private int64
	cellsOf := func(m *ir.Memory) int64 { return m.Size() / int64(cellType(m, s.uses[m]).Size()) }
	for _, m := range k.Arrays {
		if m.Space == ir.Private && s.uses[m] != nil {
			arrays, private = append(arrays, m), private+cellsOf(m)
		}
	}
	refused := opts.has(abi.QuirkSmallPrivate) && private > maxCells
	// A limit on a thread's loops would end the wait for a slot.
	slow := opts.has(abi.QuirkSlowArrays) && private > manyCells && !opts.has(abi.QuirkLoopLimit)
	if !refused && !slow {
		return nil
	}
	p := &pool{offsets: map[*ir.Memory]int{}, threads: k.Group[0] * k.Group[1] * k.Group[2]}
	sort.SliceStable(arrays, func(i, j int) bool { return cellsOf(arrays[i]) > cellsOf(arrays[j]) })
	for ; private > keptCells; arrays = arrays[1:] {
		const widestCell = 8
		m := arrays[0]
		p.offsets[m] = p.stride
		p.stride += p.threads * widestCell * int((m.Size()+widestCell-1)/widestCell)
		private -= cellsOf(m)
	}
	p.slots = min(max(poolBudget/p.stride, 1), maxSlots)
	s.synchronises, s.writesBuffers = true, true // a slot passes from group to group
	return p
}

func (p *pool) holds(m *ir.Memory) bool {
	if p == nil {
		return false
	}
	_, found := p.offsets[m]
	return found
}

// claimSlot starts the kernel. The group's first thread looks for a free slot, and tells the others.
func (w *writer) claimSlot() {
	p := w.pool
	tables := w.loadCells(w.pushed(), backend.Position{Offset: int64(w.args.tables.Offset)}, ir.U64)[0]
	offsetBy := func(base, n id, size int) id {
		return w.op(spec.OpIAdd, ir.U64, base, w.op(spec.OpIMul, ir.U64, w.resize(n, ir.U32, ir.U64), w.constant(ir.U64, uint64(size))))
	}
	lockOf := func(slot id) id {
		return w.devicePointer(offsetBy(tables, slot, 4), backend.Position{Offset: int64(p.locks)}, ir.U32, false)
	}
	wrapped := func(n id) id { return w.op(spec.OpUMod, ir.U32, n, w.word(uint32(p.slots))) }
	chosen := w.global(spec.StorageClassWorkgroup, w.typ(ir.U32), "slot")
	access := w.memoryOperands(spec.StorageClassWorkgroup, 4, true)
	p.thread = w.builtin(spec.BuiltInLocalInvocationIndex, ir.U32)

	search, header, next, found, done := w.newID(), w.newID(), w.newID(), w.newID(), w.newID()
	isFirst := w.operator(ir.OpEq, ir.U32, p.thread, w.word(0))
	w.out.add(spec.OpSelectionMerge, done, uint32(spec.SelectionControlNone))
	w.terminate(spec.OpBranchConditional, isFirst, search, done)

	w.open(search)
	first, later := wrapped(w.builtinAxis(spec.BuiltInWorkgroupId, 0)), w.newID()
	w.terminate(spec.OpBranch, header)

	w.open(header)
	tried := w.op(spec.OpPhi, ir.U32, first, search, later, next)
	users := w.atomicOn(target{pointer: lockOf(tried), typ: ir.U32, ordered: true}, spec.OpAtomicCompareExchange, w.word(0), w.word(uint32(p.threads)))
	wasFree := w.operator(ir.OpEq, ir.U32, users, w.word(0))
	w.out.add(spec.OpLoopMerge, found, next, uint32(spec.LoopControlNone))
	w.terminate(spec.OpBranchConditional, wasFree, found, next)

	w.open(next)
	w.out.add(spec.OpCopyObject, w.typ(ir.U32), later, wrapped(w.addConstant(tried, ir.U32, 1)))
	w.terminate(spec.OpBranch, header)

	w.open(found)
	w.out.add(spec.OpStore, append([]uint32{chosen, tried}, access...)...)
	w.terminate(spec.OpBranch, done)

	w.open(done)
	w.barrier(false)
	slot := w.op(spec.OpLoad, ir.U32, append([]uint32{chosen}, access...)...)
	p.lock = lockOf(slot)
	p.slot = offsetBy(w.addConstant(tables, ir.U64, int64(len(w.args.tableData))), slot, p.stride)
}

// leaveSlot comes before each return.
func (w *writer) leaveSlot() {
	w.atomicOn(target{pointer: w.pool.lock, typ: ir.U32, ordered: true}, spec.OpAtomicISub, w.word(1))
}

// pooledCells returns the cells of a private array that is in the pool.
func (w *writer) pooledCells(m *ir.Memory, use *usage) *cells {
	p := w.pool
	c := &cells{cell: backend.Either(use.narrowest == 8, ir.U64, ir.U32), class: spec.StorageClassPhysicalStorageBuffer, own: true, shared: true}
	size := c.cell.Size()
	last := w.word(uint32((m.Size() - 1) / int64(size)))
	c.pointer = func(at backend.Position) id {
		// A stray index must not reach a lock, or another thread's cell.
		index := w.extended(spec.GLSLUMin, w.typ(ir.U32), w.element(at, size), last)
		row := w.op(spec.OpIMul, ir.U64, w.resize(index, ir.U32, ir.U64), w.constant(ir.U64, uint64(p.threads*size)))
		column := w.resize(w.op(spec.OpIMul, ir.U32, p.thread, w.word(uint32(size))), ir.U32, ir.U64)
		address := w.op(spec.OpIAdd, ir.U64, w.op(spec.OpIAdd, ir.U64, p.slot, column), row)
		return w.devicePointer(address, backend.Position{Offset: int64(p.offsets[m])}, c.cell, false)
	}
	return c
}
