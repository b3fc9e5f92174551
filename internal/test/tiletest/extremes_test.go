package tiletest

import (
	"fmt"
	"math"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// As in Go, one NaN is the least and the greatest, and -0 is less than 0.
func TestExtremesKeepNaNAndSigns(t *testing.T) {
	minusZero, f := math.Copysign(0, -1), forms[1]
	onEachDevice(t, func(t *testing.T, dev *kiln.Device) {
		for _, c := range [][2]float64{{math.NaN(), 1}, {0, minusZero}, {minusZero, 0}, {minusZero, minusZero}, {minusZero, -1}, {0, 1}, {math.Inf(-1), math.Inf(1)}} {
			odd, rest := c[0], c[1]
			a := host[gpu.Float16](f, extremesSide, extremesSide, func(row, col int) float64 {
				if row*5%extremesSide == col {
					return odd
				}
				return rest
			})
			least, most := blank[float32](t, dev, f, extremesSide, 1), blank[float32](t, dev, f, 1, extremesSide)
			must(t, launchExtremes(dev, kiln.Groups(1), least, most, blank[float32](t, dev, f, 1, 1), upload(t, dev, f, a)))
			for i, m := range []MatrixArg[float32]{least, most} {
				got, err := m.Data.Download()
				must(t, err)
				want := [2]float64{min(odd, rest), max(odd, rest)}[i]
				for at, x := range got[:extremesSide] {
					if fmt.Sprint(x) != fmt.Sprint(want) {
						t.Fatalf("one %v among %v: result %d at %d is %v, want %v", odd, rest, i, at, x, want)
					}
				}
			}
		}
	})
}
