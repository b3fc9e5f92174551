package program

import (
	"fmt"
	"math/rand/v2"
	"strings"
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
	group        *group // nil in an element kernel

	fuel    int  // statements left, counting those of a function at each call
	work    int  // roughly, the statements that one index has run so far
	mayFail bool // one statement that can fault is still to be placed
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
	pure      bool // no faults, and no calls of what has effects
	together  bool // all threads of the group are here
}

const maxWork = 4000

// New returns the program for a seed.
func New(seed uint64) *Program {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), uses: map[string]int{}}
	g.rounds = 1
	if g.chance(20) {
		g.group = &group{size: oneOf(g, 1, 4, 12, 32, 40), count: 1 + g.IntN(3)}
	}
	faulty := g.chance(35)
	g.declareTypes()
	g.declareTables()
	g.mayFail = faulty && g.group == nil && g.chance(25)
	faulty = faulty && !g.mayFail
	for range g.IntN(4) {
		g.declareFunction()
	}
	g.mayFail = g.mayFail || faulty
	kernel, arguments := g.kernel()
	return &Program{Seed: seed, Uses: g.uses, root: statements(append(g.declarations, kernel)...), arguments: arguments}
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

// when gives a choice its weight only if it applies.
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

// A signature collects the kernel's parameters and the Go expressions for its arguments.
type signature struct{ parameters, arguments []string }

func (s *signature) add(name string, t *typ, argument string) {
	s.parameters, s.arguments = append(s.parameters, name+" "+t.name), append(s.arguments, argument)
}

// parameter adds one that random code may use, which those that other indices write are not.
func (g *generator) parameter(s *signature, v variable, argument string) {
	s.add(v.name, v.typ, argument)
	g.declare(v)
}

func (g *generator) random(t *typ, n int) string {
	return fmt.Sprintf("trial.Random[%s](%d, %d)", t, g.IntN(1000), n)
}

// kernel returns the declaration and the case. The kernel folds all that it computes into h.
func (g *generator) kernel() (*node, string) {
	g.context = context{variables: g.tables, callable: g.functions, rounds: 1, together: g.group != nil}
	g.fuel, g.work = 8+g.IntN(40), 0
	head := g.header()
	var s signature
	s.add("out", sliceOf(hashType), fmt.Sprintf("make([]uint64, %d)", head.units))
	g.inputs(&s)
	width, row := oneOf(g, 1, 1, 3, 4, 6), g.plainType()
	s.add("rows", sliceOf(row), g.random(row, head.units*width))
	own := variable{name: "own", typ: sliceOf(row), length: width}
	opening := []*node{stmt("own := rows[id*# : (id+1)*# : (id+1)*#]; _ = own", width, width, width)}
	if width == 1 {
		own, opening = variable{name: "rows[id]", typ: row}, nil
	}
	g.declare(own)
	if g.group == nil {
		g.exit = "out[id] = h; return"
	}
	if g.chance(20) {
		s.add("total", pointerTo(uint32Type), "new(uint32)")
		opening = append(opening, stmt("defer func() { gpu.AtomicAdd(total, uint32(h)) }()"))
		g.uses["atomic in a buffer"]++
	}
	kernel := text("//kiln:kernel#\nfunc K$(#, #) {\nid, h := #, uint64(0)\n##out[id] = h\n}\n",
		head.directive, head.index, strings.Join(s.parameters, ", "), head.id, statements(opening...), g.block(g.fuel))
	return kernel, fmt.Sprintf("%s, K$, %s)", head.launch, strings.Join(s.arguments, ", "))
}

type header struct {
	directive, index, id, launch string
	units                        int
}

func (g *generator) header() (h header) {
	x, y, z := 1+g.IntN(9), 1+g.IntN(4), 1+g.IntN(2)
	switch rank := oneOf(g, 1, 1, 1, 2, 2, 3); {
	case g.group != nil:
		size, count := g.group.size, g.group.count
		h = header{fmt.Sprint(" group=", size), "t gpu.Thread", "t.Global().X", fmt.Sprintf("trial.Groups(%d, %d", count, size), size * count}
		g.declareRange("t.Local().X", 0, size-1)
		g.declareRange("t.Group().X", 0, count-1)
		g.uses["group kernel"]++
	case rank == 1:
		h = header{"", "i int", "i", fmt.Sprint("trial.Each(", x*y*z), x * y * z}
		g.uses["kernel of rank 1"]++
	case rank == 2:
		h = header{"", "p gpu.XY", fmt.Sprintf("p.Y*%d+p.X", x), fmt.Sprintf("trial.Each(gpu.XY{X: %d, Y: %d}", x, y), x * y}
		g.declareRange("p.X", 0, x-1)
		g.declareRange("p.Y", 0, y-1)
		g.uses["kernel of rank 2"]++
	default:
		h = header{"", "p gpu.XYZ", fmt.Sprintf("(p.Z*%d+p.Y)*%d+p.X", y, x), fmt.Sprintf("trial.Each(gpu.XYZ{X: %d, Y: %d, Z: %d}", x, y, z), x * y * z}
		g.declareRange("p.X", 0, x-1)
		g.declareRange("p.Z", 0, z-1)
		g.uses["kernel of rank 3"]++
	}
	g.declareRange("id", 0, h.units-1)
	return h
}

// inputs adds numbers whose values only the generator knows, other values, and buffers to read.
func (g *generator) inputs(s *signature) {
	n, m := g.IntN(8), g.IntN(13)-4
	g.parameter(s, variable{name: "n", typ: intType, readOnly: true, bounds: &bounds{n, n}}, fmt.Sprint(n))
	g.parameter(s, variable{name: "m", typ: intType, readOnly: true, bounds: &bounds{m, m}}, fmt.Sprint(m))
	far := oneOf(g, 1<<31, 1<<32, -1<<31, -1<<32, 1<<62, 1<<16, 1<<63-4) + g.IntN(7) - 3
	g.parameter(s, variable{name: "far", typ: intType, readOnly: true}, fmt.Sprint(far))
	for range g.IntN(3) {
		t := g.plainType()
		g.parameter(s, variable{name: g.name("a"), typ: t}, g.random(t, 1)+"[0]")
	}
	for range 1 + g.IntN(2) {
		t, n := g.plainType(), oneOf(g, 1+g.IntN(12), 30+g.IntN(200))
		g.parameter(s, variable{name: g.name("in"), typ: sliceOf(t), length: n, readOnly: true}, g.random(t, n))
	}
}
