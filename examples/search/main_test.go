package main

import (
	"cmp"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/kilntest"
)

func TestSearchAgreesWithSorting(t *testing.T) {
	const n, dim, queries, k = 331, 40, 3, 4
	p := invent(n, dim, queries, k)
	var want []int
	for q := range queries {
		order, scores := make([]int, n), make([]float64, n)
		for i := range order {
			order[i] = i
			for d := range dim {
				scores[i] += float64(p.queries[q*dim+d].Float32()) * float64(p.embeddings[i*dim+d].Float32())
			}
		}
		slices.SortFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
		want = append(want, order[:k]...)
	}
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		got, _, err := p.search(dev)
		if err != nil {
			t.Fatal(err)
		}
		kilntest.Equal(t, got, want)
	})
}
