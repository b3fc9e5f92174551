package spmd

import (
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// A follower computes values that may be linear for lane 0 alone. Where one turns out not to be, it goes to slow.
type follower struct {
	*gang
	slow *mir.Label
	done map[*ir.Value]value
}

func (g *gang) follower(slow *mir.Label) *follower { return &follower{gang: g, slow: slow} }

// first returns v's value in lane 0, which need not be active.
func (g *follower) first(v *ir.Value) value {
	s := g.shape(v)
	if s.kind == linear {
		x := g.get(v)
		x.stride, x.uniform = 0, true
		return x
	}
	x, ok := g.done[v]
	if ok {
		return x
	}
	if s.kind == guessed {
		lanes := g.get(v)
		x = g.asUniform(lanes)
		g.unlessAll(g.op(ir.OpEq, lanes, strided(x.t, x.scalar, s.stride)), g.slow)
	} else {
		x = g.follow(v)
	}
	if g.done == nil {
		g.done = map[*ir.Value]value{}
	}
	g.done[v] = x
	return x
}

// require goes to slow unless two scalars compare as op says.
func (g *follower) require(op ir.Op, x, y value) { g.branch(g.cond(op, x, y).Not(), g.slow) }

// span returns how far the last lane of v is from the first.
//
//go:noinline
func (g *follower) span(v *ir.Value) int64 { return g.shape(v).stride * int64(g.lanes-1) }

// ends returns the least and the greatest lane of v, once it has seen that v does not wrap round between them.
func (g *follower) ends(v *ir.Value) (least, greatest value) {
	least = g.first(v)
	span := g.span(v)
	greatest = g.op(ir.OpAdd, least, g.int(v.Type, span))
	if span < 0 {
		least, greatest = greatest, least
	}
	if span != 0 && !isPosition(v) {
		g.require(ir.OpLe, least, greatest)
	}
	return least, greatest
}

// follow is first for an operator. It must agree with analysis.strideOf.
func (g *follower) follow(v *ir.Value) value {
	if v.Type == ir.Bool && v.Op.Compares() {
		return g.truth(v)
	}
	args := make([]value, len(v.Args))
	for i, arg := range v.Args {
		args[i] = g.first(arg)
	}
	x, y := v.Args[0], v.Args[len(v.Args)-1]
	if v.Op == ir.OpSelect {
		if g.span(v.Args[1]) == g.span(y) {
			return g.compute(v, args)
		}
		g.require(either(g.span(y) == 0, ir.OpNe, ir.OpEq), args[0], g.int(ir.Bool, 0))
		return either(g.span(y) == 0, args[1], args[2])
	}
	if period, _ := g.periodic(v); period > 0 || g.span(x) == 0 && g.span(y) == 0 {
		return g.compute(v, args)
	}
	switch v.Op {
	case ir.OpConvert:
		if v.Type.Bits() > x.Type.Bits() {
			g.ends(x)
		}
	case ir.OpMin, ir.OpMax:
		if g.span(x) == 0 {
			x, y = y, x
		}
		least, greatest := g.ends(x)
		if v.Op == ir.OpMin {
			g.require(ir.OpLe, greatest, g.first(y))
		} else {
			g.require(ir.OpLe, g.first(y), least)
		}
		return g.first(x)
	case ir.OpShr:
		g.samePeriod(args[0], g.int(x.Type, 1<<y.Imm-1), g.span(x))
	case ir.OpAnd:
		if y.Op != ir.OpConst {
			g.require(ir.OpEq, g.op(ir.OpAnd, args[1], g.op(ir.OpAdd, args[1], g.int(x.Type, 1))), g.int(x.Type, 0))
		}
		g.samePeriod(args[0], args[1], g.span(x))
	case ir.OpXor, ir.OpOr:
		low := g.op(ir.OpAnd, g.add(args[1], g.int(x.Type, -1)), g.op(ir.OpNot, args[1]))
		g.samePeriod(args[0], low, g.span(x))
	case ir.OpDiv, ir.OpRem:
		g.ends(x)
		if x.Type.IsSigned() {
			g.require(ir.OpLe, g.int(x.Type, 0), args[0])
			g.require(ir.OpLt, g.int(x.Type, 0), args[1])
		}
		dividend, divisor := args[0].as(x.Type.Unsigned()), args[1].as(x.Type.Unsigned())
		rest := g.op(ir.OpRem, dividend, divisor)
		g.require(ir.OpLt, g.op(ir.OpAdd, rest, g.int(rest.t, g.span(x))), divisor)
		return g.op(v.Op, dividend, divisor).as(v.Type)
	}
	return g.compute(v, args)
}

// samePeriod requires that adding span to x does not carry out of the low bits.
func (g *follower) samePeriod(x, low value, span int64) {
	t := x.t.Unsigned()
	room := g.op(ir.OpSub, low, g.op(ir.OpAnd, x, low))
	g.require(ir.OpLe, g.int(t, span), room.as(t))
}

// truth returns the outcome of a comparison on which all lanes agree.
func (g *follower) truth(v *ir.Value) value {
	x, y := v.Args[0], v.Args[1]
	if v.Op == ir.OpEq || v.Op == ir.OpNe {
		if g.span(x) == g.span(y) {
			return g.op(v.Op, g.first(x), g.first(y))
		}
		g.apart(x, y)
		return g.int(ir.Bool, either[int64](v.Op == ir.OpNe, 1, 0))
	}
	leastX, greatestX := g.ends(x)
	leastY, greatestY := g.ends(y)
	outcome := g.op(v.Op, leastX, leastY)
	if g.span(x) != g.span(y) {
		g.require(ir.OpEq, outcome, g.op(v.Op, greatestX, greatestY))
	}
	return outcome
}

// apart requires that no lane of a linear value has the value of a uniform one.
func (g *follower) apart(x, y *ir.Value) {
	gap, span := g.op(ir.OpSub, g.first(y), g.first(x)), g.span(x)-g.span(y)
	if span < 0 {
		gap, span = g.op(ir.OpNeg, gap), -span
	}
	t := x.Type.Unsigned()
	g.require(ir.OpLt, g.int(t, span), gap.as(t))
}

// maxDecisions bounds the branches that one condition becomes.
const maxDecisions = 4

// decide goes to yes or no by a condition that is uniform or likely to be.
func (g *follower) decide(cond *ir.Value, yes, no *mir.Label, depth int) {
	s := g.shape(cond)
	compares := cond.Op.Compares() && cond.Args[0].Type.IsInt()
	switch {
	case cond.Op == ir.OpNot:
		g.decide(cond.Args[0], no, yes, depth)
		return
	case (cond.Op == ir.OpAnd || cond.Op == ir.OpOr) && (s.kind == likely || depth < maxDecisions && !g.f.Invariant(g.get(cond).scalar)):
		second := g.f.NewLabel()
		g.decide(cond.Args[0], either(cond.Op == ir.OpAnd, second, yes), either(cond.Op == ir.OpAnd, no, second), depth+1)
		if g.f.Bind(second) {
			g.follower(g.slow).decide(cond.Args[1], yes, no, depth+1)
		}
		return
	case compares && g.shape(cond.Args[0]).uniform() && g.shape(cond.Args[1]).uniform():
		g.branch(g.cond(cond.Op, g.get(cond.Args[0]), g.get(cond.Args[1])).Not(), no)
	case s.kind == likely && (cond.Op == ir.OpLt || cond.Op == ir.OpLe):
		x, y := cond.Args[0], cond.Args[1]
		leastX, greatestX := g.ends(x)
		leastY, greatestY := g.ends(y)
		if g.span(x) == g.span(y) {
			g.branch(g.cond(cond.Op, leastX, leastY).Not(), no)
			break
		}
		notAll := either(no == g.slow, no, g.f.NewLabel())
		g.branch(g.cond(cond.Op, greatestX, leastY).Not(), notAll)
		g.f.Jump(yes)
		if notAll != no && g.f.Bind(notAll) {
			g.branch(g.cond(cond.Op, leastX, greatestY), g.slow)
			g.f.Jump(no)
		}
	default:
		g.branch(g.cond(ir.OpEq, g.first(cond), g.int(ir.Bool, 0)), no)
	}
	g.f.Jump(yes)
}
