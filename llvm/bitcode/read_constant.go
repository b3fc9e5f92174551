package bitcode

import (
	"encoding/binary"
	"math/big"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
)

// A blockAddress waits for the body of its function.
type blockAddress struct {
	expr  *llvm.Expr
	block uint64
}

// constants reads a block twice, because operands may come later: first to make each constant,
// and then to fill in those that have operands.
func (r *reader) constants(block *bitstream.Reader) {
	again, first, t := *block, len(r.values), llvm.I32
	r.records(block, func() {
		if r.Code != constSetType {
			r.values = append(r.values, r.constant(t))
			return
		}
		t = r.typ()
		if !t.IsFirstClass() || t == llvm.Label || t == llvm.Metadata {
			r.fail("a constant cannot have type '%v'", t)
		}
	})
	i := first
	r.records(&again, func() {
		if r.Code == constSetType {
			return
		}
		switch c := r.values[i].(type) {
		case *llvm.Aggregate:
			for r.Code == constAggregate && r.more() {
				c.Elems = append(c.Elems, r.constantRef())
			}
			r.check(c.Check())
		case *llvm.Expr:
			if c.Op == llvm.OpInvalid {
				r.expr(c)
			}
		}
		i++
	})
	for _, v := range r.values[first:] {
		r.measureConstant(v, 0)
	}
}

// measureConstant also checks expressions, each after its operands. A cycle exceeds the depth.
func (r *reader) measureConstant(v llvm.Value, depth int) measure {
	var parts []llvm.Value
	e, _ := v.(*llvm.Expr)
	if c, ok := v.(*llvm.Aggregate); ok {
		parts = c.Elems
	} else if e != nil {
		parts = e.Args
	}
	m, done := r.measures[v]
	if done || len(parts) == 0 {
		return m
	}
	r.include(&measure{}, measure{depth: depth})
	for _, part := range parts {
		r.include(&m, r.measureConstant(part, depth+1))
	}
	if e != nil {
		t, err := e.ResultType()
		r.check(err)
		if t != e.Typ {
			r.fail("a constant %v has type '%v', not '%v'", e.Op, t, e.Typ)
		}
	}
	r.measures[v] = m
	return m
}

func (r *reader) constantRef() llvm.Value {
	v := item(r, "value", r.values, r.next())
	if !llvm.IsConstant(v) {
		r.fail("an operand of a constant is not a constant")
	}
	return v
}

// typedConstantRef reads an operand with its type, which is known already.
func (r *reader) typedConstantRef() llvm.Value {
	r.next()
	return r.constantRef()
}

func (r *reader) wideInt(t *llvm.Type, words []uint64) *llvm.IntConst {
	raw := make([]byte, 0, 8*len(words))
	for i := len(words) - 1; i >= 0; i-- {
		raw = binary.BigEndian.AppendUint64(raw, uint64(bitstream.DecodeSigned(words[i])))
	}
	return llvm.ConstBigInt(t, new(big.Int).SetBytes(raw))
}

// constant makes a constant, leaving out any operands.
func (r *reader) constant(t *llvm.Type) llvm.Value {
	switch r.Code {
	case constNull:
		return llvm.Zero(t)
	case constUndef:
		return llvm.Undef(t)
	case constPoison:
		return llvm.Poison(t)
	case constInt, constWideInt, constFloat:
		if t.IsVector() {
			return &llvm.Expr{Op: llvm.OpSplat, Typ: t, Args: []llvm.Value{r.number(t.Elem)}}
		}
		return r.number(t)
	case constAggregate:
		return &llvm.Aggregate{Typ: t}
	case constString, constCString:
		s := r.rest()
		if r.Code == constCString {
			s += "\x00"
		}
		if t.Kind != llvm.ArrayKind || t.Elem != llvm.I8 || t.Len != uint64(len(s)) {
			r.fail("a string of %d bytes has type '%v'", len(s), t)
		}
		return &llvm.Bytes{Typ: t, Data: s}
	case constData:
		return r.data(t)
	case constAsm, constAsm1, constAsm2, constAsm3:
		return r.inlineAsm(t)
	}
	return &llvm.Expr{Typ: t}
}

func (r *reader) number(t *llvm.Type) llvm.Value {
	switch {
	case r.Code == constInt && t.IsInt():
		return llvm.ConstInt(t, bitstream.DecodeSigned(r.next()))
	case r.Code == constWideInt && t.IsInt():
		return r.wideInt(t, r.Ops)
	case r.Code != constFloat || !t.IsFloat():
		r.fail("a number has type '%v'", t)
	case t == llvm.X86FP80:
		high, low := r.next(), r.next()
		return &llvm.FloatConst{Typ: t, Lo: high<<16 | low&0xffff, Hi: high >> 48}
	case t.Bits > 64:
		return &llvm.FloatConst{Typ: t, Lo: r.next(), Hi: r.next()}
	}
	return &llvm.FloatConst{Typ: t, Lo: r.next() & (1<<t.Bits - 1)}
}

func (r *reader) data(t *llvm.Type) llvm.Value {
	if !isDataElement(t.Elem) {
		r.fail("a list of numbers has type '%v'", t)
	}
	c := &llvm.Aggregate{Typ: t, Elems: make([]llvm.Value, len(r.Ops))}
	for i, bits := range r.Ops {
		if t.Elem.IsInt() {
			c.Elems[i] = llvm.ConstInt(t.Elem, int64(bits))
		} else {
			c.Elems[i] = &llvm.FloatConst{Typ: t.Elem, Lo: bits & (1<<t.Elem.Bits - 1)}
		}
	}
	return c
}

