package program

const maxLevel = 5

// block returns up to n statements in a scope of their own, and then folds its variables into h.
func (g *generator) block(n int) *node {
	defer func(outer context) { g.context = outer }(g.context)
	g.level++
	before := len(g.variables)
	var body []*node
	for len(body) == 0 || len(body) < n && g.fuel > 0 {
		g.fuel--
		g.work += g.rounds
		body = append(body, g.statement())
	}
	for _, v := range g.variables[before:] {
		body = append(body, g.observe(v))
	}
	return statements(body...)
}

// inner returns a short block that only some threads may reach.
func (g *generator) inner() *node {
	defer func(together bool) { g.together = together }(g.together)
	g.together = false
	return g.block(1 + g.IntN(4))
}

func (g *generator) observe(v variable) *node {
	if v.typ.is(array) {
		return stmt("for _, e := range # { h = mix(h, #) }", v.name, g.digest(text("e"), v.typ.elem))
	}
	return stmt("h = mix(h, #)", g.digest(text(v.name), v.typ))
}

func (g *generator) statement() *node {
	nests := g.level < maxLevel && g.fuel > 0
	return g.choose(
		choice{"variable", 8, func() *node { t := g.plainType(); return g.define(t, g.operand(t, 3), false) }},
		choice{"zero value", 2, func() *node {
			v := variable{name: g.name("v"), typ: g.plainType()}
			g.declare(v)
			return stmt("var # #; _ = #", v.name, v.typ, v.name)
		}},
		choice{"pointer or slice variable", 4, g.defineReference},
		choice{"pointer or slice assignment", 3, g.assignReference},
		choice{"assignment", 8, func() *node {
			return with(g.writable(plain), func(p *place) *node { return stmt("# = #", p.build(2), g.operand(p.typ, 3)) })
		}},
		choice{"operator assignment", 5, func() *node {
			return with(g.writable(integer), func(p *place) *node {
				return stmt("# #= #", p.build(2), oneOf(g, "+", "+", "-", "*", "^", "|", "&^"), g.operand(p.typ, 2))
			})
		}},
		choice{"parallel assignment", 2, g.assignInParallel},
		choice{"slice statement", 3, g.sliceStatement},
		choice{"hash", 8 + when(g.lean, 15), func() *node { t := g.scalarType(); return stmt("h = mix(h, #)", g.digest(g.expr(t, 3), t)) }},
		choice{"affine read", 4 + when(g.lean, 15), func() *node { return g.sweep(0) }},
		choice{"stencil read", when(g.grid.cells > 0, 2+when(g.lean, 25)), func() *node { return g.stencil(0) }},
		choice{"guarded read", 3, g.guarded},
		choice{"branch", when(nests, 8), g.branch},
		choice{"loop", when(nests && g.rounds < 40 && g.work < maxWork, 9), g.loop},
		choice{"jump", when(!g.together, 1+len(g.jumps)), g.jump},
		choice{"closure", when(nests, 2), g.closure},
		choice{"defer", when(nests && !g.inLoop, 1), g.deferred},
		choice{"call", when(!g.pure, 6), g.call},
		choice{"string statement", when(g.inKernel, 5), g.stringStatement},
		choice{"heap statement", when(g.dynamic && g.inKernel, 10), g.heapStatement},
		choice{"recursion", when(g.dynamic && g.inKernel && nests && g.rounds < 8 && !g.recursing, 3), g.recursive},
		choice{"recover", when(g.dynamic && g.inKernel && nests && !g.pure, 3), g.recovered},
		choice{"long switch", when(nests && !g.lean, 1), g.longSwitch},
		choice{"statement to refuse", when(g.toRefuse && g.inKernel && (g.inLoop || g.inClosure), 40), g.refusable},
		choice{"group statement", when(g.together, 70), g.groupStatement},
		choice{"statement that may fault", when(g.mayFail && !g.pure, 6+when(g.lean, 40)), g.fault},
	)
}

