package kilntest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gokiln/kiln/gpu"
)

// A witness is a test that only notes how it ends.
type witness struct {
	testing.TB
	failure, skip string
}

func (w *witness) Errorf(format string, args ...any) { w.failure += fmt.Sprintf(format, args...) }
func (w *witness) Error(args ...any)                 { w.failure += fmt.Sprint(args...) }
func (w *witness) Fatal(args ...any)                 { w.Error(args...) }
func (w *witness) Skip(args ...any)                  { w.skip += fmt.Sprint(args...) }

const exactly = -1

// expect compares, and wants a failure that ends in the given text, or none if that is empty.
func expect[T any](t *testing.T, got, want []T, ulp int, ending string) {
	t.Helper()
	w := &witness{TB: t}
	if ulp == exactly {
		Equal(w, got, want)
	} else {
		Within(w, got, want, uint64(ulp))
	}
	if !strings.HasSuffix(w.failure, ending) || ending == "" && w.failure != "" {
		t.Errorf("%v and %v within %d: got %q, want the ending %q", got, want, ulp, w.failure, ending)
	}
}

func one[T any](v T) []T { return []T{v} }

func TestStepsAreThoseOfNextafter(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 500 {
		x, steps := math.Ldexp(r.NormFloat64(), r.IntN(200)-100), 1+r.IntN(9)
		small := float32(x)
		if i < 20 { // across zero
			x, small = -float64(i%5)*math.SmallestNonzeroFloat64, -float32(i%5)*math.SmallestNonzeroFloat32
		}
		y, smallY := x, small
		for range steps {
			y, smallY = math.Nextafter(y, math.Inf(1)), math.Nextafter32(smallY, math.MaxFloat32)
		}
		ending := fmt.Sprintf("(%d ulp)", steps)
		expect(t, one(x), one(y), steps, "")
		expect(t, one(y), one(x), steps-1, ending)
		expect(t, one(small), one(smallY), steps, "")
		expect(t, one(complex(1, small)), one(complex(1, smallY)), steps-1, ending)
	}
}

func TestTypesDefinedFromSmallFloats(t *testing.T) {
	type (
		half  gpu.Float16
		brain gpu.BFloat16
		e4m3  gpu.Float8E4M3
		e5m2  gpu.Float8E5M2
	)
	expect(t, one(half(gpu.Float16FromBits(0x3c00))), one(half(gpu.Float16FromBits(0x3c01))), 1, "")
	expect(t, one(brain(gpu.NewBFloat16(1))), one(brain(gpu.NewBFloat16(2))), 0, "got 1, want 2 (128 ulp)")
	// The same bits are NaNs in one format, and numbers in the other of its size.
	expect(t, one(half(gpu.Float16FromBits(0x7c01))), one(half(gpu.Float16FromBits(0x7c09))), exactly, "")
	expect(t, one(brain(gpu.BFloat16FromBits(0x7c01))), one(brain(gpu.BFloat16FromBits(0x7c09))), 1, "(8 ulp)")
	expect(t, one(e5m2(gpu.Float8E5M2FromBits(0x7d))), one(e5m2(gpu.Float8E5M2FromBits(0x7e))), exactly, "")
	expect(t, one(e4m3(gpu.Float8E4M3FromBits(0x7d))), one(e4m3(gpu.Float8E4M3FromBits(0x7e))), 0, "(1 ulp)")
}

func TestSpecialValues(t *testing.T) {
	nan, inf, minusZero := math.NaN(), math.Inf(1), math.Copysign(0, -1)
	expect(t, one(nan), one(math.Float64frombits(1<<64-1)), exactly, "")
	expect(t, one(nan), one(inf), math.MaxInt, "got NaN, want +Inf")
	expect(t, one(1.0), one(nan), math.MaxInt, "got 1, want NaN")
	expect(t, one(inf), one(math.MaxFloat64), 9, "want 1.7976931348623157e+308")
	expect(t, one(minusZero), one(0.0), exactly, "got -0, want 0")
	expect(t, one(minusZero), one(0.0), 0, "")
	expect(t, one(-math.MaxFloat64), one(math.MaxFloat64), math.MaxInt, "(18437736874454810622 ulp)")
	expect(t, one(gpu.NewBFloat16(1)), one(gpu.NewBFloat16(2)), 0, "got 1, want 2 (128 ulp)")
	expect(t, one(gpu.NewFloat8E5M2(1)), one(gpu.NewFloat8E5M2(2)), 0, "(4 ulp)")
	expect(t, one(gpu.Float8E4M3FromBits(0x7f)), one(gpu.Float8E4M3FromBits(0xff)), exactly, "")
	expect(t, one(gpu.NewFloat8E4M3(448)), one(gpu.Float8E4M3FromBits(0x7f)), 1, "got 448, want NaN")
}

func TestShapes(t *testing.T) {
	type inner struct {
		on bool
		_  int16
		z  complex128
	}
	type outer struct {
		Tag   uint8
		parts [2]inner
		None  [0]int
	}
	got, want := make([]outer, 2), make([]outer, 2)
	for _, i := range []int{1, 9, 10} { // padding, and the blank field
		bytesOf(&got[0])[i] = 0xff
	}
	expect(t, got, want, exactly, "")
	got[1].parts[1] = inner{on: true, z: 2i}
	expect(t, got, want, 1, "[1].parts[1].on: got true, want false\n[1].parts[1].z.imag: got 2, want 0 (4611686018427387904 ulp)")
	expect(t, one(-1), one(0), 5, "[0]: got -1, want 0")
	expect(t, []int{1}, []int{1, 2}, exactly, "got 1 elements, want 2")
	expect(t, nil, []struct{}{}, exactly, "")
	expect(t, one(struct{ s [1]string }{}), nil, exactly, "no buffer can hold a string")
}

type celsius float32

func (c celsius) String() string { return fmt.Sprintf("%.0f°C", float32(c)) }

func TestAStringMethodHidesNoDifference(t *testing.T) {
	expect(t, one(celsius(1)), one(celsius(2)), exactly, "got 1°C, want 2°C (8388608 ulp)")
	expect(t, one(celsius(1)), one(celsius(1.25)), exactly, "got 1, want 1.25 (2097152 ulp)")
}

func TestLongReportsAreCut(t *testing.T) {
	got := make([]float32, 100)
	for i := range got {
		got[i] = math.Float32frombits(uint32(i % 60))
	}
	expect(t, got, make([]float32, 100), 1, "(9 ulp)\nand 88 more values; the farthest is [59], at 59 ulp")
}
