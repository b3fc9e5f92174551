package algo

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// An extremeRow gives the elements of a row that strains float32.
type extremeRow struct {
	name string
	at   func(r rig, col int) float64
}

func level(x float64) extremeRow {
	return extremeRow{fmt.Sprint("all ", x), func(rig, int) float64 { return x }}
}

func spread(mean, width float64) extremeRow {
	return extremeRow{fmt.Sprint(mean, " give or take ", width), func(r rig, _ int) float64 { return mean + width*(2*r.rand.Float64()-1) }}
}

// but changes one column.
func (e extremeRow) but(col int, x float64) extremeRow {
	return extremeRow{fmt.Sprint(e.name, ", but ", x, " at ", col), func(r rig, i int) float64 {
		if i == col {
			return x
		}
		return e.at(r, i)
	}}
}

var (
	inf, nan    = math.Inf(1), math.NaN()
	extremeRows = []extremeRow{
		level(0), level(0.1), level(12345.678), level(1e6 + 0.1), level(-1e10), level(1e-30), level(math.MaxFloat32), level(-math.MaxFloat32),
		level(inf), level(-inf), level(-inf).but(2, -1e38), level(1e7).but(1, 1e7+1), level(0).but(0, 1e6), level(-3e38).but(2, 3e38),
		spread(1e6, 0.2), spread(1e30, 1e24), spread(0, 1e18), spread(0, 1e25), spread(0, 3e38), spread(0, 6e4), spread(0, 1e-12), spread(0, 1e-30),
		spread(0, 1).but(0, 1e5), spread(0, 1).but(0, nan), spread(0, 1).but(1, inf), spread(0, 1).but(0, -inf),
	}
)

// eachExtremeRow compares a function by rows with its float64 reference, in place and not, on rows of each class.
func eachExtremeRow[T Real](r rig, tolerance, floor float64, run func(dst, src *kiln.Buffer[T], cols int) error, plain func(xs []T, cols int) []float64) {
	lengths := []int{3, 100, 768, heldRow + 701, 2*heldRow + 8, r.splitRow(), r.splitRow() + 7}
	if !r.fast {
		lengths = []int{3, shortRow + 8, heldRow + 70, r.splitRow()}
	}
	for _, cols := range lengths {
		xs := reals[T](len(extremeRows)*cols, func(i int) float64 { return extremeRows[i/cols].at(r, i%cols) })
		src, want := upload(r, xs), plain(xs, cols)
		for _, dst := range []*kiln.Buffer[T]{alloc[T](r, len(xs)), src} {
			r.must(run(dst, src, cols))
			got := asFloat64(download(r, dst))
			for i, row := range extremeRows {
				near(r, fmt.Sprintf("%T, %s", xs[0], row.name), got[i*cols:][:cols], want[i*cols:][:cols], tolerance, floor)
			}
		}
	}
}

func extremeLayerNorm[T Real](r rig, tolerance float64) {
	for _, epsilon := range []float32{1e-5, 1e-37, 0} {
		eachExtremeRow(r, tolerance, 1,
			func(dst, src *kiln.Buffer[T], cols int) error {
				return LayerNorm(r.dev, dst, src, nil, nil, cols, epsilon)
			},
			func(xs []T, cols int) []float64 { return plainLayerNorm(xs, cols, float64(epsilon)) })
		eachExtremeRow(r, tolerance, 1e-4,
			func(dst, src *kiln.Buffer[T], cols int) error { return RMSNorm(r.dev, dst, src, nil, cols, epsilon) },
			func(xs []T, cols int) []float64 { return plainRMSNorm(xs, cols, float64(epsilon)) })
	}
}

func TestExtremeLayerNorm(t *testing.T) {
	onEach(t, func(r rig) {
		extremeLayerNorm[float32](r, 5e-5)
		if r.fast {
			extremeLayerNorm[gpu.Float16](r, 1e-3)
			extremeLayerNorm[gpu.BFloat16](r, 8e-3)
		}
		x, weight, bias := upload(r, []float32{-3e38, 3e38, 1e10, 1e10}), upload(r, []float32{2, 3}), upload(r, []float32{10, 20})
		r.must(LayerNorm(r.dev, x, x, weight, bias, 2, 1e-5))
		same(r, "with weights", x, []float32{8, 23, 10, 20})
	})
}

func extremeSoftmax[T Real](r rig, tolerance, floor float64) {
	eachExtremeRow(r, tolerance, floor, func(dst, src *kiln.Buffer[T], cols int) error { return Softmax(r.dev, dst, src, cols) }, plainSoftmax[T])
}

func TestExtremeSoftmax(t *testing.T) {
	onEach(t, func(r rig) {
		extremeSoftmax[float32](r, 3e-5, 1e-30)
		if r.fast {
			extremeSoftmax[gpu.Float16](r, 1e-3, 1e-4)
			extremeSoftmax[gpu.BFloat16](r, 8e-3, 1e-30)
		}
	})
}

