package algo

import (
	"cmp"
	"slices"
	"testing"
)

func setRankPairs(t *testing.T, pairs int) {
	old := rankPairs
	rankPairs = pairs
	t.Cleanup(func() { rankPairs = old })
}

func TestSortFew(t *testing.T) {
	setRankPairs(t, 1<<23)
	onEachView(t, func(r rig) {
		for _, n := range []int{1, teamSize + 1, threads + teamSize} {
			checkPairs(r, awkward[float32](r, n), anyBits[int](r, n))
			checkPairs(r, slices.Repeat([]uint64{1<<64 - 1}, n), anyBits[uint32](r, n))
		}
		if r.fast {
			checkSort(r, awkward[float64](r, rankTile))
			checkPairs(r, awkward[int32](r, rankTile+7), anyBits[odd](r, rankTile+7))
		}
	})
}

func TestSort(t *testing.T) {
	setRankPairs(t, 0)
	onEachView(t, func(r rig) {
		lengths := func(items int) []int {
			tile := threads * items
			if r.form == chunked {
				tile = sortChunkSize
			}
			lengths := []int{0, 1, tile - 1, tile, tile + 1}
			if r.fast {
				lengths = append(lengths, 2, 33)
			}
			if r.form == chained {
				link := threads * (items * chainedItems / sortItems)
				lengths = append(lengths, link+1, 2*link)
			}
			return lengths
		}
		for _, n := range lengths(sortItems) {
			checkSort(r, awkward[int32](r, n))
		}
		checkSort(r, awkward[uint32](r, countTiles*threads*sortItems+1))
		if r.brief() {
			return
		}
		for _, n := range lengths(sortItems) {
			checkPairs(r, awkward[float32](r, n), anyBits[int](r, n))
		}
		for _, n := range lengths(sortItems / 2) {
			checkPairs(r, awkward[float64](r, n), anyBits[uint32](r, n))
		}
		n := 777
		if r.fast {
			n = fewTiles*threads*sortItems + 1
			checkSort(r, awkward[int32](r, n-1))
		}
		checkSort(r, awkward[int](r, n))
		checkSort(r, awkward[uint32](r, n))
		checkSort(r, awkward[float32](r, n))
		checkSort(r, tabulate(n, func(int) uint32 { return r.rand.Uint32() | 0xfcfffcff }))
		checkPairs(r, awkward[int](r, n), anyBits[float32](r, n))
		checkPairs(r, awkward[int32](r, n), anyBits[int32](r, n))
		checkPairs(r, make([]uint32, n), anyBits[uint32](r, n))
		checkPairs(r, awkward[uint64](r, n), anyBits[odd](r, n))
	})
}

// ranking returns the indices of keys in stable order.
func ranking[K Number](keys []K, direction int) []int {
	indices := tabulate(len(keys), func(i int) int { return i })
	slices.SortFunc(indices, func(a, b int) int { return cmp.Or(direction*cmp.Compare(keys[a], keys[b]), a-b) })
	return indices
}

func at[T any](values []T, indices []int) []T {
	return tabulate(len(indices), func(i int) T { return values[indices[i]] })
}

func checkSort[K Number](r rig, keys []K) {
	b := upload(r, keys)
	r.must(Sort(r.dev, b))
	same(r, "Sort", b, at(keys, ranking(keys, 1)))
}

func checkPairs[K Number, V comparable](r rig, keys []K, values []V) {
	k, v, sorted := upload(r, keys), upload(r, values), ranking(keys, 1)
	r.must(SortPairs(r.dev, k, v))
	same(r, "the keys of SortPairs", k, at(keys, sorted))
	same(r, "the values of SortPairs", v, at(values, sorted))
}

func TestTopK(t *testing.T) {
	onEachView(t, func(r rig) {
		shapes := [][3]int{{0, 0, 0}, {2, 5, 0}, {1, 1, 1}, {3, 7, 7}, {2, topStep + 1, 10}, {1, 2 * topStep, topStep}, {1, 17 * topStep, 3},
			{1, threads, threads}, {2, threads + 1, threads}, {1, topStep - 1, threads + 1}}
		if !r.brief() {
			shapes = append(shapes, [3]int{2, topStep + 9, topStep + 1})
		}
		if r.fast {
			shapes = append(shapes, [3]int{300, topStep, 1}, [3]int{2, 140_003, 100}, [3]int{1, 70_000, topStep}, [3]int{4 * enoughGroups, 17, 4},
				[3]int{2, topSample + 1, 50})
		}
		for _, s := range shapes {
			checkTop(r, awkward[float32](r, s[0]*s[1]), s[1], s[2])
			checkTop(r, anyBits[int](r, s[0]*s[1]), s[1], s[2])
		}
		n := 4*topStep + 5
		checkTop(r, make([]uint32, n), n, 20)
		checkTop(r, tabulate(n, func(i int) float64 { return float64(i / 2) }), n, 20)
	})
}

func checkTop[T Number](r rig, xs []T, cols, k int) {
	var wantValues []T
	var wantIndices []int
	for row := range slices.Chunk(xs, max(cols, 1)) {
		best := ranking(row, -1)[:k]
		wantValues, wantIndices = append(wantValues, at(row, best)...), append(wantIndices, best...)
	}
	x, values, indices := upload(r, xs), alloc[T](r, len(wantValues)), alloc[int](r, len(wantValues))
	if sizeOf[T]() == 4 {
		r.must(TopK(r.dev, values, indices, x, cols, k))
	} else {
		r.must(TopK(r.dev, values, nil, x, cols, k))
		r.must(TopK(r.dev, nil, indices, x, cols, k))
	}
	same(r, "the indices of TopK", indices, wantIndices)
	same(r, "the values of TopK", values, wantValues)
}
