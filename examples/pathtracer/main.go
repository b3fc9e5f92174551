// Pathtracer renders a still life as a PNG picture. It is ordinary Go, with methods, generics and
// the standard library's random numbers, and runs on whichever device KILN_DEVICE chooses.
//
//	pathtracer [flags] [OUT]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"image/png"
	"io"
	"os"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/examples/internal/outfile"
	"github.com/gokiln/kiln/gpu"
)

const maxSide = 8192

func main() {
	var size gpu.XY
	flag.IntVar(&size.X, "width", 800, "of the picture, in `pixels`")
	flag.IntVar(&size.Y, "height", 450, "of the picture, in `pixels`")
	samples := flag.Int("samples", 0, "`rays` for each pixel (default 2048 on a GPU, and otherwise 32)")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: pathtracer [flags] [OUT]\nOUT is pathtracer.png unless given.")
		flag.PrintDefaults()
	}
	flag.Parse()
	switch {
	case flag.NArg() > 1:
		flag.Usage()
		os.Exit(2)
	case min(size.X, size.Y) < 1 || max(size.X, size.Y) > maxSide || *samples < 0:
		fmt.Fprintf(os.Stderr, "pathtracer: the sides must be from 1 to %d, and the samples positive\n", maxSide)
		os.Exit(2)
	}
	if err := run(size, *samples, cmp.Or(flag.Arg(0), "pathtracer.png")); err != nil {
		fmt.Fprintln(os.Stderr, "pathtracer:", err)
		os.Exit(1)
	}
}

func run(size gpu.XY, samples int, out string) error {
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	if info := dev.Info(); info.Software || info.Driver == "cpu" {
		samples = cmp.Or(samples, 32)
	}
	samples = cmp.Or(samples, 2048)
	start := time.Now()
	img, err := render(dev, stillLife(), size, samples)
	if err != nil {
		return err
	}
	took := time.Since(start).Round(time.Millisecond)
	if err := outfile.Write(out, func(w io.Writer) error { return png.Encode(w, img) }); err != nil {
		return err
	}
	fmt.Printf("%s: %dx%d pixels of %d samples on %v in %v\n", out, size.X, size.Y, samples, dev, took)
	return nil
}
