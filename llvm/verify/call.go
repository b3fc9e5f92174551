package verify

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// paramHas reports whether the call or its callee gives argument i an attribute.
func paramHas(in *llvm.Instr, i int, attr string) bool {
	f := in.Callee()
	return in.Call.Attrs.Param(i).Has(attr) || f != nil && f.Attrs.Param(i).Has(attr)
}

func (v *verifier) call(in *llvm.Instr) {
	c, f := in.Call, in.Callee()
	v.attrs(&c.Attrs, c.Sig, len(in.Args), func(i int) *llvm.Type { return in.Args[i].Type() }, f)
	if c.Attrs.Func.Has("speculatable") {
		target := as[*llvm.Function](llvm.StripCasts(c.Callee))
		v.check(target != nil && target.Attrs.Func.Has("speculatable"), "speculatable attribute may not apply to call sites")
	}
	if c.Attrs.Func.Has("preallocated") {
		v.check(v.globals[f].name == "call.preallocated.arg", "preallocated as a call site attribute can only be on llvm.call.preallocated.arg")
	}
	v.arguments(in)
	if isIntrinsic(f) {
		v.intrinsicCall(in, f)
	} else {
		v.check(!slices.Contains(c.Sig.Fields, llvm.Metadata), "Function has metadata parameter but isn't an intrinsic")
		v.check(!slices.Contains(c.Sig.Fields, llvm.Token), "Function has token parameter but isn't an intrinsic")
		v.check(f != nil || c.Sig.Elem != llvm.Token && c.Sig.Elem != llvm.X86AMX, "Return type cannot be token or x86_amx for indirect call!")
		v.check(v.alignable(c.Sig.Elem) && all(c.Sig.Fields, v.alignable), "Incorrect alignment of an argument or the return type of the called function!")
		if f != nil && in.Loc == nil && !f.IsDeclaration() && v.debugVersion == currentDebugVersion {
			v.deferDebug(in)
		}
	}
	v.bundles(in)
	v.convergence(in)
	asm := as[*llvm.InlineAsm](c.Callee)
	if asm != nil {
		v.inlineAsm(in, asm)
	}
	switch {
	case in.Flags&llvm.MustTail != 0:
		v.mustTail(in)
	case in.Op == llvm.OpInvoke:
		v.check(padOf(c.Dests[1]) != nil, "The unwind destination does not have an exception handling instruction!")
	case in.Op == llvm.OpCallBr:
		v.check(asm != nil && !asm.Unwind || isIntrinsic(f), "Callbr is currently only used for asm-goto, which cannot unwind!")
	}
}

// alignable reports whether a call can pass the type; only a huge vector is aligned beyond the limit.
func (v *verifier) alignable(t *llvm.Type) bool { return !t.IsVector() || v.layout.Align(t) <= 1<<32 }

func (v *verifier) arguments(in *llvm.Instr) {
	f := in.Callee()
	for i, arg := range in.Args {
		if in.Call.Attrs.Param(i).Has("immarg") {
			v.check(f != nil && (f.Attrs.Param(i).Has("immarg") || schema.IsIntrinsic(f.Name)), "immarg may not apply only to call sites")
		}
		if !arg.Type().IsPointer() {
			continue
		}
		if paramHas(in, i, "inalloca") {
			room := as[*llvm.Instr](llvm.StripCasts(arg))
			v.check(!isOp(room, llvm.OpAlloca) || room.Flags&llvm.InAlloca != 0, "inalloca argument for call has mismatched alloca")
		}
		if paramHas(in, i, "swifterror") {
			v.check(v.swiftErrors[llvm.StripCasts(arg)], "swifterror argument should come from a swifterror alloca or parameter")
		}
		if paramHas(in, i, "preallocated") {
			v.check(hasBundle(in, "preallocated") != (in.Flags&llvm.MustTail != 0), "preallocated operand either requires a preallocated bundle or the call to be musttail (but not both)")
		}
	}
}

func (v *verifier) immediate(arg llvm.Value) bool {
	e := as[*llvm.Expr](arg)
	// LLVM folds arithmetic on numbers as it reads it.
	return v.check(is[*llvm.IntConst](arg) || is[*llvm.FloatConst](arg) || e != nil && all(e.Args, func(a llvm.Value) bool { return !is[llvm.GlobalValue](a) }), "immarg operand has non-immediate parameter")
}

func hasBundle(in *llvm.Instr, tag string) bool {
	return slices.ContainsFunc(in.Call.Bundles, func(b llvm.Bundle) bool { return b.Tag == tag })
}

var singleBundles = []string{"deopt", "gc-transition", "funclet", "cfguardtarget", "ptrauth", "kcfi", "preallocated", "gc-live", "clang.arc.attachedcall", "convergencectrl"}

