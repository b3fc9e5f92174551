package conformance

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
)

// busy queues some milliseconds of work, and returns its buffer and what that will hold.
func busy(t *testing.T, q kiln.Queue) (*kiln.Buffer[uint32], []uint32) {
	const n, launches, rounds = 64, 20, 20000
	b := must(kiln.Alloc[uint32](q.Device(), n))
	want := []uint32{0}
	churn(0, launches*rounds, want)
	for range launches {
		ok(t, launchChurn(q, n, rounds, b))
	}
	return b, slices.Repeat(want, n)
}

func TestEachIndexRunsOnce(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		extents := []int{0, 1, 2, 255, 1023, 1025, 65537, 1000003, 70_000_000}
		if testing.Short() {
			extents = extents[:len(extents)-1]
		}
		for _, n := range extents {
			b, want := must(kiln.Alloc[byte](d, n+9)), make([]byte, n+9)
			ok(t, launchMark(d, n, b))
			for i := range n {
				mark(i, want)
			}
			holds(t, b, want...)
			ok(t, b.Close())
		}
	})
}

func TestExtentsOfTwoAndThreeAxes(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		for _, size := range []gpu.XYZ{{X: 0, Y: 5, Z: 5}, {X: 5, Y: 0, Z: 1}, {X: 1, Y: 1, Z: 1}, {X: 33, Y: 17, Z: 5}, {X: 1, Y: 600001, Z: 1}, {X: 2, Y: 1, Z: 300001}} {
			n, flat := size.X*size.Y*size.Z, gpu.XY{X: size.X, Y: size.Y * size.Z}
			b, want := must(kiln.Alloc[int32](d, n+1)), make([]int32, n+1)
			ok(t, launchMark2(d, flat, flat, b), launchMark3(d, size, size, b))
			for i := range n {
				want[i] = 2 * int32(i+1)
			}
			holds(t, b, want...)
		}
		says(t, launchMark2(d, gpu.XY{X: 1 << 40, Y: 1 << 40}, gpu.XY{}, nil), "impossible")
		counts := must(kiln.Alloc[int32](d, 30))
		ok(t, launchCountGroups(d, kiln.Groups(5, 3, 2), counts), launchCountGroups(d, kiln.Groups(0), counts))
		holds(t, counts, slices.Repeat([]int32{8}, 30)...)
	})
}

func TestEachLaunchSeesTheLast(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		const n = 3001
		want, spare := make([]uint32, n), make([]uint32, n)
		for i := range want {
			want[i] = uint32(i)
		}
		a, b := upload(d, want...), upload(d, spare...)
		for range 701 {
			ok(t, launchChain(d, n, a, b))
			for i := range n {
				chain(i, want, spare)
			}
			a, b, want, spare = b, a, spare, want
		}
		holds(t, a, want...)
	})
}

func TestAfter(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		first, second := must(d.NewStream()), must(d.NewStream())
		src, want := busy(t, first)
		middle, dst := must(kiln.Alloc[uint32](d, src.Len())), must(kiln.Alloc[uint32](d, src.Len()))
		ok(t, second.After(first), second.After(second), kiln.Copy(second, middle, src))
		ok(t, d.After(second), kiln.Copy(d, dst, middle), first.After(d))
		holds(t, dst, want...)
		ok(t, first.Close(), first.Close())
		is(t, second.After(first), kiln.ErrClosed)
		is(t, kiln.Clear(first, dst), kiln.ErrClosed)
	})
}

func TestCancellingEndsOnlyTheWait(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		b, want := busy(t, d)
		soon, cancel := context.WithTimeout(t.Context(), 50*time.Microsecond)
		defer cancel()
		got := make([]uint32, b.Len())
		err := kiln.Read(soon, d, got, b)
		if err != nil {
			is(t, err, context.DeadlineExceeded)
			clear(got)
		}
		<-soon.Done()
		is(t, d.Sync(soon), context.DeadlineExceeded)
		holds(t, b, want...)
		if err != nil {
			want = make([]uint32, b.Len())
		}
		same(t, got, want)
	})
}

