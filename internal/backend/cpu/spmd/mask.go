package spmd

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// masked reports whether some lanes may be inactive. At least one is always active.
//
//go:noinline
func (g *gang) masked() bool { return g.mask.parts() != nil }

// active returns the lanes of cond that are active.
func (g *gang) active(cond value) value {
	if !g.masked() {
		return g.vector(ir.Bool, cond)
	}
	return g.op(ir.OpAnd, g.mask, cond)
}

// maskPart returns the mask for one part of a t.
func (g *gang) maskPart(mask value, t ir.Type, i int) mir.Reg {
	if mask.parts() == nil {
		return mir.None
	}
	if t.Bits() < 64 {
		return mask.parts()[i]
	}
	if halves, ok := g.halves[mask.parts()[i/2]]; ok && g.f.Available(halves[i%2]) {
		return halves[i%2]
	}
	return g.sel.WidenMask(mask.parts()[i/2], i%2)
}

// constMask returns a part of a mask whose lanes are known, as they often are in a team.
func (g *gang) constMask(lanes uint64) mir.Reg {
	lanes &= g.allLanes()
	r := g.sel.ConstMask(lanes)
	g.constMasks[r] = lanes
	return r
}

func (g *gang) allLanes() uint64 { return 1<<g.perVector - 1 }

// sure reports whether one part of a t is known to have no active lane, or to have all.
func (g *gang) sure(mask value, t ir.Type, i int) (none, all bool) {
	if mask.parts() == nil {
		return false, true
	}
	lanes, ok := g.constMasks[mask.parts()[i*4/held(t).Size()]]
	return ok && lanes == 0, ok && lanes == g.allLanes()
}

// sureOfAll is sure for the whole gang.
func (g *gang) sureOfAll(mask value) (none, all bool) {
	none, all = true, true
	for i := range g.vectors {
		empty, full := g.sure(mask, ir.Bool, i)
		none, all = none && empty, all && full
	}
	return none, all
}

// opposite returns the mask that m was made the inverse of, or None.
func (g *gang) opposite(m mir.Reg) mir.Reg {
	if r := g.inverses[m]; r != mir.None && g.f.Available(r) {
		return r
	}
	return mir.None
}

func (g *gang) invert(m mir.Reg) mir.Reg {
	if lanes, ok := g.constMasks[m]; ok {
		return g.constMask(^lanes)
	}
	r := g.opposite(m)
	if r == mir.None {
		r = g.sel.Logic(ir.OpXor, m, g.constMask(g.allLanes()))
		g.inverses[r] = m
	}
	return r
}

// logic combines masks, and spares inverting them where it can.
func (g *gang) logic(op ir.Op, x, y mir.Reg) mir.Reg {
	if _, ok := g.constMasks[x]; ok {
		x, y = y, x
	}
	lanesX, knownX := g.constMasks[x]
	lanesY, knownY := g.constMasks[y]
	notX, notY := g.opposite(x), g.opposite(y)
	switch {
	case knownX && knownY:
		return g.constMask(arith.Eval(op, ir.U64, ir.U64, lanesX, lanesY))
	case op == ir.OpXor:
	case knownY && (lanesY == 0 || lanesY == g.allLanes()):
		return either((lanesY == 0) == (op == ir.OpAnd), y, x)
	case notX != mir.None && notY != mir.None:
		return g.invert(g.sel.Logic(either(op == ir.OpAnd, ir.OpOr, ir.OpAnd), notX, notY))
	case op == ir.OpAnd && notY != mir.None:
		return g.sel.Logic(ir.OpSub, x, notY)
	case op == ir.OpAnd && notX != mir.None:
		return g.sel.Logic(ir.OpSub, y, notX)
	}
	return g.sel.Logic(op, x, y)
}

// knownLane returns the bits of one lane of x, if x is linear and starts from a constant.
func (g *gang) knownLane(x value, lane int) (uint64, bool) {
	first, ok := g.bitsOf(scalar(x.t, x.scalar))
	return (first + uint64(int64(lane)*x.stride)) & arith.Mask(x.t), ok
}

func (g *gang) known(x value) bool {
	_, ok := g.knownLane(x, 0)
	return ok
}

func (g *gang) compareKnown(op ir.Op, x, y value) value {
	return g.build(ir.Bool, func(i int) mir.Reg {
		var lanes uint64
		for n := range g.perVector {
			a, _ := g.knownLane(x, i*g.perVector+n)
			b, _ := g.knownLane(y, i*g.perVector+n)
			lanes |= arith.Eval(op, ir.Bool, x.t, a, b) << n
		}
		return g.constMask(lanes)
	})
}

