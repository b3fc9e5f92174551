package emulate

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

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

func (b *builder) atomic(v *ir.Value, t ir.Type) num {
	_, computes := atomicOperators[v.Op]
	switch {
	case !computes && t != t.Unsigned():
		return b.accessBits(v, t)
	case !computes:
		return num{}
	}
	flushing := *v
	flushing.Flags = ir.NoDenormals
	if v.Op != ir.OpAtomicAdd || t != ir.F32 || !b.native(b.kernel, &flushing) {
		return b.retried(v, t, false)
	}
	// The target's own addition flushes denormals. An operand of 2^-101 or more is a multiple of 2^-124:
	// a denormal is less than half of its last place, and no sum with it can be one.
	tiny := b.num(v.Args[1]).abs().lt(b.num(b.Float(t, 0x1p-101)))
	flushing.Args = slices.Clone(v.Args)
	return tiny.either(func() num { return b.retried(v, t, true) }, func() num { return b.num(b.Emit(flushing)) })
}

// retried repeats a compare-and-swap. It compares bits, or a NaN would make it spin.
// Most tiny operands are zeros, and a thread that would change nothing need not contend.
func (b *builder) retried(v *ir.Value, t ir.Type, tiny bool) num {
	combine := func(old, x num) num { return old.op(atomicOperators[v.Op], x) }
	if tiny {
		combine = addTiny
	}
	access := func(op ir.Op, ordering uint64, operands ...num) num {
		args := append([]*ir.Value{v.Args[0]}, values(operands...)...)
		return b.num(b.Emit(ir.Value{Op: op, Type: t.Unsigned(), Mem: v.Mem, Scale: v.Scale, Offset: v.Offset, Imm: ordering, Args: args}))
	}
	return b.loop([]num{access(ir.OpAtomicLoad, ir.Relaxed)}, func(carried []num) []num {
		expected := carried[0]
		wanted := combine(expected.as(t), b.num(v.Args[1])).bits()
		if tiny && v.Imm == ir.Relaxed {
			b.exitIf(wanted.eq(expected), expected)
		}
		found := access(ir.OpAtomicCAS, v.Imm, expected, wanted)
		b.exitIf(found.eq(expected), found)
		return []num{found}
	})[0].as(t)
}

// addTiny adds a float32 y below 2^-101 to x. It keeps denormals even where the target's arithmetic
// does not, by adding at a scale at which they are normal numbers.
func addTiny(x, y num) num {
	const scale, leastNormal, least = 0x1p64, 0x1p-126, 0x1p-149
	up := func(v num) num {
		denormal := v.magnitude().to(ir.F32).times(least * scale).withSignOf(v)
		return v.magnitude().lt(v.float(leastNormal).bits()).choose(denormal, v.times(scale))
	}
	sum := up(x).add(up(y))
	denormal := sum.abs().times(1 / (least * scale)).to(ir.U32).withSignOf(sum)
	small := sum.abs().lt(sum.float(leastNormal*scale)).choose(denormal, sum.times(1/scale))
	return x.abs().lt(x.float(1)).choose(small, x.add(y))
}
