package kernels

import (
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

//kiln:kernel group=4x3x2
func Geometry(t gpu.Thread, out [][5]gpu.XYZ) {
	at := t.Global()
	out[(at.Z*9+at.Y)*8+at.X] = [5]gpu.XYZ{at, t.Local(), t.Group(), t.GroupSize(), t.Groups()}
}

//kiln:kernel group=64
func TreeSum(t gpu.Thread, in []int32, sums []int32) {
	tile, i := gpu.Shared[[64]int32](t), t.Local().X
	for j := t.Global().X; j < len(in); j += 64 * t.Groups().X {
		tile[i] += in[j]
	}
	for step := 32; step > 0; step /= 2 {
		if t.Barrier(); i < step {
			tile[i] += tile[i+step]
		}
	}
	if i == 0 {
		sums[t.Group().X] = tile[0]
	}
}

//kiln:kernel group=8x8
func TiledProduct(t gpu.Thread, n int, a, b, c []int32) {
	left, right := gpu.Shared[[8][8]int32](t), gpu.Shared[[8][8]int32](t)
	at, l := t.Global(), t.Local()
	load := func(m []int32, row, col int) int32 {
		if row < n && col < n {
			return m[row*n+col]
		}
		return 0
	}
	var total int32
	for base := 0; base < n; base += 8 {
		left[l.Y][l.X], right[l.Y][l.X] = load(a, at.Y, base+l.X), load(b, base+l.Y, at.X)
		t.Barrier()
		for k := range 8 {
			total += left[l.Y][k] * right[k][l.X]
		}
		t.Barrier()
	}
	if at.X < n && at.Y < n {
		c[at.Y*n+at.X] = total
	}
}

//kiln:kernel group=32
func BitonicSort(t gpu.Thread, keys []uint16) {
	mine, i := keys[32*t.Group().X:][:32], t.Local().X // in a buffer, which barriers order too
	for run := 2; run <= 32; run *= 2 {
		for gap := run / 2; gap > 0; gap /= 2 {
			if j := i ^ gap; j > i && mine[i] > mine[j] == (i&run == 0) {
				swap(&mine[i], &mine[j])
			}
			t.Barrier()
		}
	}
}

// accumulate has one total for each place that calls it.
func accumulate[T gpu.Number](t gpu.Thread, v T) T {
	total := gpu.Shared[T](t)
	t.Barrier()
	if t.LocalIndex() == 0 {
		*total += v
	}
	t.Barrier()
	return *total
}

//kiln:kernel group=5
func SharedIdentity(t gpu.Thread, out [][6]int) {
	o := &out[t.Global().X]
	viaClosure := func() int { return accumulate(t, 7) }
	o[0], o[1] = accumulate(t, 1), accumulate(t, 2)
	for range 3 {
		o[2] = int(accumulate(t, int8(100)))
	}
	o[3], o[4] = viaClosure(), viaClosure()
	for range countTo(2) {
		o[5] = accumulate(t, 4)
	}
}

//kiln:kernel group=7
func SharedRecords(t gpu.Thread, in []record, out []record) {
	flags, records, i := gpu.Shared[[7]bool](t), gpu.Shared[[7]record](t), t.Local().X
	bytes := gpu.View[uint8](gpu.Shared[[2]uint32](t)[:])
	if i%2 == t.Group().X%2 { // the rest must still be zero, whatever ran here before
		flags[i], records[i], bytes[i] = true, in[t.Global().X], uint8(i+1)
	}
	t.Barrier()
	r := records[6-i]
	r.Flag, r.Wide = flags[(i+1)%7], int64(gpu.View[uint32](bytes)[i%2])
	out[t.Global().X] = r
}

//kiln:kernel group=16
func UniformRounds(t gpu.Thread, rounds []uint8, out [][2]int) {
	i, cell := t.Global().X, gpu.Shared[int](t)
	first := gpu.Uniform(t, pixel{rounds[i], uint8(i), 3})
	if first.R == 0 {
		return
	}
	for round := range int(first.R) {
		if t.Local().X == round {
			*cell += i
		}
		t.Barrier()
		done := gpu.Uniform(t, *cell > 100)
		if t.Barrier(); done {
			break
		}
	}
	out[i] = [2]int{*cell, int(first.G)}
}

//kiln:kernel group=8
func BarriersUnderUniformConditions(t gpu.Thread, mode int, out []int) {
	tile, i := gpu.Shared[[8]int](t), t.Local().X
	tile[i] = i + 1
	if t.Group().X == 1 {
		return
	}
	defer func() {
		t.Barrier()
		out[t.Global().X] = tile[7-i]
	}()
	for round := range len(out) / 8 {
		if (round+mode+t.Group().X)%3 == 0 {
			continue
		}
		t.Barrier()
		v := tile[(i+1)%8]
		for range i { // threads part here, and meet again
			v++
		}
		t.Barrier()
		tile[i] = v
	}
}

func groupCases() []trial.Case {
	rounds := make([]uint8, 64)
	rounds[0], rounds[1], rounds[32], rounds[48] = 3, 9, 9, 1
	return []trial.Case{
		trial.Groups(gpu.XYZ{X: 2, Y: 3, Z: 2}, gpu.XYZ{X: 4, Y: 3, Z: 2}, Geometry, make([][5]gpu.XYZ, 8*9*4)),
		trial.Groups(3, 64, TreeSum, trial.Random[int32](39, 500), make([]int32, 3)),
		trial.Groups(gpu.XY{X: 3, Y: 3}, gpu.XY{X: 8, Y: 8}, TiledProduct, 19, trial.Random[int32](40, 361), trial.Random[int32](41, 361), make([]int32, 361)),
		trial.Groups(3, 32, BitonicSort, trial.Random[uint16](42, 96)),
		trial.Groups(3, 5, SharedIdentity, make([][6]int, 15)),
		trial.Groups(9, 7, SharedRecords, trial.Random[record](43, 63), make([]record, 63)),
		trial.Groups(4, 16, UniformRounds, rounds, make([][2]int, 64)),
		trial.Groups(4, 8, BarriersUnderUniformConditions, 1, make([]int, 32)),
	}
}
