package verify

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

func (v *verifier) declare(globals []llvm.GlobalValue) {
	v.globals = make(map[llvm.GlobalValue]intrinsic, len(globals))
	names := make(map[string]bool, len(globals))
	var deoptimize *llvm.Function
	for _, g := range globals {
		name := g.Base().Name
		var known intrinsic
		known.name, known.signatures = schema.FindIntrinsic(name)
		if known.name == "" {
			known.immediates = schema.TargetImmediates(name)
		}
		v.global, v.globals[g] = g, known
		if f := as[*llvm.Function](g); f != nil && known.name == "experimental.deoptimize" {
			deoptimize = cmp.Or(deoptimize, f)
			v.check(f.CallConv == deoptimize.CallConv, "All llvm.experimental.deoptimize declarations must have the same calling convention")
		}
		v.check(name == "" || !names[name], "redefinition of global")
		names[name] = true
	}
}

func isIntrinsic(f *llvm.Function) bool { return f != nil && strings.HasPrefix(f.Name, "llvm.") }

func declaredForLinker(g llvm.GlobalValue) bool {
	return g.IsDeclaration() || g.Base().Linkage == llvm.AvailableExternally
}

func (v *verifier) globalValue(value llvm.GlobalValue) {
	g := value.Base()
	v.typ(g.Typ)
	v.typ(g.ValueType)
	if !v.check(g.Typ.IsPointer() && (g.Typ.Elem == nil || g.Typ.Elem == g.ValueType), "the type of a global must be a pointer to its value type") {
		return
	}
	declarable := g.Linkage == llvm.External || g.Linkage == llvm.ExternWeak
	v.check(!value.IsDeclaration() || declarable, "Global is external, but doesn't have external or weak linkage!")
	v.check(g.Align == 0 || isPowerOfTwo(g.Align) && g.Align <= 1<<32, "huge or uneven alignment values are unsupported")
	v.check(g.Linkage != llvm.Appending || is[*llvm.Variable](value), "Only global variables can have appending linkage!")
	v.check(g.Linkage != llvm.Appending || g.ValueType.Kind == llvm.ArrayKind, "Only global arrays can have appending linkage!")
	v.check(g.Comdat == nil || !declaredForLinker(value), "Declaration may not be in a Comdat!")
	v.check(!g.Linkage.IsLocal() || g.Visibility == llvm.DefaultVisibility, "symbol with local linkage must have default visibility")
	if g.DLLStorage == llvm.DLLImport {
		v.check(!g.DSOLocal && !g.ImpliesDSOLocal(), "GlobalValue with DLLImport Storage is dso_local!")
		v.check(declaredForLinker(value), "Global is marked as dllimport, but not external")
	}
	if g.Comdat != nil && g.Comdat.Name == g.Name && v.isCOFF() {
		v.check(g.Linkage != llvm.Private, "comdat global value has private linkage")
	}
	for _, slot := range llvm.GlobalOperands(value) {
		if v.check(llvm.IsConstant(*slot), "a global can hold only constants") {
			v.constant(*slot)
		}
	}
	v.globalAttachments(value)
	switch g := value.(type) {
	case *llvm.Variable:
		v.variable(g)
	case *llvm.Alias:
		v.alias(g)
	}
}

func (v *verifier) isCOFF() bool {
	t := v.m.Triple
	return (strings.Contains(t, "windows") || strings.Contains(t, "win32") || strings.Contains(t, "mingw")) && !strings.HasSuffix(t, "-elf")
}

// typ checks the style of a pointer, and the parts of any type that has them.
func (v *verifier) typ(t *llvm.Type) {
	if t.Elem == nil && len(t.Fields) == 0 && (!t.IsPointer() || v.m.OpaquePointers) || v.types[t] {
		return
	}
	v.types[t] = true
	for todo := []*llvm.Type{t}; len(todo) > 0; todo = todo[1:] {
		t := todo[0]
		if err := t.Check(); err != nil {
			v.failf("%v", err)
		}
		v.check(!t.IsPointer() || (t.Elem == nil) == v.m.OpaquePointers, "typed and opaque pointers cannot be mixed in one module")
		for _, part := range append([]*llvm.Type{t.Elem}, t.Fields...) {
			if part != nil && !v.types[part] {
				v.types[part], todo = true, append(todo, part)
			}
		}
	}
}

