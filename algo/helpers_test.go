package algo

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// A rig is a device that runs the algorithms in one form.
type rig struct {
	*testing.T
	dev  *kiln.Device
	form form
	fast bool // it can take long inputs
	rand *rand.Rand
	skew func(length int) int // the elements before a view: 0 or 1
}

func isGPU(d kiln.DeviceInfo) bool { return d.Driver != "cpu" && !d.Software }

// onEach runs test on every device, in its own form and in the safe one.
// The CPU stands in for the GPUs that are not there: it runs each form, on shorter inputs.
func onEach(t *testing.T, test func(r rig)) {
	usual := formOf
	defer func() { formOf = usual }()
	for _, info := range kiln.Devices() {
		forms := slices.Compact([]form{usual(info), grouped})
		if info.Driver == "cpu" {
			forms = []form{chunked, chained}
		}
		for _, f := range forms {
			t.Run(fmt.Sprint(info.Name, "/", []string{"chunked", "grouped", "chained"}[f]), func(t *testing.T) {
				t.Setenv("KILN_CPU_LANES", fmt.Sprint(radix))
				formOf = func(kiln.DeviceInfo) form { return f }
				test(rig{t, open(t, info.Name), f, f == chunked || isGPU(info), rand.New(rand.NewPCG(1, 2)), skewByLength})
			})
		}
	}
}

func skewByLength(length int) int { return length % 2 }

// onEachView is like onEach, but a fast device runs test twice: with all views aligned, and with none.
func onEachView(t *testing.T, test func(r rig)) {
	onEach(t, func(r rig) {
		if !r.fast {
			test(r)
			return
		}
		for skew := range 2 {
			r.skew = func(int) int { return skew }
			test(r)
		}
	})
}

func open(t *testing.T, name string) *kiln.Device {
	dev, err := kiln.OpenDevice(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := dev.Close(); err != nil {
			t.Error(err)
		}
	})
	return dev
}

var slow = flag.Bool("slow", false, "also run the largest kernels on software Vulkan, and the longest inputs on the CPU, which takes minutes")

// brief reports whether to leave out the largest kernels. The CPU device still runs their source.
func (r rig) brief() bool { return r.dev.Info().Software && !*slow }

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// lengths returns the smallest, those around a tile of this size or a chunk, and some long ones.
func (r rig) lengths(tile int) []int {
	if r.form == chunked {
		tile = chunkSize
	}
	lengths := []int{0, 1, 2, 33, tile - 1, tile, tile + 1, 2*tile + 78}
	if r.fast {
		lengths = append(lengths, 255, 256, 257, 4*tile, 4*tile+1)
	}
	if isGPU(r.dev.Info()) {
		lengths = append(lengths, radix*tile, radix*tile+1, 100*tile-1)
	}
	return lengths
}

// upload returns a view of a larger buffer. When the test ends, the elements on either side must be as they were.
func upload[T comparable](r rig, values []T) *kiln.Buffer[T] {
	r.Helper()
	before := r.skew(len(values))
	padded := slices.Concat(make([]T, before), values, make([]T, 1))
	bytes := gpu.View[byte](padded)
	for i := range sizeOf[T]() {
		bytes[len(bytes)-1-i] = 1
	}
	b, err := kiln.Upload(r.dev, padded)
	r.must(err)
	r.Cleanup(func() {
		same(r, "before a view", b.Slice(0, before), padded[:before])
		same(r, "after a view", b.Slice(b.Len()-1, b.Len()), padded[len(padded)-1:])
		r.must(b.Close())
	})
	return b.Slice(before, before+len(values))
}

// alloc is like upload, for elements that no algorithm should rely on.
func alloc[T comparable](r rig, n int) *kiln.Buffer[T] {
	return upload(r, gpu.View[T](slices.Repeat([]byte{1}, n*sizeOf[T]())))
}

func download[T any](r rig, b *kiln.Buffer[T]) []T {
	r.Helper()
	values, err := b.Download()
	r.must(err)
	return values
}

// same requires a buffer to have the bits of want.
func same[T comparable](r rig, what string, b *kiln.Buffer[T], want []T) {
	r.Helper()
	got := download(r, b)
	if slices.Equal(gpu.View[byte](got), gpu.View[byte](want)) {
		return
	}
	for i := range min(len(got), len(want)) {
		if !slices.Equal(gpu.View[byte](got[i:i+1]), gpu.View[byte](want[i:i+1])) {
			r.Fatalf("%s: %T %d of %d is %v, want %v", what, got[i], i, len(got), got[i], want[i])
		}
	}
	r.Fatalf("%s: %d elements, want %d", what, len(got), len(want))
}

func tabulate[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

// exact returns numbers whose sums do not depend on their order. Integers overflow.
func exact[T Number](r rig, n int) []T {
	return tabulate(n, func(int) T {
		if isFloat[T]() {
			return T(r.rand.IntN(7) - 3)
		}
		return T(r.rand.Uint64())
	})
}

// spoiled returns floats whose sums do not depend on their order, until an infinity, its opposite and a NaN.
func spoiled[T Number](r rig, n int) []T {
	values := exact[T](r, n)
	values[n/2], values[n-3], values[n-2] = T(math.Inf(1)), T(math.Inf(-1)), T(math.NaN())
	return values
}

// awkward returns numbers of any bits, among which the special ones come again and again.
func awkward[T Number](r rig, n int) []T {
	bits := tabulate(n, func(int) uint64 { return r.rand.Uint64() })
	values, special := gpu.View[T](bits)[:n], []T{0, 1, T(0) - 1}
	if isFloat[T]() {
		for _, v := range []float64{math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1)} {
			special = append(special, T(v))
		}
	} else {
		sign := T(uint64(1) << (8*sizeOf[T]() - 1))
		special = append(special, sign, sign-1)
	}
	for i := range values {
		if r.rand.IntN(3) == 0 {
			values[i] = special[r.rand.IntN(len(special))]
		}
	}
	return values
}

// An odd is an element that no word can stand for.
type odd [3]uint16

func anyBits[T any](r rig, n int) []T {
	return gpu.View[T](tabulate(n*sizeOf[T]()/8+1, func(int) uint64 { return r.rand.Uint64() }))[:n]
}
