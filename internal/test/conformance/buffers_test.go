package conformance

import (
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
)

func TestAllocIsZeroedAndAligned(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		for _, n := range []int{0, 1, 3, 255, 4097, 1 << 20} {
			for range 3 { // the later rounds may get the memory that the earlier ones wrote
				b := must(kiln.Alloc[byte](d, n))
				if address := must(b.Address()); address == 0 || address%256 != 0 || b.Len() != n {
					t.Fatalf("%d bytes: %d are at %#x", n, b.Len(), address)
				}
				holds(t, b, make([]byte, n)...)
				ok(t, launchMark(d, n, b), b.Close())
			}
		}
	})
}

func TestTransfersAtAnyOffset(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		model := make([]byte, 300)
		b := upload(d, model...)
		for i := range 60 {
			lo, n, to := i*7%101, i*13%97, i*11%103
			switch i % 4 {
			case 0:
				data := slices.Repeat([]byte{byte(i)}, n)
				ok(t, b.Slice(lo, lo+n).Write(data))
				copy(model[lo:], data)
				clear(data) // a source may be reused at once
			case 1:
				ok(t, launchMark(d, n, b.Slice(lo, lo+n)))
				for j := range n {
					mark(j, model[lo:])
				}
			case 2:
				ok(t, kiln.Copy(d, b.Slice(to, to+n), b.Slice(lo, lo+n)))
				copy(model[to:], model[lo:lo+n])
			case 3:
				ok(t, kiln.Clear(d, b.Slice(lo, lo+n/4)))
				clear(model[lo : lo+n/4])
				holds(t, b.Slice(to, 300).Slice(1, 50), model[to+1:to+50]...)
			}
		}
		holds(t, b, model...)
		if got := must(b.At(77)); got != model[77] {
			t.Errorf("At gives %d, want %d", got, model[77])
		}
	})
}

func TestSlicePanicsAsGoDoes(t *testing.T) {
	b := upload(open(t, "cpu"), 1, 2, 3)
	for _, bounds := range [][2]int{{-1, 2}, {2, 1}, {0, 4}} {
		func() {
			defer func() {
				err, _ := recover().(runtime.Error)
				says(t, err, "slice bounds out of range")
			}()
			b.Slice(bounds[0], bounds[1])
		}()
	}
}

func TestView(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		bytes := upload[byte](d, 0, 0, 0, 0, 1, 2, 0, 0, 9)
		words := must(kiln.View[int32](bytes.Slice(4, 8)))
		ok(t, launchAdd(d, 1, 0x30000, words))
		holds(t, bytes, 0, 0, 0, 0, 1, 2, 3, 0, 9)
		says(t, errOf(kiln.View[int32](bytes.Slice(1, 5))), "misaligned")
		says(t, errOf(kiln.View[int32](bytes)), "not a multiple")
		says(t, errOf(kiln.View[*int](bytes)), "pointers")
	})
}

func TestBorrow(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		for _, n := range []int{0, 5, 1<<19 + 1} {
			data, want := make([]uint32, n+1)[1:], make([]uint32, n)
			for i := range data {
				data[i], want[n-1-i] = uint32(i), step(uint32(i))
			}
			src, dst := must(kiln.Borrow(d, data)), must(kiln.Alloc[uint32](d, n))
			ok(t, launchChain(d, n, src, dst))
			holds(t, dst, want...)
			holds(t, src.Slice(n/2, n), data[n/2:]...)
			for _, err := range []error{launchChain(d, n, dst, src), src.Write(data), kiln.Clear(d, src.Slice(0, 0)), kiln.Copy(d, src, dst)} {
				says(t, err, "read-only")
			}
		}
	})
}

func TestBadCallsNameTheCause(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x := upload[int32](d, 1, 2, 3)
		says(t, errOf(kiln.Alloc[int32](d, -1)), "negative")
		says(t, errOf(kiln.Alloc[string](d, 1)), "pointers")
		says(t, errOf(kiln.Upload(d, []struct{ a [2][]any }{{a: [2][]any{}}})), "of type interface {}")
		says(t, x.Write([]int32{1}), "lengths differ")
		says(t, x.Read(make([]int32, 4)), "lengths differ")
		says(t, kiln.Copy(d, x, x.Slice(0, 2)), "lengths differ")
		says(t, errOf(x.At(3)), "index out of range")
		says(t, launchAdd(d, -1, 1, x), "negative")
		says(t, launchAdd(nil, 1, 1, x), "queue is nil")
		var none *kiln.Device
		for _, q := range []kiln.Queue{none, (*kiln.Stream)(nil)} {
			for _, err := range []error{launchAdd(q, 1, 1, x), kiln.Clear(q, x), d.After(q), errOf(kiln.Scratch[byte](q, 1)), none.Sync(t.Context())} {
				says(t, err, "queue is nil")
			}
		}
		for _, err := range []error{errOf(kiln.Alloc[byte](none, 1)), errOf(kiln.Upload(none, []byte{1})), errOf(none.NewStream()), errOf(kiln.Record(none, nil))} {
			says(t, err, "device is nil")
		}
		says(t, (*kiln.Graph)(nil).Launch(d), "graph is nil")
		says(t, launchCountGroups(d, kiln.Groups(1, 1, 1, 1), x), "three axes")
		says(t, launchCountGroups(d, kiln.Groups(1<<32), x), "groups along an axis")
		holds(t, x, 1, 2, 3)
	})
}

