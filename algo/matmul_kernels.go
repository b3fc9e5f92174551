package algo

import "github.com/gokiln/kiln/gpu"

// A layout is a [Matrix] without its buffer.
type layout struct{ rows, cols, rowStride, colStride, batchStride int }

func inBatch[T any](data []T, l layout, batch int) gpu.Matrix[T] {
	return gpu.Matrix[T]{Data: data[batch*l.batchStride:], Rows: l.rows, Cols: l.cols, RowStride: l.rowStride, ColStride: l.colStride}
}

// A factor is an element that tiles multiply.
type factor interface{ Real | int8 }

// multiply has the group compute one tile of a*b, in steps of depth, with sums of type S.
func multiply[S float32 | int32, C gpu.TileElement, T factor](t gpu.Thread, c gpu.Matrix[C], a, b gpu.Matrix[T], rows, cols, depth int) {
	row, col := corner(t.Group().X, c, rows, cols)
	sum := gpu.NewTile[S](t, rows, cols)
	as, bs := gpu.Across(t, a.From(row, 0), rows, depth), gpu.Down(t, b.From(0, col), depth, cols)
	for k := 0; k < a.Cols; k += depth {
		gpu.MulAdd(sum, as.Next(), bs.Next())
	}
	result := gpu.NewTile[C](t, rows, cols)
	gpu.Assign(result, sum)
	result.Store(c.From(row, col))
}

// corner returns where the nth tile of c starts. They go down bands of a few tiles, so that the
// groups that run at one time find each other's reads in the cache.
func corner[T any](n int, c gpu.Matrix[T], rows, cols int) (row, col int) {
	const band = 16
	inBand := uint32(band * ceilDiv(c.Cols, cols))
	first, within := int(uint32(n)/inBand)*band, uint32(n)%inBand
	height := uint32(min(band, ceilDiv(c.Rows, rows)-first))
	return (first + int(within%height)) * rows, int(within/height) * cols
}

const (
	tileRows             = 128
	smallCols, largeCols = 128, 256
)

//kiln:kernel group=128 T=float32,gpu.Float16,gpu.BFloat16
func multiplySmall[T Real](t gpu.Thread, c, a, b []T, lc, la, lb layout) {
	n := t.Group().Y
	multiply[float32](t, inBatch(c, lc, n), inBatch(a, la, n), inBatch(b, lb, n), tileRows, smallCols, 64/sizeOf[T]())
}

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func multiplyLarge[T Real](t gpu.Thread, c, a, b []T, lc, la, lb layout) {
	n := t.Group().Y
	multiply[float32](t, inBatch(c, lc, n), inBatch(a, la, n), inBatch(b, lb, n), tileRows, largeCols, 128/sizeOf[T]())
}

//kiln:kernel group=128
func multiplyBytes(t gpu.Thread, c []int32, a, b []int8, lc, la, lb layout) {
	n := t.Group().Y
	multiply[int32](t, inBatch(c, lc, n), inBatch(a, la, n), inBatch(b, lb, n), tileRows, smallCols, 64)
}

// packRun is the rows that one index copies, so that it uses whole sectors of a transposed source.
const packRun = 16

//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16,int8
func packRows[T factor](p gpu.XYZ, dst, src []T, to, from layout) {
	for row := p.Y * packRun; row < min((p.Y+1)*packRun, from.rows); row++ {
		var v T
		if p.X < from.cols {
			v = src[from.at(p.Z, row, p.X)]
		}
		dst[to.at(p.Z, row, p.X)] = v
	}
}

func (l layout) at(batch, row, col int) int {
	return batch*l.batchStride + row*l.rowStride + col*l.colStride
}
