package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/host"
)

// A watcher adds one device's events to a profile.
type watcher struct {
	*profile
	device *host.Device
	name   string
	detach func()

	stopped atomic.Bool

	// These are guarded by the profile's mu.
	queues   []*queue // a closed stream leaves its place, and so its name, to the next
	launches int64
	ended    bool
}

type queue struct {
	*host.Queue
	name string
	turn chan struct{} // is full while work is being timed, or a graph is run step by step
}

func newQueue(q *host.Queue, place int) *queue {
	name := "device"
	if place > 0 {
		name = "stream " + strconv.Itoa(place)
	}
	return &queue{q, name, make(chan struct{}, 1)}
}

// place returns the index of q in w.queues, or -1. The caller holds w.mu.
func (w *watcher) place(q *host.Queue) int {
	return slices.IndexFunc(w.queues, func(known *queue) bool { return known != nil && known.Queue == q })
}

func (w *watcher) queueFor(q *host.Queue) *queue {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := w.place(q)
	if i < 0 {
		if i = slices.Index(w.queues, nil); i < 0 {
			i, w.queues = len(w.queues), append(w.queues, nil)
		}
		w.queues[i] = newQueue(q, i)
	}
	return w.queues[i]
}

// Observe implements host.Observer.
func (w *watcher) Observe(e *host.Event, do func() error) error {
	switch e.Op {
	case host.OpAlloc:
		w.allocated(e)
	case host.OpFree:
		w.freed(e.Uses[0].Allocation, e.Dropped)
	case host.OpLaunch, host.OpWrite, host.OpCopy, host.OpClear, host.OpReplay:
		if !e.Queue.Recording() {
			return w.submit(context.Background(), e, do)
		}
	case host.OpRead:
		defer w.saveIfCheap()
		return w.read(e, do)
	case host.OpWait:
		defer w.saveIfCheap()
	case host.OpCloseQueue:
		defer w.queueClosed(e.Queue)
	case host.OpCloseDevice:
		err := do()
		return cmp.Or(err, w.end())
	}
	return do()
}

// read waits for the queue before it takes its turn, so that other goroutines can go on launching.
func (w *watcher) read(e *host.Event, do func() error) error {
	if err := e.Queue.Driver().Peek(e.Context, nil, driver.Span{}); err != nil {
		return err
	}
	return w.submit(e.Context, e, do)
}

func (w *watcher) submit(ctx context.Context, e *host.Event, do func() error) error {
	q := w.queueFor(e.Queue)
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if w.stopped.Load() {
		return do()
	}
	if e.Op != host.OpReplay {
		return w.time(q, &host.Stage{Event: e, Steps: []*host.Event{e}}, nil, do)
	}
	for _, stage := range e.Stages {
		if err := w.time(q, stage, e, func() error { return q.RunStage(stage) }); err != nil {
			return err
		}
	}
	return nil
}

// time does the work of a stage, which is one of a graph if replay is not nil.
func (w *watcher) time(q *queue, stage *host.Stage, replay *host.Event, do func() error) error {
	w.mu.Lock()
	sites := w.workSites(q, stage, replay)
	w.mu.Unlock()
	err := q.Driver().(driver.Timer).Time(do, func(busy time.Duration) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, s := range sites {
			s.time += busy / time.Duration(len(sites))
		}
		w.changed()
	})
	if _, isFault := err.(*abi.Fault); err == nil || isFault {
		for i, s := range sites {
			w.count(s, stage.Steps[i])
		}
	}
	return err
}

func (w *watcher) queueClosed(q *host.Queue) {
	w.mu.Lock()
	if i := w.place(q); i >= 0 {
		w.queues[i] = nil
	}
	w.mu.Unlock()
	w.saveIfCheap()
}

// end saves the profile, once the device is closed or no longer watched.
func (w *watcher) end() error {
	w.mu.Lock()
	first := !w.ended
	w.ended = true
	for a, b := range w.buffers {
		if b.watcher == w {
			w.retire(a, b, true)
		}
	}
	w.mu.Unlock()
	if !first {
		return nil
	}
	running.Lock()
	delete(running.devices, w.device)
	running.Unlock()
	w.saving.Lock()
	defer w.saving.Unlock()
	err := w.write()
	if w.warn(err); err != nil {
		return fmt.Errorf("save profile: %w", err)
	}
	return nil
}

func (w *watcher) stop() (err error) {
	if w.stopped.Swap(true) {
		return nil
	}
	w.mu.Lock()
	queues := slices.Clone(w.queues)
	w.mu.Unlock()
	for _, q := range queues {
		if q == nil {
			continue
		}
		q.turn <- struct{}{}
		<-q.turn
		switch failure := q.Sync(context.Background()); {
		case failure == nil || errors.Is(failure, driver.ErrClosed):
		case err == nil:
			err = failure
		default:
			err = errors.Join(err, failure)
		}
	}
	w.detach()
	defer w.leave()
	if failure := w.end(); failure != nil {
		return errors.Join(err, fmt.Errorf("kiln: %w", failure))
	}
	return err
}
