package program

import "fmt"

// bounds are the least and greatest value that an int can have.
type bounds struct{ lo, hi int }

// A term is an int expression that a range analysis can follow.
type term struct {
	text string
	bounds
}

func constant(n int) term { return term{fmt.Sprintf("(%d)", n), bounds{n, n}} }

// combine applies an operation that has its extremes at the corners.
func combine(format string, a, b term, op func(x, y int) int) term {
	p, q, r, s := op(a.lo, b.lo), op(a.lo, b.hi), op(a.hi, b.lo), op(a.hi, b.hi)
	return term{fmt.Sprintf(format, a.text, b.text), bounds{min(p, q, r, s), max(p, q, r, s)}}
}

func plus(a, b term) term { return combine("(%s + %s)", a, b, func(x, y int) int { return x + y }) }

func times(a, b term) term { return combine("(%s * %s)", a, b, func(x, y int) int { return x * y }) }

// bounded returns a variable with known bounds, and favours the innermost.
func (g *generator) bounded() term {
	var found []term
	for _, v := range g.variables {
		if v.bounds != nil {
			found = append(found, term{v.name, *v.bounds})
		}
	}
	return found[max(g.IntN(len(found)), g.IntN(len(found)))]
}

func (g *generator) affine(depth int) term {
	if depth <= 0 {
		return g.bounded()
	}
	a, b := g.affine(depth-1), g.affine(g.IntN(depth))
	switch c := 1 + g.IntN(5); g.IntN(12) {
	case 0, 1:
		return plus(times(a, constant(oneOf(g, c, c, -c))), b)
	case 2:
		return plus(times(g.bounded(), g.bounded()), b)
	case 3:
		return combine("(%s - %s)", a, b, func(x, y int) int { return x - y })
	case 4:
		return combine("min(%s, %s)", a, oneOf(g, b, constant(c)), func(x, y int) int { return min(x, y) })
	case 5:
		return combine("max(%s, %s)", a, oneOf(g, b, constant(c-2)), func(x, y int) int { return max(x, y) })
	case 6:
		return combine("(%s / %s)", a, constant(oneOf(g, c, -c)), func(x, y int) int { return x / y })
	case 7:
		return combine("(%s >> %s)", a, constant(c/2), func(x, y int) int { return x >> y })
	case 8:
		return term{fmt.Sprintf("(%s %% %d)", a.text, c+1), bounds{max(min(a.lo, 0), -c), min(max(a.hi, 0), c)}}
	case 9:
		return plus(a, constant(c-3))
	}
	return plus(a, b)
}

// fitted moves an affine index so that it just reaches one end of n elements, and then further by
// excess. It returns nil if the index covers too much.
func (g *generator) fitted(n, excess int) *node {
	a := g.affine(g.IntN(3))
	if a.hi-a.lo >= n {
		return nil
	}
	return text(plus(a, constant(oneOf(g, -a.lo-excess, n-1-a.hi+excess))).text)
}

// wild returns an int that looks affine, but may wrap around or pass 32 bits.
func (g *generator) wild() *node {
	a, b := g.affine(g.IntN(2)).text, g.affine(g.IntN(2)).text
	narrow := oneOf(g, "int8", "uint8", "int16", "int32", "uint32", "uint")
	return oneOf(g,
		expr(intType, g.affine(2).text),
		expr(intType, "int(#(# * # + #))", narrow, a, oneOf(g, 1, 50, 1<<15, 1<<30), b),
		expr(intType, "int(#(#) - #(#))", narrow, a, narrow, b),
		expr(intType, "(# * far + #)", a, b),
		expr(intType, "(far + # + #)", a, oneOf(g, 1<<31, -1<<31, 1<<32, -1<<32, 4)),
		expr(intType, "(# << # >> #)", a, oneOf(g, 28, 31, 32, 61), oneOf(g, 28, 31, 32, 61)),
		expr(intType, "((# + far) / # - #)", a, oneOf(g, 2, 1<<16, 1<<31), b),
		expr(intType, "int(uint(# - #) >> #)", a, b, oneOf(g, 1, 32, 60)),
	)
}

