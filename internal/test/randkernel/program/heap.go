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
		choice{"map update", 2, func() *node { return text("counts[uint8(#%4)] += h", number()) }},
		choice{"map deletion", 1, func() *node { return text("delete(counts, uint8(#%4))", number()) }},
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
	return stmt("func() {\ndefer func() {\nif recover() != nil {\nh += 7\n}\n}()\n#h += 9 / (uint64(#) % 2)\n}()", first, g.integer(1))
}