func (v *verifier) constant(c llvm.Value) {
	var parts []llvm.Value
	switch c := c.(type) {
	case llvm.GlobalValue:
		_, ours := v.globals[c]
		v.blame(ours, c, "Referencing global in another module!")
		return
	case *llvm.Special:
		v.typ(c.Typ)
		return
	case *llvm.Aggregate:
		parts = c.Elems
	case *llvm.Expr:
		parts = c.Args
	default:
		return
	}
	if v.constants[c] {
		return
	}
	v.constants[c] = true
	e := as[*llvm.Expr](c)
	var err error
	if e == nil {
		err = c.(*llvm.Aggregate).Check()
	} else if t, typeErr := e.ResultType(); typeErr != nil || t != e.Typ {
		err = cmp.Or(typeErr, errors.New("constant expression has the wrong type"))
	}
	if err != nil {
		v.failf("%v", err)
		return
	}
	v.typ(c.Type())
	if e != nil && v.addressExpr(e) {
		parts = parts[:1]
	}
	for _, part := range parts {
		if v.blame(llvm.IsConstant(part), c, "a constant can hold only constants") {
			v.notIntrinsic(part)
			v.constant(part)
		}
	}
}

func (v *verifier) notIntrinsic(value llvm.Value) {
	if f := as[*llvm.Function](value); isIntrinsic(f) && !strings.HasPrefix(f.Name, "llvm.objc.") && (v.in != nil || v.global == nil || !isUsedList(v.global)) {
		v.blame(false, f, "Cannot take the address of an intrinsic!")
	}
}

func isUsedList(g llvm.GlobalValue) bool {
	return g.Base().Name == "llvm.used" || g.Base().Name == "llvm.compiler.used"
}

// addressExpr checks the expressions that name a function, and reports whether e is one.
func (v *verifier) addressExpr(e *llvm.Expr) bool {
	switch g := as[llvm.GlobalValue](e.Args[0]); e.Op {
	case llvm.OpBlockAddress:
		f, b := as[*llvm.Function](g), as[*llvm.Block](e.Args[1])
		if v.blame(f != nil && b != nil && b.Func == f && len(f.Blocks) > 0, e, "blockaddress must name a function and one of its blocks") {
			v.blame(b != f.Blocks[0], e, "blockaddress may not be used with the entry block!")
		}
	case llvm.OpDSOLocalEquivalent:
		v.blame(g != nil && g.Base().ValueType.Kind == llvm.FuncKind, e, "expected a function, alias to function, or ifunc in dso_local_equivalent")
	case llvm.OpNoCFI:
		v.blame(g != nil, e, "expected a global in no_cfi")
	default:
		return false
	}
	return true
}

func (v *verifier) variable(g *llvm.Variable) {
	if g.Init != nil {
		v.check(g.Init.Type() == g.ValueType, "Global variable initializer type does not match global variable type!")
		v.notIntrinsic(g.Init)
	}
	v.check(!g.ValueType.IsScalable() && !anyField(g.ValueType, (*llvm.Type).IsScalable), "Globals cannot contain scalable types")
	if g.Linkage == llvm.Common && g.Init != nil {
		v.check(llvm.IsZero(g.Init), "'common' global must have a zero initializer!")
		v.check(!g.Constant, "'common' global may not be marked constant!")
		v.check(g.Comdat == nil, "'common' global may not be in a Comdat!")
	}
	isStructors := g.Name == "llvm.global_ctors" || g.Name == "llvm.global_dtors"
	if !isStructors && !isUsedList(g) {
		return
	}
	v.check(g.Init == nil || g.Linkage == llvm.Appending, "invalid linkage for intrinsic global variable")
	if g.ValueType.Kind != llvm.ArrayKind {
		return
	}
	if isStructors {
		v.structors(g.ValueType.Elem)
	} else if v.check(g.ValueType.Elem.IsPointer(), "wrong type for intrinsic global variable") && g.Init != nil {
		v.usedList(g)
	}
}

