package cg

// progress is what the iteration carries from one round to the next. Residuals are squared lengths.
type progress struct {
	residual, goal float64
	iterations     int
}

//kiln:kernel
func begin(i int, x, r, p, b []float64) { x[i], r[i], p[i] = 0, b[i], b[i] }

//kiln:kernel
func aim(_ int, tolerance float64, limit int, state *progress, more *bool, residual *float64) {
	*state = progress{residual: *residual, goal: *residual * tolerance * tolerance}
	*more = state.residual > state.goal && limit > 0
}

//kiln:kernel
func multiply(row int, y []float64, starts, columns []int32, values, x []float64) {
	var sum float64
	for k := starts[row]; k < starts[row+1]; k++ {
		sum += values[k] * x[columns[k]]
	}
	y[row] = sum
}

// step moves y along a direction, as far as makes the error least.
//
//kiln:kernel
func step(i int, sign float64, y, direction []float64, state *progress, curvature *float64) {
	y[i] += sign * state.residual / *curvature * direction[i]
}

// turn makes p conjugate to the directions before it.
//
//kiln:kernel
func turn(i int, p, r []float64, state *progress, residual *float64) {
	p[i] = r[i] + *residual/state.residual*p[i]
}

//kiln:kernel
func judge(_ int, limit int, state *progress, more *bool, residual *float64) {
	state.residual = *residual
	state.iterations++
	*more = state.residual > state.goal && state.iterations < limit
}
