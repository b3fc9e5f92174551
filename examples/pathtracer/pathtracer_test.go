package main

import (
	"image"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

func picture(t *testing.T, device string) *image.RGBA {
	dev, err := kiln.OpenDevice(device)
	if err != nil {
		t.Fatal(err)
	}
	defer dev.Close()
	img, err := render(dev, stillLife(), gpu.XY{X: 160, Y: 90}, 8)
	if err != nil {
		t.Fatal(err)
	}
	return img
}

// Every device follows the same random paths. Only a ray that grazes an edge can go another way,
// where a product is fused or a root differs in its last bit.
func TestDevicesDrawWhatTheCPUDoes(t *testing.T) {
	want := picture(t, "cpu")
	if ball, sky := want.RGBAAt(42, 36), want.RGBAAt(80, 0); ball.R/2 < ball.B || sky.B < 128 {
		t.Fatalf("the red ball is %v, and the sky %v", ball, sky)
	}
	for _, info := range kiln.Devices() {
		t.Run(info.Name, func(t *testing.T) {
			differing := 0
			for i, got := range picture(t, info.Name).Pix {
				if max(got, want.Pix[i])-min(got, want.Pix[i]) > 1 {
					differing++
				}
			}
			t.Logf("%d of %d bytes differ by more than 1", differing, len(want.Pix))
			if differing > len(want.Pix)/200 {
				t.Error("the pictures differ")
			}
		})
	}
}
