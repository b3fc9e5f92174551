// Package structure turns any control-flow graph into nested conditionals and loops whose only
// jump is a break from the innermost loop. No code is copied, apart from nodes that never finish.
//
// Strongly connected parts become loops; one with several entries first gets a single entry that
// dispatches on flags. What is left at each level has no cycles, and is laid out along its
// dominator tree: a node with one predecessor goes in that predecessor's arm, and a join goes after
// its dominator. Where control may be passing by on its way elsewhere, a flag guards the join.
// Long ladders of conditions are cut up, so that their depth grows only as the logarithm.
package structure

// A Graph lists the successors of each node, and starts at node 0. A node has two if it branches.
// One with none never finishes, as after a panic.
type Graph [][]int

// Exit is the successor of a node that ends the graph's run.
const Exit = -1

// A Kind says what a statement does.
type Kind uint8

// The kinds of statement.
const (
	Code   Kind = iota // run Node
	Edge               // Node goes to its successor number Succ
	Branch             // run Then if Node chose its first successor, and otherwise Else
	Region             // run Then, which does nothing unless an edge has led to Node
	Loop               // repeat Then; Node is its entry
	Break
	Set  // give Flag the Value
	Test // run Then if Flag is set, and otherwise Else
)

// Added is the Node of a region or loop that starts with a dispatch, not with a node of the graph.
const Added = -2

// A Stmt is one statement of the structured form.
type Stmt struct {
	Kind       Kind
	Node, Succ int
	Flag       *Flag
	Value      bool
	Then, Else []Stmt
}

// A Flag is a boolean variable.
type Flag struct {
	Tested bool // if not, setting it can be skipped
	// Of flags with one Selector at most one is set, so they may share an integer that holds its Number, or 0.
	Selector *Selector
	Number   int
}

// A Selector stands for the flags of a node's joins, if those are many. Separate variables would each
// have to be carried along every path, which takes space that grows as the square.
type Selector struct{ Flags int }

// A Tree is the structured form of a graph.
type Tree struct {
	Body []Stmt
	// Irreducible means that a loop has several entries. Only then can a node's code come
	// before every edge that leads to it.
	Irreducible bool
}

// Build returns the structured form of the part of g that node 0 reaches.
func Build(g Graph) *Tree {
	f, tree := build(g, nil)
	if cuts := f.findCuts(false); len(cuts) > 0 {
		_, tree = build(g, cuts)
	}
	if depth(tree.Body) > maxDepth {
		_, tree = build(g, f.findCuts(true))
	}
	return tree
}

func build(g Graph, cuts []cut) (*flow, *Tree) {
	f := newFlow(g)
	top := newRegion(nil)
	f.findLoops(top, f.nodes)
	f.link(cuts)
	body, _ := layOut(top.items[0])
	return f, &Tree{Body: append([]Stmt{reset(top.end)}, body...), Irreducible: f.irreducible}
}
