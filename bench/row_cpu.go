package main

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

//kiln:kernel
func saxpy2(at gpu.XY, width int, a float32, x, y []float32) { saxpy(at.Y*width+at.X, a, x, y) }

//kiln:kernel
func saxpy3(at gpu.XYZ, side int, a float32, x, y []float32) {
	saxpy((at.Z*side+at.Y)*side+at.X, a, x, y)
}

//go:noinline
func saxpyByHand(lo, hi int, a float32, x, y []float32) {
	for i := lo; i < hi; i++ {
		saxpy(i, a, x, y)
	}
}

//go:noinline
func saxpy2ByHand(lo, hi, width int, a float32, x, y []float32) {
	for row := lo; row < hi; row++ {
		for column := range width {
			saxpy2(gpu.XY{X: column, Y: row}, width, a, x, y)
		}
	}
}

//go:noinline
func saxpy3ByHand(lo, hi, side int, a float32, x, y []float32) {
	for plane := lo; plane < hi; plane++ {
		for row := range side {
			for column := range side {
				saxpy3(gpu.XYZ{X: column, Y: row, Z: plane}, side, a, x, y)
			}
		}
	}
}

func init() { register("cpu", compareWithGoroutines) }

// compareWithGoroutines times the CPU device against the same function in loops split by hand.
func compareWithGoroutines(t *trial) error {
	if !t.onCPU() {
		return nil
	}
	const n, width, side = 1 << 24, 1 << 12, 1 << 8
	xs, ys := tabulate(n, saxpyInput), make([]float32, n)
	x, y, err := saxpyBuffers(t, xs)
	if err != nil {
		return err
	}
	for _, shape := range []struct {
		name   string
		launch func() error
		parts  int
		byHand func(lo, hi int)
	}{
		{"1-D", func() error { return launchSaxpy(t.dev, n, 2, x, y) },
			n, func(lo, hi int) { saxpyByHand(lo, hi, 2, xs, ys) }},
		{"2-D", func() error { return launchSaxpy2(t.dev, gpu.XY{X: width, Y: width}, width, 2, x, y) },
			width, func(lo, hi int) { saxpy2ByHand(lo, hi, width, 2, xs, ys) }},
		{"3-D", func() error { return launchSaxpy3(t.dev, gpu.XYZ{X: side, Y: side, Z: side}, side, 2, x, y) },
			side, func(lo, hi int) { saxpy3ByHand(lo, hi, side, 2, xs, ys) }},
	} {
		l := line{key: shape.name, title: "CPU saxpy, 2^24, " + shape.name, work: 12 * n, unit: "GB/s"}
		if err := t.measure(l, shape.launch, func(calls int) error { return expect(t, y, saxpyResult(calls)) }); err != nil {
			return err
		}
		l.peer = "goroutines"
		clear(ys)
		byHand := func() error { split(shape.parts, shape.byHand); return nil }
		if err := t.measure(l, byHand, func(calls int) error { return expectSlice(ys, saxpyResult(calls)) }); err != nil {
			return err
		}
	}
	return nil
}

func saxpyBuffers(t *trial, xs []float32) (x, y *kiln.Buffer[float32], err error) {
	if x, err = kiln.Upload(t.dev, xs); err == nil {
		y, err = kiln.Alloc[float32](t.dev, len(xs))
	}
	return x, y, err
}
