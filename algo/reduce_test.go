package algo

import (
	"math"
	"slices"
	"testing"
)

func TestSumAndDot(t *testing.T) {
	onEachView(t, func(r rig) {
		checkSums[int32](r)
		checkSums[uint](r)
		checkSums[float32](r)
		checkSums[float64](r)
	})
}

func checkSums[T Number](r rig) {
	total := alloc[T](r, 1)
	for _, n := range append(r.lengths(reduceTile), oneGroup, oneGroup+1) {
		xs, ys := exact[T](r, n), exact[T](r, n)
		var sum, dot T
		for i := range xs {
			sum, dot = sum+xs[i], dot+xs[i]*ys[i]
		}
		x := upload(r, xs)
		r.must(Sum(r.dev, total, x))
		same(r, "Sum", total, []T{sum})
		r.must(Dot(r.dev, total, x, upload(r, ys)))
		same(r, "Dot", total, []T{dot})
	}
}

func TestSumsKeepNaNAndInfinity(t *testing.T) {
	onEach(t, func(r rig) {
		for _, n := range []int{9, severalTiles} {
			xs, want := spoiled[float32](r, n), make([]float64, n+1)
			for i, v := range xs {
				want[i+1] = want[i] + float64(v)
			}
			x, sums := upload(r, xs), alloc[float32](r, n)
			r.must(InclusiveScan(r.dev, sums, x))
			near(r, "InclusiveScan", asFloat64(download(r, sums)), want[1:], 0, 0)
			r.must(ExclusiveScan(r.dev, sums, x))
			near(r, "ExclusiveScan", asFloat64(download(r, sums)), want[:n], 0, 0)
			ones, total := upload(r, slices.Repeat([]float32{1}, n)), sums.Slice(0, 1)
			for _, end := range []int{n / 2, n - 3, n} {
				r.must(Sum(r.dev, total, x.Slice(0, end)))
				near(r, "Sum", asFloat64(download(r, total)), want[end:end+1], 0, 0)
				r.must(Dot(r.dev, total, ones.Slice(0, end), x.Slice(0, end)))
				near(r, "Dot", asFloat64(download(r, total)), want[end:end+1], 0, 0)
			}
		}
	})
}

func TestFloatSumsRepeatAndAreClose(t *testing.T) {
	onEach(t, func(r rig) {
		n, runs := 34*threads*scanItems, 2
		if r.form == chunked {
			n = 5 * scanChunkSize
		}
		if isGPU(r.dev.Info()) {
			n, runs = 1100*threads*scanItems, 10
		}
		xs := tabulate(n, func(int) float32 { return r.rand.Float32() })
		x, sums, total := upload(r, xs), alloc[float32](r, n), alloc[float32](r, 1)
		r.must(InclusiveScan(r.dev, sums, x))
		r.must(Sum(r.dev, total, x))
		first, firstTotal, want := download(r, sums), download(r, total), 0.0
		for i, v := range xs {
			if want += float64(v); !(math.Abs(float64(first[i])-want) <= 1e-5*want) {
				r.Fatalf("sum %d is %v, want %v", i, first[i], want)
			}
		}
		if !(math.Abs(float64(firstTotal[0])-want) <= 1e-6*want) {
			r.Errorf("the sum is %v, want %v", firstTotal[0], want)
		}
		for range runs - 1 {
			r.must(InclusiveScan(r.dev, sums, x))
			r.must(Sum(r.dev, total, x))
			same(r, "another scan", sums, first)
			same(r, "another sum", total, firstTotal)
		}
	})
}

func TestExtremes(t *testing.T) {
	onEachView(t, func(r rig) {
		for _, n := range append(r.lengths(reduceTile)[1:], 4*reduceTile+1) {
			checkExtremes(r, awkward[int32](r, n))
			checkExtremes(r, anyBits[uint64](r, n))
			checkExtremes(r, awkward[float32](r, n))
			checkExtremes(r, tabulate(n, func(int) float64 { return r.rand.NormFloat64() }))
		}
		checkExtremes(r, spoiled[float32](r, 5*reduceTile))
		checkExtremes(r, exact[float32](r, 5*reduceTile))
		negativeZero := math.Copysign(0, -1)
		checkExtremes(r, []float64{negativeZero, 0, negativeZero, 0})
		checkExtremes(r, []float32{0, float32(negativeZero)})
		checkExtremes(r, []float64{math.Inf(1), math.Inf(-1), math.NaN(), math.NaN()})
		checkExtremes(r, []float32{float32(math.Inf(-1)), float32(math.Inf(1))})
		checkExtremes(r, make([]uint32, 5*reduceTile))
		checkExtremes(r, tabulate(5*reduceTile, func(i int) int { return i - 9 }))
	})
}

func checkExtremes[T Number](r rig, xs []T) {
	x, value, index := upload(r, xs), alloc[T](r, 1), alloc[int](r, 1)
	check := func(name string, want T) {
		at := slices.IndexFunc(xs, func(v T) bool {
			return v != v || v == want && math.Signbit(float64(v)) == math.Signbit(float64(want))
		})
		same(r, name, value, xs[at:at+1])
		same(r, "Arg"+name, index, []int{at})
	}
	r.must(Min(r.dev, value, x))
	r.must(ArgMin(r.dev, index, x))
	check("Min", slices.Min(xs))
	r.must(Max(r.dev, value, x))
	r.must(ArgMax(r.dev, index, x))
	check("Max", slices.Max(xs))
}
