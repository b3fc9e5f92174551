package kiln

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/gokiln/kiln/internal/runtime/host"
)

var errScopeClosed = fmt.Errorf("kiln: the scope is %w", ErrClosed)

// A Scope is a [Queue] that owns buffers and keeps the first error, so that host code reads as its launches:
//
//	s := kiln.NewScope(dev)
//	defer s.Close()
//	x, y := kiln.Put(s, xs), kiln.Make[float32](s, len(xs))
//	LaunchSaxpy(s, len(xs), 2, x, y)
//	return y.Download()
//
// After an error, every call on the scope does nothing and returns that error.
// So does every use of a buffer that it has made, on any queue.
type Scope struct {
	queueRef
	device *Device

	mu     sync.Mutex
	owned  []io.Closer
	closed bool
}

// NewScope returns a scope that gives its work to q. If q is a scope too, the two share their error.
func NewScope(q Queue) *Scope {
	keeper := host.KeeperOf(q)
	if keeper == nil {
		keeper = new(host.Keeper)
	}
	return &Scope{queueRef: host.Kept(q, keeper), device: deviceOf(q)}
}

// Make is [Alloc] for a scope, which owns the buffer and keeps the error.
func Make[T any](s *Scope, n int) *Buffer[T] {
	return ownBuffer(s, n, func() (*Buffer[T], error) { return Alloc[T](s.device, n) })
}

// Put is [Upload] for a scope, which owns the buffer and keeps the error.
func Put[T any](s *Scope, src []T) *Buffer[T] {
	return ownBuffer(s, len(src), func() (*Buffer[T], error) { return Upload(s.device, src) })
}

// Temp is [Scratch] for a scope, which owns the buffer and keeps the error.
func Temp[T any](s *Scope, n int) *Buffer[T] {
	return ownBuffer(s, n, func() (*Buffer[T], error) { return Scratch[T](s, n) })
}

// ownBuffer returns a buffer of length n whatever happens, so that the caller may slice it.
func ownBuffer[T any](s *Scope, n int, get func() (*Buffer[T], error)) *Buffer[T] {
	keeper := host.KeeperOf(s)
	if keeper.Err() == nil {
		b, err := get()
		if err == nil {
			keeper.Guard(b.inner())
			s.Own(b)
			return b
		}
		keeper.Keep(err)
	}
	b := new(Buffer[T])
	keeper.StandIn(b.inner(), s.device.inner(), n, int(reflect.TypeFor[T]().Size()))
	return b
}

// Fail gives err to q if that is a [Scope], and returns the scope's first error, or else err.
// A library calls it with the errors that it finds itself, as package algo does. A nil err changes nothing.
func Fail(q Queue, err error) error { return host.KeeperOf(q).Keep(err) }

// Device returns the device that does the work.
func (s *Scope) Device() *Device {
	if s == nil {
		return nil
	}
	return s.device
}

// Err returns the first error. It does not wait, and so knows of a [Fault] only once a call on s has returned it.
func (s *Scope) Err() error { return host.KeeperOf(s).Err() }

// Sync waits for the work on the scope's queue, and returns the first error.
func (s *Scope) Sync(ctx context.Context) error {
	return host.Through(s, func(q *host.Queue) error { return q.Sync(ctx) })
}

// Own has s close c, such as a buffer, a graph or a stream.
func (s *Scope) Own(c io.Closer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		Fail(s, errScopeClosed)
		c.Close()
		return
	}
	s.owned = append(s.owned, c)
}

// Record is like the function [Record], but s owns the graph and keeps the error.
// Work is given a scope of its own, which closes when work returns: the graph keeps its [Temp] buffers.
func (s *Scope) Record(work func(*Scope)) *Graph {
	if s.Err() != nil {
		return nil
	}
	g, err := Record(s.device, s.inside(work))
	if Fail(s, err) == nil {
		s.Own(g)
	}
	return g
}

// inside returns work as a function of a queue, on which it gets a scope that shares the error of s.
func (s *Scope) inside(work func(*Scope)) func(Queue) error {
	return func(q Queue) error {
		inner := &Scope{queueRef: host.Kept(q, host.KeeperOf(s)), device: s.device}
		defer inner.Close()
		work(inner)
		return inner.Err()
	}
}

// Close closes all that s owns, the latest first, and returns the first error. It does not wait:
// buffers are freed when the work that is queued has ended. Closing twice is harmless.
func (s *Scope) Close() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	owned := s.owned
	s.owned, s.closed = nil, true
	s.mu.Unlock()
	for _, c := range slices.Backward(owned) {
		Fail(s, c.Close())
	}
	return s.Err()
}
