package main

import (
	"fmt"
	"math/bits"

	"github.com/gokiln/kiln"
)

//kiln:kernel
func saxpy(i int, a float32, x, y []float32) { y[i] += a * x[i] }

func saxpyInput(i int) float32 { return float32(i % 7) }

// saxpyResult is exact, since the sums are small whole numbers.
func saxpyResult(calls int) func(int) float32 {
	return func(i int) float32 { return float32(2*calls) * saxpyInput(i) }
}

func saxpyBuffers(t *trial, xs []float32) (x, y *kiln.Buffer[float32], err error) {
	if x, err = kiln.Upload(t.dev, xs); err == nil {
		y, err = kiln.Alloc[float32](t.dev, len(xs))
	}
	return x, y, err
}

func power(n int) string { return fmt.Sprint("2^", bits.Len(uint(n))-1) }

func init() {
	register("saxpy", func(t *trial) error {
		n := t.size(1<<28, 1<<24)
		x, y, err := saxpyBuffers(t, tabulate(n, saxpyInput))
		if err != nil {
			return err
		}
		return t.measure(line{key: "saxpy", title: "saxpy, " + power(n), work: 12 * float64(n), unit: "GB/s"},
			func() error { return launchSaxpy(t.dev, n, 2, x, y) },
			func(calls int) error { return expect(t, y, saxpyResult(calls)) })
	})
}
