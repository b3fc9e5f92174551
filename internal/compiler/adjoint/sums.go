package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A loop that only adds up needs no checkpoints. Each term of a sum has the sum's own adjoint, so the rounds can be
// differentiated in the order in which they ran.

// onlyAddsUp reports whether a loop is of that kind. It returns the results that each carried value ends up in.
func (t *tree) onlyAddsUp(l *loop) (ends [][]*ir.Value, ok bool) {
	if l.summary.Has(edit.GroupOps) {
		return nil, false
	}
	users := map[*ir.Value][]*ir.Value{}
	flows := func(to []*ir.Value) {
		for _, v := range to {
			for _, from := range t.sources[v] {
				users[from] = append(users[from], v)
			}
		}
	}
	flows(l.carried)
	flows(l.Results)
	for v := range l.Blocks[0].All() {
		if v.Op.Writes() && t.hasOrder(v) {
			return nil, false
		}
		flows(v.Results)
		for _, inner := range v.Blocks {
			flows(inner.Params)
		}
		for _, arg := range v.Args {
			if t.isActive(v) || v.Op.Writes() && t.regions[v.Mem].shadowed {
				users[arg] = append(users[arg], v)
			}
		}
	}
	ends = make([][]*ir.Value, len(l.carried))
	for i, carried := range l.carried {
		if !t.isActive(carried) {
			continue
		}
		if ends[i], ok = t.followSum(l, i, users); !ok {
			return nil, false
		}
	}
	return ends, true
}

// hasOrder reports whether it matters to the gradient when a store happens.
func (t *tree) hasOrder(store *ir.Value) bool {
	r := t.regions[store.Mem]
	if store.Op == ir.OpAtomicAdd {
		return len(r.loads) > 0 || slices.ContainsFunc(r.stores, func(other *ir.Value) bool { return other.Op != ir.OpAtomicAdd })
	}
	return r.shadowed || len(r.loads) > 0
}

// followSum checks that every value which a carried one leads to holds it exactly once, with a factor of one.
func (t *tree) followSum(l *loop, i int, users map[*ir.Value][]*ir.Value) (ends []*ir.Value, ok bool) {
	carried := l.carried[i]
	members := []*ir.Value{carried}
	isMember := map[*ir.Value]bool{carried: true}
	for n := 0; n < len(members); n++ {
		for _, user := range users[members[n]] {
			if !isMember[user] && (t.isActive(user) || user.Op.Writes()) {
				isMember[user], members = true, append(members, user)
			}
		}
	}
	all := func(values []*ir.Value) bool {
		return !slices.ContainsFunc(values, func(v *ir.Value) bool { return !isMember[v] })
	}
	for _, v := range members {
		switch v.Op {
		case ir.OpAdd:
			ok = isMember[v.Args[0]] != isMember[v.Args[1]]
		case ir.OpSub:
			ok = !isMember[v.Args[1]]
		case ir.OpFMA, ir.OpMaybeFMA:
			ok = !isMember[v.Args[0]] && !isMember[v.Args[1]]
		case ir.OpSelect:
			ok = all(v.Args[1:])
		case ir.OpCarried, ir.OpResult:
			ok = all(t.sources[v])
			if v == carried {
				ok = all(continuedWith(l, i))
			} else if v.Op == ir.OpResult && v.Owner == l.Value {
				ends = append(ends, v)
			}
		default:
			ok = false
		}
		if !ok {
			return nil, false
		}
	}
	return ends, true
}

// continuedWith returns what the continues of a loop give to a carried value.
func continuedWith(l *loop, i int) (values []*ir.Value) {
	for _, exit := range edit.Exits(l.Blocks[0], ir.OpContinue) {
		values = append(values, exit.Args[i])
	}
	return values
}

// reverseSums differentiates a loop that only adds up.
func (w *writer) reverseSums(l *loop, ends [][]*ir.Value) {
	adjoints := make([]*ir.Value, len(l.carried))
	for i, results := range ends {
		for _, result := range results {
			if g, ok := w.take(result); ok {
				adjoints[i] = w.plus(adjoints[i], g)
			}
		}
	}
	w.run(l, w.firstValues(l), true, nil, func() {
		for i, g := range adjoints {
			if g != nil {
				w.Set(w.adjointOf(l.next[i], g.Type), g)
			}
		}
		w.both(l.body)
	})
	for i, g := range adjoints {
		if g != nil {
			w.give(l.Args[i], w.termOf(g))
		}
	}
}
