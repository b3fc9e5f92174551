package pass

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// needs has, for each of air.Builtins, the widest type at which a function and its callees read it, or nil.
type needs []*llvm.Type

// include widens n to cover other, and reports whether that changed it.
func (n needs) include(other needs) (changed bool) {
	for i, t := range other {
		if t != nil && n[i] != nil {
			lanes := max(t.Len, n[i].Len)
			t = llvm.Int(max(t.Scalar().Bits, n[i].Scalar().Bits))
			if lanes > 0 {
				t = llvm.Vector(lanes, t)
			}
		}
		if t != nil && t != n[i] {
			n[i], changed = t, true
		}
	}
	return changed
}

// builtinOf returns the place in air.Builtins and the type that a declaration reads, or a nil type.
func builtinOf(f *llvm.Function) (int, *llvm.Type) {
	rest, ok := strings.CutPrefix(f.Name, air.BuiltinPrefix)
	name, suffix, _ := strings.Cut(rest, ".")
	for _, t := range air.BuiltinTypes(name) {
		if ok && f.IsDeclaration() && air.Suffix(t) == suffix {
			return slices.Index(air.Builtins, name), t
		}
	}
	return 0, nil
}

// passBuiltins gives each function the builtins that it reaches as further parameters.
func (u *unit) passBuiltins() {
	u.makeCallsDirect()
	needed := u.findNeeds()
	if len(needed) == 0 {
		return
	}
	u.checkOnlyCalled(needed)
	params := map[*llvm.Function][]llvm.Value{}
	for _, f := range u.definitions() {
		params[f] = make([]llvm.Value, len(needed[f]))
		for i, t := range needed[f] {
			if t != nil {
				params[f][i] = addParam(f, air.Builtins[i], t, llvm.StringAttr(air.MarkBuiltin, air.Builtins[i]))
			}
		}
	}
	u.rewriteAll(func(b *llvm.Builder, in *llvm.Instr) llvm.Value {
		callee := in.Callee()
		var args []llvm.Value
		for i, t := range needed[callee] {
			if t != nil {
				args = append(args, narrow(b, params[in.Block.Func][i], t))
			}
		}
		switch {
		case len(args) == 0:
		case callee.IsDeclaration():
			// A C compiler may return a short vector as another type of its size.
			result := u.reinterpret(b, args[0], in.Typ)
			if result == nil || len(in.Args) > 0 {
				u.refuse(callee, "%s must take nothing and return %v", air.Name(callee), args[0].Type())
			}
			return result
		default:
			passArguments(in, args...)
		}
		return in
	})
	u.m.Functions = u.functions(func(f *llvm.Function) bool { return needed[f] == nil || !f.IsDeclaration() })
}

func (u *unit) findNeeds() map[*llvm.Function]needs {
	needed, callers := map[*llvm.Function]needs{}, map[*llvm.Function][]*llvm.Function{}
	var work []*llvm.Function
	for _, f := range u.m.Functions {
		if i, t := builtinOf(f); t != nil {
			needed[f], work = make(needs, len(air.Builtins)), append(work, f)
			needed[f][i] = t
		}
		for in := range f.Instrs() {
			if callee := target(in); callee != nil {
				callers[callee] = append(callers[callee], f)
			}
		}
	}
	for ; len(work) > 0; work = work[1:] {
		for _, caller := range callers[work[0]] {
			if needed[caller] == nil {
				needed[caller] = make(needs, len(air.Builtins))
			}
			if needed[caller].include(needed[work[0]]) {
				work = append(work, caller)
			}
		}
	}
	return needed
}

// checkOnlyCalled refuses the uses of a function that cannot be given further arguments.
func (u *unit) checkOnlyCalled(needed map[*llvm.Function]needs) {
	first := func(f *llvm.Function) string {
		return air.Builtins[slices.IndexFunc(needed[f], func(t *llvm.Type) bool { return t != nil })]
	}
	for _, caller := range u.m.Functions {
		for in := range caller.Instrs() {
			if f := target(in); needed[f] != nil && in.Op != llvm.OpCall {
				u.refuse(in, "%s needs the builtin %s, so it must be reached by call, not by %v", air.Name(f), first(f), in.Op)
			}
		}
	}
	uses := u.m.Uses()
	for _, f := range u.m.Functions {
		for _, use := range uses[f] {
			if needed[f] != nil && !isCallee(use) {
				u.refuse(holder(uses, use), "%s needs the builtin %s, so its address cannot be taken", air.Name(f), first(f))
			}
		}
	}
}

// holder returns the instruction or global that a use is in, through any constants.
func holder(uses llvm.Uses, use llvm.Use) llvm.Value {
	_, isGlobal := use.User.(llvm.GlobalValue)
	if isGlobal || llvm.IsLocal(use.User) || len(uses[use.User]) == 0 {
		return use.User
	}
	return holder(uses, uses[use.User][0])
}

// narrow returns a builtin's first lanes and low bits.
func narrow(b *llvm.Builder, v llvm.Value, t *llvm.Type) llvm.Value {
	switch {
	case v.Type().Len == t.Len:
	case t.IsVector():
		v = relane(b, v, t.Len)
	default:
		v = b.Op(llvm.OpExtractElement, v, i32(0))
	}
	return resize(b, v, t, false)
}
