package translate

import (
	"go/token"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A recursion mostly hands some parameters down unchanged, such as the tree that it searches and the key that it seeks.
// Those need no variables and no room on the stack, and a constant among them stays one.

// invariants returns the members' parameters that always equal one of the outermost call's, each with its number there.
// With them come the local variables that only ever hold such a parameter.
func (r *recursion) invariants(root *ssa.Function) map[ssa.Value]int {
	const varies = -1
	origins := map[ssa.Value]int{} // a parameter is missing until a call gives it something
	for i, p := range root.Params {
		origins[p] = i
	}
	for changed := true; changed; {
		changed = false
		for call := range r.calls {
			for _, callee := range r.targets(&call.Call) {
				for i, arg := range argumentsOf(&call.Call) {
					origin, known := varies, true
					if p := parameterIn(arg); p != nil {
						origin, known = origins[p]
					}
					before, given := origins[callee.Params[i]]
					if given && before != origin {
						origin = varies
					}
					if known && (!given || before != origin) {
						origins[callee.Params[i]], changed = origin, true
					}
				}
			}
		}
	}
	found := map[ssa.Value]int{}
	for p, origin := range origins {
		if origin == varies {
			continue
		}
		found[p] = origin
		for _, user := range *p.Referrers() {
			if store, ok := user.(*ssa.Store); ok && heldIn(store.Addr) == p {
				found[store.Addr] = origin
			}
		}
	}
	return found
}

// argumentsOf returns what a call gives to its callee's parameters.
func argumentsOf(c *ssa.CallCommon) []ssa.Value {
	if c.IsInvoke() {
		return slices.Concat([]ssa.Value{nil}, c.Args) // the receiver is unboxed
	}
	return c.Args
}

// targets returns the members that a call might lead to.
func (r *recursion) targets(c *ssa.CallCommon) []*ssa.Function {
	if fn := c.StaticCallee(); fn != nil {
		return []*ssa.Function{fn}
	}
	return slices.DeleteFunc(slices.Clone(r.members), func(fn *ssa.Function) bool { return len(fn.Params) != len(argumentsOf(c)) })
}

// parameterIn returns the parameter that a value is sure to equal, or nil.
func parameterIn(v ssa.Value) *ssa.Parameter {
	if load, ok := v.(*ssa.UnOp); ok && load.Op == token.MUL {
		return heldIn(load.X)
	}
	p, _ := v.(*ssa.Parameter)
	return p
}

// heldIn returns the parameter that a local variable is the address of, if nothing else writes it.
func heldIn(variable ssa.Value) (p *ssa.Parameter) {
	if !isLocal(variable) {
		return nil
	}
	for _, user := range *variable.Referrers() {
		if store, ok := user.(*ssa.Store); ok && spillsParameter(store) && p == nil {
			p = store.Val.(*ssa.Parameter)
		} else if !onlyLoads(user) {
			return nil
		}
	}
	return p
}

// onlyLoads reports whether a user of an address does no more than read through it.
func onlyLoads(user ssa.Instruction) bool {
	switch user.(type) {
	case *ssa.FieldAddr, *ssa.IndexAddr:
		return !slices.ContainsFunc(*user.(ssa.Value).Referrers(), func(next ssa.Instruction) bool { return !onlyLoads(next) })
	case *ssa.UnOp:
		return true
	}
	return false
}
