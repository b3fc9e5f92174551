package profile

import (
	"encoding/binary"
	"runtime"
	"time"
)

// A site is what the events with one name, device, queue and stack add up to.
type site struct {
	name, device, queue string
	unfused             string // why a graph did not fuse the work with that before it
	frames              []runtime.Frame

	calls, bytes int64
	time         time.Duration
	closed       usage // of the buffers from here that have been closed
}

// maxSites bounds a table. Past it, new sites lose their stacks, and past twice as many their names.
const maxSites = 10_000

type table struct {
	sites []*site
	byKey map[string]*site
	key   []byte
}

// find returns a site, and whether it is new and wants its frames.
func (t *table) find(name, device, queue string, stacks ...[]uintptr) (s *site, wantsFrames bool) {
	t.key = t.key[:0]
	for _, text := range [...]string{name, device, queue} {
		t.key = append(append(t.key, text...), 0)
	}
	for _, stack := range stacks {
		t.key = binary.AppendUvarint(t.key, uint64(len(stack)))
		for _, pc := range stack {
			t.key = binary.LittleEndian.AppendUint64(t.key, uint64(pc))
		}
	}
	const other = "[other]"
	switch s = t.byKey[string(t.key)]; {
	case s != nil:
		return s, false
	case len(t.sites) >= maxSites && len(stacks) > 0:
		return t.find(name, device, queue)
	case len(t.sites) >= 2*maxSites && name != other:
		return t.find(other, device, "")
	case t.byKey == nil:
		t.byKey = map[string]*site{}
	}
	s = &site{name: name, device: device, queue: queue}
	t.byKey[string(t.key)], t.sites = s, append(t.sites, s)
	return s, len(stacks) > 0
}
