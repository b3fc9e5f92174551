package translate

import (
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/ir"
)

// What recover gives for a failed check is at first one empty value for all, which costs nothing. If the
// kernel turns out to read its text, it is translated again, and each value then has its message and operands.

// exactTexts matches the messages that are word for word those of Go's runtime, after "runtime error: ".
// Others, such as that for comparing uncomparable types, have variants there that a device does not tell apart.
var exactTexts = regexp.MustCompile(`^(index out|slice bounds|makeslice|growslice|negative shift|integer |invalid memory|cannot convert slice|unsafe\.)`)

const nilMapMessage = "assignment to entry in nil map"

// check panics with a run-time error unless ok holds.
func (t *translator) check(ok *ir.Value, text string, operands ...*ir.Value) {
	exact := ""
	if exactTexts.MatchString(text) {
		exact = "runtime error: " + text
	} else if text == nilMapMessage {
		exact = text
	}
	t.checkWith(ok, message{text, operands}, exact)
}

// checkWith is check for a message whose text in Go is exact, or not known if that is "".
func (t *translator) checkWith(ok *ir.Value, m message, exact string) {
	t.panicUnless(ok, m, func() value {
		if exact == "" || !t.readsRuntimeErrors() {
			typ := t.supportType("RuntimeError")
			return t.box(typ, t.zero(t.shape(typ)))
		}
		words, signed := slices.Clone(t.text(exact).words), false
		for i := range maxFaultOperands {
			operand := t.b.Int(ir.U64, 0)
			if i < len(m.operands) {
				operand, signed = t.convert(ir.U64, m.operands[i]), signed || i == 0 && m.operands[0].Type.IsSigned()
			}
			words = append(words, word{v: operand})
		}
		return t.box(t.supportType("WordedError"), value{words: append(words, word{v: t.b.Bool(signed)}, word{v: t.b.Bool(len(m.operands) > 0)})})
	})
}

// readsRuntimeErrors reports whether an earlier attempt found that the kernel reads such a text.
func (t *translator) readsRuntimeErrors() bool {
	for instr := range t.wanted {
		if t.isSupport(instr.Parent()) && instr.Parent().Name() == "Error" {
			return true
		}
	}
	return false
}

// joinWorded makes one interface value of all the worded errors that a recovered value may be, so that each use has their code once.
func (t *translator) joinWorded(recovered word) word {
	typ := t.supportType("WordedError")
	worded := func(x target) bool { return x.dynamic != nil && types.Identical(x.dynamic, typ) }
	errors := word{v: recovered.v, tag: recovered.tag, to: filter(recovered.to, worded)}
	if len(errors.to) < 2 {
		return recovered
	}
	is := t.b.Bool(false)
	for _, x := range errors.to {
		is = t.op(ir.OpOr, is, t.op(ir.OpEq, recovered.tag, t.tagOf(x.object)))
	}
	contents := t.newMerge(typ)
	t.branch(is, func() { t.give(contents, t.dispatch(errors, typ, t.unbox)) }, func() { t.give(contents, t.zero(contents.shape)) })
	joined := t.box(typ, t.take(contents)).words[0]
	others := filter(recovered.to, func(x target) bool { return !worded(x) })
	return word{v: recovered.v, tag: t.choose(is, joined.tag, recovered.tag), to: union(others, joined.to)}
}

// isRuntimeError reports whether an interface value may be a recovered run-time error. Two types
// stand for all of the runtime's, so whatever would tell those apart is refused.
func (t *translator) isRuntimeError(dynamic types.Type) bool {
	return types.Identical(dynamic, t.supportType("RuntimeError")) || types.Identical(dynamic, t.supportType("WordedError"))
}

// refuseRuntimeType refuses to test whether a run-time error has one of the runtime's own types.
func (t *translator) refuseRuntimeType(obj *object, wanted types.Type) {
	if strings.HasPrefix(typeName(wanted), "*runtime.") && t.isRuntimeError(obj.dynamic) {
		t.refuseRuntimeError()
	}
}

func (t *translator) refuseRuntimeError() {
	t.refuse("a kernel cannot tell one run-time error from another", "test for runtime.Error, or for the condition itself")
}
