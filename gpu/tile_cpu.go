package gpu

import (
	"slices"

	"github.com/gokiln/kiln/internal/runtime/cputhread"
)

// The compiler knows the functions whose names start with "tile", and these bodies are for the CPU
// device. There the group's first thread holds every element and does all the work.

const maxTileSide = 256

type tile[T TileElement] struct {
	Matrix[T] // with no data in the other threads
	thread    Thread
	ahead     Matrix[T] // what a walk has yet to load
	axis      int
}

func (m *Matrix[T]) at(row, col int) *T { return &m.Data[row*m.RowStride+col*m.ColStride] }

func tileDeclare[T TileElement](t Thread, rows, cols int) *tile[T] {
	if min(rows, cols) < 1 || max(rows, cols) > maxTileSide || rows&(rows-1) != 0 || cols&(cols-1) != 0 {
		panic(cputhread.Error("a tile's sides must be powers of two up to 256"))
	}
	x := &tile[T]{Matrix: RowMajor[T](nil, rows, cols), thread: t}
	if t.host().Index() == 0 {
		x.Data = make([]T, rows*cols)
	}
	return x
}

func tileClear[T TileElement](x *tile[T]) { clear(x.Data) }

func tileTranspose[T TileElement](x *tile[T]) *tile[T] {
	return &tile[T]{Matrix: x.Matrix.T(), thread: x.thread}
}

func tileLoad[T TileElement](x *tile[T], data []T, rows, cols, rowStride, colStride int) {
	x.thread.Barrier()
	clear(x.Data)
	copyCorner(x.Matrix, Matrix[T]{data, rows, cols, rowStride, colStride})
	x.thread.Barrier()
}

func tileStore[T TileElement](x *tile[T], data []T, rows, cols, rowStride, colStride int) {
	x.thread.Barrier()
	copyCorner(Matrix[T]{data, rows, cols, rowStride, colStride}, x.Matrix)
	x.thread.Barrier()
}

func copyCorner[T any](dst, src Matrix[T]) {
	cols := min(dst.Cols, src.Cols)
	if len(dst.Data) == 0 || len(src.Data) == 0 || cols == 0 {
		return
	}
	for row := range min(dst.Rows, src.Rows) {
		if dst.ColStride == 1 && src.ColStride == 1 {
			copy(dst.Data[row*dst.RowStride:][:cols], src.Data[row*src.RowStride:])
			continue
		}
		for col := range cols {
			*dst.at(row, col) = *src.at(row, col)
		}
	}
}

func tileWalk[T TileElement](x *tile[T], data []T, rows, cols, rowStride, colStride, axis int) {
	x.thread.Barrier()
	x.ahead, x.axis = Matrix[T]{data, rows, cols, rowStride, colStride}, axis
}

func tileNext[T TileElement](x *tile[T]) {
	if x.Data != nil {
		clear(x.Data)
		copyCorner(x.Matrix, x.ahead)
		x.ahead = x.ahead.From(x.Rows*(1-x.axis), x.Cols*x.axis)
	}
}

// spread returns a copy of x, repeated to the given shape. The destination may be a view of x.
func (x *tile[T]) spread(rows, cols int) Matrix[T] {
	m := Matrix[T]{slices.Clone(x.Data), rows, cols, x.RowStride, x.ColStride}
	if x.Rows == 1 {
		m.RowStride = 0
	}
	if x.Cols == 1 {
		m.ColStride = 0
	}
	return m
}

func tileMap[D, X, Y TileElement](dst *tile[D], x *tile[X], y *tile[Y], f func(row, col int, x X, y Y) D) {
	if dst.Data == nil {
		return
	}
	xs, ys := x.spread(dst.Rows, dst.Cols), y.spread(dst.Rows, dst.Cols)
	for row := range dst.Rows {
		for col := range dst.Cols {
			*dst.at(row, col) = f(row, col, *xs.at(row, col), *ys.at(row, col))
		}
	}
}

func tileMulAdd[S float32 | float64 | int32, T TileElement](sum *tile[S], a, b *tile[T]) {
	if sum.Data == nil {
		return
	}
	depth := a.Cols
	rows, cols := widened[S](a.Matrix), widened[S](b.Matrix.T())
	for row := range sum.Rows {
		for col := range sum.Cols {
			*sum.at(row, col) += dot(rows[row*depth:][:depth], cols[col*depth:][:depth])
		}
	}
}

func dot[S float32 | float64 | int32](x, y []S) S {
	var s0, s1, s2, s3 S
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		s0, s1, s2, s3 = s0+x[0]*y[0], s1+x[1]*y[1], s2+x[2]*y[2], s3+x[3]*y[3]
	}
	for i, v := range x {
		s0 += v * y[i]
	}
	return s0 + s1 + s2 + s3
}

// widened returns the rows of m, one after another.
func widened[S float32 | float64 | int32, T TileElement](m Matrix[T]) []S {
	all := make([]S, 0, m.Rows*m.Cols)
	for row := range m.Rows {
		for col := range m.Cols {
			switch v := any(m.at(row, col)).(type) {
			case *S:
				all = append(all, *v)
			case *Float16:
				all = append(all, S(v.Float32()))
			case *BFloat16:
				all = append(all, S(v.Float32()))
			case *int8:
				all = append(all, S(*v))
			default:
				all = append(all, Convert[S](*m.at(row, col)))
			}
		}
	}
	return all
}

func tileSum[T float32 | int32](dst, x *tile[T]) { fold(dst, x, func(a, b T) T { return a + b }) }
func tileMin[T float32 | int32](dst, x *tile[T]) { fold(dst, x, func(a, b T) T { return min(a, b) }) }
func tileMax[T float32 | int32](dst, x *tile[T]) { fold(dst, x, func(a, b T) T { return max(a, b) }) }

func fold[T float32 | int32](dst, x *tile[T], combine func(T, T) T) {
	from := x.Matrix
	if dst.Cols != 1 || dst.Rows != x.Rows {
		from = from.T()
	}
	for row := range dst.Data {
		v := *from.at(row, 0)
		for col := 1; col < from.Cols; col++ {
			v = combine(v, *from.at(row, col))
		}
		dst.Data[row] = v
	}
}
