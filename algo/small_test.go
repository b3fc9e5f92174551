package algo

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/gokiln/kiln/gpu"
)

func TestSmallTypes(t *testing.T) {
	onEach(t, func(r rig) {
		testSmall[int8](r, 8)
		testSmall[gpu.Float16](r, 11)
		if r.fast {
			testSmall[uint8](r, 8)
			testSmall[int16](r, 16)
			testSmall[uint16](r, 16)
			testSmall[gpu.BFloat16](r, 8)
			testSmall[gpu.Float8E4M3](r, 4)
			testSmall[gpu.Float8E5M2](r, 3)
		}
	})
}

// testSmall compares with float64, which holds every small number. digits is the bits that T has room for.
func testSmall[T gpu.Scalar](r rig, digits int) {
	value := gpu.Convert[float64, T]
	compare := func(a, b T) int { return cmp.Compare(value(a), value(b)) }
	isFloat := value(gpu.Convert[T](0.5)) != 0
	narrow := func(sum int) T { return gpu.Convert[T](sum) } // wraps an integer, and rounds a float
	lengths := []int{0, 1, 15, 16, 17, 300}
	if r.fast {
		lengths = append(lengths, 20001)
	}
	for _, n := range lengths {
		// Whole numbers have exact sums in float32. Those of floats are kept small, so that they fit T.
		xs := anyBits[T](r, n)
		if isFloat {
			xs = tabulate(n, func(i int) T { return narrow((i%2*2 - 1) * r.rand.IntN(2)) })
		}
		ys := tabulate(n, func(i int) T { return narrow(i / 2 % 3) })
		sums, dot := []T{narrow(0)}, 0
		for i, sum := 0, 0; i < n; i++ {
			sum, dot = sum+int(value(xs[i])), dot+int(value(xs[i])*value(ys[i]))
			sums = append(sums, narrow(sum))
		}
		x, one, all := upload(r, xs), alloc[T](r, 1), alloc[T](r, n)
		r.must(Sum(r.dev, one, x))
		same(r, "Sum", one, sums[n:])
		r.must(Dot(r.dev, one, x, upload(r, ys)))
		if got := download(r, one)[0]; value(got) != value(narrow(dot)) {
			r.Fatalf("Dot: %T is %v, want %v", got, got, narrow(dot))
		}
		r.must(InclusiveScan(r.dev, all, x))
		same(r, "InclusiveScan", all, sums[1:])
		r.must(ExclusiveScan(r.dev, x, x))
		same(r, "ExclusiveScan", x, sums[:n])

		r.must(Random(r.dev, all, 7))
		same(r, "Random", all, tabulate(n, func(i int) T {
			leading := RandomAt(7, i) >> (64 - digits)
			if isFloat {
				return gpu.Convert[T](math.Ldexp(float64(leading), -digits))
			}
			return gpu.Convert[T](leading)
		}))

		// Any bits have every NaN, both zeros and the denormals among them.
		xs = anyBits[T](r, n)
		order := tabulate(n, func(i int) int { return i })
		keys, places := upload(r, xs), upload(r, order)
		slices.SortStableFunc(order, func(a, b int) int { return compare(xs[a], xs[b]) })
		if r.brief() {
			continue
		}
		r.must(SortPairs(r.dev, keys, places))
		same(r, "SortPairs", keys, tabulate(n, func(i int) T { return xs[order[i]] }))
		same(r, "SortPairs' values", places, order)

		counts, want := alloc[int](r, 5), make([]int, 5)
		for _, v := range xs {
			if bin := float64(float32(value(v)-1)) / 2; bin >= 0 && bin < 5 {
				want[int(bin)]++
			}
		}
		r.must(Histogram(r.dev, counts, upload(r, xs), narrow(1), narrow(2)))
		same(r, "Histogram", counts, want)

		xs = slices.DeleteFunc(xs, func(v T) bool { return math.IsNaN(value(v)) || value(v) == 0 })
		if len(xs) == 0 {
			continue
		}
		x, index := upload(r, xs), alloc[int](r, 1)
		r.must(Min(r.dev, one, x))
		same(r, "Min", one, []T{slices.MinFunc(xs, compare)})
		r.must(ArgMax(r.dev, index, x))
		same(r, "ArgMax", index, []int{slices.Index(xs, slices.MaxFunc(xs, compare))})
		best := alloc[T](r, min(3, len(xs)))
		r.must(TopK(r.dev, best, nil, x, len(xs), best.Len()))
		slices.SortFunc(xs, func(a, b T) int { return compare(b, a) })
		same(r, "TopK", best, xs[:best.Len()])
	}
}

func TestNormalRoundsToSmallFloats(t *testing.T) {
	onEach(t, func(r rig) {
		wide, small := alloc[float32](r, 101), alloc[gpu.BFloat16](r, 101)
		r.must(cmp.Or(Normal(r.dev, wide, 3), Normal(r.dev, small, 3)))
		want := download(r, wide)
		same(r, "Normal", small, tabulate(len(want), func(i int) gpu.BFloat16 { return gpu.NewBFloat16(want[i]) }))
	})
}

func TestSmallFloatSumsOverflowToNaN(t *testing.T) {
	onEach(t, func(r rig) {
		inf, total := gpu.NewFloat16(float32(math.Inf(1))), alloc[gpu.Float16](r, 1)
		r.must(Sum(r.dev, total, upload(r, []gpu.Float16{inf, inf.Neg()})))
		if got := download(r, total)[0]; !got.IsNaN() {
			r.Errorf("the sum of both infinities is %v", got)
		}
	})
}
