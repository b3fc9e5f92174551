package tiles

import "github.com/gokiln/kiln/ir"

// A product is sum += a*b, where sum is not transposed.
type product struct {
	sum     *tile
	factors [2]view // a, whose rows are the sum's, and b, whose columns are
	depth   int
	spread  *spread
}

func (e *expander) mulAdd(sum, a, b view) {
	if sum.transposed {
		a, b = b.flipped(true), a.flipped(true)
	}
	p := &product{sum.tile, [2]view{a, b}, swapped(a.size(), a.transposed)[1], e.spread(sum.tile)}
	if !e.inRegisters(a) && !e.inFragments(a) {
		e.share(a.tile)
	}
	e.share(b.tile)
	if e.Kind != WarpGroup {
		e.refill()
	}
	[...]func(*product){Plain: e.plainProduct, Warp: e.warpProduct, WarpGroup: e.groupProduct, Opaque: e.opaqueProduct, Simd: e.simdProduct}[e.Kind](p)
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

// plainProduct gives each thread the outer products of a few columns of a and rows of b at a time.
func (e *expander) plainProduct(p *product) {
	s, step, unrolled := e.locate(p.sum), min(p.depth, maxRun), min(p.depth, maxRun)
	if p.factors[0].Elem == ir.F32 {
		unrolled = min(p.depth, 4*maxRun) // so that one step's loads overlap another's arithmetic
		if !p.deep(0) && !p.deep(1) {
			step = 1 // nothing is gained by reading ahead in depth
		}
	}
	e.rolled(p.depth, unrolled, func(first *ir.Value) {
		sums := e.getAll(p.sum.slots)
		for k := 0; k < unrolled; k += step {
			a, b := e.plainFactor(p, s, 0, place{first, k}, step), e.plainFactor(p, s, 1, place{first, k}, step)
			for d := range step {
				for i, x := range s.slots() {
					if left, right := a[x.at[0]][d], b[x.at[1]][d]; p.sum.Elem == ir.F32 {
						sums[i] = e.Op(ir.OpMaybeFMA, left, right, sums[i])
					} else {
						sums[i] = e.MulAdd(left, right, sums[i])
					}
				}
			}
		}
		e.setAll(p.sum.slots, sums)
	})
}

// plainFactor reads, for each of the thread's places along an axis, a factor's next few elements in depth.
func (e *expander) plainFactor(p *product, s *spread, axis int, from place, count int) [][]*ir.Value {
	values := make([][]*ir.Value, len(s.offsets[axis]))
	read := func(i, d, lanes int) (widened []*ir.Value) {
		at := e.factorAt(p, axis, place{s.bases[axis][0], s.offsets[axis][i]}, place{from.base, from.offset + d})
		for _, lane := range e.lanes(e.read(p.factors[axis].Elem.Vector(lanes), at)) {
			widened = append(widened, e.Convert(p.sum.Elem, lane))
		}
		return widened
	}
	if p.deep(axis) {
		for i := range values {
			values[i] = read(i, 0, count)
		}
		return values
	}
	run, _, _ := e.pattern(axis, p.sum.size()[axis])
	for d := range count {
		for i := 0; i < len(values); i += run {
			for j, v := range read(i, d, run) {
				values[i+j] = append(values[i+j], v)
			}
		}
	}
	return values
}
