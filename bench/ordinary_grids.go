package main

import (
	"github.com/gokiln/kiln/gpu"
)

// Ordinary kernels on grids and images.

func init() {
	registerOrdinary("hotspot", setUpHotspot)
	registerOrdinary("srad", setUpSRAD)
	registerOrdinary("convolve", setUpConvolve)
	registerOrdinary("rotate", setUpRotate)
	registerOrdinary("maxpool", setUpMaxPool)
}

// hotspot is one step of the heat in a stack of chips.
//
//kiln:kernel
func hotspot(at gpu.XYZ, nx, ny, nz int, power, temp, next []float32) {
	c := (at.Z*ny+at.Y)*nx + at.X
	west, east, north, south, below, above := c, c, c, c, c, c
	if at.X > 0 {
		west = c - 1
	}
	if at.X < nx-1 {
		east = c + 1
	}
	if at.Y > 0 {
		north = c - nx
	}
	if at.Y < ny-1 {
		south = c + nx
	}
	if at.Z > 0 {
		below = c - nx*ny
	}
	if at.Z < nz-1 {
		above = c + nx*ny
	}
	next[c] = 0.4*temp[c] + 0.11*(temp[west]+temp[east]) + 0.12*(temp[north]+temp[south]) + 0.07*(temp[below]+temp[above]) + 0.3*power[c]
}

func setUpHotspot(w *workload) problem {
	nx, ny, nz := w.size(512, 64), w.size(512, 64), 64
	powers, temps := fractions(nx*ny*nz, 0), fractions(nx*ny*nz, 1)
	power, temp, next := input(w, powers), input(w, temps), zeros[float32](w, len(temps))
	return problem{
		func() error { return launchHotspot(w.dev, gpu.XYZ{X: nx, Y: ny, Z: nz}, nx, ny, nz, power, temp, next) },
		[]any{nx, ny, nz, power, temp, next},
		sampled(w, next, near, func(i int, want []float32) {
			hotspot(gpu.XYZ{X: i % nx, Y: i / nx % ny, Z: i / (nx * ny)}, nx, ny, nz, powers, temps, want)
		}),
	}
}

// srad finds each pixel's coefficient for a diffusion that removes speckle.
//
//kiln:kernel
func srad(at gpu.XY, cols, rows int, speckle float32, image, coefficients []float32) {
	x, y := at.X, at.Y
	centre := image[y*cols+x]
	north := image[max(y-1, 0)*cols+x] - centre
	south := image[min(y+1, rows-1)*cols+x] - centre
	west := image[y*cols+max(x-1, 0)] - centre
	east := image[y*cols+min(x+1, cols-1)] - centre
	gradient := (north*north + south*south + west*west + east*east) / (centre * centre)
	laplacian := (north + south + west + east) / centre
	spread := 1 + 0.25*laplacian
	q := (0.5*gradient - 0.0625*laplacian*laplacian) / (spread * spread)
	c := 1 / (1 + (q-speckle)/(speckle*(1+speckle)))
	if c < 0 {
		c = 0
	} else if c > 1 {
		c = 1
	}
	coefficients[y*cols+x] = c
}

func setUpSRAD(w *workload) problem {
	cols, rows, speckle := w.size(4000, 500), w.size(4000, 500), float32(0.05)
	pixels := tabulate(cols*rows, func(i int) float32 { return 1 + fraction(i) })
	image, coefficients := input(w, pixels), zeros[float32](w, len(pixels))
	return problem{
		func() error {
			return launchSrad(w.dev, gpu.XY{X: cols, Y: rows}, cols, rows, speckle, image, coefficients)
		},
		[]any{cols, rows, speckle, image, coefficients},
		sampled(w, coefficients, near, func(i int, want []float32) {
			srad(gpu.XY{X: i % cols, Y: i / cols}, cols, rows, speckle, pixels, want)
		}),
	}
}

