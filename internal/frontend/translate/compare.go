package translate

import (
	"go/types"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

func (t *translator) order(op ir.Op, typ types.Type, x, y value) *ir.Value {
	if isString(typ) {
		return t.op(op, t.callSupport("CompareStrings", x, y).words[0].v, t.int(0))
	}
	return t.op(op, x.words[0].v, y.words[0].v)
}

func (t *translator) equalOperands(op *ssa.BinOp, x, y value) *ir.Value {
	if c, ok := op.Y.(*ssa.Const); ok && c.IsNil() {
		return t.isNil(x.words[0])
	}
	if c, ok := op.X.(*ssa.Const); ok && c.IsNil() {
		return t.isNil(y.words[0])
	}
	return t.equal(t.shape(op.X.Type()), x, y)
}

func (t *translator) equal(s *shape, x, y value) *ir.Value {
	same := t.b.Bool(true)
	if s.big() {
		result := t.variable(ir.Bool)
		t.b.Set(result, same)
		t.inPieces(s, []word{*x.at, *y.at}, func(piece *shape, refs []word) {
			t.b.Set(result, t.equalIf(t.b.Get(result), piece, value{at: &refs[0]}, value{at: &refs[1]}))
		})
		return t.b.Get(result)
	}
	if s.words == 0 {
		return same
	}
	x, y = value{words: t.wordsOf(x, s)}, value{words: t.wordsOf(y, s)}
	switch {
	case s.scalar != ir.Void:
		return t.op(ir.OpEq, x.words[0].v, y.words[0].v)
	case isString(s.typ):
		return t.equalStrings(x, y)
	case types.IsInterface(s.typ):
		return t.equalInterfaces(x.words[0], y.words[0])
	case isHandle(s.typ):
		return t.equalHandles(s, x.words[0], y.words[0])
	case s.elem == nil && s.fields == nil:
		t.refuseMixedAddresses(x.words[0], y.words[0])
		if inConstant(x.words[0]) && inConstant(y.words[0]) {
			t.identify(x.words[0], y.words[0])
		}
		t.forceCopies(x.words[0])
		t.forceCopies(y.words[0])
		return t.op(ir.OpEq, t.address(x.words[0]), t.address(y.words[0]))
	}
	for i := range s.count {
		same = t.equalIf(same, s.elem, x.elementOf(i, s.elem), y.elementOf(i, s.elem))
	}
	for _, f := range s.fields {
		if f.name != "_" {
			same = t.equalIf(same, f.shape, t.fieldOf(x, f), t.fieldOf(y, f))
		}
	}
	return same
}

// equalIf returns so && x == y. It stops early where Go's doing so shows: comparing interfaces can panic.
func (t *translator) equalIf(so *ir.Value, s *shape, x, y value) *ir.Value {
	if s.references == 0 {
		return t.op(ir.OpAnd, so, t.equal(s, x, y))
	}
	return t.both(so, func() *ir.Value { return t.equal(s, x, y) })
}

func (t *translator) both(first *ir.Value, second func() *ir.Value) *ir.Value {
	m := t.newMerge(types.Typ[types.Bool])
	t.branch(first, func() { t.give(m, scalar(second())) }, func() { t.give(m, scalar(t.b.Bool(false))) })
	return t.take(m).words[0].v
}

func (v value) elementOf(i int64, elem *shape) value {
	return value{words: v.words[i*elem.words : (i+1)*elem.words]}
}

func (t *translator) equalStrings(x, y value) *ir.Value {
	a, knownA := t.knownText(x)
	b, knownB := t.knownText(y)
	switch {
	case knownA && knownB:
		return t.b.Bool(a == b)
	case knownA && a == "", knownB && b == "":
		return t.op(ir.OpEq, x.words[1].v, y.words[1].v)
	}
	return t.callSupport("EqualStrings", x, y).words[0].v
}

func (t *translator) equalInterfaces(x, y word) *ir.Value {
	return t.bySameType(x, y, func(a, b *object) *ir.Value {
		if !types.Comparable(a.dynamic) {
			t.check(t.b.Bool(false), escape("comparing uncomparable type "+typeName(a.dynamic)))
			return t.b.Bool(false)
		}
		return t.equalContents(a, b, a.dynamic)
	})
}
