package algo

import (
	"runtime"
	"slices"
	"testing"
)

func TestScan(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), scanCores)))
	onEachView(t, func(r rig) {
		checkScan[int32](r)
		checkScan[int](r)
		checkScan[float32](r)
		checkScan[float64](r)
	})
}

func checkScan[T Number](r rig) {
	lengths := r.lengths(threads * itemsOf[T](scanItems))
	if r.form == chunked {
		lengths = append(lengths, 4*scanChunkSize, 4*scanChunkSize+1, 6*scanChunkSize-1)
	}
	if r.form == chained {
		mostInSmallTiles := threads * itemsOf[T](smallScanItems) * processors(r.dev.Info())
		lengths = append(lengths, mostInSmallTiles, mostInSmallTiles+1)
	}
	if r.form == chained && sizeOf[T]() == 8 {
		lengths = append(lengths, threads*itemsOf[T](scanItems)*largeScanTiles*processors(r.dev.Info())+1)
	}
	for _, n := range lengths {
		xs, sums := exact[T](r, n), make([]T, n+1)
		for i, v := range xs {
			sums[i+1] = sums[i] + v
		}
		x, dst := upload(r, xs), alloc[T](r, n)
		r.must(InclusiveScan(r.dev, dst, x))
		same(r, "InclusiveScan", dst, sums[1:])
		r.must(ExclusiveScan(r.dev, x, x))
		same(r, "ExclusiveScan in place", x, sums[:n])
	}
}

func TestCompact(t *testing.T) {
	onEachView(t, func(r rig) {
		for _, n := range r.lengths(compactTile) {
			checkCompact[float32](r, n, n, 0.5)
			checkCompact[int](r, n, n/3, 0.9)
			checkCompact[odd](r, n, n, 0.1)
		}
		n := slices.Max(r.lengths(compactTile))
		checkCompact[int32](r, n, n, 0)
		checkCompact[int32](r, n, n+5, 1)
		checkCompact[uint8](r, n, n/4, 0.5)
	})
}

func checkCompact[T comparable](r rig, n, room int, share float64) {
	xs, keep := anyBits[T](r, n), tabulate(n, func(int) bool { return r.rand.Float64() < share })
	dst, count := alloc[T](r, room), alloc[int](r, 1)
	var kept []T
	for i, v := range xs {
		if keep[i] {
			kept = append(kept, v)
		}
	}
	want := download(r, dst)
	copy(want, kept)
	r.must(Compact(r.dev, dst, count, upload(r, xs), upload(r, keep)))
	same(r, "the count", count, []int{len(kept)})
	same(r, "Compact", dst, want)
}