// index returns one that is below n.
func (g *generator) index(n, depth int) *node {
	return g.choose(
		choice{"constant index", 3, func() *node { return text("#", g.IntN(n)) }},
		choice{"tight affine index", 4, func() *node { return g.fitted(n, 0) }},
		choice{"clamped index", 2, func() *node {
			if g.chance(50) {
				return text("max(0, min(#, #))", g.wild(), n-1)
			}
			return text("min(max(#, 0), #)", g.wild(), n-1)
		}},
		choice{"index by remainder", when(depth > 0, 2), func() *node { return text("uint(#) % #", g.integer(depth-1), n) }},
		choice{"index by mask", when(depth > 0 && n <= 128, 1), func() *node { return text("# & #", g.integer(depth-1), n-1) }},
	)
}

// guarded reads a slice under the tests from which a check can be proved needless.
func (g *generator) guarded() *node {
	return g.withSlice(true, func(s *node, elem *typ) *node {
		if g.chance(25) {
			return stmt("if s := #; len(s) > 0 {\nh = mix(h, #)\n}", s, g.digest(text("s[min(max(#, 0), len(s)-1)]", g.wild()), elem))
		}
		test, index := "j >= 0 && j < len(s)", "j"
		switch g.IntN(5) {
		case 0:
			test = "uint(j) < uint(len(s))"
		case 1:
			test, index = "j > 0 && j <= len(s)", "j-1"
		case 2:
			test, index = "!(j < 0 || j >= len(s)-1)", "j+1"
		case 3:
			test, index = "j >= 0 && j < len(s)", "len(s)-1-j"
		}
		return stmt("if s, j := #, #; # {\nh = mix(h, #)\n}", s, g.wild(), test, g.digest(text("s[#]", index), elem))
	})
}

// sweep reads a buffer at an affine index that goes that far past one end.
func (g *generator) sweep(excess int) *node {
	return with(g.place(func(p place) bool { return p.typ.is(array) || p.typ.is(slice) && p.root.length > 0 }), func(p *place) *node {
		n := p.typ.length
		if p.typ.is(slice) {
			n = p.root.length
		}
		index := g.fitted(n, excess)
		if index == nil {
			return nil
		}
		return stmt("h = mix(h, #)", g.digest(text("#[#]", p.build(0), index), p.typ.elem))
	})
}

// stencil reads a neighbour of the kernel's index, kept inside the picture but for excess.
func (g *generator) stencil(excess int) *node {
	return with(g.place(func(p place) bool { return p.typ.is(slice) && p.root.readOnly && p.root.length >= g.grid.cells }), func(p *place) *node {
		near := func(at string) string {
			offset := constant(g.IntN(5) - 2)
			if a := g.bounded(); a.hi-a.lo < 2*maxRounds && g.chance(60) {
				offset = plus(a, offset)
			}
			return at + "+" + offset.text
		}
		x, y := near(g.grid.x), near(g.grid.y)
		lo, side := -when(g.chance(50), excess), 1-when(g.chance(75), excess)
		read := func(index string, args ...any) *node {
			return stmt("h = mix(h, #)", g.digest(text("#[#]", p.root.name, text(index, args...)), p.typ.elem))
		}
		switch g.IntN(4) {
		case 0:
			return stmt("if x, y := #, #; x >= # && x <= cols-# && y >= 0 && y < lines {\n#}", x, y, lo, side, read("y*cols+x"))
		case 1:
			return read("min(max(#, #), len(#)-#)", near("id"), lo, p.root.name, side)
		}
		return read("min(max(#, 0), lines-1)*cols + min(max(#, #), cols-#)", y, x, lo, side)
	})
}
