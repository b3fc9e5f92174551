package pass

import (
	"slices"

	"github.com/gokiln/kiln/llvm"
)

func isTrap(f *llvm.Function) bool {
	return f != nil && slices.Contains([]string{"llvm.trap", "llvm.debugtrap", "llvm.ubsantrap"}, f.Name)
}

// removeTraps turns traps and unreachable code, which are reported to hang Apple's GPUs, into returns.
// A trap must end the thread, so a function that can trap sets a flag on which its callers return too.
func (u *unit) removeTraps() {
	trapping := u.withCallers(isTrap)
	flags := map[*llvm.Function]llvm.Value{}
	for _, f := range u.roots() {
		if trapping[f] {
			u.prepend(f, func(b *llvm.Builder) {
				flags[f] = b.Alloca(llvm.I8)
				b.Store(llvm.Zero(llvm.I8), flags[f])
			})
		}
	}
	reports := map[*llvm.Function]bool{}
	for _, f := range u.definitions() {
		if trapping[f] && flags[f] == nil {
			flags[f], reports[f] = addParam(f, "trapped", llvm.Pointer(llvm.I8, 0)), true
			f.Attrs.Func = f.Attrs.Func.Without(memoryAttrs...)
		}
	}
	for _, f := range u.definitions() {
		if trapping[f] {
			u.leaveOnTraps(f, flags[f], reports)
		}
		u.rewrite(f, func(b *llvm.Builder, in *llvm.Instr) llvm.Value {
			if in.Op == llvm.OpUnreachable {
				return leave(b)
			}
			return in
		})
	}
}

func leave(b *llvm.Builder) llvm.Value {
	if result := b.Block().Func.ValueType.Elem; result != llvm.Void {
		return b.Ret(llvm.Zero(result))
	}
	return b.Ret()
}

func (u *unit) leaveOnTraps(f *llvm.Function, flag llvm.Value, reports map[*llvm.Function]bool) {
	b, blocks := llvm.NewBuilder(u.m), f.Blocks
	exit, lastPiece := &llvm.Block{Func: f}, map[llvm.Value]llvm.Value{}
	leave(b.AtEnd(exit))
	f.Blocks = nil
	for _, block := range blocks {
		instrs := block.Instrs
		block.Instrs, f.Blocks = nil, append(f.Blocks, block)
		b.AtEnd(block)
		for _, in := range instrs {
			b.Loc = in.Loc
			if isTrap(in.Callee()) {
				b.Store(llvm.ConstInt(llvm.I8, 1), flag)
				leave(b)
				b.AtEnd(f.NewBlock("")) // for the rest, which nothing reaches
				continue
			}
			appendTo(b, in)
			if reports[in.Callee()] {
				passArguments(in, flag)
				in.Call.Attrs.Func = in.Call.Attrs.Func.Without(memoryAttrs...)
				rest := f.NewBlock("")
				b.CondBr(b.Cmp(llvm.IntNE, b.Load(llvm.I8, flag), llvm.Zero(llvm.I8)), exit, rest)
				b.AtEnd(rest)
			}
		}
		lastPiece[block] = b.Block()
	}
	for in := range f.Instrs() {
		for i := 1; in.Op == llvm.OpPhi && i < len(in.Args); i += 2 {
			in.Args[i] = lastPiece[in.Args[i]]
		}
	}
	f.Blocks = append(f.Blocks, exit)
	dropUnreachable(f)
}
