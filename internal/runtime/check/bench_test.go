package check_test

import (
	"testing"

	"github.com/gokiln/kiln"
)

// BenchmarkFirstLaunch times a launch that takes the whole budget.
func BenchmarkFirstLaunch(b *testing.B) {
	const n = 1 << 23
	b.Setenv("KILN_CHECK", "1")
	for b.Loop() {
		dev, err := kiln.OpenDevice("cpu")
		if err != nil {
			b.Fatal(err)
		}
		x, err := kiln.Alloc[int32](dev, n)
		if err == nil {
			err = launchMove(dev, n, x, x, 0)
		}
		if x.Close(); err != nil || dev.Close() != nil {
			b.Fatal("the launch failed: ", err)
		}
	}
}

// BenchmarkLaterLaunch times small launches, most of which are not rehearsed.
func BenchmarkLaterLaunch(b *testing.B) {
	b.Setenv("KILN_CHECK", "1")
	dev, err := kiln.OpenDevice("cpu")
	if err != nil {
		b.Fatal(err)
	}
	defer dev.Close()
	x, err := kiln.Alloc[int32](dev, 64)
	if err != nil {
		b.Fatal(err)
	}
	defer x.Close()
	for err == nil && b.Loop() {
		err = launchMove(dev, 64, x, x, 0)
	}
	if err != nil {
		b.Fatal(err)
	}
}
