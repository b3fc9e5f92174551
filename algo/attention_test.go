package algo

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/lesser"
)

type attentionCase struct {
	heads, keyHeads, queries, keys, dim, valueDim int
	AttentionOptions
}

// attentionError bounds that of a result, for values below 1. Rounding touches the weights and the
// result, and in float32 that of the scores shows too.
func attentionError[T Real]() float64 { return max(2*roundoff[T](), 2e-5) }

// checkAttention gives the sequences these lengths, if there are any. All that lies past them is NaN.
func checkAttention[T Real](r rig, p attentionCase, lengths ...int) {
	r.Helper()
	q, out := randomMatrix[T](r, p.heads, p.queries, p.dim, 0, false), randomMatrix[T](r, p.heads, p.queries, p.valueDim, 8, false)
	k, v := randomMatrix[T](r, p.keyHeads, p.keys, p.dim, 8, false), randomMatrix[T](r, p.keyHeads, p.keys, p.valueDim, 0, p.keys == 37)
	length := func(int) int { return p.keys }
	if lengths != nil {
		p.Lengths, length = upload(r, lengths), func(keyHead int) int { return lengths[keyHead*len(lengths)/p.keyHeads] }
	}
	skew := r.skew(p.keys)
	r.must(Attention(r.dev, out.Matrix, q.Matrix, cache(r, k, skew, length), cache(r, v, skew, length), p.AttentionOptions))
	scale := float64(p.Scale)
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(p.dim))
	}
	out.expectRows(r, 1+p.queries*p.keys>>16, func(head, row int) ([]float64, []float64) {
		shared := head * p.keyHeads / p.heads
		seen, sums := length(shared), make([]float64, p.valueDim)
		if p.Causal {
			seen += row + 1 - p.queries
		}
		if seen <= 0 {
			return sums, sums
		}
		scores := tabulate(seen, func(key int) (score float64) {
			for d := range p.dim {
				score += scale * q.at(head, row, d) * k.at(shared, key, d)
			}
			return score
		})
		total, peak := 0.0, slices.Max(scores)
		for key, score := range scores {
			weight := math.Exp(score - peak)
			total += weight
			valueRow := v.host[v.layout().at(shared, key, 0):]
			for d := range sums {
				sums[d] += weight * valueRow[d*v.ColStride]
			}
		}
		return tabulate(p.valueDim, func(d int) float64 { return sums[d] / total }), slices.Repeat([]float64{attentionError[T]()}, p.valueDim)
	})
}

// cache returns a copy of m that starts skew elements into its buffer, with NaN past each head's length.
func cache[T Real](r rig, m twin[T], skew int, length func(head int) int) Matrix[T] {
	host := slices.Clone(m.host)
	for head := range m.count() {
		for i := length(head) * m.Cols; i < m.Rows*m.Cols; i++ {
			host[m.layout().at(head, i/m.Cols, i%m.Cols)] = math.NaN()
		}
	}
	r.skew = func(int) int { return skew }
	m.Data = upload(r, reals[T](len(host), func(i int) float64 { return host[i] }))
	return m.Matrix
}

// checkEachAttention tries the types that the device has time for.
func checkEachAttention(r rig, p attentionCase, lengths ...int) {
	r.Helper()
	checkAttention[gpu.Float16](r, p, lengths...)
	if r.fast {
		checkAttention[gpu.BFloat16](r, p, lengths...)
		checkAttention[float32](r, p, lengths...)
	}
}

var causalAttention = AttentionOptions{Causal: true}

func TestAttention(t *testing.T) {
	lesser.List(t)
	causal, sharp, plain := causalAttention, AttentionOptions{Scale: 20}, AttentionOptions{}
	onEach(t, func(r rig) {
		cases := []attentionCase{
			{1, 1, 1, 1, 1, 1, causal}, {4, 2, 5, 37, 13, 7, causal}, {1, 1, 67, 67, 64, 64, causal},
			{2, 1, 3, 48, 128, 128, plain}, {1, 1, 33, 131, 40, 72, sharp},
			{6, 2, 1, 130, 24, 64, causal}, {1, 1, 1, 258, 64, 40, sharp}, {7, 1, 130, 130, 8, 8, causal},
		}
		if r.fast {
			cases = append(cases, attentionCase{1, 1, 17, 34, 256, 136, causal}, attentionCase{1, 1, 1, 33, 256, 256, plain})
		}
		if isGPU(r.dev.Info()) {
			cases = append(cases, attentionCase{2, 2, 4097, 4097, 64, 64, causal}, attentionCase{1, 1, 300, 4097, 128, 128, sharp},
				attentionCase{2, 1, 521, 614, 128, 128, causal}, attentionCase{3, 1, 300, 1500, 256, 256, causal},
				attentionCase{16, 2, 1, 5000, 128, 128, plain}, attentionCase{4, 4, 3, 40000, 80, 80, causal},
				attentionCase{71, 1, 1500, 1500, 8, 8, causal}, attentionCase{32, 2, 1, 3000, 64, 64, plain}, attentionCase{2, 2, 1, 9000, 128, 128, plain})
		}
		for _, p := range cases {
			checkEachAttention(r, p)
		}
	})
}

func TestAttentionWithLengths(t *testing.T) {
	onEach(t, func(r rig) {
		lengths := []int{0, 1, 15, 16, 17, 63, 64, 65}
		if isGPU(r.dev.Info()) {
			lengths = append(lengths, 31, 32, 33, 127, 128, 129, 1023, 1024, 1025, 2000)
		}
		n, room := len(lengths), slices.Max(lengths)+1
		checkEachAttention(r, attentionCase{2 * n, n, 1, room, 64, 64, causalAttention}, lengths...)
		checkEachAttention(r, attentionCase{n, n, 18, room, 8, 16, causalAttention}, lengths...)
		for _, length := range []int{0, 1, room - 2, room} {
			checkEachAttention(r, attentionCase{2, 2, 1, room, 32, 32, AttentionOptions{}}, length)
			checkEachAttention(r, attentionCase{1, 1, 17, room, 9, 9, AttentionOptions{}}, length)
		}
		checkEachAttention(r, attentionCase{1, 1, 1, 0, 8, 8, AttentionOptions{}}, 0)
	})
}

func TestAttentionRefusesLengths(t *testing.T) {
	onEach(t, func(r rig) {
		cache := RowMajor(alloc[gpu.Float16](r, 3*4*8), 4, 8)
		query := RowMajor(cache.Data.Slice(0, 3*8), 1, 8)
		attend := func(lengths ...int) error {
			out, err := kiln.Alloc[gpu.Float16](r.dev, 3*8)
			r.must(err)
			defer out.Close()
			err = Attention(r.dev, RowMajor(out, 1, 8), query, cache, cache, AttentionOptions{Lengths: upload(r, lengths)})
			return errors.Join(err, r.dev.Sync(context.Background()))
		}
		if err := attend(1, 2); err == nil || !strings.Contains(err.Error(), "3 heads of keys do not make 2 sequences") {
			r.Errorf("two lengths for three heads gave %v", err)
		}
		for _, length := range []int{-1, 5, 1 << 32} {
			if _, ok := errors.AsType[*kiln.Fault](attend(4, length, 0)); !ok {
				r.Errorf("the length %d gave no fault", length)
			}
		}
	})
}
