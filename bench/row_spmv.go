package main

import (
	"errors"

	"github.com/gokiln/kiln"
)

// A csr is a sparse matrix in compressed rows.
type csr struct {
	starts, columns []int32
	values          []float32
}

//kiln:kernel
func multiply(row int, m csr, x, y []float32) {
	var sum float32
	for k, end := m.starts[row], m.starts[row+1]; k < end; k++ {
		sum += m.values[k] * x[m.columns[k]]
	}
	y[row] = sum
}

//kiln:kernel unchecked
func multiplyUnchecked(row int, m csr, x, y []float32) { multiply(row, m, x, y) }

// bandMatrix has 4 to 27 small whole numbers in each row, near the diagonal.
func bandMatrix(n int) (m csr) {
	m.starts = make([]int32, n+1)
	for row := range n {
		m.starts[row+1] = m.starts[row] + int32(4+mix(row)%24)
	}
	m.values = tabulate(int(m.starts[n]), func(k int) float32 { return float32(1 + k%5) })
	m.columns = make([]int32, m.starts[n])
	for row := range n {
		for k := m.starts[row]; k < m.starts[row+1]; k++ {
			m.columns[k] = int32((row + mix(int(k))%4096) & (n - 1))
		}
	}
	return m
}

func init() { register("spmv", timeSparse) }

func timeSparse(t *trial) error {
	n := t.size(1<<21, 1<<16)
	m, xs := bandMatrix(n), tabulate(n, func(i int) float32 { return float32(i % 9) })
	starts, err1 := kiln.Upload(t.dev, m.starts)
	columns, err2 := kiln.Upload(t.dev, m.columns)
	values, err3 := kiln.Upload(t.dev, m.values)
	x, err4 := kiln.Upload(t.dev, xs)
	y, err5 := kiln.Alloc[float32](t.dev, n)
	if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
		return err
	}
	matrix, want := csrArg{starts, columns, values}, make([]float32, n)
	for row := range n {
		multiply(row, m, xs, want)
	}
	return t.measureBoth(line{key: "spmv", title: "CSR matrix times vector, " + power(n) + " rows", work: float64(8*len(m.values) + 12*n), unit: "GB/s"},
		func() error { return launchMultiply(t.dev, n, matrix, x, y) },
		func() error { return launchMultiplyUnchecked(t.dev, n, matrix, x, y) },
		func(int) error { return expect(t, y, func(i int) float32 { return want[i] }) })
}
