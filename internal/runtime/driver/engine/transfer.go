package engine

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

// One processor cannot copy as fast as the bus, so several each take pieces of a transfer.
const (
	minPiece   = 1 << 20
	maxPiece   = 8 << 20
	maxWorkers = 8
)

// inPieces calls do for pieces that cover size bytes, several at a time, until one call fails.
func inPieces(size int64, do func(offset, size int64) error) error {
	if size <= minPiece {
		return do(0, size)
	}
	piece := min(max(roundUp(size/maxWorkers, alignment), minPiece), maxPiece)
	var next atomic.Int64
	var failure atomic.Pointer[error]
	work := func() {
		for failure.Load() == nil {
			offset := next.Add(piece) - piece
			if offset >= size {
				return
			}
			if err := do(offset, min(piece, size-offset)); err != nil {
				failure.CompareAndSwap(nil, &err)
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(maxWorkers-1, int64(runtime.GOMAXPROCS(0)), (size-1)/piece) {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

func copyInPieces(dst, src []byte) {
	_ = inPieces(int64(len(src)), func(offset, size int64) error {
		copy(dst[offset:], src[offset:offset+size])
		return nil
	})
}

// copyIfIdle copies with the processor, if no work on the queue could tell.
func (q *Queue) copyIfIdle(ctx context.Context, dst, src []byte) bool {
	if q.lockOrCancel(ctx) != nil {
		return false
	}
	defer q.unlock()
	if !q.idle() || q.device.failure() != nil {
		return false
	}
	if q.timed != nil {
		defer func(start time.Time) { q.timed.total += time.Since(start) }(time.Now())
	}
	copyInPieces(dst, src)
	return true
}

// Write implements driver.Queue.
func (q *Queue) Write(dst driver.Span, src []byte) error {
	if len(src) == 0 {
		return q.device.failure()
	}
	r := regionOf(dst)
	if r.mapped() && q.copyIfIdle(context.Background(), r.bytes(), src) {
		return nil
	}
	return q.write(r, src)
}

func (q *Queue) write(dst Region, src []byte) error {
	d := q.device
	return inPieces(dst.Size, func(offset, size int64) error {
		staging, err := d.alloc(&d.host, size)
		if err != nil {
			return err
		}
		copy(staging.bytes(), src[offset:])
		if err := q.begin(context.Background()); err != nil {
			d.host.put(staging)
			return err
		}
		q.hold(&d.host, staging)
		return q.end(q.stream.Copy(dst.slice(offset, size), staging), size >= minPiece)
	})
}

// Read implements driver.Queue.
func (q *Queue) Read(ctx context.Context, dst []byte, src driver.Span) error {
	if err := q.Peek(ctx, dst, src); err != nil {
		return err
	}
	return q.status(ctx)
}

// Peek implements driver.Queue.
func (q *Queue) Peek(ctx context.Context, dst []byte, src driver.Span) error {
	if len(dst) == 0 {
		return q.finish(ctx)
	}
	r := regionOf(src)
	if r.mapped() {
		if err := q.finish(ctx); err != nil {
			return err
		}
		if q.copyIfIdle(ctx, dst, r.bytes()) {
			return nil
		}
	}
	return inPieces(r.Size, func(offset, size int64) error {
		if err := ctx.Err(); err != nil && offset > 0 {
			return err
		}
		return q.readPiece(ctx, dst[offset:], r.slice(offset, size))
	})
}

func (q *Queue) readPiece(ctx context.Context, dst []byte, src Region) error {
	d := q.device
	staging, err := d.alloc(&d.host, src.Size)
	if err != nil {
		return err
	}
	if err := q.begin(ctx); err != nil {
		d.host.put(staging)
		return err
	}
	err = d.note(q.stream.Copy(staging, src))
	if q.timed != nil {
		err = q.endLap(err)
	}
	q.add(load{commands: 1, bytes: src.Size})
	if err == nil {
		err = q.submit()
	}
	batch := q.submitted
	q.unlock()
	if err == nil {
		err = q.await(ctx, batch)
	}
	if err != nil {
		d.freeLater(&d.host, staging)
		return err
	}
	copy(dst, staging.bytes())
	d.host.put(staging)
	return nil
}

// Copy implements driver.Queue.
func (q *Queue) Copy(dst, src driver.Span) error {
	d := q.device
	if dst.Size == 0 {
		return d.failure()
	}
	to, from := regionOf(dst), regionOf(src)
	var spare Region
	if size := spareSize(to, from); size > 0 {
		var err error
		if spare, err = d.alloc(&d.device, size); err != nil {
			return err
		}
		defer d.freeLater(&d.device, spare)
	}
	if err := q.beginQuickly(); err != nil {
		return err
	}
	return q.end(q.encoder.copy(to, from, spare), dst.Size >= maxPiece || q.open.commands >= earlyCommands && q.endsEarlyBatch())
}

// Clear implements driver.Queue.
func (q *Queue) Clear(dst driver.Span) error {
	if dst.Size == 0 {
		return q.device.failure()
	}
	return q.clear(regionOf(dst))
}

func (q *Queue) clear(dst Region) error {
	if err := q.beginQuickly(); err != nil {
		return err
	}
	return q.end(q.encoder.clear(dst), dst.Size >= maxPiece)
}
