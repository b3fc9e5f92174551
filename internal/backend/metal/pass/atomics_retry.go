package pass

import (
	"fmt"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// updated returns what an atomic instruction leaves where it found old.
func updated(in *llvm.Instr, old expr.Value, operands []expr.Value) expr.Value {
	switch in.Op {
	case llvm.OpLoad:
		return old
	case llvm.OpStore:
		return operands[0]
	case llvm.OpCmpXchg:
		return old.Eq(operands[0]).Pick(operands[1], old)
	}
	old = old.Signed(in.RMW == llvm.RMWMax || in.RMW == llvm.RMWMin)
	switch x := operands[0]; in.RMW {
	case llvm.RMWAdd, llvm.RMWFAdd:
		return old.Add(x)
	case llvm.RMWSub, llvm.RMWFSub:
		return old.Sub(x)
	case llvm.RMWAnd:
		return old.And(x)
	case llvm.RMWNand:
		return old.And(x).Not()
	case llvm.RMWOr:
		return old.Or(x)
	case llvm.RMWXor:
		return old.Xor(x)
	case llvm.RMWMax, llvm.RMWUMax:
		return old.Max(x)
	case llvm.RMWMin, llvm.RMWUMin:
		return old.Min(x)
	case llvm.RMWFMax:
		return old.Intrinsic("maxnum", x)
	case llvm.RMWFMin:
		return old.Intrinsic("minnum", x)
	case llvm.RMWFMaximum:
		return old.Intrinsic("maximum", x)
	case llvm.RMWFMinimum:
		return old.Intrinsic("minimum", x)
	case llvm.RMWUIncWrap:
		return old.Ge(x).Pick(old.Int(0), old.Plus(1))
	case llvm.RMWUDecWrap:
		return old.Is(0).Or(old.Gt(x)).Pick(x, old.Plus(-1))
	case llvm.RMWUSubCond:
		return old.Ge(x).Pick(old.Sub(x), old)
	case llvm.RMWUSubSat:
		return old.Intrinsic("usub.sat", x)
	case llvm.RMWXchg:
		return x
	}
	panic(air.Errorf(old.B.IR.Module, in, "Metal has no atomicrmw %v", in.RMW))
}

// atomicResult returns the value of an atomic instruction that found old.
func atomicResult(in *llvm.Instr, old expr.Value) llvm.Value {
	switch in.Op {
	case llvm.OpStore:
		return nil
	case llvm.OpCmpXchg:
		return old.B.Make(in.Typ, old, old.Eq(old.B.Of(in.Args[1]))).IR
	}
	return old.IR
}

// isUnshared reports whether no other thread can write where a pointer points.
func isUnshared(pointer llvm.Value) bool {
	return spaceOf(pointer) == air.Thread || spaceOf(pointer) == air.Constant
}

// unsharedAtomic does an atomic operation as plain accesses.
func (u *unit) unsharedAtomic(b expr.Builder, in *llvm.Instr) llvm.Value {
	if len(u.kernels()) == 0 {
		u.refuse(in, "Metal has no atomic operations on thread memory: give the pointer an address space")
	}
	if in.Op == llvm.OpLoad || in.Op == llvm.OpStore {
		in.Ordering, in.SyncScope = llvm.NotAtomic, ""
		return in
	}
	pointer := b.Of(in.Args[0])
	old := pointer.Load(in.Args[1].Type())
	pointer.Store(updated(in, old, b.All(in.Args[1:])))
	return atomicResult(in, old)
}

// retry does an operation that AIR lacks by compare-and-swap, on the word that holds the number.
func (u *unit) retry(b expr.Builder, in *llvm.Instr, pointer llvm.Value, operands []llvm.Value) llvm.Value {
	t, name := pointer.Type().Elem, fmt.Sprint(in.Op, ".", in.RMW, ".", air.SpaceNames[spaceOf(pointer)])
	old := b.Routine(name, b.All(append([]llvm.Value{pointer}, operands...)), func(b expr.Builder, params []expr.Value) expr.Value {
		address, shift, bits := params[0], b.I32(0), llvm.Int(int(u.layout.Bits(t)))
		if bits.Bits < 32 {
			offset := address.Cast(llvm.OpPtrToInt, llvm.I64).Mask(3)
			address, shift = b.Of(pointAt(b.IR, address.IR, llvm.I8)).At(llvm.I8, offset.Neg()), offset.To(llvm.I32).Left(3)
		}
		word := pointAt(b.IR, address.IR, llvm.I32)
		numberIn := func(all expr.Value) expr.Value { return all.U().Shr(shift).To(bits).As(t) }
		first := b.Of(u.callAtomic(b.IR, "load", llvm.I32, word))
		if in.Op == llvm.OpLoad {
			return numberIn(first)
		}
		failed := func(state []expr.Value) expr.Value { return state[1] }
		last := b.Loop([]expr.Value{first, b.Bool(true)}, failed, func(state []expr.Value) []expr.Value {
			seen := state[0]
			old := numberIn(seen)
			change := old.As(bits).Xor(updated(in, old, params[1:]).As(bits)).U().To(llvm.I32).Shl(shift)
			found := b.Of(b.IR.Call(u.compareAndSwap(word.Type()), word, seen.IR, seen.Xor(change).IR))
			return []expr.Value{found, found.Ne(seen)}
		})
		return numberIn(last[0])
	})
	return atomicResult(in, old)
}
