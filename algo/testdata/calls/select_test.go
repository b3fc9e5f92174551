package calls

import (
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

type triple [3]uint16

// modulus is read by a kernel, and changes between launches.
var modulus uint16 = 2

func isMultiple(v triple) bool { return v[1]%modulus == 0 }

func TestFilter(t *testing.T) {
	onEach(t, func(r *rig) {
		r.eachLength(8192, 8192, func(n int) {
			modulus = []uint16{1, 2, 1000}[r.rand.IntN(3)]
			values := tabulate(n, func(i int) triple { return triple{uint16(i), uint16(r.rand.Uint32()), 7} })
			want := slices.DeleteFunc(slices.Clone(values), func(v triple) bool { return !isMultiple(v) })
			dst, count := alloc[triple](r, len(want)+n%2), alloc[int](r, 1)
			r.must(algo.Filter(r.dev, dst, count, upload(r, values), isMultiple))
			begins(r, "Filter", dst, count, want)
		})
	})
}

func TestRuns(t *testing.T) {
	onEach(t, func(r *rig) {
		r.eachLength(8192, 8192, func(n int) {
			offsets := r.offsets(n)
			keys, bounds := runKeys(offsets), slices.Compact(slices.Clone(offsets))
			want, src := slices.Compact(slices.Clone(keys)), upload(r, keys)
			dst, count := alloc[int16](r, len(want)+n%2), alloc[int](r, 1)
			r.must(algo.Unique(r.dev, dst, count, src))
			begins(r, "Unique", dst, count, want)

			dst, count = alloc[int16](r, dst.Len()), alloc[int](r, 1)
			lengths := alloc[int](r, dst.Len())
			r.must(algo.RunLengths(r.dev, dst, lengths, count, src))
			begins(r, "RunLengths", dst, count, want)
			begins(r, "lengths", lengths, count, tabulate(len(want), func(i int) int { return int(bounds[i+1] - bounds[i]) }))
		})
	})
}

// digits emits the decimal digits of v, the last first, and none for zero.
func digits(v uint32, emit func(uint8)) {
	for ; v > 0; v /= 10 {
		emit(uint8(v % 10))
	}
}

func TestOutputsOfUnknownSize(t *testing.T) {
	onEach(t, func(r *rig) {
		r.eachLength(2816, 4096, func(n int) {
			values := tabulate(n, func(int) uint32 { return r.rand.Uint32() >> r.rand.IntN(40) })
			var want []uint8
			var wantRows, wantPlaces []int
			sizes := make([]int, n)
			for row, v := range values {
				digits(v, func(d uint8) {
					want, wantRows, wantPlaces = append(want, d), append(wantRows, row), append(wantPlaces, sizes[row])
					sizes[row]++
				})
			}
			room := len(want) + n%2
			dst, count := alloc[uint8](r, room), alloc[int](r, 1)
			r.must(algo.FlatMap(r.dev, dst, count, upload(r, values), digits))
			begins(r, "FlatMap", dst, count, want)

			rows, places, count := alloc[int](r, room), alloc[int](r, room), alloc[int](r, 1)
			r.must(algo.Expand(r.dev, rows, places, count, upload(r, sizes)))
			begins(r, "Expand's rows", rows, count, wantRows)
			begins(r, "Expand's places", places, count, wantPlaces)
		})
	})
}

// spare returns an output that a fault may leave unreadable.
func spare[T any](r *rig, n int) *kiln.Buffer[T] {
	b, err := kiln.Alloc[T](r.dev, n)
	r.must(err)
	return b
}

func TestFullOutputsFault(t *testing.T) {
	onEachFast(t, func(r *rig) {
		const full = "room for 2 elements, and needs 3"
		ints := func(n int) *kiln.Buffer[int] { return spare[int](r, n) }
		modulus = 1
		keys := upload(r, []int16{1, 2, 2, 3})
		r.faults(algo.Filter(r.dev, spare[triple](r, 2), ints(1), alloc[triple](r, 3), isMultiple), full)
		r.faults(algo.Unique(r.dev, spare[int16](r, 2), ints(1), keys), full)
		r.faults(algo.RunLengths(r.dev, spare[int16](r, 2), ints(2), ints(1), keys), full)
		r.faults(algo.ReduceByKey(r.dev, spare[int16](r, 2), spare[affine[uint64]](r, 2), ints(1), keys, alloc[affine[uint64]](r, 4), affine[uint64]{1, 0}, compose), full)
		r.faults(algo.FlatMap(r.dev, spare[uint8](r, 2), ints(1), upload(r, []uint32{7, 42}), digits), full)
		r.faults(algo.Expand(r.dev, ints(2), ints(2), ints(1), upload(r, []int{2, 1})), full)
		r.faults(algo.Expand(r.dev, ints(2), ints(2), ints(1), upload(r, []int{2, -1})), "row 1 is negative")
		r.faults(algo.Join(r.dev, ints(2), ints(2), ints(1), upload(r, []int64{5}), upload(r, []int64{5, 5, 5})), full)
	})
}
