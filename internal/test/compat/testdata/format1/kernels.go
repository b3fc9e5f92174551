// Package format1 has launchers in format 1, for each kind of kernel and parameter.
package format1

import "github.com/gokiln/kiln/gpu"

//kiln:kernel
func Saxpy(i int, a float32, x, y []float32) { y[i] += a * x[i] }

type Picture struct {
	Width  int
	Pixels []uint8
}

var squares = func() (table [2048]int32) {
	for i := range table {
		table[i] = int32(i * i)
	}
	return table
}()

// Paint takes a struct with a slice, a string, and an argument too long to pass directly.
//
//kiln:kernel
func Paint(p gpu.XY, picture Picture, text string, shifts [1200]int32) {
	i := p.Y*picture.Width + p.X
	picture.Pixels[i] = text[p.X] + uint8(squares[shifts[i]])
}

//kiln:kernel T=int32,float32 step=2
func Count[T int32 | float32](p gpu.XYZ, step int, total *T) {
	gpu.AtomicAdd(total, T(step*(p.X+p.Y+p.Z)))
}

//kiln:kernel group=64
func Reverse(t gpu.Thread, x []int32) {
	staged := gpu.Shared[[64]int32](t)
	staged[t.Local().X] = x[t.Global().X]
	t.Barrier()
	x[t.Global().X] = staged[63-t.Local().X]
}

//kiln:kernel group=32
func Square(t gpu.Thread, c gpu.Matrix[float32], a gpu.Matrix[gpu.Float16]) {
	sum, factor := gpu.NewTile[float32](t, 16, 16), gpu.NewTile[gpu.Float16](t, 16, 16)
	factor.Load(a)
	gpu.MulAdd(sum, factor, factor)
	sum.Store(c)
}
