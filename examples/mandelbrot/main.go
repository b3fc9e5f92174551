// Mandelbrot draws the Mandelbrot set as a PNG picture. KILN_DEVICE chooses the device.
//
//	mandelbrot [flags] [OUT]
package main

import (
	"flag"
	"fmt"
	"image"
	"image/png"
	"io"
	"math"
	"os"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/examples/internal/outfile"
	"github.com/gokiln/kiln/gpu"
)

const maxSide = 16384

type options struct {
	size       gpu.XY
	x, y, zoom float64
	limit      int
}

func main() {
	var o options
	flag.IntVar(&o.size.X, "width", 1600, "of the picture, in `pixels`")
	flag.IntVar(&o.size.Y, "height", 1200, "of the picture, in `pixels`")
	flag.Float64Var(&o.x, "x", -0.7, "the real part of the centre")
	flag.Float64Var(&o.y, "y", 0, "the imaginary part of the centre")
	flag.Float64Var(&o.zoom, "zoom", 1, "the magnification; float32 lasts to about 10000")
	flag.IntVar(&o.limit, "iterations", 500, "after how many steps an orbit counts as bounded")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: mandelbrot [flags] [OUT]\nOUT is mandelbrot.png unless given.")
		flag.PrintDefaults()
	}
	flag.Parse()
	out := "mandelbrot.png"
	switch {
	case flag.NArg() > 1:
		flag.Usage()
		os.Exit(2)
	case !o.valid():
		fmt.Fprintf(os.Stderr, "mandelbrot: the sides must be from 1 to %d, the zoom and iterations positive, and the centre finite\n", maxSide)
		os.Exit(2)
	case flag.NArg() == 1:
		out = flag.Arg(0)
	}
	if err := run(o, out); err != nil {
		fmt.Fprintln(os.Stderr, "mandelbrot:", err)
		os.Exit(1)
	}
}

func (o options) valid() bool {
	return min(o.size.X, o.size.Y, o.limit) > 0 && max(o.size.X, o.size.Y) <= maxSide && o.zoom > 0 && math.Hypot(o.x, o.y) < math.MaxFloat32
}

func run(o options, out string) error {
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	start := time.Now()
	img, err := draw(dev, o)
	if err != nil {
		return err
	}
	took := time.Since(start).Round(10 * time.Microsecond)
	if err := outfile.Write(out, func(w io.Writer) error { return png.Encode(w, img) }); err != nil {
		return err
	}
	fmt.Printf("%s: %dx%d pixels drawn on %v in %v\n", out, o.size.X, o.size.Y, dev, took)
	return nil
}

func draw(dev *kiln.Device, o options) (*image.RGBA, error) {
	img := image.NewRGBA(image.Rect(0, 0, o.size.X, o.size.Y))
	pixels, err := kiln.Alloc[byte](dev, len(img.Pix))
	if err != nil {
		return nil, err
	}
	defer pixels.Close()
	step := 2.5 / o.zoom / float64(min(o.size.X, o.size.Y))
	view := View{
		Left: float32(o.x - step*float64(o.size.X)/2), Top: float32(o.y + step*float64(o.size.Y)/2),
		Step: float32(step), Width: o.size.X, Limit: o.limit,
	}
	if err := LaunchMandelbrot(dev, o.size, view, pixels); err != nil {
		return nil, err
	}
	return img, pixels.Read(img.Pix)
}
