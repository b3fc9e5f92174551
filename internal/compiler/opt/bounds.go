package opt

import (
	"math"

	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// A bound holds an integer between two values that a guard can compute, provided that its needs
// are met. A u64 is read as an i64. An end that is nil is unknown.
//
// The other fields say whether the ends are likely to be reached. A guard built on ends that are
// not would be right, but would send good launches to the slow variant.
type bound struct {
	lo, hi *ir.Value
	needs  needSet

	up, down         uint64 // the varying sources with which the value rises and falls
	direct           uint64 // those that reach it other than through a division, and the divisions
	looseLo, looseHi bool
	facts            uint64 // those that went into it
	scaled           bool   // a multiple of something that varies, so often large
}

func (b bound) full() bool      { return b.lo != nil && b.hi != nil && !b.needs.has(impossible) }
func (b bound) exact() bool     { return b.lo != nil && b.lo == b.hi }
func (b bound) sources() uint64 { return b.up | b.down }

// with returns a bound with the given ends that rests on both b and o.
func (b bound) with(o bound, lo, hi *ir.Value) bound {
	opposed := b.up&o.down|b.down&o.up != 0
	return bound{lo: lo, hi: hi, needs: b.needs.and(o.needs), up: b.up | o.up, down: b.down | o.down, direct: b.direct | o.direct,
		looseLo: b.looseLo || o.looseLo || opposed, looseHi: b.looseHi || o.looseHi || opposed,
		facts: b.facts | o.facts, scaled: b.scaled || o.scaled}
}

const (
	maxSteps      = 200     // for one question
	maxMultiplier = 1 << 26 // larger ones belong to hashes, not to indices
)

// bound bounds an integer at the point that the walk has reached.
func (p *prover) bound(v *ir.Value) bound {
	p.steps = maxSteps
	return p.evaluate(v)
}

func (p *prover) evaluate(v *ir.Value) (b bound) {
	if n, ok := v.Int(); ok && scalarInt(v.Type) {
		return p.between(n, n)
	}
	if m, ok := p.memo[v]; ok && m.era == p.era {
		return m.bound
	}
	if p.steps--; p.steps < 0 || !scalarInt(v.Type) {
		return bound{}
	}
	b, ok := p.facts[v]
	if !ok {
		if b = p.structure(v); b.needs.has(impossible) {
			b = bound{}
		}
		if b.lo == nil && spanOf(v.Type).lo == 0 {
			b.lo = p.i64(0)
		}
	}
	p.memo[v] = memoized{b, p.era}
	return b
}

func (p *prover) between(lo, hi int64) bound { return bound{lo: p.i64(lo), hi: p.i64(hi)} }

func (p *prover) structure(v *ir.Value) bound {
	if !p.invariant(v) {
		return p.operator(v)
	}
	x := p.convert(ir.I64, p.materialize(v))
	if v.Type.Bits() < 64 || p.of(x).within(int32Span) {
		return bound{lo: x, hi: x}
	}
	if b := p.operator(v); b.exact() && b.full() {
		return b
	}
	x, needs := p.cut(x, len(v.Args) == 0 && v.Owner == nil || launchLoad(v))
	return bound{lo: x, hi: x, needs: needs}
}

func (p *prover) operator(v *ir.Value) bound {
	switch v.Op {
	case ir.OpIndex:
		if p.extents[v.Imm] == nil { // a loop's guard knows the index itself, and needs no extent
			return bound{}
		}
		extent := p.evaluate(p.extents[v.Imm])
		extent.lo, extent.hi, extent.up = p.i64(0), p.calc(ir.OpAdd, extent.hi, p.i64(-1)), p.source(v)
		extent.direct = extent.up
		return extent
	case ir.OpLocal, ir.OpLane, ir.OpSubgroup:
		b := p.between(0, p.launchSpan(v).hi)
		b.up, b.direct, b.looseHi = p.source(v), p.source(v), v.Op != ir.OpLocal
		return b
	case ir.OpConvert:
		return p.converted(v)
	case ir.OpSelect:
		return p.chosen(v)
	}
	// Narrow arithmetic is often meant to wrap round.
	if v.Type.Bits() < 32 || !v.Op.Lanewise() {
		return bound{}
	}
	switch v.Op {
	case ir.OpAdd, ir.OpSub, ir.OpNeg:
		return p.fitted(v.Type, p.summed(v))
	case ir.OpMul, ir.OpShl:
		if n := linear.Multiplier(v); n != 0 {
			return p.fitted(v.Type, p.product(p.evaluate(v.Args[0]), p.between(n, n)))
		} else if v.Op == ir.OpMul {
			return p.fitted(v.Type, p.product(p.evaluate(v.Args[0]), p.evaluate(v.Args[1])))
		}
	case ir.OpAbs:
		if x := p.ordered(v.Args[0]); x.full() {
			return p.fitted(v.Type, x.with(bound{}, p.i64(0), p.calc(ir.OpMax, x.hi, p.negated(x).hi)))
		}
	case ir.OpMin, ir.OpMax:
		return p.extreme(v.Op, p.ordered(v.Args[0]), p.ordered(v.Args[1]))
	case ir.OpAnd:
		return p.masked(p.evaluate(v.Args[0]), p.evaluate(v.Args[1]))
	case ir.OpShr:
		return p.shifted(v)
	case ir.OpDiv, ir.OpRem:
		b := p.divided(v)
		if b.sources() != 0 {
			b.direct = b.direct&^b.sources() | p.source(v)
		}
		return b
	}
	return bound{}
}

// fitted makes sure that arithmetic in a type has not wrapped round.
func (p *prover) fitted(t ir.Type, b bound) bound {
	if !b.full() {
		return bound{}
	}
	if t.Bits() < 64 {
		b.needs = b.needs.and(p.inside(b.lo, b.hi, spanOf(t)))
	}
	return b
}

// ordered bounds a value so that the ends compare as its type does.
func (p *prover) ordered(v *ir.Value) bound {
	b := p.evaluate(v)
	if v.Type == ir.U64 {
		if b.needs = b.needs.and(p.below(p.i64(-1), 0, b.lo)); b.needs.has(impossible) {
			return bound{}
		}
	}
	return b
}

func (p *prover) natural(b bound) bool { return b.lo != nil && p.of(b.lo).lo >= 0 }

func (p *prover) converted(v *ir.Value) bound {
	from := v.Args[0].Type
	switch {
	case from == ir.Bool:
		b := p.between(0, 1)
		b.looseLo, b.looseHi = true, true
		return b
	case !scalarInt(from):
	case spanOf(from).within(spanOf(v.Type)):
		return p.evaluate(v.Args[0])
	case v.Type.Bits() == 32:
		return p.fitted(v.Type, p.evaluate(v.Args[0]))
	}
	return bound{}
}

func (p *prover) negated(b bound) bound {
	zero := p.i64(0)
	b.lo, b.hi = p.calc(ir.OpSub, zero, b.hi), p.calc(ir.OpSub, zero, b.lo)
	b.up, b.down, b.looseLo, b.looseHi = b.down, b.up, b.looseHi, b.looseLo
	return b
}

// terms takes a sum apart, as far as values of which something is known.
func (p *prover) terms(v *ir.Value) linear.Form {
	return linear.Of(v, func(t linear.Term) bool {
		_, known := p.facts[t.Value]
		p.steps--
		return p.steps >= 0 && linear.Additive(t) && (t.Value == v || !known)
	})
}

// summed bounds a sum. What is known of x+dx serves for y*w + x + dx too.
func (p *prover) summed(v *ir.Value) bound {
	form := p.terms(v)
	for _, f := range p.recent() {
		if len(f.form.Terms) >= 2 && f.value != v {
			form, _ = form.Substitute(f.value, f.form)
		}
	}
	sum := p.between(form.Offset, form.Offset)
	for _, t := range form.Terms {
		b := p.evaluate(t.Value)
		if t.Scale == -1 {
			b = p.negated(b)
		} else if t.Scale != 1 {
			b = p.product(b, p.between(t.Scale, t.Scale))
		}
		if !b.full() {
			return bound{}
		}
		if p.large(sum, 4) && p.large(b, 4) {
			b = p.halved(b)
		}
		sum = sum.with(b, p.calc(ir.OpAdd, sum.lo, b.lo), p.calc(ir.OpAdd, sum.hi, b.hi))
	}
	return sum
}

func (p *prover) product(x, y bound) bound {
	if !x.full() || !y.full() {
		return bound{}
	}
	if n, ok := y.lo.Int(); ok && y.exact() {
		if n < -maxMultiplier || n > maxMultiplier {
			return bound{}
		}
		if n < 0 {
			x, y.lo = p.negated(x), p.i64(-n)
		}
		if p.large(x, maxMultiplier) {
			x = p.halved(x)
		}
		y.scaled = !x.exact() && x.hi != nil && !isConst(x.hi)
		return x.with(y, p.calc(ir.OpMul, x.lo, y.lo), p.calc(ir.OpMul, x.hi, y.lo))
	}
	x, y = p.halved(x), p.halved(y)
	y.scaled = y.scaled || !x.exact() || !y.exact()
	lo, hi := p.calc(ir.OpMul, x.lo, y.lo), p.calc(ir.OpMul, x.hi, y.hi)
	if p.natural(x) && p.natural(y) {
		return x.with(y, lo, hi)
	}
	a, b := p.calc(ir.OpMul, x.lo, y.hi), p.calc(ir.OpMul, x.hi, y.lo)
	if p.natural(x) {
		x, y, a, b = y, x, b, a
	}
	if p.natural(y) {
		return x.with(y, p.calc(ir.OpMin, lo, a), p.calc(ir.OpMax, hi, b))
	}
	x.up, x.down = x.sources(), x.sources()
	return x.with(y, p.calc(ir.OpMin, p.calc(ir.OpMin, lo, hi), p.calc(ir.OpMin, a, b)), p.calc(ir.OpMax, p.calc(ir.OpMax, lo, hi), p.calc(ir.OpMax, a, b)))
}

// large reports whether a multiple of a bound could overflow.
func (p *prover) large(b bound, factor int64) bool {
	limit := math.MaxInt64 / factor
	return b.full() && !p.of(b.lo).union(p.of(b.hi)).within(span{-limit, limit})
}

// halved gives a bound ends of 32 bits.
func (p *prover) halved(b bound) bound {
	lo, loNeeds := p.cut(b.lo, false)
	hi, hiNeeds := p.cut(b.hi, false)
	b.lo, b.hi, b.needs = lo, hi, b.needs.and(loNeeds, hiNeeds)
	return b
}

// either returns the greater or lesser, as op says, of the ends that are known.
func (p *prover) either(op ir.Op, x, y *ir.Value) *ir.Value {
	switch {
	case x == nil:
		return y
	case y == nil:
		return x
	}
	return p.op(op, x, y)
}

func (p *prover) extreme(op ir.Op, x, y bound) bound {
	if op == ir.OpMin {
		b := x.with(y, p.calc(op, x.lo, y.lo), p.either(op, x.hi, y.hi))
		b.looseHi = (x.looseHi || x.hi == nil) && (y.looseHi || y.hi == nil)
		return b
	}
	b := x.with(y, p.either(op, x.lo, y.lo), p.calc(op, x.hi, y.hi))
	b.looseLo = (x.looseLo || x.lo == nil) && (y.looseLo || y.lo == nil)
	return b
}

func (p *prover) union(x, y bound) bound {
	b := x.with(y, p.calc(ir.OpMin, x.lo, y.lo), p.calc(ir.OpMax, x.hi, y.hi))
	b.looseLo, b.looseHi = x.looseLo || y.looseLo, x.looseHi || y.looseHi
	return b
}

func (p *prover) chosen(v *ir.Value) bound {
	cond := v.Args[0]
	if truth, needs, ok := p.settled(cond); ok {
		b := p.evaluate(v.Args[2-boolInt(truth)])
		b.needs = b.needs.and(needs)
		return b
	}
	var arms [2]bound
	for i := range arms {
		scope := p.open()
		p.learn(cond, i == 0, 3)
		arms[i] = p.leaving(p.evaluate(v.Args[1+i]), scope)
		p.close(scope)
	}
	return p.union(arms[0], arms[1])
}

func (p *prover) masked(x, mask bound) bound {
	if x.exact() || p.natural(x) && !p.natural(mask) && !mask.exact() {
		x, mask = mask, x
	}
	if n := mask.hi; n != nil && isConst(n) && !p.natural(mask) {
		x, mask = bound{}, x
	}
	mask.needs = mask.needs.and(p.below(p.i64(-1), 0, mask.lo))
	if mask.lo = p.i64(0); p.natural(x) && x.hi != nil && !x.scaled {
		return p.extreme(ir.OpMin, x, mask)
	}
	return mask
}

func (p *prover) shifted(v *ir.Value) bound {
	count, ok := v.Args[1].Int()
	if !ok || count < 0 || count >= int64(v.Type.Bits()) {
		return bound{}
	}
	if x := p.ordered(v.Args[0]); x.full() {
		return x.with(bound{}, p.op(ir.OpShr, x.lo, p.i64(count)), p.op(ir.OpShr, x.hi, p.i64(count)))
	}
	if s := shiftedSpan(v.Type, spanOf(v.Type), exactly(count)); s.within(span{0, maxMultiplier}) {
		return p.between(s.lo, s.hi)
	}
	return bound{}
}

// divisor bounds a divisor. One that has a stand-in is required to be positive, here and from now on.
func (p *prover) divisor(v *ir.Value) bound {
	if b := p.evaluate(v); b.exact() && p.makePositive(b.lo) {
		p.era++
	}
	return p.evaluate(v)
}

func (p *prover) divided(v *ir.Value) bound {
	y, zero := p.divisor(v.Args[1]), p.i64(0)
	if y.needs = y.needs.and(p.below(zero, 0, y.lo)); !y.full() {
		return bound{}
	}
	y.lo, y.hi = p.op(ir.OpMax, y.lo, p.i64(1)), p.op(ir.OpMax, y.hi, p.i64(1))
	largest := p.calc(ir.OpSub, y.hi, p.i64(1))
	if v.Op == ir.OpRem && !v.Type.IsSigned() {
		return y.with(bound{}, zero, largest)
	}
	x := p.ordered(v.Args[0])
	if v.Op == ir.OpRem {
		if !x.full() {
			return y.with(bound{}, p.calc(ir.OpSub, zero, largest), largest)
		}
		lo := p.calc(ir.OpMax, p.op(ir.OpMin, x.lo, zero), p.calc(ir.OpSub, zero, largest))
		if p.natural(x) {
			lo = zero
		}
		// What is divided by a width nearly always reaches it, and then all the taps of a stencil have one bound.
		if isConst(y.hi) || !y.exact() || !p.natural(x) || x.exact() {
			largest = p.calc(ir.OpMin, p.op(ir.OpMax, x.hi, zero), largest)
		}
		b := x.with(y, lo, largest)
		b.looseLo, b.looseHi, b.scaled = x.looseLo, y.looseHi, y.scaled
		return b
	}
	if x, y = p.halved(x), p.halved(y); !x.full() || !y.full() {
		return bound{}
	}
	y.up, y.down = y.down, y.up
	if y.exact() {
		return x.with(y, p.op(ir.OpDiv, x.lo, y.lo), p.op(ir.OpDiv, x.hi, y.lo))
	}
	return x.with(y, p.op(ir.OpMin, x.lo, zero), p.op(ir.OpDiv, p.op(ir.OpMax, x.hi, zero), y.lo))
}