func TestClosingBuffers(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		b := upload[int32](d, 1, 2, 3)
		view, cast := b.Slice(1, 3), must(kiln.View[byte](b))
		ok(t, b.Slice(0, 1).Close(), launchAdd(d, 2, 1, view))
		holds(t, b, 1, 3, 4)
		ok(t, b.Close(), b.Close(), view.Close())
		for _, err := range []error{errOf(b.Download()), errOf(cast.At(0)), launchAdd(d, 1, 1, view), errOf(kiln.View[byte](b)), b.Slice(0, 1).Write([]int32{1})} {
			is(t, err, kiln.ErrClosed)
		}
	})
}

func TestClosingWhatQueuedWorkUses(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		s := must(d.NewStream())
		src, want := busy(t, s)
		dst := must(kiln.Alloc[uint32](d, src.Len()))
		ok(t, kiln.Copy(s, dst, src), src.Close())
		fresh := must(kiln.Alloc[uint32](d, dst.Len()))
		ok(t, s.Sync(t.Context()))
		holds(t, dst, want...)
		holds(t, fresh, make([]uint32, dst.Len())...)
	})
}

func TestCopyBetweenDevices(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		want := make([]int32, 9<<20) // more than is staged at once
		for i := range want {
			want[i] = int32(i)
		}
		for _, info := range kiln.Devices() {
			other := open(t, info.Name)
			here, there := upload(d, want...), must(kiln.Alloc[int32](other, len(want)))
			ok(t, launchAdd(d, 1, 5, here), kiln.Copy(d, there, here), launchAdd(other, 1, -5, there))
			ok(t, kiln.Clear(d, here), kiln.Copy(d, here, there))
			holds(t, here, want...)
		}
	})
}

func TestBufferOver4GiB(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		const n = 1<<32 + 1<<20 + 3
		if !isGPU(d) || d.Info().MaxAllocation < n {
			t.Skip("needs a GPU that allows such a buffer")
		}
		b := must(kiln.Alloc[byte](d, n))
		ok(t, launchMark(d, n, b))
		for _, lo := range []int{0, 1<<31 - 500, 1<<32 - 500, n - 1000} {
			want := make([]byte, 1000)
			for i := range want {
				want[i] = byte((lo+i)%251) + 1
			}
			holds(t, b.Slice(lo, lo+1000), want...)
		}
	})
}

func TestOverlapAndUsability(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		words, errWords := kiln.Alloc[int32](d, 4)
		bytes, errBytes := kiln.View[byte](words)
		borrowed, errBorrowed := kiln.Borrow(d, []int32{1})
		if err := errors.Join(errWords, errBytes, errBorrowed); err != nil {
			t.Fatal(err)
		}
		defer borrowed.Close()
		for _, c := range []struct {
			lo, hi     int
			some, same bool
		}{{0, 4, false, false}, {3, 5, true, false}, {4, 12, true, true}, {4, 11, true, false}, {6, 6, false, false}, {12, 16, false, false}} {
			if some, same := kiln.Overlap(words.Slice(1, 3), bytes.Slice(c.lo, c.hi)); some != c.some || same != c.same {
				t.Errorf("bytes 4 to 12 and %d to %d: got %v and %v", c.lo, c.hi, some, same)
			}
		}
		if some, _ := kiln.Overlap(words, borrowed); some {
			t.Error("two buffers overlap")
		}
		if err := errors.Join(kiln.Writable(d, words), kiln.Readable(d, borrowed), kiln.Writable[int](d, nil)); err != nil {
			t.Error(err)
		}
		if kiln.Writable(d, borrowed) == nil {
			t.Error("a borrowed buffer is writable")
		}
		words.Close()
		if err := kiln.Readable(d, bytes); !errors.Is(err, kiln.ErrClosed) {
			t.Errorf("a closed buffer's view gave %v", err)
		}
	})
}
