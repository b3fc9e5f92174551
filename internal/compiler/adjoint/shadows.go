package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/ir"
)

// shadowOf returns where the adjoint of one lane of an access is.
func (w *writer) shadowOf(access *ir.Value, lane int) place {
	r := w.tree.regions[access.Mem]
	spread := w.spreadOf(r)
	return w.placeIn(w.shadow(r), spread, access).plus(int64(lane*edit.Accessed(access).Scalar().Size()) * spread)
}

// reverseStore gives the adjoint of a place to the value that was stored or added there.
func (w *writer) reverseStore(store *ir.Value) {
	r, stored := w.tree.regions[store.Mem], store.Args[1]
	if !r.shadowed {
		return
	}
	if w.tree.isActive(stored) {
		lanes := make([]*ir.Value, stored.Type.Lanes())
		for i := range lanes {
			lanes[i] = w.adjointAt(store, i)
		}
		w.give(stored, w.termOf(w.fromLanes(lanes)))
	}
	// An array's bytes may be used again for another type, and a buffer's integers have no adjoints.
	mayHoldFloats := r.first.Space != ir.Buffer || r.punned || r.words != ir.Void || r.held[stored.Type.Scalar()].float != ir.Void || stored.Type.IsFloat()
	if store.Op != ir.OpStore || !mayHoldFloats || w.leavesAlone(r) {
		return
	}
	spread := w.spreadOf(r)
	word := arith.Unsigned(min(int64(stored.Type.Scalar().Size())*spread, 8))
	if stored.Type.IsFloat() && Wide(stored.Type).Bits() == word.Bits() {
		word = Wide(stored.Type).Scalar()
	}
	for at := int64(0); at < int64(stored.Type.Size())*spread; at += int64(word.Size()) {
		w.store(w.shadowOf(store, 0).plus(at), w.Int(word, 0))
	}
}

// adjointAt returns the adjoint of one lane of the place that a store writes. Where threads agree on the place, they
// may all store one value, such as their sum. Then only the first to come takes its adjoint.
func (w *writer) adjointAt(store *ir.Value, lane int) *ir.Value {
	t, at := w.adjointType(store.Args[1]).Scalar(), w.shadowOf(store, lane)
	if !w.tree.isCommonStore(store) {
		return w.load(t, at)
	}
	word := t.Unsigned()
	taken := w.access(ir.OpAtomicSwap, word, at, w.Int(word, 0))
	taken.Imm = ir.Relaxed
	return w.Bitcast(t, taken)
}

func (t *tree) isCommonStore(v *ir.Value) bool {
	return v.Op == ir.OpStore && v.Mem.Space != ir.Private && t.uniformity.Value(v.Args[0]) != uniform.Thread
}

func (w *writer) leavesAlone(r *region) bool { return w.readsOnly && r.first.Space == ir.Buffer }

// A sum gathers the adjoints of all loads from one place, so that the shadow is added to once.
type sum struct {
	load  *ir.Value
	total *ir.Memory
}

func samePlace(a, b *ir.Value) bool {
	return a.Mem == b.Mem && a.Args[0] == b.Args[0] && a.Scale == b.Scale && a.Offset == b.Offset && a.Type == b.Type
}

func (w *writer) reverseLoad(load, g *ir.Value) {
	r := w.tree.regions[load.Mem]
	if !r.shadowed {
		return
	}
	if len(r.stores) > 0 {
		w.addToShadow(load, g)
		return
	}
	home := w.homeOfSum(load)
	i := slices.IndexFunc(home.sums, func(s *sum) bool { return samePlace(s.load, load) })
	if i < 0 {
		i = len(home.sums)
		home.sums = append(home.sums, &sum{load, home.round.emptySum(g.Type)})
	}
	total := home.sums[i].total
	w.Set(total, w.Add(w.Get(total), g))
}

// homeOfSum returns the block at whose start the adjoint of a load is added to a shadow that nothing reads.
// That can wait until the index is about to be forgotten.
func (w *writer) homeOfSum(load *ir.Value) *backward {
	known := w.tree.home[load.Args[0]]
	if w.tree.regions[load.Mem].first.Space == ir.Private {
		known = w.tree.blockOf(load.Args[0])
	}
	home, inner := w.backward, w.backward
	for home.block != known {
		home, inner = home.outer, home
	}
	// The round that only finds the loop to be over loads nothing. Leaving it out keeps the test at the loop's top.
	if known != nil && inner.block == known.pastExitTest() {
		return inner
	}
	return home
}

func (w *writer) flush(s *sum) {
	w.Pos = s.load.Pos
	w.addToShadow(s.load, w.Get(s.total))
}

func (w *writer) addToShadow(load, g *ir.Value) {
	if w.divert != nil && load.Mem.Space == ir.Buffer {
		w.divert(load, g)
	} else {
		w.scatter(load, g)
	}
}

// scatter leaves the shadow alone where g is zero, since the load may then never have run, and its index be out of range.
func (w *writer) scatter(load, g *ir.Value) {
	alone := w.tree.isAlone(load)
	for i := range g.Type.Lanes() {
		at, part := w.shadowOf(load, i), w.lane(g, i)
		add := func() { w.store(at, w.Add(w.load(part.Type, at), part)) }
		switch {
		case !alone:
			w.addAtomically(at, part)
		case len(w.tree.regions[load.Mem].stores) > 0 || w.backward.block == w.tree.home[load]:
			add()
		default:
			w.If(w.Ne(part, w.Int(part.Type, 0)), add, nil)
		}
	}
}

// addAtomically writes an addition that combineSums will finish.
func (w *writer) addAtomically(at place, x *ir.Value) {
	w.access(ir.OpAtomicAdd, x.Type, at, x).Imm = ir.Relaxed
}

// isAlone reports whether no other thread can add to the adjoint of what a load reads.
func (t *tree) isAlone(load *ir.Value) bool {
	r, index := t.regions[load.Mem], load.Args[0]
	if load.Mem.Space == ir.Private {
		return true
	}
	// All loads must stay within one element of a size that they agree on.
	differs := func(other *ir.Value) bool {
		return t.isActive(other) && (other.Mem != load.Mem || other.Args[0] != index || other.Scale != load.Scale ||
			other.Offset < 0 || other.Offset+int64(other.Type.Size()) > other.Scale)
	}
	if slices.ContainsFunc(r.loads, differs) {
		return false
	}
	if index.Op == ir.OpIndex && t.kernel.Rank == 1 {
		return true
	}
	// Two threads that stored to one index would race. So an index that is stored to is one thread's own, unless there are barriers.
	if load.Mem.Space != ir.Buffer || t.uniformity.Value(index) != uniform.Thread || t.hasBarriers {
		return false
	}
	return !slices.ContainsFunc(r.loads, func(other *ir.Value) bool { return t.isActive(other) && !t.isStoredTo(index, t.home[other]) })
}

// isStoredTo reports whether a thread that runs a block is sure to store to a buffer at an index.
func (t *tree) isStoredTo(index *ir.Value, b *block) bool {
	stores := func(n *node) bool {
		v := n.instruction
		return v != nil && v.Op == ir.OpStore && v.Mem.Space == ir.Buffer && v.Args[0] == index
	}
	for ; b != nil; b = b.outer {
		if slices.ContainsFunc(b.nodes, stores) {
			return true
		}
	}
	return false
}
