package refused

import "github.com/gokiln/kiln/gpu"

//kiln:kernel group=32
func shapes(t gpu.Thread, n int) {
	gpu.NewTile[float32](t, n, 4) // want: known at compile time
	gpu.NewTile[float32](t, 6, 4) // want: powers of two
	a, b := gpu.NewTile[float32](t, 8, 4), gpu.NewTile[float32](t, 4, 4)
	gpu.MulAdd(a, b, b)                           // want: do not fit
	gpu.MulAdd(a, a, b)                           // want: another tile
	gpu.MulAdd(gpu.NewTile[int32](t, 8, 4), a, b) // want: floats go into f32
	gpu.ReduceSum(b, a)                           // want: cannot be reduced
	gpu.Assign(a, b)                              // want: cannot be repeated
}

//kiln:kernel group=32
func changingShape(t gpu.Thread, n int) {
	side := 4
	grow := func() { side *= 2 }
	for range n {
		gpu.NewTile[float32](t, side, 4) // want: known at compile time
		grow()
	}
}

//kiln:kernel group=32
func effects(t gpu.Thread, out []int32) {
	a, count := gpu.NewTile[int32](t, 8, 4), int32(0)
	a.Update(func(_, _ int, _ int32) int32 { count++; return count })    // want: only compute its result
	a.Update(func(row, _ int, v int32) int32 { out[row] = v; return v }) // want: only compute its result
}

//kiln:kernel group=32
func choices(t gpu.Thread, flip bool) {
	a, b := gpu.NewTile[int32](t, 8, 4), gpu.NewTile[int32](t, 8, 4)
	var local [32]int32
	a.Load(gpu.RowMajor(local[:], 8, 4)) // want: not private memory
	if flip {
		a = b
	}
	a.Fill(1) // want: which tile this is
}

//kiln:kernel group=32
func disagreement(t gpu.Thread, data []int32) {
	a := gpu.NewTile[int32](t, 8, 4)
	a.Load(gpu.RowMajor(data, 8, 4).From(t.Local().X, 0)) // want: the same matrix
	a.Fill(int32(t.Local().X))                            // want: must not depend on the thread
	if t.Local().X == 0 {
		a.Fill(1) // want: reach
	}
}

//kiln:kernel group=32
func kept(t gpu.Thread, n int) {
	var first gpu.Tile[int32]
	for i := range n {
		x := gpu.NewTile[int32](t, 8, 4) // want: this tile, walk or view
		if i == 0 {
			first = x
		}
	}
	first.Fill(1)
}

//kiln:kernel group=32
func ownFault(t gpu.Thread, data []int32) {
	gpu.NewTile[int32](t, 8, 4).Update(func(_, _ int, v int32) int32 {
		_ = data[t.Local().X] // want: faults must not depend on the thread
		if t.Local().X == 3 { // want: faults must not depend on the thread
			panic("three")
		}
		return v
	})
}

//kiln:kernel group=2
func crowded(t gpu.Thread) {
	gpu.NewTile[float32](t, 64, 64) // want: at least 8 threads
}
