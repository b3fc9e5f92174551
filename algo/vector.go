package algo

import (
	"iter"
	"math"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Where the CPU runs vector code, a subgroup is a few vectors. The kernels here give each row or
// chunk to a group of one subgroup, which walks along it and so needs no barrier and no gather.

// sweep is the threads in such a group.
const sweep = 32

// vectorLanes returns the float32s in one of a CPU's vectors, or 0 if the kernels here do not suit the device.
func vectorLanes(device kiln.DeviceInfo) int {
	switch {
	case device.Driver != "cpu" || device.SubgroupSize != sweep:
	case slices.Contains(device.Features, "avx512"):
		return 16
	case slices.Contains(device.Features, "avx2"):
		return 8
	case slices.Contains(device.Features, "neon"):
		return 4
	}
	return 0
}

// sweeps reports whether rows of that length go to these kernels. Shorter ones would leave most lanes idle.
func (j *job) sweeps(length int) bool { return j.form == chunked && j.lanes > 0 && length >= sweep/2 }

// swept yields the thread's places below n. All lanes are active until the last step. The loop must not break.
func swept(t gpu.Thread, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		whole := n &^ (sweep - 1)
		for at := 0; at < whole; at += sweep {
			yield(at + t.Local().X)
		}
		if i := whole + t.Local().X; i < n {
			yield(i)
		}
	}
}

// stepped returns data[first+i*stride]. It lets the compiler see where lanes are neighbours.
func stepped[T any](data []T, first, i, stride int) T {
	if stride == 1 {
		return data[first+i]
	}
	return data[first+i*stride]
}

// sweptRun elements are added up at a time, which keeps the rounding errors of a long row small.
const sweptRun = sweep * 512

// sweptSum returns the sum of term(i) for each i below n, to all threads.
func sweptSum[S summand](t gpu.Thread, n int, term func(i int) S) S {
	var own S
	for first := 0; first < n; first += sweptRun {
		var run S
		for i := range swept(t, min(n-first, sweptRun)) {
			run += term(first + i)
		}
		own += run
	}
	return gpu.SubgroupSum(t, own)
}

//kiln:kernel group=32 S=uint32,uint64,float32,float64
func sumSwept[S summand](t gpu.Thread, span int, sums, x, y []S) {
	part := t.Group().X
	var sum S
	if x = chunk(x, part, span); len(y) == 0 {
		sum = sweptSum(t, len(x), func(i int) S { return x[i] })
	} else {
		y = chunk(y, part, span)
		sum = sweptSum(t, len(x), func(i int) S { return x[i] * y[i] })
	}
	if t.Local().X == 0 {
		sums[part] = sum
	}
}

//kiln:kernel group=32 W=uint32,uint64
func bestSwept[W uint32 | uint64](t gpu.Thread, span int, o order[W], values []W, indices []int, src []W, origins []int) {
	part := t.Group().X
	own := chunk(src, part, span)
	var best candidate[W]
	for i := range swept(t, len(own)) {
		if key := o.key(own[i]); key > best.key {
			best = candidate[W]{key, uint32(i)}
		}
	}
	if best.key < gpu.SubgroupMax(t, best.key) {
		best.at = math.MaxUint32
	}
	if at := gpu.SubgroupMin(t, best.at); t.Local().X == 0 {
		pick(part, part*span+int(at), values, indices, src, origins)
	}
}

//kiln:kernel group=32 S=uint32,uint64,float32,float64
func scanSwept[S summand](t gpu.Thread, span int, inclusive bool, dst, src, starts []S) {
	part, me := t.Group().X, t.Local().X
	var start, sum S
	if len(starts) > 0 {
		start = starts[part]
	}
	dst, src = chunk(dst, part, span), chunk(src, part, span)
	step := func(v S) S {
		before := gpu.SubgroupPrefixSum(t, v)
		result := before
		if inclusive {
			result += v
		}
		result += start + sum
		sum += gpu.SubgroupBroadcast(t, before+v, sweep-1)
		return result
	}
	whole := len(src) &^ (sweep - 1)
	for at := 0; at < whole; at += sweep {
		dst[at+me] = step(src[at+me])
	}
	var last S
	if whole+me < len(src) {
		last = src[whole+me]
	}
	if last = step(last); whole+me < len(src) {
		dst[whole+me] = last
	}
}

//kiln:kernel group=32
func softmaxSwept(t gpu.Thread, cols int, dst, src []float32) {
	dst, src = dst[t.Group().X*cols:][:cols], src[t.Group().X*cols:][:cols]
	peak := float32(-math.MaxFloat32)
	for i := range swept(t, cols) {
		peak = larger(peak, src[i])
	}
	peak = gpu.SubgroupMax(t, peak)
	scale := 1 / sweptSum(t, cols, func(i int) float32 {
		power := gpu.Exp(src[i] - peak)
		dst[i] = power
		return power
	})
	for i := range swept(t, cols) {
		dst[i] *= scale
	}
}

//kiln:kernel group=32
func normSwept(t gpu.Thread, cols int, form normForm, dst, src, weight, bias []float32) {
	dst, src = dst[t.Group().X*cols:][:cols], src[t.Group().X*cols:][:cols]
	var first, mean float32
	distance := func(i int) float32 { return src[i] - first - mean }
	meanOf := func(sum float32) float32 { return sum / float32(cols) }
	var variance float32
	if form.centred && cols <= sweptRun { // both sums in one pass
		first = src[0]
		var sum, squares float32
		for i := range swept(t, cols) {
			d := src[i] - first
			sum, squares = sum+d, squares+d*d
		}
		mean = meanOf(gpu.SubgroupSum(t, sum))
		variance = meanOf(gpu.SubgroupSum(t, squares)) - mean*mean
	} else if form.centred {
		first = src[0]
		mean = meanOf(sweptSum(t, cols, func(i int) float32 { return src[i] - first }))
	}
	// That variance stands only if its subtraction has lost two bits at most.
	if !(mean*mean < 3*variance) {
		variance = meanOf(sweptSum(t, cols, func(i int) float32 { return distance(i) * distance(i) }))
	}
	variance += form.epsilon
	if !trusted(variance) {
		if t.Local().X == 0 {
			normExactly(form, dst, src, weight, bias)
		}
		return
	}
	scale := gpu.Rsqrt(variance)
	if len(weight) > 0 && len(bias) > 0 {
		weight, bias = weight[:cols], bias[:cols]
		for i := range swept(t, cols) {
			dst[i] = distance(i)*scale*weight[i] + bias[i]
		}
		return
	}
	for i := range swept(t, cols) {
		v := distance(i) * scale
		if len(weight) > 0 {
			v *= weight[i]
		}
		if len(bias) > 0 {
			v += bias[i]
		}
		dst[i] = v
	}
}
