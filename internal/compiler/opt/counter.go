package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// A counter is a carried value that each round changes by an operator, with a limit that does not change.
type counter struct {
	carried, first, next *ir.Value
	step                 *ir.Value // next is carried Op step

	// The loop goes on only while tested is below the limit, or above it if down is set.
	// Tested is next, or carried plus a constant. Limit is nil if there is no such test.
	exit, tested, limit *ir.Value
	down, inclusive     bool
}

// A test is a comparison whose truth is known in each round that continues.
type test struct {
	exit, less *ir.Value
	truth      bool
}

// counters finds the counters of a loop. Outside reports whether a value is the same in all rounds.
func counters(loop *ir.Value, outside func(*ir.Value) bool) (found []counter) {
	body := loop.Blocks[0]
	if len(body.Params) == 0 {
		return nil
	}
	continues := edit.Exits(body, ir.OpContinue)
	if len(continues) == 0 {
		return nil
	}
	tests := exitTests(body)
carried:
	for i, p := range body.Params {
		c := counter{carried: p, first: loop.Args[i], next: continues[0].Args[i]}
		if !scalarInt(p.Type) || len(c.next.Args) != 2 || !c.next.Op.Lanewise() {
			continue
		}
		for _, other := range continues {
			if other.Args[i] != c.next {
				continue carried
			}
		}
		if x, y := c.next.Args[0], c.next.Args[1]; x == p && outside(y) {
			c.step = y
		} else if y == p && c.next.Op.Commutes() && outside(x) {
			c.step = x
		} else {
			continue
		}
		c.findLimit(tests, outside)
		found = append(found, c)
	}
	return found
}

func (c *counter) findLimit(tests []test, outside func(*ir.Value) bool) {
	for _, t := range tests {
		for side, tested := range t.less.Args {
			if base, _ := linear.Split(tested); (base == c.carried || tested == c.next) && outside(t.less.Args[1-side]) {
				c.exit, c.tested, c.limit = t.exit, tested, t.less.Args[1-side]
				c.down, c.inclusive = (side == 1) == t.truth, !t.truth
				return
			}
		}
	}
}

// maxTests is how many of a loop's tests are tried as limits.
const maxTests = 8

func exitTests(body *ir.Block) (tests []test) {
	var add func(exit, cond *ir.Value, truth bool, depth int)
	add = func(exit, cond *ir.Value, truth bool, depth int) {
		switch {
		case len(tests) == maxTests || depth == 0:
		case cond.Op == ir.OpLt:
			tests = append(tests, test{exit, cond, truth})
		case cond.Op == ir.OpNot:
			add(exit, cond.Args[0], !truth, depth-1)
		case cond.Op == ir.OpAnd && truth, cond.Op == ir.OpOr && !truth:
			add(exit, cond.Args[0], truth, depth-1)
			add(exit, cond.Args[1], truth, depth-1)
		}
	}
	for _, v := range body.Values {
		if v.Op != ir.OpIf {
			continue
		}
		if len(edit.Exits(&ir.Block{Values: []*ir.Value{v}}, ir.OpContinue)) > 0 {
			break
		}
		if first := edit.Yields(v.Blocks[0]); first != edit.Yields(v.Blocks[1]) {
			add(v, v.Args[0], first, 4)
		}
	}
	return tests
}

// enter defines a loop's carried values.
func (r *ranges) enter(loop *ir.Value) {
	found := counters(loop, r.seen)
	for _, p := range loop.Blocks[0].Params {
		r.set(p, spanOf(p.Type))
	}
	for _, c := range found {
		s, ok := r.counterSpan(c)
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
	r.keepers(loop)
	for _, p := range loop.Blocks[0].Params {
		if s, ok := r.carried[p]; ok && !s.meet(r.of(p)).empty() {
			r.set(p, s.meet(r.of(p)))
		}
	}
}

// keepers bounds the carried values that only ever take the values of counters or of what is outside
// the loop, such as the index of the best element so far.
func (r *ranges) keepers(loop *ir.Value) {
	body := loop.Blocks[0]
	continues := edit.Exits(body, ir.OpContinue)
	var taken func(v, self *ir.Value, s span, depth int) span
	taken = func(v, self *ir.Value, s span, depth int) span {
		switch {
		case v == self:
			return s
		case r.seen(v):
			return s.union(r.of(v))
		case depth > 0 && v.Op == ir.OpSelect:
			return taken(v.Args[2], self, taken(v.Args[1], self, s, depth-1), depth-1)
		case depth > 0 && v.Op == ir.OpResult && v.Owner.Op == ir.OpIf && len(v.Owner.Results) <= maxKept:
			for _, arm := range v.Owner.Blocks {
				if at := slices.Index(v.Owner.Results, v); edit.Yields(arm) {
					s = taken(arm.Terminator().Args[at], self, s, depth-1)
				}
			}
			return s
		}
		return spanOf(self.Type)
	}
	for i, p := range body.Params {
		if s := r.of(loop.Args[i]); scalarInt(p.Type) && r.of(p) == spanOf(p.Type) {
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

// counterSpan bounds a counter by induction: if the span holds in one round, no step or test wraps round, so it holds in the next.
func (r *ranges) counterSpan(c counter) (span, bool) {
	t, op := c.carried.Type, c.next.Op
	first, step := r.of(c.first), r.of(c.step)
	if _, n := linear.Split(c.next); n != 0 {
		step = exactly(n)
	}
	if first.lo >= 0 && (op == ir.OpShr || op == ir.OpDiv && step.lo > 0) {
		return span{0, first.hi}, true
	}
	if c.limit == nil && op == ir.OpAdd && is64(t) && step.within(span{0, maxSlowStep}) && first.within(span{-maxMemory, maxMemory}) {
		return span{first.lo, 1 << 62}, true
	}
	if c.limit == nil || !first.ordered(t) || !r.of(c.limit).ordered(t) {
		return span{}, false
	}
	grows := op == ir.OpAdd && step.lo >= 0 || op == ir.OpSub && step.hi <= 0 || first.lo >= 0 && (op == ir.OpShl || op == ir.OpMul && step.lo > 0)
	shrinks := op == ir.OpAdd && step.hi <= 0 || op == ir.OpSub && step.lo >= 0
	if c.down && !shrinks || !c.down && !grows {
		return span{}, false
	}
	// Edge is the furthest that tested goes in a round that continues, and then the furthest that next does.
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
	s := span{first.lo, max(first.hi, edge.hi)}
	if c.down {
		s = span{min(first.lo, edge.lo), first.hi}
	}
	tested, fits := unwrapped(testOp, t, s, testStep)
	return s, ok && fits && s.within(spanOf(t)) && s.ordered(t) && tested.ordered(t)
}
