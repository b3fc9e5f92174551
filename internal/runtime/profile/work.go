package profile

import (
	"runtime"

	"github.com/gokiln/kiln/internal/runtime/host"
)

var transferNames = [...]string{host.OpWrite: "[write]", host.OpRead: "[read]", host.OpCopy: "[copy]", host.OpClear: "[clear]"}

func nameOf(e *host.Event) string {
	switch {
	case e.Op != host.OpLaunch:
		return transferNames[e.Op]
	case e.Kernel.Package == "":
		return e.Kernel.Name
	}
	return e.Kernel.Package + "." + e.Kernel.Name
}

// workSite is called with w.mu held.
func (w *watcher) workSite(q *queue, e, replay *host.Event) *site {
	var replayed []uintptr
	if replay != nil {
		replayed = replay.Stack
	}
	s, wantsFrames := w.work.find(nameOf(e), w.name, q.name, e.Stack, replayed)
	if wantsFrames {
		s.frames = host.UserFrames(e.Stack)
		if replay != nil {
			s.frames = append(insideRecord(s.frames), runtime.Frame{Function: "[graph]"})
			s.frames = append(s.frames, host.UserFrames(replayed)...)
		}
	}
	return s
}

// insideRecord returns the frames of the function that kiln.Record was given, and of its callees.
func insideRecord(frames []runtime.Frame) []runtime.Frame {
	for i, f := range frames {
		if i > 0 && host.IsRecord(f) {
			return frames[:i-1]
		}
	}
	return frames
}

// count adds work that a queue has taken.
func (w *watcher) count(s *site, e *host.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s.calls++
	if e.Op == host.OpLaunch {
		w.launches++
	} else {
		s.bytes += e.Uses[0].Bytes
	}
	for _, use := range e.Uses {
		if b := w.buffers[use.Allocation]; b != nil {
			b.use(use, e.Op == host.OpLaunch)
		}
	}
	w.changed()
}

func (p *profile) encodeWork() []byte {
	e := p.newEncoder("time", "calls", "count", "transferred", "bytes", "time", "nanoseconds")
	for _, s := range p.work.sites {
		e.sample(s.name, s.frames, []int64{s.calls, s.bytes, int64(s.time)}, "device", s.device, "queue", s.queue)
	}
	return e.out
}
