package opt

import (
	"math/bits"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// A choice bounds a value that is selected from others and perhaps from one that its loop carries,
// as the index of the best element so far is.
type choice struct {
	others  []bound
	carried *ir.Value
	unknown bool
}

const maxChoices = 8

// include adds what v may be, here in a loop, to a choice.
func (p *prover) include(c *choice, loop, v *ir.Value, depth int) {
	switch {
	case c.unknown || v == c.carried:
	case v.Op == ir.OpSelect && depth > 0:
		p.include(c, loop, v.Args[1], depth-1)
		p.include(c, loop, v.Args[2], depth-1)
	default:
		if b := p.leaving(p.bound(v), scope{}); b.full() && len(c.others) < maxChoices {
			c.others = append(c.others, b)
		} else if v.Op == ir.OpCarried && v.Owner == loop && c.carried == nil {
			c.carried = v
		} else {
			c.unknown = true
		}
	}
}

// An openLoop is a loop that the walk is in.
type openLoop struct {
	loop             *ir.Value
	carried, results []choice
}

func (p *prover) enterLoop(loop *ir.Value) *openLoop {
	r := &openLoop{loop: loop, results: make([]choice, len(loop.Results))}
	for i, carried := range loop.Blocks[0].Params {
		r.carried = append(r.carried, choice{carried: carried})
		p.include(&r.carried[i], loop, loop.Args[i], 0)
	}
	return r
}

// leave notes what a break or a continue passes on.
func (p *prover) leave(r *openLoop, exit *ir.Value) {
	choices := r.carried
	if exit.Op == ir.OpBreak {
		choices = r.results
	}
	for i, arg := range exit.Args {
		p.include(&choices[i], r.loop, arg, 3)
	}
}

// conclude bounds the results that a loop has kept from one iteration to the next.
func (p *prover) conclude(r *openLoop) {
	for i, c := range r.results {
		if c.unknown || c.carried == nil {
			continue
		}
		kept := r.carried[slices.Index(r.loop.Blocks[0].Params, c.carried)]
		if kept.unknown {
			continue
		}
		all := kept.others[0]
		for _, b := range slices.Concat(kept.others[1:], c.others) {
			all = p.union(all, b)
		}
		if all.full() {
			p.facts[r.loop.Results[i]] = all
		}
	}
}

// roundedDown lowers an upper bound of v to a multiple of what v is a multiple of.
func (p *prover) roundedDown(hi, v *ir.Value) *ir.Value {
	n := p.multiple(v, 4)
	if _, power := powerOfTwo(n); hi == nil || n == 1 {
		return hi
	} else if power {
		return p.op(ir.OpAnd, hi, p.i64(-n))
	}
	return p.calc(ir.OpMul, p.op(ir.OpDiv, hi, p.i64(n)), p.i64(n))
}

// multiple returns a number that divides v. Where v may have wrapped around, that is a power of two.
func (p *prover) multiple(v *ir.Value, depth int) int64 {
	if n := p.multiples[v]; n != 0 {
		return n
	}
	limit := min(v.Type.Bits()-2, 20)
	zeros := func(arg int) int { return bits.TrailingZeros64(uint64(p.multiple(v.Args[arg], depth-1))) }
	switch n := linear.Multiplier(v); {
	case isConst(v):
		return 1 << min(bits.TrailingZeros64(v.Imm), limit)
	case depth == 0:
	case n != 0:
		return 1 << min(zeros(0)+bits.TrailingZeros64(uint64(n)), limit)
	case v.Op == ir.OpMul:
		return 1 << min(zeros(0)+zeros(1), limit)
	case v.Op == ir.OpAdd, v.Op == ir.OpSub:
		return 1 << min(zeros(0), zeros(1))
	}
	return 1
}

// count bounds a counter in all iterations of its loop. For
//
//	for j := a; j < n; j += 4
//
// j starts at a. An iteration goes on only if j <= n-1, so the next starts at n+3 at most: j lies from
// a to max(a, n+3). The loop's own test is a fact like any other, and brings that down to n-1 after it.
func (p *prover) count(c counter) {
	if c.limit == nil || c.carried.Type.Bits() < 32 || c.next.Op != ir.OpAdd && c.next.Op != ir.OpSub {
		return
	}
	p.steps = maxSteps
	first, limit, step := p.ordered(c.first), p.ordered(c.limit), p.evaluate(c.step)
	_, stride := linear.Split(c.next)
	if stride != 0 {
		step = p.between(stride, stride)
	} else if c.next.Op == ir.OpSub {
		step = p.negated(step)
	}
	_, offset := linear.Split(c.tested)
	// A counter that falls is worked out as its negative, which rises.
	turn := func(b bound) bound { return b }
	if c.down {
		turn, offset = p.negated, -offset
	}
	first, limit, step = turn(first), turn(limit), turn(step)
	if !first.full() || !limit.full() || !step.full() {
		return
	}
	// Ahead is how far tested is beyond carried, and edge is the last value with which an iteration can start.
	ahead := p.between(offset, offset)
	edge := p.calc(ir.OpSub, limit.hi, p.i64(boolInt(!c.inclusive)))
	if c.tested == c.next {
		ahead = step
	} else {
		edge = p.calc(ir.OpAdd, p.calc(ir.OpSub, edge, ahead.lo), step.hi)
	}
	p.multiples[c.carried] = min(p.multiple(c.first, 4), p.multiple(c.step, 4))
	p.multiples[c.carried] &= -p.multiples[c.carried]
	if n, ok := c.first.Int(); ok && n == 0 && stride > 0 && stride < maxMultiplier {
		p.multiples[c.carried] = stride
	}
	b := first.with(limit, first.lo, p.calc(ir.OpMax, first.hi, p.roundedDown(edge, c.carried)))
	b.looseLo, b.looseHi, b.scaled = first.looseLo, limit.looseHi, limit.scaled
	b.up, b.direct = b.up|p.source(c.carried), b.direct|p.source(c.carried)
	b.needs = b.needs.and(step.needs, p.below(p.i64(-1), 0, step.lo))
	// Neither the next value nor the tested one may wrap around.
	for _, added := range []bound{step, ahead} {
		sum := p.fitted(c.carried.Type, turn(b.with(added, p.calc(ir.OpAdd, b.lo, added.lo), p.calc(ir.OpAdd, b.hi, added.hi))))
		if !sum.full() || c.carried.Type == ir.U64 && !p.natural(sum) {
			delete(p.multiples, c.carried)
			return
		}
		b.needs = sum.needs
	}
	p.facts[c.carried], p.limits[c.carried] = turn(b), c.limit
}
