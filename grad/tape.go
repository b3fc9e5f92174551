package grad

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/compiler/adjoint"
	"github.com/gokiln/kiln/internal/runtime/host"
)

// A Tape is work that has been queued, and copies of the buffers that its gradient needs.
type Tape struct {
	// UndoLimit is how many stores one thread may make, in loops, to a buffer, shared array or large local array that
	// a loop also reads. The gradient has to take those back. Zero means 4,096; a launch of few threads gets more.
	UndoLimit int

	queue kiln.Queue
	limit int64 // on the bytes of all copies

	mu      sync.Mutex
	steps   []step
	written segments[struct{}]
	wrapped []*host.Allocation
	current map[*host.Allocation][]*snapshot // of bytes that have not been written since
	copies  []*snapshot
	bytes   int64
	err     error // of keeping a step, which the caller may have ignored
	closed  bool
}

// A snapshot is a copy of a span. It starts at the last multiple of adjoint.ClassAlign before that.
type snapshot struct {
	span
	bytes *kiln.Buffer[byte]
}

type tapeQueue struct {
	host.Ref
	device *kiln.Device
}

func (q *tapeQueue) Device() *kiln.Device { return q.device }

var (
	errNested = fmt.Errorf("a gradient of a gradient is %w", kiln.ErrUnsupported)
	errNoWork = errors.New("grad: record: the function is nil")
	errClosed = fmt.Errorf("the tape is %w", kiln.ErrClosed)
)

// Record calls work with a queue that passes everything on to q, and notes it on a tape. That may be launches, graphs,
// writes, copies and clears, and work may wait and read. If its own goroutine gives work to another queue of the device, both fail.
//
// The tape keeps a copy of each buffer whose values a launch's gradient depends on, so the program may overwrite or close
// its own. If the copies would pass half of the device's memory, the launch and Record fail with [kiln.ErrOutOfMemory].
func Record(q kiln.Queue, work func(kiln.Queue) error) (*Tape, error) {
	if host.QueueOf(q) == nil {
		return nil, errors.New("grad: record: the queue is nil")
	}
	if work == nil {
		return nil, kiln.Fail(q, errNoWork)
	}
	if host.Watched(q) {
		return nil, kiln.Fail(q, fmt.Errorf("grad: record: %w", errNested))
	}
	t := &Tape{
		queue: q, limit: tapeLimit(q.Device()),
		written: segments[struct{}]{}, current: map[*host.Allocation][]*snapshot{},
	}
	err := host.Watch(q, t.note, func(lent host.Ref) error { return work(&tapeQueue{lent, q.Device()}) })
	if err == nil && t.err != nil {
		err = fmt.Errorf("grad: record: %w", t.err)
	}
	if err != nil {
		t.Close()
		return nil, kiln.Fail(q, err)
	}
	return t, nil
}

// tapeLimit is a variable so that tests can reach it.
var tapeLimit = func(d *kiln.Device) int64 { return d.Info().Memory / 2 }

// Close frees the tape's copies, as the garbage collector would in the end. Gradients that are queued still run.
// Closing twice is harmless.
func (t *Tape) Close() error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.copies {
		c.bytes.Close()
	}
	t.steps, t.copies, t.current, t.closed = nil, nil, nil, true
	return nil
}

// note puts an event on the tape, and calls do to queue it.
func (t *Tape) note(e *host.Event, do func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil {
		t.err = t.add(e, host.Callers())
	}
	if t.err == nil {
		t.err = do()
	}
	for _, u := range e.Uses {
		if written := spanOf(u); u.Writes {
			t.written.add(written, struct{}{})
			t.current[u.Allocation] = slices.DeleteFunc(t.current[u.Allocation], func(c *snapshot) bool { return c.overlaps(written) })
		}
	}
	return t.err
}

func (t *Tape) add(e *host.Event, at site) error {
	if err := t.checkAliases(e.Uses); err != nil {
		return err
	}
	// Of calls that nest, the outermost that has a rule counts.
	for _, within := range slices.Backward(e.Calls) {
		call, ok := t.last().(*callStep)
		if continues := ok && call.label == within.Label && !within.Opens; !continues {
			rule := ruleFor(within.Label)
			if rule == nil {
				continue
			}
			if !within.Opens {
				return fmt.Errorf("the work on the queue that %s returned must be all on the tape, with nothing between its steps", within.Name)
			}
			if err := t.addCall(within.Label, rule, at); err != nil {
				return err
			}
		}
		t.last().(*callStep).note(e.Uses)
		return nil
	}
	switch e.Op {
	case host.OpLaunch:
		return t.addLaunch(e, at)
	case host.OpCopy:
		t.steps = append(t.steps, &copyStep{to: spanOf(e.Uses[0]), from: spanOf(e.Uses[1])})
	default:
		t.steps = append(t.steps, &copyStep{to: spanOf(e.Uses[0])})
	}
	return nil
}

func (t *Tape) last() step {
	if len(t.steps) == 0 {
		return nil
	}
	return t.steps[len(t.steps)-1]
}

// checkAliases refuses memory that kiln.Wrap has given two names, since each allocation has a shadow of its own.
func (t *Tape) checkAliases(uses []host.Use) error {
	for _, u := range uses {
		if u.Origin == host.Wrapped && !slices.Contains(t.wrapped, u.Allocation) {
			t.wrapped = append(t.wrapped, u.Allocation)
		}
		for _, other := range t.wrapped {
			start, otherStart := int64(u.Memory().Address()), int64(other.Memory().Address())
			if other != u.Allocation && start < otherStart+other.Size && otherStart < start+u.Size {
				return errors.New("a wrapped buffer overlaps another buffer; wrap the memory once, and take views of that")
			}
		}
	}
	return nil
}

// keep returns a copy of a span as it is now.
func (t *Tape) keep(s span) (*snapshot, error) {
	for _, c := range t.current[s.alloc] {
		if c.contains(s) {
			return c, nil
		}
	}
	room := aligned(s)
	if t.bytes += room.size(); t.bytes > t.limit {
		return nil, fmt.Errorf("%w: the tape's copies of buffers would pass its limit of %d bytes, at step %d; "+
			"give each launch a Slice of just what it reads, or differentiate fewer steps at a time", kiln.ErrOutOfMemory, t.limit, len(t.steps)+1)
	}
	bytes, err := kiln.Scratch[byte](t.queue, int(room.size()))
	if err != nil {
		return nil, err
	}
	c := &snapshot{s, bytes}
	t.copies, t.current[s.alloc] = append(t.copies, c), append(t.current[s.alloc], c)
	return c, host.CopyFrom(t.queue, host.ViewOf(c.part(s)), s.alloc, s.lo)
}

// part returns the copy of some bytes.
func (c *snapshot) part(s span) *kiln.Buffer[byte] {
	start := aligned(c.span).lo
	return c.bytes.Slice(int(s.lo-start), int(s.hi-start))
}

// aligned returns a span with its ends moved outwards to multiples of adjoint.ClassAlign.
func aligned(s span) span {
	const step = adjoint.ClassAlign
	return span{s.alloc, s.lo / step * step, (s.hi + step - 1) / step * step}
}
