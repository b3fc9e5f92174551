package opt

import (
	"math/bits"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// ReduceDivision replaces division by a value that a loop does not change, and division by a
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
				if d, _ := divisor.Int(); d > 1 && scalarInt(v.Type) && v.Type.Bits() >= 32 && !isPowerOfTwo(divisor) {
					replaced.Set(v, byMagic(b, v, uint64(d)))
					continue
				}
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

// byMagic divides n bits by a constant d that is not a power of two. With m = 2^(n+s)/d rounded up,
// x*m >> (n+s) is the quotient if x times the error in m*d stays below 2^(n+s) (Granlund and Montgomery).
func byMagic(b *ir.Builder, v *ir.Value, d uint64) *ir.Value {
	t, x := v.Type, v.Args[0]
	shr := func(x *ir.Value, n int) *ir.Value { return b.Op(ir.OpShr, x, b.Int(t, int64(n))) }
	high := func(m uint64) *ir.Value { return b.Op(ir.OpMulHigh, x, b.Kernel.Const(t, m)) }
	n, s := t.Bits(), bits.Len64(d)-1
	// roundedUp returns top * 2^n / d, which has n bits, and the error in its product with d.
	roundedUp := func(top uint64) (m, excess uint64) {
		m, rest := bits.Div64(top>>(64-n), top<<n, d)
		return m + 1, d - rest
	}
	m, excess := roundedUp(1 << s)
	var quotient *ir.Value
	switch short, shortExcess := roundedUp(1 << (s - 1)); {
	case t.IsSigned() && shortExcess <= 1<<s: // a signed x has a bit less, and so may m
		quotient = b.Sub(shr(high(short), s-1), shr(x, n-1))
	case t.IsSigned(): // which reads m as m - 2^n, and must round a negative quotient up
		quotient = b.Sub(shr(b.Add(high(m), x), s), shr(x, n-1))
	case excess <= 1<<s:
		quotient = shr(high(m), s)
	default: // m needs one more bit, whose share is x itself
		m, _ = roundedUp(2<<s - d)
		rest := high(m)
		quotient = shr(b.Add(shr(b.Sub(x, rest), 1), rest), s)
	}
	if v.Op == ir.OpRem {
		return b.Sub(x, b.Mul(quotient, v.Args[1]))
	}
	return quotient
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
