package main

import "github.com/gokiln/kiln/gpu"

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

// Each kernel has a twin of the same name in twins.ispc.

//kiln:kernel
func saxpy(i int, x, y, out []float32) { out[i] = 2.5*x[i] + y[i] }

func normalShare(x float32) float32 {
	k := 1 / (1 + 0.2316419*max(x, -x))
	tail := 0.39894228 * gpu.Exp(-x*x/2) * k * (0.31938153 + k*(-0.356563782+k*(1.781477937+k*(-1.821255978+k*1.330274429))))
	if x > 0 {
		return 1 - tail
	}
	return tail
}

//kiln:kernel
func blackScholes(i int, prices, years, out []float32) {
	const strike, rate, volatility = 1.5, 0.02, 0.3
	s, t := prices[i], years[i]
	spread := volatility * gpu.Sqrt(t)
	d := (gpu.Log(s/strike) + (rate+volatility*volatility/2)*t) / spread
	out[i] = s*normalShare(d) - strike*gpu.Exp(-rate*t)*normalShare(d-spread)
}

//kiln:kernel
func mandelbrot(at gpu.XY, xs, ys []float32, out []int32) {
	cx, cy := xs[at.X], ys[at.Y]
	x, y, n := cx, cy, int32(0)
	for ; n < 256 && x*x+y*y <= 4; n++ {
		x, y = x*x-y*y+cx, 2*x*y+cy
	}
	out[at.Y*len(xs)+at.X] = n
}

type body struct{ X, Y, Z, Mass float32 }

//kiln:kernel
func nBody(i int, bodies, others, out []body) {
	b, pull := bodies[i], body{}
	for _, o := range others {
		x, y, z := o.X-b.X, o.Y-b.Y, o.Z-b.Z
		square := x*x + y*y + z*z + 0.01
		force := o.Mass / (square * gpu.Sqrt(square))
		pull = body{pull.X + x*force, pull.Y + y*force, pull.Z + z*force, 0}
	}
	out[i] = pull
}

//kiln:kernel
func particles(i int, places, speeds, out []body) {
	p, v := places[i], speeds[i]
	out[i] = body{p.X + v.X*0.01, p.Y + v.Y*0.01, p.Z + v.Z*0.01, p.Mass}
}

//kiln:kernel
func stencil(at gpu.XY, grid, row, out []float32) {
	width := len(row)
	if i := at.Y*width + at.X; at.X > 0 && at.X < width-1 && at.Y > 0 && at.Y < width-1 {
		out[i] = 0.6*grid[i] + 0.1*(grid[i-1]+grid[i+1]+grid[i-width]+grid[i+width])
	}
}

const side = 256

//kiln:kernel
func convolve(at gpu.XY, grid, weights, out []float32) {
	var sum float32
	for k, weight := range weights {
		sum += weight * grid[at.Y*side+min(max(at.X+k-len(weights)/2, 0), side-1)]
	}
	out[at.Y*side+at.X] = sum
}

//kiln:kernel
func matrixProduct(at gpu.XY, a, b, out []float32) {
	var sum float32
	for k := range side {
		sum += a[at.Y*side+k] * b[k*side+at.X]
	}
	out[at.Y*side+at.X] = sum
}

//kiln:kernel
func polynomial(i int, xs, coefficients, out []float64) {
	var sum float64
	for _, c := range coefficients {
		sum = sum*xs[i] + c
	}
	out[i] = sum
}

//kiln:kernel
func hash(i int, keys, seeds, out []uint32) {
	h := keys[i]
	for _, seed := range seeds {
		h = (h ^ seed ^ h>>16) * 0x85ebca6b
		h = (h ^ h>>13) * 0xc2b2ae35
	}
	out[i] = h
}

//kiln:kernel
func collatz(i int, starts, limit, out []uint32) {
	steps := uint32(0)
	for n := starts[i]; n > 1 && steps < limit[0]; steps++ {
		if n%2 == 0 {
			n /= 2
		} else {
			n = 3*n + 1
		}
	}
	out[i] = steps
}

//kiln:kernel
func blend(i int, a, b, out []uint8) { out[i] = uint8(min((int32(a[i])*200+int32(b[i])*100)>>8, 255)) }

type pixel struct{ R, G, B uint8 }

//kiln:kernel
func grey(i int, pixels []pixel, weights []uint32, out []uint8) {
	p := pixels[i]
	out[i] = uint8((uint32(p.R)*weights[0] + uint32(p.G)*weights[1] + uint32(p.B)*weights[2]) >> 8)
}

//kiln:kernel
func lookUp(i int, indices []int32, table, out []float32) { out[i] = table[indices[i]] }

//kiln:kernel
func search(i int, keys, sorted []float32, out []int32) {
	lo, hi := 0, len(sorted)
	for lo < hi {
		if middle := (lo + hi) / 2; sorted[middle] < keys[i] {
			lo = middle + 1
		} else {
			hi = middle
		}
	}
	out[i] = int32(lo)
}

// treeSum adds up 256 products in each group, by a tree.
//
//kiln:kernel group=256
func treeSum(t gpu.Thread, x, y, out []float32) {
	sums, me, i := gpu.Shared[[256]float32](t), t.Local().X, t.Global().X
	sums[me] = x[i] * y[i]
	for half := 128; half > 0; half /= 2 {
		t.Barrier()
		if me < half {
			sums[me] += sums[me+half]
		}
	}
	if me == 0 {
		out[t.Group().X] = sums[0]
	}
}

// tiledProduct is a matrix product through shared memory, as one writes it for a GPU.
//
//kiln:kernel group=16x16
func tiledProduct(t gpu.Thread, a, b, out []float32) {
	as, bs := gpu.Shared[[16][16]float32](t), gpu.Shared[[16][16]float32](t)
	me, at := t.Local(), t.Global()
	var sum float32
	for from := 0; from < side; from += 16 {
		as[me.Y][me.X], bs[me.Y][me.X] = a[at.Y*side+from+me.X], b[(from+me.Y)*side+at.X]
		t.Barrier()
		for k := range 16 {
			sum += as[me.Y][k] * bs[k][me.X]
		}
		t.Barrier()
	}
	out[at.Y*side+at.X] = sum
}
