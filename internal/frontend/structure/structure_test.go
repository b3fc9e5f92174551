package structure

import (
	"math/rand/v2"
	"slices"
	"testing"
)

const maxSteps = 200

// choose favours the last successor in a large graph, so that walks get far down a ladder.
func choose(g Graph, n int, choices *rand.Rand) int {
	successors, oddsOfLast := g[n], 1+len(g)/8
	return min(choices.IntN(1+(len(successors)-1)*oddsOfLast), len(successors)-1)
}

// walk follows the graph itself, and returns the nodes that it passes.
func walk(g Graph, choices *rand.Rand) (trace []int) {
	for n := 0; n != Exit && len(trace) < maxSteps; {
		trace = append(trace, n)
		if len(g[n]) == 0 {
			break
		}
		n = g[n][choose(g, n, choices)]
	}
	return trace
}

type machine struct {
	t         *testing.T
	g         Graph
	choices   *rand.Rand
	flags     map[*Flag]bool
	selectors map[*Selector]int
	chosen    int
	next      int // where the last edge led
	trace     []int
	stopped   bool
}

// run reports whether the statements ended in a break.
func (m *machine) run(code []Stmt) bool {
	for _, s := range code {
		if m.stopped {
			return true
		}
		var inner []Stmt
		switch s.Kind {
		case Code:
			if m.next != s.Node {
				m.t.Fatalf("%v: node %d runs after an edge to %d", m.g, s.Node, m.next)
			}
			m.trace = append(m.trace, s.Node)
			m.stopped = len(m.g[s.Node]) == 0 || len(m.trace) == maxSteps
			if !m.stopped {
				m.chosen = choose(m.g, s.Node, m.choices)
			}
		case Edge:
			m.next = m.g[s.Node][s.Succ]
		case Branch:
			inner = [][]Stmt{s.Then, s.Else}[m.chosen]
		case Region:
			inner = s.Then
		case Loop:
			for !m.run(s.Then) {
			}
		case Break:
			return true
		case Set:
			if s.Flag.Tested {
				m.flags[s.Flag], m.selectors[s.Flag.Selector] = s.Value, 0
			}
			if s.Flag.Tested && s.Value {
				m.selectors[s.Flag.Selector] = s.Flag.Number
			}
		case Test:
			set, ok := m.flags[s.Flag]
			if !ok {
				m.t.Fatalf("%v: a flag is tested before it is set", m.g)
			}
			if s.Flag.Selector != nil {
				set = m.selectors[s.Flag.Selector] == s.Flag.Number
			}
			inner = s.Else
			if set {
				inner = s.Then
			}
		}
		if m.run(inner) {
			return true
		}
	}
	return false
}

func comparePaths(t *testing.T, g Graph, tree *Tree, seeds uint64) {
	for seed := range seeds {
		m := &machine{t: t, g: g, choices: rand.New(rand.NewPCG(seed, 0)), flags: map[*Flag]bool{}, selectors: map[*Selector]int{}}
		m.run(tree.Body)
		if want := walk(g, rand.New(rand.NewPCG(seed, 0))); !slices.Equal(m.trace, want) {
			t.Fatalf("%v: ran %v, want %v", g, m.trace, want)
		}
	}
}

func TestRandomGraphsKeepTheirPaths(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	irreducible := 0
	for range 5000 {
		g := make(Graph, 1+random.IntN(24))
		for n := range g {
			for range []int{0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2}[random.IntN(12)] {
				g[n] = append(g[n], random.IntN(len(g)+1)-1)
			}
		}
		tree := Build(g)
		if tree.Irreducible {
			irreducible++
		}
		comparePaths(t, g, tree, 6)
	}
	if irreducible < 500 {
		t.Errorf("only %d graphs were irreducible", irreducible)
	}
}

func count(code []Stmt, kind Kind) (n int) {
	for _, s := range code {
		if s.Kind == kind {
			n++
		}
		n += count(s.Then, kind) + count(s.Else, kind)
	}
	return n
}

func TestStructuredGraphsNeedNoFlags(t *testing.T) {
	for name, g := range map[string]Graph{
		"if-else":         {{1, 2}, {3}, {3}, {Exit}},
		"loop with break": {{1}, {2, 4}, {4, 3}, {1}, {Exit}},
		"panic guard":     {{3, 1}, {3, 2}, {Exit}, {}},
	} {
		if n := count(Build(g).Body, Test); n != 0 {
			t.Errorf("%s: %d flags are tested", name, n)
		}
	}
}

// ladder returns a graph whose even nodes are the tests and whose odd ones are the cases' bodies.
// The last node follows the ladder, and next says where each body goes.
func ladder(rungs int, next func(body, after int) []int) (g Graph) {
	for i := range rungs {
		g = append(g, []int{2*i + 1, 2*i + 2}, next(2*i+1, 2*rungs))
	}
	return append(g, []int{Exit})
}

func TestLaddersStayShallow(t *testing.T) {
	for name, next := range map[string]func(body, after int) []int{
		"cases":         func(_, after int) []int { return []int{after} },
		"fallthrough":   func(body, after int) []int { return []int{min(body+2, after)} },
		"early returns": func(body, _ int) []int { return []int{Exit, body + 1} },
		"in a loop":     func(_, after int) []int { return []int{after, 0} },
	} {
		for _, rungs := range []int{17, 78, 10_000} {
			g := ladder(rungs, next)
			tree := Build(g)
			if d := depth(tree.Body); d > 2*maxRungs {
				t.Errorf("%s: %d rungs nest %d deep", name, rungs, d)
			}
			comparePaths(t, g, tree, 20)
		}
	}
}

func TestRandomLaddersKeepTheirPaths(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		g := ladder(17+random.IntN(60), func(body, after int) (next []int) {
			for range 1 + random.IntN(2) {
				next = append(next, []int{after, after, Exit, 0, body + 1, min(body+2, after), random.IntN(after)}[random.IntN(7)])
			}
			return next
		})
		comparePaths(t, g, Build(g), 10)
	}
}

func TestDeeplyNestedStatementsAreCutToo(t *testing.T) {
	const levels = 200
	g := make(Graph, 2*levels+1) // node n tests, and its two paths meet in node 2*levels - n
	for n := range levels {
		g[n], g[levels+n] = []int{2*levels - n, n + 1}, []int{levels + n + 1}
	}
	g[2*levels] = []int{Exit}
	tree := Build(g)
	if d := depth(tree.Body); d > maxDepth {
		t.Errorf("the code nests %d deep", d)
	}
	comparePaths(t, g, tree, 20)
}
