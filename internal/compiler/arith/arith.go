// Package arith is the reference for what the IR's operators compute.
//
// Numbers travel as their bits, extended with zeros. Where the IR leaves a value unspecified,
// some value is returned: nothing here panics on an instruction that verifies.
package arith

import (
	"math"

	"github.com/gokiln/kiln/internal/abi/minifloat"
	"github.com/gokiln/kiln/ir"
)

// A Func computes one lane. It ignores the operands that its operator does not have.
type Func func(x, y, z uint64) uint64

// Eval computes one lane of a lanewise operator, or a bitcast between scalars.
// The type of the last operand is operand.
func Eval(op ir.Op, result, operand ir.Type, args ...uint64) uint64 {
	var a [3]uint64
	copy(a[:], args)
	return For(op, result, operand)(a[0], a[1], a[2])
}

// For returns the function that Eval applies, for callers that apply it many times.
func For(op ir.Op, result, operand ir.Type) Func {
	result, operand = result.Scalar(), operand.Scalar()
	switch {
	case op == ir.OpBitcast:
		return identity
	case op == ir.OpConvert:
		return convert(result, operand)
	case op == ir.OpSelect:
		return func(x, y, z uint64) uint64 {
			if x != 0 {
				return y
			}
			return z
		}
	case operand.IsFloat():
		return floatOp(op, Format(operand))
	}
	return intOp(op, operand)
}

// Format returns the layout of a float type's lanes.
func Format(t ir.Type) minifloat.Format { return minifloat.Named(t.Scalar().String()) }

// Mask returns the bits that a lane of t may have set.
func Mask(t ir.Type) uint64 {
	if t.Scalar() == ir.Bool {
		return 1
	}
	return 1<<t.Bits() - 1
}

// Extend returns an integer's value, extended by its type's sign.
//
//go:noinline
func Extend(t ir.Type, x uint64) int64 {
	if !t.IsSigned() {
		return int64(x)
	}
	unused := 64 - t.Bits()
	return int64(x) << unused >> unused
}

func identity(x, _, _ uint64) uint64 { return x }

func truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func convert(to, from ir.Type) Func {
	mask, dst, src := Mask(to), Format(to), Format(from)
	switch {
	case to == from:
		return identity
	case to == ir.Bool && from.IsFloat():
		return func(x, _, _ uint64) uint64 { return truth(x&^src.Sign() != 0) }
	case to == ir.Bool:
		return func(x, _, _ uint64) uint64 { return truth(x != 0) }
	case to.IsFloat() && from.IsFloat():
		return func(x, _, _ uint64) uint64 { return dst.Encode(src.Decode(x)) }
	case to.IsFloat():
		return func(x, _, _ uint64) uint64 {
			if n := Extend(from, x); n < 0 && from.IsSigned() {
				return dst.EncodeInt(uint64(-n), true)
			}
			return dst.EncodeInt(x, false)
		}
	case from.IsFloat():
		return func(x, _, _ uint64) uint64 { return truncate(to, src.Decode(x)) & mask }
	}
	return func(x, _, _ uint64) uint64 { return uint64(Extend(from, x)) & mask }
}

// truncate saturates, so that folding a constant gives the same code on every host.
func truncate(to ir.Type, x float64) uint64 {
	greatest, least := Mask(to), uint64(0)
	if to.IsSigned() {
		greatest >>= 1
		least = ^greatest
	}
	switch {
	case math.IsNaN(x):
		return 0
	case x >= float64(greatest):
		return greatest
	case x <= float64(int64(least)):
		return least
	case x < 0:
		return uint64(int64(x))
	}
	return uint64(x)
}

// Unsigned returns the unsigned integer of that many bytes: 1, 2, 4 or 8.
func Unsigned[N int | int64](bytes N) ir.Type {
	return [...]ir.Type{1: ir.U8, 2: ir.U16, 4: ir.U32, 8: ir.U64}[bytes]
}
