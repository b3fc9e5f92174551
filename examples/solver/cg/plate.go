package cg

import "math"

// A HostMatrix is a [Matrix] in the program's own memory.
type HostMatrix struct {
	Starts, Columns []int32
	Values          []float64
}

// Plate returns the equations of a square plate's steady temperatures. Each cell exchanges heat with its
// four neighbours, and loses some to the air, so that the diagonal is 4 plus loss.
func Plate(side int, loss float64) HostMatrix {
	n := side * side
	m := HostMatrix{make([]int32, 1, n+1), make([]int32, 0, 5*n), make([]float64, 0, 5*n)}
	add := func(present bool, column int, value float64) {
		if present {
			m.Columns, m.Values = append(m.Columns, int32(column)), append(m.Values, value)
		}
	}
	for i := range n {
		add(i >= side, i-side, -1)
		add(i%side > 0, i-1, -1)
		add(true, i, 4+loss)
		add(i%side < side-1, i+1, -1)
		add(i+side < n, i+side, -1)
		m.Starts = append(m.Starts, int32(len(m.Columns)))
	}
	return m
}

// Residual returns the length of m*x - b over that of b.
func (m HostMatrix) Residual(x, b []float64) float64 {
	product := make([]float64, len(b))
	var wrong, whole float64
	for i := range b {
		multiply(i, product, m.Starts, m.Columns, m.Values, x)
		wrong += (product[i] - b[i]) * (product[i] - b[i])
		whole += b[i] * b[i]
	}
	return math.Sqrt(wrong / whole)
}
