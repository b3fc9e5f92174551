package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// A condition narrows the bounds of the values in it, for as long as the walk is in its arm. In
//
// 	if x > 0 && x < w-1 { ... in[y*w+x+1] ... }
//
// x lies from 1 to min(W-1, w-2), where W is the extent. Without that fact the guard would ask for one element
// more than the kernel reads. Each fact is logged, so that leaving the arm can undo it.

// A fact is a change to what a prover knows of a value, from a condition on the way.
type fact struct {
	value *ir.Value // nil if the condition was not understood
	old   bound
	had   bool
	form  linear.Form // of value
	// A condition on a compound value may be what keeps an index with the same sources in range.
	// A bound that has not used it is then likely to be too wide.
	sources uint64
	direct  uint64 // as of a bound, or 0 if unknown
}

// bearsOn reports whether a condition is likely to limit a value. One on the column of a flat index, i%w, may
// limit i, but not the plane i/(w*h).
func (f fact) bearsOn(b bound) bool {
	apart := f.direct != 0 && f.direct&f.sources == 0 && (f.direct|f.sources)&b.direct == 0
	return f.sources != 0 && f.sources&^b.sources() == 0 && !apart
}

type memoized struct {
	bound
	generation int
}

type scope struct {
	facts   int
	context *ir.Value
}

func (p *prover) open() scope { return scope{len(p.learnt), p.context} }

func (p *prover) close(s scope) {
	for _, f := range slices.Backward(p.learnt[s.facts:]) {
		if f.had {
			p.facts[f.value] = f.old
		} else {
			delete(p.facts, f.value)
		}
	}
	p.learnt, p.context = p.learnt[:s.facts], s.context
	p.generation++
}

// maxRecent is how many facts are searched.
const maxRecent = 32

func (p *prover) recent() []fact { return p.learnt[max(len(p.learnt)-maxRecent, 0):] }

// leaving marks a bound as loose if it has missed a fact that was learnt in a scope.
func (p *prover) leaving(b bound, s scope) bound {
	for i := max(len(p.learnt)-maxRecent, s.facts); i < len(p.learnt); i++ {
		if f := p.learnt[i]; f.bearsOn(b) && b.facts>>(i%64)&1 == 0 {
			b.looseLo, b.looseHi = true, true
		}
	}
	return b
}

// source returns the bit that stands for a value that varies. Bits are used again, which costs only precision.
//
//go:noinline
func (p *prover) source(v *ir.Value) uint64 {
	if p.sources[v] == 0 {
		p.sources[v] = 1 << (len(p.sources) % 64)
	}
	return p.sources[v]
}

// learn takes in that a condition has a truth.
func (p *prover) learn(cond *ir.Value, truth bool, depth int) {
	switch {
	case depth == 0:
	case p.invariant(cond):
		cond = p.materialize(cond)
		if !truth {
			cond = p.op(ir.OpNot, cond)
		}
		if p.context != nil {
			cond = p.op(ir.OpAnd, p.context, cond)
		}
		p.context = cond
	case cond.Op == ir.OpNot:
		p.learn(cond.Args[0], !truth, depth)
	case cond.Op == ir.OpAnd && truth, cond.Op == ir.OpOr && !truth:
		p.learn(cond.Args[0], truth, depth-1)
		p.learn(cond.Args[1], truth, depth-1)
	case (cond.Op == ir.OpLt || cond.Op == ir.OpLe) && (p.floats[cond.Args[0]] || p.floats[cond.Args[1]]):
		if !p.learnFloatOrder(cond, truth) {
			p.noteUnknown(cond, depth)
		}
	case cond.Op == ir.OpLt && truth:
		p.learnOrder(cond.Args[0], 1, cond.Args[1])
	case cond.Op == ir.OpLt:
		p.learnOrder(cond.Args[1], 0, cond.Args[0])
	case cond.Op == ir.OpEq && scalarInt(cond.Args[0].Type):
		p.learnEqual(cond.Args[0], cond.Args[1], truth)
		p.learnEqual(cond.Args[1], cond.Args[0], truth)
	default:
		p.noteUnknown(cond, depth)
	}
}

// noteUnknown notes the comparisons in a condition from which nothing certain follows.
func (p *prover) noteUnknown(cond *ir.Value, depth int) {
	switch {
	case depth == 0:
	case cond.Op.Compares():
		p.learnt = append(p.learnt, fact{sources: p.evaluate(cond.Args[0]).sources() | p.evaluate(cond.Args[1]).sources()})
	case cond.Op == ir.OpResult:
		p.learnt = append(p.learnt, fact{sources: p.tested[cond.Owner]})
	case cond.Op.Lanewise():
		for _, arg := range cond.Args {
			p.noteUnknown(arg, depth-1)
		}
	}
}

