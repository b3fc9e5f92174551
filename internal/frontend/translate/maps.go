package translate

import (
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A map is a pointer to an instance of the support package's type Map, and its operations are that type's methods.

func (t *translator) mapStruct(typ types.Type) types.Type {
	m := typ.Underlying().(*types.Map)
	instance, _ := types.Instantiate(nil, t.supportType("Map"), []types.Type{m.Key(), m.Elem()}, false) // only validation can fail
	return instance
}

func (t *translator) makeMap(typ types.Type) value {
	ref := t.newVariable(t.mapStruct(typ), "map")
	for _, obj := range t.objectsOf(ref) {
		obj.isMap = true
	}
	return single(ref)
}

// onMap calls a method of a map.
func (t *translator) onMap(m ssa.Value, method string, args ...value) value {
	fn := t.program.SSA.LookupMethod(types.NewPointer(t.mapStruct(m.Type())), t.program.Support.Pkg, method)
	ref := t.word(m)
	if slices.ContainsFunc(ref.to, t.isOpaque) {
		t.refuseOnce("this map belongs to a package variable that may change, and a launch cannot copy a map",
			"make the variable unexported and never write it, or keep its contents in a sorted slice")
		return t.poison(resultType(fn.Signature))
	}
	return t.inline(fn, nil, slices.Concat([]value{single(ref)}, args), nil)
}

func (t *translator) mapLookup(v *ssa.Lookup) value {
	found := t.onMap(v.X, "Get", t.value(v.Index))
	if v.CommaOk {
		return found
	}
	return found.parts[0]
}

func (t *translator) mapUpdate(u *ssa.MapUpdate) {
	t.check(t.op(ir.OpNot, t.isNil(t.word(u.Map))), "assignment to entry in nil map")
	t.onMap(u.Map, "Set", t.value(u.Key), t.value(u.Value))
}

// hash returns a number that is the same for equal values. Parts that would take work to get right count for nothing.
func (t *translator) hash(s *shape, v value) *ir.Value {
	sum := t.b.Int(ir.U64, 0)
	add := func(part *ir.Value) { sum = t.op(ir.OpAdd, t.op(ir.OpMul, sum, t.b.Int(ir.U64, 0x01000193)), part) }
	if s.big() || s.words == 0 {
		return sum
	}
	v = value{words: t.wordsOf(v, s)}
	switch {
	case s.scalar.IsInt():
		return t.convert(ir.U64, v.words[0].v)
	case isString(s.typ):
		return t.callSupport("HashString", v).words[0].v
	}
	for i := range s.count {
		add(t.hash(s.elem, v.elementOf(i, s.elem)))
	}
	for _, f := range s.fields {
		if f.name != "_" {
			add(t.hash(f.shape, t.fieldOf(v, f)))
		}
	}
	return sum
}
