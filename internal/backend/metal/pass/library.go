package pass

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/library"
	"github.com/gokiln/kiln/llvm"
)

// supplyLibrary provides what a module expects of its language's library and of its own GPU.
func (u *unit) supplyLibrary() {
	u.keepOnlyLines()
	u.makeCallsDirect()
	u.rewriteAll(u.trapOnPanic)
	u.prune()
	library.DefineVariables(u.m)
	u.fillLaunchRecords()
	if len(u.functions(library.MayDefine)) > 0 || u.hasAssembly() {
		u.makePointersOpaque()
		u.defineLibraryFunctions()
	}
	u.normalize()
	u.passVariables()
}

// trapOnPanic replaces a call that ends the program, and with it the code that would format a message.
func (u *unit) trapOnPanic(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	f := target(in)
	if f != nil && f.IsDeclaration() && (f.Name == "__rust_try" || strings.Contains(f.Name, "12catch_unwind")) {
		u.refuse(in, "a panic ends the thread on Metal, and cannot be caught")
	}
	if f == nil || in.Op == llvm.OpCallBr || !library.EndsProgram(f) {
		return in
	}
	u.symbols.Call(b, "llvm.trap", llvm.Void)
	if in.Op == llvm.OpInvoke {
		dropEdges(in.Call.Dests[1], func(from *llvm.Block) bool { return from == in.Block })
		b.Br(in.Call.Dests[0])
	}
	return llvm.Undef(in.Typ)
}

// fillLaunchRecords gives a function that reads one of AMD's records of the launch a local copy.
func (u *unit) fillLaunchRecords() {
	if len(u.functions(library.IsLaunchRecord)) == 0 {
		return
	}
	for _, f := range u.definitions() {
		records := map[*llvm.Function]llvm.Value{}
		for in := range f.Instrs() {
			if in.Op == llvm.OpLoad {
				u.checkLaunchField(in)
			}
			if callee := in.Callee(); library.IsLaunchRecord(callee) && records[callee] == nil {
				u.prepend(f, func(b *llvm.Builder) { records[callee] = library.LaunchRecord(u.in(b), callee) })
			}
		}
		u.rewrite(f, func(_ *llvm.Builder, in *llvm.Instr) llvm.Value { return cmp.Or(records[in.Callee()], llvm.Value(in)) })
	}
}

// checkLaunchField refuses a load at a fixed offset in such a record, if Metal has nothing to put there.
func (u *unit) checkLaunchField(load *llvm.Instr) {
	call, ok := objectOf(load.Args[0]).(*llvm.Instr)
	if !ok || !library.IsLaunchRecord(call.Callee()) {
		return
	}
	var offset int64
	for step := load.Args[0].(*llvm.Instr); step != call; step = step.Args[0].(*llvm.Instr) {
		added := u.constantOffset(step.Elem, step.Args[1:])
		if added == anyOffset {
			return
		}
		offset += added
	}
	if !library.HasLaunchField(u.m, call.Callee(), offset) {
		u.refuse(load, "Metal has nothing like the field at offset %d of %s", offset, air.Name(call.Callee()))
	}
}

func assemblyOf(in *llvm.Instr) *llvm.InlineAsm {
	if in.Op != llvm.OpCall {
		return nil
	}
	asm, _ := in.Call.Callee.(*llvm.InlineAsm)
	return asm
}

func (u *unit) hasAssembly() bool {
	for _, f := range u.m.Functions {
		for in := range f.Instrs() {
			if assemblyOf(in) != nil {
				return true
			}
		}
	}
	return false
}

// defineLibraryFunctions gives a body to each declaration that the library knows. The lower pass refuses the others.
func (u *unit) defineLibraryFunctions() {
	l := library.New(u.m, u.symbols)
	u.rewriteAll(func(b *llvm.Builder, in *llvm.Instr) llvm.Value {
		asm := assemblyOf(in)
		if asm == nil {
			return in
		}
		result, err := l.Assembly(u.in(b), asm, in.Args)
		if err != nil {
			u.refuse(in, "Metal has no inline assembly, and %v", err)
		}
		return result
	})
	calls := u.calls()
	for _, f := range slices.Clone(u.m.Functions) {
		if !library.MayDefine(f) {
			continue
		}
		var at llvm.Value = f
		if len(calls[f]) > 0 {
			at = calls[f][0]
		}
		if err := l.Define(f, calls[f]); err != nil {
			u.refuse(at, "%s %v", air.Name(f), err)
		}
	}
	u.symbols = air.NewSymbols(u.m)
}
