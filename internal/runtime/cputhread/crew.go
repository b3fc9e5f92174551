package cputhread

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gokiln/kiln/internal/runtime/osthread"
)

// A Crew shares out work among processors. The zero value is ready.
//
// Go wakes its threads one after another, and the system often puts them on a core that is busy, which
// together takes longer than most launches. So after a job a helper spins for a moment, then dozes on a
// core of its own where the system allows, and only then goes.
type Crew struct {
	team atomic.Pointer[team]
}

// dozeTime is how long a helper stays without a job.
const dozeTime = time.Second

// A team is a crew for one value of GOMAXPROCS.
type team struct {
	seats     []seat       // one for each processor
	callers   atomic.Int32 // the seat on the core where jobs have lately come from
	dismissed atomic.Bool

	_   cacheLine
	job atomic.Pointer[spreading] // the one that is on offer
	_   cacheLine
}

// A seat is a helper's place.
type seat struct {
	state atomic.Uint32
	core  int // where it dozes
}

// The states of a seat.
const (
	vacant = iota
	awake  // or about to be
	dozing
)

func (c *Crew) teamOf(size int) *team {
	old := c.team.Load()
	if old != nil && len(old.seats) == size {
		return old
	}
	t := &team{seats: make([]seat, size)}
	cores := osthread.Cores()
	for i := range t.seats {
		t.seats[i].core = osthread.AnyCore
		if len(cores) == size { // if there are more, the system knows best which are free
			t.seats[i].core = cores[i]
		}
	}
	c.team.Swap(t).dismiss()
	return t
}

// Gather starts or wakes the helpers, for a job that is likely to come soon.
func (c *Crew) Gather() {
	if size := runtime.GOMAXPROCS(0); size > 1 && !Race {
		t := c.teamOf(size)
		callers := t.callersSeat(size)
		t.rouse(callers, size)
		t.fill(callers) // in case the job comes from another core
	}
}

// Dismiss lets the helpers go. A later job finds new ones.
func (c *Crew) Dismiss() { c.team.Swap(nil).dismiss() }

func (t *team) dismiss() {
	if t == nil {
		return
	}
	t.dismissed.Store(true)
	for i := range t.seats {
		t.seats[i].wake()
	}
}

// Awake reports whether helpers are likely to join in a job at once.
func (c *Crew) Awake() bool {
	t := c.team.Load()
	return t != nil && t.isAwake(2)
}

// seatOf returns the seat of a worker, if the first has the caller's.
func (t *team) seatOf(worker, callers int) int { return (callers + worker) % len(t.seats) }

// isAwake reports whether a job for so many workers would have to wake none.
func (t *team) isAwake(workers int) bool {
	callers := int(t.callers.Load())
	for worker := 1; worker < workers; worker++ {
		if t.seats[t.seatOf(worker, callers)].state.Load() != awake {
			return false
		}
	}
	return true
}

// offer sees that a helper will come for each share but the first. The caller must withdraw the job afterwards.
func (t *team) offer(s *spreading) {
	s.callers = t.callersSeat(len(s.shares))
	if t.job.CompareAndSwap(nil, s) {
		t.rouse(s.callers, len(s.shares))
		return
	}
	for worker := 1; worker < len(s.shares); worker++ { // the team has another queue's job
		go func() { s.leave(s.work(worker)) }()
	}
}

func (t *team) withdraw(s *spreading) { t.job.CompareAndSwap(s, nil) }

// callersSeat returns the seat whose helper should sit out a job for so many workers. It changes only if some must be woken anyway.
func (t *team) callersSeat(workers int) int {
	if t.seats[0].core != osthread.AnyCore && t.job.Load() == nil && !t.isAwake(workers) {
		here := osthread.Core()
		for i := range t.seats {
			if t.seats[i].core == here {
				t.callers.Store(int32(i))
			}
		}
	}
	return int(t.callers.Load())
}

// rouse brings the helpers that a job lacks. Each takes a system call, so those who have come join in.
func (t *team) rouse(callers, workers int) {
	for worker := 1; worker < workers; worker++ {
		if i := t.seatOf(worker, callers); t.seats[i].state.Load() != awake && !t.seats[i].wake() {
			t.fill(i)
		}
	}
}

// fill starts a helper in seat i, if it is vacant.
func (t *team) fill(i int) {
	if t.seats[i].state.CompareAndSwap(vacant, awake) {
		go t.help(i)
	}
}

// wake ends a doze, and reports whether there was one.
func (s *seat) wake() bool {
	dozed := s.state.CompareAndSwap(dozing, awake)
	if dozed {
		osthread.Wake(&s.state)
	}
	return dozed
}

// help is the life of the helper in seat i.
func (t *team) help(i int) {
	GrowStack()
	if i == int(t.callers.Load()) && !t.doze(i) {
		return
	}
	for {
		for s := t.await(i, nil); s != nil; s = t.await(i, s) {
			t.rouse(s.callers, len(s.shares))
			s.leave(s.work(t.workerIn(i, s)))
		}
		if !t.doze(i) {
			return
		}
	}
}

func (t *team) workerIn(i int, s *spreading) int {
	return (i - s.callers + len(t.seats)) % len(t.seats)
}

// await returns the next job for seat i, if one is offered soon after the last. If a slow worker holds
// that up, it waits for some milliseconds more, and lets that worker have its core.
func (t *team) await(i int, last *spreading) (next *spreading) {
	isOffered := func() bool {
		next = t.job.Load()
		return next != nil && next != last && t.wants(i, next)
	}
	const patience = 10
	for range patience {
		finished := last == nil || last.isFinished()
		if soon(isOffered) {
			return next
		}
		if finished {
			break
		}
		osthread.Yield()
	}
	return nil
}

// wants reports whether a job has a share for seat i, which has not yet come for it.
func (t *team) wants(i int, s *spreading) bool {
	worker := t.workerIn(i, s)
	return 0 < worker && worker < len(s.shares) && !s.shares[worker].joined.Load()
}

// doze waits until seat i is woken, and reports whether it was. If not, the seat is vacant.
func (t *team) doze(i int) (woken bool) {
	seat := &t.seats[i]
	seat.state.Store(dozing)
	// Whoever saw the seat awake just now will not wake it.
	if s := t.job.Load(); s != nil && t.wants(i, s) {
		seat.state.Store(awake)
		return true
	}
	if !t.dismissed.Load() && !inBubble() {
		osthread.Doze(&seat.state, dozing, seat.core, dozeTime)
	}
	return !seat.state.CompareAndSwap(dozing, vacant)
}

// inBubble reports whether the goroutine is in a bubble of package synctest, whose time a doze
// would hold up. The clock there has no monotonic reading.
func inBubble() bool {
	now := time.Now()
	return now == now.Round(0)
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

// GrowStack makes room for a launch while the stack is short. Growing it later copies many frames,
// which takes longer than a small kernel.
//
//go:noinline
func GrowStack() {
	var room [2 << 10]byte
	runtime.KeepAlive(&room)
}
