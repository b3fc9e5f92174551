package gpu

import "strconv"

func decimal(x float32) string { return strconv.FormatFloat(float64(x), 'g', -1, 32) }

// A Float16 is IEEE 754's half precision: 5 bits of exponent and 10 of fraction, up to 65504.
// The operator == compares bits; [Float16.Equal] compares numbers.
type Float16 struct {
	bits uint16 `kiln:"Float16"` // the tags let reflection know the format of a type that is defined from this one
}

// NewFloat16 returns the value nearest to x.
func NewFloat16(x float32) Float16 { return Float16{formatOf[Float16]().encode(float64(x))} }

// Float16FromBits returns the value that has these bits.
func Float16FromBits(bits uint16) Float16 { return Float16{bits} }

// Bits returns the bits of x.
func (x Float16) Bits() uint16 { return x.bits }

// Float32 returns x, exactly.
func (x Float16) Float32() float32 { return formatOf[Float16]().decode(x.bits) }

// String formats x as a number. It is for the host, not for kernels.
func (x Float16) String() string { return decimal(x.Float32()) }

// Add returns x + y, rounded to the nearest value.
func (x Float16) Add(y Float16) Float16 { return NewFloat16(x.Float32() + y.Float32()) }

// Sub returns x - y, rounded to the nearest value.
func (x Float16) Sub(y Float16) Float16 { return NewFloat16(x.Float32() - y.Float32()) }

// Mul returns x * y, rounded to the nearest value.
func (x Float16) Mul(y Float16) Float16 { return NewFloat16(x.Float32() * y.Float32()) }

// Div returns x / y, rounded to the nearest value.
func (x Float16) Div(y Float16) Float16 { return NewFloat16(x.Float32() / y.Float32()) }

// Neg returns -x.
func (x Float16) Neg() Float16 { return Float16{x.bits ^ 1<<15} }

// Abs returns x without its sign.
func (x Float16) Abs() Float16 { return Float16{x.bits &^ (1 << 15)} }

// Equal reports whether x and y are the same number. NaN equals nothing, and -0 equals 0.
func (x Float16) Equal(y Float16) bool { return x.Float32() == y.Float32() }

// Less reports whether x < y.
func (x Float16) Less(y Float16) bool { return x.Float32() < y.Float32() }

// IsNaN reports whether x is not a number.
func (x Float16) IsNaN() bool { return !x.Equal(x) }

// A BFloat16 is the upper half of a float32: 8 bits of exponent and 7 of fraction.
// The operator == compares bits; [BFloat16.Equal] compares numbers.
type BFloat16 struct {
	bits uint16 `kiln:"BFloat16"`
}

// NewBFloat16 returns the value nearest to x.
func NewBFloat16(x float32) BFloat16 { return BFloat16{formatOf[BFloat16]().encode(float64(x))} }

// BFloat16FromBits returns the value that has these bits.
func BFloat16FromBits(bits uint16) BFloat16 { return BFloat16{bits} }

// Bits returns the bits of x.
func (x BFloat16) Bits() uint16 { return x.bits }

// Float32 returns x, exactly.
func (x BFloat16) Float32() float32 { return formatOf[BFloat16]().decode(x.bits) }

// String formats x as a number. It is for the host, not for kernels.
func (x BFloat16) String() string { return decimal(x.Float32()) }

// Add returns x + y, rounded to the nearest value.
func (x BFloat16) Add(y BFloat16) BFloat16 { return NewBFloat16(x.Float32() + y.Float32()) }

// Sub returns x - y, rounded to the nearest value.
func (x BFloat16) Sub(y BFloat16) BFloat16 { return NewBFloat16(x.Float32() - y.Float32()) }

// Mul returns x * y, rounded to the nearest value.
func (x BFloat16) Mul(y BFloat16) BFloat16 { return NewBFloat16(x.Float32() * y.Float32()) }

// Div returns x / y, rounded to the nearest value.
func (x BFloat16) Div(y BFloat16) BFloat16 { return NewBFloat16(x.Float32() / y.Float32()) }

// Neg returns -x.
func (x BFloat16) Neg() BFloat16 { return BFloat16{x.bits ^ 1<<15} }

// Abs returns x without its sign.
func (x BFloat16) Abs() BFloat16 { return BFloat16{x.bits &^ (1 << 15)} }

// Equal reports whether x and y are the same number. NaN equals nothing, and -0 equals 0.
func (x BFloat16) Equal(y BFloat16) bool { return x.Float32() == y.Float32() }

// Less reports whether x < y.
func (x BFloat16) Less(y BFloat16) bool { return x.Float32() < y.Float32() }

// IsNaN reports whether x is not a number.
func (x BFloat16) IsNaN() bool { return !x.Equal(x) }

// A Float8E4M3 has 4 bits of exponent and 3 of fraction, up to 448.
// It has no infinities: what overflows becomes NaN.
// The operator == compares bits; [Float8E4M3.Equal] compares numbers.
type Float8E4M3 struct {
	bits uint8 `kiln:"Float8E4M3"`
}

