package pass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// target returns the function that a call reaches, through any casts, or nil.
func target(in *llvm.Instr) *llvm.Function {
	if in.Call == nil {
		return nil
	}
	f, _ := llvm.StripCasts(in.Call.Callee).(*llvm.Function)
	return f
}

// makeCallsDirect moves the cast from a callee to the arguments and the result.
func (u *unit) makeCallsDirect() {
	for _, caller := range u.definitions() {
		changed := false
		u.rewrite(caller, func(b *llvm.Builder, in *llvm.Instr) llvm.Value {
			f := target(in)
			if in.Op != llvm.OpCall || f == nil || in.Call.Callee == llvm.Value(f) && in.Call.Sig == f.ValueType {
				return in
			}
			changed = true
			return u.directCall(b, in, f)
		})
		if changed {
			dropUnusedCasts(caller)
		}
	}
}

func (u *unit) directCall(b *llvm.Builder, in *llvm.Instr, f *llvm.Function) llvm.Value {
	fit := func(v llvm.Value, t *llvm.Type) llvm.Value {
		fitted := u.reinterpret(b, v, t)
		if fitted == nil {
			u.refuse(in, "%s is called as %v, which does not fit its type, %v", air.Name(f), in.Call.Sig, f.ValueType)
		}
		return fitted
	}
	call := in.Clone()
	call.Name, call.Flags, call.Metadata = "", 0, nil
	call.Call.Callee, call.Call.Sig, call.Call.CallConv = f, f.ValueType, f.CallConv
	for len(call.Args) < len(f.Params) {
		call.Args = append(call.Args, llvm.Undef(f.Params[len(call.Args)].Typ))
	}
	if !f.ValueType.Variadic {
		call.Args = call.Args[:len(f.Params)]
	}
	call.Call.Attrs = llvm.Attrs{Func: in.Call.Attrs.Func, Result: f.Attrs.Result, Params: f.Attrs.Params}
	for i, p := range f.Params {
		call.Args[i] = fit(call.Args[i], p.Typ)
	}
	b.Insert(call)
	switch {
	case in.Typ == llvm.Void:
		return nil
	case call.Typ == llvm.Void:
		return llvm.Undef(in.Typ)
	}
	return fit(call, in.Typ)
}

// reinterpret returns v as a register of type t would hold it, or nil if none could.
func (u *unit) reinterpret(b *llvm.Builder, v llvm.Value, t *llvm.Type) llvm.Value {
	from := v.Type()
	isNumber := func(t *llvm.Type) bool { return t.Scalar().Bits > 0 && !t.Scalable }
	switch {
	case from == t:
		return v
	case from.IsPointer() && t.IsPointer() && from.AddrSpace != t.AddrSpace:
		return b.Cast(llvm.OpAddrSpaceCast, v, t)
	case from.IsPointer() && t.IsPointer():
		return bitcast(b, v, t)
	case from.IsPointer() && t.IsInt():
		return b.Cast(llvm.OpPtrToInt, v, t)
	case from.IsInt() && t.IsPointer():
		return b.Cast(llvm.OpIntToPtr, v, t)
	case from.IsInt() && t.IsInt():
		return resize(b, v, t, false)
	case !isNumber(from) || !isNumber(t):
		return nil
	case u.layout.Bits(from) == u.layout.Bits(t):
		return bitcast(b, v, t)
	case from.Len == 3 && 4*uint64(from.Elem.Bits) == u.layout.Bits(t):
		return bitcast(b, relane(b, v, 4), t)
	}
	return nil
}

// isCallee reports whether a use is that of the function in a direct call.
func isCallee(use llvm.Use) bool {
	in, ok := use.User.(*llvm.Instr)
	return ok && in.Call != nil && use.Slot == &in.Call.Callee
}

