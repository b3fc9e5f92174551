package translate

import (
	"github.com/gokiln/kiln/internal/frontend/structure"
	"github.com/gokiln/kiln/ir"
)

// A walk emits a graph in its structured form.
type walk struct {
	tree      *structure.Tree
	context   *context
	code      func(node int)
	edge      func(node, succ int) (next int)
	condition func(node int) *ir.Value // whether it goes to its first successor

	reached map[int]bool       // by node
	flags   map[any]*ir.Memory // by flag or selector
	loops   map[int]*loop      // by header
}

func (t *translator) statements(w *walk, list []structure.Stmt) {
	for i := range list {
		if t.abandoned != nil || t.b.Block.Terminator() != nil {
			return
		}
		s := &list[i]
		then, otherwise := func() { t.statements(w, s.Then) }, func() { t.statements(w, s.Else) }
		switch s.Kind {
		case structure.Code:
			w.code(s.Node)
		case structure.Edge:
			w.reached[w.edge(s.Node, s.Succ)] = true
		case structure.Branch:
			if w.tree.Irreducible {
				t.b.If(w.condition(s.Node), t.nested(then), t.nested(otherwise))
			} else {
				t.branch(w.condition(s.Node), then, otherwise)
			}
		case structure.Region:
			if s.Node <= 0 || w.reached[s.Node] || w.tree.Irreducible {
				then()
			}
		case structure.Loop:
			// Where loops have several entries, values get round them without a phi, and so unseen.
			l := lookup(&w.context.loops, s, func() *loop { return &loop{retains: w.tree.Irreducible} })
			if w.loops == nil {
				w.loops = map[int]*loop{}
			}
			w.loops[s.Node] = l
			t.emitLoop(l, then)
		case structure.Break:
			t.b.Break()
		case structure.Set:
			if s.Flag.Tested {
				t.setFlag(w, s.Flag, s.Value)
			}
		case structure.Test:
			t.branch(t.testFlag(w, s.Flag), then, otherwise)
		}
	}
}

func (t *translator) emitLoop(l *loop, body func()) {
	l.outer, l.active, l.reads = t.loop, true, nil
	t.loop = l
	restart := t.reclaim(l)
	t.passingPanics(func() {
		t.b.Loop(t.nested(func() {
			restart()
			body()
		}))
	})
	l.active, t.loop = false, l.outer
}

func (t *translator) flagVariable(w *walk, flag *structure.Flag) *ir.Memory {
	if flag.Selector != nil {
		return lookup(&w.flags, any(flag.Selector), func() *ir.Memory { return t.variable(ir.I32) })
	}
	return lookup(&w.flags, any(flag), func() *ir.Memory { return t.variable(ir.Bool) })
}

func (t *translator) setFlag(w *walk, flag *structure.Flag, set bool) {
	v := t.b.Bool(set)
	if flag.Selector != nil {
		v = t.choose(v, t.b.Int(ir.I32, int64(flag.Number)), t.b.Int(ir.I32, 0))
	}
	t.b.Set(t.flagVariable(w, flag), v)
}

func (t *translator) testFlag(w *walk, flag *structure.Flag) *ir.Value {
	v := t.b.Get(t.flagVariable(w, flag))
	if flag.Selector != nil {
		return t.b.Eq(v, t.b.Int(ir.I32, int64(flag.Number)))
	}
	return v
}
