package calls

import (
	"cmp"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

// eachCount calls test with queues that take the first count of n elements.
func (r *rig) eachCount(tile, chunk int, test func(q kiln.Queue, count, n int)) {
	r.eachLength(tile, chunk, func(count int) {
		n := count + []int{0, 1, 3*max(tile, chunk) + 5}[r.rand.IntN(3)]
		test(kiln.UpTo(r.dev, upload(r, []int{count})), count, n)
	})
}

func TestCountedCombinations(t *testing.T) {
	type T = affine[uint64]
	onEachFast(t, func(r *rig) {
		r.eachCount(256*7, 16384, func(q kiln.Queue, count, n int) {
			values, identity := tabulate(n, func(int) T { return anyAffine[uint64](r) }), T{1, 0}
			src, result, dst := upload(r, values), alloc[T](r, 1), alloc[T](r, n)
			sums := running(values[:count], identity, compose)
			r.must(algo.Reduce(q, result, src, identity, compose[uint64]))
			same(r, "Reduce", result, sums[count:])
			r.must(algo.InclusiveScanFunc(q, dst, src, identity, compose[uint64]))
			same(r, "InclusiveScanFunc", dst, slices.Concat(sums[1:], ones[T](n-count)))

			// The last run goes on past the count.
			keys := tabulate(n, func(i int) int16 { return int16(i / 100 % 3) })
			var totals []T
			var sizes []int
			for run := range slices.Chunk(values[:count], 100) {
				totals, sizes = append(totals, running(run, identity, compose)[len(run)]), append(sizes, len(run))
			}
			firsts, dst, lengths, runs := alloc[int16](r, len(totals)), alloc[T](r, len(totals)), alloc[int](r, len(totals)), alloc[int](r, 1)
			r.must(algo.ReduceByKey(q, firsts, dst, runs, upload(r, keys), src, identity, compose[uint64]))
			begins(r, "ReduceByKey", dst, runs, totals)
			r.must(algo.RunLengths(q, firsts, lengths, runs, upload(r, keys)))
			begins(r, "RunLengths", lengths, runs, sizes)
			same(r, "RunLengths' keys", firsts, slices.Compact(keys[:count]))
		})
	})
}

func TestCountedSort(t *testing.T) {
	type T = record[float64, int]
	onEachFast(t, func(r *rig) {
		r.eachCount(256*7, 4096, func(q kiln.Queue, count, n int) {
			values := tabulate(n, func(i int) T { return T{float64(r.rand.IntN(n/3 + 1)), i} })
			s := upload(r, values)
			r.must(algo.SortFunc(q, s, byKey[float64, int]))
			slices.SortStableFunc(values[:count], byKey)
			same(r, "SortFunc", s, values)
		})
	})
}

func TestCountedTables(t *testing.T) {
	onEachFast(t, func(r *rig) {
		r.eachCount(16384, 16384, func(q kiln.Queue, count, n int) {
			keys, want := tabulate(n, func(i int) uint32 { return uint32(i / 50) }), map[uint32]float32{}
			for _, key := range keys[:count] {
				want[key]++
			}
			sums := newTable[uint32, float32](r, len(want))
			r.must(algo.Accumulate(q, sums, upload(r, keys), upload(r, slices.Repeat([]float32{1}, n))))
			holds(r, "Accumulate", sums, want)

			// Each key is its own place, and those past the count must be neither added nor looked for.
			places := tabulate(n, func(i int) int64 { return int64(i) })
			ids, table, found := upload(r, places), newTable[int64, triple](r, count), upload(r, make([]bool, n))
			r.must(algo.Insert(q, table, ids, upload(r, slices.Repeat([]triple{{1}}, n))))
			r.must(algo.Lookup(q, alloc[triple](r, n), found, table, ids))
			same(r, "Lookup", found, tabulate(n, func(i int) bool { return i < count }))
			totals, wantTotals := newTable[int64, int64](r, 1), map[int64]int64{0: int64(count)}
			if count == 0 {
				clear(wantTotals)
			}
			r.must(algo.GroupBy(q, totals, upload(r, slices.Repeat([]sale{{0, 1, 1}}, n)), table, revenue))
			holds(r, "GroupBy", totals, wantTotals)

			left, right, pairs := alloc[int](r, count), alloc[int](r, count), alloc[int](r, 1)
			r.must(algo.Join(q, left, right, pairs, ids, ids))
			begins(r, "Join", right, pairs, tabulate(count, func(i int) int { return i }))
		})
	})
}

func TestCountedOutputs(t *testing.T) {
	onEachFast(t, func(r *rig) {
		r.eachCount(2816, 4096, func(q kiln.Queue, count, n int) {
			dst, total := alloc[uint8](r, 2*count), alloc[int](r, 1)
			r.must(algo.FlatMap(q, dst, total, upload(r, slices.Repeat([]uint32{42}, n)), digits))
			begins(r, "FlatMap", dst, total, slices.Repeat([]uint8{2, 4}, count))
			indices := alloc[int](r, n)
			r.must(algo.LowerBound(q, indices, upload(r, []int16{0, 0, 5}), upload(r, slices.Repeat([]int16{3}, n)), cmp.Compare))
			same(r, "LowerBound", indices, slices.Concat(slices.Repeat([]int{2}, count), ones[int](n-count)))
		})
	})
}

// The second filter's count is both its extent and its result, and the graph serves any input.
func TestOneFilterFeedsAnother(t *testing.T) {
	onEach(t, func(r *rig) {
		const n = 9000
		s := kiln.NewScope(r.dev)
		defer s.Close()
		src, dst, count := alloc[triple](r, n), alloc[triple](r, n), alloc[int](r, 1)
		graph := s.Record(func(s *kiln.Scope) {
			even := kiln.Temp[triple](s, n)
			modulus = 2
			algo.Filter(s, even, count, src, isMultiple)
			modulus = 3
			algo.Filter(kiln.UpTo(s, count), dst, count, even, isMultiple)
		})
		for _, step := range []int{6, 1, 5} {
			values := tabulate(n, func(i int) triple { return triple{uint16(i), uint16(i * step)} })
			want := slices.DeleteFunc(slices.Clone(values), func(v triple) bool { return v[1]%6 != 0 })
			r.must(cmp.Or(src.Write(values), dst.Write(ones[triple](n)), graph.Launch(s)))
			begins(r, "Filter", dst, count, want)
		}
	})
}
