package algo

import (
	"math"

	"github.com/gokiln/kiln/gpu"
)

// On the CPU a row is computed as it is, and again in float64 if float32 did not hold its variance.

// trusted reports whether float32 has held the squares that gave a variance.
func trusted(variance float32) bool { return 0x1p-80 < variance && variance <= math.MaxFloat32 }

// normExactly has one thread do a whole row in float64, which holds the square of any float32.
func normExactly(form normForm, dst, src, weight, bias []float32) {
	var first, mean, squares float64
	if form.centred {
		first = float64(src[0])
		for _, v := range src {
			mean += float64(v) - first
		}
		mean /= float64(len(src))
	}
	distance := func(v float32) float64 { return float64(v) - first - mean }
	for _, v := range src {
		squares += distance(v) * distance(v)
	}
	scale := gpu.Rsqrt(squares/float64(len(src)) + float64(form.epsilon))
	for i, v := range src {
		v = float32(distance(v) * scale)
		if i < len(weight) {
			v *= weight[i]
		}
		if i < len(bias) {
			v += bias[i]
		}
		dst[i] = v
	}
}

//kiln:kernel
func normChunk(row, cols int, form normForm, dst, src, weight, bias []float32) {
	dst, src = dst[row*cols:][:cols], src[row*cols:][:cols]
	var first, mean, square float32
	if form.centred {
		first = src[0]
	}
	// One pass serves unless the first element is so far from the mean that the variance would cancel.
	for pass := 0; pass == 0 || pass < 3 && mean*mean > 0.75*square; pass++ {
		first += mean
		if mean, square = rowMoments(src, first); !form.centred {
			mean = 0
		}
	}
	variance := square - mean*mean + form.epsilon
	if !trusted(variance) {
		normExactly(form, dst, src, weight, bias)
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
