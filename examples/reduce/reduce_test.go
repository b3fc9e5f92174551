package main

import (
	"slices"
	"testing"

	"github.com/gokiln/kiln"
)

func TestSummaries(t *testing.T) {
	for _, info := range kiln.Devices() {
		t.Run(info.Name, func(t *testing.T) {
			dev, err := kiln.OpenDevice(info.Name)
			if err != nil {
				t.Fatal(err)
			}
			defer dev.Close()
			sizes := []int{0, 1, 255, 256, 257, 5000}
			if info.Driver != "cpu" {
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
				xs, err := kiln.Upload(dev, numbers)
				if err != nil {
					t.Fatal(err)
				}
				defer xs.Close()
				if got, err := summarize(dev, xs); got != want || err != nil {
					t.Errorf("got %v, want %v: %v", got, want, err)
				}
			}
		})
	}
}
