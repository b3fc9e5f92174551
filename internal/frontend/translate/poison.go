package translate

import (
	"go/types"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// The translation fails closed. What it cannot translate becomes poison, and poison that is live at
// the end refuses the kernel. So code that keeps quiet about a refusal, to spare the user a second
// message about one mistake, can at worst give a vaguer message. It cannot let a wrong kernel through.
//
// A poisoned scalar is a load that nothing folds. It is live if an effect of the kernel depends on it.
// A poisoned reference names the object "refused". It counts as live from the start, since accesses
// and comparisons are decided on a reference's targets and leave no trace in the IR.

// A poisoning is one value that could not be translated.
type poisoning struct {
	load  *ir.Value // nil for a reference
	cause Refusal
}

const untranslated = "Kiln cannot translate a value that is used here"

// poison stands in for the result of what was refused.
func (t *translator) poison(typ types.Type) value {
	return t.placeholder(typ, func() word { return t.pointTo(t.refused) }, func(scalar ir.Type) *ir.Value {
		return t.poisonScalar(scalar, t.refusal(untranslated, ""))
	})
}

// poisonScalar returns a number that refuses the kernel only if it is used.
func (t *translator) poisonScalar(typ ir.Type, cause Refusal) *ir.Value {
	load := t.b.Get(t.b.Private("poison", typ, 1))
	t.poisonings = append(t.poisonings, poisoning{load, cause})
	return load
}

// notePoisonedReference is called for each new reference to the object "refused".
func (t *translator) notePoisonedReference() {
	if len(t.refusals) == 0 {
		t.poisonings = append(t.poisonings, poisoning{nil, t.refusal(untranslated, "")})
	}
}

// refuseLivePoison is the check at the end, on a finished kernel that nothing else has refused.
func (t *translator) refuseLivePoison() {
	if len(t.poisonings) == 0 {
		return
	}
	edit.RemoveDead(t.b.Kernel)
	live := map[*ir.Value]bool{nil: true}
	for v := range t.b.Kernel.Body.All() {
		live[v] = true
	}
	for _, p := range t.poisonings {
		if !live[p.load] {
			continue
		}
		t.record(p.cause)
		if p.cause.text != nil {
			t.nowWanted = append(t.nowWanted, p.cause.text)
		}
	}
}

// unreachable stands in for a value in code that cannot run, as after a panic. Its references name nothing.
func (t *translator) unreachable(typ types.Type) value {
	return t.placeholder(typ, func() word { return word{v: t.int(0), tag: t.tagOf(t.null)} }, t.zeroScalar)
}

func (t *translator) zeroScalar(typ ir.Type) *ir.Value { return t.b.Kernel.Const(typ, 0) }

// placeholder returns a value that is made of such references and scalars. A big one is "at" such a reference.
func (t *translator) placeholder(typ types.Type, reference func() word, scalar func(ir.Type) *ir.Value) (v value) {
	if parts, ok := typ.(*types.Tuple); ok {
		for part := range parts.Variables() {
			v.parts = append(v.parts, t.placeholder(part.Type(), reference, scalar))
		}
		return v
	}
	s := t.shape(typ)
	if s.big() {
		at := reference()
		return value{at: &at}
	}
	for _, l := range s.leaves() {
		if l.typ == ir.Void {
			v.words = append(v.words, reference())
		} else {
			v.words = append(v.words, word{v: scalar(l.typ)})
		}
	}
	return v
}