// learnOrder takes in that low + gap <= high.
func (p *prover) learnOrder(low *ir.Value, gap int64, high *ir.Value) {
	if !scalarInt(low.Type) {
		return
	}
	x, y := p.evaluate(low), p.ordered(high)
	x.lo, x.hi = p.calc(ir.OpAdd, x.lo, p.i64(gap)), nil
	natural := y.lo != nil
	y.lo, y.hi = nil, p.calc(ir.OpSub, y.hi, p.i64(gap))
	if low.Type == ir.U64 {
		if !natural {
			return
		}
		y.lo, y.looseLo, x = p.i64(0), false, bound{}
	}
	// A counter's own test says nothing new of its limit.
	if p.limits[high] != low {
		p.restrict(low, y, high)
	}
	if p.limits[low] != high {
		p.restrict(high, x, low)
	}
}

// learnEqual takes in that v is, or is not, equal to other. With x from 0 to n, x != 0 raises the lower end to 1.
func (p *prover) learnEqual(v, other *ir.Value, equal bool) {
	b, o := p.evaluate(v), p.evaluate(other)
	switch {
	case equal:
		p.restrict(v, o, nil)
	case !o.exact() || !b.full():
	case b.lo == o.lo:
		p.restrict(v, b.with(o, p.calc(ir.OpAdd, b.lo, p.i64(1)), nil), nil)
	case b.hi == o.lo || !isConst(o.lo):
		p.restrict(v, b.with(o, nil, p.calc(ir.OpSub, b.hi, p.convert(ir.I64, p.op(ir.OpEq, b.hi, o.lo)))), other)
	}
}

// restrict narrows what is known of v by limits that come from a comparison with other.
// The fact goes to the simplest value that it can: x+1 < n is kept as x < n-1, which serves x-1 too.
func (p *prover) restrict(v *ir.Value, limits bound, other *ir.Value) {
	if limits.lo == nil && limits.hi == nil || limits.needs.has(impossible) || p.invariant(v) {
		return
	}
	if v.Op == ir.OpConvert && scalarInt(v.Args[0].Type) && intervalOf(v.Args[0].Type).within(intervalOf(v.Type)) {
		p.restrict(v.Args[0], limits, other)
		if _, known := p.facts[v]; !known {
			return
		}
	}
	old := p.evaluate(v)
	if x, c := linear.Split(v); c != 0 {
		// The sum does not wrap around if its bound was worked out from the term's.
		if sum := p.fitted(v.Type, p.shiftedBy(p.evaluate(x), c)); sum.full() {
			before := p.shiftedBy(limits, -c)
			before.needs = before.needs.and(sum.needs)
			p.restrict(x, before, other)
			if _, known := p.facts[v]; !known {
				return
			}
		}
	}
	limits.hi = p.roundedDown(limits.hi, v)
	b := old.with(limits, p.either(ir.OpMax, old.lo, limits.lo), p.either(ir.OpMin, old.hi, limits.hi))
	b.looseLo, b.looseHi = old.looseLo, old.looseHi
	// A counter's own test says more than its bound does, and needs less arithmetic.
	belowOld := limits.hi != nil && limits.hi.Op == ir.OpSub && limits.hi.Args[0] == old.hi
	own := other != nil && (p.limits[v] == other || belowOld)
	if limits.lo != nil {
		b.looseLo = limits.looseLo && (old.looseLo || old.lo == nil)
		if own && v.Type != ir.U64 {
			b.lo = limits.lo
		}
	}
	if limits.hi != nil {
		b.looseHi = limits.looseHi && (old.looseHi || old.hi == nil)
		if own {
			b.hi = limits.hi
		}
	}
	f := fact{value: v}
	if len(v.Args) > 0 {
		f.sources, f.direct = old.sources(), old.direct
		f.form = p.terms(v)
	}
	p.record(f, b)
}

// record makes b the bound of a fact's value, until the scope closes.
//
//go:noinline
func (p *prover) record(f fact, b bound) {
	b.facts |= 1 << (len(p.learnt) % 64)
	f.old, f.had = p.facts[f.value]
	p.learnt = append(p.learnt, f)
	p.facts[f.value] = b
	p.generation++
}

func (p *prover) shiftedBy(b bound, n int64) bound {
	b.lo, b.hi = p.calc(ir.OpAdd, b.lo, p.i64(n)), p.calc(ir.OpAdd, b.hi, p.i64(n))
	return b
}
