//go:build race

package cputhread

import (
	"runtime"
	"unsafe"
)

// Race reports whether the race detector is built in.
const Race = true

// A worker is a goroutine for one thread. The race detector is not told of its turns, which is
// why the functions that touch the scheduler's state are marked norace.
type worker struct{ baton chan struct{} }

//go:norace
func (w *worker) resume() {
	runtime.RaceDisable()
	w.baton <- struct{}{}
	<-w.baton
	runtime.RaceEnable()
}

// pause hands the baton over and waits for it, just as the other side does.
func (w *worker) pause() { w.resume() }

//go:norace
func (w *worker) run(t *thread) {
	runtime.RaceDisable()
	<-w.baton
	runtime.RaceEnable()
	t.main()
	runtime.RaceDisable()
	w.baton <- struct{}{}
	runtime.RaceEnable()
}

// workers reuses none: the detector would take two threads on one goroutine to be ordered.
type workers struct{}

func (workers) get(t *thread) *worker {
	w := &worker{make(chan struct{})}
	go w.run(t)
	return w
}

func (workers) put(*worker) {}

func (workers) close() {}

// An edge tells the race detector that what preceded each release precedes a later acquire.
type edge struct{ _ uint64 }

func (e *edge) release() { runtime.RaceReleaseMerge(unsafe.Pointer(e)) }

func (e *edge) acquire() { runtime.RaceAcquire(unsafe.Pointer(e)) }
