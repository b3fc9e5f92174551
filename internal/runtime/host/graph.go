package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

var (
	errRecordingOver = fmt.Errorf("the queue that Record lent is %w", driver.ErrClosed)
	errNotRecordable = fmt.Errorf("waiting is %w while recording: a graph holds launches, writes, copies and clears", driver.ErrUnsupported)
	errGraphClosed   = fmt.Errorf("the graph is %w", driver.ErrClosed)
)

// A recording is the work that will become a graph.
type recording struct {
	mu          sync.Mutex
	steps       []*Event
	allocs      []*Allocation
	blocks      []*block      // of scratch memory, which outlive their buffers
	scratch     []marks.Range // that those buffers took up
	seen        map[*Allocation]bool
	misdirected bool // work for it went to a running queue
}

// add copies what the caller of e may reuse.
func (r *recording) add(e *Event) {
	e.Launch = cloneLaunch(e.Launch)
	e.Data = slices.Clone(e.Data)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.steps = append(r.steps, e)
	for _, u := range e.Uses {
		if u.lender != nil && u.lender.recording == r {
			r.keep(u.block)
			if !r.seen[u.Allocation] {
				r.seen[u.Allocation] = true
				r.scratch = append(r.scratch, marks.Range{Set: &u.marks, Hi: u.Size})
			}
		} else {
			r.reach(u.Allocation)
		}
	}
}

func (r *recording) reach(a *Allocation) {
	if !r.seen[a] {
		r.seen[a] = true
		r.allocs = append(r.allocs, a)
	}
}

func (r *recording) addGraph(g *Graph) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.steps = append(r.steps, g.steps...)
	r.scratch = append(r.scratch, g.scratch...)
	for _, a := range g.allocs {
		r.reach(a)
	}
	for _, b := range g.blocks {
		r.keep(b)
	}
}

// A Graph is recorded work. Its steps keep its buffers from being collected, but not from being closed.
// It owns its scratch memory.
type Graph struct {
	lease
	device  *Device
	driver  driver.Graph // nil if there are no steps
	steps   []*Event
	allocs  []*Allocation
	blocks  []*block
	scratch []marks.Range
}

// Record returns the graph of what work gives its queue.
func (d *Device) Record(work func(*Queue) error) (*Graph, error) {
	if err := d.Err(); err != nil {
		return nil, failed("record", err)
	}
	q := &Queue{device: d, spares: new(spares), recording: &recording{seen: map[*Allocation]bool{}}}
	q.gate.empty = make(chan struct{})
	err := d.recorders.record(q, work)
	q.gate.shut()
	if d.enter() == nil {
		q.spares.close()
		d.leave()
	}
	g := &Graph{device: d, steps: q.recording.steps, allocs: q.recording.allocs, blocks: q.recording.blocks, scratch: q.recording.scratch}
	if err == nil && q.recording.misdirected {
		err = failed("record", errWrongQueue)
	}
	// Scratch buffers lead back to the recording, which must not keep their owners from the collector.
	q.recording.steps = nil
	slices.SortFunc(g.blocks, func(a, b *block) int { return cmp.Compare(a.number, b.number) })
	if err == nil {
		err = failed("record", g.prepare())
	}
	if err != nil {
		g.driver = nil
		g.Close()
		return nil, err
	}
	return g, nil
}

func (g *Graph) prepare() error {
	err := g.device.enter()
	if err != nil {
		return err
	}
	defer g.device.leave()
	if err := hold(g.allocs); err != nil || len(g.steps) == 0 {
		return err
	}
	defer letGo(g.allocs)
	commands := make([]driver.Command, len(g.steps))
	for i, step := range g.steps {
		commands[i] = step.Command
	}
	g.driver, err = g.device.driver.NewGraph(commands)
	return err
}

func hold(allocs []*Allocation) error {
	for i, a := range allocs {
		if !a.acquire() {
			letGo(allocs[:i])
			return fmt.Errorf("a buffer that the graph uses is %w", driver.ErrClosed)
		}
	}
	return nil
}

func letGo(allocs []*Allocation) {
	for _, a := range allocs {
		a.done()
	}
}

// Replay queues the work of g.
func (q *Queue) Replay(g *Graph) error { return failed("launch graph", q.replay(g)) }

func (q *Queue) replay(g *Graph) error {
	if err := q.enter(); err != nil {
		return err
	}
	defer q.leave()
	if g == nil {
		return errors.New("the graph is nil")
	}
	if g.device != q.device {
		return errors.New("the graph belongs to another device")
	}
	if !g.acquire() {
		return errGraphClosed
	}
	defer g.done()
	if err := hold(g.allocs); err != nil || g.driver == nil {
		return err
	}
	defer letGo(g.allocs)
	if q.recording != nil {
		q.recording.addGraph(g)
		return nil
	}
	if err := q.checkNotRecording(); err != nil {
		return err
	}
	defer giveBack(g.blocks)
	if err := q.takeOver(g.blocks); err != nil {
		return err
	}
	for _, r := range g.scratch {
		q.device.ledger.Overwrite(r) // what an earlier run left there means nothing
	}
	if q.device.observed() {
		return q.device.tell(&Event{Op: OpReplay, Queue: q, Steps: g.steps}, func() error { return q.runGraph(g) })
	}
	return q.runGraph(g)
}

func (q *Queue) runGraph(g *Graph) error {
	first, err := q.driver.Replay(g.driver)
	if err == nil {
		q.device.markReplay(g, first)
	}
	return err
}

func (g *Graph) done() {
	if !g.release() {
		return
	}
	if g.driver != nil {
		g.driver.Free()
	}
	for _, b := range g.blocks {
		b.drop()
	}
	g.steps = nil
}

// Close frees the graph once its queued replays have run.
func (g *Graph) Close() {
	if g.device.enter() != nil {
		return
	}
	defer g.device.leave()
	if g.close() {
		g.done()
	}
}
