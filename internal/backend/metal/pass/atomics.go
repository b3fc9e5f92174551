package pass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// The operands of AIR's atomic operations, barriers and fences.
const (
	relaxed    = 0
	sequential = 5

	threadgroupScope = 1
	deviceScope      = 2

	deviceFlag      = 1
	threadgroupFlag = 2
)

var atomicNames = map[llvm.RMW]string{
	llvm.RMWXchg: "xchg", llvm.RMWAdd: "add.u", llvm.RMWSub: "sub.u", llvm.RMWAnd: "and.u", llvm.RMWOr: "or.u", llvm.RMWXor: "xor.u",
	llvm.RMWMax: "max.s", llvm.RMWMin: "min.s", llvm.RMWUMax: "max.u", llvm.RMWUMin: "min.u",
}

// lowerAtomic turns LLVM's atomic instructions into AIR's, which are relaxed, between fences where they must order more.
func (u *unit) lowerAtomic(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	if in.Ordering == llvm.NotAtomic {
		return in
	}
	if in.Op != llvm.OpFence {
		pointer := in.Args[addressOperands(in)[0]]
		if t := pointer.Type().Elem; !slices.Contains([]uint64{8, 16, 32}, u.layout.Bits(t)) {
			u.refuse(in, "Metal has no atomic operations on %v, only on numbers of up to 32 bits", t)
		}
		if isUnshared(pointer) {
			return u.unsharedAtomic(u.in(b), in)
		}
	}
	orders := max(in.Ordering, in.FailOrdering) > llvm.Monotonic
	if orders && u.Language.Compare(air.Fences) < 0 {
		u.refuse(in, "Metal has no fence before macOS 15, and this %v must order other accesses to memory; build for macOS 15 or later", in.Op)
	}
	fence := func() {
		if orders {
			u.symbols.Call(b, "air.atomic.fence", llvm.Void, i32(deviceFlag|threadgroupFlag), i32(sequential), i32(deviceScope))
		}
	}
	if in.Op == llvm.OpFence {
		fence()
		return nil
	}
	fence()
	result := u.atomic(b, in)
	fence()
	return result
}

func (u *unit) atomic(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	pointer, operands := in.Args[0], in.Args[1:]
	if in.Op == llvm.OpStore {
		pointer, operands = in.Args[1], in.Args[:1]
	}
	t := pointer.Type().Elem
	if t != llvm.I32 && t != llvm.Float {
		return u.retry(u.in(b), in, pointer, operands)
	}
	if in.Op == llvm.OpAtomicRMW && in.RMW == llvm.RMWFAdd && spaceOf(pointer) == air.Device && u.Language.Compare(air.FloatAtomics) >= 0 {
		return u.callAtomic(b, "add", t, pointer, operands[0])
	}
	if in.Op == llvm.OpAtomicRMW && atomicNames[in.RMW] == "" {
		return u.retry(u.in(b), in, pointer, operands)
	}
	pointer = pointAt(b, pointer, llvm.I32)
	operands = mapped(operands, func(v llvm.Value) llvm.Value { return bitcast(b, v, llvm.I32) })
	switch {
	case in.Op == llvm.OpLoad:
		return bitcast(b, u.callAtomic(b, "load", llvm.I32, pointer), t)
	case in.Op == llvm.OpStore:
		return u.callAtomic(b, "store", llvm.Void, pointer, operands[0])
	case in.Op == llvm.OpCmpXchg:
		old := b.Call(u.compareAndSwap(pointer.Type()), pointer, operands[0], operands[1])
		return b.InsertValue(b.InsertValue(llvm.Undef(in.Typ), old, 0), b.Cmp(llvm.IntEQ, old, operands[0]), 1)
	}
	return bitcast(b, u.callAtomic(b, atomicNames[in.RMW], llvm.I32, pointer, operands[0]), t)
}

