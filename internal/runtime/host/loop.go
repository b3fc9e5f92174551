package host

import (
	"context"
	"errors"
	"slices"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

// While records a loop on q, which is recording: what body gives to q runs again and again while flag is not zero.
func (q *Queue) While(flag *View, body func() error) error {
	err := q.with(flag, false, func(driver.Span) error {
		r, loop := q.recording, &Event{Op: OpLoop, Uses: []Use{flag.useOf("flag", false)}}
		defer q.spares.beginLoop()()
		start := r.length()
		err := body()
		if loop.Steps = r.takeFrom(start); err != nil {
			return bodyError{err}
		}
		loop.marked = usesOf(loop)
		r.add(loop)
		return nil
	})
	if own, ok := err.(bodyError); ok {
		return own.error
	}
	return failed("while", err)
}

// A bodyError is the program's own, and goes back to it as it is.
type bodyError struct{ error }

// usesOf returns all that a loop and its steps are given, each part once.
func usesOf(loop *Event) (uses []marks.Use) {
	seen := map[marks.Use]bool{}
	var add func(step *Event)
	add = func(step *Event) {
		for _, u := range step.Uses {
			if use := (marks.Use{Range: u.extent(), Writes: u.Writes}); !seen[use] {
				seen[use], uses = true, append(uses, use)
			}
		}
		for _, inner := range step.Steps {
			add(inner)
		}
	}
	add(loop)
	return uses
}

// Where a driver has no loops, a goroutine stands in for the device: it waits for the flag, and queues
// the next round. Meanwhile the queue counts as full, so all other calls on it wait.

// A leg is a loop, or the stages between two.
type leg struct {
	stages []*Stage
	graph  *driverGraph // of the stages, or of the ticket that follows a loop
	body   []leg
}

func (g *Graph) legsOf(stages []*Stage) (legs []leg) {
	for _, stretch := range stretches(stages, func(s *Stage) *Event { return s.Event }) {
		l := leg{stages: stretch, graph: g.newDriverGraph(stretch)}
		if loop := stretch[0]; loop.Op == OpLoop {
			l.body, l.graph.commands = g.legsOf(loop.Body), []driver.Command{{Blanks: 1}}
		}
		legs = append(legs, l)
	}
	return legs
}

// A steering is the run of a graph whose loops the host steers.
type steering struct {
	queue *Queue
	epoch *marks.Epoch
	stack []uintptr // of the call that queued it

	done chan struct{}
	err  error
}

// steer starts a graph, and finishes r when all of it has been queued.
func (q *Queue) steer(g *Graph, r replay) {
	s := &steering{queue: q, done: make(chan struct{})}
	if q.device.observed() {
		s.stack = Callers()
	}
	for !q.steered.CompareAndSwap(nil, s) {
		s.err = errors.Join(s.err, q.awaitSteering(context.Background())) // of another goroutine's
	}
	s.epoch = q.driver.Epoch()
	go func() {
		defer close(s.done)
		defer r.finish()
		if s.err = errors.Join(s.err, s.run(g.legs)); s.err == nil {
			q.steered.Store(nil)
		}
	}()
}

// awaitSteering returns when no goroutine is steering q, with the error of one that could not go on.
func (q *Queue) awaitSteering(ctx context.Context) error {
	if q == nil {
		return nil
	}
	s := q.steered.Load()
	if s == nil {
		return nil
	}
	select {
	case <-s.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if q.steered.CompareAndSwap(s, nil) {
		return failed("a graph's loop", s.err)
	}
	return nil
}

func (s *steering) run(legs []leg) error {
	for _, l := range legs {
		var err error
		if l.stages[0].Op == OpLoop {
			err = s.loop(l)
		} else {
			err = s.queue.replayStages(l.graph, s.stack)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *steering) loop(l leg) error {
	q, loop := s.queue, l.stages[0]
	flag := make([]byte, loop.Uses[0].Bytes)
	for {
		select {
		case <-q.device.abandoned:
			return driver.ErrAbandoned
		default:
		}
		if err := q.driver.Peek(context.Background(), flag, loop.Uses[0].span()); err != nil {
			return err
		}
		if s.epoch.Fault() != nil || slices.Max(flag) == 0 {
			break
		}
		if err := s.run(l.body); err != nil {
			return err
		}
	}
	after, err := l.graph.replay(q)
	if err == nil {
		q.device.markLoop(loop.Event, after)
	}
	return err
}
