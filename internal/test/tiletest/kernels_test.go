package tiletest

import "github.com/gokiln/kiln/gpu"

// The shape of every tile in chain, which suits each kind of matrix unit.
const side = 64

// product walks along two matrices. With flip it reaches the same result through transposes alone.
func product[T float32 | int8 | gpu.Float16 | gpu.BFloat16, S float32 | int32](t gpu.Thread, out gpu.Matrix[S], a, b gpu.Matrix[T], rows, cols, depth int, flip bool) {
	row, col := t.Group().Y*rows, t.Group().X*cols
	sum := gpu.NewTile[S](t, rows, cols)
	if flip {
		as, bs := gpu.Down(t, a.From(row, 0).T(), depth, rows), gpu.Across(t, b.From(0, col).T(), cols, depth)
		for k := 0; k < a.Cols; k += depth {
			gpu.MulAdd(sum.T(), bs.Next(), as.Next())
		}
	} else {
		as, bs := gpu.Across(t, a.From(row, 0), rows, depth), gpu.Down(t, b.From(0, col), depth, cols)
		for k := 0; k < a.Cols; k += depth {
			gpu.MulAdd(sum, as.Next(), bs.Next())
		}
	}
	sum.Store(out.From(row, col))
}

//kiln:kernel group=128
func productHalf(t gpu.Thread, out gpu.Matrix[float32], a, b gpu.Matrix[gpu.Float16]) {
	product(t, out, a, b, side, side, side, false)
}

//kiln:kernel group=128
func productBrainFlipped(t gpu.Thread, out gpu.Matrix[float32], a, b gpu.Matrix[gpu.BFloat16]) {
	product(t, out, a, b, side, side, side, true)
}

// The group is no power of two, and has two axes.
//
//kiln:kernel group=12x3
func productSingle(t gpu.Thread, out, a, b gpu.Matrix[float32]) {
	product(t, out, a, b, 16, 32, 8, false)
}

// Metal's unit, unlike the others, takes float32.
//
//kiln:kernel group=64
func productSingleFlipped(t gpu.Thread, out, a, b gpu.Matrix[float32]) {
	product(t, out, a, b, 16, 32, 16, true)
}

// The rows of one factor are too short to be staged.
//
//kiln:kernel group=32
func productBytes(t gpu.Thread, out gpu.Matrix[int32], a, b gpu.Matrix[int8]) {
	product(t, out, a, b, 16, 16, 2, true)
}

//kiln:kernel group=64
func productWholeBytes(t gpu.Thread, out gpu.Matrix[int32], a, b gpu.Matrix[int8]) {
	product(t, out, a, b, 32, 32, 64, false)
}

//kiln:kernel group=32
func productWholeBytesFlipped(t gpu.Thread, out gpu.Matrix[int32], a, b gpu.Matrix[int8]) {
	product(t, out, a, b, 16, 32, 32, true)
}

// chain multiplies tiles that live in registers, and reduces and repeats the result in both directions.
//
//kiln:kernel group=128
func chain(t gpu.Thread, out, rowMax, colSum gpu.Matrix[float32], a gpu.Matrix[gpu.Float16]) {
	x, y := gpu.NewTile[gpu.Float16](t, side, side), gpu.NewTile[gpu.Float16](t, side, side)
	x.Load(a)
	y.Update(func(row, col int, _ gpu.Float16) gpu.Float16 { return gpu.NewFloat16(float32(row*3&7 - col&3)) })
	sum := gpu.NewTile[float32](t, side, side)
	gpu.MulAdd(sum, y, x.T())
	gpu.MulAdd(sum, x.T(), y)
	column, row := gpu.NewTile[float32](t, side, 1), gpu.NewTile[float32](t, 1, side)
	gpu.ReduceMax(column, sum)
	gpu.ReduceSum(row, sum)
	gpu.Map2(sum, sum, column, func(v, most float32) float32 { return v - most })
	gpu.Map2(sum, sum, row, func(v, total float32) float32 { return v + total })
	sum.Store(out)
	column.Store(rowMax)
	row.Store(colSum)
}

