package engine

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// A system that draws its display with a GPU resets it when one submission runs for about two seconds.
// For such a device, the engine's backend is wrapped in one whose streams make several submissions of a batch.
// This file keeps the books of those submissions, and pace.go decides where to cut.

// ErrTimeout is part of the error for a device that the system has reset.
var ErrTimeout = errors.New("the work timed out: the system stops what keeps a GPU busy for about two seconds, and Kiln cannot split one group's work")

// hasWatchdog lets KILN_WATCHDOG overrule the driver.
func (t *Traits) hasWatchdog() bool {
	if value := os.Getenv("KILN_WATCHDOG"); value != "" {
		return value != "0"
	}
	return t.Watchdog
}

type pacedBackend struct {
	Backend
	device *Device

	mu       sync.RWMutex
	programs map[Pipeline]*abi.Program
}

func newPacedBackend(d *Device) *pacedBackend {
	return &pacedBackend{Backend: d.backend, device: d, programs: map[Pipeline]*abi.Program{}}
}

func (b *pacedBackend) Import(data []byte) (Region, bool) {
	if importer, ok := b.Backend.(Importer); ok {
		return importer.Import(data)
	}
	return Region{}, false
}

func (b *pacedBackend) Compile(p *abi.Program) (Pipeline, error) {
	pipeline, err := b.Backend.Compile(p)
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.programs[pipeline] = p
	}
	return pipeline, err
}

func (b *pacedBackend) Unload(p Pipeline) {
	b.mu.Lock()
	delete(b.programs, p)
	b.mu.Unlock()
	b.Backend.Unload(p)
}

func (b *pacedBackend) program(p Pipeline) *abi.Program {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.programs[p]
}

// A pacedRecording has its commands twice, since the backend's form cannot be cut.
type pacedRecording struct {
	Recording
	list List
}

func (b *pacedBackend) Record(fill func(Recorder) error) (_ Recording, err error) {
	r := new(pacedRecording)
	if err := fill(&r.list); err != nil {
		return nil, err
	}
	if r.Recording, err = b.Backend.Record(r.list.Play); err != nil {
		return nil, err
	}
	return r, nil
}

func (b *pacedBackend) NewStream() (Stream, error) {
	s, err := b.Backend.NewStream()
	if err != nil {
		return nil, err
	}
	return &pacedStream{Stream: s, backend: b, costs: map[likeness]cost{}}, nil
}

// A pacedStream has batches of its own. Those of the stream that it wraps are called submissions.
type pacedStream struct {
	Stream
	backend *pacedBackend
	open    submission
	planned time.Duration // the most that the open submission should take
	part    Dispatch      // kept here so that a launch allocates nothing

	mu        sync.Mutex // guards the rest
	submitted uint64
	flying    []submission // oldest first
	done      uint64       // a batch
	waiting   time.Time    // when the oldest submission was last seen unfinished, before which no other starts
	took      time.Duration
	costs     map[likeness]cost
}

type submission struct {
	number  uint64
	batch   uint64    // that ends with it, or 0
	start   time.Time // at the earliest
	program uint32    // the number of the last one launched, if hasWork
	hasWork bool
	// If it ends a launch that is being measured, these are its kind and the time of its other parts.
	measures likeness
	earlier  time.Duration
}

// unwrapped returns the backend's own stream.
func unwrapped(s Stream) Stream {
	if paced, ok := s.(*pacedStream); ok {
		return paced.Stream
	}
	return s
}

func (s *pacedStream) Submit(batch uint64) error {
	s.open.batch = batch
	return s.cut()
}

// cut submits the commands so far.
func (s *pacedStream) cut() error {
	s.open.number, s.open.start = s.submitted+1, time.Now()
	s.mu.Lock()
	s.submitted++
	s.flying = append(s.flying, s.open)
	s.mu.Unlock()
	s.open, s.planned = submission{}, 0
	if err := s.Stream.Submit(s.submitted); err != nil {
		return s.backend.device.lose(s.explain(err))
	}
	return nil
}

// submissionOf returns the one that ends a batch. It is 0 if that is done, or not yet submitted.
func (s *pacedStream) submissionOf(batch uint64) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.flying, func(f submission) bool { return f.batch == batch }); i >= 0 {
		return s.flying[i].number
	}
	return 0
}

func (s *pacedStream) Await(other Stream, batch uint64) error {
	o := other.(*pacedStream)
	if number := o.submissionOf(batch); number != 0 {
		return s.Stream.Await(o.Stream, number)
	}
	return nil
}

func (s *pacedStream) Sleep(batch uint64, limit time.Duration) error {
	if number := s.submissionOf(batch); number != 0 {
		return s.explain(s.Stream.Sleep(number, limit))
	}
	runtime.Gosched()
	return nil
}

// Done also measures. The host's clock gives only an upper bound for a submission's time, which is the safe one.
func (s *pacedStream) Done() (uint64, error) {
	before := time.Now()
	ended, err := s.Stream.Done()
	if err != nil {
		return 0, s.explain(err)
	}
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	n := 0
	for ; n < len(s.flying) && s.flying[n].number <= ended; n++ {
		f := &s.flying[n]
		s.done, s.took = max(s.done, f.batch), now.Sub(f.start)
		if f.measures != 0 {
			s.remember(f.measures, cost{f.earlier + s.took, now})
		}
		if n+1 < len(s.flying) && s.flying[n+1].start.Before(s.waiting) {
			s.flying[n+1].start = s.waiting
		}
	}
	s.flying = slices.Delete(s.flying, 0, n)
	if len(s.flying) > 0 {
		s.waiting = before
	}
	return s.done, nil
}

// finish waits for all submissions, and returns the time that the last one took.
func (s *pacedStream) finish() (time.Duration, error) {
	const spins = 2000 // about a millisecond, which waking from sleep can take too
	for polls := 0; ; polls++ {
		if err := s.backend.device.failure(); err != nil {
			return 0, err
		}
		_, err := s.Done()
		s.mu.Lock()
		idle, took := len(s.flying) == 0, s.took
		s.mu.Unlock()
		switch {
		case err != nil:
		case idle:
			return took, nil
		case polls < spins && !s.backend.device.traits.Info.Software:
			runtime.Gosched()
		default:
			err = s.explain(s.Stream.Sleep(s.submitted, sleepTime))
		}
		if err != nil {
			return 0, s.backend.device.lose(err)
		}
	}
}

// explain blames the watchdog for a device that was lost during a long submission. Vulkan gives no reason.
func (s *pacedStream) explain(err error) error {
	if !errors.Is(err, driver.ErrDeviceLost) {
		return err
	}
	s.mu.Lock()
	var oldest submission
	if len(s.flying) > 0 {
		oldest = s.flying[0]
	}
	s.mu.Unlock()
	if !oldest.hasWork {
		return err
	}
	kernel, _ := s.backend.device.lookup(oldest.program)
	switch ran := time.Since(oldest.start); {
	case errors.Is(err, ErrTimeout):
		return fmt.Errorf("kernel %s: %w", kernel, err)
	case ran > 4*submissionTime:
		return fmt.Errorf("%w, up to %.1f s into kernel %s. Most likely %w", err, ran.Seconds(), kernel, ErrTimeout)
	}
	return err
}