func (g *generator) define(t *typ, initial *node, readOnly bool) *node {
	name := g.name("v")
	g.declare(variable{name: name, typ: t, readOnly: readOnly})
	return stmt("# := #; _ = #", name, initial, name)
}

func (g *generator) defineReference() *node {
	readOnly := g.chance(25)
	t := g.referenceType(oneOf(g, pointer, slice), readOnly)
	if t == nil {
		return nil
	}
	return g.define(t, g.reference(t, g.level, readOnly), readOnly)
}

func (g *generator) assignReference() *node {
	return with(g.place(func(p place) bool { return p.typ.is(pointer|slice) && p.root.length == 0 }), func(p *place) *node {
		return stmt("# = #", p.root.name, g.reference(p.typ, p.root.level, p.root.readOnly))
	})
}

func (g *generator) assignInParallel() *node {
	return with(g.writable(plain), func(p *place) *node {
		q := g.place(func(q place) bool { return q.typ.name == p.typ.name && !q.root.readOnly })
		return stmt("#, # = #, #", p.build(1), q.build(1), expr(q.typ, "#", q.build(1)), g.expr(p.typ, 1))
	})
}

func (g *generator) sliceStatement() *node {
	return g.withSlice(false, func(s *node, elem *typ) *node {
		return g.choose(
			choice{"store to a slice", 3, func() *node {
				return stmt("if s := #; len(s) > 0 {\ns[uint(#)%uint(len(s))] = #\n}", s, g.integer(1), g.operand(elem, 2))
			}},
			choice{"copy", 2, func() *node { return stmt("copy(#, #)", s, g.reference(sliceOf(elem), g.level, true)) }},
			choice{"clear", 1, func() *node { return stmt("clear(#)", s) }},
		)
	})
}

// fault returns the program's one statement that can fault. In a group only one thread runs it,
// since Go would not tell which others could fault too.
func (g *generator) fault() *node {
	t := g.integerType()
	hash := func(v *node) *node { return stmt("h = mix(h, uint64(#))", v) }
	n := g.choose(
		choice{"fault: affine index one too far", 6, func() *node { return g.sweep(1) }},
		choice{"fault: stencil one too far", when(g.grid.cells > 0, 4), func() *node { return g.stencil(1) }},
		choice{"fault: index", 3, func() *node {
			return g.withSlice(true, func(s *node, elem *typ) *node {
				index := text(oneOf(g, "#", "min(max(#, 0), len(s))", "max(min(#, len(s)-1), -1)", "# % (len(s)+1)", "int32(#)"), g.wild())
				return stmt("{\ns := #\nh = mix(h, #)\n}", s, g.digest(text("s[#]", index), elem))
			})
		}},
		choice{"fault: slice bounds", 2, func() *node {
			return g.withSlice(true, func(s *node, _ *typ) *node {
				return hash(text("len(#[# % 3 : # & 7])", s, g.integer(1), g.integer(1)))
			})
		}},
		choice{"fault: division", 2, func() *node { return hash(text("# # (# % 8)", g.expr(t, 1), oneOf(g, "/", "%"), g.expr(t, 2))) }},
		choice{"fault: shift", 1, func() *node { return hash(text("# << (# % 32)", g.expr(t, 1), g.integer(2))) }},
		choice{"fault: nil pointer", 2, func() *node {
			p := g.referenceType(pointer, false)
			if p == nil {
				return nil
			}
			return stmt("*pick(#, nil, #) = #", g.expr(boolType, 2), g.reference(p, g.level, false), g.operand(p.elem, 1))
		}},
		choice{"fault: panic", 1, func() *node { return stmt("if # {\npanic(#)\n}", g.expr(boolType, 2), g.expr(t, 1)) }},
	)
	g.mayFail = false
	if g.group != nil {
		return stmt("if id == # {\n#}", g.IntN(g.group.size*g.group.count), n)
	}
	return n
}
