package pass

import (
	"regexp"
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// normalize leaves only what the roots reach, in forms whose pointers can be retyped one by one:
// calls are direct, constants hide no addresses, and accesses move no aggregates.
func (u *unit) normalize() {
	u.keepOnlyLines()
	u.prune()
	for _, f := range u.definitions() {
		f.Personality, f.Prefix, f.Prologue, f.GC = nil, nil, nil, ""
		u.rewrite(f, u.withoutHints)
		dropUnreachable(f)
	}
	u.makeCallsDirect()
	u.rewriteAll(u.loadAbsolute)
	u.prune()
	u.numberFunctions()
	u.simplifyConstants()
	for _, f := range u.definitions() {
		u.copyByValueParams(f)
		u.mapOperands(f, func(b *llvm.Builder, in *llvm.Instr, _ int, v llvm.Value) llvm.Value { return u.unfold(b, in, v) })
		u.rewrite(f, u.splitAccess)
	}
}

var (
	// hints are intrinsics that can go, and identities those that return their first argument.
	hints = regexp.MustCompile(`^llvm\.(lifetime|assume|invariant\.(start|end)|experimental\.(noalias|convergence)|prefetch|donothing|` +
		`x86\.sse2\.pause|aarch64\.(isb|hint)|riscv\.pause|julia\.gc_preserve_(begin|end)|sideeffect|fake\.use|var\.annotation|pseudoprobe|stacksave|stackrestore)\b`)
	identities = regexp.MustCompile(`^llvm\.(expect|(launder|strip)\.invariant|threadlocal\.address|(ptr\.)?annotation|ssa\.copy|` +
		`arithmetic\.fence|canonicalize)\b`)
)

// withoutHints also turns invoke into call, since nothing on a GPU throws.
func (u *unit) withoutHints(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	if in.Call == nil {
		return in
	}
	in.Flags &^= llvm.Tail | llvm.MustTail | llvm.NoTail
	in.Call.Bundles = slices.DeleteFunc(in.Call.Bundles, func(b llvm.Bundle) bool { return b.Tag == "convergencectrl" })
	for i := range in.Call.Attrs.Params {
		if set := in.Call.Attrs.Param(i); set.Has("byval") {
			in.Call.Attrs.SetParam(i, set.Without("byval", "align")) // the callee will make the copy
		}
	}
	switch f := in.Callee(); {
	case in.Op == llvm.OpCallBr:
		u.refuse(in, "Metal has no callbr")
	case in.Op == llvm.OpInvoke:
		call := in.Clone()
		call.Op, call.Call.Dests = llvm.OpCall, nil
		b.Insert(call)
		b.Br(in.Call.Dests[0])
		return call
	case f == nil || !f.IsDeclaration():
	case hints.MatchString(f.Name):
		return llvm.Undef(in.Typ)
	case identities.MatchString(f.Name):
		return in.Args[0]
	}
	return in
}

// simplifyConstants replaces poison and splats, which older releases lack.
func (u *unit) simplifyConstants() {
	with := map[llvm.Value]llvm.Value{}
	for v := range u.m.Uses() {
		switch c := v.(type) {
		case *llvm.Special:
			if c.Kind == llvm.PoisonValue {
				with[c] = llvm.Undef(c.Typ)
			}
		case *llvm.Expr:
			if c.Op == llvm.OpSplat && !c.Typ.Scalable && c.Typ.Len <= maxPieces {
				with[c] = expr.Splat(c.Typ, c.Args[0])
			}
		}
	}
	if len(with) > 0 {
		u.m.Replace(with)
	}
}

// copyByValueParams spells out the copy that byval implies, because the original may be in any space.
func (u *unit) copyByValueParams(f *llvm.Function) {
	for i, p := range f.Params {
		attrs := f.Attrs.Param(i)
		if copied, ok := attrs.Get("byval"); ok {
			original := &llvm.Param{Name: p.Name, Typ: p.Typ, Func: f}
			f.Params[i] = original
			f.Attrs.SetParam(i, attrs.Without("byval", "align", "readnone", "writeonly", "noalias"))
			f.Attrs.Func = f.Attrs.Func.Without(memoryAttrs...)
			var local llvm.Value
			u.prepend(f, func(b *llvm.Builder) { local = u.reinterpret(b, u.localCopy(b, original, copied.Type, attrs), p.Typ) })
			f.Replace(map[llvm.Value]llvm.Value{p: local})
		}
	}
}

// unfold turns a constant that computes something, or that holds an address, into instructions.
func (u *unit) unfold(b *llvm.Builder, user *llvm.Instr, v llvm.Value) llvm.Value {
	switch c := v.(type) {
	case *llvm.Expr:
		if c.Op >= llvm.OpSplat {
			u.refuse(user, "Metal has no %v constant of type %v", c.Op, c.Typ)
		}
		in := c.Instr()
		in.Args, in.Pos = mapped(c.Args, func(arg llvm.Value) llvm.Value { return u.unfold(b, user, arg) }), user.Pos
		return b.Insert(in)
	case *llvm.Aggregate:
		if isPlain(c) {
			return c
		}
		var all llvm.Value = llvm.Undef(c.Typ)
		for i, elem := range c.Elems {
			elem = u.unfold(b, user, elem)
			if c.Typ.IsVector() {
				all = b.Op(llvm.OpInsertElement, all, elem, i32(i))
			} else {
				all = b.InsertValue(all, elem, i)
			}
		}
		return all
	}
	return v
}

// isPlain reports whether a constant is only numbers and nulls.
func isPlain(v llvm.Value) bool {
	switch c := v.(type) {
	case *llvm.Aggregate:
		return !slices.ContainsFunc(c.Elems, func(elem llvm.Value) bool { return !isPlain(elem) })
	case *llvm.Expr, llvm.GlobalValue:
		return false
	}
	return true
}

// maxPieces is the most members into which one value is cut.
const maxPieces = 4096

// pieces counts the members of t at all depths, up to a little over the budget.
func pieces(t *llvm.Type, budget int) int {
	n := 1
	for i := uint64(0); t.IsAggregate() && i < t.Count() && n <= budget; i++ {
		n += pieces(t.Member(i), budget-n)
	}
	return n
}

// splitAccess loads and stores an aggregate member by member. Apple's back end is reported to crash on large ones.
func (u *unit) splitAccess(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	var stored llvm.Value
	t := in.Typ
	if in.Op == llvm.OpStore {
		stored, t = in.Args[0], in.Args[0].Type()
	}
	if in.Op != llvm.OpLoad && stored == nil || !t.IsAggregate() || t.IsScalable() {
		return in
	}
	if pieces(t, maxPieces) > maxPieces {
		if u.holdsPointers(t) {
			u.refuse(in, "this moves over %d values at once, with pointers among them", maxPieces)
		}
		return in
	}
	align := in.Align
	if align == 0 {
		align = u.layout.Align(t)
	}
	return u.accessMembers(b, t, in.Args[len(in.Args)-1], stored, align, in.Flags&llvm.Volatile)
}

// accessMembers stores a t at pointer, or loads one if stored is nil.
func (u *unit) accessMembers(b *llvm.Builder, t *llvm.Type, pointer, stored llvm.Value, align uint64, flags llvm.Flags) llvm.Value {
	switch {
	case !t.IsAggregate() && stored != nil:
		return b.Insert(&llvm.Instr{Op: llvm.OpStore, Args: []llvm.Value{stored, pointer}, Align: align, Flags: flags})
	case !t.IsAggregate():
		return b.Insert(&llvm.Instr{Op: llvm.OpLoad, Typ: t, Args: []llvm.Value{pointer}, Align: align, Flags: flags})
	}
	var all llvm.Value = llvm.Undef(t)
	for i := range int(t.Count()) {
		member, both := t.Member(uint64(i)), align|u.offsetOf(t, i)
		address := b.GEP(t, pointer, i32(0), i32(i))
		if stored != nil {
			u.accessMembers(b, member, address, b.ExtractValue(stored, i), both&-both, flags)
		} else {
			all = b.InsertValue(all, u.accessMembers(b, member, address, nil, both&-both, flags), i)
		}
	}
	return all
}

func (u *unit) offsetOf(t *llvm.Type, member int) uint64 {
	if t.Kind == llvm.StructKind {
		return u.layout.Offset(t, member)
	}
	return uint64(member) * u.layout.Size(t.Elem)
}
