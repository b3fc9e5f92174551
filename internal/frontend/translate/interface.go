package translate

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// Closures and interface values never change, so their contents need no memory: the object
// remembers the values that it was made from.

// hold makes an object with the given contents.
func (t *translator) hold(contents []value, typeOf func(i int) types.Type) *object {
	obj := t.objectAt(t.nextSite(nil))
	t.live[obj].contents = contents
	if t.initialising != nil {
		// The object may end up in a table, and so outlast this kernel's values.
		obj.held = nil
		for i, v := range contents {
			obj.held = append(obj.held, t.spill(v, t.shape(typeOf(i))).at.to[0].object)
		}
	}
	return obj
}

func (t *translator) content(obj *object, i int, typ types.Type) value {
	if obj.held != nil && obj.permanent {
		return t.load(t.pointTo(obj.held[i]), t.shape(typ))
	}
	if t.live[obj].piece != nil {
		return t.linkedContent(obj, i)
	}
	return t.live[obj].contents[i]
}

func (t *translator) closure(c *ssa.MakeClosure) value {
	bound := make([]value, len(c.Bindings))
	for i, v := range c.Bindings {
		bound[i] = t.value(v)
	}
	obj := t.hold(bound, func(i int) types.Type { return c.Bindings[i].Type() })
	obj.fn = c.Fn.(*ssa.Function)
	return single(t.pointTo(obj))
}

// box makes an interface value. That of a constant exists once, so loops may keep it.
func (t *translator) box(typ types.Type, v value) value {
	s := t.shape(typ)
	if v.at != nil || slices.ContainsFunc(v.words, func(w word) bool { return w.tag != nil || w.v.Op != ir.OpConst }) {
		obj := t.hold([]value{v}, func(int) types.Type { return typ })
		obj.dynamic = typ
		return single(t.pointTo(obj))
	}
	data := make([]byte, s.size)
	for i, l := range s.leaves() {
		for n := range l.typ.Size() {
			data[int(l.offset)+n] = byte(v.words[i].v.Imm >> (8 * n))
		}
	}
	return single(t.pointTo(t.permanentObject(permanentKey{shape: s, text: string(data)}, func(obj *object) {
		held := t.newObject("")
		held.holdText(string(data))
		held.permanent = true
		obj.dynamic, obj.held = typ, []*object{held}
	})))
}

func (t *translator) unbox(obj *object) value { return t.content(obj, 0, obj.dynamic) }

func (t *translator) typeAssert(a *ssa.TypeAssert) value {
	x := t.word(a.X)
	wanted, isInterface := a.AssertedType.Underlying().(*types.Interface)
	if isInterface && t.inSupport() {
		for method := range wanted.Methods() {
			t.implied.Methods[method.Name()] = true
		}
	}
	fits := func(obj *object) bool {
		if isInterface {
			return types.Implements(obj.dynamic, wanted)
		}
		return types.Identical(obj.dynamic, a.AssertedType)
	}
	ok := t.b.Bool(false)
	matching := word{v: x.v, tag: x.tag}
	for _, obj := range t.objectsOf(x) {
		t.refuseRuntimeType(obj, a.AssertedType)
		if fits(obj) {
			ok = t.op(ir.OpOr, ok, t.op(ir.OpEq, x.tag, t.tagOf(obj)))
			matching.to = append(matching.to, target{object: obj})
		} else if !a.CommaOk {
			t.checkAssertion(t.op(ir.OpNe, x.tag, t.tagOf(obj)), a, obj.dynamic)
		}
	}
	if len(matching.to) > 0 && len(matching.to) == len(x.to) {
		ok = t.b.Bool(true)
	}
	result := func() value {
		if isInterface {
			return single(t.reference(matching.v, matching.tag, matching.to))
		}
		return t.dispatch(matching, a.AssertedType, t.unbox)
	}
	if !a.CommaOk {
		t.checkAssertion(t.op(ir.OpNot, t.isNil(x)), a, nil)
		return result()
	}
	m := t.newMerge(a.AssertedType)
	t.branch(ok, func() { t.give(m, result()) }, func() { t.give(m, t.zero(m.shape)) })
	return tuple(t.take(m), scalar(ok))
}

// checkAssertion panics unless ok holds, because the value has that dynamic type, or none.
func (t *translator) checkAssertion(ok *ir.Value, a *ssa.TypeAssert, dynamic types.Type) {
	_, widened := a.X.(*ssa.ChangeInterface)
	known := !widened || len(a.Parent().TypeArgs()) == 0 // go/ssa widens an operand that the type arguments make hopeless
	text := failedAssertion(a, dynamic, func(typ types.Type) string {
		name := t.reflectName(typ)
		known = known && name != ""
		return cmp.Or(name, typeName(typ))
	})
	exact := text
	// Go adds a remark if two types have one name.
	if !known || dynamic != nil && t.reflectName(dynamic) == t.reflectName(a.AssertedType) {
		exact = ""
	}
	t.checkWith(ok, message{text: escape(text)}, exact)
}

func failedAssertion(a *ssa.TypeAssert, dynamic types.Type, name func(types.Type) string) string {
	from, is := name(a.X.Type()), "nil"
	wanted, isInterface := a.AssertedType.Underlying().(*types.Interface)
	switch {
	case dynamic != nil && isInterface:
		missing, _ := types.MissingMethod(dynamic, wanted, true)
		return fmt.Sprintf("interface conversion: %s is not %s: missing method %s", name(dynamic), name(a.AssertedType), missing.Name())
	case dynamic != nil:
		is = name(dynamic)
	case isInterface:
		from = "interface"
	}
	return fmt.Sprintf("interface conversion: %s is %s, not %s", from, is, name(a.AssertedType))
}

// escape keeps text from being read as placeholders in a check or a print.
func escape(text string) string { return strings.ReplaceAll(text, "{", "{{") }
