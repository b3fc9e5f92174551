package bitcode

import "github.com/gokiln/kiln/llvm"

// The records here are those that LLVM 3.6 and 3.7 replaced. Apple's compilers wrote them for AIR 1.

const (
	mdOldNode      = 8
	mdOldLocalNode = 9

	funcOldGEP         = 4
	funcOldSelect      = 5
	funcOldStore       = 24
	funcOldInBoundsGEP = 30
	funcOldCmpXchg     = 37
	funcOldLandingPad  = 40
	funcOldAtomicStore = 42
)

// oldOperands reads a node from when metadata was a kind of value. Each operand is a type and an id.
func (r *reader) oldOperands() []llvm.Value {
	ops := r.slabs.values.Take((len(r.Ops) + 1) / 2)
	for i := range ops {
		switch r.typ() {
		case llvm.Void:
			r.next()
		case llvm.Metadata:
			ops[i] = r.operand(r.next() + 1)
		default:
			ops[i] = r.constantRef()
		}
	}
	return ops
}

// oldLocalNode reads a node that could hold a function's own values. One that holds just one now stands
// for that value. The others can no longer be expressed, and LLVM makes them empty.
func (r *reader) oldLocalNode(body *bodyReader) llvm.Value {
	if len(r.Ops) != 2 {
		return llvm.Tuple()
	}
	switch t := r.typ(); {
	case t == llvm.Void || t == llvm.Metadata:
		return llvm.Tuple()
	case body == nil:
		return r.constantRef()
	default:
		return body.valueByID(r.next(), t)
	}
}

// oldOperandsOf is operandsOf for the records that leave out what a typed pointer tells. It reports whether this is one.
func (b *bodyReader) oldOperandsOf(in *llvm.Instr) bool {
	switch b.Code {
	case funcOldGEP, funcOldInBoundsGEP:
		base := b.typed()
		in.Op, in.Elem = llvm.OpGetElementPtr, b.pointee(base.Type())
		if b.Code == funcOldInBoundsGEP {
			in.Flags = llvm.InBounds
		}
		b.push(base)
		b.typedRest()
	case funcOldSelect:
		in.Op = llvm.OpSelect
		b.push(nil)
		b.pair()
		b.args[0] = b.value(llvm.I1)
	case funcOldStore, funcOldAtomicStore:
		in.Op = llvm.OpStore
		pointer := b.typed()
		b.push(b.value(b.pointee(pointer.Type())), pointer)
		b.access(in, b.Code == funcOldAtomicStore)
	case funcOldCmpXchg:
		b.oldCmpXchg(in)
	case funcOldLandingPad:
		in.Op, in.Typ = llvm.OpLandingPad, b.typ()
		b.f.Personality = b.typed()
		if !llvm.IsConstant(b.f.Personality) {
			b.fail("a personality is not a constant")
		}
		b.clauses(in)
	default:
		return false
	}
	return true
}

func (b *bodyReader) oldCmpXchg(in *llvm.Instr) {
	in.Op = llvm.OpCmpXchg
	pointer := b.typed()
	t := b.pointee(pointer.Type())
	b.push(pointer, b.value(t), b.value(t))
	b.flagIf(in, llvm.Volatile)
	b.atomic(in)
	switch {
	case b.more():
		in.FailOrdering = upTo(b.reader, llvm.SeqCst)
	case in.Ordering == llvm.Release:
		in.FailOrdering = llvm.Monotonic
	case in.Ordering == llvm.AcqRel:
		in.FailOrdering = llvm.Acquire
	default:
		in.FailOrdering = in.Ordering
	}
	if b.more() {
		b.flagIf(in, llvm.Weak)
		return
	}
	// Before there were weak exchanges, the result was the old value alone. So this record is two
	// instructions, and the one that is numbered takes that value from the pair.
	exchange := b.slabs.instrs.New()
	*exchange = *in
	exchange.Typ, exchange.Args = llvm.Struct(t, llvm.I1), b.keep()
	in.Block.Instrs = append(in.Block.Instrs, exchange)
	*in = llvm.Instr{Op: llvm.OpExtractValue, Block: in.Block}
	b.push(exchange, llvm.ConstInt(llvm.I32, 0))
}
