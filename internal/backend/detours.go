package backend

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// This file finds the forms that NVIDIA's assembler gets wrong. Both of its drivers end in that assembler.

// lookDepth is how far the operands of a value are followed.
const lookDepth = 4

// ShiftsNegation reports whether v is like -x >> 11, for a signed x of at most 32 bits.
//
// The assembler joins such a shift and an addition into one instruction. If x is half of a 64-bit register it puts the
// negation there too, although that instruction negates after it shifts. It cannot do so if it does not know the count.
func ShiftsNegation(v *ir.Value) bool {
	t := v.Type.Scalar()
	return v.Op == ir.OpShr && t.IsSigned() && t.Bits() <= 32 && mayBeNegation(v.Args[0], lookDepth)
}

// mayBeNegation reports whether an assembler might compute the integer v as -x. It knows more than Kiln
// in the loops that it unrolls, so a difference or a value that a loop carries might be one.
func mayBeNegation(v *ir.Value, depth int) bool {
	negation := func(x *ir.Value) bool { return depth == 0 || mayBeNegation(x, depth-1) }
	constant := func(x *ir.Value) bool { return x.Op == ir.OpConst }
	switch v.Op {
	case ir.OpConst:
		n, _ := v.Int()
		return int32(n) == -1 // as a factor
	case ir.OpParam, ir.OpLocal, ir.OpGroup, ir.OpLane:
		return false
	case ir.OpLoad:
		return v.Mem.Space == ir.Private // which the assembler may keep in registers
	case ir.OpConvert:
		return v.Args[0].Type.Scalar().IsInt() && negation(v.Args[0])
	case ir.OpMul:
		if at := slices.IndexFunc(v.Args, constant); at >= 0 {
			return negation(v.Args[at])
		}
		return slices.ContainsFunc(v.Args, negation)
	case ir.OpShl, ir.OpShr:
		return !constant(v.Args[1]) && negation(v.Args[0])
	case ir.OpAdd, ir.OpAnd, ir.OpOr, ir.OpXor:
		return slices.ContainsFunc(v.Args, negation)
	}
	return true
}

// ComparedClamp returns which operand of v is the clamp, if v is like max(min(x, n), 0) == n. Otherwise it returns -1.
//
// On Hopper such a clamp is one instruction, which can also say which operand it chose. The assembler takes
// that for the comparison's result, and gives the same answer whether the clamp is compared with n or with x.
func ComparedClamp(v *ir.Value) int {
	if v.Op != ir.OpEq && v.Op != ir.OpNe || !v.Args[0].Type.Scalar().IsInt() {
		return -1
	}
	return slices.IndexFunc(v.Args, func(x *ir.Value) bool { return choicesInRow(x, 2) == 2 })
}

// choicesInRow counts, up to depth, the choices that lead to v, each among the results of the last. A clamp is two, however it is written.
func choicesInRow(v *ir.Value, depth int) int {
	switch {
	case depth == 0:
		return 0
	case v.Op == ir.OpConvert:
		return choicesInRow(v.Args[0], depth)
	case v.Op == ir.OpCarried: // the assembler may peel the first round
		return choicesInRow(v.Owner.Args[slices.Index(v.Owner.Blocks[0].Params, v)], depth)
	}
	choices, most := Alternatives(v), 0
	if v.Op == ir.OpMin || v.Op == ir.OpMax {
		choices = v.Args
	}
	for _, x := range choices {
		most = max(most, 1+choicesInRow(x, depth-1))
	}
	return most
}

// ScalesByTopBit reports whether v multiplies by the sign bit of an integer of half its width.
// The assembler may hold that factor at that width, and so multiply by a negative number. It makes products of some shifts too.
func ScalesByTopBit(v *ir.Value) bool {
	t := v.Type.Scalar()
	if !t.IsInt() || v.Op != ir.OpMul && v.Op != ir.OpShl {
		return false
	}
	top := uint64(t.Bits()/2 - 1)
	if v.Op == ir.OpShl {
		return v.Args[1].Op == ir.OpConst && v.Args[1].Imm%uint64(t.Bits()) == top
	}
	return slices.ContainsFunc(v.Args, func(x *ir.Value) bool {
		return x.Op == ir.OpConst && (x.Imm == 1<<top || -x.Imm&arith.Mask(t) == 1<<top)
	})
}

// Alternatives returns what a selection or a conditional chooses v from.
func Alternatives(v *ir.Value) (choices []*ir.Value) {
	if v.Op == ir.OpSelect {
		return v.Args[1:]
	}
	if v.Op == ir.OpResult && v.Owner.Op == ir.OpIf {
		at := slices.Index(v.Owner.Results, v)
		for _, arm := range v.Owner.Blocks {
			if edit.Yields(arm) {
				choices = append(choices, arm.Terminator().Args[at])
			}
		}
	}
	return choices
}
