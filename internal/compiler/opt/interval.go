package opt

import (
	"math"
	"math/bits"

	"github.com/gokiln/kiln/ir"
)

// An interval bounds an integer or a bool, both ends included. A u64 is read as an i64, so that a
// negative end says little about it.
type interval struct{ lo, hi int64 }

var (
	anything      = interval{math.MinInt64, math.MaxInt64}
	natural       = interval{0, math.MaxInt64}
	int32Interval = interval{math.MinInt32, math.MaxInt32}
)

// bounded reports whether values of t have intervals that mean something.
func bounded(t ir.Type) bool { return ir.Bool <= t && t <= ir.U64 }

func scalarInt(t ir.Type) bool { return ir.I8 <= t && t <= ir.U64 }

var typeIntervals = [...]interval{
	ir.Void: anything,
	ir.Bool: {0, 1},
	ir.I8:   {math.MinInt8, math.MaxInt8},
	ir.I16:  {math.MinInt16, math.MaxInt16},
	ir.I32:  int32Interval,
	ir.I64:  anything,
	ir.U8:   {0, math.MaxUint8},
	ir.U16:  {0, math.MaxUint16},
	ir.U32:  {0, math.MaxUint32},
}

func intervalOf(t ir.Type) interval {
	if int(t) < len(typeIntervals) {
		return typeIntervals[t]
	}
	return anything
}

func exactly(n int64) interval { return interval{n, n} }

func (s interval) exact() bool                   { return s.lo == s.hi }
func (s interval) within(o interval) bool        { return o.lo <= s.lo && s.hi <= o.hi }
func (s interval) union(o interval) interval     { return interval{min(s.lo, o.lo), max(s.hi, o.hi)} }
func (s interval) intersect(o interval) interval { return interval{max(s.lo, o.lo), min(s.hi, o.hi)} }
func (s interval) empty() bool                   { return s.lo > s.hi }

// ordered reports whether the interval's order is that of the type.
func (s interval) ordered(t ir.Type) bool { return t != ir.U64 || s.lo >= 0 }

// The arithmetic is that of mathematics. It is false if an end does not fit an int64.

func (s interval) add(o interval) (interval, bool) {
	lo, ok1 := add64(s.lo, o.lo)
	hi, ok2 := add64(s.hi, o.hi)
	return interval{lo, hi}, ok1 && ok2
}

func (s interval) sub(o interval) (interval, bool) {
	sum, ok := s.add(interval{-o.hi, -o.lo})
	return sum, ok && o.lo != math.MinInt64
}

func (s interval) mul(o interval) (interval, bool) {
	product := interval{math.MaxInt64, math.MinInt64}
	for _, x := range [...]int64{s.lo, s.hi} {
		for _, y := range [...]int64{o.lo, o.hi} {
			p, ok := mul64(x, y)
			if !ok {
				return anything, false
			}
			product = product.union(exactly(p))
		}
	}
	return product, true
}

func add64(x, y int64) (int64, bool) { return x + y, (x+y > x) == (y > 0) }

func mul64(x, y int64) (int64, bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	signedHigh := int64(high) - x>>63&y - y>>63&x
	return int64(low), signedHigh == int64(low)>>63
}

// filled returns the least number of the form 2^n - 1 that is not below a natural number.
func filled(n int64) int64 { return 1<<bits.Len64(uint64(n)) - 1 }

// unwrapped returns the interval of an addition, subtraction or multiplication, if it cannot wrap around.
func unwrapped(op ir.Op, t ir.Type, x, y interval) (s interval, ok bool) {
	switch op {
	case ir.OpAdd:
		s, ok = x.add(y)
	case ir.OpSub:
		s, ok = x.sub(y)
	case ir.OpMul:
		s, ok = x.mul(y)
	case ir.OpShl:
		if y.within(interval{0, int64(min(t.Bits()-1, 62))}) {
			s, ok = x.mul(interval{1 << y.lo, 1 << y.hi})
		}
	}
	return s, ok && s.within(intervalOf(t))
}

// binaryInterval bounds an integer or logical operator of two operands.
func binaryInterval(op ir.Op, t ir.Type, x, y interval) interval {
	if s, ok := unwrapped(op, t, x, y); ok {
		return s
	}
	both := x.lo >= 0 && y.lo >= 0
	ordered := x.ordered(t) && y.ordered(t)
	switch {
	case op == ir.OpAnd && t == ir.Bool:
		return interval{x.lo & y.lo, x.hi & y.hi}
	case op == ir.OpAnd && y.exact() && y.lo < 0 && y.lo&-y.lo == -y.lo:
		return interval{x.lo & y.lo, x.hi & y.lo}
	case op == ir.OpAnd && both:
		return interval{0, min(x.hi, y.hi)}
	case (op == ir.OpAnd || op == ir.OpMin && t == ir.U64 && !ordered) && x.lo >= 0:
		return interval{0, x.hi}
	case (op == ir.OpAnd || op == ir.OpMin && t == ir.U64 && !ordered) && y.lo >= 0:
		return interval{0, y.hi}
	case op == ir.OpOr && both:
		return interval{max(x.lo, y.lo), filled(x.hi | y.hi)}
	case op == ir.OpXor && both:
		return interval{0, filled(x.hi | y.hi)}
	case op == ir.OpMin && ordered:
		return interval{min(x.lo, y.lo), min(x.hi, y.hi)}
	case op == ir.OpMax && ordered:
		return interval{max(x.lo, y.lo), max(x.hi, y.hi)}
	case op == ir.OpShr:
		return shiftedInterval(t, x, y)
	case op == ir.OpDiv && ordered && y.lo > 0:
		return interval{min(x.lo/y.lo, x.lo/y.hi), max(x.hi/y.lo, x.hi/y.hi)}
	case op == ir.OpRem && y.lo > 0 && x.ordered(t):
		return interval{max(min(x.lo, 0), 1-y.hi), min(max(x.hi, 0), y.hi-1)}
	case op == ir.OpRem && y.lo > 0:
		return interval{0, y.hi - 1}
	}
	return intervalOf(t)
}

func shiftedInterval(t ir.Type, x, count interval) interval {
	if all := (interval{0, int64(t.Bits() - 1)}); !count.within(all) {
		count = all
	}
	switch {
	case x.ordered(t):
		return interval{min(x.lo>>count.lo, x.lo>>count.hi), max(x.hi>>count.lo, x.hi>>count.hi)}
	case count.lo > 0:
		return interval{0, int64(uint64(math.MaxUint64) >> count.lo)}
	}
	return anything
}
