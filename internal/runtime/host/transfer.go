package host

import (
	"context"
	"fmt"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

// crossingSize is how much of a copy between devices is in host memory at a time.
const crossingSize = 32 << 20

func sameLength(dst, src int) error {
	if dst != src {
		return fmt.Errorf("lengths differ: the destination has %d elements and the source %d", dst, src)
	}
	return nil
}

// with calls work on the span of v, while nothing can close the queue or free the span.
func (q *Queue) with(v *View, writes bool, work func(driver.Span) error) error {
	if err := q.enter(); err != nil {
		return err
	}
	defer q.leave()
	if err := v.use(q, writes); err != nil {
		return err
	}
	defer v.done()
	if v.empty() {
		return work(driver.Span{})
	}
	return work(v.useOf("", writes).span())
}

// Admit returns the reason, if there is one, why work on q could not read v, or write it.
func (q *Queue) Admit(v *View, writes bool) error {
	if v.empty() {
		return nil
	}
	if err := q.err(); err != nil {
		return err
	}
	return v.usable(q, writes)
}

// Write queues a copy of the n elements in src to dst.
func (q *Queue) Write(dst *View, src []byte, n int) error {
	return failed("write", q.with(dst, true, func(to driver.Span) error {
		if err := sameLength(Len(dst), n); err != nil || to.Size == 0 {
			return err
		}
		return q.write(dst.useOf("", true), src)
	}))
}

func (u Use) span() driver.Span {
	return driver.Span{Memory: u.memory, Offset: u.Offset, Size: u.Bytes}
}

func (q *Queue) write(to Use, src []byte) error {
	if err := q.checkNotRecording(); err != nil {
		return err
	}
	if q.needsEvents() {
		return q.give(&Event{Op: OpWrite, Uses: []Use{to}, Command: driver.Command{Dst: to.span(), Data: src}})
	}
	err := q.driver.Write(to.span(), src)
	if err == nil {
		q.device.ledger.Overwrite(to.extent())
	}
	return err
}

// Read waits for the queue's work, and copies src to the n elements in dst.
func (q *Queue) Read(ctx context.Context, dst []byte, n int, src *View) error {
	if err := q.awaitSteering(ctx); err != nil {
		return err
	}
	return failed("read", q.with(src, false, func(from driver.Span) error {
		if q.recording != nil {
			return errNotRecordable
		}
		if err := sameLength(n, Len(src)); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if from.Size == 0 {
			return q.wait(ctx)
		}
		return q.read(ctx, dst, src.useOf("", false))
	}))
}

func (q *Queue) read(ctx context.Context, dst []byte, from Use) error {
	span, epoch := from.span(), q.driver.Epoch()
	var err error
	if q.device.observed() {
		err = q.device.tell(&Event{Op: OpRead, Queue: q, Context: ctx, Uses: []Use{from}}, func() error { return q.driver.Read(ctx, dst, span) })
	} else {
		err = q.driver.Read(ctx, dst, span)
	}
	return q.device.checkRead(err, epoch, from)
}

// Clear queues the zeroing of dst.
func (q *Queue) Clear(dst *View) error {
	return failed("clear", q.with(dst, true, func(to driver.Span) error {
		if to.Size == 0 {
			return nil
		}
		return q.clear(dst.useOf("", true))
	}))
}

func (q *Queue) clear(to Use) error {
	if err := q.checkNotRecording(); err != nil {
		return err
	}
	if q.needsEvents() {
		return q.give(&Event{Op: OpClear, Uses: []Use{to}, Command: driver.Command{Dst: to.span(), Clear: true}})
	}
	err := q.driver.Clear(to.span())
	if err == nil {
		q.device.ledger.Overwrite(to.extent())
	}
	return err
}

// Copy queues a copy of src to dst. One of them may be on another device, whose own queue then
// does that half.
func (q *Queue) Copy(dst, src *View) error {
	reader, writer := q, q
	if to, from := DeviceOf(dst), DeviceOf(src); q != nil && q.driver != nil && to != nil && from != nil {
		if to == q.device && from != to {
			reader = from.Queue
		} else if from == q.device && from != to {
			writer = to.Queue
		}
	}
	return failed("copy", writer.with(dst, true, func(to driver.Span) error {
		if reader != writer {
			if err := reader.enter(); err != nil {
				return err
			}
			defer reader.leave()
		}
		if err := src.use(reader, false); err != nil {
			return err
		}
		defer src.done()
		switch err := sameLength(Len(dst), Len(src)); {
		case err != nil || to.Size == 0:
			return err
		case reader != writer:
			return cross(writer, dst.useOf("", true), reader, src.useOf("", false))
		}
		return q.copy(dst.useOf("", true), src.useOf("", false))
	}))
}

func (q *Queue) copy(to, from Use) error {
	if err := q.checkNotRecording(); err != nil {
		return err
	}
	if q.needsEvents() {
		return q.give(&Event{Op: OpCopy, Uses: []Use{to, from}, Command: driver.Command{Dst: to.span(), Src: new(from.span())}})
	}
	err := q.driver.Copy(to.span(), from.span())
	if err == nil {
		q.device.ledger.Copy(to.extent(), from.extent())
	}
	return err
}

// cross copies between devices through host memory.
func cross(writer *Queue, to Use, reader *Queue, from Use) error {
	staging := make([]byte, min(to.Bytes, crossingSize))
	for left := to.Bytes; left > 0; left -= crossingSize {
		to.Bytes = min(left, crossingSize)
		from.Bytes = to.Bytes
		if err := reader.read(context.Background(), staging[:to.Bytes], from); err != nil {
			return err
		}
		if err := writer.write(to, staging[:to.Bytes]); err != nil {
			return err
		}
		to.Offset += crossingSize
		from.Offset += crossingSize
	}
	return nil
}
