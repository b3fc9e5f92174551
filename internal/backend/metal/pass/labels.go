package pass

import (
	"github.com/gokiln/kiln/llvm"
)

// numberLabels replaces the addresses of blocks with numbers, and each computed goto with a switch.
func (u *unit) numberLabels() {
	numbers := map[llvm.Value]*llvm.IntConst{}
	for _, f := range u.m.Functions {
		for i, block := range f.Blocks {
			numbers[block] = llvm.ConstInt(llvm.I64, int64(i+1))
		}
	}
	addresses := map[llvm.Value]llvm.Value{}
	for v := range u.m.Uses() {
		if e, ok := v.(*llvm.Expr); ok && e.Op == llvm.OpBlockAddress {
			addresses[e] = llvm.ConstCast(llvm.OpIntToPtr, numbers[e.Args[1]], e.Typ)
		}
	}
	if len(addresses) == 0 {
		return
	}
	u.m.Replace(addresses)
	u.rewriteAll(func(b *llvm.Builder, in *llvm.Instr) llvm.Value {
		if in.Op != llvm.OpIndirectBr || len(in.Args) < 2 {
			return in
		}
		// Each edge must stay, since phis count them. One that repeats a target gets a number that no label has.
		choice := b.Switch(b.Cast(llvm.OpPtrToInt, in.Args[0], llvm.I64), in.Args[1].(*llvm.Block))
		seen := map[llvm.Value]bool{}
		for i, target := range in.Args[2:] {
			number := numbers[target]
			if seen[target] {
				number = llvm.ConstInt(llvm.I64, int64(-i))
			}
			seen[target] = true
			choice.AddCase(number, target.(*llvm.Block))
		}
		return choice
	})
}
