package pass

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// A substitution replaces some types with others of the same size throughout a module.
type substitution struct {
	// leaf returns what stands for a type that is no aggregate or function. A vector that it keeps has its lanes replaced.
	leaf func(*llvm.Type) *llvm.Type
	// number returns a constant number as one of its new type. It is needed only if such types change.
	number    func(c llvm.Value, t *llvm.Type) llvm.Value
	types     map[*llvm.Type]*llvm.Type
	constants map[llvm.Value]llvm.Value
}

// substitute applies s, and drops the casts that are left with nothing to do.
// It comes after keepOnlyLines. Any other instruction must make sense at its new types.
func (u *unit) substitute(s substitution) {
	s.types, s.constants = map[*llvm.Type]*llvm.Type{nil: nil}, map[llvm.Value]llvm.Value{}
	for _, g := range u.m.Globals() {
		base := g.Base()
		base.Typ, base.ValueType = s.of(base.Typ), s.of(base.ValueType)
	}
	for _, g := range u.m.Globals() {
		for _, slot := range llvm.GlobalOperands(g) {
			*slot = s.constant(*slot)
		}
	}
	for _, f := range u.m.Functions {
		for _, p := range f.Params {
			p.Typ = s.of(p.Typ)
		}
		s.attributes(&f.Attrs, f.ValueType)
		for in := range f.Instrs() {
			s.instruction(in)
		}
		u.rewrite(f, withoutIdleCast)
	}
	u.m.Types = nil
}

func withoutIdleCast(_ *llvm.Builder, in *llvm.Instr) llvm.Value {
	if in.Op.IsCast() && in.Typ == in.Args[0].Type() {
		return in.Args[0]
	}
	return in
}

func (s substitution) of(t *llvm.Type) *llvm.Type {
	result, known := s.types[t]
	if known {
		return result
	}
	switch {
	case t.Kind == llvm.FuncKind && t.Variadic:
		result = llvm.VariadicFunc(s.of(t.Elem), mapped(t.Fields, s.of)...)
	case t.Kind == llvm.FuncKind:
		result = llvm.Func(s.of(t.Elem), mapped(t.Fields, s.of)...)
	case t.IsAggregate(), t.IsVector() && s.leaf(t) == t:
		result = withParts(t, mapped(parts(t), s.of))
	default:
		result = s.leaf(t)
	}
	if t.Identified && result != t {
		result = llvm.NamedStruct(t.Name).SetBody(t.Packed, result.Fields...)
	}
	s.types[t] = result
	return result
}

func (s substitution) instruction(in *llvm.Instr) {
	if t := s.of(in.Typ); t != in.Typ {
		in.Typ = t
		in.Flags &^= llvm.FastMath
	}
	in.Elem = s.of(in.Elem)
	if in.Call != nil {
		in.Call.Sig = s.of(in.Call.Sig)
		s.attributes(&in.Call.Attrs, in.Call.Sig)
	}
	for slot := range in.Operands() {
		*slot = s.constant(*slot)
	}
}

// attributes also drops those that only suit some kinds of number.
func (s substitution) attributes(attrs *llvm.Attrs, sig *llvm.Type) {
	change := func(set llvm.AttrSet, t *llvm.Type) llvm.AttrSet {
		set = set.Without("nofpclass", "range")
		if t.IsAggregate() {
			set = set.Without("zeroext", "signext")
		}
		for i := range set {
			set[i].Type = s.of(set[i].Type)
		}
		return set
	}
	attrs.Result = change(attrs.Result, sig.Elem)
	attrs.Params = slices.Clone(attrs.Params[:min(len(attrs.Params), len(sig.Fields))])
	for i, set := range attrs.Params {
		attrs.Params[i] = change(set, sig.Fields[i])
	}
}

func (s substitution) constant(v llvm.Value) llvm.Value {
	if done := s.constants[v]; done != nil {
		return done
	}
	var result llvm.Value
	switch c := v.(type) {
	case *llvm.IntConst, *llvm.FloatConst:
		if s.of(c.Type()) == c.Type() {
			return v
		}
		return s.number(c, s.of(c.Type()))
	case *llvm.Special:
		result = &llvm.Special{Typ: s.of(c.Typ), Kind: c.Kind}
	case *llvm.Aggregate:
		result = llvm.ConstAggregate(s.of(c.Typ), mapped(c.Elems, s.constant)...)
	case *llvm.InlineAsm:
		asm := *c
		asm.Typ, asm.Sig = s.of(c.Typ), s.of(c.Sig)
		result = &asm
	case *llvm.Expr:
		e := *c
		e.Typ, e.Elem, e.Args = s.of(c.Typ), s.of(c.Elem), mapped(c.Args, s.constant)
		result = &e
		if e.Op.IsCast() && e.Typ == e.Args[0].Type() {
			result = e.Args[0]
		}
	default:
		return v
	}
	s.constants[v] = result
	return result
}

// makePointersOpaque forgets what pointers point to, so that code can be added without casts.
func (u *unit) makePointersOpaque() {
	if u.m.OpaquePointers {
		return
	}
	u.m.OpaquePointers = true
	u.substitute(substitution{leaf: func(t *llvm.Type) *llvm.Type {
		if t.IsPointer() {
			return llvm.Pointer(nil, t.AddrSpace)
		}
		return t
	}})
	u.symbols = air.NewSymbols(u.m)
}

// eachType visits every type that the module's code and globals use, at any depth, with its first user.
func (u *unit) eachType(visit func(user llvm.Value, t *llvm.Type)) {
	seen := map[*llvm.Type]bool{nil: true}
	var walk func(user llvm.Value, t *llvm.Type)
	walk = func(user llvm.Value, t *llvm.Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		visit(user, t)
		walk(user, t.Elem)
		for _, field := range t.Fields {
			walk(user, field)
		}
	}
	// Instructions come first, since they have the more exact place.
	for _, f := range u.m.Functions {
		for in := range f.Instrs() {
			walk(in, in.Typ)
			walk(in, in.Elem)
			for _, arg := range in.Args {
				walk(in, arg.Type())
			}
		}
	}
	for _, g := range u.m.Globals() {
		walk(g, g.Base().Typ)
		walk(g, g.Base().ValueType)
	}
}

func (u *unit) usesType(match func(*llvm.Type) bool) (found bool) {
	u.eachType(func(_ llvm.Value, t *llvm.Type) { found = found || match(t) })
	return found
}
