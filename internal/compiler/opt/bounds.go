package opt

import (
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// This file removes checks that no range of constants can settle, by interval arithmetic whose ends
// are computed at run time, once, in a guard. Take a kernel of rank 2:
//
//	out[y*w+x] = 0 // checks that 0 <= y*w+x && y*w+x < len(out)
//
// The prover works up from the leaves of the index, with W and H for the launch's extents:
//
//	value    lo  hi             needs
//	x        0   W-1            W is small
//	y        0   H-1            H is small
//	w        w   w              w is small
//	y*w      0   (H-1)*w        both of those; small factors cannot overflow
//	y*w + x  0   (H-1)*w + W-1  all three
//
// "Small" is from 0 to just under 2^31. The check passes for every index if the needs are met and
// (H-1)*w + W-1 < len(out), so those go in the guard, and the code behind it loses the check. A launch
// that fails the guard runs the code as it was written, so a bound that is too wide costs only speed.
//
// Conditions on the way narrow a bound (facts.go), loops bound their counters (bounds_loops.go),
// floats have their own rules (bounds_float.go), and prover.go walks the code and asks the questions.

// A bound holds an integer between two values that a guard can compute, provided that its needs
// are met. A u64 is read as an i64. An end that is nil is unknown.
type bound struct {
	lo, hi *ir.Value
	needs  needSet

	// The rest says whether the ends are likely to be reached. A guard built on ends that are not would
	// be right, but would send good launches to the slow variant. In x - x/2 both terms rise with x, so
	// the upper end, (W-1) - 0, is never reached: it is loose, and no guard is built on it.
	looseLo, looseHi bool
	up, down         uint64 // the varying sources, a bit each, with which the value rises and falls
	direct           uint64 // those that reach it other than through a division, and the divisions
	facts            uint64 // those that went into it
	scaled           bool   // a multiple of something that varies, so often large
}

//go:noinline
func (b bound) full() bool      { return b.lo != nil && b.hi != nil && !b.needs.has(impossible) }
func (b bound) exact() bool     { return b.lo != nil && b.lo == b.hi }
func (b bound) sources() uint64 { return b.up | b.down }

// reversed exchanges the ends, for a caller that then negates them.
func (b bound) reversed() bound {
	b.lo, b.hi = b.hi, b.lo
	b.up, b.down = b.down, b.up
	b.looseLo, b.looseHi = b.looseHi, b.looseLo
	return b
}

// with returns a bound with the given ends that rests on both b and o.
func (b bound) with(o bound, lo, hi *ir.Value) bound {
	opposed := b.up&o.down|b.down&o.up != 0
	return bound{
		lo: lo, hi: hi,
		needs:   b.needs.and(o.needs),
		looseLo: b.looseLo || o.looseLo || opposed,
		looseHi: b.looseHi || o.looseHi || opposed,
		up:      b.up | o.up,
		down:    b.down | o.down,
		direct:  b.direct | o.direct,
		facts:   b.facts | o.facts,
		scaled:  b.scaled || o.scaled,
	}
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

// evaluate is bound within one question. A fact about v goes before what its operands give.
func (p *prover) evaluate(v *ir.Value) (b bound) {
	if n, ok := v.Int(); ok && scalarInt(v.Type) {
		return p.between(n, n)
	}
	if m, ok := p.memo[v]; ok && m.generation == p.generation {
		return m.bound
	}
	p.steps--
	if p.steps < 0 || !scalarInt(v.Type) && !p.floats[v] {
		return bound{}
	}
	b, ok := p.facts[v]
	if !ok {
		b = p.structure(v)
		if b.needs.has(impossible) {
			b = bound{}
		}
		if b.lo == nil && intervalOf(v.Type).lo == 0 {
			b.lo = p.i64(0)
		}
	}
	p.memo[v] = memoized{b, p.generation}
	return b
}

func (p *prover) between(lo, hi int64) bound { return bound{lo: p.i64(lo), hi: p.i64(hi)} }

// structure bounds a value of which no fact is known. One that the guard can compute is both its own ends.
func (p *prover) structure(v *ir.Value) bound {
	if isFloat(v.Type) {
		return p.float(v)
	}
	if !p.invariant(v) {
		return p.operator(v)
	}
	x := p.convert(ir.I64, p.materialize(v))
	if v.Type.Bits() < 64 || p.of(x).within(int32Interval) {
		return bound{lo: x, hi: x}
	}
	if b := p.operator(v); b.exact() && b.full() {
		return b
	}
	// Sizes and parameters are hardly ever negative. What is computed from them may be.
	given := len(v.Args) == 0 && v.Owner == nil || launchLoad(v)
	x, needs := p.proxyFor(x, given)
	return bound{lo: x, hi: x, needs: needs}
}

// operator bounds an instruction by the bounds of its operands.
func (p *prover) operator(v *ir.Value) bound {
	switch v.Op {
	case ir.OpIndex:
		if p.extents[v.Imm] == nil { // a loop's guard knows the index itself, and needs no extent
			return bound{}
		}
		extent := p.evaluate(p.extents[v.Imm])
		extent.lo, extent.hi = p.i64(0), p.calc(ir.OpAdd, extent.hi, p.i64(-1))
		extent.up, extent.direct = p.source(v), p.source(v)
		return extent
	case ir.OpLocal, ir.OpLane, ir.OpSubgroup:
		b := p.between(0, p.launchInterval(v).hi)
		b.up, b.direct = p.source(v), p.source(v)
		b.looseHi = v.Op != ir.OpLocal // subgroups have no size yet
		return b
	case ir.OpConvert:
		return p.converted(v)
	case ir.OpSelect:
		return p.chosen(v)
	}
	// Narrow arithmetic is often meant to wrap around.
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

// fitted makes sure that arithmetic in a type has not wrapped around.
func (p *prover) fitted(t ir.Type, b bound) bound {
	if !b.full() {
		return bound{}
	}
	if t.Bits() < 64 {
		b.needs = b.needs.and(p.inside(b.lo, b.hi, intervalOf(t)))
	}
	return b
}

// ordered bounds a value so that the ends compare as its type does.
func (p *prover) ordered(v *ir.Value) bound {
	b := p.evaluate(v)
	if v.Type == ir.U64 {
		b.needs = b.needs.and(p.below(p.i64(-1), 0, b.lo))
		if b.needs.has(impossible) {
			return bound{}
		}
	}
	return b
}

// natural reports whether the lower end cannot be negative, in any launch.
func (p *prover) natural(b bound) bool { return b.lo != nil && p.of(b.lo).lo >= 0 }

// converted bounds a conversion. One that narrows keeps the value only if the guard makes it fit.
func (p *prover) converted(v *ir.Value) bound {
	from := v.Args[0].Type
	switch {
	case from == ir.Bool:
		b := p.between(0, 1)
		b.looseLo, b.looseHi = true, true
		return b
	case p.floatIndices[v] != nil:
		p.floatIndices[v].used = true
		return p.floatIndices[v].bound
	case !scalarInt(from):
	case intervalOf(from).within(intervalOf(v.Type)):
		return p.evaluate(v.Args[0])
	case v.Type.Bits() == 32:
		return p.fitted(v.Type, p.evaluate(v.Args[0]))
	}
	return bound{}
}
