package program

import (
	"fmt"
	"slices"
)

const maxRounds = 8 // of one loop

func (g *generator) test() *node { return g.expr(boolType, 2) }

// within returns a block from which these jumps can be made too.
func (g *generator) within(jumps ...string) *node {
	defer func(outer []string) { g.jumps = outer }(g.jumps)
	g.jumps = slices.Concat(g.jumps, jumps)
	return g.inner()
}

func (g *generator) jump() *node {
	jumps := g.jumps
	if g.exit != "" && g.chance(30) {
		jumps = []string{g.exit}
	}
	if len(jumps) == 0 {
		return nil
	}
	return stmt("if # {\nh++\n#\n}", g.test(), oneOf(g, jumps...))
}

func (g *generator) branch() *node {
	return g.choose(
		choice{"if", 4, func() *node { return stmt("if # {\n#}", g.test(), g.inner()) }},
		choice{"if, else", 4, func() *node { return stmt("if # {\n#} else {\n#}", g.test(), g.inner(), g.inner()) }},
		choice{"switch", 2, func() *node {
			values := g.Perm(6)
			return g.switchOn(text("# % 6 ", g.integer(2)), func(i int) *node { return text("#", values[i]) })
		}},
		choice{"switch on conditions", 1, func() *node { return g.switchOn(text(""), func(int) *node { return g.test() }) }},
		choice{"goto forwards", 1, func() *node {
			label := g.name("L")
			return stmt("{\n{\n#}\nh ^= 5\n#:\n}", g.within("goto "+label), label)
		}},
	)
}

func (g *generator) switchOn(tag *node, match func(i int) *node) *node {
	label, n := g.name("L"), 2+g.IntN(3)
	var clauses []*node
	for i, fallback := 0, g.IntN(n+1); i < n; i++ {
		head, end := text("case #", match(i)), ""
		if i == fallback {
			head = text("default")
		}
		if i < n-1 && g.chance(25) {
			end = "fallthrough\n"
			g.uses["fallthrough"]++
		}
		clause := text("#:\n##", head, g.within("break", "break "+label), end)
		clause.role = statement
		clauses = append(clauses, clause)
	}
	return stmt("#:\nswitch #{\n#}", label, tag, joined(clauses, ""))
}

// loop returns one whose header alone makes it end.
func (g *generator) loop() *node {
	defer func(outer context) { g.context = outer }(g.context)
	g.rounds, g.inLoop = g.rounds*maxRounds*2/3, true
	g.level++
	label, j := g.name("L"), g.name("j")
	repeat := func(header *node, used string) *node {
		return stmt("#:\nfor # {\n_ = #\n#}", label, header, used, g.within("break", "continue", "break "+label, "continue "+label))
	}
	return g.choose(
		choice{"loop with affine bounds", 8, func() *node { return repeat(g.counted(j), j) }},
		choice{"loop on a condition", 2, func() *node {
			g.declareRange(j, 0, maxRounds-1)
			return repeat(text("# := 0; # < # && #; #++", j, j, maxRounds, g.test(), j), j)
		}},
		choice{"loop that wraps around", 2, func() *node {
			t := g.integerType()
			from := g.operand(t, 0)
			if g.chance(50) {
				from = text("(#(1)<<#-1 + #(n))", t, t.bits-2, t)
				from = text("(#*2 - #)", from, 2*maxRounds-4)
			}
			g.declare(variable{name: j, typ: t, readOnly: true})
			return repeat(text("#, left := #, #; left > 0; #, left = #+#, left-1", j, from, 1+g.IntN(maxRounds), j, j, 1+g.IntN(5)), j)
		}},
		choice{"range over an integer", 3, func() *node {
			limit := g.small()
			g.declareRange(j, 0, limit.hi-1)
			return repeat(text("# := range #", j, limit.text), j)
		}},
		choice{"range over a function", 2, func() *node {
			limit := g.small()
			g.declareRange(j, 0, limit.hi-1)
			return repeat(text("# := range upTo(#)", j, limit.text), j)
		}},
		choice{"range over an array", 2, func() *node {
			return with(g.place(func(p place) bool { return p.typ.is(array) }), func(p *place) *node {
				e := g.name("e")
				header := text("#, # := range #", j, e, p.build(1))
				g.declareRange(j, 0, p.typ.length-1)
				g.declare(variable{name: e, typ: p.typ.elem})
				return repeat(header, j+"; _ = "+e)
			})
		}},
		choice{"range over a slice", 2, func() *node {
			return g.withSlice(false, func(s *node, elem *typ) *node {
				g.declare(variable{name: j, typ: elem})
				return repeat(text("_, # := range #", j, s), j)
			})
		}},
		choice{"irreducible loop", 2, g.irreducible},
	)
}

// small returns an affine bound that is at most maxRounds.
func (g *generator) small() term {
	for range 3 {
		if a := g.affine(g.IntN(2)); a.hi <= maxRounds {
			return a
		}
	}
	return constant(g.IntN(maxRounds))
}

// counted returns the header of a loop that counts up or down, and declares its counter.
func (g *generator) counted(j string) *node {
	step := oneOf(g, 1, 1, 1, 2, 3)
	lo := oneOf(g, constant(0), constant(-1), g.affine(0), g.affine(1))
	hi := g.affine(g.IntN(2))
	if hi.hi-lo.lo > step*maxRounds || hi.hi <= lo.lo {
		hi = plus(lo, g.small())
	}
	format, first, last := "%[1]s := %[2]s; %[1]s < %[3]s; %[1]s += %[4]d", lo.lo, hi.hi-1
	switch g.IntN(5) {
	case 0:
		format, last = "%[1]s := %[2]s; %[1]s <= %[3]s; %[1]s += %[4]d", hi.hi
	case 1:
		format = "%[1]s := %[3]s - 1; %[1]s >= %[2]s; %[1]s -= %[4]d"
	case 2:
		format, first, last = "%[1]s := %[3]s; %[2]s < %[1]s; %[1]s -= %[4]d", lo.lo+1, hi.hi
	}
	g.declareRange(j, first, last)
	return text(fmt.Sprintf(format, j, lo.text, hi.text, step))
}

// irreducible returns blocks that are entered anywhere, and jump to one another while fuel lasts.
func (g *generator) irreducible() *node {
	fuel, labels := g.name("fuel"), []string{g.name("L"), g.name("L"), g.name("L")}[:2+g.IntN(2)]
	parts := []*node{stmt("if # {\ngoto #\n}", g.test(), oneOf(g, labels[1:]...))}
	for i, label := range labels {
		target := oneOf(g, labels...)
		if i == len(labels)-1 {
			target = labels[0]
		}
		again := stmt("if #--; # > 0 && # {\ngoto #\n}", fuel, fuel, g.test(), target)
		parts = append(parts, text("#:\n{\n#}\n#", label, g.inner(), again))
	}
	return stmt("{\n# := #; _ = #\n#}", fuel, maxRounds, fuel, joined(parts, ""))
}
