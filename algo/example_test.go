package algo_test

import (
	"fmt"
	"log"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func ExampleSum() {
	dev := must(kiln.Open())
	defer dev.Close()
	xs := must(kiln.Upload(dev, []float32{1, 2, 3.5}))
	defer xs.Close()
	total := must(kiln.Alloc[float32](dev, 1))
	defer total.Close()

	if err := algo.Sum(dev, total, xs); err != nil { // returns at once
		log.Fatal(err)
	}
	fmt.Println(must(total.At(0))) // waits
	// Output: 6.5
}

func ExampleCompact() {
	dev := must(kiln.Open())
	defer dev.Close()
	xs := must(kiln.Upload(dev, []int32{10, 20, 30, 40}))
	defer xs.Close()
	keep := must(kiln.Upload(dev, []bool{false, true, false, true}))
	defer keep.Close()
	kept, count := must(kiln.Alloc[int32](dev, xs.Len())), must(kiln.Alloc[int](dev, 1))
	defer kept.Close()
	defer count.Close()

	if err := algo.Compact(dev, kept, count, xs, keep); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(kept.Slice(0, must(count.At(0))).Download()))
	// Output: [20 40]
}

func ExampleSortPairs() {
	dev := must(kiln.Open())
	defer dev.Close()
	depths := must(kiln.Upload(dev, []float32{2.5, -1, 2.5, 0}))
	defer depths.Close()
	ids := must(kiln.Upload(dev, []uint32{0, 1, 2, 3}))
	defer ids.Close()

	if err := algo.SortPairs(dev, depths, ids); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(depths.Download()), must(ids.Download()))
	// Output: [-1 0 2.5 2.5] [1 3 0 2]
}

// The two likeliest classes for each row of scores.
func ExampleTopK() {
	dev := must(kiln.Open())
	defer dev.Close()
	const rows, cols, k = 2, 4, 2
	scores := must(kiln.Upload(dev, []float32{
		1, 3, 2, 0,
		5, 1, 1, 4,
	}))
	defer scores.Close()
	chances, classes := must(kiln.Alloc[float32](dev, rows*k)), must(kiln.Alloc[int](dev, rows*k))
	defer chances.Close()
	defer classes.Close()

	if err := algo.Softmax(dev, scores, scores, cols); err != nil {
		log.Fatal(err)
	}
	if err := algo.TopK(dev, chances, classes, scores, cols, k); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f %d\n", must(chances.Download()), must(classes.Download()))
	// Output: [0.64 0.24 0.71 0.26] [1 2 0 3]
}
