package translate

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A device has no run-time types. But the translation knows each type that an interface value may hold,
// so the everyday uses of reflection become a switch over those, with plain code in each arm.

var boolType = types.Typ[types.Bool]

// reflection emits the functions without a body that the substitutes in package source declare.
func (t *translator) reflection(name string, args []value) (value, bool) {
	switch name {
	case "kilnComparable":
		return t.dispatch(args[0].words[0], boolType, func(obj *object) value {
			return scalar(t.b.Bool(types.Comparable(obj.dynamic)))
		}), true
	case "kilnSameType":
		return scalar(t.bySameType(args[0].words[0], args[1].words[0], func(_, _ *object) *ir.Value { return t.b.Bool(true) })), true
	case "kilnSize":
		return t.sizeOfEncoding(args[0].words[0]), true
	case "kilnGive":
		return t.giveNumbers(args[0].words[0], args[1].words[0]), true
	case "kilnTake":
		return t.takeNumbers(args[0].words[0], args[1].words[0]), true
	case "kilnLength":
		return t.onSlice(args[0].words[0], intType, func(w window) value { return scalar(w.length) }), true
	case "kilnSwap":
		return t.onSlice(args[0].words[0], nothing, func(w window) value {
			t.swap(w, args[1].words[0].v, args[2].words[0].v)
			return value{}
		}), true
	}
	return value{}, false
}

// onSlice emits code for the slice that an interface value holds.
func (t *translator) onSlice(x word, result types.Type, arm func(window) value) value {
	const problem = "the value to sort is not a slice"
	t.require(t.op(ir.OpNot, t.isNil(x)), problem)
	return t.dispatch(t.withoutNil(x), result, func(obj *object) value {
		if _, ok := obj.dynamic.Underlying().(*types.Slice); !ok {
			t.require(t.b.Bool(false), problem)
			return t.unreachable(result)
		}
		words := t.unbox(obj).words
		return arm(window{t.withoutNil(words[0]), words[1].v, words[2].v, t.elemOf(obj.dynamic)})
	})
}

// swap exchanges two elements, whose indices are in range.
func (t *translator) swap(w window, i, j *ir.Value) {
	first, second := t.element(w.start, i, w.elem), t.element(w.start, j, w.elem)
	a, b := t.load(first, w.elem), t.load(second, w.elem)
	t.store(first, w.elem, b)
	t.store(second, w.elem, a)
}

// assignError stores an error where the target of errors.As points, if its type fits there, and returns whether it does.
func (t *translator) assignError(target, err word) value {
	const problem = "panic: errors: target must be a non-nil pointer to an interface, or to a type that implements error"
	t.require(t.op(ir.OpNot, t.isNil(target)), problem)
	return t.dispatch(t.withoutNil(target), boolType, func(box *object) value {
		if !isPointer(box.dynamic) || !types.IsInterface(t.elemOf(box.dynamic).typ) && methodOf(t.elemOf(box.dynamic).typ, "Error") == nil {
			t.require(t.b.Bool(false), problem)
			return t.unreachable(boolType)
		}
		to, wanted := t.unbox(box).words[0], t.elemOf(box.dynamic)
		t.require(t.op(ir.OpNot, t.isNil(to)), problem)
		return t.dispatch(t.withoutNil(err), boolType, func(obj *object) value {
			t.refuseRuntimeType(obj, wanted.typ)
			fits := types.AssignableTo(obj.dynamic, wanted.typ)
			switch {
			case fits && types.IsInterface(wanted.typ):
				t.store(t.withoutNil(to), wanted, single(t.pointTo(obj)))
			case fits:
				t.store(t.withoutNil(to), wanted, t.unbox(obj))
			}
			return scalar(t.b.Bool(fits))
		})
	})
}

// bySameType returns what same gives for two interface values of one dynamic type. Two nils give true, and any other pair false.
func (t *translator) bySameType(x, y word, same func(a, b *object) *ir.Value) *ir.Value {
	nilX, nilY := t.isNil(x), t.isNil(y)
	neither := t.op(ir.OpNot, t.op(ir.OpOr, nilX, nilY))
	return t.op(ir.OpOr, t.op(ir.OpAnd, nilX, nilY), t.both(neither, func() *ir.Value {
		return t.dispatch(x, boolType, func(a *object) value {
			return t.dispatch(y, boolType, func(b *object) value {
				switch {
				case t.isRuntimeError(a.dynamic) && t.isRuntimeError(b.dynamic):
					t.refuseRuntimeError()
				case types.Identical(a.dynamic, b.dynamic):
					return scalar(same(a, b))
				}
				return scalar(t.b.Bool(false))
			})
		}).words[0].v
	}))
}