// reshape passes a tile that is smaller than its group through shared memory, transposes and conversions.
//
//kiln:kernel group=64
func reshape(t gpu.Thread, out, least gpu.Matrix[int32], a gpu.Matrix[int8], bias []int32) {
	x, wide := gpu.NewTile[int8](t, 4, 8), gpu.NewTile[int32](t, 8, 4)
	x.Load(a)
	gpu.Assign(wide, x.T())
	stop := gpu.RowMajor(gpu.Shared[[32]int32](t)[:], 8, 4)
	wide.Store(stop)
	if i := t.LocalIndex(); i < 32 {
		stop.Data[i] *= 2
	}
	wide.Fill(99)
	wide.T().Load(stop.T())
	wide.T().Update(func(row, col int, v int32) int32 { return v + bias[row] + int32(col) })
	wide.Store(out)
	row := gpu.NewTile[int32](t, 1, 8)
	gpu.ReduceMin(row.T(), wide)
	row.Store(least)
}

// The tiles of sweep.
const sweepRows, sweepCols, sweepDepth = 64, 32, 16

// sweep has the form of attention. It multiplies q by kᵀ, a block of columns at a time, and keeps each row's least,
// greatest and total in the columns of summary. Each block, less its rows' greatest, goes on to multiply v.
//
//kiln:kernel group=64
func sweep(t gpu.Thread, out, summary gpu.Matrix[float32], q, k, v gpu.Matrix[gpu.Float16]) {
	first := t.Group().X * sweepRows
	left, sum := gpu.NewTile[gpu.Float16](t, sweepRows, sweepDepth), gpu.NewTile[float32](t, sweepRows, sweepDepth)
	left.Load(q.From(first, 0))
	column := func() gpu.Tile[float32] { return gpu.NewTile[float32](t, sweepRows, 1) }
	least, most, total, part := column(), column(), column(), column()
	least.Fill(1000)
	most.Fill(-1000)
	ks, vs := gpu.Down(t, k, sweepCols, sweepDepth), gpu.Down(t, v, sweepCols, sweepDepth)
	for at := 0; at < k.Rows; at += sweepCols {
		key, value := ks.Next(), vs.Next()
		block, narrow := gpu.NewTile[float32](t, sweepRows, sweepCols), gpu.NewTile[gpu.Float16](t, sweepRows, sweepCols)
		gpu.MulAdd(block, left, key.T())
		gpu.ReduceSum(part, block)
		gpu.Map2(total, total, part, func(x, y float32) float32 { return x + y })
		gpu.ReduceMin(part, block)
		gpu.Map2(least, least, part, func(x, y float32) float32 { return min(x, y) })
		gpu.ReduceMax(part, block)
		gpu.Map2(most, most, part, func(x, y float32) float32 { return max(x, y) })
		gpu.Map2(narrow, block, part, func(x, y float32) gpu.Float16 { return gpu.NewFloat16(x - y) })
		gpu.MulAdd(sum, narrow, value)
	}
	gpu.Map(sum, sum, func(x float32) float32 { return -x })
	sum.Store(out.From(first, 0))
	least.Store(summary.From(first, 0))
	most.Store(summary.From(first, 1))
	total.Store(summary.From(first, 2))
}

const extremesSide = 32

// extremes gives the least of each row of a, and the greatest of each column. The product brings in the matrix unit's layout.
//
//kiln:kernel group=32
func extremes(t gpu.Thread, least, most, square gpu.Matrix[float32], a gpu.Matrix[gpu.Float16]) {
	x, wide := gpu.NewTile[gpu.Float16](t, extremesSide, extremesSide), gpu.NewTile[float32](t, extremesSide, extremesSide)
	x.Load(a)
	gpu.Assign(wide, x)
	column, row := gpu.NewTile[float32](t, extremesSide, 1), gpu.NewTile[float32](t, 1, extremesSide)
	gpu.ReduceMin(column, wide)
	gpu.ReduceMax(row, wide)
	column.Store(least)
	row.Store(most)
	gpu.MulAdd(wide, x, x)
	wide.Store(square)
}
