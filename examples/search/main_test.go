package main

import (
	"cmp"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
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
	for _, info := range kiln.Devices() {
		dev, err := kiln.OpenDevice(info.Name)
		if err != nil {
			t.Fatal(err)
		}
		defer dev.Close()
		if got, _, err := p.search(dev); err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: got %v and %v, want %v", info, got, err, want)
		}
	}
}
