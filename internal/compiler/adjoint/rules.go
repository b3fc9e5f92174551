package adjoint

import (
	"math"

	"github.com/gokiln/kiln/ir"
)

// differentiate gives each operand of v its share of g, which is v's adjoint.
func (w *writer) differentiate(v *ir.Value, g term) {
	switch {
	case v.Op == ir.OpSelect:
		w.giveWhere(v.Args[1], g, w.value(v.Args[0]))
		w.giveWhere(v.Args[2], g, w.Not(w.value(v.Args[0])))
	case v.Op == ir.OpSurrogate:
		w.give(v.Args[1], g)
	case v.Op == ir.OpVector:
		for i, x := range v.Args {
			w.give(x, w.termOf(w.Extract(w.mask(g), i)))
		}
	case v.Op == ir.OpExtract:
		lanes := make([]*ir.Value, v.Args[0].Type.Lanes())
		for i := range lanes {
			lanes[i] = w.Int(g.value.Type, 0)
		}
		lanes[v.Imm] = w.mask(g)
		w.give(v.Args[0], w.termOf(w.fromLanes(lanes)))
	case moves(v):
		w.give(v.Args[0], g)
	case changesSign(v) && v.Op == ir.OpXor:
		w.give(v.Args[0], term{w.Op(ir.OpNeg, g.value), g.where, g.masked})
	case changesSign(v):
		magnitude := w.value(v)
		g.value = w.Select(w.Eq(magnitude, w.value(v.Args[0])), g.value, w.Op(ir.OpNeg, g.value))
		w.giveWhere(v.Args[0], g, w.Ne(magnitude, w.Int(v.Type, 0)))
	case v.Op == ir.OpConvert:
		if w.tree.isActive(v.Args[0]) {
			g.value = w.Convert(w.adjointType(v.Args[0]), g.value)
			w.give(v.Args[0], g)
		}
	default:
		w.arithmetic(v, g)
	}
}

func (w *writer) giveWhere(v *ir.Value, g term, condition *ir.Value) {
	w.give(v, term{value: g.value, where: w.And(g.where, condition)})
}

func (w *writer) arithmetic(v *ir.Value, g term) {
	t := g.value.Type
	x, y, result := w.Convert(t, w.value(v.Args[0])), w.Convert(t, w.value(v.Args[min(1, len(v.Args)-1)])), w.Convert(t, w.value(v))
	number := func(n float64) *ir.Value { return w.Float(t, n) }
	times := func(slope *ir.Value) term { return term{w.Mul(g.value, slope), g.where, g.masked && isFinite(slope)} }
	negated := func(g term) term { return term{w.Op(ir.OpNeg, g.value), g.where, g.masked} }
	// Where a slope may be infinite, an adjoint that happens to be zero must stay so, as at the root in d*sqrt(d*d).
	steep := func(slope *ir.Value) term {
		return term{value: w.Mul(g.value, slope), where: w.And(g.where, w.Ne(g.value, number(0)))}
	}
	give := func(terms ...term) {
		for i, share := range terms {
			w.give(v.Args[i], share)
		}
	}
	switch v.Op {
	case ir.OpAdd:
		give(g, g)
	case ir.OpSub:
		give(g, negated(g))
	case ir.OpNeg:
		give(negated(g))
	case ir.OpMul, ir.OpFMA, ir.OpMaybeFMA:
		if v.Args[0] == v.Args[1] {
			give(term{value: w.Mul(w.Add(g.value, g.value), x), where: g.where})
		} else {
			give(times(y), times(x))
		}
		if v.Op != ir.OpMul {
			w.give(v.Args[2], g)
		}
	case ir.OpDiv:
		inverse := result
		if one := w.Float(v.Type, 1); v.Args[0].Op != ir.OpConst || v.Args[0].Imm != one.Imm {
			inverse = w.Div(number(1), y)
		}
		give(steep(inverse), steep(w.Op(ir.OpNeg, w.Mul(result, inverse))))
	case ir.OpRem:
		give(g, times(w.Op(ir.OpRoundEven, w.Div(w.Sub(result, x), y))))
	case ir.OpRecip:
		give(steep(w.Op(ir.OpNeg, w.Mul(result, result))))
	case ir.OpSqrt:
		give(steep(w.Mul(number(0.5), w.Op(ir.OpRsqrt, x))))
	case ir.OpRsqrt:
		give(steep(w.Mul(w.Mul(number(-0.5), result), w.Mul(result, result))))
	case ir.OpExp:
		give(steep(result))
	case ir.OpExp2:
		give(steep(w.Mul(result, number(math.Ln2))))
	case ir.OpLog:
		give(steep(w.Div(number(1), x)))
	case ir.OpLog2:
		give(steep(w.Div(number(math.Log2E), x)))
	case ir.OpSin:
		give(times(w.Op(ir.OpCos, x)))
	case ir.OpCos:
		give(negated(times(w.Op(ir.OpSin, x))))
	case ir.OpTanh:
		give(times(w.Mul(w.Sub(number(1), result), w.Add(number(1), result))))
	case ir.OpPow:
		// x^0 does not change with x, nor does 0^y with y.
		w.giveWhere(v.Args[0], steep(w.Mul(y, w.Op(ir.OpPow, x, w.Sub(y, number(1))))), w.Ne(y, number(0)))
		w.giveWhere(v.Args[1], steep(w.Mul(result, w.Op(ir.OpLog, x))), w.Ne(x, number(0)))
	case ir.OpAbs:
		w.giveWhere(v.Args[0], times(w.Select(w.Lt(x, number(0)), number(-1), number(1))), w.Ne(x, number(0)))
	case ir.OpMin, ir.OpMax:
		// Equal operands get half each, and a NaN gets all.
		share := times(w.Select(w.Eq(x, y), number(0.5), number(1)))
		w.giveWhere(v.Args[0], share, w.Or(w.Eq(x, result), w.Ne(x, x)))
		w.giveWhere(v.Args[1], share, w.Or(w.Eq(y, result), w.Ne(y, y)))
	default:
		w.refuse(v, "%v has no derivative", v.Op)
	}
}

