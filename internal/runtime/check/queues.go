package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/host"
)

// A clock says which work comes before what a queue is given next. Each queue numbers its own from 1.
type clock struct {
	given uint64
	done  uint64            // the program has waited for this much
	after map[*queue]uint64 // the other queues' work that After has put first
}

// A work is a launch or a transfer, as a report names it.
type work struct {
	op           host.Op
	kernel       string
	stack, graph []uintptr // of the call, and of the graph's launch if it was recorded
}

func workOf(e, replay *host.Event) work {
	w := work{op: e.Op, stack: e.Stack}
	if e.Kernel != nil {
		w.kernel = e.Kernel.Name
	}
	if replay != nil {
		w.graph = replay.Stack
	}
	return w
}

func (w work) place() string {
	if w.graph != nil {
		return line(w.stack) + ", in a graph launched at " + line(w.graph)
	}
	return line(w.stack)
}

// A use is the part of an allocation that some work on a queue may reach.
type use struct {
	work
	number         uint64 // on its queue
	lo, hi         int64
	writes, atomic bool
	parameter      string
}

func (u *use) String() string {
	what := "kernel " + u.kernel
	switch u.op {
	case host.OpWrite:
		what = "an upload"
	case host.OpRead:
		what = "a download"
	case host.OpCopy:
		what = "a copy"
	case host.OpClear:
		what = "a clear"
	}
	verb := "reads"
	if u.writes {
		verb = "writes"
	}
	text := fmt.Sprintf("%s: %s %s bytes %d to %d", u.place(), what, verb, u.lo, u.hi)
	if u.parameter != "" {
		text += " as " + u.parameter
	}
	return text
}

// usesByQueue holds the uses of one allocation that nobody has waited for, oldest first.
type usesByQueue map[*queue][]use

const (
	maxUses    = 1024 // that are remembered for one allocation and queue
	recentUses = 8    // among which a new use looks for one that it repeats
)

// use compares the memory that e reaches with what other queues may still be using.
func (c *checker) use(q *queue, e *host.Event, w work) {
	manners := c.manners(e)
	c.mu.Lock()
	defer c.mu.Unlock()
	q.given++
	for i, reached := range e.Uses {
		manner := abi.Plainly
		if manners != nil {
			manner = manners[i]
		}
		if manner == abi.Never {
			continue // such as a field of a struct that several kernels take
		}
		u := use{w, q.given, reached.Offset, reached.Offset + reached.Bytes, reached.Writes, manner == abi.Atomically, reached.Name}
		// Scratch buffers take turns with one piece of memory, so that is the key.
		memory := reached.Memory()
		for other, uses := range c.pending[memory] {
			if other != q && !other.Shared() && !q.Shared() {
				c.compare(q, &u, uses, max(other.done, q.after[other]), reached.Allocation)
			}
		}
		if e.Op == host.OpRead || reached.Origin == host.Borrowed {
			continue // nothing can race with these later
		}
		if c.pending[memory] == nil {
			c.pending[memory] = usesByQueue{}
		}
		c.pending[memory][q] = remember(c.pending[memory][q], u)
	}
}

// compare reports the latest of another queue's uses that races with u. Those up to known come before it.
func (c *checker) compare(q *queue, u *use, uses []use, known uint64, a *host.Allocation) {
	for i := len(uses) - 1; i >= 0 && uses[i].number > known; i-- {
		if past := &uses[i]; max(past.lo, u.lo) < min(past.hi, u.hi) && (past.writes || u.writes) && !(past.atomic && u.atomic) {
			lines := []string{"race between two queues, which use one buffer with no After or wait between them", past.String(), u.String()}
			if o, ok := c.open[a]; ok {
				lines = append(lines, o.line+": the buffer is made")
			}
			first, second := past.place(), u.place()
			c.report(q, min(first, second)+" "+max(first, second), lines...)
			return
		}
	}
}

func remember(uses []use, u use) []use {
	for i := max(len(uses)-recentUses, 0); i < len(uses); i++ {
		if past := &uses[i]; past.lo == u.lo && past.hi == u.hi && past.writes == u.writes && past.atomic == u.atomic {
			uses = slices.Delete(uses, i, i+1)
			break
		}
	}
	return append(uses[max(len(uses)+1-maxUses, 0):], u)
}

// now returns all the work that must end for q's to have ended.
func (c *checker) now(q *queue) map[*queue]uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := maps.Clone(q.after)
	all[q] = q.given
	return all
}

// order puts q's later work behind what other holds.
func (c *checker) order(q, other *queue) {
	before := c.now(other)
	c.mu.Lock()
	defer c.mu.Unlock()
	for earlier, number := range before {
		q.after[earlier] = max(q.after[earlier], number)
	}
	maps.DeleteFunc(q.after, func(earlier *queue, number uint64) bool { return number <= earlier.done })
}

// ended forgets work that the program has waited for. The caller holds the lock.
func (c *checker) ended(awaited map[*queue]uint64) {
	for q, number := range awaited {
		q.done = max(q.done, number)
	}
	for memory, byQueue := range c.pending {
		maps.DeleteFunc(byQueue, func(q *queue, uses []use) bool { return uses[len(uses)-1].number <= q.done })
		if len(byQueue) == 0 {
			delete(c.pending, memory)
		}
	}
}
