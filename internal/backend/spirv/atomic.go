package spirv

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

// A target is what an atomic instruction works on.
type target struct {
	pointer id
	typ     ir.Type
	shared  bool
	ordered bool
}

func (w *writer) cellTarget(c *cells, p backend.Position, ordered bool) target {
	return target{c.pointer(p), c.cell, true, ordered}
}

var atomicOps = map[ir.Op]struct {
	unsigned, signed spec.Op
	combine          ir.Op // of the old value and the operand
}{
	ir.OpAtomicLoad:  {spec.OpAtomicLoad, spec.OpAtomicLoad, 0},
	ir.OpAtomicStore: {spec.OpAtomicStore, spec.OpAtomicStore, 0},
	ir.OpAtomicSwap:  {spec.OpAtomicExchange, spec.OpAtomicExchange, 0},
	ir.OpAtomicCAS:   {spec.OpAtomicCompareExchange, spec.OpAtomicCompareExchange, 0},
	ir.OpAtomicAdd:   {spec.OpAtomicIAdd, spec.OpAtomicIAdd, ir.OpAdd},
	ir.OpAtomicMin:   {spec.OpAtomicUMin, spec.OpAtomicSMin, ir.OpMin},
	ir.OpAtomicMax:   {spec.OpAtomicUMax, spec.OpAtomicSMax, ir.OpMax},
	ir.OpAtomicAnd:   {spec.OpAtomicAnd, spec.OpAtomicAnd, ir.OpAnd},
	ir.OpAtomicOr:    {spec.OpAtomicOr, spec.OpAtomicOr, ir.OpOr},
	ir.OpAtomicXor:   {spec.OpAtomicXor, spec.OpAtomicXor, ir.OpXor},
}

func (w *writer) atomic(v *ir.Value) id {
	t, p, operands := backend.DataType(v), backend.PositionOf(v), w.Flatten(v.Args[1:])
	ordered := v.Imm == ir.Ordered && !backend.IsStatus(w.lowered, v.Mem)
	var at target
	if v.Mem.Space == ir.Buffer {
		typ := backend.Either(isFloatAdd(v), t, t.Unsigned())
		at = target{w.bufferPointer(v, 0, typ), typ, false, ordered}
	} else if p.Outside(v.Mem, t) {
		return w.constant(t, 0)
	} else {
		at = w.cellTarget(w.array(v.Mem), p, ordered)
	}
	switch {
	case at.typ.IsFloat():
		capability := backend.Either(t == ir.F32, spec.CapabilityAtomicFloat32AddEXT, spec.CapabilityAtomicFloat64AddEXT)
		w.need(capability, w.opts.atomicAddFeature(v), "SPV_EXT_shader_atomic_float_add")
		return w.atomicOn(at, spec.OpAtomicFAddEXT, operands...)
	case at.typ.Size() > t.Size() || isFloatAdd(v):
		return w.atomicInCell(v, at, w.bitInElement(p, at.typ.Size()), operands)
	}
	op := backend.Either(t.IsSigned(), atomicOps[v.Op].signed, atomicOps[v.Op].unsigned)
	if op == spec.OpAtomicStore && ordered {
		// Vulkan has no sequential consistency, and a later load may pass a releasing store.
		op = spec.OpAtomicExchange
	}
	old := w.atomicOn(at, op, w.bitcast(operands, t, at.typ)...)
	if v.Type == ir.Void {
		return 0
	}
	return w.retype(old, at.typ, t)
}

