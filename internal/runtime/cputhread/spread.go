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

// A Crew shares out work among processors. Its helpers stay for some microseconds after each job,
// since launches come in runs and waking a thread takes as long. The zero value is ready.
type Crew struct {
	// Whoever takes one from the count of idle helpers owes them an offer, or is one of them and ends.
	idle   atomic.Int32
	offers atomic.Pointer[offer]
}

// An offer asks one idle helper to join in. Those that are open form a stack.
type offer struct {
	job  *spreading
	next *offer
}

// A spreading is one call of Spread.
type spreading struct {
	n, workers int
	run        func(lo, hi int) error
	claimed    atomic.Uint64
	first      atomic.Pointer[error]
	working    sync.RWMutex // each helper holds it for reading
	helpers    atomic.Int32 // that hold it
}

// Spread calls run on all processors for ranges that cover the units from 0 up to n, and returns
// the first error. A panic becomes a fault, as in [Catch].
func (c *Crew) Spread(n int, run func(lo, hi int) error) error {
	s := &spreading{n: n, workers: max(1, min(n, runtime.GOMAXPROCS(0))), run: run}
	if Race {
		s.forDetector()
	} else {
		c.share(s)
	}
	if err := s.first.Load(); err != nil {
		return *err
	}
	return nil
}

// forDetector gives neighbours to goroutines that never synchronise, so that the race detector sees their conflicts.
func (s *spreading) forDetector() {
	var all sync.WaitGroup
	for worker := range min(s.n, raceWorkers) {
		all.Go(func() {
			for unit := worker; unit < s.n && s.first.Load() == nil; unit += raceWorkers {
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

// share waits only for helpers that have come in time. A later one finds nothing left.
func (c *Crew) share(s *spreading) {
	for range s.workers - 1 {
		if !c.takeIdle() {
			go c.help(s)
			continue
		}
		o := &offer{s, c.offers.Load()}
		for !c.offers.CompareAndSwap(o.next, o) {
			o.next = c.offers.Load()
		}
	}
	s.work()
	soon(func() bool { return s.helpers.Load() == 0 })
	s.working.Lock()
	defer s.working.Unlock()
}

// work runs chunks until none is left. They shrink towards the end, so that the workers finish together.
func (s *spreading) work() {
	chunk := max(1, s.n/(s.workers*chunksPerWorker))
	for s.first.Load() == nil {
		left := s.n - int(min(s.claimed.Load(), uint64(s.n)))
		size := min(max(left/(2*s.workers), chunk/8, 1), chunk)
		if s.workers == 1 {
			size = max(left, 1)
		}
		lo := s.claimed.Add(uint64(size)) - uint64(size)
		if lo >= uint64(s.n) {
			return
		}
		s.try(int(lo), int(lo)+min(size, s.n-int(lo)))
	}
}

func (c *Crew) takeIdle() bool {
	for n := c.idle.Load(); n > 0; n = c.idle.Load() {
		if c.idle.CompareAndSwap(n, n-1) {
			return true
		}
	}
	return false
}

// help works on s, and then on whatever is offered soon after.
func (c *Crew) help(s *spreading) {
	offered := func() bool {
		o := c.offers.Load()
		if o == nil || !c.offers.CompareAndSwap(o, o.next) {
			return false
		}
		s = o.job
		return true
	}
	for {
		c.join(s)
		for !soon(offered) {
			if c.takeIdle() {
				return
			}
		}
	}
}

func (c *Crew) join(s *spreading) {
	s.working.RLock()
	defer s.working.RUnlock()
	s.helpers.Add(1)
	defer s.helpers.Add(-1)
	s.work()
	c.idle.Add(1)
}

// soon spins for some tens of microseconds, or until done holds. Other goroutines get their turns meanwhile.
// It reads no clock, since that stands still in a synctest bubble.
func soon(done func() bool) bool {
	const turns, tries = 8, 4096
	for range turns {
		for range tries {
			if done() {
				return true
			}
		}
		runtime.Gosched()
	}
	return false
}
