package gpu_test

import (
	"fmt"

	"github.com/gokiln/kiln/gpu"
)

// An element kernel is a plain function, so a loop can call it too.
func ExampleXY() {
	transpose := func(p, size gpu.XY, dst, src []int) { dst[p.X*size.Y+p.Y] = src[p.Y*size.X+p.X] }

	size, dst := gpu.XY{X: 3, Y: 2}, make([]int, 6)
	for y := range size.Y {
		for x := range size.X {
			transpose(gpu.XY{X: x, Y: y}, size, dst, []int{1, 2, 3, 4, 5, 6})
		}
	}
	fmt.Println(dst)
	// Output: [1 4 2 5 3 6]
}

// Small floats round after each operation, on the host as on a GPU.
func ExampleFloat16() {
	big, one := gpu.NewFloat16(2048), gpu.NewFloat16(1)
	fmt.Println(big.Add(one).Float32(), big.Float32()+one.Float32())
	// Output: 2048 2049
}

func ExampleView() {
	words := []uint32{0, 0}
	bytes := gpu.View[byte](words)
	copy(bytes[4:], []byte{0xff, 0xff, 0xff, 0xff})
	fmt.Printf("%d %x\n", len(bytes), words)
	// Output: 8 [0 ffffffff]
}
