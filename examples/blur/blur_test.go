package main

import (
	"bytes"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gokiln/kiln"
)

func blurOn(t *testing.T, device string, src image.Image, radius int) image.Image {
	t.Helper()
	dst, _ := blurTimed(t, device, src, radius)
	return dst
}

func blurTimed(t testing.TB, device string, src image.Image, radius int) (image.Image, time.Duration) {
	t.Helper()
	dev, err := kiln.OpenDevice(device)
	if err != nil {
		t.Fatal(err)
	}
	defer dev.Close()
	dst, took, err := blur(dev, src, radius)
	if err != nil {
		t.Fatal(err)
	}
	return dst, took
}

func noise(size image.Point) *image.NRGBA {
	img := image.NewNRGBA(image.Rectangle{Max: size})
	rand.NewChaCha8([32]byte{}).Read(img.Pix)
	return img
}

func TestDevicesAgreeWithTheCPU(t *testing.T) {
	for _, info := range kiln.Devices() {
		if info.Driver == "cpu" {
			continue
		}
		t.Run(info.Name, func(t *testing.T) {
			size := image.Pt(6000, 4000)
			if info.Software {
				size = image.Pt(301, 203)
			}
			src := noise(size)
			got, want := blurOn(t, info.Name, src, 12).(*image.NRGBA).Pix, blurOn(t, "cpu", src, 12).(*image.NRGBA).Pix
			for i := range want {
				if max(got[i], want[i])-min(got[i], want[i]) > 1 {
					t.Fatalf("byte %d is %d, and %d on the CPU", i, got[i], want[i])
				}
			}
		})
	}
}

// reference blurs one pixel in two dimensions at once. Its result is multiplied by alpha.
func reference(src image.Image, x, y, radius int) (sum [4]float64) {
	bounds, sigma, total := src.Bounds(), float64(radius)/3, 0.0
	for dy := -radius; dy <= radius; dy++ {
		for dx := -radius; dx <= radius; dx++ {
			weight := math.Exp(-float64(dx*dx+dy*dy) / (2 * sigma * sigma))
			r, g, b, a := src.At(min(max(x+dx, 0), bounds.Dx()-1), min(max(y+dy, 0), bounds.Dy()-1)).RGBA()
			for i, v := range [4]uint32{r, g, b, a} {
				sum[i] += weight * float64(v)
			}
			total += weight
		}
	}
	return [4]float64{sum[0] / total, sum[1] / total, sum[2] / total, sum[3] / total}
}

func TestEveryKindOfPicture(t *testing.T) {
	r := image.Rect(0, 0, 13, 7)
	pictures := map[string]draw.Image{
		"grey": image.NewGray(r), "grey16": image.NewGray16(r), "transparent": image.NewNRGBA(r),
		"transparent16": image.NewNRGBA64(r), "cmyk": image.NewCMYK(r), "1x1": image.NewNRGBA(image.Rect(0, 0, 1, 1)),
		"palette": image.NewPaletted(r, append(palette.WebSafe[:30:30], color.NRGBA{255, 0, 0, 0}, color.NRGBA{0, 255, 0, 99})),
	}
	for name, src := range pictures {
		draw.Draw(src, r, noise(r.Size()), image.Point{}, draw.Src)
		tolerance := 1.5 * 257
		if strings.HasSuffix(name, "16") {
			tolerance = 2.5
		}
		for _, info := range kiln.Devices() {
			dst := blurOn(t, info.Name, src, 4)
			if dst.Bounds() != src.Bounds() {
				t.Fatalf("%s: the result is %v", name, dst.Bounds())
			}
			for i := range dst.Bounds().Dx() * dst.Bounds().Dy() {
				x, y := i%r.Dx(), i/r.Dx()
				expectPixel(t, name+" on "+info.Name, dst, x, y, reference(src, x, y, 4), tolerance)
			}
		}
	}
}