// deepEqual is reflect.DeepEqual. Around has the types that the values lie in.
func (t *translator) deepEqual(s *shape, x, y value, around []*shape) *ir.Value {
	if !t.leadsBeyondText(s) || t.abandoned != nil {
		return t.equal(s, x, y)
	}
	if slices.Contains(around, s) && !types.IsInterface(s.typ) {
		t.refuse("reflect.DeepEqual on a device cannot follow a "+typeName(s.typ)+" that lies inside another", "compare them with a function of your own")
		return t.b.Bool(false)
	}
	around = append(slices.Clip(around), s)
	switch s.typ.Underlying().(type) {
	case *types.Interface:
		return t.bySameType(x.words[0], y.words[0], func(a, b *object) *ir.Value {
			return t.deepEqual(t.shape(a.dynamic), t.unbox(a), t.unbox(b), around)
		})
	case *types.Signature:
		return t.op(ir.OpAnd, t.isNil(x.words[0]), t.isNil(y.words[0]))
	case *types.Struct:
		same := t.b.Bool(true)
		for _, f := range s.fields {
			same = t.both(same, func() *ir.Value { return t.deepEqual(f.shape, t.fieldOf(x, f), t.fieldOf(y, f), around) })
		}
		return same
	case *types.Array:
		return t.deepEqualElements(*t.spill(x, s).at, *t.spill(y, s).at, t.int(s.count), s.elem, around)
	case *types.Pointer:
		return t.sameOrElse(x.words[0], y.words[0], func(x, y word) *ir.Value { return t.deepEqualElements(x, y, t.int(1), t.elemOf(s.typ), around) })
	case *types.Slice:
		length := x.words[1].v
		return t.both(t.op(ir.OpEq, length, y.words[1].v), func() *ir.Value {
			return t.sameOrElse(x.words[0], y.words[0], func(x, y word) *ir.Value { return t.deepEqualElements(x, y, length, t.elemOf(s.typ), around) })
		})
	case *types.Map:
		return t.sameOrElse(x.words[0], y.words[0], func(x, y word) *ir.Value { return t.deepEqualMaps(s.typ, x, y, around) })
	}
	return t.equal(s, x, y)
}

// leadsBeyondText reports whether a type holds any reference but those of strings.
func (t *translator) leadsBeyondText(s *shape) bool {
	for slot := range s.references {
		if !isString(referenceAt(s, slot).typ) {
			return s.words > 0
		}
	}
	return false
}

// sameOrElse returns true for references to one place, false if only one is nil, and otherwise what contents gives.
func (t *translator) sameOrElse(x, y word, contents func(x, y word) *ir.Value) *ir.Value {
	differ := t.op(ir.OpNe, t.address(x), t.address(y))
	return t.op(ir.OpOr, t.op(ir.OpNot, differ), t.both(differ, func() *ir.Value {
		neither := t.op(ir.OpNot, t.op(ir.OpOr, t.isNil(x), t.isNil(y)))
		if len(t.objectsOf(x)) == 0 || len(t.objectsOf(y)) == 0 {
			return t.b.Bool(false)
		}
		return t.both(neither, func() *ir.Value { return contents(t.withoutNil(x), t.withoutNil(y)) })
	}))
}

// forAll returns whether test holds for each index below n.
func (t *translator) forAll(n *ir.Value, test func(i *ir.Value) *ir.Value) *ir.Value {
	holds := t.b.Var(t.b.Bool(true))
	t.repeat(n, func(i *ir.Value) { t.b.Set(holds, t.both(t.b.Get(holds), func() *ir.Value { return test(i) })) })
	return t.b.Get(holds)
}

func (t *translator) deepEqualElements(x, y word, n *ir.Value, elem *shape, around []*shape) *ir.Value {
	return t.forAll(n, func(i *ir.Value) *ir.Value {
		return t.deepEqual(elem, t.load(t.element(x, i, elem), elem), t.load(t.element(y, i, elem), elem), around)
	})
}

func (t *translator) deepEqualMaps(typ types.Type, x, y word, around []*shape) *ir.Value {
	length, position := t.mapMethod(typ, x, "Len").words[0].v, single(t.newVariable(intType, "position"))
	return t.both(t.op(ir.OpEq, length, t.mapMethod(typ, y, "Len").words[0].v), func() *ir.Value {
		return t.forAll(length, func(*ir.Value) *ir.Value {
			entry := t.mapMethod(typ, x, "Next", position).parts
			found := t.mapMethod(typ, y, "Get", entry[1]).parts
			return t.both(found[1].words[0].v, func() *ir.Value { return t.deepEqual(t.elemOf(typ), entry[2], found[0], around) })
		})
	})
}

// reflectName returns what package reflect calls a type, or "" if that depends on more than its spelling.
func (t *translator) reflectName(typ types.Type) string {
	compound := func(format string, parts ...types.Type) string {
		var names []any
		for _, part := range parts {
			names = append(names, t.reflectName(part))
		}
		if slices.Contains(names, "") {
			return ""
		}
		return fmt.Sprintf(format, names...)
	}
	switch typ := types.Unalias(typ).(type) {
	case *types.Basic:
		if typ.Kind() == types.UnsafePointer {
			return "unsafe.Pointer"
		}
		return types.Typ[typ.Kind()].Name()
	case *types.Named:
		if pkg := typ.Obj().Pkg(); typ.TypeArgs().Len() == 0 && pkg != t.program.Support.Pkg && (pkg == nil || typ.Obj().Parent() == pkg.Scope()) {
			return typeName(typ)
		}
	case *types.Interface:
		if typ.Empty() {
			return "interface {}"
		}
	case *types.Pointer:
		return compound("*%s", typ.Elem())
	case *types.Slice:
		return compound("[]%s", typ.Elem())
	case *types.Array:
		return compound(fmt.Sprintf("[%d]%%s", typ.Len()), typ.Elem())
	case *types.Map:
		return compound("map[%s]%s", typ.Key(), typ.Elem())
	}
	return ""
}
