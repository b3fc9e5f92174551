package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/ir"
)

// A tree is a kernel without jumps. What follows a possible jump is inside a conditional, so a block that starts also ends,
// and going backwards takes only the conditions that held on the way forwards:
//
//	loop i = 0 {                       loop i = 0 {
//		if !(i < n) { break i }            if !(i < n) { result = i; done = true } else {
//		work                                   work
//		continue i + 1                         next = i + 1 }
//	}                                  } until done
//
// Each value and flag is set at most once in a round of its loop, and flags start as false.
type tree struct {
	*activity
	body        *block
	home        map[*ir.Value]*block       // where each value is known, to the block's end
	span        map[*ir.Value]span         // of each access
	assignments map[*ir.Value][]assignment // to each result and flag
	contents    edit.Contents
	uniformity  *uniform.Info
	names       ir.Kernel // numbers the flags, without changing the kernel, which others may be reading
	count       int

	hasBarriers bool
}

// A span is the numbers of the first and last instructions that may run before an access runs again.
type span struct{ start, end int }

type block struct {
	nodes   []*node
	loop    *loop // the innermost around it
	outer   *block
	entered fact // if it is an arm of a conditional
}

type assignment struct {
	block *block
	from  *ir.Value
}

// A node is an instruction, an assignment, a conditional or a loop.
type node struct {
	instruction *ir.Value
	to, from    *ir.Value
	condition   *ir.Value
	arms        [2]*block
	loop        *loop
}

type loop struct {
	*ir.Value
	body    *block
	carried []*ir.Value
	next    []*ir.Value // for each of those
	done    *ir.Value
	outer   *loop
	summary edit.Summary
}

// exits says what the terminators of a block assign to.
type exits struct {
	results  []*ir.Value
	inRound  []*ir.Value // the flags that a break or a continue sets
	inKernel []*ir.Value // the further ones that a return sets
}

func newTree(a *activity) *tree {
	t := &tree{activity: a, body: &block{}, home: map[*ir.Value]*block{}, span: map[*ir.Value]span{}, assignments: map[*ir.Value][]assignment{}, names: *a.kernel}
	t.uniformity = uniform.Analyze(a.kernel)
	t.hasBarriers = edit.Contains(a.kernel.Body, ir.OpBarrier)
	t.fill(t.body, a.kernel.Body.Values, exits{})
	for _, v := range a.kernel.Body.Values {
		t.number(v)
	}
	return t
}

// number gives spans to the accesses in v, which is in no loop.
func (t *tree) number(v *ir.Value) {
	t.count++
	start := t.count
	switch v.Op {
	case ir.OpIf:
		for _, inner := range slices.Concat(v.Blocks[0].Values, v.Blocks[1].Values) {
			t.number(inner)
		}
	case ir.OpLoop:
		t.count++
		for inner := range v.Blocks[0].All() {
			t.span[inner] = span{start, t.count}
		}
	default:
		t.span[v] = span{start, start}
	}
}

// mayFollow reports whether one access can run after another.
func (t *tree) mayFollow(later, earlier *ir.Value) bool {
	return t.span[earlier].start < t.span[later].end
}

func (t *tree) variable(typ ir.Type, in *block) *ir.Value {
	v := t.names.New(ir.Value{Op: ir.OpResult, Type: typ})
	t.home[v] = in
	return v
}

func (t *tree) assign(b *block, to, from []*ir.Value) {
	for i := range to {
		t.assignments[to[i]] = append(t.assignments[to[i]], assignment{b, from[i]})
		b.nodes = append(b.nodes, &node{to: to[i], from: from[i]})
	}
}

func (b *block) branch(condition *ir.Value) *node {
	n := &node{condition: condition}
	for i := range n.arms {
		n.arms[i] = &block{loop: b.loop, outer: b, entered: fact{condition, i == 0}}
	}
	b.nodes = append(b.nodes, n)
	return n
}

