package opt

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// RelaxAtomics drops the ordering of atomic operations where no thread can observe it: if none
// looks at what one gave, or if there is only one and nothing that it could publish comes before it.
func RelaxAtomics(k *ir.Kernel) {
	var contents edit.Contents
	if !contents.Of(k.Body.Values...).Has(edit.Atomics) {
		return
	}
	uses := edit.Uses(k)
	var atomics []*ir.Value
	observed, accessed, publishes := false, false, false
	for v := range k.Body.All() {
		switch {
		case v.Op.Atomic():
			atomics = append(atomics, v)
			observed = observed || uses.Get(v) > 0
			publishes = publishes || accessed
			accessed = true
		case v.Op == ir.OpLoop:
			publishes = publishes || contents.Of(v).Has(edit.Atomics)
		case edit.Accesses(v):
			accessed = accessed || v.Mem.Space == ir.Shared || v.Mem.Space == ir.Buffer && !v.Mem.ReadOnly
		}
	}
	if observed && publishes {
		return
	}
	for _, v := range atomics {
		v.Imm = ir.Relaxed
	}
}