// NewFloat8E4M3 returns the value nearest to x.
func NewFloat8E4M3(x float32) Float8E4M3 {
	return Float8E4M3{uint8(formatOf[Float8E4M3]().encode(float64(x)))}
}

// Float8E4M3FromBits returns the value that has these bits.
func Float8E4M3FromBits(bits uint8) Float8E4M3 { return Float8E4M3{bits} }

// Bits returns the bits of x.
func (x Float8E4M3) Bits() uint8 { return x.bits }

// Float32 returns x, exactly.
func (x Float8E4M3) Float32() float32 { return formatOf[Float8E4M3]().decode(uint16(x.bits)) }

// String formats x as a number. It is for the host, not for kernels.
func (x Float8E4M3) String() string { return decimal(x.Float32()) }

// Add returns x + y, rounded to the nearest value.
func (x Float8E4M3) Add(y Float8E4M3) Float8E4M3 { return NewFloat8E4M3(x.Float32() + y.Float32()) }

// Sub returns x - y, rounded to the nearest value.
func (x Float8E4M3) Sub(y Float8E4M3) Float8E4M3 { return NewFloat8E4M3(x.Float32() - y.Float32()) }

// Mul returns x * y, rounded to the nearest value.
func (x Float8E4M3) Mul(y Float8E4M3) Float8E4M3 { return NewFloat8E4M3(x.Float32() * y.Float32()) }

// Div returns x / y, rounded to the nearest value.
func (x Float8E4M3) Div(y Float8E4M3) Float8E4M3 { return NewFloat8E4M3(x.Float32() / y.Float32()) }

// Neg returns -x.
func (x Float8E4M3) Neg() Float8E4M3 { return Float8E4M3{x.bits ^ 1<<7} }

// Abs returns x without its sign.
func (x Float8E4M3) Abs() Float8E4M3 { return Float8E4M3{x.bits &^ (1 << 7)} }

// Equal reports whether x and y are the same number. NaN equals nothing, and -0 equals 0.
func (x Float8E4M3) Equal(y Float8E4M3) bool { return x.Float32() == y.Float32() }

// Less reports whether x < y.
func (x Float8E4M3) Less(y Float8E4M3) bool { return x.Float32() < y.Float32() }

// IsNaN reports whether x is not a number.
func (x Float8E4M3) IsNaN() bool { return !x.Equal(x) }

// A Float8E5M2 has 5 bits of exponent and 2 of fraction, up to 57344.
// The operator == compares bits; [Float8E5M2.Equal] compares numbers.
type Float8E5M2 struct {
	bits uint8 `kiln:"Float8E5M2"`
}

// NewFloat8E5M2 returns the value nearest to x.
func NewFloat8E5M2(x float32) Float8E5M2 {
	return Float8E5M2{uint8(formatOf[Float8E5M2]().encode(float64(x)))}
}

// Float8E5M2FromBits returns the value that has these bits.
func Float8E5M2FromBits(bits uint8) Float8E5M2 { return Float8E5M2{bits} }

// Bits returns the bits of x.
func (x Float8E5M2) Bits() uint8 { return x.bits }

// Float32 returns x, exactly.
func (x Float8E5M2) Float32() float32 { return formatOf[Float8E5M2]().decode(uint16(x.bits)) }

// String formats x as a number. It is for the host, not for kernels.
func (x Float8E5M2) String() string { return decimal(x.Float32()) }

// Add returns x + y, rounded to the nearest value.
func (x Float8E5M2) Add(y Float8E5M2) Float8E5M2 { return NewFloat8E5M2(x.Float32() + y.Float32()) }

// Sub returns x - y, rounded to the nearest value.
func (x Float8E5M2) Sub(y Float8E5M2) Float8E5M2 { return NewFloat8E5M2(x.Float32() - y.Float32()) }

// Mul returns x * y, rounded to the nearest value.
func (x Float8E5M2) Mul(y Float8E5M2) Float8E5M2 { return NewFloat8E5M2(x.Float32() * y.Float32()) }

// Div returns x / y, rounded to the nearest value.
func (x Float8E5M2) Div(y Float8E5M2) Float8E5M2 { return NewFloat8E5M2(x.Float32() / y.Float32()) }

// Neg returns -x.
func (x Float8E5M2) Neg() Float8E5M2 { return Float8E5M2{x.bits ^ 1<<7} }

// Abs returns x without its sign.
func (x Float8E5M2) Abs() Float8E5M2 { return Float8E5M2{x.bits &^ (1 << 7)} }

// Equal reports whether x and y are the same number. NaN equals nothing, and -0 equals 0.
func (x Float8E5M2) Equal(y Float8E5M2) bool { return x.Float32() == y.Float32() }

// Less reports whether x < y.
func (x Float8E5M2) Less(y Float8E5M2) bool { return x.Float32() < y.Float32() }

// IsNaN reports whether x is not a number.
func (x Float8E5M2) IsNaN() bool { return !x.Equal(x) }
