package pass

import (
	"fmt"
	"math"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// lower leaves only what Apple's own compiler writes.
func (u *unit) lower() {
	u.normalize()
	u.mergeCasts()
	u.checkSupported()
	u.typePointers()
	u.clearThreadgroupMemory()
	u.removeTraps()
	u.rewriteAll(u.lowerAtomic)
	u.rewriteAll(u.lowerIntrinsic) // after atomic operations, which may call some
	u.rewriteAll(u.lowerInstruction)
	u.mergeCasts()
	u.prune()
	if u.AIR.Compare(air.MemoryOrders) >= 0 {
		u.addMemoryOrders()
	}
	u.lowerAttributes()
}

func (u *unit) mergeCasts() {
	for _, f := range u.definitions() {
		u.rewrite(f, skipCastPair)
		dropUnusedCasts(f)
	}
}

// skipCastPair removes, among others, the double in which clang returns a short vector on x86-64.
func skipCastPair(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	if in.Op == llvm.OpBitCast {
		if inner, ok := in.Args[0].(*llvm.Instr); ok && inner.Op == llvm.OpBitCast {
			return bitcast(b, inner.Args[0], in.Typ)
		}
	}
	return in
}

// clearThreadgroupMemory has kernels zero the variables that are said to start so, since Metal initialises none.
func (u *unit) clearThreadgroupMemory() {
	zeroed := map[*llvm.Variable]bool{}
	for _, v := range u.m.Variables {
		if v.Typ.AddrSpace != air.Threadgroup {
			continue
		}
		zeroed[v] = llvm.IsZero(v.Init)
		if !zeroed[v] && !isSpecial(v.Init) {
			u.refuse(v, "%s is in threadgroup memory, which cannot have an initial value", air.Name(v))
		}
		v.Init, v.Linkage, v.Visibility = llvm.Undef(v.ValueType), llvm.Internal, llvm.DefaultVisibility
	}
	for _, f := range u.kernels() {
		reached := air.Reach(f)
		u.prepend(f, func(b *llvm.Builder) {
			for _, v := range u.m.Variables {
				if zeroed[v] && reached[v] {
					u.callMemory(b, "memset", v, llvm.Zero(llvm.I8), i64(u.layout.Size(v.ValueType)))
				}
			}
			if len(b.Block().Instrs) > 0 {
				u.symbols.Call(b, "air.wg.barrier", llvm.Void, i32(threadgroupFlag), i32(1))
				f.Attrs.Func = f.Attrs.Func.Without(memoryAttrs...)
			}
		})
	}
}

// flags14 returns the flags that LLVM 14 knows on an operation.
func flags14(op llvm.Opcode) llvm.Flags {
	switch {
	case op == llvm.OpGetElementPtr:
		return llvm.InBounds
	case op.IsCast():
		return 0
	}
	return ^(llvm.Disjoint | llvm.SameSign)
}

func (u *unit) lowerInstruction(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	in.Flags &= flags14(in.Op)
	old := u.AIR.Compare(air.ModernIR) < 0
	switch op := in.Op; {
	case op == llvm.OpSIToFP, op == llvm.OpUIToFP, op == llvm.OpFPToSI, op == llvm.OpFPToUI:
		return u.convertNumber(b, in.Args[0], in.Typ, op == llvm.OpSIToFP || op == llvm.OpFPToSI)
	case op == llvm.OpFRem:
		return u.callAIR(b, "fmod", in.Args...)
	case op == llvm.OpFNeg && old:
		return b.Op(llvm.OpFSub, expr.Splat(in.Typ, llvm.ConstFloat(in.Typ.Scalar(), math.Copysign(0, -1))), in.Args[0])
	case op == llvm.OpFreeze && old:
		return in.Args[0]
	case op == llvm.OpPtrToAddr:
		in.Op = llvm.OpPtrToInt
	case op == llvm.OpBitCast:
		return u.lowerBitcast(b, in)
	case op == llvm.OpGetElementPtr:
		mergeByteSteps(b, in)
	case op == llvm.OpLoad && in.Typ == llvm.I1:
		load := b.Load(llvm.I8, pointAt(b, in.Args[0], llvm.I8))
		load.Align, load.Flags = in.Align, in.Flags
		return b.Cmp(llvm.IntNE, load, llvm.Zero(llvm.I8))
	case op == llvm.OpStore && in.Args[0].Type() == llvm.I1:
		in.Args[0], in.Args[1] = resize(b, in.Args[0], llvm.I8, false), pointAt(b, in.Args[1], llvm.I8)
	}
	return in
}

// convertNumber converts between integers and floats.
func (u *unit) convertNumber(b *llvm.Builder, x llvm.Value, to *llvm.Type, signed bool) llvm.Value {
	spell := func(t *llvm.Type) string {
		if t.IsFloat() {
			return "f." + air.Suffix(t)
		}
		return signLetter(signed) + "." + air.Suffix(t)
	}
	return laneByLane(b, to, []llvm.Value{x}, func(lane []llvm.Value) llvm.Value {
		x, result := lane[0], to.Scalar()
		if x.Type().IsInt() {
			x = resize(b, x, usualWidth(x.Type()), signed)
		} else {
			result = usualWidth(result)
		}
		converted := u.symbols.Call(b, fmt.Sprintf("air.convert.%s.%s", spell(result), spell(x.Type())), result, x)
		return resize(b, converted, to.Scalar(), signed)
	})
}

func signLetter(signed bool) string {
	if signed {
		return "s"
	}
	return "u"
}

// usualWidth returns the narrowest of Metal's integer types that holds a t.
func usualWidth(t *llvm.Type) *llvm.Type {
	bits := 8
	for bits < t.Scalar().Bits {
		bits *= 2
	}
	return t.WithScalar(llvm.Int(bits))
}

// lowerBitcast spells out casts of vectors of i1, which are reported to crash Apple's back end.
func (u *unit) lowerBitcast(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	x, from, to := in.Args[0], in.Args[0].Type(), in.Typ
	isMask := func(t *llvm.Type) bool { return t.IsVector() && t.Elem == llvm.I1 }
	if isMask(from) == isMask(to) || max(from.Len, to.Len) > 64 {
		return in
	}
	exact := llvm.Int(int(u.layout.Bits(from)))
	word, lane := usualWidth(exact), 0
	if isMask(to) {
		x = resize(b, bitcast(b, x, exact), word, false)
		return laneByLane(b, to, nil, func([]llvm.Value) llvm.Value {
			lane++
			return b.Cmp(llvm.IntNE, b.Op(llvm.OpAnd, x, number(word, 1<<(lane-1))), number(word, 0))
		})
	}
	bits := number(word, 0)
	for ; lane < int(from.Len); lane++ {
		set := b.Op(llvm.OpExtractElement, x, i32(lane))
		bits = b.Op(llvm.OpOr, bits, b.Op(llvm.OpSelect, set, number(word, 1<<lane), number(word, 0)))
	}
	return bitcast(b, resize(b, bits, exact, false), to)
}

// mergeByteSteps joins two steps over bytes. Apple's back end is reported to lose an access through both.
func mergeByteSteps(b *llvm.Builder, in *llvm.Instr) {
	isStep := func(in *llvm.Instr) bool {
		return in != nil && in.Op == llvm.OpGetElementPtr && in.Elem == llvm.I8 && len(in.Args) == 2 && in.Typ.IsPointer()
	}
	if inner, _ := in.Args[0].(*llvm.Instr); isStep(in) && isStep(inner) {
		sum := b.Op(llvm.OpAdd, resize(b, inner.Args[1], llvm.I64, true), resize(b, in.Args[1], llvm.I64, true))
		in.Args[0], in.Args[1], in.Flags = inner.Args[0], sum, in.Flags&inner.Flags
	}
}
