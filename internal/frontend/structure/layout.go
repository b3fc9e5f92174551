package structure

import "maps"

// A region is the whole graph, or the body of one loop.
type region struct {
	owner  *item // the loop, as an item of the region around it
	header *node
	items  []*item
	end    *item   // where control goes to finish the graph, or one round of the loop
	exits  []*item // what the loop breaks out to
	isExit targets
}

// An item is a node or a loop, in a region that has no cycles when loops count as one item.
type item struct {
	region *region
	node   *node
	loop   *region
	flag   *Flag // set while control is on its way here

	preds     []*item
	dominator *item
	depth     int     // in the tree of dominators
	index     int     // in flow.items
	nested    bool    // it is laid out inside a conditional that follows its dominator's code
	below     *item   // known to lie under the dominator that is being sought for this item
	joins     []*item // what it dominates and is laid out after it
}

func newRegion(owner *item) *region {
	r := &region{owner: owner, isExit: targets{}}
	r.end = &item{region: r, flag: &Flag{}}
	return r
}

// within returns the item of r that holds n, or nil.
func (r *region) within(n *node) *item {
	it := n.item
	for it != nil && it.region != r {
		it = it.region.owner
	}
	return it
}

// resolve returns the item that an edge from inside r to n leads to. A nil n is the exit.
func (r *region) resolve(n *node) *item {
	for ; ; r = r.owner.region {
		if n == r.header {
			return r.end
		}
		if n != nil {
			if it := r.within(n); it != nil {
				return it
			}
		}
	}
}

// link finds each edge's target and each item's dominator.
func (f *flow) link(cuts []cut) {
	for _, n := range f.nodes {
		for _, e := range n.edges {
			if e.deadEnd < 0 {
				e.target = n.item.region.resolve(e.to)
				e.target.preds = append(e.target.preds, e.target.region.within(n))
			}
		}
	}
	for _, c := range cuts {
		f.items[c.to].preds = append(f.items[c.to].preds, f.items[c.from])
	}
	f.nodes[0].item.region.dominate()
}

func (r *region) dominate() {
	for i, it := range r.items {
		if it.loop != nil {
			it.loop.dominate()
		}
		if i == 0 {
			continue
		}
		d := it.preds[0]
		for _, p := range it.preds[1:] {
			for d != p && p.below != it {
				if d.depth > p.depth {
					d = d.dominator
				} else {
					p.below, p = it, p.dominator
				}
			}
		}
		it.dominator, it.depth = d, d.depth+1
		if !it.inArm() {
			d.joins = append(d.joins, it)
		}
	}
}

// inArm reports whether the item is laid out on the one edge that leads to it.
func (it *item) inArm() bool {
	return it != it.region.end && len(it.preds) == 1 && it.preds[0].node != nil
}

func (e *edge) holdsTarget() bool { return e.deadEnd < 0 && e.target.inArm() }

func (it *item) entry() int {
	if it.loop != nil {
		return it.loop.header.id
	}
	return it.node.id
}

func reset(it *item) Stmt { return Stmt{Kind: Set, Flag: it.flag} }

func when(it *item, then ...Stmt) Stmt {
	it.flag.Tested = true
	return Stmt{Kind: Test, Flag: it.flag, Then: then}
}

// maxJoins is how many joins of one item get flags of their own.
const maxJoins = 16

// layOut returns the code of all that it dominates, and where control may be bound when that ends.
func layOut(it *item) (code []Stmt, bound targets) {
	var selector *Selector
	if len(it.joins) > maxJoins {
		selector = &Selector{Flags: len(it.joins)}
	}
	for i, join := range it.joins {
		join.flag.Selector, join.flag.Number = selector, i+1
		code = append(code, reset(join))
	}
	var own []Stmt
	if it.loop != nil {
		own, bound = layOutLoop(it)
	} else {
		own, bound = layOutNode(it.node)
	}
	code = append(code, own...)
	for _, join := range it.joins {
		body, next := layOut(join)
		join.nested = len(bound) > 1
		if join.nested {
			body = []Stmt{{Kind: Region, Node: join.entry(), Then: []Stmt{when(join, body...)}}}
		}
		code = append(code, body...)
		delete(bound, join)
		bound = merge(bound, next)
	}
	return []Stmt{{Kind: Region, Node: it.entry(), Then: code}}, bound
}

func layOutLoop(it *item) (code []Stmt, bound targets) {
	body, _ := layOut(it.loop.items[0])
	code = []Stmt{{Kind: Loop, Node: it.entry(), Then: append([]Stmt{reset(it.loop.end)}, body...)}}
	var further []*item
	for _, exit := range it.loop.exits {
		if exit.region == it.region {
			bound = merge(bound, targets{exit: true})
		} else {
			further = append(further, exit)
		}
	}
	it.region.addExits(further...)
	if len(bound) == 0 && len(further) > 0 {
		return append(code, Stmt{Kind: Break}), nil
	}
	for _, exit := range further {
		code = append(code, when(exit, Stmt{Kind: Break}))
	}
	return code, bound
}

func layOutNode(n *node) (code []Stmt, bound targets) {
	if n.id != Added {
		code = append(code, Stmt{Kind: Code, Node: n.id})
	}
	first, bound := layOutEdge(n, 0)
	if len(n.edges) == 1 {
		return append(code, first...), bound
	}
	second, others := layOutEdge(n, 1)
	branch := Stmt{Kind: Branch, Node: n.id, Then: first, Else: second}
	if n.test != nil {
		branch.Kind, branch.Flag = Test, n.test
	}
	// What follows an arm that breaks or never finishes needs no nesting. This also keeps a
	// barrier after "if bad { panic }" out of a conditional. Its edge stays in the arm, so that a
	// branch known at compile time still tells which side is dead.
	var rest []Stmt
	switch {
	case len(others) == 0 && n.edges[0].holdsTarget():
		branch.Then, rest = first[:len(first)-1], first[len(first)-1:]
		n.edges[0].target.nested = false
	case len(bound) == 0 && n.edges[1].holdsTarget():
		branch.Else, rest = second[:len(second)-1], second[len(second)-1:]
		n.edges[1].target.nested = false
	}
	return append(append(code, branch), rest...), merge(bound, others)
}

func layOutEdge(n *node, succ int) (code []Stmt, bound targets) {
	e, r := n.edges[succ], n.item.region
	if n.id != Added {
		code = append(code, Stmt{Kind: Edge, Node: n.id, Succ: succ})
	}
	code = append(code, e.sets...)
	if e.deadEnd >= 0 {
		return append(code, Stmt{Kind: Code, Node: e.deadEnd}), nil
	}
	if e.holdsTarget() {
		e.target.nested = len(n.edges) > 1
		rest, bound := layOut(e.target)
		return append(code, rest...), bound
	}
	code = append(code, Stmt{Kind: Set, Flag: e.target.flag, Value: true})
	if e.target.region == r {
		return code, targets{e.target: true}
	}
	r.addExits(e.target)
	return append(code, Stmt{Kind: Break}), nil
}

// targets is a set of items.
type targets map[*item]bool

// merge returns the union, in the storage of the larger set.
func merge(a, b targets) targets {
	if len(a) < len(b) {
		a, b = b, a
	}
	maps.Copy(a, b)
	return a
}

func (r *region) addExits(exits ...*item) {
	for _, exit := range exits {
		if !r.isExit[exit] {
			r.exits, r.isExit[exit] = append(r.exits, exit), true
		}
	}
}
