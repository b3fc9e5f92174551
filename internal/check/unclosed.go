package check

import (
	"fmt"

	"github.com/gokiln/kiln/internal/driver"
	"github.com/gokiln/kiln/internal/host"
)

// An origin is the call that made a buffer.
type origin struct {
	number int
	stack  []uintptr
}

func (c *checker) account(e *host.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := e.Uses[0].Allocation
	if e.Op == host.OpAlloc {
		c.open[a] = origin{c.allocs, e.Stack}
		c.allocs++
		return
	}
	// The driver reuses freed memory only once all queued work has ended. A queue lends its scratch memory again at once.
	if delete(c.open, a); a.Origin != host.Lent {
		delete(c.pending, a.Memory())
	}
}

// reportOpen prints each line that made buffers which are still open. The caller holds the lock.
func (c *checker) reportOpen() {
	type total struct {
		line           string
		first, buffers int
		bytes          int64
	}
	var totals []*total
	byLine := map[string]*total{}
	for a, o := range c.open {
		if a.Origin == host.Wrapped {
			continue
		}
		at := line(o.stack)
		if byLine[at] == nil {
			byLine[at] = &total{line: at, first: o.number}
			totals = append(totals, byLine[at])
		}
		t := byLine[at]
		t.first, t.buffers, t.bytes = min(t.first, o.number), t.buffers+1, t.bytes+a.Size
	}
	driver.SortShort(totals, func(a, b *total) int { return a.first - b.first })
	for _, t := range totals {
		text := fmt.Sprintf("%s: a buffer of %d bytes was never closed", t.line, t.bytes)
		if t.buffers > 1 {
			text = fmt.Sprintf("%s: %d buffers, of %d bytes in all, were never closed", t.line, t.buffers, t.bytes)
		}
		c.say(text, text)
	}
}
