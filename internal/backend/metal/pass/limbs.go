package pass

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// limbs is a wide integer as unsigned pieces of 64 bits, the lowest first. Arithmetic wraps round.
type limbs []expr.Value

func limbsOf(array expr.Value) (x limbs) {
	for i := range int(array.Type().Len) {
		x = append(x, array.Member(i).U())
	}
	return x
}

func (x limbs) array() expr.Value { return x[0].B.Make(llvm.Array(uint64(len(x)), llvm.I64), x...) }

func (x limbs) top() expr.Value { return x[len(x)-1] }

func (x limbs) isNegative() expr.Value { return x.top().S().Below(0) }

// fill returns what stands above the last limb.
func (x limbs) fill(signed bool) expr.Value {
	if signed {
		return x.top().S().Right(63).U()
	}
	return x[0].Int(0)
}

// extend returns at least count limbs of the same number.
func (x limbs) extend(count int, signed bool) limbs {
	return slices.Concat(x, slices.Repeat(limbs{x.fill(signed)}, max(count-len(x), 0)))
}

func (x limbs) zip(y limbs, op func(a, b expr.Value) expr.Value) limbs {
	z := make(limbs, len(x))
	for i := range x {
		z[i] = op(x[i], y[i])
	}
	return z
}

func pickLimbs(condition expr.Value, yes, no limbs) limbs { return yes.zip(no, condition.Pick) }

func (x limbs) addWithCarry(y limbs, carry expr.Value) limbs {
	return x.zip(y, func(a, b expr.Value) expr.Value {
		partial := a.Add(b)
		sum := partial.Add(carry)
		carry = partial.Lt(a).Or(sum.Lt(partial)).To(llvm.I64)
		return sum
	})
}

func (x limbs) add(y limbs) limbs { return x.addWithCarry(y, x[0].Int(0)) }

func (x limbs) sub(y limbs) limbs { return x.addWithCarry(mapped(y, expr.Value.Not), x[0].Int(1)) }

func (x limbs) zero() limbs { return limbs{x[0].Int(0)}.extend(len(x), false) }

func (x limbs) negateIf(condition expr.Value) limbs { return pickLimbs(condition, x.zero().sub(x), x) }

// mul is long multiplication.
func (x limbs) mul(y limbs) limbs {
	product := x.zero()
	for i, a := range x {
		carry := a.Int(0)
		for j, b := range y[:len(x)-i] {
			high := a.B.Call("air.mul_hi.u.i64", llvm.I64, a, b).U()
			sum := limbs{a.Mul(b), high}.add(limbs{product[i+j], a.Int(0)}).add(limbs{carry, a.Int(0)})
			product[i+j], carry = sum[0], sum[1]
		}
	}
	return product
}

// compare lets the highest limbs that differ decide. Only the last has a sign.
func (x limbs) compare(pred llvm.Predicate, y limbs) expr.Value {
	unsigned := pred
	if pred >= llvm.IntSGT {
		unsigned = pred - llvm.IntSGT + llvm.IntUGT
	}
	result := x[0].Cmp(unsigned, y[0])
	for i := 1; i < len(x)-1; i++ {
		result = x[i].Eq(y[i]).Pick(result, x[i].Cmp(unsigned, y[i]))
	}
	return x.top().Eq(y.top()).Pick(result, x.top().Cmp(pred, y.top()))
}

func (x limbs) shiftLeft(count expr.Value) limbs {
	z := slices.Clone(x)
	slices.Reverse(z)
	z = z.shiftDown(count, x.fill(false), expr.Value.Shl, expr.Value.Shr)
	slices.Reverse(z)
	return z
}

func (x limbs) shiftRight(count expr.Value, signed bool) limbs {
	return x.shiftDown(count, x.fill(signed), expr.Value.Shr, expr.Value.Shl)
}

// shiftDown moves bits towards the first limb. Within a limb, that is the operator towards.
func (x limbs) shiftDown(count, fill expr.Value, towards, away func(x, n expr.Value) expr.Value) limbs {
	skip := func(z limbs, n int) limbs { return slices.Concat(z[n:], slices.Repeat(limbs{fill}, n)) }
	if c, ok := count.IR.(*llvm.IntConst); ok {
		x = skip(x, int(min(c.Uint64()/64, uint64(len(x)))))
		if c.V%64 == 0 {
			return x // untouched, so that the spaces pass can follow an address in a limb
		}
	} else {
		for n := 1; n < len(x); n *= 2 {
			x = pickLimbs(count.Mask(int64(64*n)).NonZero(), skip(x, n), x)
		}
	}
	bits := count.Mask(63)
	return x.zip(skip(x, 1), func(own, next expr.Value) expr.Value {
		// Two shifts keep each count below 64.
		return towards(own, bits).Or(away(away(next, bits.Int(1)), bits.From(63)))
	})
}

func (x limbs) leadingZeros() expr.Value { return x.zerosFromTop("ctlz") }

// zerosFromTop counts zeros from the last limb down, with an intrinsic for those within a limb.
func (x limbs) zerosFromTop(intrinsic string) expr.Value {
	zeros := x[0].Int(0)
	for _, limb := range x {
		zeros = limb.Is(0).Pick(zeros.Plus(64), limb.Intrinsic(intrinsic, limb.B.Bool(false)))
	}
	return zeros
}

// divide truncates. The remainder has the dividend's sign.
func (x limbs) divide(y limbs, signed bool) (quotient, remainder limbs) {
	if signed {
		xNegative, yNegative := x.isNegative(), y.isNegative()
		quotient, remainder = x.negateIf(xNegative).divide(y.negateIf(yNegative), false)
		return quotient.negateIf(xNegative.Xor(yNegative)), remainder.negateIf(xNegative)
	}
	both := limbsOf(x[0].B.Routine("divide", slices.Concat(x, y), longDivision))
	return both[:len(x)], both[len(x):]
}

// longDivision takes the limbs of a dividend and a divisor, and returns those of the quotient and the remainder.
// It lines the divisor up with the dividend, and so takes one round for each bit of the quotient.
func longDivision(b expr.Builder, params []expr.Value) expr.Value {
	params = mapped(params, expr.Value.U)
	n := len(params) / 2
	x, y := limbs(params[:n]), limbs(params[n:])
	one := x[0].Int(1)
	gap := y.leadingZeros().Sub(x.leadingZeros()).S().Clamp(0, float64(64*n-1))
	more := func(state []expr.Value) expr.Value { return state[3*n].Above(-1) }
	last := b.Loop(slices.Concat(x.zero(), x, y.shiftLeft(gap.U()), limbs{gap}), more, func(state []expr.Value) []expr.Value {
		quotient, rest, divisor := limbs(state[:n]).shiftLeft(one), limbs(state[n:2*n]), limbs(state[2*n:3*n])
		fits := rest.compare(llvm.IntUGE, divisor)
		quotient[0] = quotient[0].Or(fits.To(llvm.I64))
		return slices.Concat(quotient, pickLimbs(fits, rest.sub(divisor), rest), divisor.shiftRight(one, false), limbs{state[3*n].Plus(-1)})
	})
	return limbs(last[:2*n]).array()
}
