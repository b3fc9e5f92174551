// Package minifloat converts between float64 and the bits of floats that Go has no type for.
package minifloat

import (
	"math"
	"math/bits"
)

// A Format is a binary float with a sign bit, an exponent and denormals.
type Format struct {
	Exponent, Fraction int  // widths in bits
	Finite             bool // no infinities, and only the greatest magnitude is NaN
}

// The formats.
var (
	Float16    = Format{Exponent: 5, Fraction: 10}
	BFloat16   = Format{Exponent: 8, Fraction: 7}
	Float8E4M3 = Format{Exponent: 4, Fraction: 3, Finite: true}
	Float8E5M2 = Format{Exponent: 5, Fraction: 2}
	Float32    = Format{Exponent: 8, Fraction: 23}
	Float64    = Format{Exponent: 11, Fraction: 52}
)

// Bias returns the exponent field of 1.
func (f Format) Bias() int { return 1<<(f.Exponent-1) - 1 }

// Sign returns the sign bit.
func (f Format) Sign() uint64 { return 1 << (f.Exponent + f.Fraction) }

// NaN returns a quiet NaN.
func (f Format) NaN() uint64 { return f.Overflow() | 1<<(f.Fraction-1) }

// Overflow returns the least magnitude that is not finite: infinity, or NaN if there is none.
//
//go:noinline
func (f Format) Overflow() uint64 {
	if f.Finite {
		return f.Sign() - 1
	}
	return f.Sign() - 1<<f.Fraction
}

// Decode returns the number that the bits stand for.
func (f Format) Decode(b uint64) float64 {
	switch f {
	case Float64:
		return math.Float64frombits(b)
	case Float32:
		return float64(math.Float32frombits(uint32(b)))
	}
	var x float64
	switch magnitude := b & (f.Sign() - 1); {
	case magnitude == f.Overflow() && !f.Finite:
		x = math.Inf(1)
	case magnitude >= f.Overflow():
		x = math.NaN()
	case magnitude < 1<<f.Fraction:
		x = math.Ldexp(float64(magnitude), 1-f.Bias()-f.Fraction)
	default:
		x = math.Float64frombits(magnitude<<(52-f.Fraction) + uint64(1023-f.Bias())<<52)
	}
	if b&f.Sign() != 0 {
		return math.Copysign(x, -1)
	}
	return x
}

// Encode returns the bits of the number nearest to x, with ties to even.
func (f Format) Encode(x float64) uint64 {
	switch f {
	case Float64:
		return math.Float64bits(x)
	case Float32:
		return uint64(math.Float32bits(float32(x)))
	}
	var sign uint64
	if math.Signbit(x) {
		sign = f.Sign()
	}
	switch {
	case math.IsNaN(x):
		return sign | f.NaN()
	case math.IsInf(x, 0):
		return sign | f.Overflow()
	}
	exponent := max(int(math.Float64bits(x)>>52&0x7ff)-1023, 1-f.Bias())
	units := uint64(math.RoundToEven(math.Ldexp(math.Abs(x), f.Fraction-exponent)))
	// The leading one of units, and a carry from rounding, add themselves to the exponent field.
	return sign | min(uint64(exponent+f.Bias()-1)<<f.Fraction+units, f.Overflow())
}

// EncodeInt returns the bits of the number nearest to an integer, rounded once.
func (f Format) EncodeInt(magnitude uint64, negative bool) uint64 {
	if extra := bits.Len64(magnitude) - 53; extra > 0 && f != Float64 {
		// Rounding to odd keeps what the second rounding needs to know of the dropped bits.
		dropped := uint64(1)<<extra - 1
		magnitude = (magnitude | (magnitude&dropped + dropped)) &^ dropped
	}
	x := float64(magnitude)
	if negative {
		x = -x
	}
	return f.Encode(x)
}

// Named returns the format that the IR calls name. It is the zero Format for other names.
func Named(name string) Format {
	switch name {
	case "f16":
		return Float16
	case "bf16":
		return BFloat16
	case "f8e4m3":
		return Float8E4M3
	case "f8e5m2":
		return Float8E5M2
	case "f32":
		return Float32
	case "f64":
		return Float64
	}
	return Format{}
}
