package pass

import "github.com/gokiln/kiln/llvm"

// settle makes f valid again after its pointers were given new types, by casting operands.
func (u *unit) settle(f *llvm.Function) {
	u.rewrite(f, u.settleResult)
	u.mapOperands(f, func(b *llvm.Builder, in *llvm.Instr, i int, v llvm.Value) llvm.Value {
		if i >= len(in.Args) || !u.holdsPointers(v.Type()) {
			return v
		}
		return u.coerce(b, v, u.operandType(in, i))
	})
	dropUnusedCasts(f)
}

// settleResult deals with the instructions whose own type or meaning depends on their operands' types.
func (u *unit) settleResult(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	switch in.Op {
	case llvm.OpCall:
		if name := memoryIntrinsic(in); name != "" {
			in.Call.Callee = u.memoryFunction(name, in.Args)
		}
		in.Call.Sig = in.Callee().ValueType
		if result := in.Call.Sig.Elem; result != in.Typ {
			call := in.Clone()
			call.Name, call.Typ = "", result
			return u.coerce(b, appendTo(b, call), in.Typ)
		}
	case llvm.OpBitCast, llvm.OpAddrSpaceCast:
		if u.holdsPointers(in.Typ) {
			return u.coerce(b, in.Args[0], in.Typ)
		}
	case llvm.OpICmp:
		x, y := in.Args[0], in.Args[1]
		if u.holdsPointers(x.Type()) && spaceOf(x) != spaceOf(y) && !isSpecial(x) && !isSpecial(y) && in.Pred <= llvm.IntNE {
			// The numbers of two spaces may coincide.
			equal := b.Op(llvm.OpAnd, b.Cmp(llvm.IntEQ, x, llvm.Zero(x.Type())), b.Cmp(llvm.IntEQ, y, llvm.Zero(y.Type())))
			return b.Cmp(in.Pred, equal, number(in.Typ, 1))
		}
	}
	return in
}

func isSpecial(v llvm.Value) bool {
	_, ok := v.(*llvm.Special)
	return ok
}

// operandType returns the type that an operand which holds pointers must have.
func (u *unit) operandType(in *llvm.Instr, i int) *llvm.Type {
	own := in.Args[i].Type()
	switch op := in.Op; {
	case op == llvm.OpLoad:
		return u.m.PointerTo(in.Typ, own.AddrSpace)
	case op == llvm.OpStore && i == 1:
		return u.m.PointerTo(in.Args[0].Type(), own.AddrSpace)
	case (op == llvm.OpAtomicRMW || op == llvm.OpCmpXchg) && i == 0:
		return u.m.PointerTo(in.Args[1].Type(), own.AddrSpace)
	case op == llvm.OpGetElementPtr:
		return own.WithScalar(u.m.PointerTo(in.Elem, spaceOf(in)))
	case op == llvm.OpInsertValue && i == 1:
		t := in.Typ
		for _, index := range in.Args[2:] {
			t = memberAt(t, index)
		}
		return t
	case op == llvm.OpPhi, op == llvm.OpSelect, op == llvm.OpFreeze, op == llvm.OpInsertValue:
		return in.Typ
	case op == llvm.OpInsertElement, op == llvm.OpExtractElement, op == llvm.OpShuffleVector:
		return own.WithScalar(in.Typ.Scalar())
	case op == llvm.OpICmp && (i == 1 || isSpecial(in.Args[0])):
		return in.Args[1-i].Type()
	case op == llvm.OpRet:
		return in.Block.Func.ValueType.Elem
	case op == llvm.OpCall && i < len(in.Call.Sig.Fields):
		return in.Call.Sig.Fields[i]
	}
	return own
}

// coerce returns v as a t, which differs only in the types of its pointers.
func (u *unit) coerce(b *llvm.Builder, v llvm.Value, t *llvm.Type) llvm.Value {
	if v.Type() == t {
		return v
	}
	switch c := v.(type) {
	case *llvm.Special:
		return &llvm.Special{Typ: t, Kind: c.Kind}
	case *llvm.Aggregate:
		elems := make([]llvm.Value, len(c.Elems))
		for i, elem := range c.Elems {
			elems[i] = u.coerce(b, elem, t.Member(uint64(i)))
		}
		return llvm.ConstAggregate(t, elems...)
	}
	switch {
	case t.IsAggregate():
		var all llvm.Value = llvm.Undef(t)
		for i := range int(t.Count()) {
			all = b.InsertValue(all, u.coerce(b, b.ExtractValue(v, i), t.Member(uint64(i))), i)
		}
		return all
	case spaceOf(v) != t.Scalar().AddrSpace:
		return u.moveToSpace(b, v, t)
	}
	return b.Cast(llvm.OpBitCast, v, t)
}
