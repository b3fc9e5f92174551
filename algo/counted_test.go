package algo

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

func TestCounts(t *testing.T) {
	onEach(t, func(r rig) {
		testCounts[float32](r)
		if r.fast {
			testCounts[int8](r)
			testCounts[uint64](r)
			testCounts[gpu.Float16](r)
		}
	})
}

// testCounts has NaN past the count, or any integers, which would show in every result.
func testCounts[T gpu.Scalar](r rig) {
	value := gpu.Convert[float64, T]
	compare := func(a, b T) int { return cmp.Compare(value(a), value(b)) }
	lengths := [][2]int{{0, 0}, {1, 0}, {1, 1}, {300, 0}, {300, 1}, {301, 299}}
	if r.fast {
		lengths = append(lengths, [2]int{40001, 4097}, [2]int{40000, 40000})
	}
	for _, length := range lengths {
		n, count := length[0], length[1]
		xs, sums, dot := anyBits[T](r, n), []T{gpu.Convert[T](0)}, 0
		for i, sum := 0, 0; i < n; i++ {
			if i < count {
				v := r.rand.IntN(3)
				xs[i], sum, dot = gpu.Convert[T](v), sum+v, dot+v*v
				sums = append(sums, gpu.Convert[T](sum))
			} else if classOf[T]().isFloat() {
				xs[i] = gpu.Convert[T](math.NaN())
			}
		}
		q, x, one, index := kiln.UpTo(r.dev, upload(r, []int{count})), upload(r, xs), alloc[T](r, 1), alloc[int](r, 1)
		r.must(Sum(q, one, x))
		same(r, "Sum", one, sums[count:])
		r.must(Dot(q, one, x, x))
		same(r, "Dot", one, []T{gpu.Convert[T](dot)})
		if count > 0 {
			r.must(Max(q, one, x))
			same(r, "Max", one, []T{slices.MaxFunc(xs[:count], compare)})
			r.must(ArgMin(q, index, x))
			same(r, "ArgMin", index, []int{slices.Index(xs, slices.MinFunc(xs[:count], compare))})
		}
		dst := alloc[T](r, n)
		rest := download(r, dst)
		r.must(InclusiveScan(q, dst, x))
		same(r, "InclusiveScan", dst, slices.Concat(sums[1:], rest[count:]))
		dst = alloc[T](r, n)
		r.must(Compact(q, dst, index, x, alloc[bool](r, n)))
		same(r, "Compact", dst, slices.Concat(xs[:count], rest[count:]))

		// The greatest key must stay ahead of what lies past the count.
		order := tabulate(n, func(i int) int { return i })
		if count > 0 {
			xs[0] = lastInOrder[T]()
		}
		keys, places := upload(r, xs), upload(r, order)
		slices.SortStableFunc(order[:count], func(a, b int) int { return compare(xs[a], xs[b]) })
		r.must(SortPairs(q, keys, places))
		same(r, "SortPairs' keys", keys, tabulate(n, func(i int) T { return xs[order[i]] }))
		same(r, "SortPairs' values", places, order)
	}
}

func TestLastInOrder(t *testing.T) {
	got := []any{lastInOrder[int8](), lastInOrder[uint16](), lastInOrder[int64](), lastInOrder[uint64](), lastInOrder[float64](),
		lastInOrder[gpu.BFloat16]().Bits(), lastInOrder[gpu.Float8E5M2]().Bits(), lastInOrder[gpu.Float8E4M3]().Bits()}
	want := []any{int8(math.MaxInt8), uint16(math.MaxUint16), int64(math.MaxInt64), uint64(math.MaxUint64), math.Inf(1),
		uint16(0x7f80), uint8(0x7c), uint8(0x7e)}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBadCounts(t *testing.T) {
	onEach(t, func(r rig) {
		x := alloc[float32](r, 4)
		upTo := func(counts ...int) kiln.Queue { return kiln.UpTo(r.dev, upload(r, counts)) }
		for words, call := range map[string]func(result *kiln.Buffer[float32]) error{
			"the count is 5, and the input allows 0 to 4": func(result *kiln.Buffer[float32]) error { return Sum(upTo(5), result, x) },
			"the count is -1":                          func(result *kiln.Buffer[float32]) error { return Sum(upTo(-1), result, x) },
			"the count is 0, and an element is needed": func(result *kiln.Buffer[float32]) error { return Min(upTo(0), result, x) },
			"count has length 2, and needs 1":          func(result *kiln.Buffer[float32]) error { return Sum(upTo(1, 1), result, x) },
			"count has length 0, and needs 1":          func(result *kiln.Buffer[float32]) error { return Sum(kiln.UpTo(r.dev, nil), result, x) },
			"the queue that UpTo returns":              func(result *kiln.Buffer[float32]) error { return Softmax(upTo(1), result, result, 1) },
		} {
			result, err := kiln.Alloc[float32](r.dev, 1)
			r.must(err)
			if err := cmp.Or(call(result), r.dev.Sync(t.Context())); err == nil || !strings.Contains(err.Error(), words) {
				r.Errorf("got %v, want %q", err, words)
			}
		}
	})
}
