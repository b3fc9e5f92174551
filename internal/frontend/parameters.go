package frontend

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/internal/frontend/source"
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
		message, advice := "", "pass numbers, booleans, arrays and structs of them, or slices of those"
		if size := source.Sizes.Sizeof(p.Type()); size < 0 || size > maxArgumentBytes {
			message, advice = fmt.Sprintf("it is larger than %d MiB", maxArgumentBytes>>20), "pass a pointer or a slice"
		} else if buffers, bad, inBuffer := survey(p.Type(), false); inBuffer {
			message, advice = "its buffer would hold a "+typeName(bad)+", and pointers cannot be stored in buffers", "keep the data in one slice, and indices into it in another"
		} else if bad != nil {
			message = "a " + typeName(bad) + " cannot be sent to a device"
		} else if buffers > maxBuffers {
			message, advice = fmt.Sprintf("it holds more than %d slices", maxBuffers), "keep the data in one slice"
		} else {
			continue
		}
		b.refuse(p.Pos(), fmt.Sprintf("a kernel cannot take parameter %s: %s", p.Name(), message), advice)
		ok = false
	}
	return ok
}

// survey counts the buffers in a type, and finds a part that a device cannot have.
func survey(t types.Type, stored bool) (buffers int64, bad types.Type, inBuffer bool) {
	var elem types.Type
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if u.Kind() == types.String {
			elem = types.Typ[types.Byte]
		} else if u.Kind() != types.UnsafePointer {
			return 0, nil, false
		}
	case *types.Slice:
		elem = u.Elem()
	case *types.Pointer:
		elem = u.Elem()
	case *types.Array:
		buffers, bad, inBuffer = survey(u.Elem(), stored)
		return buffers * u.Len(), bad, inBuffer
	case *types.Struct:
		for field := range u.Fields() {
			n, bad, inBuffer := survey(field.Type(), stored)
			buffers += n
			if bad != nil {
				return 0, bad, inBuffer
			}
		}
		return buffers, nil, false
	}
	if elem == nil || stored {
		return 0, t, stored
	}
	_, bad, inBuffer = survey(elem, true)
	return 1, bad, inBuffer
}

// mentions reports whether parameters that passed the survey hold numbers of the given kind.
func mentions(t types.Type, kind types.BasicKind) bool {
	var parts []*types.Var
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return u.Kind() == kind
	case interface{ Elem() types.Type }:
		return mentions(u.Elem(), kind)
	case *types.Struct:
		parts = slices.Collect(u.Fields())
	case *types.Tuple:
		parts = slices.Collect(u.Variables())[1:]
	}
	return slices.ContainsFunc(parts, func(v *types.Var) bool { return mentions(v.Type(), kind) })
}
