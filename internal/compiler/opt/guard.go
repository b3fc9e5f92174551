package opt

import (
	"math"

	"github.com/gokiln/kiln/ir"
)

// Small is the limit below which a fast variant takes lengths, extents and integer parameters to be.
// It leaves room in 32 bits for constants to be added.
const Small = 1<<31 - 1<<24

// A need is something that a guard tests.
type need struct {
	kind    needKind
	x, y    *ir.Value
	gap     int64
	context *ir.Value // if not nil, the need matters only where this is true
}

type needKind uint8

const (
	needSmall needKind = iota // 0 <= x < Small
	needLess                  // x + gap < y
	needTrue                  // x
)

// A needSet holds indices in a guard's list. The last stands for what cannot be met.
// Its bits end with a byte that is not 0, so that equal sets compare equal. As a string they are cheap to copy with each bound.
type needSet struct{ bits string }

const impossible = 511

func only(i int) needSet {
	var bits [impossible/8 + 1]byte
	bits[i/8] = 1 << (i % 8)
	return needSet{string(bits[:i/8+1])}
}

func (s needSet) has(i int) bool { return i/8 < len(s.bits) && s.bits[i/8]>>(i%8)&1 != 0 }

//go:noinline
func (s needSet) and(others ...needSet) needSet {
	var bits [impossible/8 + 1]byte
	length := copy(bits[:], s.bits)
	for _, other := range others {
		for i := range len(other.bits) {
			bits[i] |= other.bits[i]
		}
		length = max(length, len(other.bits))
	}
	if string(bits[:length]) == s.bits {
		return s
	}
	return needSet{string(bits[:length])}
}

// A guard is a condition, tested before some code, under which that code can be faster.
// Its arithmetic is on i64 values whose ranges show that it does not overflow.
type guard struct {
	*folder
	needs    []need
	indices  map[need]int
	accepted needSet
	context  *ir.Value
	proxies  map[*ir.Value]proxy
}

// A proxy equals a value if the needs are met, and has a range to match. That of a length is
// int64(int32(length)), with the range 0 to Small-1: the product of two such cannot overflow.
type proxy struct {
	value *ir.Value
	needs needSet
}

func newGuard(r *ranges) *guard {
	return &guard{folder: newFolder(r, &ir.Block{}), indices: map[need]int{}, proxies: map[*ir.Value]proxy{}}
}

//go:noinline
func (g *guard) need(n need) needSet {
	i, ok := g.indices[n]
	if !ok {
		i = len(g.needs)
		if i < impossible {
			g.needs, g.indices[n] = append(g.needs, n), i
		}
	}
	return only(i)
}

// accept makes the guard test the needs, unless they cannot be met.
//
//go:noinline
func (g *guard) accept(needs needSet) bool {
	if needs.has(impossible) {
		return false
	}
	g.accepted = g.accepted.and(needs)
	return true
}

// holds returns what it takes for a condition, which the guard has computed, to be true.
func (g *guard) holds(cond *ir.Value) needSet {
	switch g.of(cond) {
	case exactly(1):
		return needSet{}
	case exactly(0):
		return only(impossible)
	}
	return g.need(need{kind: needTrue, x: cond, context: g.context})
}

// below returns what it takes for x + gap < y. Either may be nil, for unknown.
func (g *guard) below(x *ir.Value, gap int64, y *ir.Value) needSet {
	x = g.calc(ir.OpAdd, x, g.i64(gap))
	if x == nil || y == nil {
		return only(impossible)
	}
	if truth, known := g.decide(ir.OpLt, x, y); known {
		return g.holds(g.int(ir.Bool, boolInt(truth)))
	}
	p, c := g.split(x)
	q, d := g.split(y)
	difference, ok := exactly(c).sub(exactly(d))
	if _, fits := g.of(p).add(difference); !ok || !fits {
		return only(impossible)
	}
	return g.need(need{needLess, p, q, difference.lo, g.context})
}

func (g *guard) split(x *ir.Value) (*ir.Value, int64) {
	if n, ok := x.Int(); ok {
		return g.i64(0), n
	}
	return g.exactOffset(x)
}

// inside returns what it takes for the numbers from lo to hi to lie in an interval.
func (g *guard) inside(lo, hi *ir.Value, s interval) needSet {
	return g.below(g.i64(s.lo), -1, lo).and(g.below(hi, -1, g.i64(s.hi)))
}

func (g *guard) i64(n int64) *ir.Value { return g.int(ir.I64, n) }

// calc applies an operator, and gives nil if an operand is nil or the result could overflow.
func (g *guard) calc(op ir.Op, x, y *ir.Value) *ir.Value {
	if x == nil || y == nil {
		return nil
	}
	if x.Type.IsFloat() {
		return g.op(op, x, y)
	}
	if _, ok := unwrapped(op, ir.I64, g.of(x), g.of(y)); !ok && (op == ir.OpAdd || op == ir.OpSub || op == ir.OpMul) {
		return nil
	}
	return g.op(op, x, y)
}

// proxyFor returns a proxy for an i64 that has a range of 32 bits: a small one, if natural is set.
func (g *guard) proxyFor(v *ir.Value, natural bool) (*ir.Value, needSet) {
	if v == nil || g.of(v).within(int32Interval) && (!natural || g.of(v).within(interval{0, Small - 1})) {
		return v, needSet{}
	}
	s, ok := g.proxies[v]
	if !ok {
		limits := interval{math.MinInt32, math.MaxInt32}
		if natural || g.of(v).lo >= 0 {
			limits = interval{0, Small - 1}
		}
		limits = limits.intersect(g.of(v))
		if limits.empty() {
			return nil, only(impossible)
		}
		s.value = g.k.New(ir.Value{Op: ir.OpConvert, Type: ir.I64, Args: []*ir.Value{g.convert(ir.I32, v)}})
		if limits.lo >= 0 {
			s.needs = g.need(need{kind: needSmall, x: v})
		} else {
			s.needs = g.need(need{kind: needTrue, x: g.op(ir.OpEq, v, g.convert(ir.I64, s.value.Args[0]))})
		}
		g.emit(s.value)
		g.set(s.value, limits)
		g.proxies[v] = s
	}
	return s.value, s.needs
}

// makePositive replaces a proxy that may be zero by one that is not, and reports whether it did.
func (g *guard) makePositive(old *ir.Value) bool {
	if old.Op != ir.OpConvert || g.of(old).lo != 0 || g.of(old).hi < 1 {
		return false
	}
	for v, s := range g.proxies {
		if s.value == old && v != old {
			positive := g.k.New(ir.Value{Op: ir.OpConvert, Type: ir.I64, Args: []*ir.Value{old.Args[0]}})
			g.emit(positive)
			g.set(positive, interval{1, g.of(old).hi})
			g.proxies[old] = proxy{value: old} // so that its range is remembered
			g.proxies[v] = proxy{positive, s.needs.and(g.need(need{kind: needTrue, x: g.op(ir.OpLt, g.i64(0), old)}))}
			return true
		}
	}
	return false
}
