package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// onFake runs a test on a fake device, where time passes only when every goroutine waits.
func onFake(t *testing.T, test func(*testing.T, *fake, *Device, *Queue)) {
	synctest.Test(t, func(t *testing.T) {
		f, d, q := openFake(t)
		test(t, f, d, q)
	})
}

// callsWhileStalled returns how many of n calls return before the device moves again.
func callsWhileStalled(f *fake, n int64, call func() error, meanwhile func()) int64 {
	var returned atomic.Int64
	f.stall(true)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; returned.Load() < n; returned.Add(1) {
			must(0, call())
		}
	}()
	time.Sleep(time.Second)
	count := returned.Load()
	meanwhile()
	f.stall(false)
	<-done
	return count
}

func TestWorkStartsWithoutAFurtherCall(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake, d *Device, q *Queue) {
		l := launchOf(d, [3]int{1, 1, 1})
		for range 5 {
			must(0, q.Launch(l))
		}
		time.Sleep(2 * batchDelay)
		// The first launch goes at once, and the rest together.
		if done := must(q.stream.Done()); done != 2 || q.last.Load() != 2 {
			t.Errorf("%d of %d batches were submitted, want 2 of 2", done, q.last.Load())
		}
	})
}

func TestAFullQueueWaitsAndCanBeCancelled(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake, d *Device, q *Queue) {
		l, span := launchOf(d, [3]int{1, 1, 1}), driver.Span{Memory: must(d.Alloc(4)), Size: 4}
		n := callsWhileStalled(f, 5000, func() error { return q.Launch(l) }, func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			for _, err := range []error{q.Wait(ctx), q.Read(ctx, make([]byte, 4), span)} {
				if err != context.DeadlineExceeded {
					t.Errorf("a wait gave %v", err)
				}
			}
		})
		if n < maxCommands/2 || n > maxCommands {
			t.Errorf("%d launches ran ahead of the device", n)
		}
	})
}

func TestStagingIsBounded(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake, d *Device, q *Queue) {
		span, data := driver.Span{Memory: must(d.Alloc(1 << 20)), Size: 1 << 20}, make([]byte, 1<<20)
		callsWhileStalled(f, 300, func() error { return q.Write(span, data) }, func() {})
		if held, _ := d.host.usage(); held > maxStaged+d.host.blockSize {
			t.Errorf("staging took %d bytes", held)
		}
	})
}

func TestFreedMemoryWaitsForQueuedWork(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake, d *Device, q *Queue) {
		l, seen := launchOf(d, [3]int{1, 1, 1}), map[uint64]int{}
		var distinct int
		n := callsWhileStalled(f, 100, func() error {
			m := must(d.Alloc(100 << 20))
			defer m.Free()
			f.locked(func() { seen[m.Address()]++ })
			return q.Launch(l)
		}, func() { f.locked(func() { distinct = len(seen) }) })
		if int(n) != distinct || n < 2 || n > 7 || len(seen) > 7 {
			t.Errorf("%d allocations got %d addresses during a stall, and all got %d", n, distinct, len(seen))
		}
		time.Sleep(3 * sweepPeriod)
		if reserved := d.Reserved(); reserved != d.device.blockSize {
			t.Errorf("an idle device still reserves %d bytes", reserved)
		}
	})
}

func TestPoolsGiveWayBeforeMemoryRunsOut(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake, d *Device, q *Queue) {
		must(d.Alloc(400 << 20)).Free()
		m := must(d.Alloc(f.limit - d.device.blockSize))
		if _, err := d.Alloc(100 << 20); !errors.Is(err, driver.ErrOutOfMemory) {
			t.Errorf("got %v", err)
		}
		m.Free()
		must(d.Alloc(100 << 20))
	})
}

func TestRegionsNeverOverlap(t *testing.T) {
	f := &fake{blocks: map[*Block]int64{}, limit: 1 << 40}
	p, random := &pool{backend: f, blockSize: 1 << 16, maxBlock: 1 << 30}, rand.New(rand.NewPCG(1, 1))
	var live []Region
	for range 5000 {
		if i := random.IntN(200); i < len(live) {
			p.put(live[i])
			live = slices.Delete(live, i, i+1)
			continue
		}
		size := random.Int64N(1 << random.IntN(18))
		r, ok := p.take(size)
		if !ok {
			r = must(p.grow(size))
		}
		if r.Offset%alignment != 0 || r.Size != size || r.Offset+size > f.blocks[r.Block] || slices.ContainsFunc(live, func(o Region) bool {
			return o.Block == r.Block && o.Offset < r.Offset+max(size, 1) && r.Offset < o.Offset+max(o.Size, 1)
		}) {
			t.Fatalf("%+v is misplaced", r)
		}
		live = append(live, r)
	}
	for _, r := range live {
		p.put(r)
	}
	if reserved, idle := p.usage(); idle != reserved {
		t.Errorf("%d of %d bytes are in empty blocks after all was freed", idle, reserved)
	}
}

func TestOnlyPartsOfOneLaunchOverlap(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake, d *Device, q *Queue) {
		must(0, q.Launch(launchOf(d, [3]int{25, 11, 1})))
		must(0, q.Launch(launchOf(d, [3]int{1, 1, 1})))
		var continues []bool
		groups := 0
		for _, d := range f.dispatches {
			continues, groups = append(continues, d.Continues), groups+d.Groups[0]*d.Groups[1]*d.Groups[2]
		}
		if !slices.Equal(continues, []bool{false, true, true, true, true, true, false}) || groups != 25*11+1 {
			t.Errorf("got %v, with %d groups", continues, groups)
		}
	})
}

func TestAProgramMustFitTheDevice(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake, d *Device, q *Queue) {
		good := &abi.Program{Requires: []string{abi.FeatureInt64}, Group: [3]int{256, 1, 1}, Inline: 120, Spills: true}
		bad := &abi.Program{Requires: []string{abi.FeatureFloat64}, Group: [3]int{4, 1, 128}, Shared: 1025, Inline: 128, Spills: true}
		if p := must(d.Load(kernelOf(good))); p.(*program).Program != good {
			t.Error("a program that fits was not loaded")
		}
		const want = "kernel k is not supported on fake: it needs float64, 512 threads in a group (the limit is 256), " +
			"128 threads along Z (the limit is 64), 1025 bytes of shared memory (the limit is 1024), 136 bytes of arguments (the limit is 128)"
		if _, err := d.Load(kernelOf(bad)); !errors.Is(err, driver.ErrUnsupported) || err.Error() != want {
			t.Errorf("got %v", err)
		}
	})
}
