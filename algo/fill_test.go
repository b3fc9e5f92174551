package algo

import (
	"math"
	"slices"
	"testing"

	"github.com/gokiln/kiln/gpu"
)

func TestFill(t *testing.T) {
	onEachView(t, func(r rig) {
		for _, n := range []int{0, 1, 2, 1023, 1024, 1025, 2047, 2048, 4099} {
			checkFill(r, n, int8(-3))
			checkFill(r, n, gpu.NewFloat16(1.5))
			checkFill(r, n, float32(math.NaN()))
			checkFill(r, n, -5)
			checkFill(r, n, odd{7, 8, 9})
			checkFill(r, n, complex64(1+2i))
		}
	})
}

func checkFill[T comparable](r rig, n int, v T) {
	dst := alloc[T](r, n)
	r.must(Fill(r.dev, dst, v))
	same(r, "Fill", dst, slices.Repeat([]T{v}, n))
}

func TestRandomAtIsSplitMix64(t *testing.T) {
	// The generator's published first values from a state of zero.
	for i, want := range []uint64{0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f} {
		if got := RandomAt(0, i); got != want {
			t.Errorf("number %d is %#x, want %#x", i, got, want)
		}
	}
}

func TestRandom(t *testing.T) {
	onEachView(t, func(r rig) {
		checkRandom(r, func(bits uint64) int32 { return int32(bits >> 32) })
		checkRandom(r, func(bits uint64) uint64 { return bits })
		checkRandom(r, func(bits uint64) float32 { return float32(bits>>40) / (1 << 24) })
		checkRandom(r, func(bits uint64) float64 { return float64(bits>>11) / (1 << 53) })
		checkNormal[float32](r)
		checkNormal[float64](r)
	})
}

func checkRandom[T Number](r rig, from func(uint64) T) {
	for seed, n := range []int{0, 1, 1023, 1024, 1025, 4099} {
		dst := alloc[T](r, n)
		r.must(Random(r.dev, dst, uint64(seed)))
		same(r, "Random", dst, tabulate(n, func(i int) T { return from(RandomAt(uint64(seed), i)) }))
	}
}

// checkNormal is the Kolmogorov-Smirnov test, at a level of one in a thousand.
func checkNormal[T gpu.Float](r rig) {
	const n = 20_001
	dst := alloc[T](r, n)
	r.must(Normal(r.dev, dst, 7))
	for _, length := range []int{0, 1, 2, 511, 512, 513} {
		short := alloc[T](r, length)
		r.must(Normal(r.dev, short, 7))
		same(r, "the start of Normal", short, download(r, dst.Slice(0, length)))
	}
	for i, v := range slices.Sorted(slices.Values(download(r, dst))) {
		if below := math.Erfc(-float64(v)/math.Sqrt2) / 2; !(math.Abs(below-float64(i)/n) < 1.95/math.Sqrt(n)) {
			r.Fatalf("%d of %d %T are below %v, want about %.0f", i, n, v, v, below*n)
		}
	}
}
