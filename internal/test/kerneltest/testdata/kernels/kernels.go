// Package kernels is the one set of test kernels, with a file for each theme. Each file ends with
// its cases. No case states a result: that is whatever the kernel does as plain Go.
//
// It is in testdata so that kiln gen passes it over: the tests compile it themselves.
//
// A product that is then added is rounded by a conversion, unless the case has a tolerance,
// since Go may fuse the two.
package kernels

import (
	"math"
	"slices"
	"unsafe"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

// Cases returns the cases of every theme.
func Cases() []trial.Case {
	return slices.Concat(
		integerCases(), conversionCases(), floatCases(), smallFloatCases(), layoutCases(), argumentCases(),
		pointerCases(), controlCases(), functionCases(), typeCases(), stringCases(), tableCases(), rangeCases(), idiomCases(), loopCases(),
		mathCases(), libraryCases(), groupCases(), subgroupCases(), atomicCases(), faultCases(), groupFaultCases(), driverCases(),
	)
}

// edges returns the integers at which arithmetic tends to go wrong.
func edges[T gpu.Integer]() []T {
	width := 8 * unsafe.Sizeof(T(0))
	top, half := T(1)<<(width-1), T(1)<<(width/2)
	noise := uint64(0x9e3779b97f4a7c15)
	var values []T
	for _, v := range []T{0, 1, 2, 3, 7, 10, half - 1, half, half + 1, top >> 1, top - 1, top, T(noise), T(noise >> 33)} {
		values = append(values, v, -v)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// specials returns floats that include the zeros, the infinities and NaN, but give no denormals.
func specials[T gpu.Float]() []T {
	values := []T{T(math.NaN())}
	for _, v := range []T{0, 0.49999997, 0.5, 1, 1.5, 2, 2.5, 3.3, 1e-9, 1<<23 + 1, 9e18, T(math.Inf(1))} {
		values = append(values, v, -v)
	}
	return values
}

// ramp returns n evenly spaced numbers from lo to hi.
func ramp[T gpu.Number](n int, lo, hi float64) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(lo + (hi-lo)*float64(i)/float64(n-1))
	}
	return values
}

// each is the case of a kernel that maps in to out.
func each[In, Out any](kernel func(int, []In, []Out), in []In) trial.Case {
	return trial.Each(len(in), kernel, in, make([]Out, len(in)))
}

// pairs is the case of a kernel that has a result for each pair of xs and ys.
func pairs[X, Y, Out any](kernel func(gpu.XY, []X, []Y, []Out), xs []X, ys []Y) trial.Case {
	return trial.Each(gpu.XY{X: len(xs), Y: len(ys)}, kernel, xs, ys, make([]Out, len(xs)*len(ys)))
}

// indexed is the case of a kernel whose only input is its index.
func indexed[Out any](kernel func(int, []Out), n int) trial.Case {
	return trial.Each(n, kernel, make([]Out, n))
}

// mix folds v into a hash, so that one number records a whole path.
func mix[T gpu.Integer](hash int, v T) int { return hash*31 + int(v) }

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
