package bitcode

import (
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
)

func (b *bodyWriter) instr(in *llvm.Instr) {
	b.ops = b.ops[:0]
	code := instrCodes[in.Op]
	switch op := in.Op; {
	case op.IsCall():
		b.call(in)
	case op.IsTerminator():
		b.terminator(in)
	case op >= llvm.OpAlloca && op <= llvm.OpAtomicRMW:
		code = b.memory(in, code)
	case op == llvm.OpPtrToAddr:
		b.tooNew("%v", op)
	case op.IsCast():
		code = funcCast
		b.typed(in.Args[0])
		b.put(b.typeID(in.Typ), uint64(op-llvm.OpTrunc))
		b.optionalFlags(in)
	case op.IsBinary():
		code = funcBinary
		b.typed(in.Args[0])
		b.value(in.Args[1])
		b.put(binaryCode(op))
		b.optionalFlags(in)
	case op.IsPad():
		b.pad(in)
	default:
		b.computation(in)
		b.optionalFlags(in)
	}
	b.out.Record(code, b.ops...)
	if in.Typ != llvm.Void {
		// The reader works out some types, and may need to find them in the table.
		b.typeID(in.Typ)
		b.next++
	}
	if loc := in.Loc; loc != nil {
		inlinedAt := uint64(0)
		if site := loc.Ref("inlinedAt"); site != nil {
			inlinedAt = b.metadataID(site) + 1
		}
		b.out.Record(funcLoc, loc.Int("line"), loc.Int("column"), b.metadataID(loc.Ref("scope"))+1, inlinedAt, loc.Int("isImplicitCode"))
	}
}

func (b *bodyWriter) computation(in *llvm.Instr) {
	args := in.Args
	switch in.Op {
	case llvm.OpFNeg:
		b.typed(args[0])
		b.put(0)
	case llvm.OpICmp, llvm.OpFCmp:
		b.typed(args[0])
		b.value(args[1])
		b.put(uint64(in.Pred))
	case llvm.OpSelect:
		b.typed(args[1])
		b.value(args[2])
		b.typed(args[0])
	case llvm.OpInsertElement, llvm.OpShuffleVector:
		b.typed(args[0])
		b.value(args[1])
		b.typed(args[2])
	case llvm.OpExtractValue, llvm.OpInsertValue:
		values := 1 + int(in.Op-llvm.OpExtractValue)
		b.typed(args[:values]...)
		for _, index := range args[values:] {
			b.put(index.(*llvm.IntConst).Uint64())
		}
	case llvm.OpVAArg:
		b.put(b.typeID(args[0].Type()))
		b.value(args[0])
		b.put(b.typeID(in.Typ))
	case llvm.OpPhi:
		b.put(b.typeID(in.Typ))
		for i := 0; i < len(args); i += 2 {
			b.put(bitstream.EncodeSigned(int64(b.next - b.valueID(args[i]))))
			b.blocks(args[i+1])
		}
	default:
		b.typed(args...)
	}
}

func (b *bodyWriter) pad(in *llvm.Instr) {
	if in.Op != llvm.OpLandingPad {
		b.value(in.Args[0])
		b.put(uint64(len(in.Args) - 1))
		b.typed(in.Args[1:]...)
		return
	}
	b.put(b.typeID(in.Typ), bit(in.Flags&llvm.Cleanup != 0), uint64(len(in.Args)))
	for _, clause := range in.Args {
		b.put(bit(clause.Type().Kind == llvm.ArrayKind))
		b.typed(clause)
	}
}

func (b *bodyWriter) terminator(in *llvm.Instr) {
	args := in.Args
	switch in.Op {
	case llvm.OpBr:
		b.blocks(args[len(args)/2:]...)
		if len(args) == 3 {
			b.value(args[0])
		}
	case llvm.OpSwitch, llvm.OpIndirectBr:
		b.put(b.typeID(args[0].Type()))
		b.value(args[0])
		for i, arg := range args[1:] {
			if in.Op == llvm.OpSwitch && i%2 == 1 {
				b.put(b.constantID(arg))
			} else {
				b.blocks(arg)
			}
		}
	case llvm.OpCleanupRet, llvm.OpCatchRet, llvm.OpCatchSwitch:
		b.value(args[0])
		if in.Op == llvm.OpCatchSwitch {
			b.put(uint64(len(args)-1) - bit(in.Flags&llvm.Unwinds != 0))
		}
		b.blocks(args[1:]...)
	default:
		b.typed(args...)
	}
}