// isFinite reports whether v is a constant whose product with zero is zero.
func isFinite(v *ir.Value) bool {
	x := math.Float64frombits(v.Imm)
	if v.Type.Bits() == 32 {
		x = float64(math.Float32frombits(uint32(v.Imm)))
	}
	return v.Op == ir.OpConst && x*0 == 0
}

// acrossThreads returns the adjoint of the operand of an instruction that passes values between threads.
func (w *writer) acrossThreads(v, g *ir.Value) *ir.Value {
	zero := w.Int(g.Type, 0)
	sum := func(x *ir.Value) *ir.Value { return w.Op(ir.OpSubgroupSum, x) }
	switch v.Op {
	case ir.OpSubgroupSum:
		return sum(g)
	case ir.OpSubgroupPrefixSum:
		return w.Sub(sum(g), w.Add(w.Op(ir.OpSubgroupPrefixSum, g), g))
	case ir.OpSubgroupMin, ir.OpSubgroupMax:
		x := w.value(v.Args[0])
		chosen := w.Or(w.Eq(x, w.value(v)), w.Ne(x, x))
		return w.Select(chosen, w.Div(sum(g), sum(w.Convert(g.Type, chosen))), zero)
	case ir.OpSubgroupShuffle:
		from := w.And(w.value(v.Args[1]), w.Sub(w.Lanes(), w.Int(ir.U32, 1)))
		mine := w.Var(zero)
		w.For(w.Int(ir.U32, 0), w.Lanes(), func(lane *ir.Value) {
			total := sum(w.Select(w.Eq(from, lane), g, zero))
			w.Set(mine, w.Select(w.Eq(w.Lane(), lane), total, w.Get(mine)))
		})
		return w.Get(mine)
	}
	// The first thread gave its value to all the group.
	cell := place{memory: w.Shared("uniform", g.Type, 1), index: w.Int(ir.I32, 0), scale: int64(g.Type.Size())}
	w.sums[cell.memory] = true
	w.addAtomically(cell, g)
	w.Barrier()
	total := w.Var(zero)
	w.If(w.Eq(w.threadInGroup(), w.Int(ir.I64, 0)), func() {
		w.Set(total, w.load(g.Type, cell))
		w.store(cell, zero)
	}, nil)
	w.Barrier()
	return w.Get(total)
}