func (r *reader) inlineAsm(t *llvm.Type) *llvm.InlineAsm {
	a := &llvm.InlineAsm{Typ: t}
	if r.Code == constAsm {
		a.Sig = r.typ()
	} else {
		a.Sig = r.pointee(t)
	}
	if a.Sig.Kind != llvm.FuncKind {
		r.fail("inline assembly has type '%v'", a.Sig)
	}
	flags := r.next()
	a.SideEffect, a.AlignStack, a.Intel, a.Unwind = flags&1 != 0, flags&2 != 0, flags&4 != 0, flags&8 != 0
	a.Asm, a.Constraints = r.text(r.next()), r.text(r.next())
	return a
}

func (r *reader) binaryOp(code uint64, t *llvm.Type) llvm.Opcode {
	if t.Scalar().IsFloat() {
		return item(r, "floating-point operation", floatOps, code)
	}
	return item(r, "integer operation", intOps, code)
}

func (r *reader) castOp() llvm.Opcode { return llvm.OpTrunc + upTo(r, llvm.OpPtrToAddr-llvm.OpTrunc) }

func (r *reader) comparison() (llvm.Opcode, llvm.Predicate) {
	pred := upTo(r, llvm.IntSLE)
	if pred <= llvm.FloatTrue {
		return llvm.OpFCmp, pred
	}
	return llvm.OpICmp, pred
}

func (r *reader) flags(op llvm.Opcode) (flags llvm.Flags) {
	if code := r.optional(); code != 0 {
		for i, flag := range flagBits(op) {
			if code&(1<<i) != 0 {
				flags |= flag
			}
		}
	}
	return flags
}

func (r *reader) expr(e *llvm.Expr) {
	ref, typed := r.constantRef, r.typedConstantRef
	set := func(op llvm.Opcode, args ...llvm.Value) { e.Op, e.Args = op, args }
	switch r.Code {
	case constBinary:
		set(r.binaryOp(r.next(), e.Typ), ref(), ref())
		e.Flags = r.flags(e.Op)
	case constUnary:
		set(llvm.OpFNeg, typed())
	case constCast:
		set(r.castOp(), typed())
	case constSelect:
		set(llvm.OpSelect, ref(), ref(), ref())
	case constExtractElement:
		set(llvm.OpExtractElement, typed(), typed())
	case constInsertElement:
		set(llvm.OpInsertElement, ref(), ref(), typed())
	case constShuffle:
		set(llvm.OpShuffleVector, ref(), ref(), ref())
	case constShuffleTyped:
		set(llvm.OpShuffleVector, typed(), ref(), ref())
	case constCompare:
		e.Args = []llvm.Value{typed(), ref()}
		e.Op, e.Pred = r.comparison()
	case constDSOLocal:
		set(llvm.OpDSOLocalEquivalent, typed())
	case constNoCFI:
		set(llvm.OpNoCFI, typed())
	case constBlockAddress:
		set(llvm.OpBlockAddress, typed(), &llvm.Block{})
		if _, ok := e.Args[0].(*llvm.Function); !ok {
			r.fail("blockaddress needs a function")
		}
		r.addresses = append(r.addresses, blockAddress{e, r.next()})
	case constPtrAuth, constPtrAuth2:
		set(llvm.OpPtrAuth, ref(), ref())
		for r.more() {
			e.Args = append(e.Args, ref())
		}
		for last := len(e.Args) - 1; last > 1 && last < 5 && isNull(e.Args[last]); last-- {
			e.Args = e.Args[:last]
		}
	case constOldGEP, constInBoundsGEP, constIndexRangeGEP, constRangeGEP, constGEP:
		r.addressExpr(e)
	default:
		r.fail("unknown kind of constant %d", r.Code)
	}
}

// isNull does not look inside v, which may not be complete yet.
func isNull(v llvm.Value) bool {
	return (v.Type().IsInt() || v.Type().IsPointer()) && llvm.IsZero(v)
}

func (r *reader) addressExpr(e *llvm.Expr) {
	e.Op = llvm.OpGetElementPtr
	if len(r.Ops)%2 == 1 || r.Code != constOldGEP && r.Code != constInBoundsGEP {
		e.Elem = r.typ()
	}
	switch r.Code {
	case constInBoundsGEP:
		e.Flags = llvm.InBounds
	case constIndexRangeGEP:
		marks := upTo(r, 1<<20)
		e.Flags, e.InRange = llvm.Flags(marks&1)*llvm.InBounds, &llvm.InRange{Arg: marks>>1 + 1}
	case constGEP, constRangeGEP:
		e.Flags = r.flags(e.Op)
		if r.Code == constRangeGEP {
			bounds := r.ranges(1)
			e.InRange = &llvm.InRange{Start: bounds[0].V, End: bounds[1].V}
		}
	}
	e.Args = []llvm.Value{r.typedConstantRef()}
	for r.more() {
		e.Args = append(e.Args, r.typedConstantRef())
	}
	if e.Elem == nil {
		e.Elem = r.pointee(e.Args[0].Type())
	}
}
