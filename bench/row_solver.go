package main

import (
	"fmt"
	"sync"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/examples/solver/cg"
)

// The problem, as peers/solver.py has it too.
const (
	plateLoss       = 0.05
	solverTolerance = 1e-8
	solverLimit     = 1000
)

func init() {
	register("solver", func(t *trial) error {
		if err := timeSolver(t, 316, "10^5"); err != nil || !isGPU(t.info) && !t.onCPU() {
			return err
		}
		if t.onCPU() {
			return timeSolver(t, 1000, "10^6")
		}
		return timeSolver(t, 3162, "10^7")
	})
}

func timeSolver(t *trial, side int, unknowns string) error {
	m, bs := cg.Plate(side, plateLoss), tabulate(side*side, func(i int) float64 { return float64(i%7 - 3 + i%11) })
	solves := func(x []float64) error {
		if residual := m.Residual(x, bs); !(residual < 2*solverTolerance) {
			return fmt.Errorf("WRONG RESULT: the residual is %g", residual)
		}
		return nil
	}
	s := kiln.NewScope(t.dev)
	defer s.Close()
	a := cg.Matrix{Starts: kiln.Put(s, m.Starts), Columns: kiln.Put(s, m.Columns), Values: kiln.Put(s, m.Values)}
	x, b := kiln.Make[float64](s, len(bs)), kiln.Put(s, bs)
	l := line{key: fmt.Sprint("solver ", side), title: "conjugate gradient, " + unknowns + " unknowns"}
	err := t.measure(l, func() error {
		_, err := cg.Solve(s, x, a, b, solverTolerance, solverLimit)
		return err
	}, func(int) error {
		xs, err := x.Download()
		if err != nil {
			return err
		}
		return solves(xs)
	})
	if err != nil || !t.onCPU() {
		return err
	}
	var xs []float64
	l.peer = "Go on all cores"
	return t.measure(l, func() error { xs = solveInGo(m, bs); return nil }, func(int) error { return solves(xs) })
}

// solveInGo has three passes in each iteration, with the sums folded into them.
func solveInGo(m cg.HostMatrix, b []float64) []float64 {
	n := len(b)
	x, r, p, ap := make([]float64, n), append([]float64(nil), b...), append([]float64(nil), b...), make([]float64, n)
	sum := func(part func(lo, hi int) float64) (total float64) {
		var mu sync.Mutex
		split(n, func(lo, hi int) {
			own := part(lo, hi)
			mu.Lock()
			defer mu.Unlock()
			total += own
		})
		return total
	}
	var rr float64
	for _, v := range r {
		rr += v * v
	}
	for goal := rr * solverTolerance * solverTolerance; rr > goal; {
		alpha := rr / sum(func(lo, hi int) (pap float64) {
			for i := lo; i < hi; i++ {
				var row float64
				for k := m.Starts[i]; k < m.Starts[i+1]; k++ {
					row += m.Values[k] * p[m.Columns[k]]
				}
				ap[i], pap = row, pap+row*p[i]
			}
			return pap
		})
		next := sum(func(lo, hi int) (next float64) {
			for i := lo; i < hi; i++ {
				r[i] -= alpha * ap[i]
				next += r[i] * r[i]
			}
			return next
		})
		beta := next / rr
		split(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				x[i], p[i] = x[i]+alpha*p[i], r[i]+beta*p[i]
			}
		})
		rr = next
	}
	return x
}
