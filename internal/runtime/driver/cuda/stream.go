package cuda

import (
	"slices"
	"structs"
	"sync"
	"time"

	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// A stream starts each command at once, and ends a batch with an event.
type stream struct {
	primary
	handle     uintptr
	launch     native.Frame
	config     launchConfig
	parameters [1]*byte // of a launch: the argument block is a kernel's only parameter
	copier     copier

	stamps, spareStamps []uintptr // the events that keep time, and those not in use
	milliseconds        float32

	mu      sync.Mutex
	done    uint64
	pending []uintptr // the events of the batches after done
	spare   []uintptr
}

// NewStream implements engine.Backend.
func (b *backend) NewStream() (engine.Stream, error) {
	const nonBlocking = 1 // it does not wait for the default stream
	handle, err := b.create(cuStreamCreate, nonBlocking)
	if err != nil {
		return nil, err
	}
	s := &stream{primary: b.primary, handle: handle, copier: newCopier(b), config: launchConfig{stream: handle, attributes: &waitsItself, count: 1}}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.streams = append(b.streams, s)
	return s, nil
}

func (s *stream) destroy() {
	for _, event := range slices.Concat(s.pending, s.spare, s.stamps) {
		s.try(cuEventDestroy, event)
	}
	s.try(cuStreamDestroy, s.handle)
}

// launchConfig is CUlaunchConfig.
type launchConfig struct {
	_             structs.HostLayout
	groups, group [3]uint32
	shared        uint32
	stream        uintptr
	attributes    *launchAttribute
	count         uint32
}

// launchAttribute is CUlaunchAttribute.
type launchAttribute struct {
	_     structs.HostLayout
	id    uint32
	value [8]uint64
}

// waitsItself tells the driver that a kernel waits for the one before it. The driver then queues no wait
// of its own, which is a seventh of what a launch costs the host.
var waitsItself = launchAttribute{id: 6, value: [8]uint64{1}} // CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION

func (s *stream) Dispatch(d *engine.Dispatch) error {
	s.parameters[0] = &d.Args[0]
	f, a := cuLaunchKernel, &s.launch.Args
	if d.Overlaps {
		c := &s.config
		for axis := range c.groups {
			c.groups[axis], c.group[axis] = uint32(d.Groups[axis]), uint32(d.Group[axis])
		}
		c.shared = uint32(dynamicShared(d.Shared))
		f, a[0], a[1], a[2], a[3] = cuLaunchKernelEx, native.Address(c), uintptr(d.Pipeline), native.Address(&s.parameters), 0
	} else {
		a[0] = uintptr(d.Pipeline)
		a[1], a[2], a[3] = uintptr(d.Groups[0]), uintptr(d.Groups[1]), uintptr(d.Groups[2])
		a[4], a[5], a[6] = uintptr(d.Group[0]), uintptr(d.Group[1]), uintptr(d.Group[2])
		a[7], a[8], a[9] = uintptr(dynamicShared(d.Shared)), s.handle, native.Address(&s.parameters)
	}
	s.launch.Function = s.library[f]
	// The kernel and the stream name the context, so the launch either uses it or does nothing.
	// It is therefore tried before asking which context the thread has.
	switch r := result(s.launch.Call32()); r {
	case success:
		return nil
	case invalidContext, invalidHandle, contextIsDestroyed:
		return s.call(f, a[:]...)
	default:
		return s.check(f, r)
	}
}

func (s *stream) Copy(dst, src engine.Region) error {
	if s.copier.takes(dst, src) {
		return s.copyByKernel(dst, src)
	}
	return s.call(cuMemcpyAsync, uintptr(dst.Address()), uintptr(src.Address()), uintptr(dst.Size), s.handle)
}

func (s *stream) Clear(dst engine.Region) error {
	return s.call(cuMemsetD32Async, uintptr(dst.Address()), 0, uintptr(dst.Size/4), s.handle)
}

func (s *stream) Replay(r engine.Recording) error {
	return s.call(cuGraphLaunch, r.(*recording).handle, s.handle)
}

func (s *stream) Await(other engine.Stream, batch uint64) error {
	o := other.(*stream)
	// Holding the lock keeps the event from being reused before the call has looked at it.
	o.mu.Lock()
	defer o.mu.Unlock()
	if batch <= o.done {
		return nil
	}
	return s.call(cuStreamWaitEvent, s.handle, o.pending[batch-o.done-1], 0)
}

func (s *stream) takeEvent() (uintptr, error) {
	const withoutTiming = 2
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.spare) == 0 {
		return s.create(cuEventCreate, withoutTiming)
	}
	event := s.spare[len(s.spare)-1]
	s.spare = s.spare[:len(s.spare)-1]
	return event, nil
}

func (s *stream) Submit(uint64) error {
	event, err := s.takeEvent()
	if err != nil {
		return err
	}
	err = s.call(cuEventRecord, event, s.handle)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.spare = append(s.spare, event)
		return err
	}
	s.pending = append(s.pending, event)
	return nil
}

func (s *stream) Done() (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, r, ended := cuEventQuery, success, 0
	for ; ended < len(s.pending); ended++ {
		if f, r = s.try(cuEventQuery, s.pending[ended]); r != success {
			break
		}
	}
	s.spare = append(s.spare, s.pending[:ended]...)
	s.pending = slices.Delete(s.pending, 0, ended)
	s.done += uint64(ended)
	if r == notReady {
		r = success
	}
	return s.done, s.check(f, r)
}

// Sleep only pauses, because no wait of CUDA's has a time limit.
func (s *stream) Sleep(_ uint64, limit time.Duration) error {
	time.Sleep(min(limit, 200*time.Microsecond))
	return nil
}
