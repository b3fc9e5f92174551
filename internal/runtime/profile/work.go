package profile

import (
	"runtime"
	"slices"

	"github.com/gokiln/kiln/internal/runtime/host"
)

func nameOf(e *host.Event) string {
	if e.Op == host.OpLaunch && e.Kernel.Package != "" {
		return e.Kernel.Package + "." + e.Kernel.Name
	}
	return e.Name()
}

// workSites returns one for each step of a stage. Those of fused steps have a leaf in common, which names
// them all, and then each its own kernel and stack. It is called with w.mu held.
func (w *watcher) workSites(q *queue, stage *host.Stage, replay *host.Event) (sites []*site) {
	var replayed []uintptr
	if replay != nil {
		replayed = replay.Stack
	}
	fused := ""
	if len(stage.Steps) > 1 {
		fused = "[fused " + host.JoinNames(stage.Names()) + "]"
	}
	for _, step := range stage.Steps {
		name := nameOf(step)
		s, wantsFrames := w.work.find(fused+name, w.name, q.name, step.Stack, replayed)
		sites = append(sites, s)
		if !wantsFrames {
			continue
		}
		s.frames, s.unfused = host.UserFrames(step.Stack), stage.Why
		if replay != nil {
			s.frames = append(insideRecord(s.frames), runtime.Frame{Function: "[graph]"})
			s.frames = append(s.frames, host.UserFrames(replayed)...)
		}
		if fused != "" {
			s.name, s.frames = fused, slices.Insert(s.frames, 0, runtime.Frame{Function: name})
		}
	}
	return sites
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
		e.sample(s.name, s.frames, []int64{s.calls, s.bytes, int64(s.time)}, "device", s.device, "queue", s.queue, "unfused", s.unfused)
	}
	return e.out
}
