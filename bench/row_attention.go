package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

// An attentionShape is one call. Its queries, keys and values follow each other in signal.
type attentionShape struct {
	Type                                string
	Heads, KeyHeads, Queries, Keys, Dim int
	Causal                              bool
	Drawn                               bool
}

func (s attentionShape) title() string {
	title := fmt.Sprintf("attention, %s, %d tokens, %d heads of %d", s.Type, s.Keys, s.Heads, s.Dim)
	if s.Queries == 1 {
		title = fmt.Sprintf("one query, %s, %d keys, %d heads of %d on %d", s.Type, s.Keys, s.Heads, s.Dim, s.KeyHeads)
	}
	if s.Causal {
		title = "causal " + title
	}
	if s.Drawn {
		title += ", drawn"
	}
	return title
}

func attentionShapes(random *rand.Rand) (list []attentionShape) {
	halves := []string{"float16", "bfloat16"}
	for _, element := range halves {
		for _, dim := range []int{64, 128} {
			list = append(list, attentionShape{element, 32, 32, 4096, 4096, dim, false, false}, attentionShape{element, 32, 32, 4096, 4096, dim, true, false})
		}
	}
	list = append(list,
		attentionShape{"bfloat16", 16, 16, 4096, 4096, 256, true, false}, attentionShape{"float32", 8, 8, 4096, 4096, 64, false, false},
		attentionShape{"float16", 32, 32, 1, 8192, 128, false, false}, attentionShape{"bfloat16", 32, 8, 1, 32768, 128, false, false},
		attentionShape{"bfloat16", 512, 64, 1, 4096, 128, false, false})
	for range 2 {
		tokens, heads := logUniform(random, 1024, 8192), logUniform(random, 16, 64)
		list = append(list, attentionShape{halves[random.IntN(2)], heads, heads, tokens, tokens, 64 << random.IntN(2), random.IntN(2) == 0, true})
		keys, keyHeads := logUniform(random, 8192, 32768), logUniform(random, 8, 32)
		list = append(list, attentionShape{halves[random.IntN(2)], keyHeads << random.IntN(4), keyHeads, 1, keys, 64 << random.IntN(2), false, true})
	}
	return list
}

// exact returns element i of the result.
func (s attentionShape) exact(i int) float64 {
	queries, keys := s.Heads*s.Queries*s.Dim, s.KeyHeads*s.Keys*s.Dim
	head, row := i/s.Dim/s.Queries, i/s.Dim%s.Queries
	first, seen := head*s.KeyHeads/s.Heads*s.Keys, s.Keys
	if s.Causal {
		seen += row + 1 - s.Queries
	}
	query := tabulate(s.Dim, func(d int) float64 { return signal(i/s.Dim*s.Dim + d) })
	var sum, total float64
	for key := first; key < first+seen; key++ {
		var score float64
		for d, x := range query {
			score += x * signal(queries+key*s.Dim+d)
		}
		weight := math.Exp(score / math.Sqrt(float64(s.Dim)))
		sum, total = sum+weight*signal(queries+keys+key*s.Dim+i%s.Dim), total+weight
	}
	return sum / total
}

// timeAttention allows each result an error of slack, and of 1 in 1024 besides.
func timeAttention[T algo.Real](t *trial, s attentionShape, size int, slack float64) error {
	if !isGPU(t.info) {
		if s.Dim > 128 && t.info.Software {
			return nil // lavapipe takes minutes to compile it
		}
		s.Heads, s.KeyHeads, s.Keys, s.Queries = 2*s.Heads/s.KeyHeads, 2, s.Keys/32, max(s.Queries/32, 1)
	}
	queries, keys := s.Heads*s.Queries*s.Dim, s.KeyHeads*s.Keys*s.Dim
	levels := tabulate(1024, func(i int) T { return gpu.Convert[T](float64(i-512) / 512) })
	all, err := sweepInput(t, queries+2*keys, func(i int) T { return levels[mix(i)%1024] })
	if err != nil {
		return err
	}
	scope := kiln.NewScope(t.dev)
	defer scope.Close()
	out, q := algo.RowMajor(kiln.Make[T](scope, queries), s.Queries, s.Dim), algo.RowMajor(all.Slice(0, queries), s.Queries, s.Dim)
	k, v := algo.RowMajor(all.Slice(queries, queries+keys), s.Keys, s.Dim), algo.RowMajor(all.Slice(queries+keys, all.Len()), s.Keys, s.Dim)

	l := line{key: s.title(), title: s.title(), work: 4 * float64(queries) * float64(s.Keys), unit: "GFLOP/s", suite: "attention"}
	switch {
	case s.Queries == 1:
		l.work, l.unit, l.suite = float64(2*keys*size), "GB/s", "attention of one query"
	case s.Causal:
		l.work /= 2
	}
	if size == 4 {
		l.suite = ""
	}
	return t.measure(l, func() error { return algo.Attention(t.dev, out, q, k, v, algo.AttentionOptions{Causal: s.Causal}) },
		func(int) error { return expectSamples(out.Data, slack, s.exact) })
}

func init() {
	registerSweep("attention", attentionShapes, func(t *trial, s attentionShape) error {
		switch s.Type {
		case "float16":
			return timeAttention[gpu.Float16](t, s, 2, 2e-4)
		case "bfloat16":
			slack := 2e-4
			if s.Causal || !isGPU(t.info) {
				slack = 3e-3 // a row that sees few keys is near 1, where bfloat16 is coarse
			}
			return timeAttention[gpu.BFloat16](t, s, 2, slack)
		}
		return timeAttention[float32](t, s, 4, 1e-5)
	})
}
