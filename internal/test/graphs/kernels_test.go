package graphs

import "github.com/gokiln/kiln/gpu"

// These use only their own index's elements, so dst may be src.

//kiln:kernel
func mix(i int, k uint32, dst, src []uint32) { dst[i] = src[i]*k + uint32(i) }

//kiln:kernel
func accumulate(i int, k uint32, dst, src []uint32) { dst[i] += src[i] ^ k }

//kiln:kernel
func guarded(i int, k uint32, dst, src []uint32) {
	if i >= len(dst) || i >= len(src) {
		return
	}
	dst[i] = src[i] - k
}

//kiln:kernel
func sometimes(i int, k uint32, dst, src []uint32) {
	if (src[i]^k)&16 != 0 {
		dst[i] = src[i] >> 1
	}
}

//kiln:kernel
func either(i int, k uint32, dst, src []uint32) {
	v := src[i]
	if v < k {
		dst[i] = v + 3
		return
	}
	if v%3 == 0 {
		dst[i] = ^v
	} else {
		dst[i] = v % 1000
		dst[i] += k
	}
}

//kiln:kernel
func search(i int, k uint32, dst, src []uint32) {
	v := src[i]
	for round := range uint32(4) {
		for bit := range 3 {
			if v = v*5 + k; v>>bit&7 == 0 {
				dst[i] = v + round
				return
			}
		}
	}
}

var primes = [8]uint32{2, 3, 5, 7, 11, 13, 17, 19}

//kiln:kernel
func lookUp(i int, k uint32, dst, src []uint32) { dst[i] = primes[src[i]>>29]*src[i] + k }

// divide faults for some data.
//
//kiln:kernel
func divide(i int, k uint32, dst, src []uint32) { dst[i] = k / (src[i]%(k%40000+1) ^ 77) }

//kiln:kernel
func byRows(i int, k uint32, dst, src []uint32) {
	width := int(k%7) + 1
	row, col := i/width, i%width
	dst[row*width+col] = src[row*width+col] + uint32(row-col)
}

// These read other indices' elements, so dst and src must be apart.

//kiln:kernel
func blur(i int, k uint32, dst, src []uint32) {
	dst[i] = src[max(i-1, 0)] + k*src[min(i+1, len(src)-1)]
}

//kiln:kernel
func backwards(i int, k uint32, dst, src []uint32) { dst[len(dst)-1-i] = src[i] + k }

// gather faults for some data.
//
//kiln:kernel
func gather(i int, k uint32, dst, src []uint32) { dst[i] = src[src[i]%(uint32(len(src))+k%16/15)] }

//kiln:kernel
func spread(i int, k uint32, dst, src []uint32) { dst[2*i+int(k%2)] = src[i] }

//kiln:kernel
func triples(i int, k uint32, dst, src []uint32) {
	for j := range 3 {
		k = k*31 + src[3*i+j]
	}
	dst[i] = k
}

//kiln:kernel
func tally(i int, k uint32, dst, src []uint32) {
	gpu.AtomicAdd(&dst[src[i]%uint32(len(dst))], src[i]+k)
}

//kiln:kernel
func highest(i int, k uint32, dst, src []uint32) { gpu.AtomicMax(&dst[0], src[i]^k) }

//kiln:kernel group=32
func mirror(t gpu.Thread, dst, src []uint32) {
	shared, me, first := gpu.Shared[[32]uint32](t), t.Local().X, t.Group().X*32
	shared[me] = src[first+me]
	t.Barrier()
	dst[first+me] = shared[31-me]
}

//kiln:kernel
func plane(at gpu.XY, stride int, dst, src []uint32) {
	dst[at.Y*stride+at.X] = src[at.Y*stride+at.X] + uint32(at.X*at.Y)
}

//kiln:kernel
func transpose(at, size gpu.XY, dst, src []uint32) { dst[at.X*size.Y+at.Y] = src[at.Y*size.X+at.X] }

type pair struct{ a, b uint32 }

//kiln:kernel
func swap(i int, dst, src []pair) { dst[i] = pair{src[i].b + 1, src[i].a} }

//kiln:kernel
func wide(i int, dst, src []uint64) { dst[i] = src[i]*0x9e3779b97f4a7c15 + 1 }

//kiln:kernel
func narrow(i int, dst, src []uint8) { dst[i] = src[i]*3 + 1 }

// These would give other bits if a value skipped its rounding, or a constant reached a function.

//kiln:kernel
func scale(i int, a float32, dst, src []float32) { dst[i] = a * src[i] }

//kiln:kernel
func offset(i int, a float32, dst, src []float32) { dst[i] = src[i] + a }

//kiln:kernel
func third(i int, _ float32, dst, _ []float32) { dst[i] = 1.0 / 3 }

//kiln:kernel
func squash(i int, a float32, dst, src []float32) { dst[i] = a / (1 + gpu.Exp(-src[i])) }

//kiln:kernel
func toHalf(i int, dst []gpu.Float16, src []float32) { dst[i] = gpu.NewFloat16(src[i] / 64) }

//kiln:kernel
func fromHalf(i int, dst []float32, src []gpu.Float16) { dst[i] = src[i].Float32() }

//kiln:kernel
func isLarge(i int, dst []bool, src []float32) { dst[i] = src[i] > 0.5 }

//kiln:kernel
func negateIf(i int, dst []float32, src []bool) {
	if src[i] {
		dst[i] = -dst[i]
	}
}

//kiln:kernel
func addBias(i int, dst, src, bias []float32) { dst[i] = max(src[i]+bias[i%len(bias)], 0) }

//kiln:kernel
func countDown(_ int, left *int) { *left-- }

// keepOdd appends the odd elements of src to dst.
//
//kiln:kernel
func keepOdd(i int, count *int, dst, src []uint32) {
	if src[i]%2 == 1 {
		dst[gpu.AtomicAdd(count, 1)] = src[i]
	}
}

// product is a kernel with tiles that runs on every device.
//
//kiln:kernel group=64
func product(t gpu.Thread, c, a, b []float32, rows, cols, stride, depth int) {
	row, col := t.Group().Y*16, t.Group().X*16
	left := gpu.Matrix[float32]{Data: a, Rows: rows, Cols: depth, RowStride: depth, ColStride: 1}
	right := gpu.Matrix[float32]{Data: b, Rows: depth, Cols: cols, RowStride: cols, ColStride: 1}
	sum := gpu.NewTile[float32](t, 16, 16)
	as, bs := gpu.Across(t, left.From(row, 0), 16, 16), gpu.Down(t, right.From(0, col), 16, 16)
	for k := 0; k < depth; k += 16 {
		gpu.MulAdd(sum, as.Next(), bs.Next())
	}
	sum.Store(gpu.Matrix[float32]{Data: c, Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}.From(row, col))
}

// turnRound stores each element of dst once, with two groups that each walk along all of it.
//
//kiln:kernel group=32
func turnRound(t gpu.Thread, k uint32, dst, src []uint32) {
	for i := t.Group().X*32 + t.Local().X; i < len(dst); i += 64 {
		dst[len(dst)-1-i] = src[i] + k
	}
}
