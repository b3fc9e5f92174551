package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

func init() {
	registerSized("transpose", 1<<28, timeTranspose)
	registerSized("softmax", 1<<28, timeSoftmax)
	registerSized("layernorm", 1<<28, timeLayerNorm)
}

//kiln:kernel
func copyWords(i int, dst, src []uint32) { dst[i] = src[i] }

func timeTranspose(w *workload) {
	side := int(math.Sqrt(float64(w.n)))
	xs := tabulate(w.n, noise)
	x, y := input(w, xs), zeros[uint32](w, w.n)
	w.run(contest{name: "transpose", bytes: 8, kiln: func() error { return algo.Transpose(w.dev, y, x, side) },
		check: func() error { return expect(w.trial, y, func(i int) uint32 { return noise(i%side*side + i/side) }) }})
	w.beside("transpose", "Copy", func() error { return kiln.Copy(w.dev, y, x) })
	w.beside("transpose", "a kernel that copies", func() error { return launchCopyWords(w.dev, w.n, y, x) })
	if w.onCPU() {
		ys := make([]uint32, w.n)
		w.beside("transpose", "Go loop", func() error {
			for row := range side {
				for col := range side {
					ys[col*side+row] = xs[row*side+col]
				}
			}
			return nil
		})
	}
}

// rowLengths gives 65536 rows of 4096 at the large size, and 64 of 1024 at the small one.
// The further lengths fill no tile.
func (w *workload) rowLengths() []int {
	switch {
	case w.n == smallSize:
		return []int{1024}
	case w.onCPU():
		return []int{4096}
	}
	return []int{4096, 1000, 5000}
}

func spread(i int) float32 { return float32(mix(i))/(1<<21) - 4 }

// A rowWork turns each row of a matrix into another.
type rowWork struct {
	kiln  func(y, x *kiln.Buffer[float32]) error
	plain func(y, x []float32) // one row
}

// timeRows times as many whole rows as the size holds.
func timeRows(w *workload, name string, workFor func(cols int) rowWork) {
	xs := tabulate(w.n, spread)
	x, y := input(w, xs), zeros[float32](w, w.n)
	for _, cols := range w.rowLengths() {
		if w.err != nil {
			return
		}
		work, n, name := workFor(cols), w.n/cols*cols, fmt.Sprintf("%s by %d", name, cols)
		x, y := x.Slice(0, n), y.Slice(0, n)
		w.run(contest{name: name, bytes: 8, kiln: func() error { return work.kiln(y, x) },
			check: func() error { return checkRows(y, xs, cols, work.plain) }})
		if w.onCPU() {
			ys := make([]float32, n)
			w.beside(name, "Go loop", func() error {
				for first := 0; first < n; first += cols {
					work.plain(ys[first:first+cols], xs[first:first+cols])
				}
				return nil
			})
		}
	}
}

// checkRows compares the last row, and a sample of the others.
func checkRows(y *kiln.Buffer[float32], xs []float32, cols int, plain func(y, x []float32)) error {
	got, want := make([]float32, cols), make([]float32, cols)
	for first := y.Len() - cols; first >= 0; first -= (y.Len()/cols/64 + 1) * cols {
		if err := y.Slice(first, first+cols).Read(got); err != nil {
			return err
		}
		plain(want, xs[first:first+cols])
		for i, tolerance := 0, 1e-4*float64(slices.Max(want)); i < cols; i++ {
			if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
				return fmt.Errorf("WRONG RESULT: element %d is %v, want %v", first+i, got[i], want[i])
			}
		}
	}
	return nil
}

func timeSoftmax(w *workload) {
	timeRows(w, "softmax", func(cols int) rowWork {
		return rowWork{func(y, x *kiln.Buffer[float32]) error { return algo.Softmax(w.dev, y, x, cols) }, func(y, x []float32) {
			peak, sum := slices.Max(x), float32(0)
			for i, v := range x {
				y[i] = float32(math.Exp(float64(v - peak)))
				sum += y[i]
			}
			for i := range y {
				y[i] /= sum
			}
		}}
	})
}

func timeLayerNorm(w *workload) {
	const epsilon = 1e-5
	timeRows(w, "layer norm", func(cols int) rowWork {
		weights, biases := tabulate(cols, spread), tabulate(cols, func(i int) float32 { return spread(cols + i) })
		weight, bias := input(w, weights), input(w, biases)
		return rowWork{func(y, x *kiln.Buffer[float32]) error {
			return algo.LayerNorm(w.dev, y, x, weight, bias, cols, epsilon)
		}, func(y, x []float32) {
			var sum, squares float32
			for _, v := range x {
				sum += v
			}
			mean := sum / float32(cols)
			for _, v := range x {
				squares += (v - mean) * (v - mean)
			}
			scale := float32(1 / math.Sqrt(float64(squares/float32(cols)+epsilon)))
			for i, v := range x {
				y[i] = (v-mean)*scale*weights[i] + biases[i]
			}
		}}
	})
}
