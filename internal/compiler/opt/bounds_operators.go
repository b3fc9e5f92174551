package opt

import (
	"math"

	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// The rules that bound each operator. bounds.go has the idea.

func (p *prover) negated(b bound) bound {
	zero := p.i64(0)
	b = b.reversed()
	b.lo, b.hi = p.calc(ir.OpSub, zero, b.lo), p.calc(ir.OpSub, zero, b.hi)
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
			b = p.in32Bits(b)
		}
		sum = sum.with(b, p.calc(ir.OpAdd, sum.lo, b.lo), p.calc(ir.OpAdd, sum.hi, b.hi))
	}
	return sum
}

// product bounds x*y. Its ends are among the four products of their ends, and signs rule some out.
func (p *prover) product(x, y bound) bound {
	if !x.full() || !y.full() {
		return bound{}
	}
	if n, ok := y.lo.Int(); ok && y.exact() { // a constant keeps the order of the ends, or reverses it
		if n < -maxMultiplier || n > maxMultiplier {
			return bound{}
		}
		if n < 0 {
			x, y.lo = p.negated(x), p.i64(-n)
		}
		if p.large(x, maxMultiplier) {
			x = p.in32Bits(x)
		}
		y.scaled = !x.exact() && x.hi != nil && !isConst(x.hi)
		return x.with(y, p.calc(ir.OpMul, x.lo, y.lo), p.calc(ir.OpMul, x.hi, y.lo))
	}
	x, y = p.in32Bits(x), p.in32Bits(y) // so that the guard's own products cannot overflow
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
	least := p.calc(ir.OpMin, p.calc(ir.OpMin, lo, hi), p.calc(ir.OpMin, a, b))
	greatest := p.calc(ir.OpMax, p.calc(ir.OpMax, lo, hi), p.calc(ir.OpMax, a, b))
	return x.with(y, least, greatest)
}

// large reports whether a multiple of a bound could overflow.
func (p *prover) large(b bound, factor int64) bool {
	limit := math.MaxInt64 / factor
	return b.full() && !p.of(b.lo).union(p.of(b.hi)).within(interval{-limit, limit})
}

// in32Bits gives a bound ends of 32 bits.
func (p *prover) in32Bits(b bound) bound {
	lo, loNeeds := p.proxyFor(b.lo, false)
	hi, hiNeeds := p.proxyFor(b.hi, false)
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

// extreme bounds a minimum or a maximum. In min(x, n-1), n-1 gives the upper end even if nothing is known of x.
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

// chosen bounds a selection: each side under what the condition says there.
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

// masked bounds x & mask, which lies from 0 to any operand that is not negative.
func (p *prover) masked(x, mask bound) bound {
	if x.exact() || p.natural(x) && !p.natural(mask) && !mask.exact() {
		x, mask = mask, x
	}
	if n := mask.hi; n != nil && isConst(n) && !p.natural(mask) {
		x, mask = bound{}, x
	}
	mask.needs = mask.needs.and(p.below(p.i64(-1), 0, mask.lo))
	mask.lo = p.i64(0)
	if p.natural(x) && x.hi != nil && !x.scaled {
		return p.extreme(ir.OpMin, x, mask)
	}
	return mask
}

// shifted bounds a shift to the right by a constant, which keeps the order.
func (p *prover) shifted(v *ir.Value) bound {
	count, ok := v.Args[1].Int()
	if !ok || count < 0 || count >= int64(v.Type.Bits()) {
		return bound{}
	}
	if x := p.ordered(v.Args[0]); x.full() {
		return x.with(bound{}, p.op(ir.OpShr, x.lo, p.i64(count)), p.op(ir.OpShr, x.hi, p.i64(count)))
	}
	// A hash has all its bits. A word that is put together from pieces may not, and its table is then shorter.
	if s := shiftedInterval(v.Type, intervalOf(v.Type), exactly(count)); s.within(interval{0, maxMultiplier}) && v.Args[0].Op != ir.OpOr {
		return p.between(s.lo, s.hi)
	}
	return bound{}
}

// divisor bounds a divisor. One that has a proxy is required to be positive, here and from now on.
func (p *prover) divisor(v *ir.Value) bound {
	if b := p.evaluate(v); b.exact() && p.makePositive(b.lo) {
		p.generation++
	}
	return p.evaluate(v)
}

// divided bounds a quotient or a remainder, and needs the divisor to be positive.
func (p *prover) divided(v *ir.Value) bound {
	y := p.divisor(v.Args[1])
	y.needs = y.needs.and(p.below(p.i64(0), 0, y.lo))
	if !y.full() {
		return bound{}
	}
	// The guard divides before it knows whether its needs are met.
	y.lo, y.hi = p.op(ir.OpMax, y.lo, p.i64(1)), p.op(ir.OpMax, y.hi, p.i64(1))
	largest := p.calc(ir.OpSub, y.hi, p.i64(1))
	switch {
	case v.Op == ir.OpDiv:
		return p.quotient(p.ordered(v.Args[0]), y)
	case v.Type.IsSigned():
		return p.remainder(p.ordered(v.Args[0]), y, largest)
	}
	return y.with(bound{}, p.i64(0), largest)
}

func (p *prover) quotient(x, y bound) bound {
	x, y = p.in32Bits(x), p.in32Bits(y)
	if !x.full() || !y.full() {
		return bound{}
	}
	y.up, y.down = y.down, y.up
	if y.exact() {
		return x.with(y, p.op(ir.OpDiv, x.lo, y.lo), p.op(ir.OpDiv, x.hi, y.lo))
	}
	zero := p.i64(0)
	return x.with(y, p.op(ir.OpMin, x.lo, zero), p.op(ir.OpDiv, p.op(ir.OpMax, x.hi, zero), y.lo))
}

// remainder bounds x % y, which has the sign of x, and is no further from zero than x or than largest.
func (p *prover) remainder(x, y bound, largest *ir.Value) bound {
	zero := p.i64(0)
	if !x.full() {
		return y.with(bound{}, p.calc(ir.OpSub, zero, largest), largest)
	}
	lo := p.calc(ir.OpMax, p.op(ir.OpMin, x.lo, zero), p.calc(ir.OpSub, zero, largest))
	if p.natural(x) {
		lo = zero
	}
	// What is divided by a width nearly always reaches it, and then all the taps of a stencil have one bound.
	byWidth := y.exact() && !isConst(y.hi) && p.natural(x) && !x.exact()
	if !byWidth {
		largest = p.calc(ir.OpMin, p.op(ir.OpMax, x.hi, zero), largest)
	}
	b := x.with(y, lo, largest)
	b.looseLo, b.looseHi, b.scaled = x.looseLo, y.looseHi, y.scaled
	return b
}
