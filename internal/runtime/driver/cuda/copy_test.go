//go:build linux && (amd64 || arm64)

package cuda

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

func TestManyShortCopies(t *testing.T) {
	t.Run("Fake", func(t *testing.T) {
		var launches atomic.Int32
		fake := newFake(t)
		cards, err := findCards(func(symbol string) uintptr {
			f := function(slices.Index(symbols[:], symbol))
			return native.Callback(func(a, b, c, d, e, g, h, i, j, k, l uintptr) uintptr {
				if f == cuLaunchKernelEx {
					launches.Add(1)
				}
				return uintptr(fake.call(f, []uintptr{a, b, c, d, e, g, h, i, j, k, l}))
			})
		})
		ok(t, err)
		d, err := cudaDriver{func() ([]*card, error) { return cards, nil }}.Open(0)
		ok(t, err)
		defer d.Close()
		if copyAtRandom(t, d); launches.Load() == 0 {
			t.Error("the kernel has made no copy")
		}
	})
	t.Run("Driver", func(t *testing.T) {
		d, _ := openFirst(t)
		copyAtRandom(t, d)
	})
}

// copyAtRandom queues copies within one buffer, so that most read what earlier ones wrote. Most are of whole words.
func copyAtRandom(t *testing.T, d driver.Device) {
	source := rand.NewChaCha8([32]byte{})
	random, want := rand.New(source), make([]byte, 2*longestCopy)
	source.Read(want)
	memory, err := d.Upload(want)
	ok(t, err)
	q, err := d.NewQueue()
	ok(t, err)
	whole, got := driver.Span{Memory: memory, Size: int64(len(want))}, make([]byte, len(want))
	for i := range 6 * hotCopies {
		unit := int64(4)
		if i%5 == 0 {
			unit = 1
		}
		size := unit * (1 + random.Int64N(whole.Size/unit>>random.IntN(18)-1))
		place := func() driver.Span {
			return driver.Span{Memory: memory, Offset: unit * random.Int64N((whole.Size-size)/unit+1), Size: size}
		}
		dst, src := place(), place()
		ok(t, q.Copy(dst, src))
		copy(want[dst.Offset:][:size], want[src.Offset:])
	}
	if ok(t, q.Read(t.Context(), got, whole)); !bytes.Equal(got, want) {
		t.Error("the buffer differs from Go's")
	}
}
