package spmd

import (
	"math"
	"math/bits"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// An interval holds all that an integer may be, whatever the kernel's inputs. It follows from types
// and constants alone: the sum of two bytes is in [0, 510]. Small numbers have cheaper instructions.
type interval struct{ lo, hi int64 }

// unbounded stands for any 64 bits.
var unbounded = interval{math.MinInt64, math.MaxInt64}

func intervalOf(t ir.Type) interval {
	switch {
	case t.Bits() == 64:
		return unbounded
	case t.IsSigned():
		return interval{-1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1}
	}
	return interval{0, 1<<t.Bits() - 1}
}

func (x interval) within(lo, hi int64) bool { return lo <= x.lo && x.hi <= hi }

// fits reports whether a t has all these numbers, and they are far from overflowing an int64.
func (x interval) fits(t ir.Type) bool {
	all := intervalOf(t)
	if t.Bits() == 64 {
		all = interval{either[int64](t.IsSigned(), math.MinInt32, 0), math.MaxUint32}
	}
	return x.within(all.lo, all.hi)
}

func (c *compiler) findIntervals() {
	c.intervals = edit.NewTable[*interval](c.kernel)
	for v := range c.kernel.Body.All() {
		if v.Type.IsInt() {
			if x := c.exactInterval(v, c.interval); x.fits(v.Type) && x != intervalOf(v.Type) {
				c.intervals.Set(v, new(x))
			}
		}
	}
}

func (c *compiler) interval(v *ir.Value) interval {
	if v.Op == ir.OpConst {
		if n := arith.Extend(v.Type, v.Imm); (interval{n, n}).fits(v.Type) {
			return interval{n, n}
		}
	} else if x := c.intervals.Get(v); x != nil {
		return *x
	}
	return intervalOf(v.Type)
}

// exactInterval returns what v would be if it did not wrap round, given the intervals of its operands.
func (c *compiler) exactInterval(v *ir.Value, of func(*ir.Value) interval) interval {
	switch {
	case v.Op == ir.OpLocal, v.Op == ir.OpLane:
		return interval{0, int64(edit.Threads(c.kernel)) + maxLanes} // lanes that have no thread count on
	case v.Op == ir.OpPopCount, v.Op == ir.OpTrailingZeros:
		return interval{0, 64}
	case !v.Op.Pure() || len(v.Args) == 0 || !v.Args[len(v.Args)-1].Type.IsInt():
		return unbounded
	}
	last := len(v.Args) - 1
	x, y := of(v.Args[max(last-1, 0)]), of(v.Args[last])
	switch {
	case v.Op == ir.OpAnd && (x.lo >= 0 || y.lo >= 0):
		return interval{0, min(either(x.lo >= 0, x.hi, math.MaxInt64), either(y.lo >= 0, y.hi, math.MaxInt64))}
	case v.Op == ir.OpRem && y.lo > 0:
		return interval{either(x.lo >= 0 || !v.Type.IsSigned(), 0, 1-y.hi), y.hi - 1}
	case x == unbounded || y == unbounded:
		return unbounded
	}
	shifts := y.lo == y.hi && y.within(0, 31) && y.lo < int64(v.Type.Bits())
	switch op := v.Op; {
	case op == ir.OpConvert, op == ir.OpBitcast:
		return x
	case op == ir.OpAdd:
		return interval{x.lo + y.lo, x.hi + y.hi}
	case op == ir.OpSub:
		return interval{x.lo - y.hi, x.hi - y.lo}
	case op == ir.OpNeg:
		return interval{-x.hi, -x.lo}
	case op == ir.OpAbs:
		return interval{0, max(x.hi, -x.lo)}
	case op == ir.OpMul && (x.fits(ir.I32) || y.fits(ir.I32)):
		a, b, c, d := x.lo*y.lo, x.lo*y.hi, x.hi*y.lo, x.hi*y.hi
		return interval{min(a, b, c, d), max(a, b, c, d)}
	case op == ir.OpDiv && y.lo > 0:
		return interval{min(x.lo/y.lo, x.lo/y.hi), max(x.hi/y.lo, x.hi/y.hi)}
	case op == ir.OpShl && shifts:
		return interval{x.lo << y.lo, x.hi << y.lo}
	case op == ir.OpShr && shifts:
		return interval{x.lo >> y.lo, x.hi >> y.lo}
	case op == ir.OpMin:
		return interval{min(x.lo, y.lo), min(x.hi, y.hi)}
	case op == ir.OpMax:
		return interval{max(x.lo, y.lo), max(x.hi, y.hi)}
	case op == ir.OpSelect:
		return interval{min(x.lo, y.lo), max(x.hi, y.hi)}
	case (op == ir.OpOr || op == ir.OpXor) && x.lo >= 0 && y.lo >= 0:
		return interval{0, 1<<bits.Len64(uint64(x.hi|y.hi)) - 1}
	}
	return unbounded
}

// onSmall computes v in a way that is quicker for small integers, or else returns no value.
func (g *gang) onSmall(v *ir.Value, args []value) value {
	last := len(args) - 1
	x, y := args[0], args[last]
	if !x.t.IsInt() || x.uniform && y.uniform {
		return value{}
	}
	a, b := g.interval(v.Args[0]), g.interval(v.Args[last])
	d, constant := g.bitsOf(y)
	plain := constant && d&(d-1) == 0 // a shift does it
	switch {
	case x.t.Bits() == 64 && plain:
	case x.t.Bits() == 64:
		return g.onSmallLong(v, x, y, a, b)
	case v.Op == ir.OpConvert && v.Type.IsInt() && v.Type.Bits() < 32 && a.fits(v.Type):
		return g.vector(v.Type, x)
	case v.Op == ir.OpConvert && v.Type.IsFloat() && a.fits(ir.I32):
		return g.convert(v.Type, x.as(ir.I32))
	case v.Op.Compares() && a.fits(ir.I32) && b.fits(ir.I32):
		return g.op(v.Op, x.as(ir.I32), y.as(ir.I32))
	case v.Op == ir.OpMul && !plain && a.fits(ir.I16) && b.fits(ir.I16) && (a.lo >= 0 || b.lo >= 0):
		xs, ys := g.spread(x), g.spread(y)
		return g.build(v.Type, func(i int) mir.Reg { return g.sel.MulLow(ir.I16, xs[i], ys[i]) })
	case v.Op == ir.OpRem && plain && b.lo > 0 && a.lo >= 0:
		return g.and(x, d-1)
	case (v.Op == ir.OpDiv || v.Op == ir.OpRem) && constant && b.lo > 0 && a.lo >= 0:
		quotient := g.smallQuotient(x.as(ir.U32), a.hi, int64(d)).as(v.Type)
		if v.Op == ir.OpRem {
			return g.op(ir.OpSub, x, g.op(ir.OpMul, quotient, y))
		}
		return quotient
	}
	return value{}
}

// onSmallLong is onSmall for operands of 64 bits, which lie in a and b. Go's int makes those common.
func (g *gang) onSmallLong(v *ir.Value, x, y value, a, b interval) value {
	for _, half := range []ir.Type{ir.U32, ir.I32} {
		switch {
		case !a.fits(half) || !b.fits(half):
		case v.Op == ir.OpMul:
			return g.mulLow(half, x, y).as(v.Type)
		case (v.Op == ir.OpDiv || v.Op == ir.OpRem) && b.lo > 0:
			return g.convert(v.Type, g.op(v.Op, g.convert(half, x), g.convert(half, y)))
		}
	}
	return value{}
}
