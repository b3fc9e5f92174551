package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

// A rowShape is one of the functions that work by rows, on a matrix.
type rowShape struct {
	Function, Type string
	Rows, Cols     int
	Drawn          bool
}

func (s rowShape) title() string {
	title := fmt.Sprintf("%s, %s, %d rows of %d", s.Function, s.Type, s.Rows, s.Cols)
	if s.Drawn {
		title += ", drawn"
	}
	return title
}

// rowShapes gives most matrices 2^26 elements, which no cache holds.
func rowShapes(random *rand.Rand) (list []rowShape) {
	const elements = 1 << 26
	for _, function := range []string{"softmax", "layer norm"} {
		for _, element := range []string{"float32", "bfloat16"} {
			for _, cols := range []int{64, 768, 1001, 4096, 16384, 32768, 50257, 131072, 1 << 20} {
				list = append(list, rowShape{function, element, elements / cols, cols, false})
			}
		}
		list = append(list, rowShape{function, "float32", 32, 131072, false})
		for range 3 {
			cols, element := logUniform(random, 64, 1<<20), []string{"float32", "float16", "bfloat16"}[random.IntN(3)]
			list = append(list, rowShape{function, element, logUniform(random, elements/8, elements) / cols, cols, true})
		}
	}
	return append(list, rowShape{"RMS norm", "bfloat16", elements / 4096, 4096, false})
}

const normEpsilon = 1e-5

// exact returns one row of the result. The weights are the matrix's first row, and the biases its second.
func (s rowShape) exact(row int) []float64 {
	xs := tabulate(s.Cols, func(i int) float64 { return rowElement(row*s.Cols + i) })
	mean := func(f func(x float64) float64) (sum float64) {
		for _, x := range xs {
			sum += f(x)
		}
		return sum / float64(s.Cols)
	}
	if s.Function == "softmax" {
		total := mean(math.Exp) * float64(s.Cols)
		return tabulate(s.Cols, func(i int) float64 { return math.Exp(xs[i]) / total })
	}
	centre, biased := 0.0, 0.0
	if s.Function == "layer norm" {
		centre, biased = mean(func(x float64) float64 { return x }), 1
	}
	deviation := math.Sqrt(mean(func(x float64) float64 { return (x - centre) * (x - centre) }) + normEpsilon)
	return tabulate(s.Cols, func(i int) float64 { return (xs[i]-centre)/deviation*rowElement(i) + biased*rowElement(s.Cols+i) })
}

// rowElement lies between -4 and 4, and every type holds it exactly.
func rowElement(i int) float64 { return float64(mix(i)%256-128) / 32 }

// timeRowShape allows each result an error of tolerance, relative to the greatest in its row, and of least besides.
func timeRowShape[T algo.Real](t *trial, s rowShape, size int, tolerance, least float64) error {
	if !isGPU(t.info) {
		s.Rows = max(s.Rows/32, 2)
	}
	scope := kiln.NewScope(t.dev)
	defer scope.Close()
	n, levels := s.Rows*s.Cols, tabulate(256, func(i int) T { return gpu.Convert[T](float64(i-128) / 32) })
	x, err := sweepInput(t, n, func(i int) T { return levels[mix(i)%256] })
	y := kiln.Make[T](scope, n)
	if err := errors.Join(err, scope.Err()); err != nil {
		return err
	}
	weight, bias := x.Slice(0, s.Cols), x.Slice(s.Cols, 2*s.Cols)
	call := map[string]func() error{
		"softmax":    func() error { return algo.Softmax(t.dev, y, x, s.Cols) },
		"layer norm": func() error { return algo.LayerNorm(t.dev, y, x, weight, bias, s.Cols, normEpsilon) },
		"RMS norm":   func() error { return algo.RMSNorm(t.dev, y, x, weight, s.Cols, normEpsilon) },
	}[s.Function]
	l := line{key: s.title(), title: s.title(), work: float64(2 * n * size), unit: "GB/s", suite: "rows of all lengths"}
	return t.measure(l, call, func(int) error {
		for _, row := range []int{0, s.Rows / 3, s.Rows - 1} {
			got, err := y.Slice(row*s.Cols, (row+1)*s.Cols).Download()
			if err != nil {
				return err
			}
			want := s.exact(row)
			slack := least + tolerance*max(slices.Max(want), -slices.Min(want))
			for i, v := range got {
				if !(math.Abs(gpu.Convert[float64](v)-want[i]) <= slack) {
					return fmt.Errorf("WRONG RESULT: element %d of row %d is %v, want %v", i, row, v, want[i])
				}
			}
		}
		return nil
	})
}

func init() {
	registerSweep("lengths", rowShapes, func(t *trial, s rowShape) error {
		switch s.Type {
		case "float16":
			return timeRowShape[gpu.Float16](t, s, 2, 0x1p-10, 0x1p-24)
		case "bfloat16":
			return timeRowShape[gpu.BFloat16](t, s, 2, 0x1p-7, 0)
		}
		return timeRowShape[float32](t, s, 4, 1e-5, 0)
	})
}
