package opt

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// An index that comes from a float is bounded by the clamps and tests on that float. In
//
//	f = min(max(f, 0), float32(w-1))
//	... row[int(f)] ...
//
// f lies from 0 to float32(w-1). Those ends are floats that the guard computes. Rounding keeps the order
// of numbers, so applying the kernel's own operators to the ends gives exact new ends, with no slack.
//
// A float's bound says nothing of NaN, which passes through min and max, and past "if f < 0 { return }".
// But the integer that NaN converts to is unspecified, so the code behind the guard clamps that integer
// to its bound. This changes no other value, and takes one instruction where the check took several.

// maxFloatIndex is what the ends of a float must be within, so that it converts to 32 bits.
const maxFloatIndex = 1 << 30

// isFloatIndex reports whether v converts a float to a type that is used for indices.
func isFloatIndex(v *ir.Value) bool {
	return v.Op == ir.OpConvert && (v.Type == ir.I64 || v.Type == ir.I32) && isFloat(v.Args[0].Type)
}

func isFloat(t ir.Type) bool { return t == ir.F32 || t == ir.F64 }

// indexFloats returns the floats from which a block's indices may be computed. The prover bounds no others.
func indexFloats(block *ir.Block) map[*ir.Value]bool {
	floats := map[*ir.Value]bool{}
	var work []*ir.Value
	for v := range block.All() {
		if isFloatIndex(v) {
			work = append(work, v.Args[0])
		}
	}
	for len(work) > 0 {
		v := work[len(work)-1]
		work = work[:len(work)-1]
		if floats[v] || !isFloat(v.Type) {
			continue
		}
		floats[v] = true
		if v.Op.Pure() {
			work = append(work, v.Args...)
		}
		if v.Op == ir.OpResult && v.Owner.Op == ir.OpIf {
			for _, arm := range v.Owner.Blocks {
				if edit.Yields(arm) {
					work = append(work, arm.Terminator().Args[slices.Index(v.Owner.Results, v)])
				}
			}
		}
	}
	return floats
}

// dropUnusedFloats takes out of a guard the floats that led to no bound. Folding would let the
// code behind the guard share them, and they would hold registers from the kernel's start.
func (p *prover) dropUnusedFloats() {
	if len(p.floats) == 0 {
		return
	}
	used := map[*ir.Value]bool{}
	unused := func(v *ir.Value) bool { return isFloat(v.Type) && !used[v] }
	for _, v := range slices.Backward(p.out.Values) {
		if !unused(v) {
			for _, arg := range v.Args {
				used[arg] = true
			}
		}
	}
	p.out.Values = slices.DeleteFunc(p.out.Values, unused)
}

// float is structure for a float.
func (p *prover) float(v *ir.Value) bound {
	if p.invariant(v) {
		x := p.materialize(v)
		return bound{lo: x, hi: x}
	}
	operand := func(i int) bound { return p.evaluate(v.Args[i]) }
	switch v.Op {
	case ir.OpConvert:
		b := p.ordered(v.Args[0])
		return mapEnds(b, func(end *ir.Value) *ir.Value { return p.convert(v.Type, end) })
	case ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRoundEven:
		return mapEnds(operand(0), func(end *ir.Value) *ir.Value { return p.op(v.Op, end) })
	case ir.OpSelect:
		return p.chosen(v)
	case ir.OpMin, ir.OpMax:
		return p.extreme(v.Op, operand(0), operand(1))
	case ir.OpAbs:
		x := operand(0)
		return x.with(bound{}, p.k.Const(v.Type, 0), p.calc(ir.OpMax, x.hi, p.floatNegated(x).hi))
	case ir.OpNeg:
		return p.floatNegated(operand(0))
	case ir.OpAdd:
		return p.floatSum(operand(0), operand(1))
	case ir.OpSub:
		return p.floatSum(operand(0), p.floatNegated(operand(1)))
	case ir.OpMul:
		return p.floatProduct(operand(0), operand(1))
	case ir.OpDiv:
		if p.invariant(v.Args[1]) {
			return p.floatQuotient(operand(0), p.materialize(v.Args[1]))
		}
	case ir.OpMaybeFMA:
		return p.floatMulAdd(operand(0), operand(1), operand(2))
	}
	return bound{}
}

// mapEnds applies a function that keeps the order to the ends that are known.
//
//go:noinline
func mapEnds(b bound, f func(end *ir.Value) *ir.Value) bound {
	if b.lo != nil {
		b.lo = f(b.lo)
	}
	if b.hi != nil {
		b.hi = f(b.hi)
	}
	return b
}

func (p *prover) floatNegated(b bound) bound {
	return mapEnds(b.reversed(), func(end *ir.Value) *ir.Value { return p.op(ir.OpNeg, end) })
}

func (p *prover) floatSum(x, y bound) bound {
	return x.with(y, p.calc(ir.OpAdd, x.lo, y.lo), p.calc(ir.OpAdd, x.hi, y.hi))
}

// floatProduct knows no signs, so its ends are the least and the greatest of the four products of ends.
func (p *prover) floatProduct(x, y bound) bound {
	if !x.full() || !y.full() {
		return bound{}
	}
	if x.sources() != 0 && y.sources() != 0 {
		x.looseLo, x.looseHi = true, true
	}
	lo, hi := p.corners(x, y, func(a, b *ir.Value) *ir.Value { return p.op(ir.OpMul, a, b) })
	return x.with(y, lo, hi)
}

