// Package cg solves sparse linear systems by conjugate gradients, with the whole iteration on the device.
package cg

import (
	"context"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

// A Matrix is symmetric and positive definite. The entries of row i are those from Starts[i] up to Starts[i+1].
type Matrix struct {
	Starts, Columns *kiln.Buffer[int32]
	Values          *kiln.Buffer[float64]
}

// Solve sets x so that a*x is b, within a tolerance that is relative to the length of b.
// It gives up after limit iterations, and returns how many it took.
func Solve(q kiln.Queue, x *kiln.Buffer[float64], a Matrix, b *kiln.Buffer[float64], tolerance float64, limit int) (int, error) {
	s, n := kiln.NewScope(q), b.Len()
	defer s.Close()
	r, p, ap := kiln.Temp[float64](s, n), kiln.Temp[float64](s, n), kiln.Temp[float64](s, n)
	rr, pap := kiln.Temp[float64](s, 1), kiln.Temp[float64](s, 1)
	state, more := kiln.Temp[progress](s, 1), kiln.Temp[bool](s, 1)
	launchBegin(s, n, x, r, p, b)
	algo.Dot(s, rr, r, r)
	launchAim(s, 1, tolerance, limit, state, more, rr)
	s.While(more, func(s *kiln.Scope) {
		launchMultiply(s, n, ap, a.Starts, a.Columns, a.Values, p)
		algo.Dot(s, pap, p, ap)
		launchStep(s, n, -1, r, ap, state, pap)
		algo.Dot(s, rr, r, r)
		launchStep(s, n, 1, x, p, state, pap)
		launchTurn(s, n, p, r, state, rr)
		launchJudge(s, 1, limit, state, more, rr)
	})
	var last [1]progress
	err := kiln.Read(context.Background(), s, last[:], state)
	return last[0].iterations, err
}
