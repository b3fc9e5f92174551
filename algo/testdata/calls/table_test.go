package calls

import (
	"maps"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

// distinctKeys returns n keys, with zero and its complement among the first. The rest are in
// steps that suit multiplicative hashing well or badly.
func distinctKeys[K algo.Key](r *rig, n int) []K {
	step := []K{1, 1 << 8, 987, 1021}[r.rand.IntN(4)]
	keys := tabulate(n, func(i int) K { return K(i) * step })
	if n > 1 {
		keys[1] = ^K(0)
	}
	r.rand.Shuffle(n, func(a, b int) { keys[a], keys[b] = keys[b], keys[a] })
	return keys
}

func newTable[K algo.Key, V comparable](r *rig, keys int) *kiln.Buffer[algo.Slot[K, V]] {
	return upload(r, make([]algo.Slot[K, V], algo.Slots(keys)))
}

func holds[K algo.Key, V comparable](r *rig, what string, table *kiln.Buffer[algo.Slot[K, V]], want map[K]V) {
	r.Helper()
	keys, values, count := alloc[K](r, len(want)), alloc[V](r, len(want)), alloc[int](r, 1)
	r.must(algo.Entries(r.dev, keys, values, count, table))
	same(r, what+", count", count, []int{len(want)})
	got, err := keys.Download()
	r.must(err)
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(maps.Keys(want))) {
		r.Fatalf("%s: the table has other keys than the map", what)
	}
	same(r, what, values, tabulate(len(got), func(i int) V { return want[got[i]] }))
}

func TestInsertAndLookup(t *testing.T) {
	onEach(t, func(r *rig) {
		r.eachLength(256, 256, func(n int) {
			all := distinctKeys[int64](r, 2*n)
			values, want := tabulate(n, func(i int) triple { return triple{uint16(i), 1, 2} }), map[int64]triple{}
			for i, v := range values {
				want[all[i]] = v
			}
			table := newTable[int64, triple](r, n)
			r.must(algo.Insert(r.dev, table, upload(r, all[:n]), upload(r, values)))
			holds(r, "Insert", table, want)

			got, found := alloc[triple](r, 2*n), alloc[bool](r, 2*n)
			r.must(algo.Lookup(r.dev, got, found, table, upload(r, all)))
			same(r, "Lookup", got, tabulate(2*n, func(i int) triple { return want[all[i]] }))
			same(r, "found", found, tabulate(2*n, func(i int) bool { return i < n }))
		})
	})
}

func TestFullTablesFault(t *testing.T) {
	onEach(t, func(r *rig) {
		for _, slots := range []int{0, 1, 2, 100} {
			keys := upload(r, tabulate(slots+1, func(i int) int64 { return int64(i) }))
			r.faults(algo.Insert(r.dev, spare[algo.Slot[int64, triple]](r, slots), keys, alloc[triple](r, slots+1)), "the table is full")
		}
		// A table takes as many keys as it has slots, if zero is among them.
		keys := tabulate(100, func(i int) int64 { return int64(i * i) })
		r.must(algo.Insert(r.dev, upload(r, make([]algo.Slot[int64, triple], 100)), upload(r, keys), alloc[triple](r, 100)))
		r.faults(algo.Insert(r.dev, spare[algo.Slot[int64, triple]](r, 9), upload(r, []int64{4, 5, 4}), alloc[triple](r, 3)), "the key 4 is in the table already")
		many := upload(r, distinctKeys[uint32](r, 50))
		r.faults(algo.Accumulate(r.dev, spare[algo.Slot[uint32, float32]](r, 20), many, alloc[float32](r, 50)), "the table is full")
	})
}

type sale struct {
	customer int64
	cents    int32
	year     uint16
}

func revenue(s sale, regions []algo.Slot[int64, triple]) (region, cents int64, ok bool) {
	place, ok := algo.Find(regions, s.customer)
	return int64(place[0]) - 1, int64(s.cents), ok && s.year != 0
}

func TestGroups(t *testing.T) {
	onEach(t, func(r *rig) {
		r.eachLength(16384, 16384, func(n int) {
			groups := []int{1, 30, 5000}[r.rand.IntN(3)]
			pool := distinctKeys[uint32](r, groups)
			keys, values := tabulate(n, func(int) uint32 { return pool[r.rand.IntN(groups)] }), tabulate(n, func(int) float32 { return float32(r.rand.IntN(7) - 3) })
			want, sums := map[uint32]float32{}, newTable[uint32, float32](r, groups)
			for i, key := range keys {
				want[key] += values[i]
			}
			r.must(algo.Accumulate(r.dev, sums, upload(r, keys), upload(r, values)))
			holds(r, "Accumulate", sums, want)

			customers, places := distinctKeys[int64](r, 9000), tabulate(8000, func(int) triple { return triple{uint16(r.rand.IntN(groups))} })
			regions, totals, wantTotals := newTable[int64, triple](r, 8000), newTable[int64, int64](r, groups), map[int64]int64{}
			sales := tabulate(n, func(int) sale {
				who := r.rand.IntN(9000)
				s := sale{customers[who], r.rand.Int32() - 1<<29, uint16(r.rand.IntN(3))}
				if who < 8000 && s.year != 0 {
					wantTotals[int64(places[who][0])-1] += int64(s.cents)
				}
				return s
			})
			r.must(algo.Insert(r.dev, regions, upload(r, customers[:8000]), upload(r, places)))
			r.must(algo.GroupBy(r.dev, totals, upload(r, sales), regions, revenue))
			holds(r, "GroupBy", totals, wantTotals)
		})
	})
}

func TestJoin(t *testing.T) {
	onEach(t, func(r *rig) {
		r.eachLength(2816, 4096, func(n int) {
			random := func(int) int64 { return int64(r.rand.IntN(n/2+2) - 1) }
			leftKeys, rightKeys := tabulate(n, random), tabulate(n/2+n%2*r.rand.IntN(3), random)
			places := map[int64][]int{}
			for i, key := range rightKeys {
				places[key] = append(places[key], i)
			}
			var wantLeft, wantRight []int
			for i, key := range leftKeys {
				for _, at := range places[key] {
					wantLeft, wantRight = append(wantLeft, i), append(wantRight, at)
				}
			}
			room := len(wantLeft) + n%2
			left, right, count := alloc[int](r, room), alloc[int](r, room), alloc[int](r, 1)
			r.must(algo.Join(r.dev, left, right, count, upload(r, leftKeys), upload(r, rightKeys)))
			begins(r, "Join's left", left, count, wantLeft)
			begins(r, "Join's right", right, count, wantRight)
		})
	})
}
