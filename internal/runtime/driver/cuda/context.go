package cuda

import (
	"runtime"
	"sync"

	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// A primary is a device's primary context, which it shares with all CUDA code in the process.
type primary struct {
	*library
	handle uintptr
}

// relaxed is a CUstreamCaptureMode. In the default mode, a thread that allocates or asks after an
// event while any other captures a graph gets an error, and spoils the capture.
const relaxed = 2

// A visit is what a thread had before a call.
type visit struct {
	context         uintptr
	mode            int32
	pushed, relaxed bool
}

var visits = sync.Pool{New: func() any { return new(visit) }}

// try makes a call with the context current. A context belongs to a thread, so the goroutine
// stays on one meanwhile. It returns the function that failed, which may be one before f.
func (c primary) try(f function, args ...uintptr) (function, result) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	v := visits.Get().(*visit)
	defer c.leave(v)
	if failed, r := c.enter(v, !f.onlyQueues()); r != success && !f.frees() {
		return failed, r
	}
	return f, c.library.try(f, args...)
}

// enter readies the thread. One that has no context keeps this one, which makes the next call
// cheap, and one that has another gets it back.
func (c primary) enter(v *visit, relax bool) (f function, r result) {
	l := c.library
	*v = visit{mode: relaxed}
	f, r = cuCtxGetCurrent, l.try(cuCtxGetCurrent, native.Address(&v.context))
	switch {
	case r != success || v.context == c.handle:
	case v.context == 0:
		f, r = cuCtxSetCurrent, l.try(cuCtxSetCurrent, c.handle)
	default:
		f, r = cuCtxPushCurrent, l.try(cuCtxPushCurrent, c.handle)
		v.pushed = r == success
	}
	if r == success && relax {
		f, r = cuThreadExchangeStreamCaptureMode, l.try(cuThreadExchangeStreamCaptureMode, native.Address(&v.mode))
		v.relaxed = r == success
	}
	return f, r
}

func (c primary) leave(v *visit) {
	if v.relaxed {
		c.library.try(cuThreadExchangeStreamCaptureMode, native.Address(&v.mode))
	}
	if v.pushed {
		c.library.try(cuCtxPopCurrent, native.Address(&v.context))
	}
	visits.Put(v)
}

func (c primary) call(f function, args ...uintptr) error { return c.check(c.try(f, args...)) }

// create makes a call whose first parameter receives a handle.
func (c primary) create(f function, args ...uintptr) (uintptr, error) {
	var handle uintptr
	if err := c.call(f, append([]uintptr{native.Address(&handle)}, args...)...); err != nil {
		return 0, err
	}
	return handle, nil
}
