package main

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gokiln/kiln"
)

// The row "ordinary" is kernels of the kind that Rodinia and HeCBench collect. Each was written once,
// in the obvious way and before it was timed, with a twin of the same name in peers/ordinary_library.cu.

// An ordinaryKernel makes its data and says how to run on it.
type ordinaryKernel struct {
	name, suite string
	setUp       func(w *workload) problem
}

// A problem is one kernel with its data.
type problem struct {
	launch func() error
	twin   []any        // the twin's arguments
	check  func() error // compares the results with plain Go's, and clears them
}

const ordinaryRow = "ordinary"

var (
	ordinaryKernels []ordinaryKernel
	kernelPattern   = patternFlag("kernels", "of the row "+ordinaryRow+", run only the kernels that match this `regexp`")
)

func registerOrdinary(name string, setUp func(w *workload) problem) {
	ordinaryKernels = append(ordinaryKernels, ordinaryKernel{name, "ordinary kernels", setUp})
}

func registerFurther(name string, setUp func(w *workload) problem) {
	ordinaryKernels = append(ordinaryKernels, ordinaryKernel{name, "further ordinary kernels", setUp})
}

func registerUntuned(name string, setUp func(w *workload) problem) {
	ordinaryKernels = append(ordinaryKernels, ordinaryKernel{name, "untuned ordinary kernels", setUp})
}

func init() { register(ordinaryRow, timeOrdinary) }

func timeOrdinary(t *trial) error {
	for _, k := range ordinaryKernels {
		if !(*kernelPattern).MatchString(k.name) {
			continue
		}
		w := &workload{trial: t}
		p := k.setUp(w)
		l := line{key: k.name, title: k.name, suite: k.suite}
		w.besideTwin(l, p, twin{"ordinary_library.cu", k.name, "CUDA C++"})
		w.timeTwin(l, p, twin{"ordinary" + approximate + "_library.cu", k.name, "CUDA C++"})
		if w.err != nil {
			t.table.fail(k.name, t.info, w.err)
		}
	}
	return nil
}

// fraction gives the kernels' data, from 0 up to 1.
func fraction(i int) float32 { return float32(mix(i)) / (1 << 24) }

// fractions returns n of those, from a sequence that seed picks.
func fractions(n, seed int) []float32 {
	return tabulate(n, func(i int) float32 { return fraction(i + seed<<26) })
}

// near reports whether two results agree but for rounding.
func near[T float32 | float64](got, want T) bool {
	tolerance := 1e-4
	if _, wide := any(got).(float64); wide {
		tolerance = 1e-11
	}
	return math.Abs(float64(got-want)) <= tolerance*(1+math.Abs(float64(want)))
}

func equal[T comparable](got, want T) bool { return got == want }

// sampled returns a check of some thousands of a buffer's elements, the first and last among them.
// Compute sets element i of want.
func sampled[T any](w *workload, b *kiln.Buffer[T], same func(got, want T) bool, compute func(i int, want []T)) func() error {
	return func() error {
		got, err := b.Download()
		want := make([]T, len(got))
		const samples = 4000
		for s := 0; s <= samples && err == nil; s++ {
			i := min(s*len(got)/samples+s%7, len(got)-1)
			if compute(i, want); !same(got[i], want[i]) {
				err = fmt.Errorf("WRONG RESULT: element %d is %v, want %v", i, got[i], want[i])
			}
		}
		return cmp.Or(err, kiln.Clear(w.dev, b))
	}
}
