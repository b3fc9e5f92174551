package expr

import (
	"math/big"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// A Value is an operand. The result of an operator has the sign of its receiver.
// The zero Value stands for no result.
type Value struct {
	IR       llvm.Value
	Unsigned bool
	B        Builder
}

// Type returns the operand's type.
func (x Value) Type() *llvm.Type {
	if x.IR == nil {
		return llvm.Void
	}
	return x.IR.Type()
}

// Width returns the bits in a lane.
func (x Value) Width() int { return x.Type().Scalar().Bits }

// IsFloat reports whether the lanes are floats.
func (x Value) IsFloat() bool { return x.Type().Scalar().IsFloat() }

func (x Value) like(v llvm.Value) Value { return Value{v, x.Unsigned, x.B} }

// Signed returns the same bits, with or without a sign.
func (x Value) Signed(signed bool) Value { return Value{x.IR, !signed, x.B} }

// U returns the same bits with no sign.
func (x Value) U() Value { return x.Signed(false) }

// S returns the same bits with a sign.
func (x Value) S() Value { return x.Signed(true) }

// Const returns a constant of x's type.
func (x Value) Const(c float64) Value {
	if !x.IsFloat() {
		return x.Int(int64(c))
	}
	return x.like(Splat(x.Type(), llvm.ConstFloat(x.Type().Scalar(), c)))
}

// Int returns a constant of the integer x's type.
func (x Value) Int(n int64) Value { return x.like(x.B.Int(x.Type(), n).IR) }

// Largest returns the greatest integer of x's type and sign.
func (x Value) Largest() Value {
	if x.Unsigned {
		return x.Int(-1)
	}
	return x.nearTopBit(-1)
}

// Least returns the least integer of x's type and sign.
func (x Value) Least() Value {
	if x.Unsigned {
		return x.Int(0)
	}
	return x.nearTopBit(0)
}

func (x Value) nearTopBit(offset int64) Value {
	n := new(big.Int).Lsh(big.NewInt(1), uint(x.Width()-1))
	return x.like(Splat(x.Type(), llvm.ConstBigInt(x.Type().Scalar(), n.Add(n, big.NewInt(offset)))))
}

// byType picks the form that suits x.
func byType[T any](x Value, float, signed, unsigned T) T {
	switch {
	case x.IsFloat():
		return float
	case x.Unsigned || x.Type().Scalar().IsPointer():
		return unsigned
	}
	return signed
}

// Op applies any binary instruction.
func (x Value) Op(op llvm.Opcode, y Value) Value { return x.like(x.B.IR.Op(op, x.IR, y.IR)) }

// Add returns x + y.
func (x Value) Add(y Value) Value { return x.Op(byType(x, llvm.OpFAdd, llvm.OpAdd, llvm.OpAdd), y) }

// Sub returns x - y.
func (x Value) Sub(y Value) Value { return x.Op(byType(x, llvm.OpFSub, llvm.OpSub, llvm.OpSub), y) }

// Mul returns x * y.
func (x Value) Mul(y Value) Value { return x.Op(byType(x, llvm.OpFMul, llvm.OpMul, llvm.OpMul), y) }

// Div returns x / y.
func (x Value) Div(y Value) Value { return x.Op(byType(x, llvm.OpFDiv, llvm.OpSDiv, llvm.OpUDiv), y) }

// Rem returns x % y.
func (x Value) Rem(y Value) Value { return x.Op(byType(x, llvm.OpFRem, llvm.OpSRem, llvm.OpURem), y) }

// And returns x & y.
func (x Value) And(y Value) Value { return x.Op(llvm.OpAnd, y) }

// Or returns x | y.
func (x Value) Or(y Value) Value { return x.Op(llvm.OpOr, y) }

// Xor returns x ^ y.
func (x Value) Xor(y Value) Value { return x.Op(llvm.OpXor, y) }

// Shl returns x << y, for y below the width.
func (x Value) Shl(y Value) Value { return x.Op(llvm.OpShl, y) }

// Shr returns x >> y, for y below the width.
func (x Value) Shr(y Value) Value {
	return x.Op(byType(x, llvm.OpInvalid, llvm.OpAShr, llvm.OpLShr), y)
}

// Not returns ^x, which for a condition is its opposite.
func (x Value) Not() Value { return x.Xor(x.Int(-1)) }

// Neg returns -x.
func (x Value) Neg() Value {
	if x.IsFloat() {
		return x.like(x.B.IR.Op(llvm.OpFNeg, x.IR))
	}
	return x.Int(0).Sub(x)
}

// Plus returns x + c.
func (x Value) Plus(c float64) Value { return x.Add(x.Const(c)) }

// Times returns x * c.
func (x Value) Times(c float64) Value { return x.Mul(x.Const(c)) }

// From returns c - x.
func (x Value) From(c float64) Value { return x.Const(c).Sub(x) }

// Inverse returns 1 / x.
func (x Value) Inverse() Value { return x.Const(1).Div(x) }

// Mask returns x & bits.
func (x Value) Mask(bits int64) Value { return x.And(x.Int(bits)) }

// Left returns x << n.
func (x Value) Left(n int) Value {
	if n == 0 {
		return x
	}
	return x.Shl(x.Int(int64(n)))
}

// Right returns x >> n.
func (x Value) Right(n int) Value {
	if n == 0 {
		return x
	}
	return x.Shr(x.Int(int64(n)))
}

// Cmp applies any predicate.
func (x Value) Cmp(pred llvm.Predicate, y Value) Value {
	return x.B.Of(x.B.IR.Cmp(pred, x.IR, y.IR)).U()
}

// Eq returns x == y.
func (x Value) Eq(y Value) Value { return x.Cmp(byType(x, llvm.FloatOEQ, llvm.IntEQ, llvm.IntEQ), y) }

// Ne returns x != y, which holds for a NaN.
func (x Value) Ne(y Value) Value { return x.Cmp(byType(x, llvm.FloatUNE, llvm.IntNE, llvm.IntNE), y) }

// Lt returns x < y.
func (x Value) Lt(y Value) Value { return x.Cmp(byType(x, llvm.FloatOLT, llvm.IntSLT, llvm.IntULT), y) }

// Le returns x <= y.
func (x Value) Le(y Value) Value { return x.Cmp(byType(x, llvm.FloatOLE, llvm.IntSLE, llvm.IntULE), y) }

// Gt returns x > y.
func (x Value) Gt(y Value) Value { return x.Cmp(byType(x, llvm.FloatOGT, llvm.IntSGT, llvm.IntUGT), y) }

// Ge returns x >= y.
func (x Value) Ge(y Value) Value { return x.Cmp(byType(x, llvm.FloatOGE, llvm.IntSGE, llvm.IntUGE), y) }

// Is returns x == c.
func (x Value) Is(c float64) Value { return x.Eq(x.Const(c)) }

// Below returns x < c.
func (x Value) Below(c float64) Value { return x.Lt(x.Const(c)) }

// Above returns x > c.
func (x Value) Above(c float64) Value { return x.Gt(x.Const(c)) }

// NonZero returns x != 0.
func (x Value) NonZero() Value { return x.Ne(x.B.Zero(x.Type())) }

// Pick returns yes where the condition x holds, and otherwise no.
func (x Value) Pick(yes, no Value) Value {
	return yes.like(x.B.IR.Op(llvm.OpSelect, x.IR, yes.IR, no.IR))
}

// Min returns the lesser. If either is NaN, it returns x.
func (x Value) Min(y Value) Value { return x.like(x.Gt(y).Pick(y, x).IR) }

// Max returns the greater. If either is NaN, it returns x.
func (x Value) Max(y Value) Value { return x.like(x.Lt(y).Pick(y, x).IR) }

// Clamp limits x to a range.
func (x Value) Clamp(low, high float64) Value { return x.Max(x.Const(low)).Min(x.Const(high)) }

// Cast applies any conversion to each lane.
func (x Value) Cast(op llvm.Opcode, lane *llvm.Type) Value {
	return x.like(x.B.IR.Cast(op, x.IR, x.Type().WithScalar(lane)))
}

// To converts each lane as C does. For a float, x's sign is that of the integer that it becomes.
func (x Value) To(lane *llvm.Type) Value {
	switch {
	case x.Type().Scalar() == lane:
		return x
	case x.IsFloat() && lane.IsInt():
		return x.Cast(byType(Value{IR: llvm.Zero(lane), Unsigned: x.Unsigned}, llvm.OpInvalid, llvm.OpFPToSI, llvm.OpFPToUI), lane)
	case x.IsFloat() && lane.Bits < x.Width():
		return x.Cast(llvm.OpFPTrunc, lane)
	case lane.IsFloat():
		return x.Cast(byType(x, llvm.OpFPExt, llvm.OpSIToFP, llvm.OpUIToFP), lane)
	case lane.Bits < x.Width():
		return x.Cast(llvm.OpTrunc, lane)
	}
	return x.Cast(byType(x, llvm.OpInvalid, llvm.OpSExt, llvm.OpZExt), lane)
}

// As returns x's bits as a t.
func (x Value) As(t *llvm.Type) Value {
	if x.Type() == t {
		return x
	}
	return x.like(x.B.IR.Cast(llvm.OpBitCast, x.IR, t))
}

// Bits returns each lane as an integer of its width.
func (x Value) Bits() Value { return x.As(x.Type().WithScalar(llvm.Int(x.Width()))) }

// Lane returns a lane of a vector, or a scalar itself.
func (x Value) Lane(i int) Value {
	if !x.Type().IsVector() {
		return x
	}
	return x.LaneAt(x.B.I32(i))
}

// LaneAt returns a lane of a vector.
func (x Value) LaneAt(i Value) Value { return x.like(x.B.IR.Op(llvm.OpExtractElement, x.IR, i.IR)) }

// Lanes returns all lanes of a vector, or a scalar alone.
func (x Value) Lanes() []Value {
	lanes := make([]Value, max(x.Type().Len, 1))
	for i := range lanes {
		lanes[i] = x.Lane(i)
	}
	return lanes
}

// Member returns a field of a struct, or an element of an array.
func (x Value) Member(i int) Value { return x.like(x.B.IR.ExtractValue(x.IR, i)) }

// Intrinsic calls llvm.NAME for x's type, with x as the first operand and a result of that type.
func (x Value) Intrinsic(name string, rest ...Value) Value {
	return x.like(x.B.Call("llvm."+name+"."+air.Suffix(x.Type()), x.Type(), append([]Value{x}, rest...)...).IR)
}

// At returns the address of element i, where the pointer x is to elements of type t.
func (x Value) At(t *llvm.Type, i Value) Value { return x.like(x.B.IR.GEP(t, x.IR, i.To(llvm.I64).IR)) }

// Load reads a t at the pointer x, which has t's natural alignment.
func (x Value) Load(t *llvm.Type) Value { return x.B.Of(x.B.IR.Load(t, x.IR)) }

// Store writes v at the pointer x, which has v's natural alignment.
func (x Value) Store(v Value) { x.B.IR.Store(v.IR, x.IR) }
