package main

import (
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Ordinary kernels that nothing in the compiler was tuned on. They are summed up apart from the others.

func init() {
	registerUntuned("advect", setUpAdvect)
	registerUntuned("kepler", setUpKepler)
	registerUntuned("cosines", setUpCosines)
	registerUntuned("encode", setUpEncode)
	registerUntuned("density", setUpDensity)
}

// advect moves a dye with a flow: it follows the velocity back for one step, and interpolates there.
//
//kiln:kernel
func advect(at gpu.XY, width, height int, step float32, u, v, dye, next []float32) {
	cell := at.Y*width + at.X
	x := min(max(float32(at.X)-step*u[cell], 0), float32(width-2))
	y := min(max(float32(at.Y)-step*v[cell], 0), float32(height-2))
	col, row := int(x), int(y)
	right, down := x-float32(col), y-float32(row)
	above := (1-right)*dye[row*width+col] + right*dye[row*width+col+1]
	below := (1-right)*dye[(row+1)*width+col] + right*dye[(row+1)*width+col+1]
	next[cell] = (1-down)*above + down*below
}

func setUpAdvect(w *workload) problem {
	width, height, step := w.size(4000, 400), w.size(3000, 300), float32(4) // whose products are exact
	us, vs, colours := fractions(width*height, 0), fractions(width*height, 1), fractions(width*height, 2)
	u, v, dye, next := input(w, us), input(w, vs), input(w, colours), zeros[float32](w, width*height)
	return problem{
		func() error {
			return launchAdvect(w.dev, gpu.XY{X: width, Y: height}, width, height, step, u, v, dye, next)
		},
		[]any{width, height, step, u, v, dye, next},
		sampled(w, next, near, func(i int, want []float32) {
			advect(gpu.XY{X: i % width, Y: i / width}, width, height, step, us, vs, colours, want)
		}),
	}
}

// kepler finds where each body is on its orbit. It solves Kepler's equation by Newton's method, and gives the true anomaly.
//
//kiln:kernel
func kepler(i int, means, eccentricities, anomalies []float64) {
	mean, e := means[i], eccentricities[i]
	angle := mean
	for range 20 {
		change := (angle - e*math.Sin(angle) - mean) / (1 - e*math.Cos(angle))
		angle -= change
		if math.Abs(change) < 1e-12 {
			break
		}
	}
	anomalies[i] = math.Atan2(math.Sqrt(1-e*e)*math.Sin(angle), math.Cos(angle)-e)
}

func setUpKepler(w *workload) problem {
	n := w.size(4_000_000, 50_000)
	ms := tabulate(n, func(i int) float64 { return 3 * float64(fraction(2*i)) })
	es := tabulate(n, func(i int) float64 { return 0.8 * float64(fraction(2*i+1)) })
	means, eccentricities, anomalies := input(w, ms), input(w, es), zeros[float64](w, n)
	return problem{
		func() error { return launchKepler(w.dev, n, means, eccentricities, anomalies) },
		[]any{n, means, eccentricities, anomalies},
		sampled(w, anomalies, near, func(i int, want []float64) { kepler(i, ms, es, want) }),
	}
}

const blockSide = 8

// cosines is JPEG's transform of each block of 8 by 8 pixels: first along the rows, and then down the columns.
//
//kiln:kernel group=64
func cosines(t gpu.Thread, width int, basis []float32, pixels []uint8, coefficients []float32) {
	block, rows := gpu.Shared[[blockSide][blockSide]float32](t), gpu.Shared[[blockSide][blockSide]float32](t)
	x, y, across := t.Local().X%blockSide, t.Local().X/blockSide, width/blockSide
	place := (t.Group().X/across*blockSide+y)*width + t.Group().X%across*blockSide + x
	block[y][x] = float32(pixels[place]) - 128
	t.Barrier()
	var sum float32
	for k := range blockSide {
		sum += basis[x*blockSide+k] * block[y][k]
	}
	rows[y][x] = sum
	t.Barrier()
	sum = 0
	for k := range blockSide {
		sum += basis[y*blockSide+k] * rows[k][x]
	}
	coefficients[place] = sum
}

func setUpCosines(w *workload) problem {
	width, height := w.size(3840, 160), w.size(2160, 80)
	blocks := width * height / (blockSide * blockSide)
	waves := tabulate(blockSide*blockSide, func(i int) float32 {
		frequency, k := float64(i/blockSide), float64(i%blockSide)
		return float32(math.Sqrt(min(frequency+1, 2)/blockSide) * math.Cos((k+0.5)*frequency*math.Pi/blockSide))
	})
	picture := tabulate(width*height, func(i int) uint8 { return uint8(mix(i)) })
	basis, pixels, coefficients := input(w, waves), input(w, picture), zeros[float32](w, len(picture))
	return problem{
		func() error { return launchCosines(w.dev, kiln.Groups(blocks), width, basis, pixels, coefficients) },
		[]any{blocks, width, basis, pixels, coefficients},
		sampled(w, coefficients, near, func(i int, want []float32) {
			x, y, sum := i%blockSide, i/width%blockSide, 0.0
			for k := range blockSide * blockSide {
				col, row := k%blockSide, k/blockSide
				sum += float64(waves[x*blockSide+col]) * float64(waves[y*blockSide+row]) * (float64(picture[i+(row-y)*width+col-x]) - 128)
			}
			want[i] = float32(sum)
		}),
	}
}

const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

// encode writes each three bytes as four letters of base 64.
//
//kiln:kernel
func encode(i int, data, text []byte) {
	word := uint32(data[3*i])<<16 | uint32(data[3*i+1])<<8 | uint32(data[3*i+2])
	for k := range 4 {
		text[4*i+k] = alphabet[word>>(18-6*k)&63]
	}
}

func setUpEncode(w *workload) problem {
	n := w.size(30_000_000, 100_000)
	message := tabulate(3*n, func(i int) byte { return byte(mix(i)) })
	data, text := input(w, message), zeros[byte](w, 4*n)
	return problem{
		func() error { return launchEncode(w.dev, n, data, text) },
		[]any{n, data, text},
		sampled(w, text, equal, func(i int, want []byte) { encode(i/4, message, want) }),
	}
}

type droplet struct{ X, Y float32 }

// density sums a smoothing kernel over the particles in the nine cells around each. They are sorted by their cells, whose sides are 1.
//
//kiln:kernel
func density(i int, side int, starts []int32, droplets []droplet, densities []float32) {
	p := droplets[i]
	var sum float32
	for y := max(int(p.Y)-1, 0); y <= min(int(p.Y)+1, side-1); y++ {
		for x := max(int(p.X)-1, 0); x <= min(int(p.X)+1, side-1); x++ {
			for _, q := range droplets[starts[y*side+x]:starts[y*side+x+1]] {
				if rest := 1 - (p.X-q.X)*(p.X-q.X) - (p.Y-q.Y)*(p.Y-q.Y); rest > 0 {
					sum += rest * rest * rest
				}
			}
		}
	}
	densities[i] = sum
}

func setUpDensity(w *workload) problem {
	side, firsts := w.size(600, 60), []int32{0}
	var fluid []droplet
	for cell := range side * side {
		for range 4 + mix(cell)%9 {
			at := 2 * len(fluid)
			fluid = append(fluid, droplet{float32(cell%side) + 0.99*fraction(at), float32(cell/side) + 0.99*fraction(at+1)})
		}
		firsts = append(firsts, int32(len(fluid)))
	}
	n := len(fluid)
	starts, droplets, densities := input(w, firsts), input(w, fluid), zeros[float32](w, n)
	return problem{
		func() error { return launchDensity(w.dev, n, side, starts, droplets, densities) },
		[]any{n, side, starts, droplets, densities},
		sampled(w, densities, near, func(i int, want []float32) { density(i, side, firsts, fluid, want) }),
	}
}
