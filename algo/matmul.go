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
// one matrix is used for all of them. Products are summed in float32, in an order of the device's
// choosing, and rounded once to T. Matrix units multiply the 16-bit types, and never float32.
//
// The matrices may be blocks of one buffer, but c must have no element in common with a or b.
//
// It is fastest where rows are dense and their strides are multiples of 16 bytes. For a large product
// it first copies other factors to temporary memory of that form.
func MatMul[T Real](q kiln.Queue, c, a, b Matrix[T]) error {
	j := start("MatMul", q)
	switch {
	case !productWanted(j, c, a, b):
	case c.Cols == 1 && a.Cols > 0:
		matVec(j, c, a, b)
	case c.Rows == 1 && a.Cols > 0:
		matVec(j, c.T(), b.T(), a.T())
	case j.sweeps(sweep):
		panelProduct(j, c, a, b, launchNarrowPanels[float32, T], launchWidePanels[float32, T])
	case prefersLarge(j.q.Device().Info(), sizeOf[T](), ceilDiv(c.Rows, tileRows)*ceilDiv(c.Cols, largeCols)*c.count()):
		product(j, launchMultiplyLarge[T], largeCols, c, a, b)
	default:
		product(j, launchMultiplySmall[T], smallCols, c, a, b)
	}
	return j.finish()
}

// MatMulInt8 is [MatMul] for integers, whose sums are exact and wrap as int32 does.
// It uses matrix units that take int8, and has no special path for vectors.
func MatMulInt8(q kiln.Queue, c Matrix[int32], a, b Matrix[int8]) error {
	j := start("MatMulInt8", q)
	switch {
	case !productWanted(j, c, a, b):
	case j.sweeps(sweep):
		panelProduct(j, c, a, b, launchNarrowPanels[int32, int32], launchWidePanels[int32, int32])
	default:
		product(j, launchMultiplyBytes, smallCols, c, a, b)
	}
	return j.finish()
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

type productLauncher[C, T any] func(q kiln.Queue, grid kiln.Grid, c *kiln.Buffer[C], a, b *kiln.Buffer[T], lc, la, lb layout) error

// product launches a kernel whose tiles have cols columns.
func product[C any, T factor](j *job, launch productLauncher[C, T], cols int, c Matrix[C], a, b Matrix[T]) {
	if c.ColStride > c.RowStride {
		c, a, b = c.T(), b.T(), a.T()
	}
	// A copy pays for itself once several groups read each element.
	if j.form != chunked && c.Cols > 4*tileRows {
		a = packed(j, a)
	}
	if j.form != chunked && c.Rows > 4*tileRows {
		b = packed(j, b)
	}
	if j.ok() {
		grid := kiln.Groups(ceilDiv(c.Rows, tileRows)*ceilDiv(c.Cols, cols), c.count())
		j.note(launch(j.q, grid, c.Data, a.Data, b.Data, c.layout(), a.layout(), b.layout()))
	}
}

// A tileRule says from how many large tiles a product is faster with them.
type tileRule struct {
	feature  string // of the device
	elemSize int
	tiles    int
}

func prefersLarge(device kiln.DeviceInfo, elemSize, tiles int) bool {
	i := slices.IndexFunc(tileTable, func(r tileRule) bool { return r.elemSize == elemSize && slices.Contains(device.Features, r.feature) })
	return i >= 0 && tiles >= tileTable[i].tiles
}

// dense reports whether each row of m is whole pieces of n neighbours, a whole number of pieces from the start.
func (m Matrix[T]) dense(n int) bool {
	return m.ColStride == 1 && m.Cols%n == 0 && (m.Rows == 1 || m.RowStride%n == 0) && m.layout().batchStride%n == 0
}

// packed returns m, or a dense copy of it with zeros at the end of each row.
func packed[T factor](j *job, m Matrix[T]) Matrix[T] {
	piece := 16 / sizeOf[T]()
	if m.dense(piece) || m.empty() {
		return m
	}
	cols := ceilDiv(m.Cols, piece) * piece
	out := RowMajor(temp[T](j, m.count()*m.Rows*cols), m.Rows, cols)
	if j.ok() {
		j.note(launchPackRows(j.q, gpu.XYZ{X: cols, Y: ceilDiv(m.Rows, packRun), Z: m.count()}, out.Data, m.Data, out.layout(), m.layout()))
	}
	return out
}
