package cputhread

import (
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	chunksPerWorker = 16 // so that uneven work evens out
	// raceWorkers is prime, so that indices a power of two or a usual row apart differ in worker.
	raceWorkers = 7
)

// Spread calls run on all processors for ranges that cover the units from 0 up to n, and returns
// the first error. A panic becomes a fault, as in [Catch].
func Spread(n int, run func(lo, hi int) error) error {
	var first atomic.Pointer[error]
	workers := max(1, min(n, runtime.GOMAXPROCS(0)))
	chunk := max(1, n/(workers*chunksPerWorker))
	if workers == 1 {
		chunk = max(1, n)
	}
	if Race {
		workers, chunk = max(1, min(n, raceWorkers)), 1
	}
	var claimed atomic.Uint64
	claimed.Store(uint64(workers * chunk))
	next := func(lo uint64) (uint64, int) {
		if Race {
			// Neighbours go to goroutines that never synchronise, so the detector sees their conflicts.
			return lo + raceWorkers, 1
		}
		// Chunks shrink towards the end, so that the workers finish together.
		left := n - int(min(claimed.Load(), uint64(n)))
		size := min(max(left/(2*workers), chunk/8, 1), chunk)
		return claimed.Add(uint64(size)) - uint64(size), size
	}
	work := func(worker int) {
		err := Catch(func() (err error) {
			for lo, size := uint64(worker*chunk), chunk; lo < uint64(n) && err == nil && first.Load() == nil; lo, size = next(lo) {
				err = run(int(lo), int(lo)+min(size, n-int(lo)))
			}
			return err
		})
		if err != nil {
			first.CompareAndSwap(nil, &err)
		}
	}
	var all sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		all.Go(func() { work(worker) })
	}
	work(0)
	all.Wait()
	if err := first.Load(); err != nil {
		return *err
	}
	return nil
}
