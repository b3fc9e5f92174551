package verify

import "github.com/gokiln/kiln/llvm"

func (v *verifier) garbageCollection(in *llvm.Instr, name string) {
	switch name {
	case "gcroot":
		room := as[*llvm.Instr](llvm.StripCasts(in.Args[0]))
		if v.check(isOp(room, llvm.OpAlloca) && room.Elem != nil, "llvm.gcroot parameter #1 must be an alloca.") &&
			v.check(llvm.IsConstant(in.Args[1]), "llvm.gcroot parameter #2 must be a constant.") {
			v.check(room.Elem.IsPointer() || !llvm.IsZero(in.Args[1]),
				"llvm.gcroot parameter #1 must either be a pointer alloca, or argument #2 must be a non-null constant.")
		}
	case "gcstatepoint":
		v.statepoint(in)
	case "gcrelocate":
		v.relocate(in)
		return
	case "gcresult":
		if point := v.statepointOf(in); point != nil && wrappedSignature(point) != nil {
			v.check(in.Typ == wrappedSignature(point).Elem, "gc.result result type does not match wrapped callee")
		}
	}
	v.check(v.fn.GC != "" || name == "gcget.pointer.base" || name == "gcget.pointer.offset", "Enclosing function does not use GC.")
}

// wrappedSignature returns the type of the function that a statepoint calls, or nil.
func wrappedSignature(point *llvm.Instr) *llvm.Type {
	if len(point.Args) < 5 {
		return nil
	}
	sig := point.Args[2].Type().Elem
	if a, ok := point.Call.Attrs.Param(2).Get("elementtype"); ok {
		sig = a.Type
	}
	if sig == nil || sig.Kind != llvm.FuncKind {
		return nil
	}
	return sig
}

func (v *verifier) statepoint(in *llvm.Instr) {
	const fixed, counts = 5, 2 // the operands in front of the call's arguments, and behind them
	sig, n := wrappedSignature(in), immediateArg(in, 3)
	if !v.check(sig != nil, "gc.statepoint callee argument must have elementtype attribute") ||
		!v.check(n == uint64(len(sig.Fields)) || sig.Variadic && n > uint64(len(sig.Fields)), "gc.statepoint mismatch in number of call args") ||
		!v.check(uint64(len(in.Args)) == fixed+n+counts, "gc.statepoint has the wrong number of arguments") {
		return
	}
	v.check(!sig.Variadic || sig.Elem == llvm.Void, "gc.statepoint doesn't support wrapping non-void vararg functions yet")
	v.check(immediateArg(in, 4) <= 3, "unknown flag used in gc.statepoint flags argument")
	v.check(all(in.Args[fixed+n:], llvm.IsZero), "gc.statepoint w/inline transition or deopt operands is deprecated")
	for i, t := range sig.Fields {
		v.check(in.Args[fixed+i].Type() == t, "gc.statepoint call argument does not match wrapped function type")
	}
}

// statepointOf returns the statepoint whose token in takes, or nil.
func (v *verifier) statepointOf(in *llvm.Instr) *llvm.Instr {
	token := as[*llvm.Instr](in.Args[0])
	if token == nil {
		v.check(llvm.IsConstant(in.Args[0]), "the token must be from a statepoint")
		return nil
	}
	if preds := v.flow.nodes[v.order[token].block].preds; token.Op == llvm.OpLandingPad && len(preds) == 1 {
		token = v.fn.Blocks[preds[0]].Terminator()
	}
	if !v.check(v.calls(token, "experimental.gc.statepoint"), "the token must be from a statepoint") {
		return nil
	}
	return token
}

func (v *verifier) relocate(in *llvm.Instr) {
	point := v.statepointOf(in)
	if !v.check(in.Typ.Scalar().IsPointer(), "gc.relocate must return a pointer or a vector of pointers") || point == nil {
		return
	}
	live := point.Args
	for _, b := range point.Call.Bundles {
		if b.Tag == "gc-live" {
			live = b.Args
		}
	}
	if v.check(max(immediateArg(in, 1), immediateArg(in, 2)) < uint64(len(live)), "gc.relocate: statepoint index out of bounds") {
		t := live[immediateArg(in, 2)].Type()
		v.check(t.Scalar().IsPointer() && t.IsVector() == in.Typ.IsVector(), "gc.relocate: vector relocates to vector and pointer to pointer")
		v.check(t.Scalar().AddrSpace == in.Typ.Scalar().AddrSpace, "gc.relocate: relocating a pointer shouldn't change its address space")
	}
}