func TestOneQueueFromManyGoroutines(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		b := must(kiln.Alloc[int32](d, 3))
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				for i := range 400 {
					err := launchAdd(d, 3, 1, b)
					if i%100 == 0 {
						err = errors.Join(err, errOf(b.At(0)))
					}
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		all.Wait()
		holds(t, b, 3200, 3200, 3200)
	})
}

func TestClosingUnderUse(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		b, s := must(kiln.Alloc[int32](d, 100)), must(d.NewStream())
		var started, all sync.WaitGroup
		for _, work := range []func() error{
			func() error { return launchAdd(s, 50, 1, b) },
			func() error { return errOf(b.At(50)) },
			func() error { return s.After(d) },
			func() error { return errOf(kiln.Alloc[byte](d, 1)) },
		} {
			started.Add(1)
			all.Go(func() {
				err := work()
				for started.Done(); err == nil; {
					err = work()
				}
				is(t, err, kiln.ErrClosed)
			})
		}
		started.Wait()
		ok(t, b.Close(), s.Close(), d.Close())
		all.Wait()
	})
}

func TestGraph(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x, s := upload[int32](d, 1, 2, 3, 4), must(d.NewStream())
		inner := must(kiln.Record(d, func(q kiln.Queue) error { return launchAdd(q, 2, 10, x) }))
		var lent kiln.Queue
		g := must(kiln.Record(d, func(q kiln.Queue) error {
			lent = q
			data := []int32{100}
			defer clear(data)
			is(t, kiln.Read(t.Context(), q, data, x.Slice(0, 1)), kiln.ErrUnsupported)
			return errors.Join(kiln.Write(q, x.Slice(1, 2), data), inner.Launch(q), kiln.Copy(q, x.Slice(2, 3), x.Slice(0, 1)), kiln.Clear(q, x.Slice(3, 4)))
		}))
		holds(t, x, 1, 2, 3, 4)
		ok(t, inner.Close(), g.Launch(d), s.After(d), g.Launch(s), g.Launch(s), g.Close(), g.Close(), s.Sync(t.Context()))
		holds(t, x, 31, 110, 31, 0)
		is(t, g.Launch(d), kiln.ErrClosed)
		is(t, launchAdd(lent, 1, 1, x), kiln.ErrClosed)
	})
}

func TestGraphRefusals(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x := upload[int32](d, 1)
		is(t, errOf(kiln.Record(d, func(kiln.Queue) error { return context.Canceled })), context.Canceled)
		ok(t, must(kiln.Record(d, func(kiln.Queue) error { return nil })).Launch(d))
		g := must(kiln.Record(d, func(q kiln.Queue) error { return launchAdd(q, 1, 1, x) }))
		says(t, g.Launch(open(t, "cpu")), "another device")
		ok(t, g.Launch(d), x.Close())
		is(t, g.Launch(d), kiln.ErrClosed)
	})
}

func TestGPULaunchAllocatesNothing(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		if d.Info().Driver == "cpu" || cputhread.Race {
			t.Skip("the CPU keeps each launch's arguments, and the race detector empties pools")
		}
		x, f := upload[int32](d, 0), upload[float32](d, 0, 0)
		launch := func() {
			if launchAdd(d, 1, 1, x) != nil || launchRowSums(d, 1, matrixArg[float32]{2, f}, 0, f) != nil || launchLarge(d, 1, wide{}, x) != nil {
				t.Fatal("a launch failed")
			}
		}
		for range 2000 {
			launch()
		}
		if n := testing.AllocsPerRun(2000, launch); n != 0 {
			t.Errorf("three launches allocate %v times", n)
		}
	})
}

// BenchmarkLaunch times small launches back to back, with the wait for the last.
func BenchmarkLaunch(b *testing.B) {
	b.Setenv("KILN_VULKAN_VALIDATE", "0")
	for _, info := range kiln.Devices() {
		b.Run(info.Name, func(b *testing.B) {
			d := must(kiln.OpenDevice(info.Name))
			defer d.Close()
			x := upload[int32](d, 0)
			ok(b, launchAdd(d, 1, 1, x), d.Sync(b.Context()))
			b.ResetTimer()
			for range b.N {
				if err := launchAdd(d, 1, 1, x); err != nil {
					b.Fatal(err)
				}
			}
			ok(b, d.Sync(b.Context()))
			b.StopTimer()
		})
	}
}
