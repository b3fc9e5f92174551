package cputhread

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	chunksPerShare = 16 // so that uneven work evens out
	// raceWorkers is prime, so that indices a power of two or a usual row apart differ in worker.
	raceWorkers = 7
)

// A spreading is one call of Spread.
type spreading struct {
	run     func(worker, lo, hi int) error
	shares  []share // one for each worker
	chunk   int64   // the units that are usually run at a time
	callers int     // the seat of the first worker
	first   atomic.Pointer[error]

	_       cacheLine
	left    atomic.Int64 // units for which no worker has yet answered
	running sync.Mutex   // held until there are none; a WaitGroup could not cross a synctest bubble
}

// A share is the units that one worker starts with. It is the same part of every job, so a kernel
// finds in its core's cache what the kernel before it has left there.
type share struct {
	next   atomic.Int64
	end    int64
	joined atomic.Bool // its worker has come
	_      cacheLine
}

// A cacheLine keeps apart what different cores write.
type cacheLine [128]byte

// Spread calls run on all processors for ranges that cover the units from 0 up to n, and returns
// the first error. The workers of one call have different numbers, from 0. A panic becomes a fault, as in [Catch].
func (c *Crew) Spread(n int, run func(worker, lo, hi int) error) error {
	s := &spreading{run: run}
	processors := runtime.GOMAXPROCS(0)
	switch workers := min(n, processors); {
	case Race:
		s.forDetector(n)
	case workers == 1:
		s.try(0, 0, n)
	case workers > 1:
		s.divide(n, workers)
		t := c.teamOf(processors)
		t.offer(s)
		s.leave(s.work(0))
		if !soon(s.isFinished) {
			s.running.Lock()
		}
		t.withdraw(s)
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
				s.try(worker, unit, unit+1)
			}
		})
	}
	all.Wait()
}

func (s *spreading) try(worker, lo, hi int) {
	if err := Catch(func() error { return s.run(worker, lo, hi) }); err != nil {
		s.first.CompareAndSwap(nil, new(err))
	}
}

func (s *spreading) divide(n, workers int) {
	s.shares = make([]share, workers)
	s.chunk = int64(max(n/(workers*chunksPerShare), 1))
	s.left.Store(int64(n))
	s.running.Lock()
	start := func(worker int) int64 { return int64(n/workers*worker + min(worker, n%workers)) }
	for worker := range s.shares {
		s.shares[worker].next.Store(start(worker))
		s.shares[worker].end = start(worker + 1)
	}
}

// A pace is how many units one worker takes at least, so that taking them costs little beside running them.
type pace struct {
	least int64
	last  time.Duration // when the last chunk ended
}

// briefChunk is the time below which workers would queue for the shares' cache lines.
const briefChunk = 2 * time.Microsecond

// epoch is only for reading the monotonic clock.
var epoch = time.Now()

// note adjusts the pace after a chunk of some size, in a job whose usual chunk has so many units.
func (p *pace) note(size, usual int64) {
	now := time.Since(epoch)
	fitting := float64(size) * float64(briefChunk) / float64(max(now-p.last, 1))
	p.least = max(int64(min(fitting, 4*float64(usual))), usual/4, 1)
	p.last = now
}

// work runs a worker's own share and then what is left of the others, and returns how many units it took.
func (s *spreading) work(worker int) (taken int64) {
	s.shares[worker].joined.Store(true)
	p := pace{least: max(s.chunk/4, 1), last: time.Since(epoch)}
	for i := range s.shares {
		taken += s.drain(&s.shares[(worker+i)%len(s.shares)], worker, &p, i == 0)
	}
	return taken
}

// drain takes chunks of a share until none is left. They are small near its end, and once several
// workers are at it, so that all finish together. After an error the rest is taken and not run.
func (s *spreading) drain(from *share, worker int, p *pace, alone bool) (taken int64) {
	for lo := from.next.Load(); lo < from.end; lo = from.next.Load() {
		size := p.least
		if alone {
			size = max(min((from.end-lo)/4, s.chunk), size)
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
			s.try(worker, int(lo), int(hi))
			p.note(hi-lo, s.chunk)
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
