package pass

import (
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/metal/internal/air"
)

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
			b.Block().Instrs, call.Block = append(b.Block().Instrs, call), b.Block()
			return u.coerce(b, call, in.Typ)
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
		return b.Cast(llvm.OpIntToPtr, b.Cast(llvm.OpPtrToInt, v, t.WithScalar(llvm.I64)), t)
	}
	return b.Cast(llvm.OpBitCast, v, t)
}

// retypeVariables brings the variables' types and values in line with their spaces and the module's style.
// Each address in a value becomes a pointer to bytes, so that no variable's type depends on another's.
func (u *unit) retypeVariables(convert func(*llvm.Type) *llvm.Type) {
	for _, v := range u.m.Variables {
		if v.ValueType = convert(v.ValueType); v.Init != nil {
			v.ValueType = u.constantType(v, v.Init, convert)
		}
		v.Typ = u.m.PointerTo(v.ValueType, v.Typ.AddrSpace)
	}
	for _, v := range u.m.Variables {
		if v.Init != nil {
			v.Init = u.constantAs(v, v.Init, v.ValueType)
		}
	}
}

func (u *unit) constantType(v *llvm.Variable, c llvm.Value, convert func(*llvm.Type) *llvm.Type) *llvm.Type {
	if isPlain(c) {
		return convert(c.Type())
	}
	all, ok := c.(*llvm.Aggregate)
	if !ok {
		if base, _ := u.address(v, c); base != nil {
			return u.m.PointerTo(llvm.I8, base.Typ.AddrSpace)
		}
		return u.m.PointerTo(llvm.I8, air.Device)
	}
	types := mapped(all.Elems, func(elem llvm.Value) *llvm.Type { return u.constantType(v, elem, convert) })
	if all.Typ.Kind == llvm.StructKind {
		return withParts(all.Typ, types)
	}
	for _, t := range types {
		if t != types[0] {
			return llvm.Struct(types...) // which has the array's layout
		}
	}
	return withParts(all.Typ, types[:1])
}

func (u *unit) constantAs(v *llvm.Variable, c llvm.Value, t *llvm.Type) llvm.Value {
	if isPlain(c) {
		return u.coerce(nil, c, t)
	}
	if all, ok := c.(*llvm.Aggregate); ok {
		elems := make([]llvm.Value, len(all.Elems))
		for i, elem := range all.Elems {
			elems[i] = u.constantAs(v, elem, t.Member(uint64(i)))
		}
		return llvm.ConstAggregate(t, elems...)
	}
	base, offset := u.address(v, c)
	if base == nil {
		return llvm.ConstCast(llvm.OpIntToPtr, i64(uint64(offset)), t)
	}
	if c = base; base.Typ != t {
		c = llvm.ConstCast(llvm.OpBitCast, base, t)
	}
	if offset != 0 {
		c = llvm.ConstGEP(llvm.I8, c, i64(uint64(offset)))
	}
	return c
}

// address returns a constant pointer in v's value as a variable, or nil, and an offset.
func (u *unit) address(v *llvm.Variable, c llvm.Value) (*llvm.Variable, int64) {
	switch c := c.(type) {
	case *llvm.Variable:
		return c, 0
	case *llvm.Special:
		return nil, 0
	case *llvm.Expr:
		switch number, isNumber := c.Args[0].(*llvm.IntConst); {
		case !c.Typ.IsPointer():
		case c.Op == llvm.OpIntToPtr && isNumber:
			return nil, number.V
		case c.Op == llvm.OpBitCast, c.Op == llvm.OpAddrSpaceCast:
			return u.address(v, c.Args[0])
		case c.Op == llvm.OpGetElementPtr:
			if added := u.constantOffset(c.Elem, c.Args[1:]); added != anyOffset {
				base, offset := u.address(v, c.Args[0])
				return base, offset + added
			}
		}
	}
	u.refuse(v, "the value of %s is computed from addresses, which Metal cannot do: for C, compile with -fno-pic", air.Name(v))
	return nil, 0
}
