package calls

import (
	"cmp"
	"context"
	"math"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

// A record is sorted by its key, and remembers its place, so that a sort which is not stable shows.
type record[K cmp.Ordered, P any] struct {
	key   K
	place P
}

func byKey[K cmp.Ordered, P any](a, b record[K, P]) int { return cmp.Compare(a.key, b.key) }

func TestSortFunc(t *testing.T) {
	onEach(t, func(r *rig) {
		testSort(r, 256*7, func(key, i int) record[float64, int] { return record[float64, int]{float64(key), i} }, byKey[float64, int])
		if r.brief() {
			return
		}
		testSort(r, 256*17, func(key, i int) record[int8, uint8] { return record[int8, uint8]{int8(key), uint8(i)} }, byKey[int8, uint8])
		if r.dev.Info().Driver != "cpu" {
			testSort(r, 32, func(key, i int) record[int, [12]int] { return record[int, [12]int]{key, [12]int{11: i}} }, byKey[int, [12]int])
		}
	})
}

func testSort[T comparable](r *rig, tile int, make func(key, place int) T, compare func(a, b T) int) {
	r.eachLength(tile, 4096, func(n int) {
		keys := []func(i int) int{
			func(int) int { return r.rand.IntN(n/3+1) - 9 },
			func(i int) int { return -i / 5 },
			func(int) int { return r.rand.IntN(2) },
		}[r.rand.IntN(3)]
		values := tabulate(n, func(i int) T { return make(keys(i), i) })
		s := upload(r, values)
		r.must(algo.SortFunc(r.dev, s, compare))
		same(r, "SortFunc", s, slices.SortedStableFunc(slices.Values(values), compare))
	})
}

func TestSortSegments(t *testing.T) {
	type element = record[int16, uint16]
	onEachFast(t, func(r *rig) {
		r.eachLength(256*11, 4096, func(n int) {
			values, offsets := tabulate(n, func(i int) element { return element{int16(r.rand.IntN(50)), uint16(i)} }), r.offsets(n)
			s := upload(r, values)
			r.must(algo.SortSegments(r.dev, s, upload(r, offsets), byKey))
			for i := range len(offsets) - 1 {
				slices.SortStableFunc(values[offsets[i]:offsets[i+1]], byKey)
			}
			same(r, "SortSegments", s, values)
		})
	})
}

func careless(a, b record[float64, int]) int {
	if a.key < b.key {
		return -1
	}
	return 0
}

// With NaN, careless is no ordering. That may spoil the order, but must not lose an element in silence.
func TestBadOrderLosesNothing(t *testing.T) {
	onEachFast(t, func(r *rig) {
		for _, n := range []int{50, 1500, 20000} {
			values := tabulate(n, func(i int) record[float64, int] {
				return record[float64, int]{[]float64{math.NaN(), r.rand.Float64(), r.rand.Float64()}[r.rand.IntN(3)], i}
			})
			s, err := kiln.Upload(r.dev, values)
			r.must(err)
			if err := cmp.Or(algo.SortFunc(r.dev, s, careless), r.dev.Sync(context.Background())); err != nil {
				r.faults(err, "strict weak ordering")
				continue
			}
			r.must(s.Read(values))
			places := slices.Sorted(slices.Values(tabulate(n, func(i int) int { return values[i].place })))
			if len(slices.Compact(places)) != n {
				r.Fatalf("of %d elements some were lost", n)
			}
		}
	})
}

func TestBounds(t *testing.T) {
	onEach(t, func(r *rig) {
		r.eachLength(256, 256, func(n int) {
			sorted := slices.Sorted(slices.Values(tabulate(n, func(int) int16 { return int16(r.rand.IntN(n/2 + 1)) })))
			targets := tabulate(n+n%3, func(int) int16 { return int16(r.rand.IntN(n/2+3) - 1) })
			indices := alloc[int](r, len(targets))
			first := func(target int) int {
				at, _ := slices.BinarySearchFunc(sorted, target, func(v int16, target int) int { return int(v) - target })
				return at
			}
			r.must(algo.LowerBound(r.dev, indices, upload(r, sorted), upload(r, targets), cmp.Compare))
			same(r, "LowerBound", indices, tabulate(len(targets), func(i int) int { return first(int(targets[i])) }))
			r.must(algo.UpperBound(r.dev, indices, upload(r, sorted), upload(r, targets), cmp.Compare))
			same(r, "UpperBound", indices, tabulate(len(targets), func(i int) int { return first(int(targets[i]) + 1) }))
		})
	})
}