func TestBandsLeaveNoSeams(t *testing.T) {
	size := image.Pt(18000, 30)
	src := noise(size)
	for _, radius := range []int{3, 9} { // a band is higher than the first, and as high as the second
		if bandHeight(size, radius) > size.Y/3 {
			t.Fatal("the picture has too few bands")
		}
		for _, info := range kiln.Devices() {
			dst := blurOn(t, info.Name, src, radius)
			for y := range size.Y {
				for _, x := range []int{0, 5, 4321, size.X - 1} {
					expectPixel(t, info.Name, dst, x, y, reference(src, x, y, radius), 1.5*257)
				}
			}
		}
	}
}

func expectPixel(t *testing.T, what string, img image.Image, x, y int, want [4]float64, tolerance float64) {
	t.Helper()
	r, g, b, a := img.At(x, y).RGBA()
	for c, got := range [4]uint32{r, g, b, a} {
		if math.Abs(float64(got)-want[c]) > tolerance {
			t.Fatalf("%s: channel %d at %d,%d is %d, want %.1f", what, c, x, y, got, want[c])
		}
	}
}

func TestRadiusZeroChangesNothing(t *testing.T) {
	src := sample(40, 30)
	if got := blurOn(t, "cpu", src, 0).(*image.NRGBA); !bytes.Equal(got.Pix, src.Pix) {
		t.Error("the picture changed")
	}
}

func TestOrientationIsKept(t *testing.T) {
	var photo bytes.Buffer
	if err := jpeg.Encode(&photo, sample(20, 10), nil); err != nil {
		t.Fatal(err)
	}
	const turned = "\xff\xe1\x00\x22Exif\x00\x00II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00\x06\x00\x00\x00\x00\x00\x00\x00"
	in, out := filepath.Join(t.TempDir(), "in.jpg"), filepath.Join(t.TempDir(), "out.png")
	if err := os.WriteFile(in, slices.Insert(photo.Bytes(), 2, []byte(turned)...), 0o666); err != nil {
		t.Fatal(err)
	}
	if err := run("cpu", in, out, 2); err != nil {
		t.Fatal(err)
	}
	if img, _, err := load(out); err != nil || img.Bounds().Size() != image.Pt(20, 10) {
		t.Fatalf("the result does not decode to the same size: %v", err)
	}
	data, _ := os.ReadFile(out)
	if _, chunk, _ := bytes.Cut(data, []byte("eXIf")); tiffOrientation(chunk) != 6 {
		t.Errorf("the orientation is %d, want 6", tiffOrientation(chunk))
	}
}

func TestFailuresLeaveTheOutputAlone(t *testing.T) {
	dir := t.TempDir()
	good, cut, text, out := filepath.Join(dir, "good.png"), filepath.Join(dir, "cut.png"), filepath.Join(dir, "text.png"), filepath.Join(dir, "out.png")
	if err := save(good, sample(64, 64), upright); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(good)
	for path, content := range map[string][]byte{cut: data[:len(data)/2], text: []byte("words"), out: []byte("earlier")} {
		if err := os.WriteFile(path, content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ device, in, want string }{
		{"cpu", filepath.Join(dir, "absent.png"), "absent.png"},
		{"cpu", text, "PNG or JPEG"},
		{"cpu", cut, "cannot decode"},
		{"abacus", good, "unknown device"},
	} {
		err := run(c.device, c.in, out, 3)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line about %q", err, c.want)
		}
		if now, _ := os.ReadFile(out); string(now) != "earlier" {
			t.Fatalf("after %v, the output holds %q", err, now)
		}
	}
}

// BenchmarkBlur times what the command does, transfers included, on its own picture and on one of 24 megapixels.
func BenchmarkBlur(b *testing.B) {
	for _, size := range []image.Point{{1280, 720}, {6000, 4000}} {
		src := noise(size)
		for _, device := range []string{"cpu", "go"} {
			b.Run(size.String()+"/"+device, func(b *testing.B) {
				var total time.Duration
				for b.Loop() {
					_, took := blurTimed(b, device, src, 12)
					total += took
				}
				b.ReportMetric(float64(total)/float64(b.N), "ns/op")
			})
		}
	}
}
