package check

import (
	"fmt"

	"github.com/gokiln/kiln/internal/runtime/host"
)

// An origin is a line that makes buffers, with those of them that have not been closed.
type origin struct {
	line    string
	buffers int
	bytes   int64
}

func (c *checker) account(e *host.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := e.Uses[0].Allocation
	o, change := c.open[a], -1
	if e.Op == host.OpAlloc {
		o, change = c.origin(line(e.Stack)), 1
		c.open[a] = o
	} else if delete(c.open, a); a.Origin != host.Lent {
		// The driver reuses freed memory only once all queued work has ended. A queue lends its scratch memory again at once.
		delete(c.pending, a.Memory())
	}
	if o == nil || !a.Origin.Counted() {
		return
	}
	if e.Dropped {
		// It stays in the count. This line is for a program that never closes its device.
		c.say("dropped "+o.line, fmt.Sprintf("%s: a buffer of %d bytes was left to the garbage collector", o.line, a.Size))
		return
	}
	o.buffers, o.bytes = o.buffers+change, o.bytes+int64(change)*a.Size
}

func (c *checker) origin(line string) *origin {
	for _, o := range c.origins {
		if o.line == line {
			return o
		}
	}
	c.origins = append(c.origins, &origin{line: line})
	return c.origins[len(c.origins)-1]
}

// unclosed lists the lines that made buffers which have not been closed. The caller holds the lock.
func (c *checker) unclosed() (text string) {
	for _, o := range c.origins {
		if o.buffers == 1 {
			text += fmt.Sprintf("kiln: %s: a buffer of %d bytes was never closed\n", o.line, o.bytes)
		} else if o.buffers > 1 {
			text += fmt.Sprintf("kiln: %s: %d buffers, of %d bytes in all, were never closed\n", o.line, o.buffers, o.bytes)
		}
	}
	return text
}
