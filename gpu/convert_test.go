package gpu_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln/gpu"
	"github.com/x448/float16"
)

func same(x, y float32) bool { return math.Float32bits(x) == math.Float32bits(y) || x != x && y != y }

func TestFloat16AgreesWithAnotherLibrary(t *testing.T) {
	for n := range 1 << 16 {
		want := float16.Frombits(uint16(n)).Float32()
		if got := gpu.Float16FromBits(uint16(n)).Float32(); !same(got, want) {
			t.Fatalf("%#x is %v, want %v", n, got, want)
		}
	}
	for n := uint64(0); n < 1<<32; n += 4093 {
		x := math.Float32frombits(uint32(n))
		if got, want := gpu.NewFloat16(x).Float32(), float16.Fromfloat32(x).Float32(); !same(got, want) {
			t.Fatalf("%v becomes %v, want %v", x, got, want)
		}
	}
}

// testRounding walks up through every finite value, and tries the tie above it and both its neighbours.
func testRounding[T gpu.SmallFloat](t *testing.T, fromBits func(int) T, least, greatest, overflow float64) {
	value := func(n int) float64 { return gpu.Convert[float64](fromBits(n)) }
	check := func(x, want float64) {
		for _, sign := range []float64{1, -1} {
			if got := gpu.Convert[float32](gpu.Convert[T](sign * x)); !same(got, float32(sign*want)) {
				t.Fatalf("%T: %v becomes %v, want %v", fromBits(0), sign*x, got, sign*want)
			}
		}
	}
	if value(1) != least {
		t.Errorf("%T: the least value is %v, want %v", fromBits(0), value(1), least)
	}
	for n := 0; n == 0 || value(n-1) != greatest; n++ {
		lo, hi := value(n), value(n+1)
		tie := (lo + hi) / 2
		if lo == greatest {
			hi, tie = overflow, lo+(lo-value(n-1))/2
		}
		check(lo, lo)
		check(math.Nextafter(tie, 0), lo)
		check(tie, []float64{lo, hi}[n%2])
		check(math.Nextafter(tie, math.Inf(1)), hi)
	}
	check(5e-324, 0)
	check(math.MaxFloat64, overflow)
	check(math.Inf(1), overflow)
	check(math.NaN(), math.NaN())
}

func TestSmallFloatsRoundOnceToEven(t *testing.T) {
	inf := math.Inf(1)
	testRounding(t, func(n int) gpu.Float16 { return gpu.Float16FromBits(uint16(n)) }, 0x1p-24, 65504, inf)
	testRounding(t, func(n int) gpu.BFloat16 { return gpu.BFloat16FromBits(uint16(n)) }, 0x1p-133, 0x1.fep127, inf)
	testRounding(t, func(n int) gpu.Float8E4M3 { return gpu.Float8E4M3FromBits(uint8(n)) }, 0x1p-9, 448, math.NaN())
	testRounding(t, func(n int) gpu.Float8E5M2 { return gpu.Float8E5M2FromBits(uint8(n)) }, 0x1p-16, 57344, inf)
}

func TestWideIntegersRoundOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		n := int64(r.Uint64())>>54<<r.IntN(55) + r.Int64N(3) - 1
		want, _ := new(big.Float).SetPrec(8).SetInt64(n).Float32()
		if got := gpu.Convert[gpu.BFloat16](n).Float32(); got != want {
			t.Fatalf("%d becomes %v, want %v", n, got, want)
		}
	}
}

func TestConvertAmongGosTypes(t *testing.T) {
	type level int8
	for i, ok := range []bool{
		gpu.Convert[uint64](level(-2)) == math.MaxUint64-1,
		gpu.Convert[int64](uint32(1<<31)) == 1<<31,
		gpu.Convert[level](0x1ff) == -1,
		gpu.Convert[int16](float32(-2.9)) == -2,
		gpu.Convert[uint64](0x1p63) == 1<<63,
		gpu.Convert[float32](uint64(1<<63+1<<39+1)) == 0x1.000002p63,
		gpu.Convert[int](gpu.NewFloat8E4M3(-3.5)) == -3,
		gpu.Convert[gpu.Float16](0).Bits() == 0,
	} {
		if !ok {
			t.Errorf("conversion %d is wrong", i)
		}
	}
}

func TestSmallFloatMethods(t *testing.T) {
	a, b, zero := gpu.NewFloat16(3), gpu.NewFloat16(-2), gpu.Float16{}
	got := [...]string{a.Add(b).String(), a.Sub(b).String(), a.Mul(b).String(), a.Div(b).String(), a.Neg().String(), b.Abs().String()}
	if want := [...]string{"1", "5", "-6", "-1.5", "-3", "2"}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if nan := zero.Div(zero); !b.Less(a) || a.Less(b) || !zero.Equal(zero.Neg()) || !nan.IsNaN() || a.IsNaN() {
		t.Error("a comparison is wrong")
	}
}
