package program

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

type generator struct {
	*rand.Rand
	context
	uses         map[string]int
	names        int
	aggregates   []*typ
	declarations []*node
	tables       []variable
	functions    []*function
	recursion    *function // which a dynamic kernel ends with a call of
	group        *group    // nil in an element kernel
	// A lean kernel is short and has many indices, as those are that get an optimiser's fast paths.
	lean    bool
	dynamic bool // it may use the heap, recursion and recover
	grid    grid

	fuel              int  // statements left, counting those of a function at each call
	work              int  // roughly, the statements that one index has run so far
	mayFail           bool // one statement that can fault is still to be placed
	toRefuse, refused bool // one that no device can run is still to be placed, or has been
}

// A context is what holds inside one block.
type context struct {
	variables []variable
	callable  []*function
	jumps     []string // the statements that leave or repeat something
	exit      string   // the statement that returns, if one may
	level     int      // of nesting
	rounds    int      // how often the block may run
	inLoop    bool
	recursing bool
	inClosure bool
	inKernel  bool // or in one of its closures
	pure      bool // no faults, and no calls of what has effects
	together  bool // all threads of the group are here
}

const maxWork = 4000

// Dynamic is the first of the seeds whose kernels all have both a heap and recursion.
const Dynamic = 1_000_000_000

// New returns the program for a seed.
func New(seed uint64) *Program {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), uses: map[string]int{}}
	g.rounds = 1
	if seed >= Dynamic {
		g.dynamic = true
	} else if g.chance(20) {
		g.group = &group{size: oneOf(g, 1, 4, 12, 32, 40), count: 1 + g.IntN(3)}
	} else {
		g.lean = g.chance(50)
	}
	faulty := g.chance(35)
	g.declareTypes()
	g.declareTables()
	g.mayFail = faulty && g.group == nil && !g.lean && g.chance(25)
	faulty = faulty && !g.mayFail
	for range when(!g.lean, g.IntN(4)) {
		g.declareFunction()
	}
	g.mayFail = g.mayFail || faulty
	g.declareComputedTables()
	g.declareWords()
	g.dynamic = g.dynamic || !g.lean && g.group == nil && g.chance(50)
	if g.dynamic {
		g.declareRecursion()
	}
	g.toRefuse = seed < Dynamic && !g.lean && g.group == nil && g.chance(15)
	kernel, arguments := g.kernel()
	return &Program{Seed: seed, Uses: g.uses, Refusable: g.refused, root: statements(append(g.declarations, kernel)...), arguments: arguments}
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func oneOf[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

// A choice is a construct. Its make returns nil where it does not apply.
type choice struct {
	name   string
	weight int
	make   func() *node
}

// choose needs some choice that always applies.
func (g *generator) choose(choices ...choice) *node {
	total := 0
	for _, c := range choices {
		total += c.weight
	}
	for {
		i := 0
		for left := g.IntN(total); left >= choices[i].weight; i++ {
			left -= choices[i].weight
		}
		if n := choices[i].make(); n != nil {
			g.uses[choices[i].name]++
			return n
		}
	}
}

// when returns a weight or a count if it applies, and otherwise 0.
func when(applies bool, weight int) int {
	if applies {
		return weight
	}
	return 0
}

func (g *generator) declareTables() {
	for range g.IntN(2) {
		table := variable{name: g.name("table") + "$", typ: arrayOf(1+g.IntN(5), g.plainType()), readOnly: true}
		g.tables = append(g.tables, table)
		g.declarations = append(g.declarations, stmt("var # = #", table.name, g.literal(table.typ)))
		g.uses["table"]++
	}
}

// declareComputedTables adds variables whose initialisers read earlier ones, and call the pure functions.
func (g *generator) declareComputedTables() {
	for range g.IntN(3) {
		table := variable{name: g.name("table") + "$", typ: g.plainType(), readOnly: true}
		g.context = context{variables: g.tables, callable: g.functions, rounds: 1, pure: true}
		g.fuel, g.work = 4, 0
		g.declareRange("n", 0, 7)
		g.declare(variable{name: "far", typ: intType, readOnly: true})
		initialiser := text("func(n, far int) # { return # }(#, #)", table.typ, g.expr(table.typ, 3), g.IntN(8), g.Int32())
		g.declarations = append(g.declarations, stmt("var # = #", table.name, initialiser))
		g.tables = append(slices.Clip(g.tables), table)
		g.uses["computed table"]++
	}
}
