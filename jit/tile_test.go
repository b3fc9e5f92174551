package jit_test

import (
	"fmt"
	"log"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

// This kernel multiplies a matrix of 2 by 3 by its transpose, and takes from each element its column.
func Example_tiles() {
	b := ir.NewGroupKernel("gram", 32, 1, 1)
	in, out := b.Input("a", ir.F32), b.Output("out", ir.F32)
	n := func(x int64) *ir.Value { return b.Int(ir.I64, x) }
	a, sum := b.Tile(ir.F32, 4, 4), b.Tile(ir.F32, 4, 4)
	b.MoveTile(ir.OpTileLoad, a, in, n(0), n(2), n(3), n(3), n(1))
	b.Op(ir.OpTileClear, sum)
	b.Op(ir.OpTileMulAdd, sum, a, b.Op(ir.OpTileTranspose, a))
	b.MapTile(sum, func(_, col *ir.Value) *ir.Value { return b.Sub(b.Op(ir.OpTileElement, sum), b.Convert(ir.F32, col)) })
	b.MoveTile(ir.OpTileStore, sum, out, n(0), n(2), n(2), n(2), n(1))
	source, err := b.Finish()
	if err != nil {
		log.Fatal(err)
	}
	kernel, err := jit.Compile(source)
	if err != nil {
		log.Fatal(err)
	}

	dev, err := kiln.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()
	data, err := kiln.Upload(dev, []float32{1, 2, 3, 4, 5, 6, 0, 0, 0, 0})
	if err != nil {
		log.Fatal(err)
	}
	if err := kernel.Launch(dev, []int{1}, data.Slice(0, 6), data.Slice(6, 10)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(data.Slice(6, 10).Download())
	// Output: [14 31 32 76] <nil>
}