// An extremeAttention has queries and keys of small whole numbers times size, so that their scores are exact.
type extremeAttention struct {
	query, key float64 // the sizes
	value      extremeRow
	lastKey    float64 // if not zero, every element of the last key
	AttentionOptions
}

// checkExtremeAttention has the last few tokens ask.
func checkExtremeAttention[T Real](r rig, asking, tokens, dim int, c extremeAttention) {
	whole := func(size float64) []T {
		return reals[T](tokens*dim, func(int) float64 { return size * float64(1+r.rand.IntN(2)) })
	}
	qs, ks := whole(c.query), whole(c.key)
	if c.lastKey != 0 {
		copy(ks[(tokens-1)*dim:], reals[T](dim, func(int) float64 { return c.lastKey }))
	}
	vs := reals[T](tokens*dim, func(i int) float64 { return c.value.at(r, len(qs)-1-i) })
	matrix := func(xs []T) Matrix[T] { return RowMajor(upload(r, xs), len(xs)/dim, dim) }
	out, silent := RowMajor(alloc[T](r, asking*dim), asking, dim), tokens-asking
	r.must(Attention(r.dev, out, matrix(qs[silent*dim:]), matrix(ks), matrix(vs), c.AttentionOptions))

	q, k, v, got := asFloat64(qs), asFloat64(ks), asFloat64(vs), asFloat64(download(r, out.Data))
	for row := silent; row < tokens; row++ {
		seen := tokens
		if c.Causal {
			seen = row + 1
		}
		scores := tabulate(seen, func(key int) (score float64) {
			for d := range dim {
				score += q[row*dim+d] * k[key*dim+d]
			}
			return score
		})
		want, total, peak := make([]float64, dim), 0.0, slices.Max(scores)
		for key, score := range scores {
			weight := math.Exp((score - peak) * float64(c.Scale))
			total += weight
			for d := range want {
				want[d] += weight * v[key*dim+d]
			}
		}
		for d := range want {
			want[d] /= total
		}
		near(r, fmt.Sprintf("%T, %+v, row %d", qs[0], c, row), got[(row-silent)*dim:][:dim], want, 2*attentionError[T](), math.Abs(v[0])+1)
	}
}

func TestExtremeAttention(t *testing.T) {
	plain, causal, noise := AttentionOptions{Scale: 0.3}, AttentionOptions{Scale: 0.3, Causal: true}, spread(0, 1)
	cases := []extremeAttention{
		{0, 0, noise, 0, causal}, {0x1p-20, 0x1p-20, noise, 0, plain}, {64, 64, noise, 0, causal}, {256, -256, noise, 0, plain},
		{4096, 4096, noise, 0, plain}, {0x1p14, -0x1p14, noise, 0, causal}, {0, 0, level(65504), 0, plain},
		{1, 1, noise, 0, AttentionOptions{Scale: math.MaxFloat32}}, {1, 1, noise, 0, AttentionOptions{Scale: 1e-37}},
		// The last token is hidden from all rows but its own.
		{1, 1, noise.but(3, inf), 0, causal}, {1, 1, noise.but(0, nan), nan, causal}, {1, 1, noise, inf, causal}, {1, 1, noise, -inf, plain},
	}
	pastFloat16 := []extremeAttention{
		{0x1p40, 0x1p40, noise, 0, plain}, {0x1p100, 0x1p100, noise, 0, causal}, {0x1p100, -0x1p100, noise, 0, plain},
		{0x1p100, 0x1p-100, noise, 0, plain}, {0x1p62, 0x1p62, noise, 0, AttentionOptions{Scale: 0x1p-126}}, {0, 0, level(3e38), 0, causal},
	}
	onEach(t, func(r rig) {
		shapes := [][3]int{{19, 19, 8}, {2, 19, 8}}
		if isGPU(r.dev.Info()) {
			shapes = append(shapes, [3]int{300, 300, 64}, [3]int{300, 300, 128}, [3]int{20, 1100, 256}, [3]int{1, 700, 128})
		}
		for _, shape := range shapes {
			for _, c := range cases {
				checkExtremeAttention[gpu.Float16](r, shape[0], shape[1], shape[2], c)
			}
			if !r.brief() {
				for _, c := range slices.Concat(cases, pastFloat16) {
					checkExtremeAttention[gpu.BFloat16](r, shape[0], shape[1], shape[2], c)
					if r.fast {
						checkExtremeAttention[float32](r, shape[0], shape[1], shape[2], c)
					}
				}
			}
		}
		// More keys than one round of the float64 kernel takes, and more rows than one of its groups.
		checkExtremeAttention[gpu.Float16](r, attendThreads+3, attendThreads+3, 2, extremeAttention{0x1p14, 0x1p14, noise, 0, causal})
		// More columns than it has threads.
		checkExtremeAttention[gpu.Float16](r, 1, 3, maxHead, extremeAttention{0x1p14, 0x1p14, noise, 0, causal})
	})
}

