package gpu

import (
	"math"
	"math/bits"
	"reflect"
	"unsafe"
)

// Convert returns x as a To. Among Go's own types it is Go's conversion, and it extends that to
// the small floats: the result is rounded once, to the nearest value and to even at a tie.
func Convert[To, From Scalar](x From) To {
	if same, ok := any(x).(To); ok {
		return same
	}
	word := toWord(x)
	switch kind := reflect.TypeFor[From]().Kind(); {
	case kind == reflect.Float32:
		return convertNumber[To](float64(fromWord[float32](word)))
	case kind == reflect.Float64:
		return convertNumber[To](fromWord[float64](word))
	case kind == reflect.Struct:
		return convertNumber[To](float64(formatOf[From]().decode(uint16(unsigned(x)))))
	case kind <= reflect.Int64:
		unused := 64 - 8*unsafe.Sizeof(x)
		return convertNumber[To](int64(unsigned(x)) << unused >> unused)
	}
	return convertNumber[To](unsigned(x))
}

func convertNumber[To Scalar, From int64 | uint64 | float64](x From) To {
	switch kind := reflect.TypeFor[To]().Kind(); {
	case kind == reflect.Float32:
		return fromWord[To](toWord(float32(x)))
	case kind == reflect.Float64:
		return fromWord[To](toWord(float64(x)))
	case kind == reflect.Struct:
		return truncated[To](uint64(formatOf[To]().encode(roundToOdd(x))))
	case kind <= reflect.Int64:
		return truncated[To](uint64(int64(x)))
	}
	return truncated[To](uint64(x))
}

// roundToOdd returns a float64 that rounds to a much narrower format as x itself would.
func roundToOdd[T int64 | uint64 | float64](x T) float64 {
	if f, ok := any(x).(float64); ok {
		return f
	}
	magnitude := uint64(x)
	if x < 0 {
		magnitude = -magnitude
	}
	if excess := bits.Len64(magnitude) - 53; excess > 0 && magnitude&(1<<excess-1) != 0 {
		magnitude = (magnitude>>excess | 1) << excess
	}
	return math.Copysign(float64(magnitude), float64(x))
}

// unsigned returns the bits of x, extended with zeros.
func unsigned[T Scalar](x T) uint64 {
	switch word := toWord(x); unsafe.Sizeof(x) {
	case 1:
		return uint64(fromWord[uint8](word))
	case 2:
		return uint64(fromWord[uint16](word))
	case 4:
		return uint64(fromWord[uint32](word))
	default:
		return word
	}
}

// truncated returns the T that has the low bits of n.
func truncated[T Scalar](n uint64) (x T) {
	switch unsafe.Sizeof(x) {
	case 1:
		n = toWord(uint8(n))
	case 2:
		n = toWord(uint16(n))
	case 4:
		n = toWord(uint32(n))
	}
	return fromWord[T](n)
}

// A format describes a small float.
type format struct {
	exponent, fraction int  // bits
	finite             bool // the top exponent holds numbers too, but for one NaN of each sign
}

func formatOf[T Scalar]() format {
	switch any((*T)(nil)).(type) {
	case *Float16:
		return format{5, 10, false}
	case *BFloat16:
		return format{8, 7, false}
	case *Float8E4M3:
		return format{4, 3, true}
	}
	return format{5, 2, false}
}

func (f format) bias() int { return 1<<(f.exponent-1) - 1 }

// limits returns the bits of what overflows, and of a quiet NaN.
func (f format) limits() (overflow, nan uint64) {
	if f.finite {
		all := uint64(1)<<(f.exponent+f.fraction) - 1
		return all, all
	}
	inf := (uint64(1)<<f.exponent - 1) << f.fraction
	return inf, inf | 1<<(f.fraction-1)
}

func (f format) encode(x float64) uint16 {
	const fraction, bias = 52, 1023
	wide := math.Float64bits(x)
	sign := wide >> 63 << (f.exponent + f.fraction)
	overflow, nan := f.limits()
	if x != x {
		return uint16(sign | nan)
	}
	exponent := int(wide<<1>>(fraction+1)) - bias + f.bias()
	significand := wide&(1<<fraction-1) | 1<<fraction
	dropped := min(fraction-f.fraction+max(0, 1-exponent), 63)
	significand += 1<<(dropped-1) - 1 + significand>>dropped&1
	// The leading one, and a carry out of the fraction, each add one to the exponent.
	magnitude := uint64(max(0, exponent-1))<<f.fraction + significand>>dropped
	return uint16(sign | min(magnitude, overflow))
}

func (f format) decode(narrow uint16) float32 {
	const fraction, bias = 23, 127
	width := f.exponent + f.fraction
	sign, magnitude := uint32(narrow)>>width<<31, uint32(narrow)&(1<<width-1)
	wide := magnitude << (fraction - f.fraction)
	if overflow, _ := f.limits(); magnitude >= uint32(overflow) {
		return math.Float32frombits(sign | 0x7f800000 | wide)
	}
	rebias := math.Float32frombits(uint32(2*bias-f.bias()) << fraction)
	return math.Float32frombits(sign|wide) * rebias
}
