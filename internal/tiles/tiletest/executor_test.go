package tiletest

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/judge"
	"github.com/gokiln/kiln/internal/kerneltest"
	"github.com/gokiln/kiln/internal/kerneltest/trial"
	"github.com/gokiln/kiln/internal/metalrun"
	"github.com/gokiln/kiln/ir"
)

// A launch is one group's arguments, for the ways of running that are not devices.
type launch struct{ trial.Launch }

func addSlice[T any](l *launch, data []T) trial.Arg {
	bytes := gpu.View[byte](data)
	l.Memory = append(l.Memory, make([]byte, 256-len(l.Memory)%256)...)
	arg := trial.Arg{Buffer: true, Offset: len(l.Memory), Len: len(data), Stride: len(bytes) / len(data)}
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

// addResult adds a matrix for the kernel to write, and returns what checks it in the memory afterwards.
func addResult[T gpu.TileElement](l *launch, rows, cols int, want func(row, col int) (float64, float64)) func(*testing.T, []byte) {
	m := host[T](forms[0], rows, cols, whole)
	arg := addMatrix(l, m)
	return func(t *testing.T, memory []byte) {
		m.Data = gpu.View[T](trial.Aligned(memory[arg.Offset:arg.End()]))
		for i := range rows * cols {
			if value, bound := want(i/cols, i%cols); !(math.Abs(at(m, i/cols, i%cols)-value) <= bound) {
				t.Fatalf("(%d, %d) is %v, want %v", i/cols, i%cols, at(m, i/cols, i%cols), value)
			}
		}
	}
}

func addProduct[S, T gpu.TileElement](l *launch) func(*testing.T, []byte) {
	a, b := host[T](forms[0], 13, 80, noise(127)), host[T](forms[2], 80, 11, noise(126))
	check := addResult[S](l, a.Rows, b.Cols, productOf(a, b))
	addMatrix(l, a)
	addMatrix(l, b)
	return check
}

var launches = map[string]func(*launch) func(*testing.T, []byte){
	"productHalf":         addProduct[float32, gpu.Float16],
	"productBrainFlipped": addProduct[float32, gpu.BFloat16],
	"productSingle":       addProduct[float32, float32],
	"productBytes":        addProduct[int32, int8],
	"chain": func(l *launch) func(*testing.T, []byte) {
		a := host[gpu.Float16](forms[0], 37, 59, whole)
		result, _, _ := chained(a)
		check := addResult[float32](l, side, side, exactly(result))
		addResult[float32](l, side, 1, nil)
		addResult[float32](l, 1, side, nil)
		addMatrix(l, a)
		return check
	},
	"reshape": func(l *launch) func(*testing.T, []byte) {
		a := host[int8](forms[1], 3, 7, whole)
		addResult[int32](l, 8, 4, nil)
		check := addResult[int32](l, 1, 8, exactly(leastOf(reshaped(a))))
		addMatrix(l, a)
		addSlice(l, biases)
		return check
	},
}

func TestInterpreterAndMetal(t *testing.T) {
	var kernels []*ir.Kernel
	for _, k := range load(t, "tiletest").Kernels {
		kernels = append(kernels, k.Instances[0].IR)
	}
	var metal kerneltest.Metal
	defer metal.Close()
	for _, e := range []kerneltest.Executor{kerneltest.Interpreter(8), kerneltest.Lowered(8), metal.Executor()} {
		t.Run(e.Name, func(t *testing.T) {
			if e.Name == "metal" {
				if err := metalrun.Available(); err != nil {
					judge.Missing(t, err.Error())
				}
				must(t, metal.Prepare(kernels...))
			}
			for _, k := range kernels {
				t.Run(k.Name, func(t *testing.T) {
					l := &launch{trial.Launch{Extent: [3]int{1, 1, 1}}}
					check := launches[k.Name](l)
					got, err := e.Run(k, &l.Launch)
					if must(t, err); got.Fault != nil {
						t.Fatal(got.Fault)
					}
					check(t, got.Memory)
				})
			}
		})
	}
}
