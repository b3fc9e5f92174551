package algo

import (
	"reflect"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// The chunked kernels take only float32, because Go does not inline a generic conversion.

// widened returns b as float32, which for a narrower type is a copy.
func widened[T Real](j *job, b *kiln.Buffer[T]) *kiln.Buffer[float32] {
	if sizeOf[T]() == 4 {
		return view[float32](j, b)
	}
	wide := temp[float32](j, b.Len())
	if halves := view[uint16](j, b); j.ok() {
		j.note(launchWiden(j.q, b.Len(), isBFloat[T](), wide, halves))
	}
	return wide
}

// inFloat32 runs a launch, which must work in place, on the elements as float32.
func inFloat32[T Real](j *job, dst, src *kiln.Buffer[T], launch func(dst, src *kiln.Buffer[float32]) error) {
	from := widened(j, src)
	to := from
	if sizeOf[T]() == 4 {
		to = view[float32](j, dst)
	}
	if j.ok() {
		j.note(launch(to, from))
	}
	if halves := view[uint16](j, dst); sizeOf[T]() == 2 && j.ok() {
		j.note(launchNarrow(j.q, dst.Len(), isBFloat[T](), halves, to))
	}
}

func isBFloat[T Real]() bool { return reflect.TypeFor[T]() == reflect.TypeFor[gpu.BFloat16]() }

//kiln:kernel
func widen(i int, bfloat bool, dst []float32, src []uint16) {
	if bfloat {
		dst[i] = gpu.BFloat16FromBits(src[i]).Float32()
	} else {
		dst[i] = gpu.Float16FromBits(src[i]).Float32()
	}
}

//kiln:kernel
func narrow(i int, bfloat bool, dst []uint16, src []float32) {
	if bfloat {
		dst[i] = gpu.NewBFloat16(src[i]).Bits()
	} else {
		dst[i] = gpu.NewFloat16(src[i]).Bits()
	}
}

// runLength elements are added up at a time, which keeps the rounding errors of a long row small.
const runLength = 1024

// rowSum adds up a row. It keeps four sums, so that no addition waits for the one before it.
func rowSum(row []float32) (sum float32) {
	for ; len(row) > 0; row = after(row, runLength) {
		var a, b, c, d float32
		run := upTo(row, runLength)
		for ; len(run) > 4; run = run[4:] {
			a, b, c, d = a+run[0], b+run[1], c+run[2], d+run[3]
		}
		for _, v := range run {
			a += v
		}
		sum += (a + b) + (c + d)
	}
	return sum
}

// rowMoments returns the mean of the distances from origin, and that of their squares.
func rowMoments(row []float32, origin float32) (mean, square float32) {
	n := float32(len(row))
	for ; len(row) > 0; row = after(row, runLength) {
		var a, b, aa, bb float32
		run := upTo(row, runLength)
		for ; len(run) > 4; run = run[4:] {
			w, x, y, z := run[0]-origin, run[1]-origin, run[2]-origin, run[3]-origin
			a, b, aa, bb = a+(w+x), b+(y+z), aa+(w*w+x*x), bb+(y*y+z*z)
		}
		for _, v := range run {
			a, aa = a+(v-origin), aa+(v-origin)*(v-origin)
		}
		mean, square = mean+(a+b), square+(aa+bb)
	}
	return mean / n, square / n
}
