// Package pass takes an LLVM module to AIR.
//
// The passes keep no state between them. What one must tell another it writes into the module,
// as one of package air's marks, so the module can be printed and read back at any point.
package pass

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/metallib"
)

// A Config is what the passes are asked for.
type Config struct {
	MacOS metallib.Version
	metallib.Target
	Kernels         []string
	ArgumentBuffers bool
}

// A Pass is one step.
type Pass struct {
	Name string
	run  func(*unit)
}

// All lists the passes in order.
var All = []Pass{
	{"target", (*unit).setTarget},
	{"references", (*unit).passByReference},
	{"library", (*unit).supplyLibrary},  // after references, or variables would come among the values
	{"numbers", (*unit).replaceNumbers}, // after library, whose functions use such numbers
	{"builtins", (*unit).passBuiltins},  // after references, or builtins would become buffers
	{"spaces", (*unit).inferSpaces},
	{"lower", (*unit).lower},                 // after spaces, which choose the intrinsic for an atomic operation
	{"arguments", (*unit).describeArguments}, // after lower, which settles what pointers point to
	{"module", (*unit).describeModule},
}

// ForKilnIR leaves out of All the passes that find nothing to do in what package emit writes.
var ForKilnIR = slices.DeleteFunc(slices.Clone(All), func(p Pass) bool { return p.Name == "library" || p.Name == "numbers" })

// Run changes a valid module. What Metal cannot do is an *air.Error, and leaves m of no further use.
func (p Pass) Run(m *llvm.Module, config Config) (err error) {
	defer func() {
		if value := recover(); value != nil {
			refusal, ok := value.(*air.Error)
			if !ok {
				panic(value)
			}
			err = refusal
		}
	}()
	p.run(&unit{Config: config, m: m, layout: air.NewLayout(), symbols: air.NewSymbols(m), pointers: map[*llvm.Type]bool{}})
	return nil
}

// A unit is one pass's work on a module.
type unit struct {
	Config
	m        *llvm.Module
	layout   *llvm.Layout
	symbols  *air.Symbols
	pointers map[*llvm.Type]bool // what holdsPointers has found
	tags     *tagging            // only while the spaces pass settles a module that has mixed pointers
}

// in returns a builder of expressions that writes where b does.
func (u *unit) in(b *llvm.Builder) expr.Builder { return expr.Builder{IR: b, Symbols: u.symbols} }

func (u *unit) refuse(at llvm.Value, format string, args ...any) {
	panic(air.Errorf(u.m, u.usersOwn(at), format, args...))
}

// usersOwn returns, for an instruction in a function that Kiln has added, a call in the user's code that leads there.
func (u *unit) usersOwn(at llvm.Value) llvm.Value {
	calls := u.calls()
	for range u.m.Functions {
		in, ok := at.(*llvm.Instr)
		if !ok || !strings.HasPrefix(in.Block.Func.Name, "kiln.") || len(calls[in.Block.Func]) == 0 {
			break
		}
		at = calls[in.Block.Func][0]
	}
	return at
}

func isKernel(f *llvm.Function) bool {
	_, marked := f.Attrs.Func.Lookup(air.MarkKernel)
	return marked
}

func (u *unit) functions(keep func(*llvm.Function) bool) []*llvm.Function {
	return slices.DeleteFunc(slices.Clone(u.m.Functions), func(f *llvm.Function) bool { return !keep(f) })
}

func (u *unit) kernels() []*llvm.Function { return u.functions(isKernel) }

func (u *unit) definitions() []*llvm.Function {
	return u.functions(func(f *llvm.Function) bool { return !f.IsDeclaration() })
}

// roots returns the kernels, or if there are none, the functions that other modules can call.
func (u *unit) roots() []*llvm.Function {
	if kernels := u.kernels(); len(kernels) > 0 {
		return kernels
	}
	return u.functions(IsExported)
}

// IsExported reports whether other modules can call f.
func IsExported(f *llvm.Function) bool {
	return !f.IsDeclaration() && !f.Linkage.IsLocal() && f.Linkage != llvm.AvailableExternally
}

// prune drops the globals that no root reaches.
func (u *unit) prune() {
	var roots []llvm.GlobalValue
	for _, f := range u.roots() {
		roots = append(roots, f)
	}
	Keep(u.m, air.Reach(roots...))
	u.symbols = air.NewSymbols(u.m)
}

// Keep gives m new lists of only these globals.
func Keep(m *llvm.Module, kept map[llvm.GlobalValue]bool) {
	m.Functions, m.Variables, m.Aliases = only(m.Functions, kept), only(m.Variables, kept), only(m.Aliases, kept)
	m.Types = nil
}

func only[G llvm.GlobalValue](list []G, kept map[llvm.GlobalValue]bool) []G {
	return slices.DeleteFunc(slices.Clone(list), func(g G) bool { return !kept[g] })
}

// calls returns the direct calls of each function.
func (u *unit) calls() map[*llvm.Function][]*llvm.Instr {
	calls := map[*llvm.Function][]*llvm.Instr{}
	for _, f := range u.m.Functions {
		for in := range f.Instrs() {
			if callee := in.Callee(); callee != nil {
				calls[callee] = append(calls[callee], in)
			}
		}
	}
	return calls
}

// withCallers returns the functions that match, and all that call them, directly or not.
func (u *unit) withCallers(match func(*llvm.Function) bool) map[*llvm.Function]bool {
	calls, found := u.calls(), map[*llvm.Function]bool{}
	for work := u.functions(match); len(work) > 0; work = work[1:] {
		if f := work[0]; !found[f] {
			found[f] = true
			for _, call := range calls[f] {
				work = append(work, call.Block.Func)
			}
		}
	}
	return found
}

// holdsPointers reports whether a value of type t is or contains a pointer.
func (u *unit) holdsPointers(t *llvm.Type) bool {
	if !t.IsAggregate() {
		return t.Scalar().IsPointer()
	}
	holds, known := u.pointers[t]
	if !known {
		holds = slices.ContainsFunc(parts(t), u.holdsPointers)
		u.pointers[t] = holds
	}
	return holds
}

// parts returns the fields of a struct, or the one element type of an array or vector.
func parts(t *llvm.Type) []*llvm.Type {
	switch t.Kind {
	case llvm.StructKind:
		return t.Fields
	case llvm.ArrayKind, llvm.VectorKind:
		return []*llvm.Type{t.Elem}
	}
	return nil
}

// withParts returns a type of t's shape that is made of other parts. A struct loses its name,
// and an array whose elements come to differ becomes a struct, which has the same layout.
func withParts(t *llvm.Type, with []*llvm.Type) *llvm.Type {
	switch {
	case slices.Equal(with, parts(t)):
		return t
	case t.Kind != llvm.StructKind && slices.ContainsFunc(with, func(part *llvm.Type) bool { return part != with[0] }):
	case t.Kind == llvm.ArrayKind:
		return llvm.Array(t.Len, with[0])
	case t.IsVector():
		return t.WithScalar(with[0])
	case t.Packed:
		return llvm.PackedStruct(with...)
	}
	return llvm.Struct(with...)
}

func mapped[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, x := range list {
		out[i] = f(x)
	}
	return out
}