func (b *bodyWriter) memory(in *llvm.Instr, code uint64) uint64 {
	args, align, volatile := in.Args, alignCode(in.Align), bit(in.Flags&llvm.Volatile != 0)
	ordering, scope := uint64(in.Ordering), b.scopes.id(in.SyncScope)
	switch in.Op {
	case llvm.OpAlloca:
		b.alloca(in)
	case llvm.OpGetElementPtr:
		b.put(b.flagsCode(in.Op, in.Flags), b.typeID(in.Elem))
		b.typed(args...)
	case llvm.OpFence:
		b.put(ordering, scope)
	case llvm.OpCmpXchg:
		b.typed(args[:2]...)
		b.value(args[2])
		b.put(volatile, ordering, scope, uint64(in.FailOrdering), bit(in.Flags&llvm.Weak != 0), align)
	case llvm.OpAtomicRMW:
		if t := args[1].Type(); in.RMW > llvm.RMWFSub || !t.IsInt() && !t.IsFloat() {
			b.tooNew("atomicrmw %v of %v", in.RMW, t)
		}
		b.typed(args...)
		b.put(uint64(in.RMW), volatile, ordering, scope, align)
	case llvm.OpLoad:
		b.typed(args[0])
		b.put(b.typeID(in.Typ), align, volatile)
		if ordering != 0 {
			b.put(ordering, scope)
			return funcAtomicLoad
		}
	case llvm.OpStore:
		b.typed(args[1], args[0])
		b.put(align, volatile)
		if ordering != 0 {
			b.put(ordering, scope)
			return funcAtomicStore
		}
	}
	return code
}

func (b *bodyWriter) alloca(in *llvm.Instr) {
	if in.Typ.AddrSpace != b.layout.AllocaSpace {
		b.tooNew("an alloca outside the data layout's address space for them")
	}
	count := llvm.Value(one)
	if len(in.Args) > 0 {
		count = in.Args[0]
	}
	align := alignCode(in.Align)
	marks := align&31 | align>>5<<8 | allocaHasType | bit(in.Flags&llvm.InAlloca != 0)*allocaInAlloca | bit(in.Flags&llvm.SwiftError != 0)*allocaSwift
	b.put(b.typeID(in.Elem), b.typeID(count.Type()), b.valueID(count), marks)
}

func (b *bodyWriter) call(in *llvm.Instr) {
	c := in.Call
	for _, bundle := range c.Bundles {
		b.put(b.tags.id(bundle.Tag))
		b.typed(bundle.Args...)
		b.out.Record(funcBundle, b.ops...)
		b.ops = b.ops[:0]
	}
	b.put(b.attrListID(&c.Attrs))
	conv, has := uint64(c.CallConv), func(flag llvm.Flags) uint64 { return bit(in.Flags&flag != 0) }
	if in.Op == llvm.OpInvoke {
		b.put(conv | invokeHasType)
	} else {
		b.put(conv<<1 | callHasType | has(llvm.Tail|llvm.MustTail)*callTail | has(llvm.MustTail)*callMustTail |
			has(llvm.NoTail)*callNoTail | has(llvm.FastMath)*callHasFlags)
		b.optionalFlags(in)
	}
	for i, dest := range c.Dests {
		b.blocks(dest)
		if i == 0 && in.Op == llvm.OpCallBr {
			b.put(uint64(len(c.Dests) - 1))
		}
	}
	b.put(b.typeID(c.Sig))
	b.typed(c.Callee)
	for _, arg := range in.Args[:len(c.Sig.Fields)] {
		if arg.Type() == llvm.Label {
			b.blocks(arg)
		} else {
			b.value(arg)
		}
	}
	b.typed(in.Args[len(c.Sig.Fields):]...)
}
