package algo

import (
	"iter"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Real is a type that [MatMul], [Softmax] and [LayerNorm] store. They compute in float32.
type Real interface {
	float32 | gpu.Float16 | gpu.BFloat16
}

// Softmax sets each row of dst to e to the power of that row of src, divided by its sum.
// The rows have cols elements, and dst may be src. Large elements do not overflow, and negative
// infinity gives 0. A row with NaN or positive infinity, or with nothing finite, gives NaN.
func Softmax[T Real](q kiln.Queue, dst, src *kiln.Buffer[T], cols int) error {
	j := start("Softmax", q)
	j.needLength("dst", dst.Len(), src.Len())
	switch rows := j.rows(src.Len(), cols); {
	case !j.ok():
	case j.form == chunked:
		inFloat32(j, dst, src, func(dst, src *kiln.Buffer[float32]) error { return launchSoftmaxChunk(q, rows, cols, dst, src) })
	case cols <= shortRow:
		j.note(launchSoftmaxShort(q, kiln.Groups(rows), cols, dst, src))
	default:
		j.note(launchSoftmaxLong(q, kiln.Groups(rows), cols, dst, src))
	}
	return j.finish()
}

// LayerNorm sets each row of dst to (x-mean)/sqrt(variance+epsilon)*weight + bias, where x is that
// row of src. weight and bias have an element for each of the cols columns, and dst may be src.
// A nil weight stands for ones, and a nil bias for zeros.
func LayerNorm[T Real](q kiln.Queue, dst, src, weight, bias *kiln.Buffer[T], cols int, epsilon float32) error {
	j := start("LayerNorm", q)
	j.needLength("dst", dst.Len(), src.Len())
	if weight != nil {
		j.needLength("weight", weight.Len(), cols)
	}
	if bias != nil {
		j.needLength("bias", bias.Len(), cols)
	}
	switch rows := j.rows(src.Len(), cols); {
	case !j.ok():
	case j.form == chunked:
		w, b := widened(j, weight), widened(j, bias)
		inFloat32(j, dst, src, func(dst, src *kiln.Buffer[float32]) error {
			return launchNormChunk(q, rows, cols, epsilon, dst, src, w, b)
		})
	case cols <= shortRow:
		j.note(launchNormShort(q, kiln.Groups(rows), cols, epsilon, dst, src, weight, bias))
	default:
		j.note(launchNormLong(q, kiln.Groups(rows), cols, epsilon, dst, src, weight, bias))
	}
	return j.finish()
}

const (
	rowItems = 16
	shortRow = 64 * rowItems
)

// A share is one thread's part of a row. The first elements are held in registers, so a row that
// is no longer than that is read once.
type share[T Real] struct {
	gpu.Thread
	row  []T
	held [rowItems]float32
}

// shareOf holds filler in place of elements past the end of the row.
func shareOf[T Real](t gpu.Thread, row []T, filler float32) share[T] {
	s := share[T]{Thread: t, row: row}
	var loaded [rowItems]T
	for i := range loaded {
		loaded[i] = gpu.Convert[T](filler)
	}
	for i, v := range s.each(row) {
		loaded[i] = *v
	}
	for i, v := range loaded {
		s.held[i] = gpu.Convert[float32](v)
	}
	return s
}

// each yields the numbers of the thread's items that a row has, and those elements.
func (s *share[T]) each(row []T) iter.Seq2[int, *T] {
	return func(yield func(int, *T) bool) {
		head := chunk(row, 0, rowItems*s.GroupSize().X)
		for i, col := range striped(s.Thread, rowItems, len(head)) {
			yield(i, &head[col])
		}
	}
}

// rest yields the columns and elements that are not held.
func (s *share[T]) rest(yield func(int, float32) bool) {
	step := s.GroupSize().X
	if step < threads { // only the largest groups get long rows
		return
	}
	for col := rowItems*step + s.Local().X; col < len(s.row) && yield(col, gpu.Convert[float32](s.row[col])); col += step {
	}
}

func (s *share[T]) store(row []T) {
	var narrowed [rowItems]T
	for i, v := range s.held {
		narrowed[i] = gpu.Convert[T](v)
	}
	for i, v := range s.each(row) {
		*v = narrowed[i]
	}
}

//kiln:kernel group=64 T=float32,gpu.Float16,gpu.BFloat16
func softmaxShort[T Real](t gpu.Thread, cols int, dst, src []T) { softmaxRow(t, cols, dst, src) }

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func softmaxLong[T Real](t gpu.Thread, cols int, dst, src []T) { softmaxRow(t, cols, dst, src) }

// larger ignores NaN, which reaches the sum in any case.
func larger(a, b float32) float32 {
	if b > a {
		return b
	}
	return a
}

func softmaxRow[T Real](t gpu.Thread, cols int, dst, src []T) {
	peak := gpu.Inf[float32](-1)
	dst = dst[t.Group().X*cols:][:cols]
	s := shareOf(t, src[t.Group().X*cols:][:cols], peak)
	for _, v := range s.held {
		peak = larger(peak, v)
	}
	for _, v := range s.rest {
		peak = larger(peak, v)
	}
	peak = GroupReduce(t, peak, larger)
	var sum float32
	for i, v := range s.held {
		s.held[i] = gpu.Exp(v - peak)
		sum += s.held[i]
	}
	for _, v := range s.rest {
		sum += gpu.Exp(v - peak)
	}
	scale := 1 / groupSum(t, sum)
	for i := range s.held {
		s.held[i] *= scale
	}
	s.store(dst)
	for col, v := range s.rest {
		dst[col] = gpu.Convert[T](gpu.Exp(v-peak) * scale)
	}
}

//kiln:kernel group=64 T=float32,gpu.Float16,gpu.BFloat16
func normShort[T Real](t gpu.Thread, cols int, epsilon float32, dst, src, weight, bias []T) {
	normRow(t, cols, epsilon, dst, src, weight, bias)
}

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func normLong[T Real](t gpu.Thread, cols int, epsilon float32, dst, src, weight, bias []T) {
	normRow(t, cols, epsilon, dst, src, weight, bias)
}

// affine applies a column's weight and bias.
func affine[T Real](v float32, col int, weight, bias []T) T {
	w, b := float32(1), float32(0)
	if col < len(weight) {
		w = gpu.Convert[float32](weight[col])
	}
	if col < len(bias) {
		b = gpu.Convert[float32](bias[col])
	}
	return gpu.Convert[T](v*w + b)
}

func normRow[T Real](t gpu.Thread, cols int, epsilon float32, dst, src, weight, bias []T) {
	dst = dst[t.Group().X*cols:][:cols]
	s := shareOf(t, src[t.Group().X*cols:][:cols], 0)
	var sum, squares float32
	for _, v := range s.held {
		sum += v
	}
	for _, v := range s.rest {
		sum += v
	}
	mean := groupSum(t, sum) / float32(cols)
	for i := range s.each(s.row) {
		s.held[i] -= mean
	}
	for _, v := range s.held {
		squares += v * v
	}
	for _, v := range s.rest {
		squares += (v - mean) * (v - mean)
	}
	scale := gpu.Rsqrt(groupSum(t, squares)/float32(cols) + epsilon)
	for i := range s.held {
		s.held[i] *= scale
	}
	for i, w := range s.each(weight) {
		s.held[i] *= gpu.Convert[float32](*w)
	}
	for i, b := range s.each(bias) {
		s.held[i] += gpu.Convert[float32](*b)
	}
	s.store(dst)
	for col, v := range s.rest {
		dst[col] = affine((v-mean)*scale, col, weight, bias)
	}
}
