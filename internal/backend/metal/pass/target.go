package pass

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// The calling conventions of other GPUs' kernels.
const (
	callPTXKernel  llvm.CallConv = 71
	callSPIRKernel llvm.CallConv = 76
	callAMDKernel  llvm.CallConv = 91
)

var kernelConventions = []llvm.CallConv{air.CallKernel, callPTXKernel, callSPIRKernel, callAMDKernel}

// setTarget makes the module one for AIR, marks its kernels, and drops what only another target has.
func (u *unit) setTarget() {
	m, origin := u.m, u.origin()
	u.checkOrigin(origin)
	m.Triple, m.DataLayout = air.Triple(u.MacOS, u.AIR), air.DataLayout
	m.RemoveNamed("air.version")
	m.AddNamed("air.version", llvm.Tuple(air.Int(u.AIR.Major), air.Int(u.AIR.Minor), air.Int(0)))
	m.RemoveNamed("air.language_version")
	m.AddNamed("air.language_version", llvm.Tuple(llvm.MDString("Metal"), air.Int(u.Language.Major), air.Int(u.Language.Minor), air.Int(0)))

	u.dropLinkerDetails()
	u.numberLabels()
	u.readAnnotations()
	u.markKernels()
	u.resolveAliases()
	for _, f := range m.Functions {
		f.CallConv = convention(f.CallConv)
		for in := range f.Instrs() {
			if in.Call != nil {
				in.Call.CallConv = convention(in.Call.CallConv)
			}
		}
	}
	declared := u.declaredSpaces(origin) // while the functions still have their metadata
	u.separateKernels()
	u.translateOrigin(origin, declared)
}

func convention(c llvm.CallConv) llvm.CallConv {
	if c == llvm.CallFast {
		return c
	}
	return llvm.CallC
}

func (u *unit) dropLinkerDetails() {
	m := u.m
	m.Comdats, m.Summary, m.Asm = nil, nil, ""
	m.Variables = slices.DeleteFunc(m.Variables, func(v *llvm.Variable) bool { return strings.HasPrefix(v.Name, "llvm.") })
	for _, global := range m.Globals() {
		g := global.Base()
		if _, isVariable := global.(*llvm.Variable); isVariable && g.Linkage == llvm.Common {
			g.Linkage = llvm.Internal // so that it can become a constant
		}
		g.Comdat, g.Section, g.Partition, g.DLLStorage, g.ThreadLocal = nil, "", "", llvm.NoDLL, llvm.NotThreadLocal
		// For Mach-O, clang starts a name that was given with asm("...") in this way.
		g.Name = strings.TrimPrefix(g.Name, "\x01")
	}
	for _, v := range m.Variables {
		v.CodeModel, v.Sanitizers = "", nil
	}
	u.symbols = air.NewSymbols(m)
}

func (u *unit) resolveAliases() {
	for len(u.m.Aliases) > 0 {
		targets := map[llvm.Value]llvm.Value{}
		for _, a := range u.m.Aliases {
			if a.IFunc {
				u.refuse(a, "%s is an ifunc, which Metal does not have", air.Name(a))
			}
			targets[a] = a.Target
		}
		u.m.Replace(targets)
		// An alias of an alias is still in use, and takes another round.
		uses := u.m.Uses()
		u.m.Aliases = slices.DeleteFunc(u.m.Aliases, func(a *llvm.Alias) bool { return len(uses[a]) == 0 })
	}
}

func (u *unit) markKernels() {
	defined := u.definitions()
	for _, name := range u.Kernels {
		if !slices.ContainsFunc(defined, func(f *llvm.Function) bool { return f.Name == name }) {
			u.demangleKernel(name)
		}
	}
	for _, f := range u.m.Functions {
		wanted := slices.Contains(u.Kernels, f.Name) || len(u.Kernels) == 0 && (isKernel(f) || slices.Contains(kernelConventions, f.CallConv))
		switch {
		case !wanted || f.IsDeclaration():
			f.Attrs.Func = f.Attrs.Func.Without(air.MarkKernel)
		case f.Name == "" || strings.Contains(f.Name, "\x00"):
			u.refuse(f, "a kernel needs a name, with no NUL in it")
		case !isKernel(f):
			f.Attrs.Func = f.Attrs.Func.With(llvm.StringAttr(air.MarkKernel, ""))
		}
	}
}

// demangleKernel gives the one function that C++ knows by this name that name.
func (u *unit) demangleKernel(name string) {
	list := func(functions []*llvm.Function) string {
		return strings.Join(mapped(functions[:min(len(functions), 20)], func(f *llvm.Function) string { return air.Printable(f.Name) }), ", ")
	}
	defined := u.definitions()
	matches := u.functions(func(f *llvm.Function) bool { return !f.IsDeclaration() && name != "" && air.SourceName(f.Name) == name })
	switch {
	case len(matches) == 0, u.m.Function(name) != nil, u.m.Variable(name) != nil:
		u.refuse(nil, "no function called %q is defined: the first of %d are [%s]", name, len(defined), list(defined))
	case len(matches) > 1:
		u.refuse(nil, "%d functions are called %q: choose among [%s]", len(matches), name, list(matches))
	}
	matches[0].Name = name
	u.symbols = air.NewSymbols(u.m)
}

// separateKernels gives code that calls a kernel a copy to call, since the kernel's parameters will change.
func (u *unit) separateKernels() {
	uses, copies := u.m.Uses(), map[llvm.Value]llvm.Value{}
	for _, f := range u.kernels() {
		if len(uses[f]) > 0 {
			if len(copies) == 0 {
				u.keepOnlyLines()
			}
			copies[f], _ = u.duplicate(f)
		}
		f.CallConv = llvm.CallC
		if !IsExported(f) {
			f.Linkage = llvm.External
		}
	}
	if len(copies) > 0 {
		u.m.Replace(copies)
	}
}