func (g *gang) compare(op ir.Op, x, y value) value {
	if g.known(x) && g.known(y) {
		return g.compareKnown(op, x, y)
	}
	t, xs, ys := held(x.t), g.spread(x), g.spread(y)
	return g.build(ir.Bool, func(i int) mir.Reg {
		var mask mir.Reg
		var inverted bool
		if t.Bits() == 32 {
			mask, inverted = g.sel.Compare(op, t, xs[i], ys[i])
		} else {
			var halves [2]mir.Reg
			halves[0], _ = g.sel.Compare(op, t, xs[2*i], ys[2*i])
			halves[1], inverted = g.sel.Compare(op, t, xs[2*i+1], ys[2*i+1])
			mask = g.sel.NarrowMask(halves[0], halves[1])
			g.halves[mask] = halves
		}
		if inverted {
			return g.invert(mask)
		}
		return mask
	})
}

// choose is OpSelect on vectors.
func (g *gang) choose(cond, x, y value) value {
	if x.t == ir.Bool {
		return g.op(ir.OpOr, g.op(ir.OpAnd, cond, x), g.op(ir.OpAnd, g.op(ir.OpNot, cond), y))
	}
	cond = g.vector(ir.Bool, cond)
	if g.inverted(cond) {
		cond, x, y = g.op(ir.OpNot, cond), y, x
	}
	xs, ys := g.spread(x), g.spread(y)
	return g.build(x.t, func(i int) mir.Reg {
		if none, all := g.sure(cond, x.t, i); none || all {
			return either(all, xs, ys)[i]
		}
		return g.sel.Blend(held(x.t), g.maskPart(cond, x.t, i), xs[i], ys[i])
	})
}

func (g *gang) inverted(mask value) bool {
	return !slices.ContainsFunc(mask.parts(), func(m mir.Reg) bool { return g.opposite(m) == mir.None })
}

// none returns the condition that a mask has no lane.
func (g *gang) none(mask value) mir.Cond {
	all := mask.parts()[0]
	for _, part := range mask.parts()[1:] {
		all = g.logic(ir.OpOr, all, part)
	}
	if lanes, ok := g.constMasks[all]; ok {
		return g.cond(ir.OpEq, g.constant(ir.U32, lanes), g.int(ir.U32, 0))
	}
	if inverse := g.opposite(all); inverse != mir.None {
		return mir.Cond{Op: ir.OpEq, Type: ir.U32, X: g.sel.Bits(inverse), Y: g.f.Int(1<<g.perVector - 1)}
	}
	return mir.Cond{Op: ir.OpEq, Type: ir.U32, X: g.sel.Bits(all), Y: g.f.Int(0)}
}

// unlessAll goes to l unless cond holds in all active lanes.
func (g *gang) unlessAll(cond value, l *mir.Label) {
	g.branch(g.none(g.active(g.op(ir.OpNot, cond))).Not(), l)
}

// unlessFull goes to l unless all lanes are active.
func (g *gang) unlessFull(l *mir.Label) {
	if g.masked() {
		g.branch(g.none(g.op(ir.OpNot, g.mask)).Not(), l)
	}
}

// laneBits returns a u64 with a bit for each lane of a mask.
func (g *gang) laneBits(mask value) value {
	if mask.parts() == nil {
		return g.constant(ir.U64, 1<<g.lanes-1)
	}
	bits := g.int(ir.U64, 0)
	for i, part := range mask.parts() {
		bits = g.op(ir.OpOr, bits, g.op(ir.OpShl, scalar(ir.U64, g.sel.Bits(part)), g.int(ir.U64, int64(i*g.perVector))))
	}
	return bits
}

// cond returns a comparison of scalars.
//
//go:noinline
func (g *gang) cond(op ir.Op, x, y value) mir.Cond {
	return mir.Cond{Op: op, Type: held(x.t), X: x.scalar, Y: y.scalar}
}

// branch goes to l if a condition holds. The code after it can always be reached, but l may not be.
func (g *gang) branch(c mir.Cond, l *mir.Label) {
	x, knownX := g.bitsOf(scalar(c.Type, c.X))
	y, knownY := g.bitsOf(scalar(c.Type, c.Y))
	if !knownX || !knownY || arith.Eval(c.Op, ir.Bool, c.Type, x, y) != 0 {
		g.f.Branch(g.sel.Test(c), l)
	}
}
