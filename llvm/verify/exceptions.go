package verify

import "github.com/gokiln/kiln/llvm"

// padOf returns the instruction with which a block begins to handle an exception, or nil.
func padOf(target llvm.Value) *llvm.Instr {
	if in := target.(*llvm.Block).FirstNonPhi(); in != nil && in.Op.IsPad() {
		return in
	}
	return nil
}

func isFunclet(v llvm.Value) bool { return isOp(v, llvm.OpCatchPad) || isOp(v, llvm.OpCleanupPad) }

func (v *verifier) exceptionHandling(in *llvm.Instr) {
	if v.fn.Personality == nil && in.Op != llvm.OpCatchRet && in.Op != llvm.OpCleanupRet {
		v.failf("%v needs to be in a function with a personality.", in.Op)
	}
	if in.Op.IsPad() {
		if in.Block.FirstNonPhi() != in {
			v.failf("%v not the first non-PHI instruction in the block.", in.Op)
		}
		v.padPredecessors(in)
	}
	switch in.Op {
	case llvm.OpLandingPad:
		v.check(len(in.Args) > 0 || in.Flags&llvm.Cleanup != 0, "LandingPadInst needs at least one clause or to be a cleanup.")
		v.check(all(in.Args, func(c llvm.Value) bool {
			return llvm.IsConstant(c) && (c.Type().IsPointer() || c.Type().Kind == llvm.ArrayKind)
		}), "a clause must be a constant pointer, or a constant array for a filter")
		v.exceptionType(in.Typ)
	case llvm.OpResume:
		v.exceptionType(in.Args[0].Type())
	case llvm.OpCatchPad:
		v.check(isOp(in.Args[0], llvm.OpCatchSwitch), "CatchPadInst needs to be directly nested in a CatchSwitchInst.")
	case llvm.OpCatchRet:
		v.check(isOp(in.Args[0], llvm.OpCatchPad), "CatchReturnInst needs to be provided a CatchPad")
	case llvm.OpCleanupRet:
		v.check(isOp(in.Args[0], llvm.OpCleanupPad), "CleanupReturnInst needs to be provided a CleanupPad")
		v.unwindsToFunclet(in, in.Args[1:])
	case llvm.OpCatchSwitch:
		handlers := in.Args[1:]
		if in.Flags&llvm.Unwinds != 0 {
			handlers = handlers[:len(handlers)-1]
			v.unwindsToFunclet(in, in.Args[len(in.Args)-1:])
		}
		v.check(all(handlers, func(b llvm.Value) bool { return isOp(padOf(b), llvm.OpCatchPad) }), "CatchSwitchInst handlers must be catchpads")
		fallthrough
	case llvm.OpCleanupPad:
		if !llvm.IsZero(in.Args[0]) && !isFunclet(in.Args[0]) {
			v.failf("%v has an invalid parent.", in.Op)
		}
	}
}

func (v *verifier) exceptionType(t *llvm.Type) {
	if v.landingType == nil {
		v.landingType = t
	}
	v.check(v.landingType == t, "The landingpad and resume instructions should have a consistent type inside a function.")
}

func (v *verifier) unwindsToFunclet(in *llvm.Instr, targets []llvm.Value) {
	for _, target := range targets {
		if pad := padOf(target); pad == nil || pad.Op == llvm.OpLandingPad {
			v.failf("%v must unwind to an EH block which is not a landingpad.", in.Op)
		}
	}
}

func (v *verifier) padPredecessors(pad *llvm.Instr) {
	v.check(v.here.block != 0, "EH pad cannot be in entry block.")
	for _, pred := range v.flow.nodes[v.here.block].preds {
		from := v.fn.Blocks[pred].Terminator()
		succs := v.flow.nodes[pred].succs
		byInvoke := from.Op == llvm.OpInvoke && succs[0] != v.here.block
		unwinds := succs[len(succs)-1] == v.here.block && (from.Op == llvm.OpCleanupRet || from.Flags&llvm.Unwinds != 0)
		var ok bool
		switch pad.Op {
		case llvm.OpLandingPad:
			ok = v.check(byInvoke, "Block containing LandingPadInst must be jumped to only by the unwind edge of an invoke.")
		case llvm.OpCatchPad:
			ok = v.check(llvm.Value(from) == pad.Args[0] && !unwinds, "Block containing CatchPadInst must be jumped to only by its catchswitch.")
		default:
			ok = v.check(byInvoke || unwinds, "EH pad must be jumped to via an unwind edge") && v.unwindEdge(from, pad)
		}
		if !ok {
			return
		}
	}
}

// unwindEdge checks that an edge leaves some pads and then enters exactly one.
func (v *verifier) unwindEdge(from, to *llvm.Instr) bool {
	var inside llvm.Value = from
	switch {
	case from.Op == llvm.OpCleanupRet && len(from.Args) > 0:
		inside = from.Args[0]
		if !v.check(inside != to.Args[0], "A cleanupret must exit its cleanup") {
			return false
		}
	case from.Call != nil:
		inside = bundleArg(from, "funclet")
		if inside == nil && isIntrinsic(from.Callee()) {
			return true
		}
	}
	parent := as[*llvm.Instr](to.Args[0])
	for range llvm.MaxNesting {
		pad := as[*llvm.Instr](inside)
		switch {
		case pad == to:
			return v.check(false, "EH pad cannot handle exceptions raised within it")
		case pad == parent:
			return true
		case pad == nil:
			return v.check(false, "A single unwind edge may only enter one EH pad")
		case !pad.Op.IsPad() || pad.Op == llvm.OpLandingPad || len(pad.Args) == 0:
			return v.check(false, "Parent pad must be catchpad/cleanuppad/catchswitch")
		}
		inside = pad.Args[0]
	}
	return v.check(false, "EH pad jumps through a cycle of pads")
}
