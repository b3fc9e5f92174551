package source

import "go/types"

func isTypeParameter(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

func isPointerType(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}

func isUnsafe(t types.Type) bool { return t.Underlying() == types.Typ[types.UnsafePointer] }

func (m mention) isFlatSlice() bool {
	slice, ok := m.typ().Underlying().(*types.Slice)
	return ok && !m.holdsPointers(slice.Elem())
}

// holdsPointers reports whether memory can be changed through a value of type t.
func (s setting) holdsPointers(t types.Type) bool {
	if param, ok := types.Unalias(t).(*types.TypeParam); ok {
		return s.plain>>param.Index()&1 == 0
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() == types.UnsafePointer || t.Kind() == types.Invalid
	case *types.Array:
		return s.holdsPointers(t.Elem())
	case *types.Struct:
		for field := range t.Fields() {
			if s.holdsPointers(field.Type()) {
				return true
			}
		}
		return false
	case *types.Signature:
		return false // a closure's variables are watched by themselves
	}
	return true
}
