package main

import (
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
		return errors.Join(LaunchBlurRows[T](q, none, none, nil, nil, nil), LaunchBlurColumns[T](q, none, none, nil, nil, nil))
	})
}

// blurPixels blurs the picture in place.
func blurPixels[T Channel](dev *kiln.Device, pixels []Pixel[T], size image.Point, radius int) error {
	weights, err := kiln.Upload(dev, gaussian(radius))
	if err != nil {
		return err
	}
	defer weights.Close()
	picture, err := kiln.Upload(dev, pixels)
	if err != nil {
		return err
	}
	defer picture.Close()
	rows, err := kiln.Alloc[Light](dev, len(pixels))
	if err != nil {
		return err
	}
	defer rows.Close()

	extent := gpu.XY(size)
	if err := LaunchBlurRows(dev, extent, extent, weights, picture, rows); err != nil {
		return err
	}
	if err := LaunchBlurColumns(dev, extent, extent, weights, rows, picture); err != nil {
		return err
	}
	return picture.Read(pixels)
}
