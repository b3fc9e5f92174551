package main

import (
	"context"
	"errors"
	"image"
	"math"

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
		return errors.Join(LaunchBlurColumns[T](q, none, none, 0, nil, nil, nil), LaunchBlurRows[T](q, none, 0, nil, nil, nil))
	})
}

// bandHeight returns the rows to blur at a time. Fresh memory is slow, so a band is a small part of
// the picture, and fits a cache. But it keeps a device busy, and is no lower than the blur reaches.
func bandHeight(size image.Point, radius int) int {
	pixels := min(max(size.X*size.Y/16, 1<<17), 1<<19)
	bands := max(size.Y/max(pixels/size.X, radius, 1), 1)
	return (size.Y + bands - 1) / bands
}

// blurPixels blurs the picture in place, a band of rows at a time.
func blurPixels[T Channel](dev *kiln.Device, pixels []Pixel[T], size image.Point, radius int) error {
	s := kiln.NewScope(dev)
	defer s.Close()
	width, height := size.X, bandHeight(size, radius)
	weights := kiln.Put(s, gaussian(radius))
	band, blurred := kiln.Make[Light](s, width*height), kiln.Make[Pixel[T]](s, width*height)

	// A band's blurred pixels wait on the device until the next band has read the old ones.
	var waiting []Pixel[T]
	fetch := func() error { return kiln.Read(context.Background(), s, waiting, blurred.Slice(0, len(waiting))) }
	for top := 0; top < size.Y; top += height {
		extent := gpu.XY{X: width, Y: min(height, size.Y-top)}
		first, end := max(top-radius, 0), min(top+height+radius, size.Y)
		src, err := kiln.Borrow(dev, pixels[first*width:end*width])
		if err != nil {
			return err
		}
		LaunchBlurColumns(s, extent, gpu.XY{X: width, Y: end - first}, top-first, weights, src, band)
		if err := errors.Join(src.Close(), fetch()); err != nil {
			return err
		}
		LaunchBlurRows(s, extent, width, weights, band, blurred)
		waiting = pixels[top*width:][:extent.Y*width]
	}
	return fetch()
}
