package verify

import "github.com/gokiln/kiln/llvm"

// unwinding returns the pad that an exception in a terminator starts from and the pad that takes
// it, which is nil for the caller. From is nil if the terminator says nothing about either.
func unwinding(in *llvm.Instr) (from, to *llvm.Instr) {
	switch {
	case in.Op == llvm.OpInvoke:
		return as[*llvm.Instr](bundleArg(in, "funclet")), padOf(in.Call.Dests[1])
	case in.Op == llvm.OpCleanupRet && len(in.Args) == 1:
		return as[*llvm.Instr](in.Args[0]), nil
	case in.Op == llvm.OpCleanupRet:
		return as[*llvm.Instr](in.Args[0]), padOf(in.Args[1])
	case in.Op == llvm.OpCatchSwitch && in.Flags&llvm.Unwinds != 0:
		return in, padOf(in.Args[len(in.Args)-1])
	}
	return nil, nil
}

func parentPad(pad *llvm.Instr) *llvm.Instr {
	if pad == nil || pad.Op == llvm.OpLandingPad {
		return nil
	}
	return as[*llvm.Instr](pad.Args[0])
}

// funclets checks how the pads of a function fit together, once each is known to be well formed.
func (v *verifier) funclets(f *llvm.Function) {
	var pads []*llvm.Instr
	for _, b := range f.Blocks {
		if pad := padOf(b); pad != nil && pad.Op != llvm.OpLandingPad {
			pads = append(pads, pad)
		}
	}
	if len(pads) == 0 || !v.noCycle(pads, parentPad, "FuncletPadInst must not be nested within itself") {
		return
	}
	exits := map[*llvm.Instr]*llvm.Instr{}
	for _, b := range f.Blocks {
		v.in = b.Terminator()
		from, to := unwinding(v.in)
		if from == v.in {
			exits[from], from = to, parentPad(from)
		}
		v.leave(from, to, exits)
	}
	v.noCycle(pads, func(pad *llvm.Instr) *llvm.Instr {
		if to := exits[pad]; parentPad(to) == parentPad(pad) {
			return to
		}
		return nil
	}, "EH pads can't handle each other's exceptions")
}

// leave notes the exit of each funclet that an exception leaves on its way from one pad to another.
func (v *verifier) leave(from, to *llvm.Instr, exits map[*llvm.Instr]*llvm.Instr) {
	for pad := from; pad != parentPad(to) && pad != nil; pad = parentPad(pad) {
		if pad.Op == llvm.OpCatchPad {
			_, theirs := unwinding(parentPad(pad))
			v.check(to == theirs, "Unwind edges out of a catch must have the same unwind dest as the parent catchswitch")
			return
		}
		if earlier, seen := exits[pad]; seen {
			v.check(to == earlier, "Unwind edges out of a funclet pad must have the same unwind dest")
			return
		}
		exits[pad] = to
	}
}

// noCycle follows next from each pad, and reports the first pad that leads back to itself.
func (v *verifier) noCycle(pads []*llvm.Instr, next func(*llvm.Instr) *llvm.Instr, message string) bool {
	reachedFrom := map[*llvm.Instr]*llvm.Instr{}
	for _, start := range pads {
		pad := start
		for ; pad != nil && reachedFrom[pad] == nil; pad = next(pad) {
			reachedFrom[pad] = start
		}
		if pad != nil && reachedFrom[pad] == start {
			v.in = pad
			return v.check(false, message)
		}
	}
	return true
}
