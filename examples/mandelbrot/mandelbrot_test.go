package main

import (
	"image/color"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

func TestDevicesAgreeWithTheCPU(t *testing.T) {
	for _, info := range kiln.Devices() {
		t.Run(info.Name, func(t *testing.T) {
			o := options{size: gpu.XY{X: 6000, Y: 4000}, zoom: 1, limit: 200}
			if info.Software || info.Driver == "cpu" {
				o.size = gpu.XY{X: 241, Y: 161}
			}
			var pictures [2][]byte
			for i, name := range []string{info.Name, "cpu"} {
				dev, err := kiln.OpenDevice(name)
				if err != nil {
					t.Fatal(err)
				}
				defer dev.Close()
				img, err := draw(dev, o)
				if err != nil {
					t.Fatal(err)
				}
				if black := (color.RGBA{A: 255}); img.At(o.size.X/2, o.size.Y/2) != black || img.At(0, 0) == black {
					t.Fatal("0 must be in the set, and the corner outside it")
				}
				pictures[i] = img.Pix
			}
			for i, want := range pictures[1] {
				if got := pictures[0][i]; max(got, want)-min(got, want) > 1 {
					t.Fatalf("byte %d is %d, and %d on the CPU", i, got, want)
				}
			}
		})
	}
}
