package kernels

import (
	"math"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

// The kernels here have the shapes from which an optimiser drops checks and narrows integers.

//kiln:kernel
func ClampedStencil(p gpu.XY, w, h, radius int, in []uint8, out []int32) {
	var total int32
	for dy := -radius; dy <= radius; dy++ {
		for dx := -radius; dx <= radius; dx++ {
			total += int32(in[min(max(p.Y+dy, 0), h-1)*w+min(max(p.X+dx, 0), w-1)])
		}
	}
	out[p.Y*w+p.X] = total
}

//kiln:kernel
func MatrixProduct(p gpu.XY, n, inner int, a, b, c []int32) {
	for k := range inner {
		c[p.Y*n+p.X] += a[p.Y*inner+k] * b[k*n+p.X]
	}
}

//kiln:kernel
func Strided(i, start, stride, count int, in []int16, out []int) {
	for j := range count {
		out[i] = mix(out[i], in[start+i+j*stride])
	}
}

//kiln:kernel
func PastThirtyTwoBits(i, far int, in []int16, out [][6]int) {
	o := &out[i]
	*o = [6]int{i * far, i << 31 >> 30, (i + math.MaxInt32) / 2, (i - 5) % 4, int(in[(i*far+3)%len(in)]), int(uint32(i - 2))}
	if j := i + far - 1<<32; j >= 0 && j < len(in) {
		o[0] += int(in[j])
	}
	if j := int(int8(i * 50)); uint(j) < uint(len(in)) {
		o[1] += int(in[j])
	}
}

//kiln:kernel
func WrappingCounters(i int, in []int16, out []int) {
	for j := int8(120 + i); j > 0; j += 3 {
		out[i] = mix(out[i], in[int(j)%len(in)])
	}
	for j := math.MaxInt - i; j > 0; j++ {
		out[i]++
	}
	for j := uint32(i); j < 100; j-- {
		out[i] = mix(out[i], in[j])
	}
}

func rangeCases() []trial.Case {
	const outOfRange = "index out of range"
	bytes, shorts := trial.Random[uint8](30, 19*7), trial.Random[int16](31, 64)
	stencil := func(radius int, in []uint8) trial.Case {
		return trial.Each(gpu.XY{X: 19, Y: 7}, ClampedStencil, 19, 7, radius, in, make([]int32, 19*7))
	}
	product := func(inner, sizeOfB int) trial.Case {
		return trial.Each(gpu.XY{X: 9, Y: 5}, MatrixProduct, 9, inner, trial.Random[int32](32, 5*inner), trial.Random[int32](33, sizeOfB), make([]int32, 45))
	}
	strided := func(name string, start, stride, count int) trial.Case {
		return trial.Each(4, Strided, start, stride, count, shorts, make([]int, 4)).Named(name)
	}
	return []trial.Case{
		stencil(2, bytes), stencil(-1, nil).Named("no-rounds"), stencil(1, bytes[1:]).Named("short").Faults(outOfRange),
		product(11, 99), product(0, 0).Named("no-rounds"), product(11, 98).Named("short").Faults(outOfRange),
		strided("tight", 0, 6, 11), strided("down", 60, -6, 11), strided("unused", -1<<50, 1<<62, 0), strided("once", 1, 1<<62, 1),
		strided("over", 1, 6, 11).Faults(outOfRange), strided("under", 59, -6, 11).Faults(outOfRange),
		strided("wraps-32", 0, 1<<32, 2).Faults(outOfRange), strided("wraps-64", 0, 1<<62, 5).Faults(outOfRange),
		trial.Each(12, PastThirtyTwoBits, 1<<32-3, shorts, make([][6]int, 12)),
		trial.Each(7, WrappingCounters, shorts, make([]int, 7)),
	}
}
