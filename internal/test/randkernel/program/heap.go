package program

// A kernel that uses the heap has the variables list, chain and counts, and a budget that bounds its allocations.

const (
	heapVariables = "list, chain, counts, budget := []uint64(nil), (*link)(nil), map[uint8]uint64{}, 6; _, _, _, _ = list, chain, counts, budget"
	heapDigest    = "h = mix(h, digest(list, chain, counts))"
)

func (g *generator) heapStatement() *node {
	number := func() *node { return text("uint64(#)", g.integer(1)) }
	statement := g.choose(
		choice{"append", 3, func() *node { return text("list = append(list, #, h)", number()) }},
		choice{"make", 2, func() *node {
			return text("made := make([]uint64, #%7); copy(made, list); list = made[:len(made):len(made)]", number())
		}},
		choice{"linked node", 2, func() *node { return text("chain = &link{chain, #}", number()) }},
		choice{"nested interface values", 1, func() *node {
			return text("var all any = h; for range uint8(#)%4 { all = nested{all, #} }; h += unnest(all)", g.integer(1), number())
		}},
		choice{"map update", 2, func() *node { return text("counts[uint8(#%4)] += h", number()) }},
		choice{"map deletion", 1, func() *node { return text("delete(counts, uint8(#%4))", number()) }},
		choice{"allocation in deferred calls", 1, func() *node {
			return text("func() { for range uint8(#)%3 { defer func() { chain = &link{chain, h}; h++ }() } }()", g.integer(1))
		}},
		choice{"panics in deferred calls", 1, func() *node {
			return text("func() { defer func() { recover() }(); for range uint8(#)%3 { defer func() { h += 9 / (h % 3) }() }; h /= # % 2 }()", g.integer(1), number())
		}},
		choice{"formatted text", 1, func() *node { return text(`word = substring(fmt.Sprintf("%3x%s", #, word), 0, 12)`, g.integer(1)) }},
		choice{"joined strings", 2, func() *node { return text("word = substring(# + #, 0, 12)", g.str(1), g.str(1)) }},
	)
	return stmt("if budget > 0 {\nbudget--\n#\n}", statement)
}

// recursive returns a closure that calls itself round random statements, and a call of it.
func (g *generator) recursive() *node {
	defer func(outer context) { g.context = outer }(g.context)
	name, depth, start := g.name("f"), g.name("d"), g.integer(1)
	// Nothing in it faults, since a device cannot list every level of the calls.
	g.jumps, g.exit, g.together, g.pure, g.inClosure, g.inLoop = nil, "", false, true, true, true
	g.rounds, g.recursing = g.rounds*8, true
	g.level++
	g.declareRange(depth, 1, 3)
	again := func() *node { return stmt("h = mix(h, #(#-1))", name, depth) }
	body := statements(g.block(1), again(), g.block(1), oneOf(g, again(), stmt("h++")))
	return stmt("{\nvar # func(int) uint64\n# = func(# int) uint64 {\nif # == 0 {\nreturn 1\n}\n#return #\n}\nh ^= #(int(uint8(#) % 4))\n}",
		name, name, depth, depth, body, oneOf(g, text("#(#-1)", name, depth), text("h + uint64(#)", depth)), name, start)
}

// recovered returns a closure that may panic half way, and recovers.
func (g *generator) recovered() *node {
	defer func(outer context) { g.context = outer }(g.context)
	g.jumps, g.exit, g.together, g.inClosure, g.inLoop = nil, "", false, true, true
	mayFail := g.mayFail
	g.mayFail = true
	first := g.block(2)
	g.mayFail = mayFail
	more := oneOf(g, stmt("h++"), stmt("defer func() { h += 9 / (h % 3) }()"))
	return stmt("func() {\ndefer func() {\nif recover() != nil {\nh += 7\n}\n}()\n##h += 9 / (uint64(#) % 2)\n}()", more, first, g.integer(1))
}

// declareRecursion adds two functions that call each other round random statements. They hand some
// parameters down unchanged, lend a variable to the next level, and link one node for each on the heap.
func (g *generator) declareRecursion() {
	f := &function{name: g.name("f") + "$", parameters: []*typ{g.plainType(), g.scalarType()}}
	g.recursion = f
	names := []string{f.name, g.name("f") + "$"}[:1+g.IntN(2)]
	for i, name := range names {
		g.context = context{variables: g.tables, callable: g.functions, rounds: 8, pure: true, inLoop: true, level: 1}
		g.fuel, g.work = 1+g.IntN(4), 0
		g.declareRange("n", 0, 7)
		g.declare(variable{name: "far", typ: intType, readOnly: true})
		g.declareRange("depth", 1, 3)
		g.declare(variable{name: "a", typ: f.parameters[0], readOnly: g.chance(70)})
		g.declare(variable{name: "b", typ: f.parameters[1]})
		call := func(callee string) *node {
			a := oneOf(g, text("a"), text("a"), g.operand(f.parameters[0], 1))
			return text("#(depth-1, #, #, #, chain, n, far)", callee, a, g.operand(f.parameters[1], 1), oneOf(g, "&mine", "&mine", "lent"))
		}
		next := names[(i+1)%len(names)]
		body := statements(g.block(1), stmt("*chain = &link{*chain, h}"), stmt("h = mix(h, #)", call(next)), g.block(1), stmt("lent[depth%3] += mine[0] + h"))
		end := oneOf(g, call(oneOf(g, names...)), text("mine[1] + #", call(next)), text("h + mine[2]"))
		g.declarations = append(g.declarations, stmt("func #(depth int, a #, b #, lent *[3]uint64, chain **link, n, far int) (h uint64) {\n"+
			"if depth == 0 {\nlent[0]++\nreturn lent[1] + #\n}\nmine := *lent\n#return #\n}",
			name, f.parameters[0], f.parameters[1], g.digest(text("a"), f.parameters[0]), body, end))
	}
	g.uses["declared recursion"]++
}

// descend returns a call of those.
func (g *generator) descend() *node {
	f := g.recursion
	return stmt("{\nlent := [3]uint64{h}\nh = #(int(uint8(#)%4), #, #, &lent, &chain, n, far)\nh += lent[0] + lent[1]*3 + lent[2]*5\n}",
		f.name, g.integer(1), g.operand(f.parameters[0], 1), g.operand(f.parameters[1], 1))
}
