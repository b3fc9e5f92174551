package main

import (
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/examples/solver/cg"
	"github.com/gokiln/kiln/kilntest"
)

func TestSolve(t *testing.T) {
	plate, heat := cg.Plate(12, 0.5), make([]float64, 144)
	heat[30], heat[100] = 5, -2
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		x, iterations, err := solve(dev, plate, heat)
		kilntest.Must(t, err)
		if residual := plate.Residual(x, heat); !(residual < 2e-10) || iterations < 10 || iterations > 60 {
			t.Errorf("the residual is %g after %d iterations", residual, iterations)
		}
		x, iterations, err = solve(dev, plate, make([]float64, 144))
		kilntest.Must(t, err)
		if kilntest.Equal(t, x, make([]float64, 144)); iterations != 0 {
			t.Errorf("no heat took %d iterations", iterations)
		}
	})
}
