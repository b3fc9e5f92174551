package pass

import (
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// retypeVariables brings the variables' types and values in line with their spaces and the module's style.
// Each address in a value becomes a pointer to bytes, so that no variable's type depends on another's.
func (u *unit) retypeVariables(convert func(*llvm.Type) *llvm.Type) {
	for _, v := range u.m.Variables {
		v.ValueType = convert(v.ValueType)
		if v.Init != nil {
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
	return withParts(all.Typ, mapped(all.Elems, func(elem llvm.Value) *llvm.Type { return u.constantType(v, elem, convert) }))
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
	c = base
	if base.Typ != t {
		c = llvm.ConstCast(llvm.OpBitCast, base, t)
	}
	offset += u.tags.tag(base.Typ.AddrSpace)
	if offset == 0 {
		return c
	}
	moved := llvm.ConstGEP(llvm.I8, c, i64(uint64(offset)))
	moved.Flags = 0 // a tag takes it out of bounds
	return moved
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
	u.refuse(v, "the value of %s is computed from addresses, which Metal cannot do", air.Name(v))
	return nil, 0
}

// loadAbsolute reads a table of addresses where position-independent code reads one of 32-bit distances.
func (u *unit) loadAbsolute(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	if f := in.Callee(); f == nil || !strings.HasPrefix(f.Name, "llvm.load.relative.") || !u.m.OpaquePointers {
		return in
	}
	table, ok := in.Args[0].(*llvm.Variable)
	if !ok {
		return in
	}
	entries, ok := table.Init.(*llvm.Aggregate)
	if !ok {
		return in
	}
	if !u.holdsPointers(entries.Typ) {
		targets := mapped(entries.Elems, func(entry llvm.Value) llvm.Value {
			for _, op := range []llvm.Opcode{llvm.OpTrunc, llvm.OpSub, llvm.OpPtrToInt} {
				e, ok := entry.(*llvm.Expr)
				if !ok || e.Op != op {
					u.refuse(table, "%s is read as a table of distances, but is not one", air.Name(table))
				}
				entry = e.Args[0]
			}
			return entry
		})
		table.ValueType, table.Align = llvm.Array(uint64(len(targets)), in.Typ), 8
		table.Init = llvm.ConstAggregate(table.ValueType, targets...)
	}
	return b.Load(in.Typ, b.GEP(llvm.I16, table, in.Args[1])) // each entry is now twice as long
}
