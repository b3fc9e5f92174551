package main

import "github.com/gokiln/kiln/algo"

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

func init() { registerSizes("spmv", 1<<21, 1<<16, 1<<14, timeSparse) }

func timeSparse(w *workload) {
	m, xs, want := bandMatrix(w.n), tabulate(w.n, func(i int) float32 { return float32(i % 9) }), make([]float32, w.n)
	for row := range w.n {
		multiply(row, m, xs, want)
	}
	matrix := csrArg{input(w, m.starts), input(w, m.columns), input(w, m.values)}
	x, y := input(w, xs), zeros[float32](w, w.n)
	l := w.line("CSR matrix times vector", 12+float64(8*len(m.values))/float64(w.n))
	check := func(int) error { return expectAll(w, y, want) }
	w.both(l,
		func() error { return launchMultiply(w.dev, w.n, matrix, x, y) },
		func() error { return launchMultiplyUnchecked(w.dev, w.n, matrix, x, y) },
		check)
	if l.variant = "algo"; w.err == nil {
		library := algo.CSR[float32, int32]{Offsets: matrix.starts, Columns: matrix.columns, Values: matrix.values}
		w.err = w.measure(l, func() error { return algo.SparseMatVec(w.dev, y, library, x) }, check)
	}
}
