package algo

import (
	"math/bits"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// A Matrix is a view of a buffer as a batch of matrices. Element (row, col) of matrix n is at
// n*BatchStride + row*RowStride + col*ColStride. No stride is negative.
type Matrix[T any] struct {
	Data                 *kiln.Buffer[T]
	Rows, Cols           int
	RowStride, ColStride int
	Batch, BatchStride   int // a Batch of 0 counts as 1
}

// RowMajor returns data as matrices whose rows follow each other, with as many in the batch as it holds.
func RowMajor[T any](data *kiln.Buffer[T], rows, cols int) Matrix[T] {
	batch := 1
	if rows > 0 && cols > 0 {
		batch = data.Len() / rows / cols
	}
	return Matrix[T]{data, rows, cols, cols, 1, batch, rows * cols}
}

// T returns the transpose of each matrix, as a view of the same buffer.
func (m Matrix[T]) T() Matrix[T] {
	m.Rows, m.Cols, m.RowStride, m.ColStride = m.Cols, m.Rows, m.ColStride, m.RowStride
	return m
}

func (m Matrix[T]) count() int  { return max(m.Batch, 1) }
func (m Matrix[T]) empty() bool { return m.Rows == 0 || m.Cols == 0 }

// layout gives a single matrix no batch stride, so that it serves for a whole batch.
func (m Matrix[T]) layout() layout {
	if m.count() == 1 || m.empty() {
		m.BatchStride = 0
	}
	return layout{m.Rows, m.Cols, m.RowStride, m.ColStride, m.BatchStride}
}

// check refuses a matrix that leaves its buffer or, if it is to be written, may overlap itself.
// Another matrix may lie in its gaps, so the argument has only the elements before the first gap.
func (m Matrix[T]) check(j *job, r role, name string) argument {
	if m.Rows|m.Cols|m.Batch|m.RowStride|m.ColStride|m.BatchStride < 0 {
		j.fail("%s has a negative size or stride", name)
		return argument{}
	}
	dense := min(m.Rows, m.Cols, m.Data.Len(), 1)
	axes := [][2]int{{m.ColStride, m.Cols}, {m.RowStride, m.Rows}, {m.BatchStride, m.count()}}
	slices.SortFunc(axes, func(x, y [2]int) int { return x[0] - y[0] })
	for span := 1; !m.empty() && len(axes) > 0; axes = axes[1:] {
		stride, n := axes[0][0], axes[0][1]
		if r == output && n > 1 && stride < span {
			j.fail("the strides of %s make it overlap itself", name)
		}
		over, reach := bits.Mul(uint(stride), uint(n-1))
		if over != 0 || span > m.Data.Len() || reach > uint(m.Data.Len()-span) {
			j.fail("%s, %d of %dx%d, does not fit in its buffer of length %d", name, m.count(), m.Rows, m.Cols, m.Data.Len())
			return argument{}
		}
		if span += int(reach); stride <= dense {
			dense = span
		}
	}
	return as(r, name, m.Data.Slice(0, dense))
}

// MatMul sets c to the matrix product of a and b, for each matrix in the batch of c. A factor with
// one matrix is used for all of them. Products are summed in float32, or in float64 for that type, and rounded
// once to T. The order depends only on the device and on the matrices' shapes and strides.
// Matrix units multiply the 16-bit types, and never float32.
//
// The matrices may be blocks of one buffer, but c must have no element in common with a or b.
//
// It is fastest where rows are dense and their strides are multiples of 16 bytes. On Hopper, dense columns
// of a 16-bit factor do as well. It first copies other factors to temporary memory if that saves time.
func MatMul[T Real | float64](q kiln.Queue, c, a, b Matrix[T]) error {
	q = kiln.Named(q, "algo.MatMul", c, a, b)
	j := start("MatMul", q)
	if productWanted(j, c, a, b) {
		switch c := any(c).(type) {
		case Matrix[float32]:
			realProduct(j, c, typed[float32](a), typed[float32](b))
		case Matrix[gpu.Float16]:
			realProduct(j, c, typed[gpu.Float16](a), typed[gpu.Float16](b))
		case Matrix[gpu.BFloat16]:
			realProduct(j, c, typed[gpu.BFloat16](a), typed[gpu.BFloat16](b))
		case Matrix[float64]:
			doubleProduct(j, c, typed[float64](a), typed[float64](b))
		}
	}
	return j.finish()
}

// Float8 is a float of 8 bits.
type Float8 interface {
	gpu.Float8E4M3 | gpu.Float8E5M2
}

// MatMulFloat32 is [MatMul] for narrower factors, whose float32 sums it stores as they are.
//
// Hopper's matrix units multiply Float8, fastest if b is the transpose of a matrix with dense rows. They keep only
// about 14 bits while they add up each 128 products. Other devices first widen those factors to Float16, which is exact.
func MatMulFloat32[T Half | Float8](q kiln.Queue, c Matrix[float32], a, b Matrix[T]) error {
	q = kiln.Named(q, "algo.MatMul", c, a, b)
	j := start("MatMulFloat32", q)
	if productWanted(j, c, a, b) {
		switch a := any(a).(type) {
		case Matrix[gpu.Float16]:
			floatProduct(j, c, a, typed[gpu.Float16](b))
		case Matrix[gpu.BFloat16]:
			floatProduct(j, c, a, typed[gpu.BFloat16](b))
		case Matrix[gpu.Float8E4M3]:
			float8Product(j, c, a, typed[gpu.Float8E4M3](b))
		case Matrix[gpu.Float8E5M2]:
			float8Product(j, c, a, typed[gpu.Float8E5M2](b))
		}
	}
	return j.finish()
}

// MatMulInt8 is [MatMul] for integers, whose sums are exact and wrap as int32 does. It uses matrix
// units that take int8, and is fastest if b is the transpose of a matrix with dense rows.
func MatMulInt8(q kiln.Queue, c Matrix[int32], a, b Matrix[int8]) error {
	j := start("MatMulInt8", q)
	switch {
	case !productWanted(j, c, a, b):
	case j.sweeps(sweep):
		panelProduct(j, c, a, b, launchNarrowPanels[int32, int32], launchWidePanels[int32, int32])
	default:
		tiledProduct(j, byteTilings[int32, int8], c, a, b)
	}
	return j.finish()
}

// typed returns a matrix whose elements are known to be of type T.
func typed[T, U any](m Matrix[U]) Matrix[T] { return any(m).(Matrix[T]) }

func realProduct[T Real](j *job, c, a, b Matrix[T]) {
	switch {
	case c.Cols == 1 && a.Cols > 0:
		matVec(j, c, a, b)
	case c.Rows == 1 && a.Cols > 0:
		matVec(j, c.T(), b.T(), a.T())
	default:
		floatProduct(j, c, a, b)
	}
}

func floatProduct[C, T Real](j *job, c Matrix[C], a, b Matrix[T]) {
	if j.sweeps(sweep) {
		panelProduct(j, c, a, b, launchNarrowPanels[float32, C], launchWidePanels[float32, C])
	} else {
		tiledProduct(j, realTilings[T], c, a, b)
	}
}

func doubleProduct(j *job, c, a, b Matrix[float64]) {
	if j.sweeps(sweep) {
		panelProduct(j, c, a, b, launchNarrowPanels[float64, float64], nil)
	} else {
		tiledProduct(j, doubleTilings, c, a, b)
	}
}

func float8Product[T Float8](j *job, c Matrix[float32], a, b Matrix[T]) {
	if slices.Contains(infoOf(j.q).Features, "wgmma") {
		tiledProduct(j, byteTilings[float32, T], c, a, b)
		return
	}
	wide := copied(j, [2]Matrix[T]{a, b}, launchPackRows[gpu.Float16, T])
	floatProduct(j, c, wide[0], wide[1])
}

// productWanted checks the matrices, and reports whether there is anything to compute.
func productWanted[C, T any](j *job, c Matrix[C], a, b Matrix[T]) bool {
	args := []argument{c.check(j, output, "c"), a.check(j, input, "a"), b.check(j, input, "b")}
	switch {
	case a.Cols != b.Rows || c.Rows != a.Rows || c.Cols != b.Cols:
		j.fail("%dx%d times %dx%d does not give %dx%d", a.Rows, a.Cols, b.Rows, b.Cols, c.Rows, c.Cols)
	case c.empty():
	case a.count() != 1 && a.count() != c.count() || b.count() != 1 && b.count() != c.count():
		j.fail("batches of %d and %d do not give one of %d", a.count(), b.count(), c.count())
	}
	j.admit(args...)
	return j.ok() && !c.empty()
}

// dense reports whether each row of m is whole pieces of n neighbours, a whole number of pieces from the start.
func (m Matrix[T]) dense(n int) bool {
	return m.ColStride == 1 && m.Cols%n == 0 && (m.Rows == 1 || m.RowStride%n == 0) && m.layout().batchStride%n == 0
}
