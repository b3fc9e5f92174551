package tiles

import "github.com/gokiln/kiln/ir"

// A product is sum += a*b, where sum is not transposed.
type product struct {
	op      *ir.Value
	sum     *tile
	factors [2]view // a, whose rows are the sum's, and b, whose columns are
	depth   int
	spread  *spread
}

func (e *expander) newProduct(v *ir.Value) *product {
	sum, a, b := e.view(v.Args[0]), e.view(v.Args[1]), e.view(v.Args[2])
	if sum.transposed {
		a, b = b.flipped(true), a.flipped(true)
	}
	return &product{v, sum.tile, [2]view{a, b}, a.shape()[1], e.spread(sum.tile)}
}

func (e *expander) mulAdd(v *ir.Value) {
	p := e.newProduct(v)
	if a := p.factors[0]; !e.unit.inRegisters(a) {
		e.share(a.tile)
	}
	e.share(p.factors[1].tile)
	if !e.asynchronous {
		e.refill()
	}
	e.unit.multiply(e, p)
}

// factorAt returns where an element of a shared factor is. Its place along the sum's axis is
// outer, and its place along the depth is inner.
func (e *expander) factorAt(p *product, axis int, outer, inner place) position {
	x := p.factors[axis]
	return e.find(x.store, e.current(x.store), swapped([2]place{outer, inner}, x.transposed != (axis == 1)))
}

// deep reports whether a factor's neighbours in memory lie along the depth.
func (p *product) deep(axis int) bool {
	x := p.factors[axis]
	return x.transposed == (axis == 1) != x.turned
}
