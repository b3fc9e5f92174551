package structure

import (
	"math/rand/v2"
	"slices"
	"testing"
)

const maxSteps = 200

// walk follows the graph itself, and returns the nodes that it passes.
func walk(g Graph, choices *rand.Rand) (trace []int) {
	for n := 0; n != Exit && len(trace) < maxSteps; {
		trace = append(trace, n)
		if len(g[n]) == 0 {
			break
		}
		n = g[n][choices.IntN(len(g[n]))]
	}
	return trace
}

type machine struct {
	t       *testing.T
	g       Graph
	choices *rand.Rand
	flags   map[*Flag]bool
	chosen  int
	next    int // where the last edge led
	trace   []int
	stopped bool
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
				m.chosen = m.choices.IntN(len(m.g[s.Node]))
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
				m.flags[s.Flag] = s.Value
			}
		case Test:
			set, ok := m.flags[s.Flag]
			if !ok {
				m.t.Fatalf("%v: a flag is tested before it is set", m.g)
			}
			if inner = s.Else; set {
				inner = s.Then
			}
		}
		if m.run(inner) {
			return true
		}
	}
	return false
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
		for seed := range uint64(6) {
			m := &machine{t: t, g: g, choices: rand.New(rand.NewPCG(seed, 0)), flags: map[*Flag]bool{}}
			m.run(tree.Body)
			if want := walk(g, rand.New(rand.NewPCG(seed, 0))); !slices.Equal(m.trace, want) {
				t.Fatalf("%v: ran %v, want %v", g, m.trace, want)
			}
		}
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
