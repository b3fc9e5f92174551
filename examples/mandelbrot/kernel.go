package main

import "github.com/gokiln/kiln/gpu"

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

// A View is the part of the complex plane that a picture shows.
type View struct {
	Left, Top float32
	Step      float32 // from one pixel to the next
	Width     int     // in pixels
	Limit     int     // of iterations
}

// escape returns how many steps the orbit of x+iy takes to leave, smoothed, or 0 if it stays.
// The conversions round each product. Go could otherwise fuse it with the sum after it, and an
// orbit magnifies such a difference until devices disagree.
func escape(x, y float32, limit int) float32 {
	var re, im float32
	for n := range limit {
		re2, im2 := float32(re*re), float32(im*im)
		if re2+im2 > 256 {
			return float32(n) + 4 - gpu.Log2(gpu.Log2(re2+im2))
		}
		re, im = re2-im2+x, float32(2*re*im)+y
	}
	return 0
}

// Mandelbrot colours one pixel, from four points inside it.
//
//kiln:kernel
func Mandelbrot(at gpu.XY, v View, rgba []byte) {
	var sum [3]float32
	for point := range 4 {
		x := v.Left + float32(v.Step*(float32(at.X)+0.5*float32(point%2)))
		y := v.Top - float32(v.Step*(float32(at.Y)+0.5*float32(point/2)))
		if steps := escape(x, y, v.Limit); steps > 0 {
			for c, phase := range [3]float32{2.2, 2.8, 3.4} {
				sum[c] += 0.5 + 0.5*gpu.Cos(phase+0.62*gpu.Sqrt(steps))
			}
		}
	}
	pixel := rgba[4*(at.Y*v.Width+at.X):][:4]
	for c, total := range sum {
		pixel[c] = byte(total*255/4 + 0.5)
	}
	pixel[3] = 255
}
