package driver

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortShortIsStable(t *testing.T) {
	r, byTens := rand.New(rand.NewPCG(1, 2)), func(a, b int) int { return a/10 - b/10 }
	for n := range 50 {
		got := r.Perm(n)
		want := slices.SortedStableFunc(slices.Values(got), byTens)
		if SortShort(got, byTens); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
