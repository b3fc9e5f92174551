package opt

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/ir"
)

const (
	maxCompared        = 128 // needs that are compared in pairs
	maxComparisonSteps = 60  // for one pair
)

// condition emits the test of the accepted needs, as briefly as it can: of x+1 < n and x+2 < n only the
// second stays, and all the values that must be small share one comparison, of their bits ored together.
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

// withoutImplied drops the needs that follow from others, as those of a stencil's taps do from those of its corners.
// Every thread pays for each need that stays.
func (g *guard) withoutImplied(needs []need, gaps map[need]int64) []need {
	if len(needs) > maxCompared {
		return needs
	}
	origins := map[*ir.Value]*ir.Value{}
	for v, s := range g.proxies {
		if v != s.value && g.accepted.and(s.needs) == g.accepted {
			origins[s.value] = v
		}
	}
	implies := func(m, n need) bool {
		c := comparer{g, origins, maxComparisonSteps}
		switch {
		case m == n || m.kind != n.kind || m.context != nil && m.context != n.context:
			return false
		case n.kind == needSmall: // Proxies rest on these, so only one value with two constants is compared.
			alike := len(n.x.Args) == 2 && m.x.Op == n.x.Op && m.x.Args[0] == n.x.Args[0] && isConst(m.x.Args[1]) && isConst(n.x.Args[1])
			c.origins = nil
			return alike && g.of(n.x).lo >= 0 && c.atMost(n.x, m.x, 0)
		}
		slack, ok := exactly(gaps[m]).sub(exactly(gaps[n]))
		return n.kind == needLess && ok && slack.within(int32Interval) && c.atMost(n.x, m.x, slack.lo) && c.atMost(m.y, n.y, 0)
	}
	for i := len(needs) - 1; i >= 0; i-- {
		if n := needs[i]; slices.ContainsFunc(needs, func(m need) bool { return implies(m, n) }) {
			needs = slices.Delete(needs, i, i+1)
		}
	}
	return needs
}

// A comparer orders the i64 formulas of a guard.
type comparer struct {
	*guard
	origins map[*ir.Value]*ir.Value // of proxies
	steps   int
}

// split takes a formula apart into a value and a constant that is added to it.
func (c *comparer) split(v *ir.Value) (base *ir.Value, offset int64) {
	for {
		if origin := c.origins[v]; origin != nil {
			v = origin
		} else if x, n := c.exactOffset(v); n != 0 && exactly(n).within(int32Interval) {
			v, offset = x, offset+n
		} else {
			return v, offset
		}
	}
}

// atMost reports whether x is sure not to be above y + slack.
func (c *comparer) atMost(x, y *ir.Value, slack int64) bool {
	c.steps--
	if c.steps < 0 {
		return false
	}
	x, xOffset := c.split(x)
	y, yOffset := c.split(y)
	if x.Type != ir.I64 || y.Type != ir.I64 {
		return false
	}
	slack += yOffset - xOffset
	if x == y {
		return slack >= 0
	}
	if excess, ok := c.of(x).sub(c.of(y)); ok && excess.hi <= slack {
		return true
	}
	switch {
	case x.Op == ir.OpMax:
		return c.atMost(x.Args[0], y, slack) && c.atMost(x.Args[1], y, slack)
	case y.Op == ir.OpMin:
		return c.atMost(x, y.Args[0], slack) && c.atMost(x, y.Args[1], slack)
	case x.Op == ir.OpMin:
		return c.atMost(x.Args[0], y, slack) || c.atMost(x.Args[1], y, slack)
	case y.Op == ir.OpMax:
		return c.atMost(x, y.Args[0], slack) || c.atMost(x, y.Args[1], slack)
	case y.Op != ir.OpAdd && y.Op != ir.OpMul || !c.exact(y):
		return false
	case x.Op != y.Op || !c.exact(x):
	case x.Op == ir.OpAdd && c.atMost(x.Args[0], y.Args[0], 0) && c.atMost(x.Args[1], y.Args[1], slack):
		return true
	case x.Op == ir.OpMul:
		return slack >= 0 && c.atMost(x.Args[0], y.Args[0], 0) && c.atMost(x.Args[1], y.Args[1], 0) &&
			c.of(x.Args[1]).lo >= 0 && (x.Args[1] == y.Args[1] || c.of(y.Args[0]).lo >= 0)
	}
	return y.Op == ir.OpAdd && c.of(y.Args[0]).lo >= 0 && c.atMost(x, y.Args[1], slack)
}

func (c *comparer) exact(v *ir.Value) bool {
	_, ok := unwrapped(v.Op, v.Type, c.of(v.Args[0]), c.of(v.Args[1]))
	return ok
}
