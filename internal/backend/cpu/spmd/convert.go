package spmd

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// convert is OpConvert among integers, f32 and f64.
func (g *gang) convert(to ir.Type, x value) value {
	from := x.t
	if to == from {
		return x
	}
	if bits, ok := g.bitsOf(x); ok {
		return g.constant(to, arith.Eval(ir.OpConvert, to, from, bits))
	}
	if short := g.shortened(x); short.made() && (from.IsSigned() || to.IsInt()) {
		return g.convert(to, short)
	}
	if to.IsInt() && from.IsInt() {
		return g.resize(to, x)
	}
	if x.uniform && to.IsFloat() != from.IsFloat() {
		if r := g.sel.Uniform(ir.OpConvert, to, from, either(from.IsFloat(), x.parts(), []mir.Reg{x.scalar})[0], mir.None); r != mir.None {
			return either(to.IsFloat(), g.repeat(to, r), scalar(to, r))
		}
	}
	result := g.convertFloat(to, g.vector(either(from.Bits() < 32, ir.I32, from), x))
	if x.uniform {
		return g.asUniform(result)
	}
	return result
}

// shortened returns the i32 that a 64-bit integer was extended from, or no value.
func (g *gang) shortened(x value) value {
	if !x.t.IsInt() || x.t.Bits() != 64 || x.parts() == nil || x.uniform {
		return value{}
	}
	short := inParts(ir.I32, g.widened[x.parts()[0]])
	if short.parts() == nil || !slices.Equal(g.change(x.t, short).parts(), x.parts()) {
		return value{}
	}
	return short
}

// floatToLong converts to 64 bits in speculative code. Where that takes many instructions, it hopes for a number that has 32.
func (g *gang) floatToLong(to ir.Type, x value) value {
	if result := g.change(to, x); result.made() {
		return result
	}
	// All lanes count, since the result may be kept for use under another mask.
	g.branch(g.none(g.op(ir.OpNot, g.fitsWord(x))).Not(), g.bail)
	return g.lengthened(to, g.convert(ir.I32, x))
}

func (g *gang) fitsWord(x value) value { return g.op(ir.OpLt, g.op(ir.OpAbs, x), g.float(x.t, 1<<31)) }

// resize converts between integers.
func (g *gang) resize(to ir.Type, x value) value {
	from := x.t
	switch {
	case to.Bits() == 64 && from.Bits() < 64:
		if x.uniform {
			return scalar(to, g.sel.Extend(held(from), x.scalar))
		}
		return g.change(to, x.as(held(from)))
	case to.Bits() < 64 && from.Bits() == 64 && x.parts() != nil:
		return g.resize(to, g.change(ir.I32, x))
	case to.Bits() >= 32, from.Bits() < to.Bits() && (to.IsSigned() || !from.IsSigned()):
		return x.as(to)
	case x.uniform:
		return scalar(to, g.sel.Extend(to, x.scalar))
	case to.IsSigned():
		return g.shr(g.shl(x.as(ir.I32), 32-to.Bits()), 32-to.Bits()).as(to)
	}
	return g.and(x.as(ir.U32), arith.Mask(to)).as(to)
}

// change converts with one of the processor's instructions, if it has it.
func (g *gang) change(to ir.Type, x value) value {
	parts := g.spread(x)
	return g.build(to, func(i int) mir.Reg {
		switch {
		case to.Bits() > x.t.Bits():
			return g.sel.Widen(to, x.t, parts[i/2], i%2)
		case to.Bits() < x.t.Bits():
			return g.sel.Narrow(to, x.t, parts[2*i], parts[2*i+1])
		}
		return g.sel.Convert(to, x.t, parts[i])
	})
}

// convertFloat converts a vector to or from floats.
func (g *gang) convertFloat(to ir.Type, x value) value {
	if to.Bits() < 32 {
		return g.resize(to, g.convertFloat(ir.I32, x))
	}
	if result := g.change(to, x); result.made() {
		return result
	}
	if to.IsFloat() {
		return g.intToFloat(to, x)
	}
	return g.floatToInt(to, x)
}

