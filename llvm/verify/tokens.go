package verify

import (
	"strings"

	"github.com/gokiln/kiln/llvm"
)

// tokens is what the calls of a function have done so far with the tokens of intrinsics.
type tokens struct {
	controlled, uncontrolled bool                 // whether convergent calls have had tokens, and lacked them
	preallocations           map[*llvm.Instr]bool // the setups that have their call
}

// bundleArg returns the first operand of a call's bundle, or nil.
func bundleArg(in *llvm.Instr, tag string) llvm.Value {
	for _, b := range in.Call.Bundles {
		if b.Tag == tag && len(b.Args) > 0 {
			return b.Args[0]
		}
	}
	return nil
}

// convergenceKind returns "entry", "loop" or "anchor" for a call that makes a convergence token.
func convergenceKind(in *llvm.Instr) string {
	if in != nil && in.Callee() != nil {
		if kind, ok := strings.CutPrefix(in.Callee().Name, "llvm.experimental.convergence."); ok {
			return kind
		}
	}
	return ""
}

func (v *verifier) convergence(in *llvm.Instr) {
	kind, token, f := convergenceKind(in), bundleArg(in, "convergencectrl"), in.Callee()
	convergent := in.Call.Attrs.Func.Has("convergent") || f != nil && f.Attrs.Func.Has("convergent")
	switch kind {
	case "entry":
		v.check(v.fn.Attrs.Func.Has("convergent"), "Entry intrinsic can occur only in a convergent function.")
		v.check(v.here.block == 0, "Entry intrinsic can occur only in the entry block.")
		fallthrough
	case "anchor":
		v.check(token == nil, "Entry or anchor intrinsic cannot have a convergencectrl token operand.")
	case "loop":
		v.check(token != nil, "Loop intrinsic must have a convergencectrl token operand.")
	}
	if token != nil {
		v.check(convergenceKind(as[*llvm.Instr](token)) != "", "Convergence control tokens can only be produced by calls to the convergence control intrinsics.")
		v.check(convergent || isIntrinsic(f), "Convergence control token can only be used in a convergent call.")
	}
	if controlled := token != nil || kind != ""; controlled || convergent {
		wasMixed := v.controlled && v.uncontrolled
		v.controlled, v.uncontrolled = v.controlled || controlled, v.uncontrolled || !controlled
		v.check(wasMixed || !v.controlled || !v.uncontrolled, "Cannot mix controlled and uncontrolled convergence in the same function.")
	}
}

// preallocatedCall checks the call for which a setup makes room.
func (v *verifier) preallocatedCall(in, setup *llvm.Instr) {
	if v.preallocations == nil {
		v.preallocations = map[*llvm.Instr]bool{}
	}
	v.check(!v.preallocations[setup], "Can have at most one call corresponding to a llvm.call.preallocated.setup")
	v.preallocations[setup] = true
	var count uint64
	for i := range in.Args {
		if paramHas(in, i, "preallocated") {
			count++
		}
	}
	if v.check(count > 0, "cannot use preallocated intrinsics on a call without preallocated arguments") && len(setup.Args) == 1 {
		v.check(count == immediateArg(setup, 0), "llvm.call.preallocated.setup arg size must be equal to number of preallocated arguments at call site")
	}
}

// coroutineInfo checks the last argument of llvm.coro.id.
func (v *verifier) coroutineInfo(info llvm.Value) {
	info = llvm.StripCasts(info)
	if llvm.IsZero(info) {
		return
	}
	g := as[*llvm.Variable](info)
	if v.check(g != nil && g.Constant && g.Init != nil, "info argument of llvm.coro.id must refer to an initialized constant") {
		v.check(g.ValueType.Kind == llvm.StructKind || g.ValueType.Kind == llvm.ArrayKind, "info argument of llvm.coro.id must refer to either a struct or an array")
	}
}
