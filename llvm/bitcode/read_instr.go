package bitcode

import (
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

var instrOps = func() (ops [funcAddressUsers]llvm.Opcode) {
	for op, code := range instrCodes {
		ops[code] = op
	}
	ops[funcBinary], ops[funcCast], ops[funcOldCompare] = llvm.OpAdd, llvm.OpBitCast, llvm.OpICmp
	ops[funcAtomicLoad], ops[funcAtomicStore], ops[funcOldAtomicRMW] = llvm.OpLoad, llvm.OpStore, llvm.OpAtomicRMW
	return ops
}()

// pair pushes two operands of one type, and returns that type.
func (b *bodyReader) pair() *llvm.Type {
	first := b.typed()
	b.push(first, b.value(first.Type()))
	return first.Type()
}

func (b *bodyReader) typedRest() {
	for b.more() {
		b.push(b.typed())
	}
}

func (b *bodyReader) blockRest() {
	for b.more() {
		b.push(b.block())
	}
}

// operandsOf pushes the operands of the current record, and sets the other fields of in.
func (b *bodyReader) operandsOf(in *llvm.Instr) {
	if b.oldOperandsOf(in) {
		return
	}
	if b.Code < uint64(len(instrOps)) {
		in.Op = instrOps[b.Code]
	}
	switch op := in.Op; {
	case op == llvm.OpInvalid:
		b.fail("unknown kind of instruction %d", b.Code)
	case op.IsCall():
		b.call(in)
	case op.IsTerminator():
		b.terminator(in)
	case op.IsPad():
		b.pad(in)
	case op >= llvm.OpAlloca && op <= llvm.OpAtomicRMW:
		b.memory(in)
	default:
		b.computation(in)
		in.Flags = b.flags(in.Op)
	}
}

func (b *bodyReader) computation(in *llvm.Instr) {
	switch in.Op {
	case llvm.OpAdd:
		t := b.pair()
		in.Op = b.binaryOp(b.next(), t)
	case llvm.OpBitCast:
		b.push(b.typed())
		in.Typ, in.Op = b.typ(), b.castOp()
	case llvm.OpICmp, llvm.OpFCmp:
		b.pair()
		in.Op, in.Pred = b.comparison()
	case llvm.OpFNeg:
		b.push(b.typed())
		upTo(b.reader, 0)
	case llvm.OpSelect:
		b.push(nil)
		b.pair()
		b.args[0] = b.typed()
	case llvm.OpShuffleVector:
		b.pair()
		b.push(b.typed())
	case llvm.OpInsertElement:
		vector := b.typed()
		b.push(vector, b.value(vector.Type().Scalar()), b.typed())
	case llvm.OpExtractValue, llvm.OpInsertValue:
		b.push(b.typed())
		if in.Op == llvm.OpInsertValue {
			b.push(b.typed())
		}
		for b.more() {
			b.push(llvm.ConstInt(llvm.I32, int64(b.next())))
		}
	case llvm.OpVAArg:
		b.push(b.value(b.typ()))
		in.Typ = b.typ()
	case llvm.OpPhi:
		in.Typ = b.typ()
		for len(b.Ops) > 1 {
			b.push(b.valueByID(uint64(int64(len(b.values))-bitstream.DecodeSigned(b.next())), in.Typ), b.block())
		}
	default:
		b.typedRest()
	}
}

func (b *bodyReader) pad(in *llvm.Instr) {
	if in.Op != llvm.OpLandingPad {
		b.push(b.value(llvm.Token))
		b.next()
		b.typedRest()
		return
	}
	in.Typ = b.typ()
	b.clauses(in)
}

func (b *bodyReader) clauses(in *llvm.Instr) {
	b.flagIf(in, llvm.Cleanup)
	for range b.next() {
		b.next()
		b.push(b.typed())
	}
}

func (b *bodyReader) terminator(in *llvm.Instr) {
	switch in.Op {
	case llvm.OpBr:
		if target := b.block(); b.more() {
			otherwise := b.block()
			b.push(b.value(llvm.I1), target, otherwise)
		} else {
			b.push(target)
		}
	case llvm.OpSwitch:
		t := b.typ()
		b.push(b.value(t), b.block())
		for b.more() {
			b.push(b.constantRef(), b.block())
		}
	case llvm.OpIndirectBr:
		b.push(b.value(b.typ()))
		b.blockRest()
	case llvm.OpCleanupRet, llvm.OpCatchRet, llvm.OpCatchSwitch:
		b.push(b.value(llvm.Token))
		if in.Op == llvm.OpCatchSwitch {
			if handlers := b.next(); handlers < uint64(len(b.Ops)) {
				in.Flags = llvm.Unwinds
			}
		}
		b.blockRest()
	default:
		b.typedRest()
	}
}

func (b *bodyReader) flagIf(in *llvm.Instr, flag llvm.Flags) {
	if b.flag() {
		in.Flags |= flag
	}
}

// atomic reads an ordering and a scope. Files that have no table of scopes know just two.
func (b *bodyReader) atomic(in *llvm.Instr) {
	in.Ordering = upTo(b.reader, llvm.SeqCst)
	if scope := b.next(); len(b.scopes) > 0 {
		in.SyncScope = item(b.reader, "synchronization scope", b.scopes, scope)
	} else if scope == 0 {
		in.SyncScope = "singlethread"
	}
}

// access reads what follows the operands of a load or a store.
func (b *bodyReader) access(in *llvm.Instr, isAtomic bool) {
	in.Align = b.alignment(b.next())
	b.flagIf(in, llvm.Volatile)
	if isAtomic {
		b.atomic(in)
	}
}

func (b *bodyReader) memory(in *llvm.Instr) {
	switch in.Op {
	case llvm.OpAlloca:
		b.alloca(in)
	case llvm.OpGetElementPtr:
		in.Flags, in.Elem = b.flags(in.Op), b.typ()
		b.typedRest()
	case llvm.OpFence:
		b.atomic(in)
	case llvm.OpLoad, llvm.OpStore:
		pointer := b.typed()
		isAtomic := b.Code == funcAtomicLoad || b.Code == funcAtomicStore
		switch {
		case in.Op == llvm.OpStore:
			b.push(b.typed())
		case len(b.Ops) == 2 || isAtomic && len(b.Ops) == 4: // before LLVM 3.7, a load does not state its type
			in.Typ = b.pointee(pointer.Type())
		default:
			in.Typ = b.typ()
		}
		b.push(pointer)
		b.access(in, isAtomic)
	case llvm.OpCmpXchg:
		b.push(b.typed())
		b.pair()
		b.flagIf(in, llvm.Volatile)
		b.atomic(in)
		in.FailOrdering = upTo(b.reader, llvm.SeqCst)
		b.flagIf(in, llvm.Weak)
		in.Align = b.alignment(b.optional())
	case llvm.OpAtomicRMW:
		if pointer := b.typed(); b.Code == funcOldAtomicRMW {
			b.push(pointer, b.value(b.pointee(pointer.Type())))
		} else {
			b.push(pointer, b.typed())
		}
		in.RMW = upTo(b.reader, llvm.RMWFMinimum)
		b.flagIf(in, llvm.Volatile)
		b.atomic(in)
		in.Align = b.alignment(b.optional())
	}
}

func (b *bodyReader) alloca(in *llvm.Instr) {
	in.Elem = b.typ()
	countType := b.typ()
	count, marks := b.valueByID(b.next(), countType), b.next()
	if c, ok := count.(*llvm.IntConst); !ok || *c != *one {
		b.push(count)
	}
	if marks&allocaHasType == 0 {
		in.Elem = b.pointee(in.Elem)
	}
	in.Flags = llvm.Flags(bit(marks&allocaInAlloca != 0))*llvm.InAlloca | llvm.Flags(bit(marks&allocaSwift != 0))*llvm.SwiftError
	in.Align = b.alignment(marks&31 | marks>>8&7<<5)
	space := b.layout.AllocaSpace
	if b.more() {
		space = upTo(b.reader, int(maxAddrSpace))
	}
	in.Typ = b.m.PointerTo(in.Elem, space)
}

// callMarks reads what comes between a call's attributes and its type, and reports if it has one.
func (b *bodyReader) callMarks(in *llvm.Instr) (hasType bool) {
	c, marks := in.Call, b.next()
	if in.Op == llvm.OpInvoke {
		c.CallConv, c.Dests = llvm.CallConv(marks&schema.CallConvs.Max), []*llvm.Block{b.block(), b.block()}
		return marks&invokeHasType != 0
	}
	c.CallConv = llvm.CallConv(marks >> 1 & schema.CallConvs.Max)
	switch {
	case in.Op == llvm.OpCallBr:
		c.Dests = []*llvm.Block{b.block()}
		for range b.next() {
			c.Dests = append(c.Dests, b.block())
		}
	case marks&callNoTail != 0:
		in.Flags = llvm.NoTail
	case marks&callMustTail != 0:
		in.Flags = llvm.MustTail
	case marks&callTail != 0:
		in.Flags = llvm.Tail
	}
	if marks&callHasFlags != 0 {
		in.Flags |= b.flags(in.Op)
	}
	return marks&callHasType != 0
}

func (b *bodyReader) call(in *llvm.Instr) {
	c := &llvm.Call{Attrs: optionalItem(b.reader, "attribute list", b.attrLists), Bundles: b.bundles}
	in.Call, b.bundles = c, nil
	if b.callMarks(in) {
		c.Sig = b.typ()
	}
	c.Callee = b.typed()
	if c.Sig == nil {
		c.Sig = b.pointee(c.Callee.Type())
	}
	b.track(&c.Callee)
	for _, t := range c.Sig.Fields {
		if t == llvm.Label {
			b.push(b.block())
		} else {
			b.push(b.value(t))
		}
	}
	b.typedRest()
	b.completeTypeAttrs(&c.Attrs, len(b.args), func(i int) *llvm.Type { return b.args[i].Type() })
}
