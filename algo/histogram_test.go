package algo

import (
	"math"
	"testing"

	"github.com/gokiln/kiln/gpu"
)

func TestHistogram(t *testing.T) {
	onEachView(t, func(r rig) {
		for _, n := range append(r.lengths(4*tallyTile), 64*tallyTile+7) {
			checkHistogram(r, anyBits[uint8](r, n), 256, 0, 1)
			checkHistogram(r, anyBits[uint16](r, n), tallyCells+99, 5, 1)
			checkHistogram(r, tabulate(n, func(int) float32 { return float32(r.rand.IntN(99)-20) / 4 }), 30, -1, 0.5)
		}
		n := 9 * tallyTile
		checkHistogram(r, anyBits[int8](r, n), 300, -100, 3)
		checkHistogram(r, make([]uint8, n), 1, 0, 1)
		checkHistogram(r, make([]int16, n), 0, 0, 1)
		checkHistogram(r, awkward[int32](r, n), 1000, -1<<30, 1<<23+1)
		checkHistogram(r, awkward[int](r, n), 3, -1, 1)
		checkHistogram(r, awkward[float32](r, n), 4, -2, 1)
		checkHistogram(r, awkward[float64](r, n), 4, -2, 2)
	})
}

func checkHistogram[T gpu.Number](r rig, xs []T, bins int, lo, width T) {
	want := make([]int, bins)
	for _, v := range xs {
		bin := math.Floor((float64(v) - float64(lo)) / float64(width))
		if isFloat[T]() {
			bin = float64((v - lo) / width)
		}
		if v >= lo && bin < float64(bins) {
			want[int(bin)]++
		}
	}
	counts := alloc[int](r, bins)
	r.must(Histogram(r.dev, counts, upload(r, xs), lo, width))
	same(r, "Histogram", counts, want)
}
