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

func (p Pixel[T]) light() Light {
	a := float32(p.A)
	return Light{float32(p.R) * a, float32(p.G) * a, float32(p.B) * a, a}
}

func (s Light) plus(weight float32, l Light) Light {
	return Light{s.R + weight*l.R, s.G + weight*l.G, s.B + weight*l.B, s.A + weight*l.A}
}

func level[T Channel](v float32) T { return T(min(v+0.5, float32(^T(0)))) }

// A Band is the rows of a picture that one launch covers. Between the two blurs, rows are kept in a ring.
type Band struct {
	Size  gpu.XY // of the picture
	Top   int    // the first row
	Depth int    // rows in the ring, a power of two
}

// inRing returns the index in the ring of a place in the picture.
func (b Band) inRing(x, y int) int { return y&(b.Depth-1)*b.Size.X + x }

// BlurRows blurs along X. Past its edges, the picture repeats its outermost pixels.
//
//kiln:kernel T=uint8,uint16
func BlurRows[T Channel](at gpu.XY, b Band, weights []float32, src []Pixel[T], ring []Light) {
	y := b.Top + at.Y
	var sum Light
	for i, weight := range weights {
		x := min(max(at.X+i-len(weights)/2, 0), b.Size.X-1)
		sum = sum.plus(weight, src[y*b.Size.X+x].light())
	}
	ring[b.inRing(at.X, y)] = sum
}

// BlurColumns blurs along Y, and rounds the sums to pixels.
//
//kiln:kernel T=uint8,uint16
func BlurColumns[T Channel](at gpu.XY, b Band, weights []float32, ring []Light, dst []Pixel[T]) {
	y := b.Top + at.Y
	var sum Light
	for i, weight := range weights {
		other := min(max(y+i-len(weights)/2, 0), b.Size.Y-1)
		sum = sum.plus(weight, ring[b.inRing(at.X, other)])
	}
	var p Pixel[T]
	if sum.A > 0 {
		p = Pixel[T]{level[T](sum.R / sum.A), level[T](sum.G / sum.A), level[T](sum.B / sum.A), level[T](sum.A)}
	}
	dst[y*b.Size.X+at.X] = p
}