// twoTo52 is the float64 whose last place is 1, so that an integer added to it is in its low bits.
const twoTo52 = 1 << 52

func (g *gang) intToFloat(to ir.Type, x value) value {
	switch {
	case to == ir.F32 && x.t == ir.U32:
		high, low := g.change(to, g.shr(x, 16).as(ir.I32)), g.change(to, g.and(x, 0xffff).as(ir.I32))
		return g.op(ir.OpFMA, high, g.float(to, 1<<16), low)
	case to == ir.F32:
		// What a float64 would round off is kept as one bit, so that only the second rounding counts.
		bits := x.as(ir.U64)
		sticky := g.and(g.op(ir.OpOr, bits, g.add(g.and(bits, 0x7ff), g.int(ir.U64, 0x7ff))), math.MaxUint64-0x7ff)
		size := bits
		if x.t.IsSigned() {
			size = g.op(ir.OpAbs, x).as(ir.U64)
		}
		exact := g.op(ir.OpEq, g.shr(size, 53), g.int(ir.U64, 0))
		return g.change(to, g.convertFloat(ir.F64, g.choose(exact, bits, sticky).as(x.t)))
	case x.t == ir.I32:
		return g.change(to, g.change(ir.I64, x))
	case x.t == ir.U32:
		return g.smallToFloat(g.change(ir.U64, x))
	}
	// The high half is made unsigned by adding 2^31 to it.
	bias := either[uint64](x.t.IsSigned(), 1<<31, 0)
	high := g.smallToFloat(g.op(ir.OpXor, g.shr(x.as(ir.U64), 32), g.constant(ir.U64, bias)))
	high = g.op(ir.OpSub, high, g.float(to, float64(bias)))
	return g.op(ir.OpFMA, high, g.float(to, 1<<32), g.smallToFloat(g.and(x.as(ir.U64), 1<<32-1)))
}

// smallToFloat converts a u64 that is below 2^52.
func (g *gang) smallToFloat(x value) value {
	anchored := g.op(ir.OpOr, x, g.constant(ir.U64, math.Float64bits(twoTo52)))
	return g.op(ir.OpSub, anchored.as(ir.F64), g.float(ir.F64, twoTo52))
}

func (g *gang) floatToInt(to ir.Type, x value) value {
	switch {
	case x.t == ir.F32 && to == ir.U32:
		limit := g.float(x.t, 1<<31)
		large := g.op(ir.OpXor, g.change(ir.I32, g.op(ir.OpSub, x, limit)), g.constant(ir.I32, 1<<31))
		return g.choose(g.op(ir.OpLt, x, limit), g.change(ir.I32, x), large).as(to)
	case to.Bits() == 32:
		return g.change(to, g.convertFloat(ir.I64, x))
	case x.t == ir.F64:
		if result := g.change(to, x); result.made() {
			return result
		}
	}
	// Most fit 32 bits.
	return g.twoWays([]ir.Type{to}, func(slow *mir.Label) []value {
		g.unlessAll(g.fitsWord(x), slow)
		return []value{g.change(to, g.convertFloat(ir.I32, x))}
	}, func() []value {
		whole := g.op(ir.OpTrunc, g.convert(ir.F64, x))
		high := g.op(ir.OpFloor, g.op(ir.OpMul, whole, g.float(ir.F64, 0x1p-32)))
		low := g.op(ir.OpFMA, high, g.float(ir.F64, -0x1p32), whole)
		bits := func(x value) value { return g.add(x, g.float(ir.F64, 1.5*twoTo52)).as(to) }
		return []value{g.op(ir.OpOr, g.shl(bits(high), 32), g.and(bits(low), 1<<32-1))}
	})[0]
}
