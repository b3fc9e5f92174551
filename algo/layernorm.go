package algo

import (
	"math"
	"math/bits"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// LayerNorm sets each row of dst to (x-mean)/sqrt(variance+epsilon)*weight + bias, where x is that
// row of src. weight and bias have an element for each of the cols columns, and dst may be src.
// A nil weight stands for ones, and a nil bias for zeros.
//
// It computes in float32, with distances from the row's first element, so a constant row gives
// exactly the bias and a small spread about a large mean is kept. A row whose variance is too large
// or too small for that, or is NaN, is computed again in float64, far more slowly.
func LayerNorm[T Real](q kiln.Queue, dst, src, weight, bias *kiln.Buffer[T], cols int, epsilon float32) error {
	j := start("LayerNorm", q)
	j.needLength("dst", dst.Len(), src.Len())
	if weight != nil {
		j.needLength("weight", weight.Len(), cols)
	}
	if bias != nil {
		j.needLength("bias", bias.Len(), cols)
	}
	if !(epsilon >= 0) {
		j.fail("epsilon is %v, and must be zero or more", epsilon)
	}
	j.admit(as(output, "dst", dst), as(replaceable, "src", src), as(input, "weight", weight), as(input, "bias", bias))
	switch rows := j.rows(src.Len(), cols); {
	case !j.ok():
	case j.form == chunked || rows == 0:
		w, b := widened(j, weight), widened(j, bias)
		inFloat32(j, dst, src, func(dst, src *kiln.Buffer[float32]) error {
			if j.sweeps(cols) {
				return launchNormSwept(q, kiln.Groups(rows), cols, epsilon, dst, src, w, b)
			}
			return launchNormChunk(q, rows, cols, epsilon, dst, src, w, b)
		})
	default:
		launch, grid, shape := planRows(rows, cols, launchNormShort[T], launchNormMedium[T], launchNormLong[T])
		inPlace, _ := kiln.Overlap(dst, src)
		j.note(launch(q, grid, shape, inPlace, epsilon, dst, src, weight, bias))
	}
	return j.finish()
}

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func normShort[T Real](t gpu.Thread, shape teaming, inPlace bool, epsilon float32, dst, src, weight, bias []T) {
	normRow(shareOf(t, short, shape), inPlace, epsilon, dst, src, weight, bias)
}

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func normMedium[T Real](t gpu.Thread, shape teaming, inPlace bool, epsilon float32, dst, src, weight, bias []T) {
	normRow(shareOf(t, medium, shape), inPlace, epsilon, dst, src, weight, bias)
}

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func normLong[T Real](t gpu.Thread, shape teaming, inPlace bool, epsilon float32, dst, src, weight, bias []T) {
	normRow(shareOf(t, long, shape), inPlace, epsilon, dst, src, weight, bias)
}

func (b *batch) sum(items int) (sum float32) {
	for i := range items {
		sum += b[i]
	}
	return sum
}

// squares returns the sum of the squared distances from mean, of the items that fit in length.
func (b *batch) squares(s share, length int, mean float32) (sum float32) {
	for i := range s.each(length) {
		sum += (b[i] - mean) * (b[i] - mean)
	}
	return sum
}

// moments describe some elements, with the squares of their distances from their own mean.
type moments struct{ count, mean, squares float32 }

// absorb adds the items of b that fit in length, by Chan's formula.
func (m *moments) absorb(s share, b *batch, length int) {
	count := float32(ceilDiv(min(length, rowItems*squad), squad))
	mean := b.sum(s.items) / count
	weight := count / (m.count + count)
	m.squares = m.around(mean, weight) + b.squares(s, length, mean)
	m.count, m.mean = m.count+count, m.mean+(mean-m.mean)*weight
}

// around returns the squared distances from another centre. weight scales what the move adds.
func (m moments) around(centre, weight float32) float32 {
	return m.squares + m.count*weight*(centre-m.mean)*(centre-m.mean)
}

// trusted reports whether float32 has held the squares that gave a variance.
func trusted(variance float32) bool { return 0x1p-80 < variance && variance <= math.MaxFloat32 }

func normRow[T Real](s share, inPlace bool, epsilon float32, dstRows, srcRows, weight, bias []T) {
	src := inMatrix(s, srcRows)
	var first T
	if row := after(srcRows, s.row*s.cols); len(row) > 0 {
		first = row[0]
	}
	// The filler is not first, or no load could start until that had arrived.
	distances := func(at int) batch {
		b := loadBatch(s, after(src, at), 0)
		// Not s.each: its branch would join that of the loads, and ragged squads would wait twice.
		fits := uint32(1)<<min((uint32(min(max(len(src)-at, 0), heldRow))+s.stride-1)>>bits.TrailingZeros32(s.stride), rowItems) - 1
		for i := range s.items {
			keep := uint32(int32(fits<<(31-i)) >> 31) // all ones if the item is in the row
			b[i] = math.Float32frombits(math.Float32bits(b[i]-gpu.Convert[float32](first)) & keep)
		}
		return b
	}
	var rest moments
	for at := range s.beyond(len(src)) {
		b := distances(at)
		rest.absorb(s, &b, len(src)-at)
	}
	held := distances(0)
	mean := s.reduce(rest.count*rest.mean+held.sum(s.items), 0, plus[float32]) / float32(s.cols)
	squares := s.reduce(rest.around(mean, 1)+held.squares(s, len(src), mean), 0, plus[float32])
	variance := squares/float32(s.cols) + epsilon

	if inPlace {
		s.Barrier() // all members have read the first element, and one may now write the whole row
	}
	dst := inMatrix(s, dstRows)
	if !trusted(variance) {
		if s.column == 0 {
			normExactly(epsilon, dst, src, weight, bias)
		}
		return
	}
	scale := gpu.Rsqrt(variance)
	finish := func(b batch, at int) {
		for i := range s.items {
			b[i] = (b[i] - mean) * scale
		}
		weight, bias := after(weight, at+int(s.column)), after(bias, at+int(s.column))
		for i, col := range s.each(len(weight)) {
			b[i] *= gpu.Convert[float32](weight[col])
		}
		for i, col := range s.each(len(bias)) {
			b[i] += gpu.Convert[float32](bias[col])
		}
		storeBatch(s, after(dst, at), b)
	}
	finish(held, 0)
	for at := range s.beyond(len(src)) {
		finish(distances(at), at)
	}
}

// normExactly has one thread do a whole row in float64, which holds the square of any float32.
func normExactly[T Real](epsilon float32, dst, src, weight, bias []T) {
	var sum, squares float64
	for _, v := range src {
		sum += gpu.Convert[float64](v) - gpu.Convert[float64](src[0])
	}
	share := 1 / float64(len(src))
	distance := func(first, v T) float64 { return gpu.Convert[float64](v) - gpu.Convert[float64](first) - sum*share }
	for _, v := range src {
		squares += distance(src[0], v) * distance(src[0], v)
	}
	scale := gpu.Rsqrt(squares*share + float64(epsilon))
	// Backwards, since dst may be src and the first element is needed to the end.
	for i := min(len(dst), len(src)) - 1; i >= 0; i-- {
		v := float32(distance(src[0], src[i]) * scale)
		if i < len(weight) {
			v *= gpu.Convert[float32](weight[i])
		}
		if i < len(bias) {
			v += gpu.Convert[float32](bias[i])
		}
		dst[i] = gpu.Convert[T](v)
	}
}

//kiln:kernel
func normChunk(row, cols int, epsilon float32, dst, src, weight, bias []float32) {
	dst, src = dst[row*cols:][:cols], src[row*cols:][:cols]
	first := src[0]
	mean := rowSum(src, first) / float32(cols)
	variance := rowSquares(src, first, mean)/float32(cols) + epsilon
	if !trusted(variance) {
		normExactly(epsilon, dst, src, weight, bias)
		return
	}
	scale := gpu.Rsqrt(variance)
	if len(weight) == len(src) && len(bias) == len(src) {
		for i, v := range src {
			dst[i] = (v-first-mean)*scale*weight[i] + bias[i]
		}
		return
	}
	for i, v := range src {
		dst[i] = (v - first - mean) * scale
	}
	for i, w := range weight {
		dst[i] *= w
	}
	for i, b := range bias {
		dst[i] += b
	}
}
