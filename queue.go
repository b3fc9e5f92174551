package kiln

import (
	"context"

	"github.com/gokiln/kiln/internal/runtime/host"
)

// A Queue takes launches and transfers, and runs them in order. It is a [*Device], a [*Stream],
// a [*Scope], or what [Record] lends. A queue that runs far ahead of its device makes its caller wait.
type Queue interface {
	host.Queuer
	// Device returns the device that does the work.
	Device() *Device
}

type queueRef = host.Ref

// A Stream is a further [Queue] of a device. Its work may overlap with other queues', and it
// shares neither their waits nor their faults.
type Stream struct {
	queueRef
	device *Device
}

// NewStream returns a new, empty stream.
func (d *Device) NewStream() (*Stream, error) {
	q, err := d.inner().NewQueue()
	if err != nil {
		return nil, err
	}
	return &Stream{host.RefTo(q), d}, nil
}

// Device returns the device that s belongs to.
func (s *Stream) Device() *Device {
	if s == nil {
		return nil
	}
	return s.device
}

// Sync waits for the work on s, and returns its [Fault], if any.
// Cancelling ctx ends the wait, not the work.
func (s *Stream) Sync(ctx context.Context) error { return host.QueueOf(s).Sync(ctx) }

// After makes later work on s wait for what q, a queue of the same device, holds now.
// It returns at once, and a fault on q stays there.
func (s *Stream) After(q Queue) error { return host.QueueOf(s).After(host.QueueOf(q)) }

// Handle returns the CUstream behind s, for other CUDA code to queue work on. It belongs to the
// device's primary context. Other drivers return [ErrUnsupported].
func (s *Stream) Handle() (uintptr, error) { return host.QueueOf(s).Handle() }

// Close waits for the work on s, and returns a [Fault] that no call has returned yet.
// Closing twice is harmless.
func (s *Stream) Close() error {
	if s == nil {
		return nil
	}
	return host.QueueOf(s).Close()
}

// Write queues a copy of src to dst, which must be as long. src may be reused once Write returns.
func Write[T any](q Queue, dst *Buffer[T], src []T) error {
	return host.Give(q, func(q *host.Queue) error { return write(q, dst, src) })
}

// Read waits for the work on q, and copies src to dst, which must be as long. It returns q's
// [Fault], if any. Cancelling ctx ends the wait, not the work, and dst is not touched afterwards.
func Read[T any](ctx context.Context, q Queue, dst []T, src *Buffer[T]) error {
	return host.Through(q, func(q *host.Queue) error { return read(ctx, q, dst, src) })
}

// Copy queues a copy of src to dst, which must be as long. They may overlap, as in Go's copy.
//
// One of the two may be on another device than q. That device's own queue then does its half,
// and Copy waits until it has read src.
func Copy[T any](q Queue, dst, src *Buffer[T]) error {
	if isPacked[T]() {
		return Fail(q, errCopyOfPacked)
	}
	return host.Give(q, func(q *host.Queue) error { return q.Copy(dst.inner(), src.inner()) })
}

// Clear queues the zeroing of b.
func Clear[T any](q Queue, b *Buffer[T]) error {
	return host.Give(q, func(q *host.Queue) error { return q.Clear(b.inner()) })
}

// A Grid is how many groups a group kernel is launched with along each axis.
type Grid struct{ X, Y, Z int }

// Groups returns the grid of x groups, x by y, or x by y by z. With more axes than three, it
// returns a grid that every launcher refuses.
func Groups(x int, yz ...int) Grid {
	size := [3]int{x, 1, 1}
	if copy(size[1:], yz) < len(yz) {
		return Grid{-1, -1, -1}
	}
	return Grid{size[0], size[1], size[2]}
}
