package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// enter defines a loop's carried values.
func (r *ranges) enter(loop *ir.Value) {
	found := counters(loop, r.seen)
	for _, p := range loop.Blocks[0].Params {
		r.set(p, intervalOf(p.Type))
	}
	for _, c := range found {
		s, ok := r.counterInterval(c)
		if !ok {
			continue
		}
		r.set(c.carried, s)
		// A loop that tests at its end passes the test at its start too, if the first value does.
		if c.tested == c.next && !c.down && !c.inclusive {
			if truth, _ := r.decide(ir.OpLt, c.first, c.limit); truth {
				r.relate(c.carried, c.limit, true)
			}
		}
	}
	r.boundSelected(loop)
	for _, p := range loop.Blocks[0].Params {
		if s, ok := r.carried[p]; ok && !s.intersect(r.of(p)).empty() {
			r.set(p, s.intersect(r.of(p)))
		}
	}
}

// boundSelected bounds the carried values that only ever take the values of counters or of what is outside
// the loop, such as the index of the best element so far.
func (r *ranges) boundSelected(loop *ir.Value) {
	body := loop.Blocks[0]
	continues := edit.Exits(body, ir.OpContinue)
	var taken func(v, self *ir.Value, s interval, depth int) interval
	taken = func(v, self *ir.Value, s interval, depth int) interval {
		switch {
		case v == self:
			return s
		case r.seen(v):
			return s.union(r.of(v))
		case depth > 0 && v.Op == ir.OpSelect:
			return taken(v.Args[2], self, taken(v.Args[1], self, s, depth-1), depth-1)
		case depth > 0 && v.Op == ir.OpResult && v.Owner.Op == ir.OpIf && len(v.Owner.Results) <= maxKept:
			at := slices.Index(v.Owner.Results, v)
			if at < 0 { // the conditional is ahead of the loop, and folding has already replaced this result
				break
			}
			for _, arm := range v.Owner.Blocks {
				if edit.Yields(arm) {
					s = taken(arm.Terminator().Args[at], self, s, depth-1)
				}
			}
			return s
		}
		return intervalOf(self.Type)
	}
	for i, p := range body.Params {
		if s := r.of(loop.Args[i]); scalarInt(p.Type) && r.of(p) == intervalOf(p.Type) {
			for _, c := range continues {
				s = taken(c.Args[i], p, s, 4)
			}
			r.set(p, s)
		}
	}
}

// maxKept is the most results that are searched for one.
const maxKept = 64

// A counter with a step up to maxSlowStep would take a thread years to get near overflow.
const maxSlowStep = 8

// counterInterval bounds a counter by induction: if the interval holds in one iteration, no step or test wraps
// around, so it holds in the next. In "for i := 0; i < n; i += 4", with n up to 100, an iteration goes on with i
// up to 99, so i lies from 0 to 103.
func (r *ranges) counterInterval(c counter) (interval, bool) {
	t, op := c.carried.Type, c.next.Op
	first, step := r.of(c.first), r.of(c.step)
	if _, n := linear.Split(c.next); n != 0 {
		step = exactly(n)
	}
	if first.lo >= 0 && (op == ir.OpShr || op == ir.OpDiv && step.lo > 0) {
		return interval{0, first.hi}, true
	}
	if c.limit == nil && op == ir.OpAdd && is64(t) && step.within(interval{0, maxSlowStep}) && first.within(interval{-maxMemory, maxMemory}) {
		return interval{first.lo, 1 << 62}, true
	}
	if c.limit == nil || !first.ordered(t) || !r.of(c.limit).ordered(t) {
		return interval{}, false
	}
	multiplies := first.lo >= 0 && (op == ir.OpShl || op == ir.OpMul && step.lo > 0)
	grows := op == ir.OpAdd && step.lo >= 0 || op == ir.OpSub && step.hi <= 0 || multiplies
	shrinks := op == ir.OpAdd && step.hi <= 0 || op == ir.OpSub && step.lo >= 0
	if c.down && !shrinks || !c.down && !grows {
		return interval{}, false
	}
	// Edge is the furthest that tested goes in an iteration that continues, and then the furthest that next does.
	gap := boolInt(!c.inclusive)
	edge, ok := exactly(r.of(c.limit).hi).sub(exactly(gap))
	if c.down {
		edge, ok = exactly(r.of(c.limit).lo).add(exactly(gap))
	}
	_, offset := linear.Split(c.tested)
	testOp, testStep := op, step
	if c.tested != c.next {
		testOp, testStep = ir.OpAdd, exactly(offset)
		var ok1, ok2 bool
		edge, ok1 = edge.sub(testStep)
		edge, ok2 = unwrapped(op, t, edge, step)
		ok = ok && ok1 && ok2
	}
	s := interval{first.lo, max(first.hi, edge.hi)}
	if c.down {
		s = interval{min(first.lo, edge.lo), first.hi}
	}
	tested, fits := unwrapped(testOp, t, s, testStep)
	return s, ok && fits && s.within(intervalOf(t)) && s.ordered(t) && tested.ordered(t)
}
