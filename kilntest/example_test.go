package kilntest_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/kilntest"
)

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

//kiln:kernel
func Saxpy(i int, a float32, x, y []float32) { y[i] += a * x[i] }

func TestSaxpy(t *testing.T) {
	xs, ys := []float32{1, 2, 3}, []float32{4, 5, 6}
	want := slices.Clone(ys)
	for i := range want {
		Saxpy(i, 2, xs, want)
	}
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		x, y := kilntest.Upload(t, dev, xs), kilntest.Upload(t, dev, ys)
		kilntest.Must(t, LaunchSaxpy(dev, len(ys), 2, x, y))
		kilntest.Within(t, kilntest.Download(t, y), want, 1)
	})
}

// A printer stands in for a test's t in the examples, and prints its failures.
type printer struct{ testing.TB }

func (printer) Helper()                           {}
func (printer) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }

func ExampleEqual() {
	type Hit struct {
		ID    int32
		Point [2]float64
	}
	nan := math.NaN()
	got := []Hit{{1, [2]float64{nan, 2}}, {7, [2]float64{0, 0.5}}}
	want := []Hit{{1, [2]float64{nan, 2}}, {2, [2]float64{0, math.Inf(1)}}}
	kilntest.Equal(printer{}, got, want)
	// Output:
	// 1 of 2 elements differ:
	// [1].ID: got 7, want 2
	// [1].Point[1]: got 0.5, want +Inf
}

func ExampleWithin() {
	got := []gpu.Float16{gpu.NewFloat16(1025), gpu.NewFloat16(1027)}
	want := []gpu.Float16{gpu.NewFloat16(1024), gpu.NewFloat16(1024)}
	kilntest.Within(printer{}, got, want, 2)
	// Output:
	// 1 of 2 elements differ by more than 2 ulp:
	// [1]: got 1027, want 1024 (3 ulp)
}
