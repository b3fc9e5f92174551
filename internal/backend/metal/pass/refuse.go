package pass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/library"
	"github.com/gokiln/kiln/llvm"
)

// refuseTypes refuses the first use of a type that lacks returns a name for, at any depth.
func (u *unit) refuseTypes(lacks func(*llvm.Type) string) {
	u.eachType(func(at llvm.Value, t *llvm.Type) {
		what := lacks(t)
		if what == "" {
			return
		}
		if g, ok := at.(llvm.GlobalValue); ok {
			what += ", which " + air.Name(g) + " uses"
		}
		u.refuse(at, "Metal has no %s", what)
	})
}

func (u *unit) checkSpaces() {
	u.refuseTypes(func(t *llvm.Type) string {
		switch {
		case t.AddrSpace > air.Threadgroup:
			return fmt.Sprintf("address space %d", t.AddrSpace)
		case t.Scalable, t.IsVector() && t.Len > maxPieces:
			return "vectors of type " + t.String()
		}
		return ""
	})
}

// checkSupported refuses what no lowering can remove.
func (u *unit) checkSupported() {
	u.checkSpaces()
	u.refuseTypes(func(t *llvm.Type) string {
		switch {
		case t == llvm.BFloat && u.AIR.Compare(air.ModernIR) < 0:
			return "bfloat before macOS 14"
		case t.IsInt() && t.Bits > 64, t.IsFloat() && t.Bits > 32,
			t == llvm.Token, t == llvm.X86MMX, t == llvm.X86AMX, t.Kind == llvm.TargetKind:
			return t.String()
		}
		return ""
	})
	for _, f := range u.m.Functions {
		for in := range f.Instrs() {
			u.checkInstruction(in)
		}
	}
	for _, v := range u.m.Variables {
		if v.IsDeclaration() {
			u.refuseUndefined(v, v)
		}
	}
}

func (u *unit) checkInstruction(in *llvm.Instr) {
	switch {
	case in.Op == llvm.OpVAArg, in.Op == llvm.OpIndirectBr, in.Op == llvm.OpResume:
		u.refuse(in, "Metal has no %v", in.Op)
	case in.Callee() != nil && strings.HasPrefix(in.Callee().Name, "llvm.va_"):
		u.refuse(in, "Metal has no functions with a variable number of arguments")
	case in.Op == llvm.OpAlloca && slices.ContainsFunc(in.Args, llvm.IsLocal):
		u.refuse(in, "Metal has no locals whose size is unknown until run time")
	}
	for slot := range in.Operands() {
		g, ok := (*slot).(llvm.GlobalValue)
		if _, isFunction := g.(*llvm.Function); ok && g.IsDeclaration() && !(isFunction && air.IsIntrinsic(g.Base().Name)) {
			u.refuseUndefined(in, g)
		}
	}
}

func (u *unit) refuseUndefined(at llvm.Value, g llvm.GlobalValue) {
	rest, isBuiltin := strings.CutPrefix(g.Base().Name, air.BuiltinPrefix)
	name, _, _ := strings.Cut(rest, ".")
	switch types := air.BuiltinTypes(name); {
	case isBuiltin && types != nil:
		u.refuse(at, "%s is undefined: the types of that builtin are %s", air.Name(g), strings.Join(mapped(types, air.Suffix), ", "))
	case isBuiltin:
		u.refuse(at, "%s is undefined: Metal has no such builtin", air.Name(g))
	}
	u.refuse(at, "%s is undefined%s", air.Name(g), library.Advice(g.Base().Name))
}
