package algo

import (
	"errors"
	"math"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

const (
	hugeCols = 1 << 12
	hugeRows = 1<<19 + 3
	huge     = hugeRows * hugeCols // over 2^31
	period   = 1000
)

//kiln:kernel
func sawtooth(i int, x []uint32, keep []bool) { x[i], keep[i] = uint32(i%period), i%period != 0 }

// sawtoothSum returns the sum of its first n elements.
func sawtoothSum(n int) uint32 {
	return uint32(n/period*(period*(period-1)/2) + n%period*(n%period-1)/2)
}

func sawtoothCount(v int) int { return (huge - v + period - 1) / period }

// onHuge runs test on each GPU that has room, with unaligned views of more than 2^31 elements.
func onHuge(t *testing.T, test func(r rig, x, y *kiln.Buffer[uint32], keep *kiln.Buffer[bool])) {
	onEach(t, func(r rig) {
		info := r.dev.Info()
		if testing.Short() || !isGPU(info) && !(*slow && r.form == chunked) || info.Memory < 20*huge || info.MaxAllocation <= 4*huge {
			r.Skip("needs 43 GB, on a GPU or with -slow on the CPU")
		}
		x, y := zeros[uint32](r, huge+1).Slice(1, huge+1), zeros[uint32](r, huge+1).Slice(1, huge+1)
		keep := zeros[bool](r, huge+1).Slice(1, huge+1)
		r.must(launchSawtooth(r.dev, huge, x, keep))
		test(r, x, y, keep)
	})
}

func zeros[T any](r rig, n int) *kiln.Buffer[T] {
	b, err := kiln.Alloc[T](r.dev, n)
	r.must(err)
	r.Cleanup(func() { r.must(b.Close()) })
	return b
}

// sampled compares the start, the end, and the elements around 2^30 and 2^31.
func sampled[T comparable](r rig, what string, b *kiln.Buffer[T], want func(i int) T) {
	r.Helper()
	const n = 20_000
	for _, lo := range []int{0, 1<<30 - n/2, min(1<<31-n/2, b.Len()-n), b.Len() - n} {
		same(r, what, b.Slice(lo, lo+n), tabulate(n, func(i int) T { return want(lo + i) }))
	}
}

func TestHugeVectors(t *testing.T) {
	onHuge(t, func(r rig, x, y *kiln.Buffer[uint32], keep *kiln.Buffer[bool]) {
		one, index, counts := zeros[uint32](r, 1), zeros[int](r, 1), zeros[int](r, period)
		r.must(Sum(r.dev, one, x))
		same(r, "Sum", one, []uint32{sawtoothSum(huge)})
		r.must(Fill(r.dev, y, 3))
		r.must(Dot(r.dev, one, x, y))
		same(r, "Dot", one, []uint32{3 * sawtoothSum(huge)})
		sampled(r, "Fill", y, func(int) uint32 { return 3 })
		r.must(y.Slice(huge-4, huge).Write([]uint32{2, 2, 4, 4}))
		r.must(errors.Join(Max(r.dev, one, y), ArgMax(r.dev, index, y)))
		same(r, "Max", one, []uint32{4})
		same(r, "ArgMax", index, []int{huge - 2})
		r.must(errors.Join(Min(r.dev, one, y), ArgMin(r.dev, index, y)))
		same(r, "Min", one, []uint32{2})
		same(r, "ArgMin", index, []int{huge - 4})
		top := zeros[uint32](r, 3)
		r.must(TopK(r.dev, top, counts.Slice(0, 3), y, huge, 3))
		same(r, "the values of TopK", top, []uint32{4, 4, 3})
		same(r, "the indices of TopK", counts.Slice(0, 3), []int{huge - 2, huge - 1, 0})
		r.must(InclusiveScan(r.dev, y, x))
		sampled(r, "InclusiveScan", y, func(i int) uint32 { return sawtoothSum(i + 1) })
		r.must(ExclusiveScan(r.dev, y, x))
		sampled(r, "ExclusiveScan", y, sawtoothSum)

		kept := huge - sawtoothCount(0)
		r.must(Compact(r.dev, y, index, x, keep))
		same(r, "the count", index, []int{kept})
		sampled(r, "Compact", y.Slice(0, kept), func(i int) uint32 { return uint32(1 + i%(period-1)) })
		r.must(Histogram(r.dev, counts, x, 0, 1))
		same(r, "Histogram", counts, tabulate(period, sawtoothCount))
		bytes, err := kiln.View[uint8](keep)
		r.must(err)
		r.must(Histogram(r.dev, counts.Slice(0, 2), bytes, 0, 1))
		same(r, "Histogram of bytes", counts.Slice(0, 2), []int{huge - kept, kept})
		r.must(Random(r.dev, y, 1))
		sampled(r, "Random", y, func(i int) uint32 { return uint32(RandomAt(1, i) >> 32) })
	})
}

//kiln:kernel
func lowIndex(i int, x []uint32) { x[i] = uint32(i) }

func TestHugeSort(t *testing.T) {
	onHuge(t, func(r rig, x, y *kiln.Buffer[uint32], _ *kiln.Buffer[bool]) {
		r.must(launchLowIndex(r.dev, huge, y))
		r.must(SortPairs(r.dev, x, y))
		origin := func(i int) uint32 {
			v := 0
			for ; i >= sawtoothCount(v); v++ {
				i -= sawtoothCount(v)
			}
			return uint32(i*period + v)
		}
		sampled(r, "the values", y, origin)
		sampled(r, "the keys", x, func(i int) uint32 { return origin(i) % period })
		r.must(Sort(r.dev, y))
		sampled(r, "Sort", y, func(i int) uint32 { return uint32(i) })
	})
}

func TestHugeMatrices(t *testing.T) {
	onHuge(t, func(r rig, x, y *kiln.Buffer[uint32], _ *kiln.Buffer[bool]) {
		r.must(Transpose(r.dev, y, x, hugeCols))
		sampled(r, "Transpose", y, func(i int) uint32 { return uint32((i%hugeRows*hugeCols + i/hugeRows) % period) })

		src, err := kiln.View[float32](x)
		r.must(err)
		dst, err := kiln.View[float32](y)
		r.must(err)
		r.must(Normal(r.dev, src, 1))
		last := download(r, src.Slice(huge-hugeCols, huge))
		if v := last[hugeCols-1]; !(gpu.Abs(v) > 1e-30 && gpu.Abs(v) < 10) {
			r.Errorf("the last of Normal is %v", v)
		}
		end := func() []float64 { return asFloat64(download(r, dst.Slice(huge-hugeCols, huge))) }
		for _, cols := range []int{shortRow / 2, hugeCols} {
			r.must(Softmax(r.dev, dst, src, cols))
			near(r, "Softmax", end(), plainSoftmax(last, cols), 1e-5, 0)
			r.must(LayerNorm(r.dev, dst, src, nil, nil, cols, 0))
			near(r, "LayerNorm", end(), plainLayerNorm(last, cols, 0), 1e-5, 1)
		}

		// One row of all the elements, of which only the last few count.
		r.must(Fill(r.dev, src.Slice(0, huge-hugeCols), float32(math.Inf(-1))))
		r.must(Softmax(r.dev, dst, src, huge))
		near(r, "Softmax of one row", end(), plainSoftmax(last, hugeCols), 1e-5, 0)
	})
}
