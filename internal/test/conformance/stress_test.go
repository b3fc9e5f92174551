package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gokiln/kiln"
)

var stressTime = flag.Duration("stress", time.Second/2, "how long TestStress runs on each device")

func TestStress(t *testing.T) {
	if pprof.StartCPUProfile(io.Discard) == nil { // its signals interrupt kernels
		defer pprof.StopCPUProfile()
	}
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		// Pools fill during the first half, and must not go on growing in the second.
		rounds := stress(t, d, 1)
		heap, device, goroutines := liveHeap(), d.Memory().Reserved, runtime.NumGoroutine()
		rounds += stress(t, d, 2)
		now := d.Memory()
		t.Logf("%d rounds; the heap went from %d to %d bytes, and the device from %d to %d", rounds, heap, liveHeap(), device, now.Reserved)
		if now.Buffers != 0 || now.InUse != 0 || now.Reserved > device+device/4+64<<20 {
			t.Errorf("the device held %d bytes halfway, and now %+v", device, now)
		}
		if after := liveHeap(); after > heap+4<<20 {
			t.Errorf("the heap grew from %d to %d bytes", heap, after)
		}
		if after := runtime.NumGoroutine(); after > goroutines+64 {
			t.Errorf("the goroutines grew from %d to %d", goroutines, after)
		}
	})
}

func liveHeap() uint64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func stress(t *testing.T, d *kiln.Device, seed uint64) int64 {
	end := time.Now().Add(*stressTime / 2)
	var rounds atomic.Int64
	var all sync.WaitGroup
	for worker := range uint64(64) {
		all.Go(func() {
			random := rand.New(rand.NewPCG(seed, worker))
			for more := true; more; more = time.Now().Before(end) && !t.Failed() {
				if err := useStream(d, random, &rounds); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for time.Now().Before(end) {
		runtime.GC()
	}
	all.Wait()
	return rounds.Load()
}

func useStream(d *kiln.Device, random *rand.Rand, rounds *atomic.Int64) error {
	s, err := d.NewStream()
	for i := 0; i < 4 && err == nil; i++ {
		err = useBuffer(s, random)
		rounds.Add(1)
	}
	return errors.Join(err, s.Close())
}

// useBuffer allocates, launches, perhaps faults and cancels, and then reads and closes.
func useBuffer(s *kiln.Stream, random *rand.Rand) error {
	n, by, faulty := 1+random.IntN(5000), random.Int32N(1000), random.IntN(3) == 0
	b, err := kiln.Alloc[int32](s.Device(), n)
	if err != nil {
		return err
	}
	defer b.Close()
	err = errors.Join(launchAdd(s, n, by, b), launchAdd(s, n, 1, b))
	if faulty {
		err = errors.Join(err, launchPoke(s, 1, n, b), launchAdd(s, n, 1000, b))
	}
	if err != nil {
		return err
	}
	got := make([]int32, n)
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(random.IntN(200))*time.Microsecond)
	defer cancel()
	if err = kiln.Read(ctx, s, got, b); errors.Is(err, context.DeadlineExceeded) {
		if err = s.Sync(context.Background()); faulty && kiln.Read(context.Background(), s, got, b) == nil {
			return errors.New("a skipped launch went unreported")
		}
	}
	fault, faulted := errors.AsType[*kiln.Fault](err)
	if faulted != faulty || !faulted && err != nil || faulted && fault.Message != fmt.Sprintf("index out of range [%d] with length %[1]d", n) {
		return fmt.Errorf("a fault was due: %t; got %v", faulty, err)
	}
	if err := kiln.Read(context.Background(), s, got, b); err != nil {
		return err
	}
	if i := slices.IndexFunc(got, func(v int32) bool { return v != by+1 }); i >= 0 {
		return fmt.Errorf("element %d of %d is %d, want %d", i, n, got[i], by+1)
	}
	return nil
}
