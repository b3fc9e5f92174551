package opt

import (
	"math"
	"math/bits"

	"github.com/gokiln/kiln/ir"
)

// A span bounds an integer or a bool, both ends included. A u64 is read as an i64, so that a
// negative end says little about it.
type span struct{ lo, hi int64 }

var (
	anything  = span{math.MinInt64, math.MaxInt64}
	natural   = span{0, math.MaxInt64}
	int32Span = span{math.MinInt32, math.MaxInt32}
)

// bounded reports whether values of t have spans that mean something.
func bounded(t ir.Type) bool { return ir.Bool <= t && t <= ir.U64 }

func scalarInt(t ir.Type) bool { return ir.I8 <= t && t <= ir.U64 }

var typeSpans = [...]span{
	ir.Void: anything,
	ir.Bool: {0, 1},
	ir.I8:   {math.MinInt8, math.MaxInt8},
	ir.I16:  {math.MinInt16, math.MaxInt16},
	ir.I32:  int32Span,
	ir.I64:  anything,
	ir.U8:   {0, math.MaxUint8},
	ir.U16:  {0, math.MaxUint16},
	ir.U32:  {0, math.MaxUint32},
}

func spanOf(t ir.Type) span {
	if int(t) < len(typeSpans) {
		return typeSpans[t]
	}
	return anything
}

func exactly(n int64) span { return span{n, n} }

func (s span) exact() bool        { return s.lo == s.hi }
func (s span) within(o span) bool { return o.lo <= s.lo && s.hi <= o.hi }
func (s span) union(o span) span  { return span{min(s.lo, o.lo), max(s.hi, o.hi)} }
func (s span) meet(o span) span   { return span{max(s.lo, o.lo), min(s.hi, o.hi)} }
func (s span) empty() bool        { return s.lo > s.hi }

// ordered reports whether the span's order is that of the type.
func (s span) ordered(t ir.Type) bool { return t != ir.U64 || s.lo >= 0 }

// The arithmetic is that of mathematics. It is false if an end does not fit an int64.

func (s span) add(o span) (span, bool) {
	lo, ok1 := add64(s.lo, o.lo)
	hi, ok2 := add64(s.hi, o.hi)
	return span{lo, hi}, ok1 && ok2
}

func (s span) sub(o span) (span, bool) {
	sum, ok := s.add(span{-o.hi, -o.lo})
	return sum, ok && o.lo != math.MinInt64
}

func (s span) mul(o span) (span, bool) {
	product := span{math.MaxInt64, math.MinInt64}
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

// unwrapped returns the span of an addition, subtraction or multiplication, if it cannot wrap round.
func unwrapped(op ir.Op, t ir.Type, x, y span) (s span, ok bool) {
	switch op {
	case ir.OpAdd:
		s, ok = x.add(y)
	case ir.OpSub:
		s, ok = x.sub(y)
	case ir.OpMul:
		s, ok = x.mul(y)
	case ir.OpShl:
		if y.within(span{0, int64(min(t.Bits()-1, 62))}) {
			s, ok = x.mul(span{1 << y.lo, 1 << y.hi})
		}
	}
	return s, ok && s.within(spanOf(t))
}

// binarySpan bounds an integer or logical operator of two operands.
func binarySpan(op ir.Op, t ir.Type, x, y span) span {
	if s, ok := unwrapped(op, t, x, y); ok {
		return s
	}
	both := x.lo >= 0 && y.lo >= 0
	ordered := x.ordered(t) && y.ordered(t)
	switch {
	case op == ir.OpAnd && t == ir.Bool:
		return span{x.lo & y.lo, x.hi & y.hi}
	case op == ir.OpAnd && y.exact() && y.lo < 0 && y.lo&-y.lo == -y.lo:
		return span{x.lo & y.lo, x.hi & y.lo}
	case op == ir.OpAnd && both:
		return span{0, min(x.hi, y.hi)}
	case (op == ir.OpAnd || op == ir.OpMin && t == ir.U64 && !ordered) && x.lo >= 0:
		return span{0, x.hi}
	case (op == ir.OpAnd || op == ir.OpMin && t == ir.U64 && !ordered) && y.lo >= 0:
		return span{0, y.hi}
	case op == ir.OpOr && both:
		return span{max(x.lo, y.lo), filled(x.hi | y.hi)}
	case op == ir.OpXor && both:
		return span{0, filled(x.hi | y.hi)}
	case op == ir.OpMin && ordered:
		return span{min(x.lo, y.lo), min(x.hi, y.hi)}
	case op == ir.OpMax && ordered:
		return span{max(x.lo, y.lo), max(x.hi, y.hi)}
	case op == ir.OpShr:
		return shiftedSpan(t, x, y)
	case op == ir.OpDiv && ordered && y.lo > 0:
		return span{min(x.lo/y.lo, x.lo/y.hi), max(x.hi/y.lo, x.hi/y.hi)}
	case op == ir.OpRem && y.lo > 0 && x.ordered(t):
		return span{max(min(x.lo, 0), 1-y.hi), min(max(x.hi, 0), y.hi-1)}
	case op == ir.OpRem && y.lo > 0:
		return span{0, y.hi - 1}
	}
	return spanOf(t)
}

func shiftedSpan(t ir.Type, x, count span) span {
	if all := (span{0, int64(t.Bits() - 1)}); !count.within(all) {
		count = all
	}
	switch {
	case x.ordered(t):
		return span{min(x.lo>>count.lo, x.lo>>count.hi), max(x.hi>>count.lo, x.hi>>count.hi)}
	case count.lo > 0:
		return span{0, int64(uint64(math.MaxUint64) >> count.lo)}
	}
	return anything
}
