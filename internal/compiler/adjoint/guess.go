package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A guess is the polynomial that an integer equals, for most indices if not for all.
// It takes the clamps and wraps of a grid's borders to do nothing, so min(x+1, n-1) and (x+1)%n are both x+1.
type guess struct {
	polynomial
	exact bool // it holds for all indices, modulo 2^64
}

// The limits of a guess. What would pass them stays one factor.
const maxMonomials, maxDegree, maxScale = 16, 4, 1 << 31

type guesser struct {
	*tree
	made      map[*ir.Value]guess
	quotients map[[2]*ir.Value]*ir.Value
}

func newGuesser(t *tree) *guesser {
	g := &guesser{t, map[*ir.Value]guess{}, map[[2]*ir.Value]*ir.Value{}}
	for v := range t.kernel.Body.All() {
		if v.Op == ir.OpDiv {
			g.quotients[[2]*ir.Value(v.Args)] = v
		}
	}
	return g
}

func factor(v *ir.Value) polynomial { return polynomial{{1, []*ir.Value{v}}} }

func (g *guesser) of(v *ir.Value) guess {
	if n, ok := v.Int(); ok && max(n, -n) < maxScale && n != -1<<63 {
		return guess{constant(n), true}
	}
	made, ok := g.made[v]
	if ok {
		return made
	}
	made, ok = g.open(v)
	tooLarge := func(m monomial) bool {
		return len(m.factors) > maxDegree || m.scale <= -maxScale || m.scale >= maxScale
	}
	if !ok || len(made.polynomial) > maxMonomials || slices.ContainsFunc(made.polynomial, tooLarge) {
		made = guess{factor(v), true}
	} else if v.Type.Bits() < 64 {
		made.exact = false // it may wrap around
	}
	g.made[v] = made
	return made
}

func (g *guesser) open(v *ir.Value) (_ guess, ok bool) {
	if !v.Type.IsInt() || v.Type.Lanes() > 1 {
		return guess{}, false
	}
	switch v.Op {
	case ir.OpConvert:
		return g.of(v.Args[0]), v.Args[0].Type.IsInt()
	case ir.OpMin, ir.OpMax:
		return g.likeliest(v.Args)
	case ir.OpSelect:
		if testsMinusOne(v.Args[0]) {
			return guess{g.of(v.Args[2]).polynomial, false}, true
		}
		return g.likeliest(v.Args[1:])
	case ir.OpResult:
		return g.likeliest(g.sources[v])
	case ir.OpNeg:
		x := g.of(v.Args[0])
		return guess{x.times(constant(-1)), x.exact}, true
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpShl, ir.OpRem, ir.OpAnd:
		return g.binary(v, g.of(v.Args[0]), g.of(v.Args[1]))
	}
	return guess{}, false
}

// testsMinusOne recognises the guard that keeps a signed division from overflowing. A grid's width is never -1.
func testsMinusOne(condition *ir.Value) bool {
	if condition.Op != ir.OpEq {
		return false
	}
	n, ok := condition.Args[1].Int()
	return ok && n == -1
}

func (g *guesser) binary(v *ir.Value, x, y guess) (_ guess, ok bool) {
	exact := x.exact && y.exact
	n, isConstant := v.Args[1].Int()
	switch quotient := g.quotients[[2]*ir.Value(v.Args)]; {
	case v.Op == ir.OpAdd:
		return guess{x.plus(y.polynomial), exact}, true
	case v.Op == ir.OpSub:
		return guess{x.minus(y.polynomial), exact}, true
	case v.Op == ir.OpMul:
		return guess{x.times(y.polynomial), exact}, true
	case v.Op == ir.OpShl:
		return guess{x.times(constant(1 << (n & 31))), exact}, isConstant && 0 <= n && n < 31
	case v.Op == ir.OpRem && quotient != nil:
		// A flat index is split into a row and a column, and the quotient cancels when they are joined again.
		return guess{x.minus(y.times(factor(quotient))), exact}, true
	case v.Op == ir.OpRem && len(y.polynomial) > 0:
		return x.wrapped(y.polynomial), true
	case v.Op == ir.OpAnd && isConstant && 0 < n && n < maxScale && n&(n+1) == 0:
		return x.wrapped(constant(n + 1)), true
	}
	return guess{}, false
}

// wrapped drops the multiples of a period that keep a sum from being negative, as in (x + n - 1) % n.
func (x guess) wrapped(period polynomial) guess {
	varying, fixed := x.split()
	_, remainder := fixed.divide(period)
	return guess{varying.plus(remainder), false}
}

// split separates the monomials that are the same for the whole launch.
func (p polynomial) split() (varying, fixed polynomial) {
	for _, m := range p {
		if slices.ContainsFunc(m.factors, func(v *ir.Value) bool { return !isFixed(v) }) {
			varying = append(varying, m)
		} else {
			fixed = append(fixed, m)
		}
	}
	return varying, fixed
}

// likeliest picks the simplest of the choices that grow with an index. The others are for the borders.
func (g *guesser) likeliest(choices []*ir.Value) (best guess, ok bool) {
	grows := func(m monomial) bool { return m.scale > 0 && axisOf(m) != nil }
	for _, choice := range choices {
		if x := g.of(choice); slices.ContainsFunc(x.polynomial, grows) && (!ok || len(x.polynomial) < len(best.polynomial)) {
			best, ok = guess{x.polynomial, false}, true
		}
	}
	return best, ok
}

// axisOf returns a monomial's first factor that is an index, or nil.
func axisOf(m monomial) *ir.Value {
	if i := slices.IndexFunc(m.factors, func(v *ir.Value) bool { return v.Op == ir.OpIndex }); i >= 0 {
		return m.factors[i]
	}
	return nil
}
