package structure

import "slices"

type node struct {
	id       int   // in the graph, or Added
	test     *Flag // what a dispatch node branches on
	edges    []*edge
	incoming []*edge
	item     *item

	inside     *region // the region whose loops are being found
	order, low int     // Tarjan's numbers; order is 0 until visited, and -1 once placed
}

type edge struct {
	from, to *node // to is nil for Exit, and for a dead end
	deadEnd  int   // a successor that never finishes, or -1
	sets     []Stmt
	target   *item
}

type flow struct {
	nodes       []*node
	items       []*item // each after its dominator, and after the loop that holds it
	irreducible bool
}

func newFlow(g Graph) *flow {
	start := &node{id: Added}
	f := &flow{nodes: []*node{start}}
	known := make([]*node, len(g))
	connect := func(from *node, succ int) {
		e := &edge{from: from, deadEnd: -1}
		from.edges = append(from.edges, e)
		switch {
		case succ == Exit:
		case len(g[succ]) == 0:
			e.deadEnd = succ
		default:
			if known[succ] == nil {
				known[succ] = &node{id: succ}
				f.nodes = append(f.nodes, known[succ])
			}
			e.point(known[succ])
		}
	}
	connect(start, 0)
	for i := 1; i < len(f.nodes); i++ {
		for _, succ := range g[f.nodes[i].id] {
			connect(f.nodes[i], succ)
		}
	}
	return f
}

func (e *edge) point(to *node) {
	e.to = to
	to.incoming = append(to.incoming, e)
}

// findLoops fills r with the given nodes, each cycle among them as one item, in topological order.
func (f *flow) findLoops(r *region, nodes []*node) {
	parts := components(r, nodes)
	for _, part := range slices.Backward(parts) {
		it := &item{region: r, flag: &Flag{}, index: len(f.items)}
		r.items, f.items = append(r.items, it), append(f.items, it)
		n := part[0]
		if len(part) == 1 && (n == r.header || !slices.ContainsFunc(n.edges, func(e *edge) bool { return e.to == n })) {
			it.node, n.item = n, it
			continue
		}
		it.loop = newRegion(it)
		it.loop.header, part = f.singleEntry(it.loop, part)
		f.findLoops(it.loop, part)
	}
}

// components returns the strongly connected parts, last first, ignoring edges to r's header.
func components(r *region, nodes []*node) (parts [][]*node) {
	for _, n := range nodes {
		n.inside, n.order = r, 0
	}
	var stack []*node
	count := 0
	var visit func(n *node)
	visit = func(n *node) {
		count++
		n.order, n.low = count, count
		base := len(stack)
		stack = append(stack, n)
		for _, next := range slices.Backward(successors(n)) {
			if next.inside != r || next == r.header {
				continue
			}
			if next.order == 0 {
				visit(next)
			}
			if next.order > 0 {
				n.low = min(n.low, next.low)
			}
		}
		if n.low == n.order {
			part := slices.Clone(stack[base:])
			for _, m := range part {
				m.order = -1
			}
			parts, stack = append(parts, part), stack[:base]
		}
	}
	if r.header != nil {
		visit(r.header)
	} else {
		visit(nodes[0])
	}
	return parts
}

func successors(n *node) (succs []*node) {
	for _, e := range n.edges {
		if e.to != nil {
			succs = append(succs, e.to)
		}
	}
	return succs
}

// singleEntry returns the loop's header and nodes, after adding a dispatch if it has several entries.
func (f *flow) singleEntry(loop *region, part []*node) (*node, []*node) {
	for _, n := range part {
		n.inside = loop
	}
	var entries []*node
	for _, n := range part {
		if slices.ContainsFunc(n.incoming, func(e *edge) bool { return e.from.inside != loop }) {
			entries = append(entries, n)
		}
	}
	if len(entries) == 1 {
		return entries[0], part
	}
	f.irreducible = true
	var diverted []*edge
	// dispatch builds a binary tree of tests, and makes each edge set the flags on its entry's path.
	var dispatch func(entries []*node, path []Stmt) *node
	dispatch = func(entries []*node, path []Stmt) *node {
		if len(entries) == 1 {
			entry := entries[0]
			for _, e := range entry.incoming {
				e.sets = append(e.sets, path...)
			}
			diverted, entry.incoming = append(diverted, entry.incoming...), nil
			return entry
		}
		n := &node{id: Added, test: &Flag{Tested: true}}
		part, f.nodes = append(part, n), append(f.nodes, n)
		half := len(entries) / 2
		for i, side := range [][]*node{entries[:half], entries[half:]} {
			e := &edge{from: n, deadEnd: -1}
			e.point(dispatch(side, append(slices.Clip(path), Stmt{Kind: Set, Flag: n.test, Value: i == 0})))
			n.edges = append(n.edges, e)
		}
		return n
	}
	header := dispatch(entries, nil)
	for _, e := range diverted {
		e.point(header)
	}
	return header, part
}
