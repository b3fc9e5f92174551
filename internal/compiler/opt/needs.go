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
type needSet [8]uint64

const impossible = 64*len(needSet{}) - 1

func only(i int) (s needSet) {
	s[i/64] = 1 << (i % 64)
	return s
}

func (s needSet) has(i int) bool { return s[i/64]>>(i%64)&1 != 0 }

func (s needSet) and(others ...needSet) needSet {
	for _, other := range others {
		for i := range s {
			s[i] |= other[i]
		}
	}
	return s
}

// A guard is a condition, tested before some code, under which that code can be faster.
// Its arithmetic is on i64 values whose ranges show that it does not overflow.
type guard struct {
	*folder
	needs    []need
	indices  map[need]int
	accepted needSet
	context  *ir.Value
	standIns map[*ir.Value]standIn
}

// A standIn equals a value if the needs are met, and has a range to match.
type standIn struct {
	value *ir.Value
	needs needSet
}

func newGuard(r *ranges) *guard {
	return &guard{folder: newFolder(r, &ir.Block{}), indices: map[need]int{}, standIns: map[*ir.Value]standIn{}}
}

func (g *guard) need(n need) needSet {
	i, ok := g.indices[n]
	if !ok {
		if i = len(g.needs); i < impossible {
			g.needs, g.indices[n] = append(g.needs, n), i
		}
	}
	return only(i)
}

// accept makes the guard test the needs, unless they cannot be met.
func (g *guard) accept(needs needSet) bool {
	if needs.has(impossible) {
		return false
	}
	g.accepted = g.accepted.and(needs)
	return true
}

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
	if x = g.calc(ir.OpAdd, x, g.i64(gap)); x == nil || y == nil {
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

// inside returns what it takes for the numbers from lo to hi to lie in a span.
func (g *guard) inside(lo, hi *ir.Value, s span) needSet {
	return g.below(g.i64(s.lo), -1, lo).and(g.below(hi, -1, g.i64(s.hi)))
}

func (g *guard) i64(n int64) *ir.Value { return g.int(ir.I64, n) }

// calc applies an operator, and gives nil if an operand is nil or the result could overflow.
func (g *guard) calc(op ir.Op, x, y *ir.Value) *ir.Value {
	if x == nil || y == nil {
		return nil
	}
	if _, ok := unwrapped(op, ir.I64, g.of(x), g.of(y)); !ok && (op == ir.OpAdd || op == ir.OpSub || op == ir.OpMul) {
		return nil
	}
	return g.op(op, x, y)
}

// cut returns a stand-in for an i64 that has a range of 32 bits: a small one, if natural is set.
func (g *guard) cut(v *ir.Value, natural bool) (*ir.Value, needSet) {
	if v == nil || g.of(v).within(int32Span) && (!natural || g.of(v).within(span{0, Small - 1})) {
		return v, needSet{}
	}
	s, ok := g.standIns[v]
	if !ok {
		limits := span{math.MinInt32, math.MaxInt32}
		if natural || g.of(v).lo >= 0 {
			limits = span{0, Small - 1}
		}
		if limits = limits.meet(g.of(v)); limits.empty() {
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
		g.standIns[v] = s
	}
	return s.value, s.needs
}

// makePositive replaces a stand-in that may be zero by one that is not, and reports whether it did.
func (g *guard) makePositive(old *ir.Value) bool {
	if old.Op != ir.OpConvert || g.of(old).lo != 0 || g.of(old).hi < 1 {
		return false
	}
	for v, s := range g.standIns {
		if s.value == old && v != old {
			positive := g.k.New(ir.Value{Op: ir.OpConvert, Type: ir.I64, Args: []*ir.Value{old.Args[0]}})
			g.emit(positive)
			g.set(positive, span{1, g.of(old).hi})
			g.standIns[old] = standIn{value: old} // so that its range is remembered
			g.standIns[v] = standIn{positive, s.needs.and(g.need(need{kind: needTrue, x: g.op(ir.OpLt, g.i64(0), old)}))}
			return true
		}
	}
	return false
}

// condition emits the test of the accepted needs.
func (g *guard) condition() *ir.Value {
	widest := map[need]int64{}
	var needs []need
	for i, n := range g.needs {
		if !g.accepted.has(i) {
			continue
		}
		gap := n.gap
		n.gap = 0
		if old, seen := widest[n]; seen {
			gap = max(gap, old)
		} else {
			needs = append(needs, n)
		}
		widest[n] = gap
	}
	needs = g.withoutImplied(needs, widest)
	// A value that is below a length needs no test against a constant that no length reaches.
	ceilings := map[need]int64{}
	for _, n := range needs {
		if n.kind != needLess || isConst(n.y) {
			continue
		}
		if top, ok := exactly(g.of(n.y).hi).sub(exactly(widest[n])); ok {
			ceilings[need{x: n.x, context: n.context}] = top.lo
		}
	}
	all, merged := g.int(ir.Bool, 1), g.int(ir.U64, 0)
	for _, n := range needs {
		met := n.x
		switch gap := widest[n]; {
		case n.kind == needSmall:
			merged = g.op(ir.OpOr, merged, g.convert(ir.U64, n.x))
			continue
		case n.kind == needTrue:
		case isConst(n.y) && gap != math.MinInt64:
			if top, ok := ceilings[need{x: n.x, context: n.context}]; ok && top <= -gap {
				continue
			}
			met = g.op(ir.OpLt, n.x, g.i64(-gap))
		case gap == -1:
			met = g.op(ir.OpLe, n.x, n.y)
		default:
			met = g.op(ir.OpLt, g.plus(n.x, gap), n.y)
		}
		if n.context != nil {
			met = g.op(ir.OpOr, g.op(ir.OpNot, n.context), met)
		}
		all = g.op(ir.OpAnd, all, met)
	}
	return g.op(ir.OpAnd, all, g.op(ir.OpLt, merged, g.int(ir.U64, Small)))
}
