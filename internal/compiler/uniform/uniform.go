// Package uniform finds which values are the same in all threads of a group or all lanes of a
// subgroup, and which instructions they all reach together.
//
// It expects variables to be SSA values already. A failed check is not a way out of the kernel
// here: lowering keeps a failed thread in step with the others.
package uniform

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A Level says how many threads are known to agree.
type Level uint8

// The levels, from the fewest threads to the most.
const (
	Thread Level = iota
	Subgroup
	Group
)

// A node is a value, a private array, or a point in the control flow. Its level is the lowest of
// its own and those of the nodes that lead to it. Node 0 stands for none.
type node struct {
	level  Level
	cause  int32     // the node that gave it its level
	branch *ir.Value // for the point just inside a conditional
	// The edges that leave it form a list, in the order in which they were made. Edge 0 stands for none.
	first, last int32
}

type edge struct{ to, next int32 }

// Info is what is known of a kernel.
type Info struct {
	kernel    *ir.Kernel
	fallbacks map[*ir.Block]bool
	values    int // nodes 1 to values are the values with IDs from 0
	nodes     []node
	edges     []edge
	reach     edit.Table[int32]
	heads     map[*ir.Value]int32
	arrays    map[*ir.Memory]int32
}

// Analyze studies a kernel. The result says nothing of values that are made later.
func Analyze(k *ir.Kernel) *Info { return AnalyzeVariants(k, nil) }

// AnalyzeVariants is Analyze for an optimised kernel. A fallback gives the same results as the
// other arm of its conditional, so it does not matter which of them a thread takes.
func AnalyzeVariants(k *ir.Kernel, fallbacks map[*ir.Block]bool) *Info {
	n := k.NumValues()
	info := &Info{
		kernel:    k,
		fallbacks: fallbacks,
		values:    n,
		nodes:     make([]node, 1+n, 1+n+n/8),
		edges:     make([]edge, 1, 1+n),
		reach:     edit.NewTable[int32](k),
		heads:     map[*ir.Value]int32{},
		arrays:    map[*ir.Memory]int32{},
	}
	for i := range info.nodes {
		info.nodes[i].level = Group
	}
	edit.Flows(k, func(from, to *ir.Value) { info.link(id(from), id(to)) })
	info.block(k.Body, info.join())
	info.propagate()
	return info
}

// Value returns how many of the threads that compute v together get the same value.
func (info *Info) Value(v *ir.Value) Level {
	if v.ID >= info.values {
		return Thread
	}
	return info.nodes[id(v)].level
}

// Reach returns how many threads reach an instruction together.
func (info *Info) Reach(v *ir.Value) Level { return info.nodes[info.reach.Get(v)].level }

// Rounds returns how many threads start each iteration of a loop together.
func (info *Info) Rounds(loop *ir.Value) Level { return info.nodes[info.heads[loop]].level }

func id(v *ir.Value) int32 { return int32(v.ID + 1) }

//go:noinline
func (info *Info) link(from, to int32) {
	if from == 0 {
		return
	}
	n, added := &info.nodes[from], int32(len(info.edges))
	info.edges = append(info.edges, edge{to: to})
	if n.first == 0 {
		n.first = added
	} else {
		info.edges[n.last].next = added
	}
	n.last = added
}

//go:noinline
func (info *Info) join(from ...int32) int32 {
	to := int32(len(info.nodes))
	info.nodes = append(info.nodes, node{level: Group})
	for _, n := range from {
		info.link(n, to)
	}
	return to
}

// either is like join, for nodes that may be absent and that get no further edges.
func (info *Info) either(a, b int32) int32 {
	if a == 0 || b == 0 {
		return a + b
	}
	return info.join(a, b)
}

// exits holds the points where some code leaves by each kind of terminator.
type exits struct{ breaks, continues, returns int32 }

func (info *Info) merge(a, b exits) exits {
	return exits{info.either(a.breaks, b.breaks), info.either(a.continues, b.continues), info.either(a.returns, b.returns)}
}

