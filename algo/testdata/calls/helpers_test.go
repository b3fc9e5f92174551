// These tests call the functions of algo whose instances "kiln gen" makes in the caller's package.
// The instances are too large to commit, so cmd/kiln's script algo.txtar generates them and runs this.
package calls

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/kilntest"
)

var long = flag.Bool("long", false, "also try long inputs, and every type on software Vulkan")

// A rig is a test on one device.
type rig struct {
	*testing.T
	dev  *kiln.Device
	rand *rand.Rand
	skew int // the elements before each view
}

func onEach(t *testing.T, test func(r *rig)) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) { test(&rig{T: t, dev: dev, rand: rand.New(rand.NewPCG(1, 2))}) })
}

// onEachFast is for tests whose kernels take software Vulkan long, and use little that the others do not.
func onEachFast(t *testing.T, test func(r *rig)) {
	onEach(t, func(r *rig) {
		if r.brief() {
			r.Skip("only with -long")
		}
		test(r)
	})
}

// brief reports whether to try one type only, since compiling takes long.
func (r *rig) brief() bool { return r.dev.Info().Software && !*long }

// eachLength calls test with the smallest lengths, and with those around a GPU's tile or the CPU's
// chunk. Views are aligned for some and not for others, and for both under -long.
func (r *rig) eachLength(tile, chunk int, test func(n int)) {
	if r.dev.Info().Driver == "cpu" {
		tile = chunk
	}
	lengths := []int{0, 1, 2, 31, 32, 33, tile - 1, tile, tile + 1, 2*tile + 78, 5*tile - 1}
	if r.brief() {
		lengths = []int{0, 1, tile - 1, tile, 2*tile + 1}
	}
	if *long {
		lengths = append(lengths, 255, 256, 257, 2*tile, 4*tile, 4*tile+1, 33*tile+5)
		if !r.dev.Info().Software {
			lengths = append(lengths, min(tile*tile+tile+1, 1<<21+3))
		}
	}
	for i, n := range lengths {
		for r.skew = range 2 {
			if r.skew == i%2 || *long && n < 1<<20 {
				test(n)
			}
		}
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// faults requires a call to end in a fault with these words.
func (r *rig) faults(err error, words string) {
	r.Helper()
	if err == nil {
		err = r.dev.Sync(context.Background())
	}
	if fault, ok := errors.AsType[*kiln.Fault](err); !ok || !strings.Contains(fault.Message, words) {
		r.Fatalf("got %v, want a fault that says %q", err, words)
	}
}

// upload returns a view of a larger buffer. When the test ends, the elements on either side must be as they were.
func upload[T comparable](r *rig, values []T) *kiln.Buffer[T] {
	r.Helper()
	padded := slices.Concat(ones[T](r.skew), values, ones[T](1))
	b, err := kiln.Upload(r.dev, padded)
	r.must(err)
	before := r.skew
	r.Cleanup(func() {
		same(r, "before a view", b.Slice(0, before), padded[:before])
		same(r, "after a view", b.Slice(b.Len()-1, b.Len()), ones[T](1))
		r.must(b.Close())
	})
	return b.Slice(before, before+len(values))
}

// ones returns elements that no algorithm should rely on.
func ones[T any](n int) []T {
	values := make([]T, n)
	if unsafe.Sizeof(values[0]) > 0 {
		for bytes := gpu.View[byte](values); len(bytes) > 0; bytes = bytes[1:] {
			bytes[0] = 1
		}
	}
	return values
}

func alloc[T comparable](r *rig, n int) *kiln.Buffer[T] { return upload(r, ones[T](n)) }

func same[T comparable](r *rig, what string, b *kiln.Buffer[T], want []T) {
	r.Helper()
	got, err := b.Download()
	r.must(err)
	if len(got) != len(want) {
		r.Fatalf("%s: %d elements, want %d", what, len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			r.Fatalf("%s: %T %d of %d is %v, want %v", what, got[i], i, len(got), got[i], want[i])
		}
	}
}

// begins requires an output of unknown size to hold want, and to be untouched after it.
func begins[T comparable](r *rig, what string, b *kiln.Buffer[T], count *kiln.Buffer[int], want []T) {
	r.Helper()
	same(r, what+", count", count, []int{len(want)})
	same(r, what, b, slices.Concat(want, ones[T](b.Len()-len(want))))
}

func tabulate[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

// offsets cuts n elements into segments: empty ones, short ones, and a few that are very long.
func (r *rig) offsets(n int) []int32 {
	offsets := []int32{0}
	for at := 0; at < n || r.rand.IntN(3) == 0; {
		at = min(n, at+r.rand.IntN([]int{1, 3, 9, 9, 40, 40, 300, n/2 + 1}[r.rand.IntN(8)]))
		offsets = append(offsets, int32(at))
	}
	return offsets
}

// runKeys gives each segment's elements a key that its neighbours do not have.
func runKeys(offsets []int32) (keys []int16) {
	for s, key := 0, int16(0); s+1 < len(offsets); s++ {
		if offsets[s] < offsets[s+1] {
			key = (key + 1) % 3
		}
		keys = append(keys, slices.Repeat([]int16{key}, int(offsets[s+1]-offsets[s]))...)
	}
	return keys
}
