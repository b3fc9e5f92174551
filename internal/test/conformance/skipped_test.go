package conformance

import (
	"errors"
	"sync"
	"testing"

	"github.com/gokiln/kiln"
)

// skipped wants a read of b to tell of poke's fault.
func skipped[T any](t *testing.T, b *kiln.Buffer[T]) {
	t.Helper()
	_, err := b.Download()
	says(t, err, "skipped")
	if fault, ok := errors.AsType[*kiln.Fault](err); !ok || fault.Kernel != "poke" || fault.Message != pastNil {
		t.Errorf("got %v, which does not wrap the fault", err)
	}
}

func fault(q kiln.Queue) error { return launchPoke(q, 1, 0, nil) }

func takeFault(t *testing.T, d *kiln.Device) {
	t.Helper()
	faults(t, d.Sync(t.Context()), "poke", "index", pastNil)
}

func TestSkippedLaunchIsReportedOnce(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		before, after, input := upload[int32](d, 0), upload[int32](d, 0), upload[int32](d, 5)
		ok(t, launchAdd(d, 1, 1, before), fault(d), launchPeek(d, 1, 0, input, after))
		takeFault(t, d)
		holds(t, before, 1)
		holds(t, input, 5)
		skipped(t, after)
		holds(t, after, 0)
	})
}

func TestAFaultThatAnotherReaderTakesStillReachesItsOwner(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		mine, theirs := upload[int32](d, 0), upload[int32](d, 0)
		ok(t, launchPoke(d, 1, 0, mine.Slice(0, 1)), launchAdd(d, 2, 1, mine))
		says(t, errOf(theirs.Download()), "out of range")
		says(t, errOf(mine.Download()), "cut short")
		ok(t, errOf(mine.Download()), launchAdd(d, 2, 1, mine))
		says(t, d.Sync(t.Context()), "out of range")
		ok(t, errOf(mine.Download()))
	})
}

func TestOnlyTheGoroutineThatGotTheFaultMayReadItsOutput(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		for _, through := range []string{"read", "launch"} {
			out, next := upload[int32](d, 0), upload[int32](d, 0)
			ok(t, launchAdd(d, 2, 1, out))
			var other sync.WaitGroup
			var synced, read error
			other.Go(func() { synced, read = d.Sync(t.Context()), errOf(out.Download()) })
			other.Wait()
			says(t, synced, "out of range")
			ok(t, read, d.Sync(t.Context()))
			if through == "launch" {
				ok(t, launchPeek(d, 1, 0, out, next))
				out = next
			}
			says(t, errOf(out.Download()), "cut short")
			ok(t, errOf(out.Download()))
		}
	})
}

func TestMarksFollowCopiesAndLaunches(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x, early, late, computed := upload[int32](d, 1, 2, 3), upload[int32](d, 0, 0), upload[int32](d, 0, 0), upload[int32](d, 0)
		ok(t, fault(d), launchAdd(d, 1, 10, x.Slice(2, 3)), kiln.Copy(d, early, x.Slice(1, 3)))
		takeFault(t, d)
		ok(t, kiln.Copy(d, late, early), launchPeek(d, 1, 1, late, computed))
		holds(t, x.Slice(0, 2), 1, 2)
		holds(t, late.Slice(0, 1), 2)
		for _, b := range []*kiln.Buffer[int32]{computed, late, early} {
			skipped(t, b)
		}
		says(t, kiln.Copy(d, upload[int32](open(t, "cpu"), 0, 0, 0), x), "skipped")
	})
}

func TestMarksCrossQueuesAheadOfTheFault(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		s := must(d.NewStream())
		good, bad, fromGood, fromBad := upload[int32](d, 0), upload[int32](d, 0), upload[int32](d, 0), upload[int32](d, 0)
		ok(t, launchAdd(s, 1, 1, good), fault(s), launchAdd(s, 1, 1, bad), d.After(s))
		ok(t, launchPeek(d, 1, 0, good, fromGood), launchPeek(d, 1, 0, bad, fromBad))
		holds(t, fromGood, 1)
		skipped(t, fromBad)
		faults(t, s.Close(), "poke", "index", pastNil)
		skipped(t, bad)
	})
}

func TestOverwritingClearsMarks(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x := upload[int32](d, 9, 9, 9, 9)
		ok(t, fault(d), launchAdd(d, 4, 1, x), x.Slice(0, 1).Write([]int32{1}))
		takeFault(t, d)
		ok(t, kiln.Clear(d, x.Slice(1, 2)), kiln.Copy(d, x.Slice(2, 3), upload[int32](d, 3)))
		holds(t, x.Slice(0, 3), 1, 0, 3)
		ok(t, launchPoke(d, 1, 0, x)) // which writes only a part
		skipped(t, x)
	})
}

// A server keeps its buffers. A request that faults must not spoil the next.
func TestStartingAfreshAfterTheError(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		input, first, second, result := upload[int32](d, 5), upload[int32](d, 0), upload[int32](d, 0), upload[int32](d, 0)
		serve := func(at int) error {
			return errors.Join(launchPeek(d, 1, at, input, first), launchPeek(d, 1, 0, first, second),
				launchAdd(d, 1, 0, second), launchPeek(d, 1, 0, second, result), errOf(result.Download()))
		}
		says(t, serve(1), "out of range")
		ok(t, serve(0))
		holds(t, first, 5)
		holds(t, result, 5)
	})
}

func TestSkippedStepsOfAGraph(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		before, after, copied, outside := upload[int32](d, 0), upload[int32](d, 0), upload[int32](d, 0), upload[int32](d, 0)
		g := must(kiln.Record(d, func(q kiln.Queue) error {
			return errors.Join(launchAdd(q, 1, 1, before), fault(q), launchAdd(q, 1, 1, after), kiln.Copy(q, copied, after))
		}))
		ok(t, launchAdd(d, 1, 1, outside), g.Launch(d))
		takeFault(t, d)
		holds(t, outside, 1)
		holds(t, before, 1)
		skipped(t, copied)
		skipped(t, after)
	})
}

// There are more launches than a queue runs ahead by, and more views than a buffer keeps marks for.
func TestSkippedAmongManyLaunches(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		const n = 1500
		before, after := must(kiln.Alloc[int32](d, n)), must(kiln.Alloc[int32](d, n))
		for i := range n {
			ok(t, launchAdd(d, 1, 1, before.Slice(i, i+1)))
		}
		ok(t, fault(d))
		for i := range n {
			ok(t, launchAdd(d, 1, 1, after.Slice(i, i+1)))
		}
		takeFault(t, d)
		ok(t, errOf(before.Download()))
		for i := 0; i < n; i += 7 {
			skipped(t, after.Slice(i, i+1))
		}
	})
}

func TestALaunchThatFillsABufferClearsItsMarks(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		good, x, y := upload[int32](d, 5), upload[int32](d, 0, 0, 0), upload[int32](d, 0)
		ok(t, fault(d), launchAdd(d, 3, 1, x), launchAdd(d, 1, 1, y))
		takeFault(t, d)
		ok(t, launchPeek(d, 2, 0, good, x), launchPeek(d, 1, 0, y, y))
		holds(t, x.Slice(0, 2), 5, 5)
		skipped(t, x)
		skipped(t, y)
	})
}
