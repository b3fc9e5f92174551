package adjoint

import (
	"cmp"
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A polynomial is a sum of monomials, the highest degree first. No two have the same factors, and no scale is zero.
type polynomial []monomial

// A monomial is a constant times some integers, which are in the order of their IDs.
type monomial struct {
	scale   int64
	factors []*ir.Value
}

func constant(n int64) polynomial { return polynomial{}.plus(polynomial{{scale: n}}) }

func byID(x, y *ir.Value) int { return cmp.Compare(x.ID, y.ID) }

func byDegree(m, n monomial) int {
	return cmp.Or(cmp.Compare(len(n.factors), len(m.factors)), slices.CompareFunc(m.factors, n.factors, byID))
}

func (p polynomial) plus(q polynomial) (sum polynomial) {
	all := slices.Concat(p, q)
	slices.SortFunc(all, byDegree)
	for _, m := range all {
		if last := len(sum) - 1; last >= 0 && byDegree(sum[last], m) == 0 {
			sum[last].scale += m.scale
		} else {
			sum = append(sum, m)
		}
	}
	return slices.DeleteFunc(sum, func(m monomial) bool { return m.scale == 0 })
}

func (p polynomial) minus(q polynomial) polynomial { return p.plus(q.times(constant(-1))) }

func (p polynomial) times(q polynomial) polynomial {
	var products polynomial
	for _, m := range p {
		for _, n := range q {
			factors := slices.Concat(m.factors, n.factors)
			slices.SortFunc(factors, byID)
			products = append(products, monomial{m.scale * n.scale, factors})
		}
	}
	return products.plus(nil)
}

func (p polynomial) equals(q polynomial) bool { return len(p.minus(q)) == 0 }

// without returns the factors that m has beyond n's. It is false unless m has all of those.
func (m monomial) without(n monomial) ([]*ir.Value, bool) {
	rest := slices.Clone(m.factors)
	for _, factor := range n.factors {
		i := slices.Index(rest, factor)
		if i < 0 {
			return nil, false
		}
		rest = slices.Delete(rest, i, i+1)
	}
	return rest, true
}

// divide returns a quotient and a remainder such that p = quotient*by + remainder, by long division. Scales are divided to the nearest.
func (p polynomial) divide(by polynomial) (quotient, remainder polynomial) {
	for len(p) > 0 {
		factors, ok := p[0].without(by[0])
		part := polynomial{{nearestQuotient(p[0].scale, by[0].scale), factors}}
		if ok && part[0].scale != 0 && len(quotient)+len(remainder) < 4*maxMonomials {
			quotient, p = quotient.plus(part), p.minus(part.times(by))
		} else {
			remainder, p = remainder.plus(p[:1]), p[1:]
		}
	}
	return quotient, remainder
}

// nearestQuotient rounds ties towards zero, so that dividing the remainder again gives zero.
func nearestQuotient(x, y int64) int64 {
	quotient, remainder := x/y, x%y
	if magnitude := func(n int64) int64 { return max(n, -n) }; magnitude(remainder) > magnitude(y)/2 {
		quotient += int64(cmp.Compare(remainder, 0) * cmp.Compare(y, 0))
	}
	return quotient
}

// evaluate writes a polynomial whose factors are the same for the whole launch.
func (w *writer) evaluate(p polynomial) *ir.Value {
	sum := w.Int(ir.I64, 0)
	for _, m := range p {
		product := w.Int(ir.I64, m.scale)
		for _, factor := range m.factors {
			product = w.Mul(product, w.Convert(ir.I64, w.fixed(factor)))
		}
		sum = w.Add(sum, product)
	}
	return sum
}

// isFixed reports whether v is one of the launch's arguments, or a part of one.
func isFixed(v *ir.Value) bool {
	return v.Op == ir.OpParam || v.Op == ir.OpLen || v.Op == ir.OpExtent ||
		v.Op == ir.OpLoad && v.Mem.Space == ir.Argument && v.Args[0].Op == ir.OpConst
}

func (w *writer) fixed(v *ir.Value) *ir.Value {
	switch v.Op {
	case ir.OpLen:
		return w.scalar(Length, w.tree.params[v.Mem], ir.I64)
	case ir.OpExtent:
		return w.scalar(Extent, int(v.Imm), ir.I64)
	case ir.OpLoad:
		return w.load(v.Type, w.placeIn(w.primal(w.tree.regions[v.Mem]), 1, v))
	}
	return w.value(v)
}
