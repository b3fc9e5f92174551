//go:build !race

package cputhread

import "iter"

// Race reports whether the race detector is built in.
const Race = false

// A worker is a coroutine that runs one thread after another.
type worker struct {
	thread *thread
	next   func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

func (w *worker) resume() { w.next() }

func (w *worker) pause() { w.yield(struct{}{}) }

func (w *worker) loop(yield func(struct{}) bool) {
	w.yield = yield
	for more := true; more; more = yield(struct{}{}) {
		w.thread.main()
	}
}

// workers holds those that have no thread.
type workers struct{ idle []*worker }

func (ws *workers) get(t *thread) *worker {
	if n := len(ws.idle); n > 0 {
		w := ws.idle[n-1]
		ws.idle, w.thread = ws.idle[:n-1], t
		return w
	}
	w := &worker{thread: t}
	w.next, w.stop = iter.Pull(w.loop)
	return w
}

func (ws *workers) put(w *worker) { ws.idle = append(ws.idle, w) }

func (ws *workers) close() {
	for _, w := range ws.idle {
		w.stop()
	}
}

// An edge matters only to the race detector.
type edge struct{}

func (*edge) release() {}

func (*edge) acquire() {}
