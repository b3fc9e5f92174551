package trial

import (
	"fmt"
	"math"
	"reflect"

	"github.com/gokiln/kiln/gpu"
)

// A Kind says how to read a field.
type Kind struct {
	Size   int
	Signed bool
	Float  string // a key of floats, or "" for an integer or a bool
}

var floats = map[string]struct {
	fraction int // bits
	value    func(bits uint64) float64
}{
	"float64":        {52, math.Float64frombits},
	"float32":        {23, func(n uint64) float64 { return float64(math.Float32frombits(uint32(n))) }},
	"gpu.Float16":    {10, func(n uint64) float64 { return gpu.Convert[float64](gpu.Float16FromBits(uint16(n))) }},
	"gpu.BFloat16":   {7, func(n uint64) float64 { return gpu.Convert[float64](gpu.BFloat16FromBits(uint16(n))) }},
	"gpu.Float8E4M3": {3, func(n uint64) float64 { return gpu.Convert[float64](gpu.Float8E4M3FromBits(uint8(n))) }},
	"gpu.Float8E5M2": {2, func(n uint64) float64 { return gpu.Convert[float64](gpu.Float8E5M2FromBits(uint8(n))) }},
}

func kindOf(t reflect.Type) (Kind, bool) {
	zero := reflect.Zero(t)
	kind := Kind{Size: int(t.Size()), Signed: zero.CanInt()}
	if _, small := floats[t.String()]; small {
		kind.Float = t.String()
	} else if zero.CanFloat() {
		kind.Float = t.Kind().String()
	}
	return kind, kind.Float != "" || zero.CanInt() || zero.CanUint() || t.Kind() == reflect.Bool
}

func (k Kind) format(bits uint64) string {
	switch unused := 64 - 8*k.Size; {
	case k.Float != "":
		return fmt.Sprintf("%v (%#x)", floats[k.Float].value(bits), bits)
	case k.Signed:
		return fmt.Sprintf("%d (%#x)", int64(bits)<<unused>>unused, bits)
	}
	return fmt.Sprintf("%d (%#x)", bits, bits)
}

func (k Kind) agree(got, want uint64, tolerance Tolerance) bool {
	if got == want || k.Float == "" {
		return got == want
	}
	float, sign := floats[k.Float], uint64(1)<<(8*k.Size-1)
	x, y := float.value(got), float.value(want)
	switch {
	case math.IsNaN(x) || math.IsNaN(y):
		return math.IsNaN(x) && math.IsNaN(y)
	case math.IsInf(x, 0) || math.IsInf(y, 0):
		return false
	case tolerance.Denormals && x == 0 && y != 0 && want&^sign < 1<<float.fraction:
		return true
	case tolerance.Absolute > 0 && math.Abs(x-y) <= tolerance.Absolute:
		return true
	}
	return max(got, want)-min(got, want) <= tolerance.ULPs
}
