package emulate

import "github.com/gokiln/kiln/ir"

// storedAs returns the integers that stand for bools and optional floats in memory.
func storedAs(t ir.Type) ir.Type {
	if isOptional(t) || t.Scalar() == ir.Bool {
		return t.Unsigned()
	}
	return t
}

// recast keeps a float's bits, and a bool's truth.
func (x num) recast(t ir.Type) num {
	if t.Scalar() == ir.Bool || x.Type.Scalar() == ir.Bool {
		return x.to(t)
	}
	return x.as(t)
}

// accessBits does an access that only moves a t on an unsigned integer instead.
func (b *builder) accessBits(v *ir.Value, t ir.Type) num {
	access := *v
	access.Args = []*ir.Value{v.Args[0]}
	for _, x := range b.operands(v)[1:] {
		access.Args = append(access.Args, x.recast(t.Unsigned()).Value)
	}
	if v.Type == ir.Void {
		return b.num(b.Emit(access))
	}
	access.Type = t.Unsigned()
	return b.num(b.Emit(access)).recast(t)
}

var atomicOperators = map[ir.Op]ir.Op{
	ir.OpAtomicAdd: ir.OpAdd, ir.OpAtomicMin: ir.OpMin, ir.OpAtomicMax: ir.OpMax,
	ir.OpAtomicAnd: ir.OpAnd, ir.OpAtomicOr: ir.OpOr, ir.OpAtomicXor: ir.OpXor,
}

// atomic retries a compare-and-swap. It compares bits, or a NaN would make it spin.
func (b *builder) atomic(v *ir.Value, t ir.Type) num {
	word := t.Unsigned()
	op, computes := atomicOperators[v.Op]
	switch {
	case !computes && t != word:
		return b.accessBits(v, t)
	case !computes:
		return num{}
	}
	access := func(op ir.Op, ordering uint64, operands ...num) num {
		args := append([]*ir.Value{v.Args[0]}, values(operands...)...)
		return b.num(b.Emit(ir.Value{Op: op, Type: word, Mem: v.Mem, Scale: v.Scale, Offset: v.Offset, Imm: ordering, Args: args}))
	}
	return b.loop([]num{access(ir.OpAtomicLoad, ir.Relaxed)}, func(carried []num) []num {
		expected := carried[0]
		found := access(ir.OpAtomicCAS, v.Imm, expected, expected.as(t).op(op, b.num(v.Args[1])).bits())
		b.exitIf(found.eq(expected), found)
		return []num{found}
	})[0].as(t)
}
