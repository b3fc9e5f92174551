// Package check is KILN_CHECK: it watches a device for threads that race, queues that race, and
// buffers that are never closed.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/host"
)

// maxEffort keeps budgets far from overflow.
const maxEffort = 1 << 20

// Watch checks d from now on, if KILN_CHECK asks for that.
func Watch(d *host.Device) error {
	setting := os.Getenv("KILN_CHECK")
	effort, err := strconv.ParseUint(cmp.Or(setting, "0"), 10, 64)
	if err != nil || effort > maxEffort {
		return fmt.Errorf("kiln: KILN_CHECK is %q: it must be 1 to check, a number up to %d to check that many times as much, or 0", setting, maxEffort)
	}
	if effort > 0 {
		d.Observe(&checker{
			effort: int64(effort), lanes: max(d.Info.Lanes, 1),
			queues: map[*host.Queue]*queue{}, kernels: map[*driver.Kernel]*kernel{},
			pending: map[driver.Memory]usesByQueue{}, open: map[*host.Allocation]*origin{}, said: map[string]bool{},
		})
	}
	return nil
}

// A checker watches one device.
type checker struct {
	effort int64
	lanes  int

	mu      sync.Mutex
	queues  map[*host.Queue]*queue
	kernels map[*driver.Kernel]*kernel
	pending map[driver.Memory]usesByQueue
	open    map[*host.Allocation]*origin
	origins []*origin
	said    map[string]bool // the findings that have been printed
}

// A queue is what the checker knows of one. The checker's lock guards all but turn.
type queue struct {
	*host.Queue
	clock
	turn sync.Mutex // keeps other work from coming between a rehearsal and its launch
	race error      // the first since the last wait
}

func (c *checker) queue(of *host.Queue) *queue {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queues[of] == nil {
		c.queues[of] = &queue{Queue: of, clock: clock{after: map[*queue]uint64{}}}
	}
	return c.queues[of]
}

// Observe implements host.Observer.
func (c *checker) Observe(e *host.Event, do func() error) error {
	switch e.Op {
	case host.OpAlloc, host.OpFree:
		c.account(e)
	case host.OpUnload:
		c.forget(e.Kernel)
	case host.OpCloseDevice:
		return c.closeDevice(do)
	case host.OpAfter:
		c.order(c.queue(e.Queue), c.queue(e.Other))
	case host.OpRead, host.OpWait, host.OpCloseQueue:
		return c.wait(c.queue(e.Queue), e, do)
	case host.OpLaunch, host.OpWrite, host.OpCopy, host.OpClear:
		if !e.Queue.Recording() {
			return c.submit(c.queue(e.Queue), []*host.Event{e}, nil, do)
		}
	case host.OpReplay:
		return c.submit(c.queue(e.Queue), e.Steps, e, do)
	}
	return do()
}

// submit checks and queues one step, or those of a graph's replay. A graph is taken apart only if
// a rehearsal needs what earlier steps write.
func (c *checker) submit(q *queue, steps []*host.Event, replay *host.Event, do func() error) error {
	q.turn.Lock()
	defer q.turn.Unlock()
	queued := 0
	catchUp := func(to int) (err error) {
		for ; queued < to && err == nil; queued++ {
			err = q.RunStep(steps[queued])
		}
		return err
	}
	fetch := func(before int, dst []byte, from driver.Span) error {
		if err := catchUp(before); err != nil {
			return err
		}
		if err := q.Driver().Peek(context.Background(), dst, from); err != nil {
			return err
		}
		if fault := q.Driver().Epoch().Fault(); fault != nil {
			return fault // the launch will be skipped
		}
		return nil
	}
	for i, step := range steps {
		w := workOf(step, replay)
		c.use(q, step, w)
		if step.Op != host.OpLaunch || q.Driver().Epoch().Fault() != nil {
			continue
		}
		if err := c.rehearse(q, step, w, func(dst []byte, from driver.Span) error { return fetch(i, dst, from) }); err != nil && !isFault(err) {
			return err
		}
	}
	if queued == 0 {
		return do()
	}
	return catchUp(len(steps))
}

func isFault(err error) bool {
	_, ok := err.(*abi.Fault)
	return ok
}

func (c *checker) wait(q *queue, e *host.Event, do func() error) error {
	c.use(q, e, workOf(e, nil))
	awaited := c.now(q)
	err := do()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil || isFault(err) {
		c.ended(awaited)
	}
	if e.Op == host.OpCloseQueue {
		delete(c.queues, q.Queue)
	}
	if err == nil {
		err, q.race = q.race, nil
	}
	return err
}

func (c *checker) closeDevice(do func() error) error {
	err := do()
	c.mu.Lock()
	defer c.mu.Unlock()
	complain(c.unclosed())
	for _, q := range c.queues {
		err = cmp.Or(err, q.race)
	}
	return err
}

// report fails q's next wait, and prints a race unless one with the same key has been printed.
// The caller holds the lock.
func (c *checker) report(q *queue, key string, lines ...string) {
	text := strings.Join(lines, "\n\t")
	if q.race == nil {
		q.race = errors.New(text)
	}
	c.say(key, text)
}

// say prints a finding once. The caller holds the lock.
func (c *checker) say(key, text string) {
	if !c.said[key] {
		c.said[key] = true
		complain("kiln: " + text + "\n")
	}
}

func complain(text string) {
	_, _ = os.Stderr.WriteString(text) // there is nowhere else to complain
}

// line returns the program's own line in a stack.
func line(stack []uintptr) string {
	if f := host.OwnFrame(host.UserFrames(stack)); f != nil {
		return f.File + ":" + strconv.Itoa(f.Line)
	}
	return "an unknown line"
}
