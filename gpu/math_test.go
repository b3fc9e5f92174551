package gpu_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln/gpu"
)

func TestFMARoundsOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	exact := func(x float32) *big.Float { return new(big.Float).SetPrec(1000).SetFloat64(float64(x)) }
	roundedTwice := 0
	for i := range 40000 {
		x, y, z := float32(r.NormFloat64()), float32(r.NormFloat64()), float32(r.NormFloat64())
		if i%2 == 0 { // a product that is often a tie, and an addend too small for a float64 to notice
			x, y, z = float32(r.IntN(1<<13)|1), float32(r.IntN(1<<13)-1<<12|1), z*0x1p-40
		}
		sum := exact(x)
		want, _ := sum.Add(sum.Mul(sum, exact(y)), exact(z)).Float32()
		if got := gpu.FMA(x, y, z); got != want {
			t.Fatalf("FMA(%v, %v, %v) = %v, want %v", x, y, z, got, want)
		}
		if float32(math.FMA(float64(x), float64(y), float64(z))) != want {
			roundedTwice++
		}
	}
	if roundedTwice == 0 {
		t.Error("no case told one rounding from two")
	}
	inf, minusZero := gpu.Inf[float32](1), float32(math.Copysign(0, -1))
	for _, c := range [][4]float32{{inf, 2, 1, inf}, {inf, 0, 1, inf - inf}, {3e38, 2, -3e38, 3e38}, {minusZero, 1, minusZero, minusZero}, {1, 1, -inf, -inf}} {
		if got := gpu.FMA(c[0], c[1], c[2]); !same(got, c[3]) {
			t.Errorf("FMA%v = %v, want %v", c[:3], got, c[3])
		}
	}
}

func TestRound(t *testing.T) {
	for _, x := range []float32{0, -0.25, 0.49999997, 0.5, -0.5, 2.5, -3.5, 1<<23 + 1, gpu.Inf[float32](-1), float32(math.NaN())} {
		if got, want := gpu.Round(x), float32(math.Round(float64(x))); !same(got, want) {
			t.Errorf("Round(%v) = %v, want %v", x, got, want)
		}
	}
}

func TestDot4(t *testing.T) {
	const a, b = 0x7f80ff02, 0x01020304
	if got := gpu.Dot4[int32](a, b, 10); got != 10+127-256-3+8 {
		t.Errorf("signed: %d", got)
	}
	if got := gpu.Dot4[uint32](a, b, 10); got != 10+127+256+765+8 {
		t.Errorf("unsigned: %d", got)
	}
}
