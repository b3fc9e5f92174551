package algo

import (
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Softmax sets each row of dst to e to the power of that row of src, divided by its sum.
// The rows have cols elements, and dst may be src. Large elements do not overflow, and negative
// infinity gives 0. A row with NaN or positive infinity, or with nothing finite, gives NaN.
func Softmax[T Real](q kiln.Queue, dst, src *kiln.Buffer[T], cols int) error {
	j := start("Softmax", q)
	j.needLength("dst", dst.Len(), src.Len())
	j.admit(as(output, "dst", dst), as(replaceable, "src", src))
	switch rows := j.rows(src.Len(), cols); {
	case !j.ok():
	case j.sweeps(cols):
		inFloat32(j, dst, src, func(dst, src *kiln.Buffer[float32]) error {
			return launchSoftmaxSwept(q, kiln.Groups(rows), cols, dst, src)
		})
	case j.form == chunked || rows == 0:
		inFloat32(j, dst, src, func(dst, src *kiln.Buffer[float32]) error { return launchSoftmaxChunk(q, rows, cols, dst, src) })
	default:
		launch, grid, shape := planRows(rows, cols, launchSoftmaxShort[T], launchSoftmaxMedium[T], launchSoftmaxLong[T])
		j.note(launch(q, grid, shape, dst, src))
	}
	return j.finish()
}

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func softmaxShort[T Real](t gpu.Thread, shape teaming, dst, src []T) {
	softmaxRow(shareOf(t, short, shape), dst, src)
}

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func softmaxMedium[T Real](t gpu.Thread, shape teaming, dst, src []T) {
	softmaxRow(shareOf(t, medium, shape), dst, src)
}

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func softmaxLong[T Real](t gpu.Thread, shape teaming, dst, src []T) {
	softmaxRow(shareOf(t, long, shape), dst, src)
}

// larger ignores NaN, which reaches the sum in any case.
func larger(a, b float32) float32 {
	if b > a {
		return b
	}
	return a
}

// decay is e to the power x, in half the instructions of gpu.Exp. Rounding the product costs no
// more than the subtraction that gave x.
func decay(x float32) float32 { return gpu.Exp2(x * math.Log2E) }

// powers is the sum of e to the power of some elements, less the greatest of them.
type powers struct{ peak, sum float32 }

// absorb adds the elements of b, and leaves their powers there.
func (p *powers) absorb(b *batch, items int) {
	peak := p.peak
	for i := range items {
		peak = larger(peak, b[i])
	}
	p.peak, p.sum = peak, p.sum*decay(p.peak-peak)
	for i := range items {
		b[i] = decay(b[i] - peak)
		p.sum += b[i]
	}
}

func softmaxRow[T Real](s share, dst, src []T) {
	const lowest = -math.MaxFloat32 // finite, so that negative infinity has a distance from it
	filler, own := gpu.Inf[float32](-1), powers{peak: lowest}
	src = inMatrix(s, src)
	for at := range s.beyond(len(src)) {
		b := loadBatch(s, after(src, at), filler)
		own.absorb(&b, s.items)
	}
	var held batch
	if len(src) > 0 {
		held = loadBatch(s, src, filler)
		own.absorb(&held, s.items)
	}
	peak := s.reduce(own.peak, lowest, larger)
	shrink := decay(own.peak - peak)
	scale := 1 / s.reduce(own.sum*shrink, 0, plus[float32])

	dst = inMatrix(s, dst)
	for i := range s.items {
		held[i] *= shrink * scale
	}
	storeBatch(s, dst, held)
	for at := range s.beyond(len(src)) {
		b := loadBatch(s, after(src, at), filler)
		for i := range s.items {
			b[i] = decay(b[i]-peak) * scale
		}
		storeBatch(s, after(dst, at), b)
	}
}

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
	scale := 1 / rowSum(dst, 0)
	for i := range dst {
		dst[i] *= scale
	}
}