func anyField(t *llvm.Type, has func(*llvm.Type) bool) bool {
	return slices.ContainsFunc(t.Fields, has)
}

func (v *verifier) structors(entry *llvm.Type) {
	f := entry.Fields
	if v.check(entry.Kind == llvm.StructKind && (len(f) == 2 || len(f) == 3) && f[0] == llvm.I32 && f[1].IsPointer(), "wrong type for intrinsic global variable") &&
		v.check(len(f) == 3, "the third field of the element type is mandatory, specify ptr null to migrate from the obsoleted 2-field form") {
		v.check(f[2].IsPointer(), "wrong type for intrinsic global variable")
	}
}

func (v *verifier) usedList(g *llvm.Variable) {
	list := as[*llvm.Aggregate](g.Init)
	if !v.check(list != nil, "wrong initializer for intrinsic global variable") {
		return
	}
	for _, e := range list.Elems {
		member := as[llvm.GlobalValue](llvm.StripCasts(e))
		if v.blame(member != nil, e, "invalid "+g.Name+" member") {
			v.blame(member.Base().Name != "", e, "members of "+g.Name+" must be named")
		}
	}
}

func (v *verifier) alias(a *llvm.Alias) {
	if !v.check(a.Target != nil, "Aliasee cannot be NULL!") {
		return
	}
	v.check(a.Linkage != llvm.Common && a.Linkage != llvm.ExternWeak,
		"Alias should have private, internal, linkonce, weak, linkonce_odr, weak_odr, external, or available_externally linkage!")
	if a.IFunc {
		v.ifunc(a)
		return
	}
	v.check(a.Target.Type() == a.Typ, "Alias and aliasee types should match!")
	if v.check(is[llvm.GlobalValue](a.Target) || is[*llvm.Expr](a.Target), "Aliasee should be either GlobalValue or ConstantExpr") {
		v.aliasee(aliasStep{a, a.Linkage != llvm.AvailableExternally}, 0)
	}
}

// An aliasStep is a value that aliases lead to, and whether they need it to be defined.
type aliasStep struct {
	value   llvm.Value
	defined bool
}

// aliasee follows an alias to the objects that it is made of, taking each step once.
func (v *verifier) aliasee(step aliasStep, depth int) {
	if open, seen := v.aliasSteps[step]; seen || !v.check(depth < 100*llvm.MaxNesting, "a chain of aliases is longer than the limit") {
		v.check(!open, "Aliases cannot form a cycle")
		return
	}
	v.aliasSteps[step] = true
	var next []llvm.Value
	if a := as[*llvm.Alias](step.value); a != nil && !a.IFunc {
		next = []llvm.Value{a.Target}
	} else if e := as[*llvm.Expr](step.value); e != nil {
		next = e.Args
	}
	for _, value := range next {
		if g, ok := value.(llvm.GlobalValue); ok {
			replaceable := g.Base().Linkage == llvm.WeakAny || g.Base().Linkage == llvm.LinkOnce
			v.check(!step.defined || !declaredForLinker(g), "Alias must point to a definition")
			v.check(!replaceable || !is[*llvm.Alias](g), "Alias cannot point to an interposable alias")
		}
		v.aliasee(aliasStep{value, step.defined}, depth+1)
	}
	v.aliasSteps[step] = false
}

func (v *verifier) ifunc(a *llvm.Alias) {
	target := llvm.StripCasts(a.Target)
	for i := 0; i < llvm.MaxNesting && is[*llvm.Alias](target) && !target.(*llvm.Alias).IFunc; i++ {
		target = llvm.StripCasts(target.(*llvm.Alias).Target)
	}
	// Only LLVM 14 lets the resolver be a declaration, and only up to 15 lets it return no pointer.
	if f := as[*llvm.Function](target); v.check(f != nil, "IFunc must have a Function resolver") && v.m.OpaquePointers {
		v.check(!declaredForLinker(f), "IFunc resolver must be a definition")
	}
}
