package main

import (
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/kilntest"
)

func TestSummaries(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		sizes := []int{0, 1, 255, 256, 257, 5000}
		if dev.Info().Driver != "cpu" {
			sizes = append(sizes, 3*groupSize*maxGroups+7)
		}
		for _, n := range sizes {
			// Small whole numbers have the same sum in any order.
			numbers, want := make([]float32, n), Summary{Count: n}
			for i := range numbers {
				numbers[i] = float32(i*i%13 + 1 + 40*(i/(n-n/300)) + i%3)
				want.Sum += numbers[i]
			}
			if n > 0 {
				want.Min, want.Max = slices.Min(numbers), slices.Max(numbers)
			}
			got, err := summarize(dev, kilntest.Upload(t, dev, numbers))
			if err != nil {
				t.Fatal(err)
			}
			kilntest.Equal(t, []Summary{got}, []Summary{want})
		}
	})
}
