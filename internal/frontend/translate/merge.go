package translate

import (
	"go/types"

	"github.com/gokiln/kiln/ir"
)

// A merge is a place where values from several paths meet: a phi, a function's result, or the
// arms of a dispatch. Each path gives its value, and the code after them takes it.
type merge struct {
	parts []*merge // for a tuple
	shape *shape

	given     int
	first     value
	variables []mergedWord
	memory    *word // for a big value

	// A value that comes round a loop is taken before every path has given one.
	carried bool
	site    site
}

type mergedWord struct {
	v, tag *ir.Memory
	agreed word // v and tag are nil where the paths differ
}

func (t *translator) newMerge(typ types.Type) *merge {
	parts, ok := typ.(*types.Tuple)
	if !ok {
		return &merge{shape: t.shape(typ)}
	}
	m := &merge{}
	for part := range parts.Variables() {
		m.parts = append(m.parts, t.newMerge(part.Type()))
	}
	return m
}

// prepare declares the merge's storage.
func (t *translator) prepare(m *merge) {
	switch {
	case m.memory != nil || m.variables != nil:
	case m.shape.big():
		obj := t.allocate(m.shape, "")
		ref := t.pointTo(obj)
		m.memory, obj.frozen = &ref, !m.carried
		t.lifeOf(obj).anywhere = !m.carried
	default:
		for _, l := range m.shape.leaves() {
			if l.typ == ir.Void {
				m.variables = append(m.variables, mergedWord{v: t.variable(ir.I64), tag: t.variable(ir.U32)})
			} else {
				m.variables = append(m.variables, mergedWord{v: t.variable(l.typ)})
			}
		}
	}
}

func (t *translator) cellOf(m *merge, word int) *cell {
	key := m.site
	key.serial = word
	return lookup(&t.frame.context.cells, key, fresh[cell])
}

func (t *translator) give(m *merge, v value) {
	if m.shape == nil {
		for i, part := range m.parts {
			t.give(part, v.parts[i])
		}
		return
	}
	t.prepare(m)
	m.given++
	if m.given == 1 {
		m.first = v
	}
	if m.memory != nil {
		t.store(*m.memory, m.shape, v)
		return
	}
	for i, w := range t.wordsOf(v, m.shape) {
		merged := &m.variables[i]
		t.b.Set(merged.v, w.v)
		if w.tag != nil {
			t.b.Set(merged.tag, w.tag)
		}
		if m.carried && len(w.to) > 0 {
			t.add(t.cellOf(m, i), w.to)
		}
		if m.given == 1 {
			merged.agreed = w
			continue
		}
		if merged.agreed.v != w.v {
			merged.agreed.v = nil
		}
		if merged.agreed.tag != w.tag {
			merged.agreed.tag = nil
		}
		merged.agreed.to = union(merged.agreed.to, w.to)
	}
}

func (t *translator) take(m *merge) (v value) {
	switch {
	case m.shape == nil:
		for _, part := range m.parts {
			v.parts = append(v.parts, t.take(part))
		}
		return v
	case m.carried:
		t.prepare(m)
	case m.given == 0:
		return t.unreachable(m.shape.typ)
	case m.given == 1:
		return m.first
	}
	if m.memory != nil {
		return t.load(*m.memory, m.shape)
	}
	for i, merged := range m.variables {
		w := word{v: merged.agreed.v, tag: merged.agreed.tag, to: merged.agreed.to}
		if m.carried {
			w = word{}
		}
		if w.v == nil {
			w.v = t.b.Get(merged.v)
		}
		if m.carried && (merged.tag != nil || m.shape.typ.Underlying() == types.Typ[types.Uintptr]) {
			w.to = t.targetsIn(t.cellOf(m, i))
		}
		if merged.tag != nil && w.tag == nil {
			w = t.restore(t.reference(w.v, t.b.Get(merged.tag), w.to), t.int(0), 0)
		}
		v.words = append(v.words, w)
	}
	return v
}
