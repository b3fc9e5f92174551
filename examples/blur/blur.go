package main

import (
	"context"
	"errors"
	"image"
	"math"
	"math/bits"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// gaussian returns 2*radius+1 weights that sum to 1, and reach three standard deviations.
func gaussian(radius int) []float32 {
	sigma := float64(max(radius, 1)) / 3
	curve := func(i int) float64 { return math.Exp(-math.Pow(float64(i-radius)/sigma, 2) / 2) }
	weights := make([]float32, 2*radius+1)
	var total float64
	for i := range weights {
		total += curve(i)
	}
	for i := range weights {
		weights[i] = float32(curve(i) / total)
	}
	return weights
}

// prepare compiles the kernels, which would otherwise happen at their first launch.
func prepare[T Channel](dev *kiln.Device) error {
	return kiln.Prepare(dev, func(q kiln.Queue) error {
		var none gpu.XY
		return errors.Join(LaunchBlurRows[T](q, none, Band{}, nil, nil, nil), LaunchBlurColumns[T](q, none, Band{}, nil, nil, nil))
	})
}

// bandPixels is about the fewest pixels in a band. They keep a device busy, and their Light stays in its cache.
const bandPixels = 1 << 17

// blurPixels blurs the picture in place, a band of rows at a time. The blur along X keeps radius rows
// ahead of that along Y, which therefore overwrites only pixels that have been read.
func blurPixels[T Channel](dev *kiln.Device, pixels []Pixel[T], size image.Point, radius int) error {
	s := kiln.NewScope(dev)
	weights, picture := kiln.Put(s, gaussian(radius)), kiln.Put(s, pixels)
	depth := 1 << bits.Len(uint(2*radius+bandPixels/max(size.X, 1)))
	ring := kiln.Make[Light](s, min(depth, size.Y)*size.X)

	rows := Band{Size: gpu.XY(size), Depth: depth}
	for columns := rows; columns.Top < size.Y; {
		height := min(depth-2*radius, size.Y-columns.Top)
		ahead := min(columns.Top+height+radius, size.Y)
		LaunchBlurRows(s, gpu.XY{X: size.X, Y: ahead - rows.Top}, rows, weights, picture, ring)
		LaunchBlurColumns(s, gpu.XY{X: size.X, Y: height}, columns, weights, ring, picture)
		rows.Top, columns.Top = ahead, columns.Top+height
	}
	kiln.Read(context.Background(), s, pixels, picture)
	return s.Close()
}
