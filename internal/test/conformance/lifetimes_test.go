package conformance

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/gokiln/kiln"
)

// collectUntil runs the garbage collector until d has that many buffers open.
func collectUntil(t *testing.T, d *kiln.Device, buffers int) {
	t.Helper()
	for range 1000 {
		runtime.GC()
		time.Sleep(time.Millisecond)
		if d.Memory().Buffers <= buffers {
			break
		}
	}
	if got := d.Memory().Buffers; got != buffers {
		t.Fatalf("%d buffers are open, want %d", got, buffers)
	}
}

func TestDroppedBuffersAreFreed(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		view := must(kiln.View[uint32](upload[int32](d, 1, 2).Slice(1, 2)))
		result := upload[int32](d, 0)
		g := must(kiln.Record(d, func(q kiln.Queue) error {
			must(kiln.Scratch[int32](q, 1))
			return launchPeek(q, 1, 0, upload[int32](d, 7), result)
		}))
		must(upload[int32](d, 0).Address())
		must(kiln.Scratch[int32](d, 1))
		must(kiln.Borrow(d, []int32{1}))
		ok(t, launchAdd(d, 1, 1, upload[int32](d, 0)))

		collectUntil(t, d, 4)
		ok(t, g.Launch(d))
		holds(t, result, 7)
		holds(t, view, 2)
		collectUntil(t, d, 1) // the one whose address was taken
	})
}

func TestDroppedStreamsAreFreed(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x, before := upload[int32](d, 0), d.Memory().Reserved
		s := must(d.NewStream())
		ok(t, relay(s, x, 1), fault(s), launchAdd(s, 1, 1, x), d.After(s))
		// Only the CPU device has no pool to hide that the stream's scratch memory is freed.
		for tries := 0; tries < 5 || d.Info().Driver == "cpu" && d.Memory().Reserved > before; tries++ {
			if tries == 1000 {
				t.Fatal("the stream's memory is still held")
			}
			collectUntil(t, d, 1)
		}
		skipped(t, x)
		faults(t, d.Close(), "poke", "index", pastNil)
	})
}

func TestALoopThatDropsBuffersDoesNotFillTheDevice(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		const size, mostHeld = 64 << 20, 1 << 30
		for range mostHeld/size + 4 {
			must(kiln.Scratch[byte](d, size))
		}
		if peak := d.Memory().Peak; peak > mostHeld {
			t.Errorf("%d bytes were in use", peak)
		}
	})
}

func TestShutdownOfAnIdleDevice(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		ok(t, fault(d))
		faults(t, d.Shutdown(t.Context()), "poke", "index", pastNil)
		is(t, d.Sync(t.Context()), kiln.ErrClosed)
		ok(t, d.Shutdown(t.Context()), (*kiln.Device)(nil).Shutdown(t.Context()))
	})
}

func TestShutdownGivesUp(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		s, x := must(d.NewStream()), must(kiln.Alloc[uint32](d, 1<<12))
		ok(t, launchChurn(s, 1, 1, x), s.Sync(t.Context()))
		threads, rounds := 1, 100_000_000
		if d.Info().Software {
			threads, rounds = x.Len(), 60_000 // lavapipe may bound the rounds of a loop
		}
		ok(t, launchChurn(s, threads, rounds, x))
		waited := make(chan error)
		go func() { waited <- s.Sync(context.Background()) }()

		soon, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		err := d.Shutdown(soon)
		waitErr := <-waited
		if err == nil || waitErr == nil {
			t.Skip("the kernel ended in time")
		}
		is(t, err, context.DeadlineExceeded)
		says(t, err, "kernel churn is still running")
		is(t, waitErr, kiln.ErrClosed)
		is(t, launchAdd(d, 1, 1, nil), kiln.ErrClosed)
		ok(t, errors.Join(x.Close(), s.Close(), d.Close()))
	})
}
