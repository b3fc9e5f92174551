package tiletest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/internal/test/metalrun"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/metal"
)

// A launch is a kernel's arguments for the ways of running that are not devices, with the checks of its results.
type launch struct {
	trial.Launch
	form
	checks []func(*testing.T, []byte)
}

func addSlice[T any](l *launch, data []T) trial.Arg {
	bytes := gpu.View[byte](data)
	size := len(bytes) / len(data)
	l.Memory = append(l.Memory, make([]byte, 256-len(l.Memory)%256+l.skip*size)...)
	arg := trial.Arg{Buffer: true, Offset: len(l.Memory), Len: len(data), Stride: size}
	l.Memory, l.Args = append(l.Memory, bytes...), append(l.Args, arg)
	return arg
}

func addMatrix[T any](l *launch, m gpu.Matrix[T]) trial.Arg {
	arg := addSlice(l, m.Data)
	for _, n := range []int{m.Rows, m.Cols, m.RowStride, m.ColStride} {
		l.Args = append(l.Args, trial.Arg{Value: binary.LittleEndian.AppendUint64(nil, uint64(n)), Align: 8})
	}
	return arg
}

// addResult adds a matrix for the kernel to write.
func addResult[T gpu.TileElement](l *launch, rows, cols int, want func(row, col int) (float64, float64)) {
	m := host[T](l.form, rows, cols, func(_, _ int) float64 { return gap })
	arg := addMatrix(l, m)
	l.checks = append(l.checks, func(t *testing.T, memory []byte) {
		m.Data = gpu.View[T](trial.Aligned(memory[arg.Offset:arg.End()]))
		compare(t, l.name, m, want)
	})
}

func addProduct[S, T gpu.TileElement](rows, cols int) func(*launch, int) {
	return func(l *launch, i int) {
		size := [][3]int{{13, 16, 80}, {1, 1, 1}, {4097, 2, 3}, {2, 7, 4097}}[i]
		a, b := host[T](l.form, size[0], size[2], noise(127)), host[T](l.form, size[2], size[1], noise(126))
		l.Extent = [3]int{groups(b.Cols, cols), groups(a.Rows, rows), 1}
		addResult[S](l, a.Rows, b.Cols, productOf(a, b))
		addMatrix(l, a)
		addMatrix(l, b)
	}
}

// launches has a case of each kernel for each form. The last two are long.
var launches = map[string]func(l *launch, i int){
	"productHalf":              addProduct[float32, gpu.Float16](side, side),
	"productBrainFlipped":      addProduct[float32, gpu.BFloat16](side, side),
	"productSingle":            addProduct[float32, float32](16, 32),
	"productSingleFlipped":     addProduct[float32, float32](16, 32),
	"productBytes":             addProduct[int32, int8](16, 16),
	"productWholeBytes":        addProduct[int32, int8](32, 32),
	"productWholeBytesFlipped": addProduct[int32, int8](16, 32),
	"chain": func(l *launch, i int) {
		a := host[gpu.Float16](l.form, chainSizes[i][0], chainSizes[i][1], whole)
		result, most, total := chained(a)
		addResult[float32](l, side-i, side, exactly(result))
		addResult[float32](l, side, 1, exactly(func(row, _ int) float64 { return most[row] }))
		addResult[float32](l, 1, side, exactly(func(_, col int) float64 { return total[col] }))
		addMatrix(l, a)
	},
	"reshape": func(l *launch, _ int) {
		a := host[int8](l.form, 3, 7, whole)
		addResult[int32](l, 8, 4, exactly(reshaped(a)))
		addResult[int32](l, 1, 8, exactly(leastOf(reshaped(a))))
		addMatrix(l, a)
		addSlice(l, biases)
	},
	"extremes": func(l *launch, _ int) {
		a := host[gpu.Float16](l.form, extremesSide, extremesSide, whole)
		fold := func(pick func(x, y float64) float64, m gpu.Matrix[gpu.Float16], row int) float64 {
			x := at(m, row, 0)
			for col := range extremesSide {
				x = pick(x, at(m, row, col))
			}
			return x
		}
		addResult[float32](l, extremesSide, 1, exactly(func(row, _ int) float64 { return fold(math.Min, a, row) }))
		addResult[float32](l, 1, extremesSide, exactly(func(_, col int) float64 { return fold(math.Max, a.T(), col) }))
		product := productOf(a, a)
		addResult[float32](l, extremesSide, extremesSide, exactly(func(row, col int) float64 {
			sum, _ := product(row, col)
			return sum + at(a, row, col)
		}))
		addMatrix(l, a)
	},
	"pickedProducts": func(l *launch, _ int) {
		a, b := host[gpu.Float16](l.form, side+5, 8, whole), host[gpu.Float16](l.form, 8, 3, whole)
		product := productOf(a, b)
		addResult[float32](l, side, b.Cols, exactly(func(row, col int) float64 {
			sum, _ := product(5+row, col)
			return sum + 2
		}))
		addMatrix(l, a)
		addMatrix(l, b)
		addSlice(l, []int32{0, 5})
		addSlice(l, []int32{1})
		addSlice(l, slices.Repeat([]float32{2}, side))
	},
	"sweep": func(l *launch, i int) {
		q, k, v := sweepInputs(l.form, sweepSizes[i])
		out, summary := swept(q, k, v)
		l.Extent[0] = groups(q.Rows, sweepRows)
		addResult[float32](l, q.Rows, v.Cols, out)
		addResult[float32](l, q.Rows, 3, summary)
		addMatrix(l, q)
		addMatrix(l, k)
		addMatrix(l, v)
	},
}

func TestMetalUsesItsMatrixUnit(t *testing.T) {
	for _, k := range load(t, "tiletest").Kernels {
		b, err := metal.NewBuilder(metal.Options{})
		must(t, errors.Join(err, b.AddKernel(k.Instances[0].IR)))
		library, err := b.Library("")
		must(t, err)
		name := k.Instances[0].IR.Name
		plain := name == "productSingle" || name == "reshape" || strings.Contains(name, "Bytes")
		if uses := bytes.Contains(library.Bytes, []byte("air.simdgroup_matrix_8x8")); uses == plain {
			t.Errorf("%s uses simdgroup_matrix: %v", name, uses)
		}
	}
}

func TestInterpreterAndMetal(t *testing.T) {
	var kernels []*ir.Kernel
	for _, k := range load(t, "tiletest").Kernels {
		kernels = append(kernels, k.Instances[0].IR)
	}
	var apple kerneltest.Metal
	defer apple.Close()
	for _, e := range []kerneltest.Executor{kerneltest.Interpreter(8), kerneltest.Lowered(8), apple.Executor()} {
		t.Run(e.Name, func(t *testing.T) {
			cases := forms[:2] // the interpreter is slow
			if e.Name == "metal" {
				cases = forms
				if err := metalrun.Available(); err != nil {
					judge.Missing(t, err.Error())
				}
				must(t, apple.Prepare(kernels...))
			}
			for _, k := range kernels {
				t.Run(k.Name, func(t *testing.T) {
					for i, f := range cases {
						l := &launch{Launch: trial.Launch{Extent: [3]int{1, 1, 1}}, form: f}
						launches[k.Name](l, i)
						got, err := e.Run(k, &l.Launch)
						if must(t, err); got.Fault != nil {
							t.Fatal(got.Fault)
						}
						for _, check := range l.checks {
							check(t, got.Memory)
						}
					}
				})
			}
		})
	}
}
