package frontend

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/internal/frontend/source"
	"golang.org/x/tools/go/types/typeutil"
)

// Limits on what a kernel takes by value.
const (
	maxArgumentBytes = 1 << 24
	maxBuffers       = 1024
)

// checkParameters refuses the parameters that cannot be sent to a device.
func (b *build) checkParameters(s *types.Signature) bool {
	ok := true
	for _, p := range slices.Collect(s.Params().Variables())[1:] {
		message, advice := "", "pass numbers, booleans and strings, or arrays, structs, slices and pointers of them"
		if size := source.Sizes.Sizeof(p.Type()); size < 0 || size > maxArgumentBytes {
			message, advice = fmt.Sprintf("it is larger than %d MiB", maxArgumentBytes>>20), "pass a pointer or a slice"
		} else if bad := partOf(p.Type(), unfit); bad != nil {
			message = "a " + typeName(bad) + " cannot be sent to a device"
		} else if buffersIn(p.Type()) > maxBuffers {
			message, advice = fmt.Sprintf("it holds more than %d slices", maxBuffers), "keep the data in one slice"
		} else {
			continue
		}
		b.refuse(p.Pos(), fmt.Sprintf("a kernel cannot take parameter %s: %s", p.Name(), message), advice)
		ok = false
	}
	return ok
}

// unfit reports whether a device can have no value of a type, whatever its parts are.
func unfit(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return u.Kind() == types.UnsafePointer
	case *types.Slice, *types.Pointer, *types.Array, *types.Struct:
		return false
	}
	return true
}

// partOf returns the first type that t is, holds or leads to, and that matches, or nil.
func partOf(t types.Type, matches func(types.Type) bool) types.Type {
	var seen typeutil.Map
	var visit func(t types.Type) types.Type
	visit = func(t types.Type) types.Type {
		if seen.Set(t, true) != nil {
			return nil
		}
		if matches(t) {
			return t
		}
		switch u := t.Underlying().(type) {
		case interface{ Elem() types.Type }:
			return visit(u.Elem())
		case *types.Struct:
			for field := range u.Fields() {
				if part := visit(field.Type()); part != nil {
					return part
				}
			}
		}
		return nil
	}
	return visit(t)
}

// buffersIn counts the buffers that a launcher takes for a parameter.
func buffersIn(t types.Type) (n int64) {
	switch u := t.Underlying().(type) {
	case *types.Array:
		return buffersIn(u.Elem()) * u.Len()
	case *types.Struct:
		for field := range u.Fields() {
			n += buffersIn(field.Type())
		}
		return n
	case *types.Basic:
		if u.Kind() != types.String {
			return 0
		}
	}
	return 1
}

// mentions reports whether the parameters after the first hold numbers of the given kind.
func mentions(params *types.Tuple, kind types.BasicKind) bool {
	isKind := func(t types.Type) bool { return types.Identical(t.Underlying(), types.Typ[kind]) }
	return slices.ContainsFunc(slices.Collect(params.Variables())[1:], func(p *types.Var) bool { return partOf(p.Type(), isKind) != nil })
}
