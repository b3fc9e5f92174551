package spirv

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

// A bindingView is a binding seen as an array of one type. Several variables may share a binding.
type bindingView struct {
	binding int
	elem    id
}

func (w *writer) bufferClass() spec.StorageClass {
	return backend.Either(w.opts.Descriptors, spec.StorageClassStorageBuffer, spec.StorageClassPhysicalStorageBuffer)
}

func (w *writer) bufferOperands(access *ir.Value, piece ir.Type) []uint32 {
	return w.memoryOperands(w.bufferClass(), piece.Size(), !backend.IsStatus(w.lowered, access.Mem) && !access.Flags.Has(ir.Unaliased))
}

func (w *writer) loadBuffer(v *ir.Value) []id {
	piece := backend.PieceType(v)
	var ids []id
	for at := 0; at < v.Type.Size(); at += piece.Size() {
		pointer := w.bufferPointer(v, at, piece)
		x := w.op(spec.OpLoad, piece, append([]uint32{pointer}, w.bufferOperands(v, piece)...)...)
		if piece.Lanes() == 1 {
			ids = append(ids, x)
			continue
		}
		for lane := range piece.Lanes() {
			ids = append(ids, w.op(spec.OpCompositeExtract, piece.Scalar(), x, uint32(lane)))
		}
	}
	return w.bitcast(ids, piece.Scalar(), v.Type.Scalar())
}

func (w *writer) storeBuffer(v *ir.Value) {
	piece := backend.PieceType(v)
	ids := w.bitcast(w.Lanes(v.Args[1]), v.Args[1].Type.Scalar(), piece.Scalar())
	for at := 0; len(ids) > 0; at, ids = at+piece.Size(), ids[piece.Lanes():] {
		x := ids[0]
		if piece.Lanes() > 1 {
			x = w.op(spec.OpCompositeConstruct, piece, ids[:piece.Lanes()]...)
		}
		pointer := w.bufferPointer(v, at, piece)
		w.out.add(spec.OpStore, append([]uint32{pointer, x}, w.bufferOperands(v, piece)...)...)
	}
}

// bufferPointer returns a pointer to the t that lies so many bytes into an access, at a multiple of its size.
func (w *writer) bufferPointer(access *ir.Value, at int, t ir.Type) id {
	m, p := access.Mem, backend.PositionOf(access).Plus(at)
	switch t.Bits() {
	case 8:
		w.need(spec.CapabilityStorageBuffer8BitAccess, abi.FeatureStorage8)
	case 16:
		w.need(spec.CapabilityStorageBuffer16BitAccess, abi.FeatureStorage16)
	}
	if w.opts.Descriptors {
		return w.bindingPointer(w.args.bindings[m], backend.Either(backend.IsStatus(w.lowered, m), "status", m.Name), m.ReadOnly && !backend.IsStatus(w.lowered, m), p, t)
	}
	return w.devicePointer(w.addresses.Of(m, w.base(m), p, w.advanced), backend.Position{Offset: p.Offset}, t, access.Flags.Has(ir.Unaliased))
}

// base returns where a buffer starts.
func (w *writer) base(m *ir.Memory) id {
	if w.bases[m] == 0 {
		w.bases[m] = w.address(m)
		if !backend.IsStatus(w.lowered, m) {
			w.bases[m] = w.perThread(w.bases[m])
		}
	}
	return w.bases[m]
}

// advanced adds a position without an offset to an address.
func (w *writer) advanced(base id, p backend.Position) id {
	return w.op(spec.OpIAdd, ir.U64, base, w.linear(p, ir.U64))
}

// perThread returns the same address. Under abi.PerThreadAddresses a driver cannot tell that all
// threads share it; otherwise the driver folds the sum away.
func (w *writer) perThread(address id) id {
	defer w.atEntry()()
	if w.hiddenZero == 0 {
		typ, on := w.typ(ir.Bool), w.newID()
		w.declarations.add(spec.OpSpecConstantFalse, typ, on)
		w.decorate(on, spec.DecorationSpecId, abi.PerThreadAddresses)
		w.name(on, "per_thread_addresses")
		thread := spec.BuiltInLocalInvocationIndex
		if w.kernel.Group == [3]int{1, 1, 1} { // which makes that a constant
			w.need(spec.CapabilityGroupNonUniform, abi.FeatureSubgroups)
			thread = spec.BuiltInSubgroupLocalInvocationId
		}
		zero := w.op(spec.OpShiftRightLogical, ir.U32, w.builtin(thread, ir.U32), w.word(16))
		w.hiddenZero = w.op(spec.OpSelect, ir.U64, on, w.resize(zero, ir.U32, ir.U64), w.constant(ir.U64, 0))
	}
	return w.op(spec.OpIAdd, ir.U64, address, w.hiddenZero)
}

// devicePointer goes through a block of one member, the form that drivers see from GLSL.
func (w *writer) devicePointer(base id, p backend.Position, t ir.Type, constant bool) id {
	const class = spec.StorageClassPhysicalStorageBuffer
	w.need(spec.CapabilityPhysicalStorageBufferAddresses, abi.FeatureDeviceAddress)
	if p.Index != nil {
		base = w.advanced(base, backend.Position{Index: p.Index, Scale: p.Scale})
	}
	// The constant comes last, where drivers fold it into the access.
	base = w.addConstant(base, ir.U64, p.Offset)
	blockType := backend.Either(constant, w.constantBlockType, w.blockType)
	block := w.emit(spec.OpConvertUToPtr, w.pointerType(class, blockType(w.typ(t))), base)
	return w.emit(spec.OpAccessChain, w.pointerType(class, w.typ(t)), block, w.word(0))
}

func (w *writer) bindingPointer(binding int, name string, readOnly bool, p backend.Position, t ir.Type) id {
	const class = spec.StorageClassStorageBuffer
	view := bindingView{binding, w.typ(t)}
	variable := w.bindings[view]
	if variable == 0 {
		variable = w.global(class, w.blockType(w.runtimeArrayType(t)), name)
		w.bindings[view] = variable
		w.decorate(variable, spec.DecorationDescriptorSet, 0)
		w.decorate(variable, spec.DecorationBinding, uint32(binding))
		w.decorate(variable, backend.Either(readOnly, spec.DecorationNonWritable, spec.DecorationAliased))
	}
	return w.emit(spec.OpAccessChain, w.pointerType(class, view.elem), variable, w.word(0), w.element(p, t.Size()))
}
