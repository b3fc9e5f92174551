package translate

import (
	"go/types"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// Package unique keeps one copy of each value, so that handles can be compared as pointers. Threads cannot share
// such a set. Here each handle points to a copy of its own, and two are equal if the values are.

func isHandle(typ types.Type) bool {
	named, ok := types.Unalias(typ).(*types.Named)
	return ok && named.Obj().Name() == "Handle" && named.Obj().Pkg().Path() == "unique"
}

func (t *translator) unique(fn *ssa.Function, args []value) (value, bool) {
	switch fn.Object().Name() {
	case "Make":
		typ := fn.Signature.Params().At(0).Type()
		ref := t.newVariable(typ, "unique")
		t.store(ref, t.shape(typ), args[0])
		return single(ref), true
	case "Value":
		return t.load(t.notNil(t.wordsOf(args[0], t.shape(fn.Signature.Recv().Type()))[0]), t.shape(resultType(fn.Signature))), true
	}
	return value{}, false
}

func (t *translator) equalHandles(handle *shape, x, y word) *ir.Value {
	s := t.elemOf(handle.fields[0].typ)
	return t.sameOrElse(x, y, func(x, y word) *ir.Value { return t.equal(s, t.load(x, s), t.load(y, s)) })
}
