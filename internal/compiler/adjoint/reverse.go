package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// backward is a block on the way back.
type backward struct {
	block *block // nil for what surrounds the whole of the source's code
	round *round
	outer *backward
	terms map[*ir.Value][]term // of the adjoints of its own instructions
	sums  []*sum               // to add to shadows at its start
}

// A term is a part of an adjoint. It counts only where its condition holds, so that a value which the loss does not depend on
// gives no NaN, even if its own slope is infinite. A chain of products keeps one condition, which is applied once, at its end.
type term struct {
	value, where *ir.Value
	masked       bool // the value is zero elsewhere
}

// termOf returns the term for an adjoint.
func (w *writer) termOf(adjoint *ir.Value) term {
	return term{adjoint, w.Ne(adjoint, w.Int(adjoint.Type, 0)), true}
}

// plus returns total, which may be nil, with a term added.
func (w *writer) plus(total *ir.Value, t term) *ir.Value {
	sum := w.add(total, t.value)
	switch {
	case t.masked:
		return sum
	case total == nil:
		total = w.Int(sum.Type, 0)
	}
	return w.Select(t.where, sum, total)
}

func (w *writer) add(total, x *ir.Value) *ir.Value {
	switch {
	case total == nil:
		return x
	case x.Op == ir.OpMul:
		return w.Op(ir.OpMaybeFMA, x.Args[0], x.Args[1], total)
	}
	return w.Add(total, x)
}

func (w *writer) mask(t term) *ir.Value { return w.plus(nil, t) }

func (w *writer) adjointType(v *ir.Value) ir.Type {
	return Wide(w.tree.state(v).float).Vector(v.Type.Lanes())
}

// give adds a term to a value's adjoint.
func (w *writer) give(v *ir.Value, t term) {
	switch {
	case !w.tree.isActive(v) || w.adjointType(v) != t.value.Type: // they differ only where the derivative is lost
	case w.tree.home[v] == w.backward.block && v.Op != ir.OpResult && v.Op != ir.OpCarried:
		w.backward.terms[v] = append(w.backward.terms[v], t)
	default:
		variable := w.adjointOf(v, t.value.Type)
		w.Set(variable, w.plus(w.Get(variable), t))
	}
}

func (w *writer) adjointOf(v *ir.Value, t ir.Type) *ir.Memory {
	r := w.roundOf(w.tree.blockOf(v).loop)
	if r.adjoints[v] == nil {
		r.adjoints[v] = r.emptySum(t)
	}
	return r.adjoints[v]
}

// take returns a value's adjoint, once all its uses have given theirs. It is false if none has.
func (w *writer) take(v *ir.Value) (term, bool) {
	var merged []term
	if variable := w.roundOf(w.tree.blockOf(v).loop).adjoints[v]; variable != nil {
		merged = append(merged, w.termOf(w.Get(variable)))
	}
	for _, t := range w.backward.terms[v] {
		if i := slices.IndexFunc(merged, func(other term) bool { return other.where == t.where }); i >= 0 {
			merged[i] = term{w.add(merged[i].value, t.value), t.where, merged[i].masked && t.masked}
		} else {
			merged = append(merged, t)
		}
	}
	switch len(merged) {
	case 0:
		return term{}, false
	case 1:
		return merged[0], true
	}
	var total *ir.Value
	for _, t := range merged {
		total = w.plus(total, t)
	}
	return w.termOf(total), true
}

// inBlock writes the way back through a block.
func (w *writer) inBlock(b *block, contents func()) {
	w.backward = &backward{block: b, round: w.round, outer: w.backward, terms: map[*ir.Value][]term{}}
	contents()
	for _, s := range w.backward.sums {
		w.flush(s)
	}
	w.backward = w.backward.outer
}

// both writes the way forward through a block, and then back. A conditional at its end has both ways in each arm.
func (w *writer) both(b *block) {
	w.inBlock(b, func() {
		nodes := b.nodes
		if last := len(nodes) - 1; last >= 0 && nodes[last].condition != nil {
			n := nodes[last]
			nodes = nodes[:last]
			w.forward(nodes, true)
			w.If(w.value(n.condition), func() { w.both(n.arms[0]) }, func() { w.both(n.arms[1]) })
		} else {
			w.forward(nodes, true)
		}
		w.reverse(nodes)
	})
}

func (w *writer) reverse(nodes []*node) {
	arm := func(b *block) func() { return func() { w.inBlock(b, func() { w.reverse(b.nodes) }) } }
	for _, n := range slices.Backward(nodes) {
		switch {
		case n.instruction != nil:
			w.reverseInstruction(n.instruction)
		case n.loop != nil:
			w.reverseLoop(n)
		case n.condition != nil:
			w.If(w.value(n.condition), arm(n.arms[0]), arm(n.arms[1]))
		default:
			if g, ok := w.take(n.to); ok {
				w.give(n.from, g)
			}
		}
	}
}

func (w *writer) reverseInstruction(v *ir.Value) {
	w.Pos = v.Pos
	switch {
	case v.Op == ir.OpBarrier:
		w.reverseBarrier()
	case v.Op == ir.OpStore, v.Op == ir.OpAtomicAdd:
		w.reverseStore(v)
	case !w.tree.isActive(v):
	default:
		g, ok := w.take(v)
		switch {
		case !ok:
		case v.Op == ir.OpLoad:
			w.reverseLoad(v, w.mask(g))
		case v.Op.GroupWide() || v.Op.SubgroupWide():
			w.give(v.Args[0], w.termOf(w.acrossThreads(v, w.mask(g))))
		default:
			w.differentiate(v, g)
		}
	}
}