func checkBins[T gpu.Number](r rig, xs []T, lo, width T, want ...int) {
	r.Helper()
	counts := alloc[int](r, len(want))
	r.must(Histogram(r.dev, counts, upload(r, xs), lo, width))
	same(r, fmt.Sprint("bins of ", width, " from ", lo), counts, want)
}

func extremeFloatBins[T float32 | float64](r rig, most, least T) {
	xs := []T{-most, -most / 3, 0, most / 3 * 2, most, T(inf), T(-inf), T(nan)}
	checkBins(r, xs, -most, most, 2, 2, 1, 0)
	checkBins(r, xs, -most, most/2, 1, 1, 1, 1, 1)
	checkBins(r, xs, -most, T(inf), 5, 0)
	checkBins(r, xs, -most, 2, 1, 0)
	checkBins(r, xs, -most, least, 1, 0)
	checkBins(r, xs, most, least, 1, 0)
	checkBins(r, xs, T(-inf), most, 0, 0)
	checkBins(r, []T{0, least, 2 * least, 3 * least, 1}, 0, 2*least, 2, 2, 0)
}

func TestExtremeHistogram(t *testing.T) {
	onEach(t, func(r rig) {
		extremeFloatBins[float32](r, math.MaxFloat32, 0x1p-126)
		extremeFloatBins[float64](r, math.MaxFloat64, 0x1p-1022)
		checkBins(r, []int{math.MinInt, -2, -1, math.MaxInt - 2, math.MaxInt}, math.MinInt, math.MaxInt, 2, 2, 1)
		checkBins(r, []uint64{0, math.MaxUint64 - 1, math.MaxUint64}, 0, math.MaxUint64, 2, 1)
		checkBins(r, []uint64{0, 1 << 63, math.MaxUint64}, 0, 1, 1, 0)
		checkBins(r, []int8{-128, -2, -1, 126, 127}, -128, 127, 2, 1, 2)
	})
}

// Each row here has one sign, or an infinity or NaN that settles its sum, so the order of adding hardly matters.
func TestExtremeSums(t *testing.T) {
	onEach(t, func(r rig) {
		const n = 2*reduceTile + 77
		total, ones := alloc[float32](r, 1), upload(r, slices.Repeat([]float32{1}, n))
		rounded := func(x float64) float64 { return float64(float32(x)) }
		for _, row := range []extremeRow{level(0.1), level(1e-30), level(1e34), level(-3e38), spread(1e6, 1), level(1).but(0, 1e30), level(1).but(99, -inf), level(1).but(5000, nan)} {
			xs, sum := reals[float32](n, func(i int) float64 { return row.at(r, i) }), 0.0
			sums := tabulate(n, func(i int) float64 {
				sum += float64(xs[i])
				return rounded(sum)
			})
			x, dst := upload(r, xs), alloc[float32](r, n)
			check := func(what string, err error, b *kiln.Buffer[float32], want []float64) {
				r.must(err)
				near(r, what+" of "+row.name, asFloat64(download(r, b)), want, 1e-4, 0)
			}
			check("Sum", Sum(r.dev, total, x), total, sums[n-1:])
			check("Dot", Dot(r.dev, total, x, ones), total, sums[n-1:])
			check("MatMul", MatMul(r.dev, RowMajor(total, 1, 1), RowMajor(x, 1, n), RowMajor(ones, n, 1)), total, sums[n-1:])
			check("InclusiveScan", InclusiveScan(r.dev, dst, x), dst, sums)
			check("ExclusiveScan", ExclusiveScan(r.dev, dst, x), dst, append([]float64{0}, sums[:n-1]...))
		}
	})
}

// An infinity must spoil only its own row or column, although tiles are padded with zeros and lie side by side.
func TestExtremeMatMul(t *testing.T) {
	onEach(t, func(r rig) {
		const side, depth = 5, 13
		as, bs := reals[gpu.Float16](side*depth, func(int) float64 { return 60000 }), reals[gpu.Float16](depth*side, func(int) float64 { return 0x1p-24 })
		as[2*depth-1], bs[depth*side-1] = gpu.Convert[gpu.Float16](inf), gpu.Convert[gpu.Float16](nan)
		c, a, b := alloc[gpu.Float16](r, side*side), asFloat64(as), asFloat64(bs)
		r.must(MatMul(r.dev, RowMajor(c, side, side), RowMajor(upload(r, as), side, depth), RowMajor(upload(r, bs), depth, side)))
		near(r, "MatMul", asFloat64(download(r, c)), tabulate(side*side, func(i int) (sum float64) {
			for k := range depth {
				sum += a[i/side*depth+k] * b[k*side+i%side]
			}
			return sum
		}), 1e-3, 0)
	})
}
