package frontend

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// origin follows a function value back through conversions, and through variables that are assigned once.
func origin(v ssa.Value) ssa.Value {
	for seen := []ssa.Value(nil); !slices.Contains(seen, v); {
		seen = append(seen, v)
		switch step := v.(type) {
		case *ssa.ChangeType:
			v = step.X
		case *ssa.UnOp:
			if held := onlyValueOf(step.X); step.Op == token.MUL && held != nil {
				v = held
			}
		}
	}
	return v
}

// functionIn returns the code that a value is sure to be, or nil.
func functionIn(v ssa.Value) *ssa.Function {
	switch v := origin(v).(type) {
	case *ssa.Function:
		return v
	case *ssa.MakeClosure:
		return v.Fn.(*ssa.Function)
	}
	return nil
}

// onlyValueOf returns the one value that is ever stored in a local variable, or nil. A variable has
// an address in go/ssa if a function literal uses it.
func onlyValueOf(address ssa.Value) ssa.Value {
	switch address := address.(type) {
	case *ssa.FreeVar:
		literal := address.Parent()
		if literal.Parent() == nil { // the receiver of a method value
			return nil
		}
		for _, use := range *literal.Referrers() {
			if closure, ok := use.(*ssa.MakeClosure); ok {
				return onlyValueOf(closure.Bindings[slices.Index(literal.FreeVars, address)])
			}
		}
	case *ssa.Alloc:
		if stored, ok := storesTo(address); ok && len(stored) == 1 {
			return stored[0]
		}
	}
	return nil
}

// storesTo fails if the address is put to any use but loads, stores and function literals.
func storesTo(address ssa.Value) (stored []ssa.Value, ok bool) {
	for _, use := range *address.Referrers() {
		switch use := use.(type) {
		case *ssa.UnOp:
		case *ssa.Store:
			if use.Addr != address {
				return nil, false
			}
			stored = append(stored, use.Val)
		case *ssa.MakeClosure:
			inner, ok := storesTo(use.Fn.(*ssa.Function).FreeVars[slices.Index(use.Bindings, address)])
			if !ok {
				return nil, false
			}
			stored = append(stored, inner...)
		default:
			return nil, false
		}
	}
	return stored, true
}

// unfitFunction says what v is, unless it is a parameter or a function that a kernel can be compiled for.
// That must be one which a running program can recognise: by its address alone.
func unfitFunction(v ssa.Value) (what, advice string) {
	const topLevel = "declare a top-level function, and name it in the call"
	switch v.(type) {
	case *ssa.Parameter:
		return "", ""
	case *ssa.Const:
		return "nil", topLevel
	}
	fn := functionIn(v)
	switch {
	case fn == nil:
		return "one from a variable, a field or a call", topLevel
	case fn.Parent() != nil:
		return "a function literal", topLevel + "; it may read package variables"
	case fn.Object().(*types.Func).Signature().Recv() != nil:
		return "a method", topLevel
	case slices.ContainsFunc(fn.TypeArgs(), HasTypeParams):
		return nameOf(fn) + " with type arguments that are not yet known", "name it where the types are concrete, and pass it here as a parameter"
	}
	return "", ""
}