// atomicFamily returns how the names of atomic operations on a pointer start, and their scope.
func atomicFamily(pointer *llvm.Type) (string, int) {
	if pointer.AddrSpace == air.Threadgroup {
		return "air.atomic.local", threadgroupScope
	}
	return "air.atomic.global", deviceScope
}

func (u *unit) callAtomic(b *llvm.Builder, op string, result *llvm.Type, args ...llvm.Value) llvm.Value {
	family, scope := atomicFamily(args[0].Type())
	name := fmt.Sprintf("%s.%s.%s", family, op, air.Suffix(args[0].Type().Elem))
	return u.symbols.Call(b, name, result, append(args, i32(relaxed), i32(scope), llvm.ConstBool(true))...)
}

func (u *unit) atomicRoutine(name string, pointer *llvm.Type, source string) *llvm.Function {
	family, scope := atomicFamily(pointer)
	space := air.SpaceNames[pointer.AddrSpace]
	words := strings.NewReplacer("POINTER", pointer.String(), "FAMILY", family, "SCOPE", fmt.Sprint(scope), "SPACE", space)
	return u.symbols.Routine("kiln."+name+"."+space, words.Replace(source))
}

// compareAndSwap returns a function that gives the old value, and fails only if that is not the expected one.
// AIR's operation is weak: it may report failure although the word holds what is expected. So a
// failure stands only once a load has seen another value there.
func (u *unit) compareAndSwap(pointer *llvm.Type) *llvm.Function {
	return u.atomicRoutine("cmpxchg", pointer, `
declare i32 @FAMILY.cmpxchg.weak.i32(POINTER, i32*, i32, i32, i32, i32, i1)
declare i32 @FAMILY.load.i32(POINTER, i32, i32, i1)
define i32 @routine(POINTER %p, i32 %expected, i32 %new) alwaysinline {
entry:
  %slot = alloca i32, align 4
  br label %try
try:
  store i32 %expected, i32* %slot, align 4
  %reported = call i32 @FAMILY.cmpxchg.weak.i32(POINTER %p, i32* %slot, i32 %new, i32 0, i32 0, i32 SCOPE, i1 true)
  %swapped = icmp eq i32 %reported, %expected
  br i1 %swapped, label %done, label %look
look:
  %found = call i32 @FAMILY.load.i32(POINTER %p, i32 0, i32 SCOPE, i1 true)
  %spurious = icmp eq i32 %found, %expected
  br i1 %spurious, label %try, label %done
done:
  %old = phi i32 [ %expected, %try ], [ %found, %look ]
  ret i32 %old
}`)
}

// addMemoryOrders gives barriers and atomic operations the operand that they gained in AIR 2.9, just before their last.
// For a barrier it is the order, and for an atomic operation the memory that it orders.
func (u *unit) addMemoryOrders() {
	calls := u.calls()
	for _, f := range u.functions((*llvm.Function).IsDeclaration) {
		operand, last := 0, len(f.Params)-1
		switch {
		case air.IsBarrier(f.Name) && len(f.Params) == 2:
			operand = sequential
		case len(f.Params) != oldAtomicOperands(f.Name):
			continue
		}
		f.SetSignature(llvm.Func(f.ValueType.Elem, slices.Insert(slices.Clone(f.ValueType.Fields), last, llvm.I32)...))
		f.Attrs.Params = nil
		for _, call := range calls[f] {
			call.Args = slices.Insert(call.Args, last, i32(operand))
			call.Call.Sig, call.Call.Attrs.Params = f.ValueType, nil
		}
	}
}

// oldAtomicOperands returns how many operands an atomic operation has up to AIR 2.8, or -1 for another name.
func oldAtomicOperands(name string) int {
	switch _, isAtomic := atomicSpace(name); {
	case !isAtomic:
		return -1
	case strings.Contains(name, ".load."):
		return 4
	case strings.Contains(name, ".cmpxchg."):
		return 7
	}
	return 5
}
