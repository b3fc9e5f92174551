package pass

import (
	"slices"

	"github.com/gokiln/kiln/llvm"
)

// replaceNumbers computes in software with the numbers that Metal lacks: wide integers and double.
func (u *unit) replaceNumbers() {
	if !u.usesType(isLacking) {
		return
	}
	u.makePointersOpaque()
	u.normalize()
	u.mergeCasts()
	u.expandIntrinsicsOn(isLacking)
	if u.usesType(isWide) {
		u.splitWideIntegers()
	}
	// This comes second, since a wide integer becomes a double by way of an i64.
	if u.usesType(isDouble) {
		u.softenDoubles()
	}
}

func isLacking(t *llvm.Type) bool { return isWide(t) || isDouble(t) }

// expandIntrinsicsOn writes LLVM's intrinsics on these types in terms of instructions and of AIR's intrinsics.
func (u *unit) expandIntrinsicsOn(match func(*llvm.Type) bool) {
	matches := func(v llvm.Value) bool { return match(v.Type().Scalar()) }
	u.rewriteAll(func(b *llvm.Builder, in *llvm.Instr) llvm.Value {
		if matches(in) || slices.ContainsFunc(in.Args, matches) {
			return u.lowerIntrinsic(b, in)
		}
		return in
	})
}