// atomicOn writes one atomic instruction. A compare-and-swap takes the expected value first.
func (w *writer) atomicOn(at target, op spec.Op, operands ...id) id {
	if at.typ == ir.U64 {
		w.need(spec.CapabilityInt64Atomics, backend.Either(at.shared, abi.FeatureSharedAtomic64, abi.FeatureAtomic64))
	}
	if !at.shared && w.survey.needsMemoryModel() {
		w.need(spec.CapabilityVulkanMemoryModelDeviceScope, abi.FeatureMemoryModel)
	}
	scope := w.word(uint32(backend.Either(at.shared, spec.ScopeWorkgroup, spec.ScopeDevice)))
	fenced := at.ordered && !w.opts.has(abi.QuirkFencesWait)
	order := func(order spec.MemorySemantics) id { return w.semantics(backend.Either(fenced, order, 0)) }
	switch op {
	case spec.OpAtomicLoad:
		return w.op(op, at.typ, at.pointer, scope, order(spec.MemorySemanticsAcquire))
	case spec.OpAtomicStore:
		w.out.add(op, at.pointer, scope, order(spec.MemorySemanticsRelease), operands[0])
		return 0
	case spec.OpAtomicCompareExchange:
		return w.op(op, at.typ, at.pointer, scope, order(spec.MemorySemanticsAcquireRelease), order(spec.MemorySemanticsAcquire), operands[1], operands[0])
	}
	return w.op(op, at.typ, at.pointer, scope, order(spec.MemorySemanticsAcquireRelease), operands[0])
}

// atomicInCell applies an atomic to shared memory whose cells have another type, by compare-and-swap.
func (w *writer) atomicInCell(v *ir.Value, at target, shift id, operands []id) id {
	t := backend.DataType(v)
	first := w.atomicOn(at, spec.OpAtomicLoad)
	if v.Op == ir.OpAtomicLoad {
		return w.field(first, at.typ, shift, t)
	}
	before, header, next, merge, seen := w.label, w.newID(), w.newID(), w.newID(), w.newID()
	w.terminate(spec.OpBranch, header)
	w.open(header)
	cell := w.op(spec.OpPhi, at.typ, first, before, seen, next)
	old, updated := w.field(cell, at.typ, shift, t), operands[0]
	if combine := atomicOps[v.Op].combine; combine != 0 {
		updated = w.operator(combine, t, old, operands[0])
	} else if v.Op == ir.OpAtomicCAS {
		updated = w.op(spec.OpSelect, t, w.operator(ir.OpEq, t, old, operands[0]), operands[1], old)
	}
	rest := w.op(spec.OpBitwiseAnd, at.typ, cell, w.maskOut(t, shift, at.typ))
	found := w.atomicOn(at, spec.OpAtomicCompareExchange, cell, w.op(spec.OpBitwiseOr, at.typ, rest, w.placed(updated, t, shift, at.typ)))
	done := w.operator(ir.OpEq, at.typ, found, cell)
	w.out.add(spec.OpLoopMerge, merge, next, uint32(spec.LoopControlNone))
	w.terminate(spec.OpBranchConditional, done, merge, next)
	w.open(next)
	w.out.add(spec.OpCopyObject, w.typ(at.typ), seen, found)
	w.terminate(spec.OpBranch, header)
	w.open(merge)
	return old
}

// semantics returns the operand that applies an ordering to all memory that threads share and write.
func (w *writer) semantics(order spec.MemorySemantics) id {
	if order == 0 {
		return w.word(0)
	}
	mask := order | spec.MemorySemanticsWorkgroupMemory
	if w.survey.needsMemoryModel() {
		mask |= spec.MemorySemanticsUniformMemory | spec.MemorySemanticsMakeVisible | spec.MemorySemanticsMakeAvailable
		switch order {
		case spec.MemorySemanticsAcquire:
			mask &^= spec.MemorySemanticsMakeAvailable
		case spec.MemorySemanticsRelease:
			mask &^= spec.MemorySemanticsMakeVisible
		}
	}
	return w.word(uint32(mask))
}

func (w *writer) barrier(sharedOnly bool) {
	group := w.word(uint32(spec.ScopeWorkgroup))
	semantics := w.semantics(spec.MemorySemanticsAcquireRelease)
	if sharedOnly && w.survey.needsMemoryModel() {
		semantics = w.word(uint32(spec.MemorySemanticsAcquireRelease | spec.MemorySemanticsWorkgroupMemory | spec.MemorySemanticsMakeVisible | spec.MemorySemanticsMakeAvailable))
	}
	w.out.add(spec.OpControlBarrier, group, group, semantics)
}
