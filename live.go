package kiln

import (
	"fmt"
	"reflect"

	"github.com/gokiln/kiln/internal/runtime/host"
)

// UpTo returns a queue for launches whose extent is known only on the device. When such a launch runs,
// it takes just the indices below the one element of count, as the work before it on q has left that:
//
//	LaunchVisit(kiln.UpTo(q, count), found.Len(), found)
//
// The launcher's own extent is the most that count may be. A count above that, or below zero, is a [Fault].
// The queue takes element kernels of rank 1, and functions that use [CountOf], as most of package algo's
// do. It refuses all other work.
func UpTo(q Queue, count *Buffer[int]) Queue {
	return &lentQueue{host.Limited(q, count.inner()), deviceOf(q)}
}

// CountOf undoes [UpTo]: it returns the queue without its count, and the count. For any other queue it
// returns q and nil. With it, a library's function of several steps can take just the first count elements.
func CountOf(q Queue) (whole Queue, count *Buffer[int]) {
	ref, view := host.Unlimited(q)
	if view == nil {
		return q, nil
	}
	count = new(Buffer[int])
	host.Slice(count.inner(), view, 0, host.Len(view))
	return &lentQueue{ref, deviceOf(q)}, count
}

func deviceOf(q Queue) *Device {
	if host.QueueOf(q) == nil {
		return nil
	}
	return q.Device()
}

// A Flag is a *[Buffer] of one bool or integer.
type Flag interface {
	flag() (*host.View, error)
}

func (b *Buffer[T]) flag() (*host.View, error) {
	if t := reflect.TypeFor[T](); t.Kind() > reflect.Uintptr || b.Len() != 1 {
		return nil, fmt.Errorf("kiln: while: the flag must be one bool or integer, and is %d of %v", b.Len(), t)
	}
	return b.inner(), nil
}

// While queues a loop. When it runs, it looks at flag, and unless that is false or zero it does the work
// that body gave to its queue, and looks again. A [Fault] ends it too. Body is called once, at once,
// and its queue is like that of [Record]. Loops may nest, and q may be a queue that is recording.
func While(q Queue, flag Flag, body func(Queue) error) error {
	if flag == nil {
		flag = (*Buffer[bool])(nil)
	}
	return host.Give(q, func(inner *host.Queue) error {
		view, err := flag.flag()
		switch {
		case err != nil:
			return err
		case inner == nil || inner.Recording():
			return inner.While(view, func() error { return body(q) })
		}
		g, err := Record(q.Device(), func(q Queue) error { return While(q, flag, body) })
		if err != nil {
			return err
		}
		defer g.Close()
		return g.Launch(q)
	})
}

// While is like the function [While], but s keeps the error.
// Body is given a scope of its own, which closes when body returns: the loop keeps its [Temp] buffers.
func (s *Scope) While(flag Flag, body func(*Scope)) { While(s, flag, s.inside(body)) }
