package cputhread

import (
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	chunksPerShare = 16 // so that uneven work evens out
	// raceWorkers is prime, so that indices a power of two or a usual row apart differ in worker.
	raceWorkers = 7
)

// A spreading is one call of Spread.
type spreading struct {
	run    func(lo, hi int) error
	shares []share // one for each worker
	chunk  int     // the most units that are run at a time
	first  atomic.Pointer[error]

	_       cacheLine
	left    atomic.Int64 // units for which no worker has yet answered
	running sync.Mutex   // held until there are none; a WaitGroup could not cross a synctest bubble
}

// A share is the units that one worker starts with. It is the same part of every job, so a kernel
// finds in its core's cache what the kernel before it has left there.
type share struct {
	next atomic.Int64
	end  int64
	_    cacheLine
}

// A cacheLine keeps apart what different cores write.
type cacheLine [128]byte

// Spread calls run on all processors for ranges that cover the units from 0 up to n, and returns
// the first error. A panic becomes a fault, as in [Catch].
func (c *Crew) Spread(n int, run func(lo, hi int) error) error {
	s := &spreading{run: run}
	switch workers := min(n, runtime.GOMAXPROCS(0)); {
	case Race:
		s.forDetector(n)
	case workers == 1:
		s.try(0, n)
	case workers > 1:
		s.divide(n, workers)
		c.offer(s)
		s.leave(s.work(0))
		if !soon(s.isFinished) {
			s.running.Lock()
		}
	}
	if err := s.first.Load(); err != nil {
		return *err
	}
	return nil
}

// forDetector gives neighbours to goroutines that never synchronise, so that the race detector sees their conflicts.
func (s *spreading) forDetector(n int) {
	var all sync.WaitGroup
	for worker := range min(n, raceWorkers) {
		all.Go(func() {
			for unit := worker; unit < n && s.first.Load() == nil; unit += raceWorkers {
				s.try(unit, unit+1)
			}
		})
	}
	all.Wait()
}

func (s *spreading) try(lo, hi int) {
	if err := Catch(func() error { return s.run(lo, hi) }); err != nil {
		s.first.CompareAndSwap(nil, new(err))
	}
}

func (s *spreading) divide(n, workers int) {
	s.shares = make([]share, workers)
	s.chunk = max(n/(workers*chunksPerShare), 1)
	s.left.Store(int64(n))
	s.running.Lock()
	start := func(worker int) int64 { return int64(n/workers*worker + min(worker, n%workers)) }
	for worker := range s.shares {
		s.shares[worker].next.Store(start(worker))
		s.shares[worker].end = start(worker + 1)
	}
}

// work runs a worker's own share and then what is left of the others, and returns how many units it took.
func (s *spreading) work(worker int) (taken int64) {
	for i := range s.shares {
		taken += s.drain(&s.shares[(worker+i)%len(s.shares)], i == 0)
	}
	return taken
}

// drain takes chunks of a share until none is left. They are small near its end, and once several
// workers are at it, so that all finish together. After an error the rest is taken and not run.
func (s *spreading) drain(from *share, alone bool) (taken int64) {
	chunk := int64(s.chunk)
	for lo := from.next.Load(); lo < from.end; lo = from.next.Load() {
		size := max(chunk/4, 1)
		if alone {
			size = min(max((from.end-lo)/4, size), chunk)
		}
		failed := s.first.Load() != nil
		if failed {
			size = from.end - lo
		}
		hi := lo + min(size, from.end-lo)
		if !from.next.CompareAndSwap(lo, hi) {
			continue
		}
		if !failed {
			s.try(int(lo), int(hi))
		}
		taken += hi - lo
		alone = alone && from.next.Load() == hi
	}
	return taken
}

// leave answers for the units that a worker has taken. So nobody waits for one who comes too late to take any.
func (s *spreading) leave(taken int64) {
	if taken > 0 && s.left.Add(-taken) == 0 {
		s.running.Unlock()
	}
}

func (s *spreading) isFinished() bool { return s.left.Load() == 0 }
