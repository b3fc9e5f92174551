package cputhread

import (
	"runtime"
	"sync/atomic"

	"github.com/gokiln/kiln/internal/runtime/osthread"
)

// A Crew shares out work among processors. Its helpers stay for a while after each job, since
// launches come in runs and waking a thread takes long. The zero value is ready.
type Crew struct {
	seats atomic.Pointer[[]seat] // by worker; the first is the caller's, and stays empty
}

// A seat is where a helper waits for its next job. It holds nil if no helper is there or on the way.
type seat struct {
	job atomic.Pointer[spreading]
	_   cacheLine
}

// idle is in the seat of a helper that waits. It counts as finished.
var idle = new(spreading)

// Awake reports whether helpers are likely to join in a job at once.
func (c *Crew) Awake() bool {
	seats := c.seats.Load()
	return seats != nil && (*seats)[1].job.Load() == idle
}

// offer sees that a helper will come for each share but the first.
func (c *Crew) offer(s *spreading) {
	seats := c.seats.Load()
	if seats == nil || len(*seats) < len(s.shares) {
		seats = new(make([]seat, len(s.shares)))
		c.seats.Store(seats)
	}
	for worker := 1; worker < len(s.shares); worker++ {
		seat := &(*seats)[worker]
		old := seat.job.Load()
		free := old == nil || old.isFinished()
		switch {
		case !free || !seat.job.CompareAndSwap(old, s):
			go func() { s.leave(s.work(worker)) }()
		case old == nil:
			go seat.help(worker)
		}
	}
}

// help does the job in the seat, and then whatever is offered soon after.
func (seat *seat) help(worker int) {
	for {
		s := seat.job.Swap(nil)
		taken := s.work(worker)
		seated := seat.job.CompareAndSwap(nil, idle) // before the caller can go on to its next job
		s.leave(taken)
		if !seated {
			return
		}
		if !seat.await(s) && seat.job.CompareAndSwap(idle, nil) {
			return
		}
	}
}

// await reports whether a job is offered soon after the last one. If a slow worker holds that up, it
// waits for some milliseconds more, and lets that worker have its core. Threads that went to sleep
// meanwhile would be woken one by one, and often onto a core that is busy.
func (seat *seat) await(last *spreading) bool {
	const patience = 10
	for range patience {
		finished := last.isFinished()
		if soon(func() bool { return seat.job.Load() != idle }) {
			return true
		}
		if finished {
			break
		}
		osthread.Yield()
	}
	return false
}

// soon spins for about a fifth of a millisecond, or until done holds. Other goroutines get a turn
// meanwhile, but seldom: that takes the scheduler's lock, for which a launch would then wait.
// It reads no clock, since that stands still in a synctest bubble.
func soon(done func() bool) bool {
	const turns, tries = 2, 1 << 16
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
