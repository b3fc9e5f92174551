package algo

import (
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
	if j.ok() {
		j.note(launchWiden(j.q, b.Len(), wide, b))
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
	if sizeOf[T]() < 4 && j.ok() {
		j.note(launchNarrow(j.q, dst.Len(), dst, to))
	}
}

//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16
func widen[T Real](i int, dst []float32, src []T) { dst[i] = gpu.Convert[float32](src[i]) }

//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16
func narrow[T Real](i int, dst []T, src []float32) { dst[i] = gpu.Convert[T](src[i]) }

// runLength elements are added up at a time, which keeps the rounding errors of a long row small.
const runLength = 1024

//kiln:kernel
func softmaxChunk(row, cols int, dst, src []float32) {
	dst, src = dst[row*cols:][:cols], src[row*cols:][:cols]
	peak := gpu.Inf[float32](-1)
	for _, v := range src {
		peak = larger(peak, v)
	}
	for i, v := range src {
		dst[i] = gpu.Exp(v - peak)
	}
	sum, _ := moments(dst, 0)
	scale := 1 / sum
	for i := range dst {
		dst[i] *= scale
	}
}

// moments returns the sums of the distances from centre, and of their squares.
func moments(row []float32, centre float32) (sum, squares float32) {
	for run := range ceilDiv(len(row), runLength) {
		var a, b float32
		for _, v := range chunk(row, run, runLength) {
			a, b = a+(v-centre), b+(v-centre)*(v-centre)
		}
		sum, squares = sum+a, squares+b
	}
	return sum, squares
}

//kiln:kernel
func normChunk(row, cols int, epsilon float32, dst, src, weight, bias []float32) {
	dst, src = dst[row*cols:][:cols], src[row*cols:][:cols]
	sum, _ := moments(src, 0)
	mean := sum / float32(cols)
	_, squares := moments(src, mean)
	scale := gpu.Rsqrt(squares/float32(cols) + epsilon)
	for i, v := range src {
		v = (v - mean) * scale
		if i < len(weight) {
			v *= weight[i]
		}
		if i < len(bias) {
			v += bias[i]
		}
		dst[i] = v
	}
}
