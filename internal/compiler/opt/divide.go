package opt

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// ReduceDivision replaces division by a value that a loop does not change, and 64-bit division by a
// constant, with multiplication by the reciprocal. Devices have no instruction that divides.
func ReduceDivision(k *ir.Kernel) {
	var replaced edit.Replacements
	defer replaced.Release()
	depths := edit.NewTable[int](k)
	defer depths.Release()
	// Before holds a builder for the place before each loop around the block, the outermost first.
	var walk func(block *ir.Block, before []*ir.Builder)
	walk = func(block *ir.Block, before []*ir.Builder) {
		b := &ir.Builder{Kernel: k, Block: block}
		for _, p := range block.Params {
			depths.Set(p, len(before))
		}
		for _, v := range edit.Take(block) {
			depths.Set(v, len(before))
			for _, result := range v.Results {
				depths.Set(result, len(before))
			}
			for _, inner := range v.Blocks {
				if v.Op == ir.OpLoop {
					walk(inner, append(before, b))
				} else {
					walk(inner, before)
				}
			}
			if v.Op == ir.OpDiv || v.Op == ir.OpRem {
				divisor := v.Args[1]
				outside := b
				if depth := depths.Get(divisor); depth < len(before) {
					outside = before[depth]
				}
				b.Pos = v.Pos
				if v.Type == ir.I64 && isPowerOfTwo(divisor) {
					replaced.Set(v, byShift(b, v))
					continue
				}
				// A device's compiler does better with 32-bit constants.
				if isConst(divisor) && is64(v.Type) || !isConst(divisor) && outside != b && scalarInt(v.Type) && v.Type.Bits() >= 32 {
					outside.Pos = v.Pos
					replaced.Set(v, byReciprocal(b, outside, v))
					continue
				}
			}
			edit.Append(b, v)
		}
	}
	walk(k.Body, nil)
	replaced.Block(k.Body)
}

// byShift divides an i64 by a power of two. A shift goes towards minus infinity, so a negative number is raised first.
func byShift(b *ir.Builder, v *ir.Value) *ir.Value {
	x, n := v.Args[0], int64(v.Args[1].Imm)
	raised := b.Add(x, b.And(b.Op(ir.OpShr, x, b.Int(ir.I64, 63)), b.Int(ir.I64, n-1)))
	if v.Op == ir.OpRem {
		return b.Sub(x, b.And(raised, b.Int(ir.I64, -n)))
	}
	log, _ := powerOfTwo(n)
	return b.Op(ir.OpShr, raised, b.Int(ir.I64, log))
}

// byReciprocal divides x by d through m = (2^n - 1) / d. The upper half of x*m is the quotient or one less.
func byReciprocal(b, outside *ir.Builder, v *ir.Value) *ir.Value {
	t, u := v.Type, v.Type.Unsigned()
	x, d := v.Args[0], v.Args[1]
	size, divisor := x, d
	if t.IsSigned() {
		size, divisor = b.Convert(u, b.Op(ir.OpAbs, x)), outside.Convert(u, outside.Op(ir.OpAbs, d))
	}
	quotient := b.Op(ir.OpMulHigh, size, outside.Div(b.Int(u, -1), divisor))
	rest := b.Sub(size, b.Mul(quotient, divisor))
	exact := b.Lt(rest, divisor)
	result, sign := b.Select(exact, rest, b.Sub(rest, divisor)), x
	if v.Op == ir.OpDiv {
		result, sign = b.Select(exact, quotient, b.Add(quotient, b.Int(u, 1))), b.Op(ir.OpXor, x, d)
	}
	result = b.Convert(t, result)
	if t.IsSigned() {
		result = b.Select(b.Lt(sign, b.Int(t, 0)), b.Op(ir.OpNeg, result), result)
	}
	return result
}
