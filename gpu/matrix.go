package gpu

import "math/bits"

// A Matrix is a view of a slice, in which element (row, col) is Data[row*RowStride + col*ColStride].
// Tiles move fastest where ColStride is 1 and every row starts at a multiple of 16 bytes.
type Matrix[T any] struct {
	Data                 []T
	Rows, Cols           int
	RowStride, ColStride int
}

// RowMajor returns the matrix whose rows follow each other in data.
func RowMajor[T any](data []T, rows, cols int) Matrix[T] {
	return Matrix[T]{data, rows, cols, cols, 1}
}

// T returns the transpose of m, which is a view of the same data.
func (m Matrix[T]) T() Matrix[T] { return Matrix[T]{m.Data, m.Cols, m.Rows, m.ColStride, m.RowStride} }

// From returns the part of m whose first element is (row, col). Past the edge of m it is empty.
func (m Matrix[T]) From(row, col int) Matrix[T] {
	start := row*m.RowStride + col*m.ColStride
	m.Rows, m.Cols = max(m.Rows-row, 0), max(m.Cols-col, 0)
	if row|col < 0 {
		start = -1
	} else if m.Rows == 0 || m.Cols == 0 {
		start = 0
	}
	m.Data = m.Data[start:]
	return m
}

// check faults unless all of m lies in its data. The tile operations rely on that.
func (m Matrix[T]) check() {
	downOver, down := bits.Mul64(uint64(m.Rows-1), uint64(m.RowStride))
	acrossOver, across := bits.Mul64(uint64(m.Cols-1), uint64(m.ColStride))
	// Each reason sets some bit, so that a kernel has one branch for them all.
	spare := uint64(len(m.Data)) - 1 - down - across
	outside := downOver | acrossOver | (down|across)>>62 | spare>>63
	if min(m.Rows, m.Cols) == 0 {
		outside = 0
	}
	if outside|uint64(m.Rows|m.Cols|m.RowStride|m.ColStride)>>63 != 0 {
		panic("matrix out of range of its data")
	}
}
