package ir

import (
	"strconv"

	"github.com/gokiln/kiln/internal/abi/minifloat"
)

// A Type is a scalar, or a vector of 2 to [MaxLanes] of them.
type Type uint8

// The scalar types. Void is the type of an instruction that gives no value.
const (
	Void Type = iota
	Bool      // one byte in memory: 0 or 1 when stored, and anything but 0 loads as true
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	F16
	BF16
	F32
	F64
	F8E4M3 // OCP's "FN" form: no infinities, and what overflows becomes NaN
	F8E5M2
)

// MaxLanes is the length of the longest vector.
const MaxLanes = 8

const (
	laneShift  = 4
	scalarMask = 1<<laneShift - 1
)

var scalars = [scalarMask + 1]struct {
	name string
	size int
}{
	Void: {"void", 0}, Bool: {"bool", 1},
	I8: {"i8", 1}, I16: {"i16", 2}, I32: {"i32", 4}, I64: {"i64", 8},
	U8: {"u8", 1}, U16: {"u16", 2}, U32: {"u32", 4}, U64: {"u64", 8},
	F16: {"f16", 2}, BF16: {"bf16", 2}, F32: {"f32", 4}, F64: {"f64", 8},
	F8E4M3: {"f8e4m3", 1}, F8E5M2: {"f8e5m2", 1},
}

// Vector returns the type with that many lanes of t's scalar. One lane is the scalar itself.
// A count outside 1 to [MaxLanes] gives a type that the verifier refuses.
func (t Type) Vector(lanes int) Type {
	if lanes < 1 || lanes > MaxLanes {
		lanes = MaxLanes + 1
	}
	return t.Scalar() | Type(lanes-1)<<laneShift
}

// Scalar returns the type of one lane.
func (t Type) Scalar() Type { return t & scalarMask }

// Lanes returns the number of lanes, which is 1 for a scalar.
func (t Type) Lanes() int { return int(t>>laneShift) + 1 }

// Size returns the bytes that all lanes take in memory.
func (t Type) Size() int { return scalars[t.Scalar()].size * t.Lanes() }

// Bits returns the width of one lane in memory.
func (t Type) Bits() int { return 8 * scalars[t.Scalar()].size }

// IsInt reports whether the lanes are integers.
func (t Type) IsInt() bool { return I8 <= t.Scalar() && t.Scalar() <= U64 }

// IsSigned reports whether the lanes are signed integers.
func (t Type) IsSigned() bool { return I8 <= t.Scalar() && t.Scalar() <= I64 }

// IsFloat reports whether the lanes are floating-point numbers.
func (t Type) IsFloat() bool { return t.Scalar() >= F16 }

func (t Type) format() minifloat.Format { return minifloat.Named(t.Scalar().String()) }

// Unsigned returns the unsigned integer type of the same width and lanes.
//
//go:noinline
func (t Type) Unsigned() Type {
	return byWidth(t.Bits(), U8, U16, U32, U64).Vector(t.Lanes())
}

// Signed returns the signed integer type of the same width and lanes.
//
//go:noinline
func (t Type) Signed() Type {
	return byWidth(t.Bits(), I8, I16, I32, I64).Vector(t.Lanes())
}

func byWidth(bits int, t8, t16, t32, t64 Type) Type {
	switch bits {
	case 8:
		return t8
	case 16:
		return t16
	case 32:
		return t32
	}
	return t64
}

// String returns the name in the text form, such as "f32" or "u8x4".
func (t Type) String() string {
	name := scalars[t.Scalar()].name
	if t.Lanes() > 1 {
		name += "x" + strconv.Itoa(t.Lanes())
	}
	return name
}
