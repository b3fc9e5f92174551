// Package goroutine tells goroutines apart, for the few rules that are about who made a call.
package goroutine

import (
	"runtime"
	"sync"
)

var traces = sync.Pool{New: func() any { return new([32]byte) }}

// ID returns the caller's number, which is never 0. It allocates nothing, but takes microseconds:
// Go gives the number only at the start of a traceback, as in "goroutine 7 [running]".
func ID() (id uint64) {
	trace := traces.Get().(*[32]byte)
	defer traces.Put(trace)
	for _, c := range trace[len("goroutine "):runtime.Stack(trace[:], false)] {
		if c < '0' || c > '9' {
			break
		}
		id = 10*id + uint64(c-'0')
	}
	return id
}
