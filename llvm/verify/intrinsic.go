package verify

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// An intrinsic is what the tables know of a function; the name is empty if they know nothing.
type intrinsic struct {
	name       string
	signatures []schema.Intrinsic
	immediates string            // of a target's intrinsic, which has no name here
	matched    *schema.Intrinsic // once a call has been checked
}

func (v *verifier) intrinsicCall(in *llvm.Instr, f *llvm.Function) {
	if !v.check(f.IsDeclaration(), "llvm intrinsics cannot be defined!") ||
		!v.check(in.Call.Sig == f.ValueType, "Intrinsic called with incompatible signature") {
		return
	}
	v.check(!slices.ContainsFunc(in.Args, func(a llvm.Value) bool { return a.Type() == llvm.X86AMX && llvm.IsConstant(a) }), "const x86_amx is not allowed in argument!")
	known := v.globals[f]
	if known.name == "" {
		v.targetIntrinsic(in, known.immediates)
		return
	}
	if known.matched == nil {
		known.matched = v.matchSignature(known.signatures, f.ValueType)
		if known.matched == nil {
			return
		}
		v.globals[f] = known
	}
	for i, pattern := range known.matched.Params {
		if strings.HasSuffix(pattern, "!") && !v.immediate(in.Args[i]) {
			return
		}
	}
	if in.Op == llvm.OpInvoke {
		v.check(slices.ContainsFunc(invokable, func(prefix string) bool { return strings.HasPrefix(known.name, prefix) }),
			"Cannot invoke an intrinsic other than donothing, patchpoint, statepoint, coro_resume, coro_destroy or clang.arc.attachedcall")
	}
	v.intrinsicRules(in, known.name)
}

// exclusiveAccess matches the names of ARM's exclusive loads and stores of one register.
var exclusiveAccess = regexp.MustCompile(`^llvm\.(aarch64\.(lda?|stl?)xr|arm\.(ldr|lda|str|stl)ex)\.p\d`)

func (v *verifier) targetIntrinsic(in *llvm.Instr, immediates string) {
	for i, arg := range in.Args {
		if paramHas(in, i, "immarg") || len(immediates) == len(in.Args) && immediates[i] == '!' {
			v.immediate(arg)
		}
		if t := arg.Type(); t.IsPointer() && t.Elem == nil && exclusiveAccess.MatchString(in.Callee().Name) {
			v.check(in.Call.Attrs.Param(i).Has("elementtype"), "Intrinsic requires elementtype attribute on its pointer argument.")
		}
	}
}

var invokable = []string{"donothing", "seh.", "coro.resume", "coro.destroy", "coro.await.suspend", "experimental.patchpoint", "experimental.gc.statepoint"}

func (v *verifier) matchSignature(candidates []schema.Intrinsic, sig *llvm.Type) *schema.Intrinsic {
	var first string
	for i := range candidates {
		problem := mismatch(candidates[i], sig)
		if problem == "" {
			return &candidates[i]
		}
		if i == 0 {
			first = problem
		}
	}
	v.check(false, first)
	return nil
}

func mismatch(want schema.Intrinsic, sig *llvm.Type) string {
	const badResult, badArgument = "Intrinsic has incorrect return type!", "Intrinsic has incorrect argument type!"
	results, params := []*llvm.Type{sig.Elem}, want.Params
	if len(want.Results) > 1 {
		results = sig.Elem.Fields
	} else if len(want.Results) == 0 && sig.Elem == llvm.Void {
		results = nil
	}
	variadic := slices.Contains(params, "vararg")
	if variadic {
		params = params[:len(params)-1]
	}
	switch {
	case len(results) != len(want.Results):
		return badResult
	case len(params) != len(sig.Fields):
		return badArgument
	case variadic && !sig.Variadic:
		return "Callsite was not defined with variable arguments!"
	case !variadic && sig.Variadic:
		return "Intrinsic was not defined with variable arguments!"
	}
	patterns, types := slices.Concat(want.Results, params), slices.Concat(results, sig.Fields)
	var overloads []*llvm.Type
	for i, pattern := range patterns {
		if strings.HasPrefix(pattern, "any") || strings.HasPrefix(pattern, "ptrs") {
			overloads = append(overloads, types[i])
		}
	}
	for i, pattern := range patterns {
		if matches(strings.TrimSuffix(pattern, "!"), types[i], overloads) {
			continue
		}
		if i < len(results) {
			return badResult
		}
		return badArgument
	}
	return ""
}

func matches(pattern string, t *llvm.Type, overloads []*llvm.Type) bool {
	word, number, derived := strings.Cut(pattern, "=")
	var base *llvm.Type
	if derived {
		base = overloads[number[0]-'0']
	}
	switch word {
	case "any":
		return true
	case "anyint":
		return t.Scalar().IsInt()
	case "anyfloat":
		return t.Scalar().IsFloat()
	case "anyvector":
		return t.IsVector()
	case "ptr", "anyptr":
		return t.IsPointer()
	case "same":
		return t == base
	case "elem":
		return base.IsVector() && t == base.Elem
	case "mask":
		return t == base.WithScalar(llvm.I1)
	case "ptrs":
		return t.IsVector() && t.Elem.IsPointer() && sameLength(t, base)
	case "part":
		return t.IsVector() && t.Elem == base.Elem && base.Len%t.Len == 0 && t.Len < base.Len
	}
	return t.String() == word
}

func sameLength(a, b *llvm.Type) bool { return a.WithScalar(llvm.I1) == b.WithScalar(llvm.I1) }
