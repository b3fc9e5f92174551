package program

import "fmt"

type group struct{ size, count int }

// groupStatement returns one that all threads run together. Each holds the barriers that it
// needs, and none depends on the size of subgroups.
func (g *generator) groupStatement() *node {
	size, shared, result := g.group.size, g.name("shared"), variable{name: g.name("v")}
	exchange := func(t, memory *typ, write, read *node) *node {
		result.typ = t
		g.declare(result)
		return stmt("# := gpu.Shared[#](t)\n#\nt.Barrier()\n# := #; _ = #\nt.Barrier()", shared, memory, write, result.name, read, result.name)
	}
	t := oneOf(g, atomicTypes...)
	nests := g.level < maxLevel-1 && g.fuel > 0
	return g.choose(
		choice{"exchange through shared memory", 4, func() *node {
			t := g.plainType()
			write := text("if # { #[t.Local().X] = # }", g.test(), shared, g.expr(t, 2))
			return exchange(t, arrayOf(size, t), write, text("#[#]", shared, g.index(size, 2)))
		}},
		choice{"atomic in shared memory", 2, func() *node {
			write := text("gpu.Atomic#(&#[#], #)", oneOf(g, "Add", "Min", "Max", "Or", "Xor"), shared, g.index(3, 1), g.expr(t, 2))
			return exchange(t, arrayOf(3, t), write, text("#[#]", shared, g.index(3, 1)))
		}},
		choice{"subgroup reduction", 2, func() *node {
			op := oneOf(g, [2]string{"Sum", "Add"}, [2]string{"Min", "Min"}, [2]string{"Max", "Max"})
			write := text("if s := gpu.Subgroup#(t, #); t.Lane() == 0 { gpu.Atomic#(#, s) }", op[0], g.expr(t, 2), op[1], shared)
			return exchange(t, t, write, text("*#", shared))
		}},
		choice{"subgroup shuffle", when(size > 1, 1), func() *node {
			t := g.plainType()
			return g.define(t, text("gpu.SubgroupShuffle(t, #, t.Lane()^#)", g.expr(t, 2), 1+g.IntN(3)), false)
		}},
		choice{"uniform value", 1, func() *node {
			t := g.plainType()
			return g.define(t, text("gpu.Uniform(t, #)", g.expr(t, 2)), false)
		}},
		choice{"barriers in a condition", when(nests, 2), func() *node {
			test := oneOf(g, text("n > m"), text("t.Group().X != 1"), text("gpu.Uniform(t, #)", g.test()))
			return stmt("if # {\n#}", test, g.block(3))
		}},
		choice{"barriers in a loop", when(nests && g.rounds < 10, 3), func() *node {
			defer func(outer context) { g.context = outer }(g.context)
			j, limit := g.name("j"), oneOf(g, text("n % 4"), text("t.Group().X + 1"), text("gpu.Uniform(t, int(#) & 3)", g.integer(1)))
			g.rounds, g.inLoop = g.rounds*3, true
			g.declareRange(j, 0, 2)
			return stmt(fmt.Sprintf("for %s := range # {\n_ = %[1]s\n#}", j), limit, g.block(3))
		}},
	)
}