func (t *tree) fill(b *block, values []*ir.Value, e exits) {
	raise := func(flags ...*ir.Value) { t.assign(b, flags, slices.Repeat([]*ir.Value{truth}, len(flags))) }
	for _, v := range values {
		switch v.Op {
		case ir.OpYield:
			t.assign(b, e.results, v.Args)
		case ir.OpContinue:
			t.assign(b, b.loop.next, v.Args)
			raise(e.inRound...)
		case ir.OpBreak:
			t.assign(b, b.loop.Results, v.Args)
			raise(b.loop.done)
			raise(e.inRound...)
		case ir.OpReturn:
			raise(e.inRound...)
			raise(e.inKernel...)
		case ir.OpIf, ir.OpLoop:
			b = t.compound(b, v, e)
		case ir.OpPrint:
		default:
			t.home[v] = b
			b.nodes = append(b.nodes, &node{instruction: v})
		}
	}
}

var truth = &ir.Value{Op: ir.OpConst, Type: ir.Bool, Imm: 1, ID: 1 << 30}

// compound adds a conditional or a loop, and returns the block for what follows it.
func (t *tree) compound(b *block, v *ir.Value, e exits) *block {
	for _, result := range v.Results {
		t.home[result] = b
	}
	jumps := func(values ...*ir.Value) bool { return t.contents.Of(values...).Has(edit.Escapes) }
	e.results = v.Results
	// If one arm always jumps and the other never does, the rest belongs in the other.
	stays := slices.IndexFunc(v.Blocks, func(arm *ir.Block) bool { return !jumps(arm.Values...) })
	plain := v.Op == ir.OpIf && stays >= 0 && !edit.Yields(v.Blocks[1-stays])
	var jumped *ir.Value
	if jumps(v) && !plain {
		jumped = t.variable(ir.Bool, b)
		e.inRound = append(slices.Clip(e.inRound), jumped)
	}
	if v.Op == ir.OpLoop {
		t.addLoop(b, v, e)
	} else {
		n := b.branch(v.Args[0])
		t.fill(n.arms[0], v.Blocks[0].Values, e)
		t.fill(n.arms[1], v.Blocks[1].Values, e)
		if plain {
			return n.arms[stays]
		}
	}
	if jumped != nil {
		return b.branch(jumped).arms[1]
	}
	return b
}

func (t *tree) addLoop(b *block, v *ir.Value, e exits) {
	l := &loop{Value: v, carried: v.Blocks[0].Params, outer: b.loop, summary: t.contents.Of(v)}
	l.body = &block{loop: l, outer: b}
	l.done = t.variable(ir.Bool, l.body)
	for _, carried := range l.carried {
		t.home[carried] = l.body
		l.next = append(l.next, t.variable(carried.Type, l.body))
	}
	b.nodes = append(b.nodes, &node{loop: l})
	t.fill(l.body, v.Blocks[0].Values, exits{inKernel: slices.Concat(e.inRound, e.inKernel, []*ir.Value{l.done})})
}

// blockOf returns the block in which a value is known. That of a constant or a parameter is the whole kernel.
func (t *tree) blockOf(v *ir.Value) *block {
	if b := t.home[v]; b != nil {
		return b
	}
	return t.body
}

func (b *block) within(outer *block) bool {
	for b != nil && b != outer {
		b = b.outer
	}
	return b != nil
}

// pastExitTest returns the rest of a loop's body that starts with a test of whether to leave. It is nil for any other block.
func (b *block) pastExitTest() *block {
	if b.loop == nil || b != b.loop.body || len(b.nodes) == 0 {
		return nil
	}
	last := b.nodes[len(b.nodes)-1]
	for i, arm := range last.arms {
		if arm != nil && slices.ContainsFunc(arm.nodes, func(n *node) bool { return n.to == b.loop.done }) {
			return last.arms[1-i]
		}
	}
	return nil
}
