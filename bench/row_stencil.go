package main

import (
	"math"

	"github.com/gokiln/kiln/gpu"
)

//kiln:kernel
func diffuse(at gpu.XY, side int, src, dst []float32) {
	x, y := at.X, at.Y
	around := src[y*side+max(x-1, 0)] + src[y*side+min(x+1, side-1)] + src[max(y-1, 0)*side+x] + src[min(y+1, side-1)*side+x]
	dst[y*side+x] = 0.5*src[y*side+x] + 0.125*around
}

//kiln:kernel unchecked
func diffuseUnchecked(at gpu.XY, side int, src, dst []float32) { diffuse(at, side, src, dst) }

func init() { registerSizes("stencil", 1<<26, 1<<20, smallSize, timeStencil) }

func timeStencil(w *workload) {
	side := int(math.Sqrt(float64(w.n)))
	// Small whole numbers keep the arithmetic exact.
	cell := func(x, y int) float32 { return float32(mix(min(max(y, 0), side-1)*side+min(max(x, 0), side-1)) % 1024) }
	src, dst := input(w, tabulate(w.n, func(i int) float32 { return cell(i%side, i/side) })), zeros[float32](w, w.n)
	want := func(i int) float32 {
		x, y := i%side, i/side
		return (4*cell(x, y) + cell(x-1, y) + cell(x+1, y) + cell(x, y-1) + cell(x, y+1)) / 8
	}
	extent := gpu.XY{X: side, Y: side}
	w.both(w.line("5-point stencil", 8),
		func() error { return launchDiffuse(w.dev, extent, side, src, dst) },
		func() error { return launchDiffuseUnchecked(w.dev, extent, side, src, dst) },
		func(int) error { return expect(w.trial, dst, want) })
}
