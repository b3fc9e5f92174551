package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A mark is what a loop leaves for the way back.
type mark struct {
	ends   [][]*ir.Value // if it only adds up
	sums   bool
	entry  *checkpoints // one, with the memory that the loop reads
	rounds *checkpoints
	memos  memos
	count  *ir.Memory // of its rounds
}

func (w *writer) firstValues(l *loop) (carried []*ir.Memory) {
	for _, first := range l.Args {
		carried = append(carried, w.Var(w.value(first)))
	}
	return carried
}

// run writes a loop whose carried values are in the given variables. Before may leave it early.
func (w *writer) run(l *loop, carried []*ir.Memory, repeats bool, before, body func()) {
	w.Loop(func() {
		if before != nil {
			before()
		}
		w.inRound(l, repeats, func() {
			w.enter(l, carried)
			body()
			if before == nil || !repeats {
				w.If(w.value(l.done), w.Break, nil)
			}
			for i, next := range l.next {
				w.Set(carried[i], w.value(next))
			}
		})
	})
}

func (w *writer) enter(l *loop, carried []*ir.Memory) {
	for i, v := range l.carried {
		w.Set(w.variableOf(v), w.Get(carried[i]))
	}
}

// matters reports whether there is anything to do in a loop on the way back.
func (t *tree) matters(l *loop) bool {
	if slices.ContainsFunc(l.Results, t.isActive) {
		return true
	}
	for v := range l.Blocks[0].All() {
		if t.isActive(v) || v.Op == ir.OpBarrier || v.Op.Writes() && t.regions[v.Mem].shadowed {
			return true
		}
	}
	return false
}

func (w *writer) forwardLoop(n *node, marking bool) {
	l := n.loop
	w.Pos = l.Pos
	carried := w.firstValues(l)
	var checkpoint func()
	body := func() { w.forward(l.body.nodes, false) }
	if marking && w.tree.matters(l) {
		m := &mark{}
		w.round.marks[n] = m
		m.ends, m.sums = w.tree.onlyAddsUp(l)
		m.entry = w.entryCheckpoint(l, m.sums)
		if !m.sums {
			m.rounds, m.count = w.roundCheckpoints(l), w.round.fresh(ir.U32)
			m.memos = w.newMemos(l, m.rounds.digitBits)
			body = func() { w.fillingRound(l, m, m.count) }
			checkpoint = func() {
				k := w.Get(m.count)
				w.Pos = l.Pos
				w.Check(w.Lt(k, w.Int(ir.U32, maxRounds)), "a gradient can go back through at most {} rounds of a loop", w.Int(ir.U32, maxRounds))
				w.save(m.rounds, w.slot(m.rounds, k), carried)
				w.Set(m.count, w.Add(k, w.Int(ir.U32, 1)))
			}
		}
	}
	w.run(l, carried, false, checkpoint, body)
}

// fillingRound writes the body of a round that the way back may come to. The counter has been raised for it.
func (w *writer) fillingRound(l *loop, m *mark, counter *ir.Memory) {
	w.useMemos(m.memos, w.Sub(w.Get(counter), w.Int(ir.U32, 1)), false)
	w.forward(l.body.nodes, false)
}

func (w *writer) reverseLoop(n *node) {
	l, m := n.loop, w.round.marks[n]
	if m == nil {
		return
	}
	w.Pos = l.Pos
	w.restore(m.entry, w.Int(ir.U32, 0), nil)
	if m.sums {
		w.reverseSums(l, m.ends)
		return
	}
	adjoints := make([]*ir.Memory, len(l.carried))
	for i, v := range l.carried {
		if w.tree.isActive(v) {
			adjoints[i] = w.Var(w.Int(w.adjointType(v), 0))
		}
	}
	left := w.Var(w.Get(m.count))
	w.Loop(func() {
		w.If(w.Eq(w.Get(left), w.Int(ir.U32, 0)), w.Break, nil)
		w.refill(l, m, w.Get(left))
		w.Set(left, w.Sub(w.Get(left), w.Int(ir.U32, 1)))
		carried := w.resume(l, m, w.Get(left))
		w.inRound(l, true, func() {
			w.useMemos(m.memos, w.Get(left), true)
			w.reverseRound(l, carried, adjoints)
		})
	})
	for i, g := range adjoints {
		if g != nil {
			w.give(l.Args[i], w.termOf(w.Get(g)))
		}
	}
}

// reverseRound turns the adjoints of the values that a round carries out into those of the ones that it carried in.
func (w *writer) reverseRound(l *loop, carried, adjoints []*ir.Memory) {
	w.enter(l, carried)
	for i, g := range adjoints {
		if g != nil {
			w.Set(w.adjointOf(l.next[i], g.Elem), w.Get(g))
		}
	}
	w.both(l.body)
	for i, g := range adjoints {
		if g != nil {
			w.Set(g, w.Get(w.adjointOf(l.carried[i], g.Elem)))
		}
	}
}

// refill makes the checkpoints for the rounds before round k, if later ones have taken their slots.
func (w *writer) refill(l *loop, m *mark, k *ir.Value) {
	distance := w.reach(m.rounds, k)
	w.If(w.And(w.Ne(distance, w.Int(ir.U32, 1)), w.Ne(k, w.Get(m.count))), func() {
		at := w.Var(w.Sub(k, distance))
		carried := w.resume(l, m, w.Get(at))
		stop := func() { w.If(w.Eq(w.Get(at), k), w.Break, nil) }
		// The last of these rounds need not run, unless it has memos to fill.
		runsLast := len(m.memos.rings) > 0
		w.run(l, carried, true, func() {
			if runsLast {
				stop()
			}
			w.save(m.rounds, w.slot(m.rounds, w.Get(at)), carried)
			w.Set(at, w.Add(w.Get(at), w.Int(ir.U32, 1)))
			if !runsLast {
				stop()
			}
		}, func() { w.fillingRound(l, m, at) })
	}, nil)
}

// resume puts memory back as it was at the start of round k, and returns the values that were carried into that.
func (w *writer) resume(l *loop, m *mark, k *ir.Value) []*ir.Memory {
	carried := w.firstValues(l)
	for i, first := range l.Args {
		if step := w.tree.step(l, i); step != nil {
			w.Set(carried[i], w.MulAdd(w.Convert(first.Type, k), w.value(step), w.value(first)))
		}
	}
	w.restore(m.rounds, w.slot(m.rounds, k), carried)
	return carried
}

// step returns what each round adds to a carried integer, if that is always the same.
func (t *tree) step(l *loop, i int) *ir.Value {
	values := slices.Compact(continuedWith(l, i))
	if len(values) != 1 || values[0].Op != ir.OpAdd || values[0].Args[0] != l.carried[i] || values[0].Type != values[0].Type.Scalar() {
		return nil
	}
	if step := values[0].Args[1]; step.Type.IsInt() && !t.blockOf(step).within(l.body) {
		return step
	}
	return nil
}

// touches reports whether a loop has one of the accesses.
func (t *tree) touches(l *loop, accesses []*ir.Value) bool {
	return slices.ContainsFunc(accesses, func(v *ir.Value) bool { return t.home[v].within(l.body) })
}

func (l *loop) hasBarriers() bool { return edit.Contains(l.Blocks[0], ir.OpBarrier) }
