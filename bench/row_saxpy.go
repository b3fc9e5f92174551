package main

//kiln:kernel
func saxpy(i int, a float32, x, y []float32) { y[i] += a * x[i] }

func saxpyInput(i int) float32 { return float32(i % 7) }

// saxpyResult is exact, since the sums are small whole numbers.
func saxpyResult(calls int) func(int) float32 {
	return func(i int) float32 { return float32(2*calls) * saxpyInput(i) }
}

func init() { registerSizes("saxpy", 1<<28, 1<<24, smallSize, timeSaxpy) }

func timeSaxpy(w *workload) {
	x, y := input(w, tabulate(w.n, saxpyInput)), zeros[float32](w, w.n)
	if w.err == nil {
		w.err = w.measure(w.line("saxpy", 12),
			func() error { return launchSaxpy(w.dev, w.n, 2, x, y) },
			func(calls int) error { return expect(w.trial, y, saxpyResult(calls)) })
	}
}
