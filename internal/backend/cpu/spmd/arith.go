package spmd

import (
	"math/bits"
	"slices"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// compute applies the operator or the cast v to args.
func (g *gang) compute(v *ir.Value, args []value) value {
	if isHalfCast(v) {
		return g.castHalf(v, args[0])
	}
	if result := g.onShort(v, args); result.made() {
		return result
	}
	if result := g.onSmall(v, args); result.made() {
		return result
	}
	switch x := v.Args[0]; {
	case v.Op == ir.OpBitcast:
		return g.bitcast(v.Type, args[0])
	case v.Op == ir.OpConvert && x.Type.IsFloat() && v.Type.IsInt() && v.Type.Bits() == 64 && g.mayBail[v.ID] && !args[0].uniform:
		return g.floatToLong(v.Type, args[0])
	case v.Op == ir.OpConvert:
		return g.convert(v.Type, args[0])
	case v.Op == ir.OpSelect && x.Op.Compares() && x.Args[0].Type.IsInt() && v.Type.IsInt():
		if left, right := x.Args[0], x.Args[1]; g.shape(left).uniform() && g.shape(right).uniform() && args[1].uniform && args[2].uniform {
			return scalar(v.Type, g.sel.Choose(g.cond(x.Op, g.get(left), g.get(right)), args[1].scalar, args[2].scalar))
		}
	}
	return g.op(v.Op, args...)
}

// op applies an operator that [IsNative] accepts.
func (g *gang) op(op ir.Op, args ...value) value {
	x, y := args[0], args[len(args)-1]
	switch {
	case op == ir.OpRem && x.t.IsInt():
		return g.remainder(x, y)
	case op == ir.OpDiv && x.t.IsInt():
		return g.quotient(x, y)
	case slices.ContainsFunc(args, func(arg value) bool { return !arg.uniform }):
		return g.vectorOp(op, args)
	case !y.t.IsFloat() && (op != ir.OpPopCount || g.can.CountsOnes):
		return g.scalarOp(op, args)
	case op == ir.OpDiv, op == ir.OpSqrt:
		if r := g.sel.Uniform(op, x.t, x.t, x.parts()[0], y.parts()[0]); r != mir.None {
			return g.repeat(x.t, r)
		}
	}
	return g.asUniform(g.vectorOp(op, args))
}

func (g *gang) scalarOp(op ir.Op, args []value) value {
	x, y := args[0], args[len(args)-1]
	t := x.t
	a, knownX := g.bitsOf(x)
	b, knownY := g.bitsOf(y)
	result := either(op.Compares(), ir.Bool, t)
	switch {
	case op == ir.OpSelect:
		return scalar(y.t, g.sel.Choose(g.cond(ir.OpNe, x, g.int(t, 0)), args[1].scalar, y.scalar))
	case knownX && knownY:
		return g.constant(result, arith.Eval(op, result, t, a, b))
	case op.Compares():
		return scalar(ir.Bool, g.sel.Truth(g.cond(op, x, y)))
	case knownX && op.Commutes():
		return g.scalarOp(op, []value{y, x})
	}
	switch op {
	case ir.OpNeg, ir.OpNot, ir.OpAbs:
		return g.expand(op, x, y)
	case ir.OpPopCount, ir.OpTrailingZeros:
		return scalar(t, g.sel.Scalar(op, t, x.scalar, mir.None))
	case ir.OpMin:
		return scalar(t, g.sel.Choose(g.cond(ir.OpLt, x, y), x.scalar, y.scalar))
	case ir.OpMax:
		return scalar(t, g.sel.Choose(g.cond(ir.OpLt, x, y), y.scalar, x.scalar))
	case ir.OpMul:
		if knownY && bits.OnesCount64(b) == 1 {
			return g.op(ir.OpShl, x, g.int(t, int64(bits.TrailingZeros64(b))))
		}
	case ir.OpAdd, ir.OpSub, ir.OpOr, ir.OpXor, ir.OpShl, ir.OpShr:
		if knownY && b == 0 {
			return x
		}
	}
	return scalar(t, g.sel.Scalar(op, held(t), x.scalar, y.scalar))
}

func (g *gang) vectorOp(op ir.Op, args []value) value {
	x, y := args[0], args[len(args)-1]
	t := x.t
	switch {
	case op == ir.OpSelect:
		return g.choose(x, args[1], y)
	case op.Compares():
		return g.compare(op, x, y)
	case t == ir.Bool:
		xs, ys := g.spread(x), g.spread(y)
		return g.build(t, func(i int) mir.Reg {
			if op == ir.OpNot {
				return g.invert(xs[i])
			}
			return g.logic(op, xs[i], ys[i])
		})
	case op == ir.OpShl || op == ir.OpShr:
		args = []value{x, g.op(ir.OpAnd, y, g.int(t, int64(t.Bits()-1)))}
	case op == ir.OpMul:
		if n, ok := g.bitsOf(y); ok && bits.OnesCount64(n) == 1 {
			return g.op(ir.OpShl, x, g.int(t, int64(bits.TrailingZeros64(n))))
		}
	case op == ir.OpTrailingZeros:
		return g.op(ir.OpPopCount, g.op(ir.OpAnd, g.op(ir.OpNot, x), g.add(x, g.int(t, -1))))
	case op == ir.OpMaybeFMA:
		op = ir.OpFMA
	}
	if n, ok := g.bitsOf(y); ok && n == 0 && len(args) == 2 && (op == ir.OpAdd || op == ir.OpShl || op == ir.OpShr) {
		return x
	}
	var parts [3][]mir.Reg
	for i := range parts {
		parts[i] = g.spread(args[min(i, len(args)-1)])
	}
	result := g.build(t, func(i int) mir.Reg { return g.sel.Vector(op, held(t), parts[0][i], parts[1][i], parts[2][i]) })
	if !result.made() {
		result = g.expand(op, g.vector(t, x), args[len(args)-1])
	}
	return result
}

// expand does in simpler instructions what some processors have none for.
func (g *gang) expand(op ir.Op, x, y value) value {
	t := x.t
	switch op {
	case ir.OpNeg:
		return g.op(ir.OpSub, g.int(t, 0), x)
	case ir.OpNot:
		return g.op(ir.OpXor, x, g.int(t, -1))
	case ir.OpAbs:
		return g.op(ir.OpMax, x, g.op(ir.OpNeg, x))
	case ir.OpMin:
		return g.choose(g.compare(ir.OpLt, x, y), x, y)
	case ir.OpMax:
		return g.choose(g.compare(ir.OpLt, x, y), y, x)
	case ir.OpShr: // of an i64
		count := y.as(ir.U64)
		sign := g.op(ir.OpShr, g.constant(ir.U64, 1<<63), count)
		return g.op(ir.OpSub, g.op(ir.OpXor, g.op(ir.OpShr, x.as(ir.U64), count), sign), sign).as(t)
	case ir.OpMul: // of 64 bits
		x, y = x.as(ir.U64), y.as(ir.U64)
		cross := g.mulLow(ir.U32, g.shr(x, 32), y)
		if n, ok := g.bitsOf(y); !ok || n>>32 != 0 {
			cross = g.op(ir.OpAdd, cross, g.mulLow(ir.U32, x, g.shr(y, 32)))
		}
		return g.op(ir.OpAdd, g.mulLow(ir.U32, x, y), g.shl(cross, 32)).as(t)
	case ir.OpMulHigh:
		return either(t.Bits() == 32, g.mulHigh32, g.mulHigh64)(x, y)
	case ir.OpPopCount:
		return g.popCount(x)
	}
	panic("no vector instruction for " + op.String() + " on " + t.String())
}

//go:noinline
func (g *gang) shl(x value, n int) value { return g.op(ir.OpShl, x, g.int(x.t, int64(n))) }

//go:noinline
func (g *gang) shr(x value, n int) value { return g.op(ir.OpShr, x, g.int(x.t, int64(n))) }

//go:noinline
func (g *gang) and(x value, bits uint64) value { return g.op(ir.OpAnd, x, g.constant(x.t, bits)) }

//go:noinline
func (g *gang) add(x, y value) value { return g.op(ir.OpAdd, x, y) }

//go:noinline
func (g *gang) times(x value, n int64) value { return g.op(ir.OpMul, x, g.int(x.t, n)) }

func (g *gang) mulLow(half ir.Type, x, y value) value {
	xs, ys := g.spread(x), g.spread(y)
	return g.build(ir.U64, func(i int) mir.Reg { return g.sel.MulLow(half, xs[i], ys[i]) })
}

// mulHigh32 multiplies the even lanes and the odd ones apart, as lanes of 64 bits.
func (g *gang) mulHigh32(x, y value) value {
	xs, ys := g.spread(x), g.spread(y)
	wide := func(op ir.Op, x, y mir.Reg) mir.Reg { return g.sel.Vector(op, ir.U64, x, y, mir.None) }
	down := func(x mir.Reg) mir.Reg { return wide(ir.OpShr, x, g.f.Splat(8, 32)) }
	return g.build(x.t, func(i int) mir.Reg {
		oddY := ys[i]
		if !y.uniform {
			oddY = down(oddY)
		}
		even, odd := g.sel.MulLow(x.t, xs[i], ys[i]), g.sel.MulLow(x.t, down(xs[i]), oddY)
		return wide(ir.OpOr, down(even), wide(ir.OpAnd, odd, g.f.Splat(8, 0xffffffff<<32)))
	})
}

func (g *gang) mulHigh64(x, y value) value {
	a, b := x.as(ir.U64), y.as(ir.U64)
	middle := g.add(g.mulLow(ir.U32, g.shr(a, 32), b), g.shr(g.mulLow(ir.U32, a, b), 32))
	other := g.add(g.mulLow(ir.U32, a, g.shr(b, 32)), g.and(middle, 1<<32-1))
	high := g.add(g.add(g.mulLow(ir.U32, g.shr(a, 32), g.shr(b, 32)), g.shr(middle, 32)), g.shr(other, 32)).as(x.t)
	if x.t.IsSigned() {
		high = g.op(ir.OpSub, high, g.add(g.op(ir.OpAnd, g.shr(x, 63), y), g.op(ir.OpAnd, g.shr(y, 63), x)))
	}
	return high
}

// popCount looks up each half of each byte of a u32, and adds the bytes by multiplying.
func (g *gang) popCount(x value) value {
	counts := g.table(1, func(n int) int64 { return int64(bits.OnesCount(uint(n % 16))) })
	lookUp := func(x value) value {
		nibbles := g.spread(g.and(x, 0x0f0f0f0f))
		return g.build(ir.U32, func(i int) mir.Reg { return g.sel.ShuffleBytes(counts, nibbles[i]) })
	}
	return g.shr(g.times(g.add(lookUp(x), lookUp(g.shr(x, 4))), 0x01010101), 24)
}
