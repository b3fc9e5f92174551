package engine

import (
	"cmp"
	"context"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gokiln/kiln/internal/abi"
)

const (
	// Waking from sleep can take a millisecond, so a wait starts by polling.
	spinTime = 20 * time.Millisecond
	// A sleeping wait looks at its context this often.
	sleepTime = 5 * time.Millisecond
)

// spinners counts the waits in the process that poll. They may have half of its processors.
var spinners atomic.Int32

func raise(n *atomic.Uint64, to uint64) {
	for old := n.Load(); old < to && !n.CompareAndSwap(old, to); {
		old = n.Load()
	}
}

// reached reports whether a batch has ended.
func (q *Queue) reached(batch uint64) (bool, error) {
	if err := q.device.failure(); err != nil || q.done.Load() >= batch {
		return err == nil, err
	}
	done, err := q.stream.Done()
	if err != nil {
		return false, q.device.lose(err)
	}
	raise(&q.done, done)
	return done >= batch, nil
}

// await returns when a batch has ended.
func (q *Queue) await(ctx context.Context, batch uint64) error {
	if !q.device.traits.Info.Software {
		if done, err := q.spin(ctx, batch); done || err != nil {
			return err
		}
	}
	for {
		if done, err := q.reached(batch); done || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := q.stream.Sleep(batch, sleepTime); err != nil {
			return q.device.lose(err)
		}
	}
}

var maxSpinners = int32(max(1, runtime.GOMAXPROCS(0)/2))

func (q *Queue) spin(ctx context.Context, batch uint64) (bool, error) {
	defer spinners.Add(-1)
	if spinners.Add(1) > maxSpinners {
		return false, nil
	}
	start := time.Now()
	for polls := 1; ; polls++ {
		if done, err := q.reached(batch); done || err != nil {
			return done, err
		}
		if polls%256 == 0 {
			if ctx.Err() != nil || time.Since(start) > spinTime {
				return false, nil
			}
			runtime.Gosched()
		}
	}
}

// finish waits for all that the queue holds now.
func (q *Queue) finish(ctx context.Context) error {
	batch, err := q.lockAndFlush(ctx)
	if err != nil {
		return err
	}
	return q.await(ctx, batch)
}

// idle reports whether the queue is known to have no work. The queue is locked.
func (q *Queue) idle() bool { return q.done.Load() >= q.last.Load() && !q.shared.Load() }

// Wait implements driver.Queue.
func (q *Queue) Wait(ctx context.Context) error {
	if err := q.finish(ctx); err != nil {
		return err
	}
	return q.status(ctx)
}

// status prints what kernels printed, and returns a fault once.
func (q *Queue) status(ctx context.Context) error {
	if err := q.lockOrCancel(ctx); err != nil {
		return err
	}
	defer q.unlock()
	q.retire()
	if err := q.device.failure(); err != nil {
		return err
	}
	q.ramp = 0
	if q.report.Block == nil || !abi.Pending(q.report.bytes()) {
		return q.device.backend.Check()
	}
	// Launches that others queued in the meantime may still be writing the report.
	batch, err := q.flush()
	if err == nil {
		err = q.await(ctx, batch)
	}
	if err != nil {
		return err
	}
	q.retire()
	if err := q.stream.Clear(q.gate); err != nil {
		return q.device.note(err)
	}
	q.add(load{commands: 1})
	output, fault := abi.ReadReport(q.report.bytes(), q.device.lookup)
	if fault != nil {
		q.Epoch().Fail(cmp.Or(q.faulted, q.launches), fault)
		q.beginEpoch()
	}
	clear(q.report.bytes())
	if output != "" {
		_, _ = io.WriteString(os.Stderr, output) // as println, which cannot fail
	}
	if fault != nil {
		return fault
	}
	return q.device.backend.Check()
}
