package main

import (
	"fmt"

	"github.com/gokiln/kiln"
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

func init() { register("stencil", timeStencil) }

func timeStencil(t *trial) error {
	side := t.size(8192, 1024)
	// Small whole numbers keep the arithmetic exact.
	cell := func(x, y int) float32 { return float32(mix(min(max(y, 0), side-1)*side+min(max(x, 0), side-1)) % 1024) }
	src, err := kiln.Upload(t.dev, tabulate(side*side, func(i int) float32 { return cell(i%side, i/side) }))
	if err != nil {
		return err
	}
	dst, err := kiln.Alloc[float32](t.dev, side*side)
	if err != nil {
		return err
	}
	want := func(i int) float32 {
		x, y := i%side, i/side
		return (4*cell(x, y) + cell(x-1, y) + cell(x+1, y) + cell(x, y-1) + cell(x, y+1)) / 8
	}
	extent := gpu.XY{X: side, Y: side}
	return t.measureBoth(line{key: "stencil", title: fmt.Sprintf("5-point stencil, %dx%[1]d", side), work: 8 * float64(side*side), unit: "GB/s"},
		func() error { return launchDiffuse(t.dev, extent, side, src, dst) },
		func() error { return launchDiffuseUnchecked(t.dev, extent, side, src, dst) },
		func(int) error { return expect(t, dst, want) })
}