// convolve applies a square filter of any radius, with zeros past the edges.
//
//kiln:kernel
func convolve(at gpu.XY, width, height, radius int, filter, src, dst []float32) {
	var sum float32
	for dy := -radius; dy <= radius; dy++ {
		for dx := -radius; dx <= radius; dx++ {
			x, y := at.X+dx, at.Y+dy
			if x >= 0 && x < width && y >= 0 && y < height {
				sum += filter[(dy+radius)*(2*radius+1)+dx+radius] * src[y*width+x]
			}
		}
	}
	dst[at.Y*width+at.X] = sum
}

func setUpConvolve(w *workload) problem {
	width, height, radius := w.size(3840, 480), w.size(2160, 270), 3
	weights, pixels := fractions((2*radius+1)*(2*radius+1), 1), fractions(width*height, 0)
	filter, src, dst := input(w, weights), input(w, pixels), zeros[float32](w, len(pixels))
	return problem{
		func() error {
			return launchConvolve(w.dev, gpu.XY{X: width, Y: height}, width, height, radius, filter, src, dst)
		},
		[]any{width, height, radius, filter, src, dst},
		sampled(w, dst, near, func(i int, want []float32) {
			convolve(gpu.XY{X: i % width, Y: i / width}, width, height, radius, weights, pixels, want)
		}),
	}
}

// rotate turns a grey image about its centre, and interpolates between four pixels.
//
//kiln:kernel
func rotate(at gpu.XY, width, height int, cos, sin float32, src, dst []uint8) {
	dx, dy := float32(at.X-width/2), float32(at.Y-height/2)
	u, v := cos*dx-sin*dy+float32(width/2), sin*dx+cos*dy+float32(height/2)
	var grey float32
	if u >= 0 && v >= 0 && u < float32(width-1) && v < float32(height-1) {
		x, y := int(u), int(v)
		fx, fy := u-float32(x), v-float32(y)
		top := float32(src[y*width+x])*(1-fx) + float32(src[y*width+x+1])*fx
		bottom := float32(src[(y+1)*width+x])*(1-fx) + float32(src[(y+1)*width+x+1])*fx
		grey = top*(1-fy) + bottom*fy
	}
	dst[at.Y*width+at.X] = uint8(grey + 0.5)
}

func setUpRotate(w *workload) problem {
	width, height := w.size(7680, 960), w.size(4320, 540)
	const cos, sin = float32(0.96875), float32(0.25) // few bits, so that no pixel is inside or outside by rounding alone
	pixels := tabulate(width*height, func(i int) uint8 { return uint8(mix(i)) })
	src, dst := input(w, pixels), zeros[uint8](w, len(pixels))
	return problem{
		func() error {
			return launchRotate(w.dev, gpu.XY{X: width, Y: height}, width, height, cos, sin, src, dst)
		},
		[]any{width, height, cos, sin, src, dst},
		sampled(w, dst, equal, func(i int, want []uint8) {
			rotate(gpu.XY{X: i % width, Y: i / width}, width, height, cos, sin, pixels, want)
		}),
	}
}

// maxpool takes the greatest value in each window of a batch of square planes.
//
//kiln:kernel
func maxpool(i int, side, pooled, window, stride int, src, dst []float32) {
	x, y, plane := i%pooled, i/pooled%pooled, i/pooled/pooled
	best := float32(-1e30)
	for dy := range window {
		for dx := range window {
			if v := src[(plane*side+y*stride+dy)*side+x*stride+dx]; v > best {
				best = v
			}
		}
	}
	dst[i] = best
}

func setUpMaxPool(w *workload) problem {
	planes, side, window, stride := w.size(2048, 32), 111, 3, 2
	pooled := (side-window)/stride + 1
	values, n := fractions(planes*side*side, 0), planes*pooled*pooled
	src, dst := input(w, values), zeros[float32](w, n)
	return problem{
		func() error { return launchMaxpool(w.dev, n, side, pooled, window, stride, src, dst) },
		[]any{n, side, pooled, window, stride, src, dst},
		sampled(w, dst, equal, func(i int, want []float32) { maxpool(i, side, pooled, window, stride, values, want) }),
	}
}