// numberFunctions replaces the addresses of functions, which Metal does not have, with numbers.
// A call through a pointer goes to a function that switches on the number.
func (u *unit) numberFunctions() {
	uses, numbers := u.m.Uses(), map[llvm.Value]llvm.Value{}
	taken := u.functions(func(f *llvm.Function) bool {
		return slices.ContainsFunc(uses[f], func(use llvm.Use) bool { return !isCallee(use) })
	})
	for i, f := range taken {
		numbers[f] = llvm.ConstCast(llvm.OpIntToPtr, i64(uint64(i+1)), f.Typ)
	}
	if len(taken) > 0 {
		calls := u.calls()
		u.m.Replace(numbers)
		for _, f := range taken {
			for _, call := range calls[f] {
				call.Call.Callee = f
			}
		}
	}
	dispatchers := map[*llvm.Type]*llvm.Function{}
	var stray []*llvm.Instr // calls that can have no target
	u.rewriteAll(func(b *llvm.Builder, in *llvm.Instr) llvm.Value {
		if in.Call == nil || in.Callee() != nil {
			return in
		}
		if _, isAsm := in.Call.Callee.(*llvm.InlineAsm); isAsm {
			u.refuse(in, "Metal has no inline assembly")
		}
		if dispatchers[in.Call.Sig] == nil {
			dispatchers[in.Call.Sig] = u.dispatcher(in.Call.Sig, taken)
		}
		if sig := in.Call.Sig; sig.Variadic || !slices.ContainsFunc(taken, func(f *llvm.Function) bool { return f.ValueType == sig }) {
			stray = append(stray, in)
		}
		number := b.Cast(llvm.OpPtrToInt, in.Call.Callee, llvm.I64)
		in.Call.Callee, in.Call.CallConv = dispatchers[in.Call.Sig], llvm.CallC
		passArguments(in, number)
		return in
	})
	// A function whose address is only stored, as for the message of a panic, has just dropped out.
	u.prune()
	for _, call := range stray {
		if slices.Contains(u.m.Functions, call.Block.Func) {
			u.refuse(call, "Metal has no function pointers, and this call's target is not among the module's functions")
		}
	}
}

func (u *unit) dispatcher(sig *llvm.Type, taken []*llvm.Function) *llvm.Function {
	f := (&llvm.Module{OpaquePointers: u.m.OpaquePointers}).NewFunction("kiln.dispatch", sig)
	f.Linkage = llvm.Internal
	u.symbols.Add(f)
	args := mapped(f.Params, func(p *llvm.Param) llvm.Value { return p })
	b := llvm.NewBuilder(u.m)
	entry, none := f.NewBlock(""), f.NewBlock("")
	choice := b.AtEnd(entry).Switch(addParam(f, "function", llvm.I64), none)
	b.AtEnd(none).Op(llvm.OpUnreachable)
	for i, callee := range taken {
		if callee.ValueType != sig {
			continue
		}
		choice.AddCase(llvm.ConstInt(llvm.I64, int64(i+1)), b.AtEnd(f.NewBlock("")).Block())
		result := b.Call(callee, args...)
		if sig.Elem == llvm.Void {
			b.Ret()
		} else {
			b.Ret(result)
		}
	}
	return f
}

// memoryIntrinsic returns "memcpy", "memmove" or "memset" for a call of one of those, and otherwise "".
func memoryIntrinsic(in *llvm.Instr) string {
	if f := in.Callee(); f != nil && len(in.Args) == 4 {
		for _, name := range []string{"memcpy", "memmove", "memset"} {
			if strings.HasPrefix(f.Name, "llvm."+name+".") && !strings.Contains(f.Name, ".element.") && !strings.Contains(f.Name, ".pattern.") {
				return name
			}
		}
	}
	return ""
}

// memoryFunction declares the form of llvm.memcpy or its kin that takes these arguments.
func (u *unit) memoryFunction(name string, args []llvm.Value) *llvm.Function {
	name = "llvm." + name
	types := mapped(args, llvm.Value.Type)
	for i, t := range types[:2] {
		if !t.IsPointer() {
			continue
		}
		types[i] = u.m.PointerTo(llvm.I8, t.AddrSpace)
		name += fmt.Sprintf(".p%d", t.AddrSpace)
		if !u.m.OpaquePointers {
			name += "i8"
		}
	}
	f := u.symbols.Declare(name+"."+air.Suffix(types[2]), llvm.Func(llvm.Void, types...))
	f.Attrs.SetParam(3, llvm.Keywords("immarg"))
	return f
}

func (u *unit) callMemory(b *llvm.Builder, name string, destination, source, size llvm.Value) {
	if source.Type().IsPointer() {
		source = pointAt(b, source, llvm.I8)
	}
	args := []llvm.Value{pointAt(b, destination, llvm.I8), source, size, llvm.ConstBool(false)}
	b.Call(u.memoryFunction(name, args), args...)
}
