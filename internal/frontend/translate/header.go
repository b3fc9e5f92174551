package translate

import (
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// Older code takes strings and slices apart by casting them to reflect.StringHeader and reflect.SliceHeader.
// Their field Data is a uintptr. Here it is held as an unsafe.Pointer, so that a header has the layout of
// what it describes, and each load and store of the field converts.

func isHeader(typ types.Type) bool {
	named, ok := types.Unalias(typ).(*types.Named)
	if !ok || named.Obj().Pkg() == nil || named.Obj().Pkg().Path() != "reflect" {
		return false
	}
	return named.Obj().Name() == "StringHeader" || named.Obj().Name() == "SliceHeader"
}

// isHeaderData reports whether v is the address of a header's Data.
func isHeaderData(v ssa.Value) bool {
	address, ok := v.(*ssa.FieldAddr)
	return ok && address.Field == 0 && isHeader(address.X.Type().Underlying().(*types.Pointer).Elem())
}

// headerData returns that address, which may only be loaded from and stored to.
func (t *translator) headerData(address *ssa.FieldAddr) value {
	ref := t.notNil(t.word(address.X))
	kept := slices.ContainsFunc(*address.Referrers(), func(use ssa.Instruction) bool {
		store, stores := use.(*ssa.Store)
		_, loads := use.(*ssa.UnOp)
		return !loads && (!stores || store.Val == address)
	})
	if kept || slices.ContainsFunc(t.objectsOf(ref), func(obj *object) bool { return obj.space != ir.Private }) {
		t.refuseHeader()
		return t.poison(address.Type())
	}
	return single(ref)
}

func (t *translator) storeHeaderData(ref, address word) {
	pointer := t.zero(t.shape(pointerType))
	if n, known := address.v.Int(); !known || n != 0 {
		pointer = t.fromAddress(address)
	}
	t.store(ref, t.shape(pointerType), pointer)
}

// changeType refuses to convert between a header and a struct that is declared like one.
func (t *translator) changeType(c *ssa.ChangeType) value {
	from, to := c.X.Type(), c.Type()
	if isPointer(from) && isPointer(to) {
		from, to = t.elemOf(from).typ, t.elemOf(to).typ
	}
	if isHeader(from) != isHeader(to) {
		t.refuseHeader()
		return t.poison(c.Type())
	}
	return t.value(c.X)
}

func (t *translator) refuseHeader() {
	t.refuse("a kernel can only read and set the fields of a local variable's reflect header", "use unsafe.Slice, unsafe.String and their kin")
}
