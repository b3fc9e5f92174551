package translate

import (
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

func (t *translator) concatenate(x, y value) value {
	a, knownA := t.knownText(x)
	b, knownB := t.knownText(y)
	switch {
	case knownA && knownB && len(a)+len(b) <= maxObjectBytes:
		return t.text(a + b)
	case t.panicking(), t.isUnreadable(x), t.isUnreadable(y):
		return t.postponed(func() message { return t.joinMessages(x, y) }, func() value { return t.joinStrings(x, y) })
	}
	return t.joinStrings(x, y)
}

func (t *translator) joinStrings(x, y value) value {
	first, second := t.bytesOf(x), t.bytesOf(y)
	joined := t.newArray(first.elem, t.op(ir.OpAdd, first.length, second.length), "joined")
	t.copyElements(joined, first)
	t.copyElements(t.from(joined, first.length), second)
	return joined.string()
}

func (t *translator) bytesOf(s value) window {
	return window{s.words[0], s.words[1].v, s.words[1].v, t.shape(types.Typ[types.Byte])}
}

func (t *translator) convertString(c *ssa.Convert, x value) value {
	ofBytes := func(typ types.Type) bool {
		_, ok := typ.Underlying().(*types.Slice)
		return ok && t.elemOf(typ).size == 1
	}
	switch {
	case isString(c.X.Type()) && isString(c.Type()):
		return x
	case hasInfo(c.X.Type(), types.IsInteger):
		encoded := t.callSupport("EncodeRune", scalar(t.convert(ir.I64, x.words[0].v)))
		return value{words: encoded.words[:2]}
	case ofBytes(c.X.Type()) && (onlyCompared(c) || t.constantBytes(x.words[0]) && !x.words[0].aliased()):
		return value{words: x.words[:2]}
	case ofBytes(c.X.Type()):
		return value{words: []word{t.copyOfBytes(c), x.words[1]}}
	case ofBytes(c.Type()):
		start := t.copyOfBytes(c)
		if start.mayName(t.null) { // even an empty string gives a slice that is not nil
			start = t.pick(t.isNil(start), types.Typ[types.UnsafePointer], single(t.text("").words[0]), single(t.withoutNil(start))).words[0]
		}
		return value{words: []word{start, x.words[1], x.words[1]}}
	case isString(c.Type()):
		return value{words: t.callSupport("EncodeRunes", x).words[:2]}
	}
	return t.callSupport("Runes", x)
}

func (t *translator) constantBytes(ref word) bool {
	return !slices.ContainsFunc(t.objectsOf(ref), func(obj *object) bool { return obj.space != ir.Constant })
}

// onlyCompared reports whether a string is used up by comparisons before anything can change the
// bytes that it was converted from, so that it needs no copy of them.
func onlyCompared(c *ssa.Convert) bool {
	users := *c.Referrers()
	if slices.ContainsFunc(users, func(user ssa.Instruction) bool {
		op, ok := user.(*ssa.BinOp)
		return !ok || isString(op.Type())
	}) {
		return false
	}
	// A switch compares in a chain of blocks, each of which has only the last before it.
	for _, user := range users {
		block, end := user.Block(), slices.Index(user.Block().Instrs, user)
		for steps := 0; ; steps++ {
			start := slices.Index(block.Instrs, ssa.Instruction(c))
			if slices.ContainsFunc(block.Instrs[start+1:end], mayWrite) {
				return false
			}
			if start >= 0 {
				break
			}
			if len(block.Preds) != 1 || steps > len(users) {
				return false
			}
			block, end = block.Preds[0], len(block.Preds[0].Instrs)
		}
	}
	return true
}

func mayWrite(instr ssa.Instruction) bool {
	switch instr := instr.(type) {
	case *ssa.Call:
		builtin, ok := instr.Call.Value.(*ssa.Builtin)
		return !ok || builtin.Name() == "copy" || builtin.Name() == "clear"
	case *ssa.Store, *ssa.RunDefers:
		return true
	}
	return false
}

// nextRune is one step of ranging over a string. The iterator is a variable that holds the position.
func (t *translator) nextRune(iter *ssa.Range) value {
	number := t.shape(types.Typ[types.Int])
	text, place := t.value(iter.X), t.word(iter)
	position := t.load(place, number)
	more := t.op(ir.OpLt, position.words[0].v, text.words[1].v)
	r := t.newMerge(types.Typ[types.Rune])
	t.branch(more, func() {
		step := t.callSupport("NextRune", text, position)
		t.give(r, step.parts[0])
		t.store(place, number, step.parts[1])
	}, func() { t.give(r, t.zero(r.shape)) })
	return tuple(scalar(more), position, t.take(r))
}

// pick returns x where cond holds, and otherwise y.
func (t *translator) pick(cond *ir.Value, typ types.Type, x, y value) value {
	m := t.newMerge(typ)
	t.branch(cond, func() { t.give(m, x) }, func() { t.give(m, y) })
	return t.take(m)
}