// floatQuotient moves its ends out by some units in the last place, since not every device's quotients keep the order of numbers.
func (p *prover) floatQuotient(x bound, divisor *ir.Value) bound {
	if !x.full() {
		return bound{}
	}
	y, format := bound{lo: divisor, hi: divisor}, arith.Format(divisor.Type)
	lo, hi := p.corners(x, y, func(a, b *ir.Value) *ir.Value { return p.op(ir.OpDiv, a, b) })
	slack := func(end *ir.Value) *ir.Value {
		return p.op(ir.OpMul, p.op(ir.OpAbs, end), p.k.Const(end.Type, format.Encode(math.Ldexp(1, 3-format.Fraction))))
	}
	return x.with(y, p.op(ir.OpSub, lo, slack(lo)), p.op(ir.OpAdd, hi, slack(hi)))
}

// floatMulAdd must allow for one rounding and for two. An exact multiply-add is slow on some devices,
// so this needs ends that are constants.
func (p *prover) floatMulAdd(x, y, z bound) bound {
	for _, b := range []bound{x, y, z} {
		if !b.full() || !isConst(b.lo) || !isConst(b.hi) {
			return bound{}
		}
	}
	b := p.floatSum(p.floatProduct(x, y), z)
	lo, _ := p.corners(x, y, func(a, b *ir.Value) *ir.Value { return p.op(ir.OpFMA, a, b, z.lo) })
	_, hi := p.corners(x, y, func(a, b *ir.Value) *ir.Value { return p.op(ir.OpFMA, a, b, z.hi) })
	b.lo, b.hi = p.op(ir.OpMin, b.lo, lo), p.op(ir.OpMax, b.hi, hi)
	return b
}

// corners returns the least and the greatest that f gives for an end of x and an end of y.
func (p *prover) corners(x, y bound, f func(a, b *ir.Value) *ir.Value) (lo, hi *ir.Value) {
	for _, a := range slices.Compact([]*ir.Value{x.lo, x.hi}) {
		for _, b := range slices.Compact([]*ir.Value{y.lo, y.hi}) {
			corner := f(a, b)
			lo, hi = p.either(ir.OpMin, lo, corner), p.either(ir.OpMax, hi, corner)
		}
	}
	return lo, hi
}

// learnFloatOrder takes in a comparison of floats, and reports whether it could.
// The other side must be one that the guard computes: if that is NaN, so is the new end, and the guard fails.
func (p *prover) learnFloatOrder(cond *ir.Value, truth bool) bool {
	low, high, strict := cond.Args[0], cond.Args[1], cond.Op == ir.OpLt
	if !truth {
		low, high, strict = high, low, !strict
	}
	switch {
	case p.floats[low] && p.invariant(high):
		b := p.evaluate(low)
		b.hi, b.looseHi = p.materialize(high), false
		if strict {
			// The float next to it, towards zero. It is above the limit if that is negative, and NaN if it is 0.
			bits := p.cast(ir.OpBitcast, high.Type.Unsigned(), b.hi)
			b.hi = p.cast(ir.OpBitcast, high.Type, p.plus(bits, -1))
		}
		p.record(fact{value: low, sources: b.sources()}, b)
	case p.floats[high] && p.invariant(low):
		b := p.evaluate(high)
		b.lo, b.looseLo = p.materialize(low), false
		p.record(fact{value: high, sources: b.sources()}, b)
	default:
		return false
	}
	return true
}

// A floatIndex is a conversion that has a bound only if it is clamped to it.
type floatIndex struct {
	bound
	used bool
}

// boundFloatIndex bounds a conversion by what is known of its float where it stands.
func (p *prover) boundFloatIndex(v *ir.Value) {
	b := p.leaving(p.bound(v.Args[0]), scope{})
	if !b.full() {
		return
	}
	t := v.Args[0].Type
	limit := p.k.Const(t, arith.Format(t).Encode(maxFloatIndex))
	b.needs = b.needs.and(p.holds(p.op(ir.OpLt, p.op(ir.OpAbs, b.lo), limit)), p.holds(p.op(ir.OpLt, p.op(ir.OpAbs, b.hi), limit)))
	b = mapEnds(b, func(end *ir.Value) *ir.Value { return p.convert(ir.I64, p.convert(ir.I32, end)) })
	b.needs = b.needs.and(p.below(b.lo, -1, b.hi))
	if b.full() {
		p.floatIndices[v] = &floatIndex{bound: b}
	}
}

// clampFloatIndices makes each conversion whose bound the guard relies on keep to it, and work in 32 bits.
// An end that is no constant has needs, so the guard that computes it exists.
func (p *prover) clampFloatIndices(block *ir.Block) {
	if len(p.floatIndices) == 0 {
		return
	}
	edit.Rewrite(p.k, block, func(b *ir.Builder, v *ir.Value) *ir.Value {
		index := p.floatIndices[v]
		if index == nil || !index.used || p.accepted.and(index.needs) != p.accepted {
			return v
		}
		x := b.Convert(ir.I32, v.Args[0])
		if index.lo == p.i64(0) {
			x = b.Op(ir.OpMin, b.Convert(ir.U32, x), b.Convert(ir.U32, index.hi))
		} else {
			x = b.Op(ir.OpMin, b.Op(ir.OpMax, x, b.Convert(ir.I32, index.lo)), b.Convert(ir.I32, index.hi))
		}
		v.Args[0] = x
		return v
	})
}
