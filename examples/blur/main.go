// Blur applies a Gaussian blur to a PNG or JPEG picture, and writes a PNG of the same size.
//
//	blur [-radius pixels] [-device name] [IN OUT]
//
// With no files it draws a picture of its own, and writes blur.png.
package main

import (
	"flag"
	"fmt"
	"image"
	"os"
	"runtime"
	"time"

	"github.com/gokiln/kiln"
)

const maxRadius = 4096

func main() {
	radius := flag.Int("radius", 12, "how many `pixels` the blur reaches: three standard deviations")
	device := flag.String("device", "", "the `name` of a device, such as cpu or vulkan (default: the best)")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: blur [-radius pixels] [-device name] [IN OUT]")
		flag.PrintDefaults()
	}
	flag.Parse()
	in, out := flag.Arg(0), flag.Arg(1)
	switch {
	case *radius < 0 || *radius > maxRadius:
		fmt.Fprintf(os.Stderr, "blur: the radius must be from 0 to %d\n", maxRadius)
		os.Exit(2)
	case flag.NArg() == 0:
		out = "blur.png"
	case flag.NArg() != 2 || in == "" || out == "":
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*device, in, out, *radius); err != nil {
		fmt.Fprintln(os.Stderr, "blur:", err)
		os.Exit(1)
	}
}

func run(device, in, out string, radius int) error {
	dev, err := open(device)
	if err != nil {
		return err
	}
	defer dev.Close()
	src, orientation, err := load(in)
	if err != nil {
		return err
	}
	dst, took, err := blur(dev, src, radius)
	if err != nil {
		return err
	}
	if err := save(out, dst, orientation); err != nil {
		return err
	}
	fmt.Printf("%s: %dx%d pixels blurred on %v in %v, transfers included\n",
		out, dst.Bounds().Dx(), dst.Bounds().Dy(), dev, took.Round(10*time.Microsecond))
	return nil
}

func open(device string) (*kiln.Device, error) {
	if device == "" {
		return kiln.Open()
	}
	return kiln.OpenDevice(device)
}

// blur returns the blurred picture, with 16 bits a channel if src has them, and the device's time.
func blur(dev *kiln.Device, src image.Image, radius int) (image.Image, time.Duration, error) {
	size := src.Bounds().Size()
	if isDeep(src) {
		pixels := deepPixels(src)
		took, err := timed(dev, pixels, size, radius)
		return deepImage(pixels, size), took, err
	}
	dst, pixels := shallowImage(src)
	took, err := timed(dev, pixels, size, radius)
	return dst, took, err
}

// timed blurs the pixels, and returns how long that took once the kernels were compiled.
func timed[T Channel](dev *kiln.Device, pixels []Pixel[T], size image.Point, radius int) (time.Duration, error) {
	runtime.GC() // as a benchmark does: the decoder has left garbage
	if err := prepare[T](dev); err != nil {
		return 0, err
	}
	start := time.Now()
	err := blurPixels(dev, pixels, size, radius)
	return time.Since(start), err
}