func (info *Info) block(block *ir.Block, at int32) (out exits) {
	for _, v := range block.Values {
		info.reach.Set(v, at)
		var left exits
		switch v.Op {
		case ir.OpIf:
			left = info.conditional(v, at)
		case ir.OpLoop:
			left = info.loop(v, at)
		case ir.OpBreak:
			left.breaks = at
		case ir.OpContinue:
			left.continues = at
		case ir.OpReturn:
			left.returns = at
		default:
			info.instruction(v, at)
		}
		if left != (exits{}) {
			out = info.merge(out, left)
			at = info.join(at, left.breaks, left.continues, left.returns)
		}
	}
	return out
}

func (info *Info) conditional(v *ir.Value, at int32) exits {
	branch := info.join()
	if !info.fallbacks[v.Blocks[0]] && !info.fallbacks[v.Blocks[1]] {
		info.link(id(v.Args[0]), branch)
	}
	info.nodes[branch].branch = v
	if edit.Yields(v.Blocks[0]) && edit.Yields(v.Blocks[1]) {
		for _, result := range v.Results {
			info.link(branch, id(result))
		}
	}
	inside := info.join(at, branch)
	return info.merge(info.block(v.Blocks[0], inside), info.block(v.Blocks[1], inside))
}

func (info *Info) loop(v *ir.Value, at int32) exits {
	body := v.Blocks[0]
	head := info.join(at)
	info.heads[v] = head
	left := info.block(body, head)
	// Threads that continue meet again at the head. Those that left are missed there.
	if left.continues != 0 {
		info.link(left.breaks, head)
		info.link(left.returns, head)
	}
	for _, result := range v.Results {
		info.link(left.breaks, id(result))
	}
	continues := edit.Exits(body, ir.OpContinue)
	for _, c := range continues {
		for i, carried := range body.Params {
			if c.Args[i] != continues[0].Args[i] {
				info.link(left.continues, id(carried))
			}
		}
	}
	return exits{returns: left.returns}
}

func (info *Info) instruction(v *ir.Value, at int32) {
	own, args := &info.nodes[id(v)].level, v.Args
	switch {
	case v.Op == ir.OpLocal && info.kernel.Group[v.Imm] == 1, v.Op == ir.OpTarget && v.Intrinsic.Uniform():
	case v.Op == ir.OpIndex, v.Op == ir.OpLocal, v.Op == ir.OpLane, v.Op == ir.OpSubgroupPrefixSum, v.Op == ir.OpTarget, v.Op.Atomic():
		*own = Thread
	case v.Op == ir.OpSubgroupShuffle:
		*own, args = Subgroup, args[1:]
	case v.Op == ir.OpSubgroup, v.Op.SubgroupWide():
		*own, args = Subgroup, nil
	case v.Op == ir.OpUniform:
		args = nil
	case edit.Accesses(v) && v.Mem.Space == ir.Private:
		array, ok := info.arrays[v.Mem]
		if !ok {
			array = info.join()
			info.arrays[v.Mem] = array
		}
		if v.Op == ir.OpLoad {
			info.link(array, id(v))
		} else {
			info.link(id(v), array)
			info.link(at, array)
		}
	}
	for _, arg := range args {
		info.link(id(arg), id(v))
	}
}

// propagate lowers each node at most once, by starting from the lowest level.
func (info *Info) propagate() {
	for level := Thread; level < Group; level++ {
		var queue []int32
		for i := range info.nodes {
			if info.nodes[i].level == level {
				queue = append(queue, int32(i))
			}
		}
		for ; len(queue) > 0; queue = queue[1:] {
			for e := info.nodes[queue[0]].first; e != 0; e = info.edges[e].next {
				to := info.edges[e].to
				if n := &info.nodes[to]; n.level > level {
					n.level, n.cause = level, queue[0]
					queue = append(queue, to)
				}
			}
		}
	}
}
