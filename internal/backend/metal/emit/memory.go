package emit

import (
	"fmt"

	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
)

// arrayAlign is where the IR's arrays start.
const arrayAlign = 16

func (e *emitter) allocateArrays() {
	for i, m := range e.Kernel.Arrays {
		lane, _ := inMemory(m.Elem)
		t := llvm.Array(uint64(max(m.Size(), 1)-1)/uint64(lane.Bits/8)+1, lane)
		if m.Space == ir.Private {
			local := e.prologue.Alloca(t)
			local.Align, e.memories[m] = arrayAlign, local
			continue
		}
		var init llvm.Value = llvm.Undef(t)
		if m.Space == ir.Constant {
			init = llvm.ConstBytes(string(m.Data))
		}
		name := fmt.Sprintf("%s.%s.%d", e.function.Name, identifier(m.Name, "array"), i)
		v := e.Module.NewVariable(name, init.Type(), backend.Either(m.Space == ir.Constant, air.Constant, air.Threadgroup), init)
		v.Linkage, v.UnnamedAddr, v.Align, v.Constant = llvm.Internal, llvm.GlobalUnnamedAddr, arrayAlign, m.Space == ir.Constant
		e.memories[m] = v
	}
}

func (e *emitter) pointAt(pointer llvm.Value, t *llvm.Type) llvm.Value {
	return e.bitcast(pointer, llvm.Pointer(t, pointer.Type().AddrSpace))
}

// address returns a pointer to the t at a position. It counts in lanes where it can, as Apple's compiler would.
func (e *emitter) address(m *ir.Memory, at backend.Position, t *llvm.Type) llvm.Value {
	unit, size := t.Scalar(), int64(t.Scalar().Bits/8)
	if at.Scale%size != 0 || at.Offset%size != 0 {
		unit, size = llvm.I8, 1
	}
	index := i64(at.Offset / size)
	if at.Index != nil {
		scaled := e.convert(e.value(at.Index), at.Index.Type, ir.I64)
		if at.Scale != size {
			scaled = e.Op(llvm.OpMul, scaled, i64(at.Scale/size))
		}
		if at.Offset != 0 {
			scaled = e.Op(llvm.OpAdd, scaled, index)
		}
		index = scaled
	}
	element := e.GEP(unit, e.pointAt(e.memories[m], unit), index)
	element.Flags = llvm.InBounds
	return e.pointAt(element, t)
}

func (e *emitter) memory(v *ir.Value, args []llvm.Value) llvm.Value {
	switch v.Op {
	case ir.OpLen:
		return e.lengths[v.Mem]
	case ir.OpAddress:
		return e.Cast(llvm.OpPtrToInt, e.memories[v.Mem], llvm.I64)
	}
	t := backend.DataType(v)
	pointer := e.address(v.Mem, backend.PositionOf(v), typeOf(t))
	if v.Op.Atomic() {
		return e.atomic(v, pointer, args[1:])
	}
	access := &llvm.Instr{Op: llvm.OpLoad, Typ: typeOf(t), Args: []llvm.Value{pointer}, Align: max(v.Imm, uint64(t.Scalar().Size()))}
	if v.Op == ir.OpStore {
		access.Op, access.Args = llvm.OpStore, []llvm.Value{args[1], pointer}
	}
	// Apple's back end is reported to mishandle plain and atomic accesses to one threadgroup cell.
	if v.Mem.Space == ir.Shared && e.atomics[v.Mem] && t.Lanes() == 1 && t.Bits() == 32 {
		access.Ordering = llvm.Monotonic
	}
	return e.Insert(access)
}

// rmws has the unsigned form of each operation, and then the signed one.
var rmws = map[ir.Op][2]llvm.RMW{
	ir.OpAtomicSwap: {llvm.RMWXchg, llvm.RMWXchg}, ir.OpAtomicAdd: {llvm.RMWAdd, llvm.RMWAdd},
	ir.OpAtomicMin: {llvm.RMWUMin, llvm.RMWMin}, ir.OpAtomicMax: {llvm.RMWUMax, llvm.RMWMax},
	ir.OpAtomicAnd: {llvm.RMWAnd, llvm.RMWAnd}, ir.OpAtomicOr: {llvm.RMWOr, llvm.RMWOr}, ir.OpAtomicXor: {llvm.RMWXor, llvm.RMWXor},
}

// orders reports whether v is an atomic operation that orders other accesses. One on 64 bits always does, as it takes a lock.
func orders(lowered *lower.Result, v *ir.Value) bool {
	return v.Op.Atomic() && (v.Imm == ir.Ordered && !backend.IsStatus(lowered, v.Mem) || backend.DataType(v).Bits() == 64)
}

// needsFences returns the first instruction that orders other accesses, or nil.
func needsFences(lowered *lower.Result) *ir.Value {
	for v := range lowered.Kernel.Body.All() {
		if orders(lowered, v) {
			return v
		}
	}
	return nil
}

func (e *emitter) atomic(v *ir.Value, pointer llvm.Value, operands []llvm.Value) llvm.Value {
	t, ordering := backend.DataType(v), backend.Either(orders(e.Result, v), llvm.SeqCst, llvm.Monotonic)
	if t.Bits() == 64 {
		return e.lockedAtomic(v, pointer, operands)
	}
	in := &llvm.Instr{Op: llvm.OpAtomicRMW, Args: append([]llvm.Value{pointer}, operands...), Ordering: ordering, Align: 4}
	switch {
	case v.Op == ir.OpAtomicLoad:
		in.Op, in.Typ = llvm.OpLoad, typeOf(t)
	case v.Op == ir.OpAtomicStore:
		in.Op, in.Args = llvm.OpStore, []llvm.Value{operands[0], pointer}
	case v.Op == ir.OpAtomicCAS:
		in.Op, in.FailOrdering = llvm.OpCmpXchg, ordering
		return e.ExtractValue(e.Insert(in), 0)
	case v.Op == ir.OpAtomicAdd && t.IsFloat():
		in.RMW = llvm.RMWFAdd
	default:
		in.RMW = rmws[v.Op][backend.Either(t.IsSigned(), 1, 0)]
	}
	return e.Insert(in)
}
