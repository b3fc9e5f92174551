package profile

import (
	"path/filepath"
	"strconv"
	"time"

	"github.com/gokiln/kiln/internal/runtime/host"
)

// The first three thresholds are those of LLVM's MemProf. Density is accesses for each byte and
// second, where a launch or a transfer accesses once each byte that it is given.
const (
	hotDensity   = 1000
	coldDensity  = 0.05
	coldLifetime = 200 * time.Second
	// In a short run even one access is dense, so a buffer is also cold if it has
	// no more than that while this many launches go by.
	idleLaunches = 20
)

// A usage is a sum over buffers.
type usage struct {
	buffers, bytes int64
	openBytes      int64 // that the program never closed
	lifetime       time.Duration
	launches       int64 // that were given the buffers
	accesses       int64 // by launches and transfers
	passedBy       int64 // launches on the device during the buffers' lives
	density        float64
}

func (u *usage) add(v usage) {
	u.buffers += v.buffers
	u.bytes += v.bytes
	u.openBytes += v.openBytes
	u.lifetime += v.lifetime
	u.launches += v.launches
	u.accesses += v.accesses
	u.passedBy += v.passedBy
	u.density += v.density
}

// hint judges the means of u. No buffer in the profile has lived longer than longest.
func (u *usage) hint(longest time.Duration) string {
	density := u.density / float64(u.buffers)
	longLived := u.lifetime/time.Duration(u.buffers) >= min(coldLifetime, longest/2)
	idle := u.accesses <= u.buffers && u.passedBy >= idleLaunches*u.buffers
	switch {
	case longLived && (density < coldDensity || idle):
		return "cold"
	case density > hotDensity:
		return "hot"
	}
	return "notcold"
}

// A buffer is one that is open.
type buffer struct {
	watcher *watcher
	site    *site
	size    int64
	born    time.Duration

	launchesBefore, lastLaunch int64 // counts of the watcher's
	launches, accesses         int64
	accessed                   float64 // bytes
}

func (b *buffer) use(u host.Use, launch bool) {
	b.accessed += float64(u.Bytes)
	if launch {
		if b.lastLaunch == b.watcher.launches {
			return // by another parameter
		}
		b.lastLaunch = b.watcher.launches
		b.launches++
	}
	b.accesses++
}

func (b *buffer) usage(now time.Duration, open bool) usage {
	u := usage{
		buffers: 1, bytes: b.size, lifetime: max(now-b.born, 1),
		launches: b.launches, accesses: b.accesses, passedBy: b.watcher.launches - b.launchesBefore,
	}
	u.density = b.accessed / float64(max(b.size, 1)) / u.lifetime.Seconds()
	if open {
		u.openBytes = b.size
	}
	return u
}

func (w *watcher) allocated(e *host.Event) {
	a := e.Uses[0].Allocation
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended || !a.Origin.Counted() {
		return
	}
	find := func(t *table, name, queue string) *site {
		s, wantsFrames := t.find(name, w.name, queue, e.Stack)
		if wantsFrames {
			s.frames = host.UserFrames(e.Stack)
		}
		return s
	}
	w.buffers[a] = &buffer{watcher: w, site: find(&w.memory, "", ""), size: a.Size, born: w.now(), launchesBefore: w.launches}
	if a.Origin == host.Uploaded || a.Origin == host.Borrowed {
		s := find(&w.work, "[upload]", "")
		s.calls, s.bytes, s.time = s.calls+1, s.bytes+a.Size, s.time+e.Took
	}
	w.changed()
}

func (w *watcher) freed(a *host.Allocation, dropped bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if b := w.buffers[a]; b != nil {
		w.retire(a, b, dropped)
		w.changed()
	}
}

// retire is called with p.mu held.
func (p *profile) retire(a *host.Allocation, b *buffer, open bool) {
	u := b.usage(p.now(), open)
	b.site.closed.add(u)
	p.longest = max(p.longest, u.lifetime)
	delete(p.buffers, a)
}

func (p *profile) encodeMemory() []byte {
	sums := make(map[*site]*usage, len(p.memory.sites))
	for _, s := range p.memory.sites {
		sums[s] = new(s.closed)
	}
	now, longest := p.now(), p.longest
	for _, b := range p.buffers {
		sums[b.site].add(b.usage(now, true))
		longest = max(longest, now-b.born)
	}
	e := p.newEncoder("space", "buffers", "count", "space", "bytes", "open_space", "bytes", "lifetime", "nanoseconds", "launches", "count")
	for _, s := range p.memory.sites {
		u := sums[s]
		hint := u.hint(longest)
		name := "[" + hint + "]"
		if f := host.OwnFrame(s.frames); f != nil {
			name += " " + filepath.Base(f.File) + ":" + strconv.Itoa(f.Line)
		}
		e.sample(name, s.frames, []int64{u.buffers, u.bytes, u.openBytes, int64(u.lifetime), u.launches}, "device", s.device, "hint", hint)
	}
	return e.out
}