func (v *verifier) bundles(in *llvm.Instr) {
	seen := 0
	for _, b := range in.Call.Bundles {
		if i := slices.Index(singleBundles, b.Tag); i >= 0 {
			if seen&(1<<i) != 0 {
				v.failf("Multiple %s operand bundles", b.Tag)
			}
			seen |= 1 << i
		}
		var only llvm.Value
		if len(b.Args) == 1 {
			only = b.Args[0]
		}
		switch b.Tag {
		case "funclet":
			v.check(isFunclet(only), "Funclet bundle operands should correspond to exactly one FuncletPadInst")
		case "cfguardtarget":
			v.check(only != nil, "Expected exactly one cfguardtarget bundle operand")
		case "kcfi":
			v.check(is[*llvm.IntConst](only) && only.Type() == llvm.I32, "Kcfi bundle operand must be an i32 constant")
		case "ptrauth":
			v.check(len(b.Args) == 2 && is[*llvm.IntConst](b.Args[0]) && b.Args[0].Type() == llvm.I32 && b.Args[1].Type() == llvm.I64,
				"Ptrauth bundle operands must be an i32 constant key and an i64 discriminator")
			v.check(in.Callee() == nil, "Direct call cannot have a ptrauth bundle")
		case "preallocated":
			if v.check(v.calls(only, "call.preallocated.setup"), `"preallocated" argument must be a token from llvm.call.preallocated.setup`) {
				v.preallocatedCall(in, only.(*llvm.Instr))
			}
		case "clang.arc.attachedcall":
			v.attachedCall(in, as[*llvm.Function](only))
		}
	}
}

// calls reports whether value is a call of the intrinsic.
func (v *verifier) calls(value llvm.Value, name string) bool {
	in := as[*llvm.Instr](value)
	return in != nil && in.Callee() != nil && v.globals[in.Callee()].name == name
}

func (v *verifier) attachedCall(in *llvm.Instr, attached *llvm.Function) {
	neverReturns := in.Call.Attrs.Func.Has("noreturn") || in.Callee() != nil && in.Callee().Attrs.Func.Has("noreturn")
	v.check(in.Typ.IsPointer() || in.Typ == llvm.Void && neverReturns,
		`a call with operand bundle "clang.arc.attachedcall" must call a function returning a pointer or a non-returning function that has a void return type`)
	v.check(attached != nil && strings.HasSuffix(attached.Name, "AutoreleasedReturnValue"), `operand bundle "clang.arc.attachedcall" requires one Objective-C runtime function as an argument`)
}

// after returns the instruction that follows the one at index i of the current block, and its index.
func (v *verifier) after(i int32) (*llvm.Instr, int32) {
	instrs := v.in.Block.Instrs
	for i++; int(i) < len(instrs); i++ {
		if !instrs[i].Op.IsDebugRecord() {
			return instrs[i], i
		}
	}
	return &llvm.Instr{}, i
}

func congruent(a, b *llvm.Type) bool {
	return a == b || a.IsPointer() && b.IsPointer() && a.AddrSpace == b.AddrSpace
}

func (v *verifier) mustTail(in *llvm.Instr) {
	caller, callee := v.fn.ValueType, in.Call.Sig
	v.check(!is[*llvm.InlineAsm](in.Call.Callee), "cannot use musttail call with inline asm")
	v.check(caller.Variadic == callee.Variadic, "cannot guarantee tail call due to mismatched varargs")
	v.check(congruent(caller.Elem, callee.Elem), "cannot guarantee tail call due to mismatched return types")
	v.check(v.fn.CallConv == in.Call.CallConv, "cannot guarantee tail call due to mismatched calling conv")
	var result llvm.Value = in
	next, at := v.after(v.here.instr)
	if next.Op == llvm.OpBitCast {
		v.check(slices.Contains(next.Args, result), "bitcast following musttail call must use the call")
		result = next
		next, _ = v.after(at)
	}
	if v.check(next.Op == llvm.OpRet, "musttail call must precede a ret with an optional bitcast") && len(next.Args) > 0 {
		v.check(next.Args[0] == result || is[*llvm.Special](next.Args[0]) && !llvm.IsZero(next.Args[0]), "musttail call result must be returned")
	}
	if conv := schema.CallConvs.Name[uint64(in.Call.CallConv)]; conv == "tailcc" || conv == "swifttailcc" {
		v.check(!caller.Variadic, "cannot guarantee "+conv+" tail call for varargs function")
		for _, attr := range []string{"inalloca", "inreg", "swifterror", "preallocated", "byref"} {
			if !all(slices.Concat(v.fn.Attrs.Params, in.Call.Attrs.Params), func(s llvm.AttrSet) bool { return !s.Has(attr) }) {
				v.failf("%s attribute not allowed in %s musttail caller or callee", attr, conv)
			}
		}
		return
	}
	if !v.check(isIntrinsic(in.Callee()) || slices.EqualFunc(caller.Fields, callee.Fields, congruent), "cannot guarantee tail call due to mismatched parameter counts or types") {
		return
	}
	for i := range caller.Fields {
		ours, theirs := v.fn.Attrs.Param(i), in.Call.Attrs.Param(i)
		v.check(all(abiAttrs, func(name string) bool {
			a, inOurs := ours.Get(name)
			b, inTheirs := theirs.Get(name)
			return inOurs == inTheirs && a.Int == b.Int && a.Type == b.Type || name == "align" && !ours.Has("byval") && !ours.Has("byref")
		}), "cannot guarantee tail call due to mismatched ABI impacting function attributes")
	}
}

var abiAttrs = []string{"sret", "byval", "inalloca", "inreg", "alignstack", "swiftself", "swiftasync", "swifterror", "preallocated", "byref", "align"}
