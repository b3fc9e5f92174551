package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

var (
	errNilQueue     = errors.New("the queue is nil")
	errStreamClosed = fmt.Errorf("the stream is %w", driver.ErrClosed)
)

func isContextError(err error) bool {
	return err == context.Canceled || err == context.DeadlineExceeded
}

// A Queue takes work for a device. It either runs it or records it.
type Queue struct {
	device    *Device
	driver    driver.Queue
	recording *recording // in place of driver
	tap       *tap       // likewise
	gate      gate
	drained   chan struct{} // closed when Close has waited for the work
	spares    *spares
	cleanup   runtime.Cleanup // of a queue from NewQueue
	shared    atomic.Bool
	steered   atomic.Pointer[steering] // while a goroutine feeds it a loop
}

// Device returns the device that q belongs to.
func (q *Queue) Device() *Device { return q.device }

func (q *Queue) enter() error {
	if q == nil {
		return errNilQueue
	}
	if q.steered.Load() != nil {
		if err := q.awaitSteering(context.Background()); err != nil {
			return err
		}
	}
	if err := q.device.enter(); err != nil {
		return err
	}
	// The device's own queue closes only with it.
	if q != q.device.Queue && !q.gate.acquire() {
		q.device.leave()
		return q.err()
	}
	return nil
}

// err returns the reason, if there is one, why q takes no work.
func (q *Queue) err() error {
	switch {
	case q == nil:
		return errNilQueue
	case q.device.gate.closed():
		return errDeviceClosed
	case !q.gate.closed():
		return nil
	case q.recording != nil || q.tap != nil:
		return errRecordingOver
	}
	return errStreamClosed
}

// enterRunning is enter for the calls that a graph cannot hold.
func (q *Queue) enterRunning() error {
	if q != nil && q.recording != nil {
		return errNotRecordable
	}
	return q.enter()
}

func (q *Queue) leave() {
	if q != q.device.Queue {
		q.gate.leave()
	}
	q.device.leave()
}

// needsEvents reports whether work must go through give, and not straight to the driver.
func (q *Queue) needsEvents() bool { return q.recording != nil || q.tap != nil || q.device.observed() }

// give records or queues a launch, write, copy or clear.
func (q *Queue) give(e *Event) error {
	if q.tap != nil {
		return q.tap.give(e)
	}
	e.Queue = q
	return q.device.tell(e, func() error {
		if q.recording != nil {
			q.recording.add(e)
			return nil
		}
		return q.run(e, e.Launch)
	})
}

// run queues the work of e. If that is a launch, it is l.
func (q *Queue) run(e *Event, l *driver.Launch) error {
	var err error
	switch {
	case l != nil:
		return q.launch(l, e.marked)
	case e.Src != nil:
		err = q.driver.Copy(e.Dst, *e.Src)
	case e.Clear:
		err = q.driver.Clear(e.Dst)
	default:
		err = q.driver.Write(e.Dst, e.Data)
	}
	if err == nil {
		q.device.markTransfer(e)
	}
	return err
}

// RunStep queues one step of a graph, for an observer that takes an OpReplay on q apart.
func (q *Queue) RunStep(step *Event) error {
	return q.run(step, cloneLaunch(step.Launch)) // the driver writes to it, and other queues may replay it too
}

// RunStage is like RunStep, for what a graph runs in place of some steps.
func (q *Queue) RunStage(s *Stage) error {
	if s.alone == nil {
		return q.RunStep(s.Event)
	}
	return s.alone(q)
}

// Sync waits for the queue's work.
func (q *Queue) Sync(ctx context.Context) error {
	if err := q.awaitSteering(ctx); err != nil {
		return err
	}
	if err := q.enterRunning(); err != nil {
		return failed("sync", err)
	}
	defer q.leave()
	if err := ctx.Err(); err != nil {
		return err
	}
	return failed("sync", q.wait(ctx))
}

func (q *Queue) wait(ctx context.Context) error {
	epoch := q.driver.Epoch()
	var err error
	if q.device.observed() {
		err = q.device.tell(&Event{Op: OpWait, Queue: q}, func() error { return q.driver.Wait(ctx) })
	} else {
		err = q.driver.Wait(ctx)
	}
	q.device.noteFault(err, epoch, nil)
	return err
}

// After makes later work on q wait for what other holds now.
func (q *Queue) After(other *Queue) error { return failed("after", q.after(other)) }

func (q *Queue) after(other *Queue) error {
	if err := q.enterRunning(); err != nil {
		return err
	}
	defer q.leave()
	if err := other.enterRunning(); err != nil {
		return err
	}
	defer other.leave()
	switch {
	case other.device != q.device:
		return errors.New("the queue belongs to another device")
	case other == q:
		return nil
	case q.device.observed():
		return q.device.tell(&Event{Op: OpAfter, Queue: q, Other: other}, func() error { return q.driver.After(other.driver) })
	}
	return q.driver.After(other.driver)
}

// Handle returns the vendor's own name for the queue.
func (q *Queue) Handle() (uintptr, error) {
	if err := q.enterRunning(); err != nil {
		return 0, failed("handle", err)
	}
	defer q.leave()
	native, ok := q.driver.(interface{ Handle() uintptr })
	if !ok {
		return 0, failed("handle", fmt.Errorf("a queue's handle is %w on %s", driver.ErrLacking, q.device.Info.Name()))
	}
	q.shared.Store(true)
	q.cleanup.Stop() // other code may go on using it
	return native.Handle(), nil
}

// Close waits for the work of a queue from NewQueue, and frees the queue.
func (q *Queue) Close() error {
	d := q.device
	if d.enter() != nil {
		return nil
	}
	defer d.leave()
	if !q.gate.shut() {
		return nil
	}
	defer close(q.drained)
	q.cleanup.Stop()
	q.spares.close()
	d.mu.Lock()
	delete(d.queues, q.driver)
	d.mu.Unlock()
	epoch := q.driver.Epoch()
	err := d.tell(&Event{Op: OpCloseQueue, Queue: q}, q.driver.Close)
	d.noteFault(err, epoch, nil)
	return cmp.Or(failed("close", err), q.awaitSteering(context.Background()))
}
