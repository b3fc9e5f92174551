package host

import (
	"context"
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/driver"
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
	span, err := v.use(q.device, writes)
	if err != nil {
		return err
	}
	defer v.done()
	return work(span)
}

// Write queues a copy of the n elements in src to dst.
func (q *Queue) Write(dst *View, src []byte, n int) error {
	return failed("write", q.with(dst, true, func(to driver.Span) error {
		if err := sameLength(Len(dst), n); err != nil || to.Size == 0 {
			return err
		}
		if q.recording != nil {
			return q.recording.add(driver.Command{Dst: to, Data: slices.Clone(src)}, dst)
		}
		return q.driver.Write(to, src)
	}))
}

// Read waits for the queue's work, and copies src to the n elements in dst.
func (q *Queue) Read(ctx context.Context, dst []byte, n int, src *View) error {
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
			return q.driver.Wait(ctx)
		}
		return q.driver.Read(ctx, dst, from)
	}))
}

// Clear queues the zeroing of dst.
func (q *Queue) Clear(dst *View) error {
	return failed("clear", q.with(dst, true, func(to driver.Span) error {
		switch {
		case to.Size == 0:
			return nil
		case q.recording != nil:
			return q.recording.add(driver.Command{Dst: to, Clear: true}, dst)
		}
		return q.driver.Clear(to)
	}))
}

// Copy queues a copy of src to dst. One of them may be on another device, whose own queue then
// does that half.
func (q *Queue) Copy(dst, src *View) error {
	reader, writer := q, q
	if to, from := DeviceOf(dst), DeviceOf(src); q != nil && q.recording == nil && to != nil && from != nil {
		if to == q.device && from != to {
			reader = from.Queue
		} else if from == q.device && from != to {
			writer = to.Queue
		}
	}
	return failed("copy", writer.with(dst, true, func(to driver.Span) error {
		return reader.with(src, false, func(from driver.Span) error {
			switch err := sameLength(Len(dst), Len(src)); {
			case err != nil || to.Size == 0:
				return err
			case reader != writer:
				return cross(writer.driver, to, reader.driver, from)
			case q.recording != nil:
				return q.recording.add(driver.Command{Dst: to, Src: new(from)}, dst, src)
			}
			return q.driver.Copy(to, from)
		})
	}))
}

// cross copies between devices through host memory.
func cross(writer driver.Queue, to driver.Span, reader driver.Queue, from driver.Span) error {
	staging := make([]byte, min(to.Size, crossingSize))
	for left := to.Size; left > 0; left -= crossingSize {
		to.Size = min(left, crossingSize)
		from.Size = to.Size
		if err := reader.Read(context.Background(), staging[:to.Size], from); err != nil {
			return err
		}
		if err := writer.Write(to, staging[:to.Size]); err != nil {
			return err
		}
		to.Offset += crossingSize
		from.Offset += crossingSize
	}
	return nil
}
