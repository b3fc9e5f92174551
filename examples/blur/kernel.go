package main

import "github.com/gokiln/kiln/gpu"

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

// A Channel is a level of red, green, blue or alpha.
type Channel interface{ uint8 | uint16 }

// A Pixel is as PNG stores it: the colours are not multiplied by alpha.
type Pixel[T Channel] struct{ R, G, B, A T }

// Light is a weighted sum of pixels. Its colours are multiplied by alpha, so that the colour of
// a transparent pixel does not bleed into its neighbours.
type Light struct{ R, G, B, A float32 }

func (p Pixel[T]) light(weight float32) Light {
	a := weight * float32(p.A)
	return Light{float32(p.R) * a, float32(p.G) * a, float32(p.B) * a, a}
}

func (l Light) times(weight float32) Light {
	return Light{weight * l.R, weight * l.G, weight * l.B, weight * l.A}
}

func (l Light) plus(m Light) Light { return Light{l.R + m.R, l.G + m.G, l.B + m.B, l.A + m.A} }

func level[T Channel](v float32) T { return T(min(v+0.5, float32(^T(0)))) }

// BlurColumns blurs a band of the picture along Y, from row top on. Past its edges, the picture repeats its outermost pixels.
//
//kiln:kernel T=uint8,uint16
func BlurColumns[T Channel](at, size gpu.XY, top int, weights []float32, src []Pixel[T], band []Light) {
	var sum Light
	for i, weight := range weights {
		y := min(max(top+at.Y+i-len(weights)/2, 0), size.Y-1)
		sum = sum.plus(src[y*size.X+at.X].light(weight))
	}
	band[at.Y*size.X+at.X] = sum
}

// BlurRows blurs a band along X, and rounds the sums to pixels.
//
//kiln:kernel T=uint8,uint16
func BlurRows[T Channel](at gpu.XY, width int, weights []float32, band []Light, dst []Pixel[T]) {
	var sum Light
	for i, weight := range weights {
		x := min(max(at.X+i-len(weights)/2, 0), width-1)
		sum = sum.plus(band[at.Y*width+x].times(weight))
	}
	var p Pixel[T]
	if sum.A > 0 {
		scale := 1 / sum.A
		p = Pixel[T]{level[T](sum.R * scale), level[T](sum.G * scale), level[T](sum.B * scale), level[T](sum.A)}
	}
	dst[at.Y*width+at.X] = p
}
