package verify

import "github.com/gokiln/kiln/llvm"

// A flow is the control-flow graph of a function, with its dominator tree.
type flow struct {
	index map[*llvm.Block]int32
	nodes []flowNode
}

type flowNode struct {
	succs, preds []int32 // one entry for each edge
	// The dominator tree numbers a block's descendants from enter to just before enter+size.
	// An unreachable block has size 0.
	enter, size int32
}

// newFlow requires that each block of f has a terminator whose targets are in f.
func newFlow(f *llvm.Function, index map[*llvm.Block]int32) flow {
	g := flow{index, make([]flowNode, len(f.Blocks))}
	for i, b := range f.Blocks {
		for next := range b.Terminator().Successors() {
			g.nodes[i].succs = append(g.nodes[i].succs, index[next])
			g.nodes[index[next]].preds = append(g.nodes[index[next]].preds, int32(i))
		}
	}
	g.nodes[0].size = 1
	if len(g.nodes) > 1 {
		g.buildDominators()
	}
	return g
}

// A visit is a reachable block. Its other fields are numbers in depth-first order.
type visit struct {
	block                             int32
	parent, semi, ancestor, best, dom int32
}

// buildDominators uses Lengauer and Tarjan's semidominators, and then finds each immediate
// dominator as a nearest common ancestor.
func (g *flow) buildDominators() {
	visits, number := g.depthFirst()
	var path []int32
	for w := int32(len(visits)) - 1; w > 0; w-- {
		for _, pred := range g.nodes[visits[w].block].preds {
			u := number[pred] - 1
			if u > w {
				for path = path[:0]; visits[u].ancestor > w; u = visits[u].ancestor {
					path = append(path, u)
				}
				for i := len(path) - 1; i >= 0; i-- {
					child := &visits[path[i]]
					child.best, child.ancestor, u = min(child.best, visits[u].best), visits[u].ancestor, path[i]
				}
				u = visits[u].best
			}
			if u >= 0 {
				visits[w].semi = min(visits[w].semi, u)
			}
		}
		visits[w].best = visits[w].semi
	}
	for w := 1; w < len(visits); w++ {
		for visits[w].dom > visits[w].semi {
			visits[w].dom = visits[visits[w].dom].dom
		}
		g.nodes[visits[w].block].size = 1
	}
	g.numberTree(visits)
}

// depthFirst returns the reachable blocks in order, and each block's place there, from 1.
func (g *flow) depthFirst() (visits []visit, number []int32) {
	number = make([]int32, len(g.nodes))
	for stack := []visit{{}}; len(stack) > 0; {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if number[next.block] != 0 {
			continue
		}
		next.semi, next.ancestor, next.dom = next.parent, next.parent, next.parent
		visits = append(visits, next)
		number[next.block] = int32(len(visits))
		for _, succ := range g.nodes[next.block].succs {
			stack = append(stack, visit{block: succ, parent: int32(len(visits)) - 1})
		}
	}
	return visits, number
}

func (g *flow) numberTree(visits []visit) {
	for w := len(visits) - 1; w > 0; w-- {
		g.nodes[visits[visits[w].dom].block].size += g.nodes[visits[w].block].size
	}
	used := make([]int32, len(visits))
	for w := 1; w < len(visits); w++ {
		dom, node := visits[w].dom, &g.nodes[visits[w].block]
		node.enter = g.nodes[visits[dom].block].enter + 1 + used[dom]
		used[dom] += node.size
	}
}

func (g *flow) reachable(b int32) bool { return g.nodes[b].size > 0 }

// dominates reports whether every path from the entry to b passes through a.
func (g *flow) dominates(a, b int32) bool {
	above, below := &g.nodes[a], &g.nodes[b]
	return below.size == 0 || above.enter <= below.enter && below.enter < above.enter+above.size
}

// edgeDominates reports whether every path from the entry to b takes the one edge from, to.
func (g *flow) edgeDominates(from, to, b int32) bool {
	if !g.reachable(b) {
		return true
	}
	edges := 0
	for _, pred := range g.nodes[to].preds {
		if pred == from {
			edges++
		} else if !g.dominates(to, pred) {
			return false
		}
	}
	return edges == 1 && g.dominates(to, b)
}
