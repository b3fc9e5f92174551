package gpu_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

const side = 16

// layer sets c to a*b, with zeros in place of negative sums. All are n by n, and a group computes one tile.
//
//kiln:kernel group=64
func layer(t gpu.Thread, c, a, b []float32, n int) {
	row, col := t.Group().Y*side, t.Group().X*side
	as := gpu.Across(t, gpu.RowMajor(a, n, n).From(row, 0), side, side)
	bs := gpu.Down(t, gpu.RowMajor(b, n, n).From(0, col), side, side)
	sum := gpu.NewTile[float32](t, side, side)
	for k := 0; k < n; k += side {
		gpu.MulAdd(sum, as.Next(), bs.Next())
	}
	gpu.Map(sum, sum, func(x float32) float32 { return max(x, 0) })
	sum.Store(gpu.RowMajor(c, n, n).From(row, col))
}

func ExampleTile() {
	dev, err := kiln.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()
	const n, tiles = 2, 1
	a, err1 := kiln.Upload(dev, []float32{1, 2, 3, 4})
	b, err2 := kiln.Upload(dev, []float32{5, -6, 7, 4})
	c, err3 := kiln.Alloc[float32](dev, n*n)
	if err := errors.Join(err1, err2, err3, launchLayer(dev, kiln.Groups(tiles, tiles), c, a, b, n)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Download())
	// Output: [19 2 43 0] <nil>
}
