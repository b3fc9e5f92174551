package fuse

import (
	"math"
	"math/bits"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// An interval is the integers from lo to hi, both included. A u64 is taken as the i64 with the same bits.
type interval struct{ lo, hi int64 }

var anything = interval{math.MinInt64, math.MaxInt64}

func exactly(n int64) interval { return interval{n, n} }

func rangeOf(t ir.Type) interval {
	switch {
	case t == ir.Bool:
		return interval{0, 1}
	case !t.IsInt() || t.Lanes() > 1 || t.Bits() == 64:
		return anything
	case t.IsSigned():
		return interval{-1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1}
	}
	return interval{0, 1<<t.Bits() - 1}
}

func (a interval) exact() bool              { return a.lo == a.hi }
func (a interval) holds(b interval) bool    { return a.lo <= b.lo && b.hi <= a.hi }
func (a interval) hull(b interval) interval { return interval{min(a.lo, b.lo), max(a.hi, b.hi)} }

// within returns the common part. If there is none the code cannot be reached, and any answer is right.
func (a interval) within(b interval) interval {
	if common := (interval{max(a.lo, b.lo), min(a.hi, b.hi)}); common.lo <= common.hi {
		return common
	}
	return a
}

// plus and times give anything if they may overflow.
func (a interval) plus(b interval) interval {
	lo, hi := a.lo+b.lo, a.hi+b.hi
	if (lo < a.lo) != (b.lo < 0) || (hi < a.hi) != (b.hi < 0) {
		return anything
	}
	return interval{lo, hi}
}

func (a interval) times(b interval) interval {
	all := exactly(a.lo * b.lo)
	for _, x := range [2]int64{a.lo, a.hi} {
		for _, y := range [2]int64{b.lo, b.hi} {
			if math.Abs(float64(x)*float64(y)) > 1<<62 {
				return anything
			}
			all = all.hull(exactly(x * y))
		}
	}
	return all
}

// A number is what is known of an integer or a bool in one launch. It lies in its interval, and is
// the sum of each axis of the index times its slope, and of something in rest. So for 4*i + j with
// j from 0 to 3, the first slope is 4 and rest is 0 to 3.
type number struct {
	interval
	slopes [3]int64
	rest   interval
}

func between(a interval) number { return number{interval: a, rest: a} }

func constant(n int64) number { return between(exactly(n)) }

// reach returns the values that the sum takes for the indices in a box.
func (n number) reach(box [3]interval) interval {
	all := n.rest
	for axis, slope := range n.slopes {
		if slope != 0 {
			all = all.plus(box[axis].times(exactly(slope)))
		}
	}
	return all
}

func (n number) join(other number) number {
	if n.slopes != other.slopes {
		return between(n.hull(other.interval))
	}
	return number{n.hull(other.interval), n.slopes, n.rest.hull(other.rest)}
}

func (n number) add(other number) number {
	return n.combine(n.plus(other.interval), n.rest.plus(other.rest), func(axis int) interval {
		return exactly(n.slopes[axis]).plus(exactly(other.slopes[axis]))
	})
}

func (n number) mul(other number) number {
	switch {
	case other.exact():
		return n.combine(n.times(other.interval), n.rest.times(other.interval), func(axis int) interval {
			return exactly(n.slopes[axis]).times(other.interval)
		})
	case n.exact():
		return other.mul(n)
	}
	return between(n.times(other.interval))
}

// combine makes a number of its parts, and gives up on the slopes if any part has overflowed.
func (number) combine(all, rest interval, slope func(axis int) interval) number {
	n := number{interval: all, rest: rest}
	for axis := range n.slopes {
		s := slope(axis)
		if all == anything || rest == anything || !s.exact() {
			return between(all)
		}
		n.slopes[axis] = s.lo
	}
	return n
}

// as returns n as a value of type t, to which it may wrap around.
func (n number) as(t ir.Type) number {
	if all := rangeOf(t); !all.holds(n.interval) {
		return between(all)
	}
	return n
}

func tracked(t ir.Type) bool { return t == ir.Bool || t.IsInt() && t.Lanes() == 1 }

// ordered reports whether two values of type t compare as their intervals do.
func ordered(t ir.Type, x, y number) bool { return t != ir.U64 || x.lo >= 0 && y.lo >= 0 }

// operate returns the result of a lanewise operator on integers or bools.
func operate(v *ir.Value, args [3]number) number {
	x, y := args[0], args[1]
	operand := v.Args[len(v.Args)-1].Type
	if x.exact() && y.exact() && args[2].exact() {
		mask := func(i int) uint64 { return uint64(args[i].lo) & arith.Mask(v.Args[min(i, len(v.Args)-1)].Type) }
		if unspecified := (v.Op == ir.OpDiv || v.Op == ir.OpRem) && y.lo <= 0; !unspecified {
			return constant(arith.Extend(v.Type, arith.Eval(v.Op, v.Type, operand, mask(0), mask(1), mask(2))))
		}
	}
	natural := x.lo >= 0 && y.lo >= 0
	switch v.Op {
	case ir.OpConvert:
		return x
	case ir.OpAdd:
		return x.add(y)
	case ir.OpSub:
		return x.add(y.mul(constant(-1)))
	case ir.OpNeg:
		return x.mul(constant(-1))
	case ir.OpMul:
		return x.mul(y)
	case ir.OpShl:
		if y.exact() && 0 <= y.lo && y.lo < int64(min(v.Type.Bits(), 62)) {
			return x.mul(constant(1 << y.lo))
		}
	case ir.OpShr:
		if natural && y.hi < int64(v.Type.Bits()) {
			return between(interval{x.lo >> y.hi, x.hi >> y.lo})
		}
		if !v.Type.IsSigned() && y.lo > 0 && y.hi < int64(v.Type.Bits()) {
			return between(interval{0, int64(arith.Mask(v.Type) >> y.lo)})
		}
	case ir.OpDiv:
		if natural && y.lo > 0 {
			return between(interval{x.lo / y.hi, x.hi / y.lo})
		}
	case ir.OpRem:
		if natural && x.hi < y.lo {
			return x
		}
		if y.lo > 0 && (natural || !v.Type.IsSigned()) {
			return between(interval{0, y.hi - 1})
		}
	case ir.OpMin, ir.OpMax:
		return extreme(v, x, y)
	case ir.OpNot, ir.OpAnd, ir.OpOr, ir.OpXor:
		return bitwise(v, x, y)
	case ir.OpEq, ir.OpNe, ir.OpLt, ir.OpLe:
		return compare(v.Op, operand, x, y)
	case ir.OpSelect:
		if x.exact() {
			return args[2-x.lo]
		}
		return y.join(args[2])
	case ir.OpPopCount, ir.OpLeadingZeros, ir.OpTrailingZeros:
		return between(interval{0, int64(v.Type.Bits())})
	}
	return between(anything)
}

func extreme(v *ir.Value, x, y number) number {
	if y.hi < x.hi {
		x, y = y, x
	}
	switch least := v.Op == ir.OpMin; {
	case !ordered(v.Type, x, y):
		return between(anything)
	case x.hi <= y.lo && least:
		return x
	case x.hi <= y.lo:
		return y
	case least:
		return between(interval{min(x.lo, y.lo), x.hi})
	}
	return between(interval{max(x.lo, y.lo), y.hi})
}

func bitwise(v *ir.Value, x, y number) number {
	if y.lo >= 0 && (x.lo < 0 || y.hi < x.hi) && v.Op != ir.OpNot {
		x, y = y, x
	}
	switch {
	case v.Op == ir.OpAnd && x.lo >= 0:
		return between(interval{0, x.hi})
	case v.Op == ir.OpOr && x.lo >= 0 && y.lo >= 0:
		return between(interval{max(x.lo, y.lo), 1<<bits.Len64(uint64(y.hi)) - 1})
	case v.Op == ir.OpXor && x.lo >= 0 && y.lo >= 0:
		return between(interval{0, 1<<bits.Len64(uint64(y.hi)) - 1})
	}
	return between(anything)
}

func compare(op ir.Op, t ir.Type, x, y number) number {
	var sure, never bool
	switch {
	case op == ir.OpEq || op == ir.OpNe:
		never = x.hi < y.lo || y.hi < x.lo
		if op == ir.OpNe {
			sure, never = never, false
		}
	case !ordered(t, x, y):
	case op == ir.OpLt:
		sure, never = x.hi < y.lo, y.hi <= x.lo
	default:
		sure, never = x.hi <= y.lo, y.hi < x.lo
	}
	switch {
	case sure:
		return constant(1)
	case never:
		return constant(0)
	}
	return between(rangeOf(ir.Bool))
}
