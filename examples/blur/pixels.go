package main

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"unsafe"
)

func isDeep(img image.Image) bool {
	switch img.(type) {
	case *image.Gray16, *image.RGBA64, *image.NRGBA64:
		return true
	}
	return false
}

// shallowImage returns a copy of src with 8 bits a channel, and that copy's own pixels.
func shallowImage(src image.Image) (*image.NRGBA, []Pixel[uint8]) {
	bounds := src.Bounds()
	dst := image.NewNRGBA(image.Rectangle{Max: bounds.Size()})
	if solid, ok := src.(interface{ Opaque() bool }); ok && solid.Opaque() {
		// Without transparency the two layouts agree, and package draw is quick with RGBA.
		draw.Draw((*image.RGBA)(dst), dst.Rect, src, bounds.Min, draw.Src)
	} else {
		for y := range bounds.Dy() {
			for x := range bounds.Dx() {
				dst.Set(x, y, src.At(bounds.Min.X+x, bounds.Min.Y+y))
			}
		}
	}
	return dst, unsafe.Slice((*Pixel[uint8])(unsafe.Pointer(unsafe.SliceData(dst.Pix))), len(dst.Pix)/4)
}

func deepPixels(src image.Image) []Pixel[uint16] {
	bounds := src.Bounds()
	pixels := make([]Pixel[uint16], 0, bounds.Dx()*bounds.Dy())
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			pixels = append(pixels, Pixel[uint16](color.NRGBA64Model.Convert(src.At(x, y)).(color.NRGBA64)))
		}
	}
	return pixels
}

func deepImage(pixels []Pixel[uint16], size image.Point) *image.NRGBA64 {
	dst := image.NewNRGBA64(image.Rectangle{Max: size})
	for i, p := range pixels {
		dst.SetNRGBA64(i%size.X, i/size.X, color.NRGBA64(p))
	}
	return dst
}

// sample draws coloured discs on a chessboard, whose sharp edges show the blur.
func sample(width, height int) *image.NRGBA {
	discs := []color.NRGBA{{230, 57, 70, 255}, {255, 183, 3, 255}, {42, 157, 143, 255}, {58, 134, 255, 255}, {131, 56, 236, 255}}
	img := image.NewNRGBA(image.Rect(0, 0, width, height))
	square, spacing := max(height/12, 1), float64(width)/float64(len(discs))
	for y := range height {
		for x := range width {
			c := color.NRGBA{24, 26, 38, 255}
			if (x/square+y/square)%2 == 0 {
				c = color.NRGBA{236, 232, 222, 255}
			}
			i := x * len(discs) / width
			centreX, centreY := (float64(i)+0.5)*spacing, float64(height)*(0.35+0.3*float64(i%2))
			if math.Hypot(float64(x)-centreX, float64(y)-centreY) < 0.46*spacing {
				c = discs[i]
			}
			img.SetNRGBA(x, y, c)
		}
	}
	return img
}
