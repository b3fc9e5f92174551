package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

var (
	errRecordingOver = fmt.Errorf("the queue that Record lent is %w", driver.ErrClosed)
	errNotRecordable = fmt.Errorf("waiting is %w while recording: a graph holds launches, writes, copies and clears", driver.ErrUnsupported)
	errNilGraph      = errors.New("the graph is nil")
	errGraphClosed   = fmt.Errorf("the graph is %w", driver.ErrClosed)
)

// A recording is the work that will become a graph.
type recording struct {
	mu          sync.Mutex
	steps       []*Event
	allocs      []*Allocation
	blocks      []*block      // of scratch memory, which outlive their buffers
	scratch     []marks.Range // that those buffers took up
	adopted     []*block      // from the graph that it replaces
	seen        map[*Allocation]bool
	misdirected bool         // work for it went to a running queue
	watchers    atomic.Int32 // calls of Watch on its queue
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

func (r *recording) length() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.steps)
}

// takeFrom removes the steps from the nth on, and returns them.
func (r *recording) takeFrom(n int) []*Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := slices.Clone(r.steps[n:])
	r.steps = r.steps[:n]
	return taken
}

func (r *recording) reach(a *Allocation) {
	if !r.seen[a] {
		r.seen[a] = true
		r.allocs = append(r.allocs, a)
	}
}

// addGraph adds some steps of g, and holds all that g does.
func (r *recording) addGraph(g *Graph, steps []*Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(g.blocks, func(b *block) bool { return slices.Contains(r.adopted, b) }) {
		return errors.New("the graph is being updated, and its scratch memory has gone to the new work")
	}
	r.steps = append(r.steps, steps...)
	r.scratch = append(r.scratch, g.scratch...)
	for _, a := range g.allocs {
		r.reach(a)
	}
	for _, b := range g.blocks {
		r.keep(b)
	}
	// The rest is g's scratch memory, which steps that come one by one may use although it is closed.
	for _, step := range g.steps {
		for _, u := range step.Uses {
			r.seen[u.Allocation] = true
		}
	}
	return nil
}

// A Graph is recorded work. Its steps keep its buffers from being collected, but not from being closed.
// It owns its scratch memory.
type Graph struct {
	lease
	device  *Device
	steps   []*Event
	stages  []*Stage
	allocs  []*Allocation
	blocks  []*block
	scratch []marks.Range

	whole *driverGraph
	legs  []leg // if it has loops, for when the host must steer them
	made  []*driverGraph
}

// A driverGraph is some stages as the driver has them. It is made when it is first needed.
type driverGraph struct {
	stages   []*Stage
	steps    []*Event
	commands []driver.Command

	mu   sync.Mutex
	made driver.Graph
}

func (g *Graph) newDriverGraph(stages []*Stage) *driverGraph {
	dg := &driverGraph{stages: stages, commands: commandsOf(stages)}
	for _, s := range stages {
		dg.steps = append(dg.steps, s.Steps...)
	}
	g.made = append(g.made, dg)
	return dg
}

func (dg *driverGraph) get(d *Device) (driver.Graph, error) {
	dg.mu.Lock()
	defer dg.mu.Unlock()
	if dg.made == nil {
		made, err := d.driver.NewGraph(dg.commands)
		if err != nil {
			return nil, err
		}
		dg.made = made
	}
	return dg.made, nil
}

// replay returns the first ticket that the commands take.
func (dg *driverGraph) replay(q *Queue) (marks.Ticket, error) {
	made, err := dg.get(q.device)
	if err != nil {
		return marks.Ticket{}, err
	}
	return q.driver.Replay(made)
}

// Record returns the graph of what work gives its queue. It may use the scratch memory of old, unless that is nil.
func (d *Device) Record(old *Graph, work func(*Queue) error) (*Graph, error) {
	if err := d.Err(); err != nil {
		return nil, failed("record", err)
	}
	q := &Queue{device: d, spares: new(spares), recording: &recording{seen: map[*Allocation]bool{}}}
	q.gate.empty = make(chan struct{})
	if old != nil {
		_ = old.with(func() { q.recording.adopted = q.spares.adopt(old.blocks) }) // if it has just been closed, there is nothing to use
	}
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
	g.stages = g.fuse()
	g.whole = g.newDriverGraph(g.stages)
	if slices.ContainsFunc(g.steps, func(step *Event) bool { return step.Op == OpLoop }) {
		if g.legs = g.legsOf(g.stages); !g.device.Info.Loops {
			return g.prepareLegs(g.legs)
		}
	}
	_, err = g.whole.get(g.device)
	return err
}

func (g *Graph) prepareLegs(legs []leg) error {
	for _, l := range legs {
		if _, err := l.graph.get(g.device); err != nil {
			return err
		}
		if err := g.prepareLegs(l.body); err != nil {
			return err
		}
	}
	return nil
}

// with calls work unless g is closed, and keeps it open meanwhile.
func (g *Graph) with(work func()) error {
	if g == nil {
		return errNilGraph
	}
	if err := g.device.enter(); err != nil {
		return err
	}
	defer g.device.leave()
	if !g.acquire() {
		return errGraphClosed
	}
	defer g.done()
	work()
	return nil
}

// Err returns why g cannot be updated, if it is nil or closed.
func (g *Graph) Err() error { return failed("update graph", g.with(func() {})) }

// Stages returns what g runs, or nil if it is nil or closed.
func (g *Graph) Stages() (stages []*Stage) {
	_ = g.with(func() { stages = g.stages })
	return stages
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

// A replay is what a launch of a graph holds until all of that has been queued.
type replay struct {
	queue  *Queue
	graph  *Graph // once it is acquired
	allocs []*Allocation
	blocks []*block
}

func (r replay) finish() {
	giveBack(r.blocks)
	letGo(r.allocs)
	if r.graph != nil {
		r.graph.done()
	}
	r.queue.leave()
}

func (q *Queue) replay(g *Graph) error {
	if err := q.enter(); err != nil {
		return err
	}
	r := replay{queue: q}
	ready, err := r.begin(g)
	if ready && g.legs != nil && (!q.device.Info.Loops || q.device.observed()) {
		q.steer(g, r)
		return nil
	}
	defer r.finish()
	switch {
	case !ready:
		return err
	case g.legs != nil:
		return q.runGraph(g.whole)
	}
	return q.replayStages(g.whole, nil)
}

// begin reports whether there is work to queue.
func (r *replay) begin(g *Graph) (bool, error) {
	q := r.queue
	switch {
	case g == nil:
		return false, errNilGraph
	case g.device != q.device:
		return false, errors.New("the graph belongs to another device")
	case !g.acquire():
		return false, errGraphClosed
	}
	r.graph = g
	if err := hold(g.allocs); err != nil {
		return false, err
	}
	if r.allocs = g.allocs; len(g.steps) == 0 {
		return false, nil
	}
	switch err := q.checkNotRecording(); {
	case err != nil:
		return false, err
	case q.tap != nil:
		return false, q.tap.replay(g)
	case q.recording != nil:
		return false, q.recording.addGraph(g, g.steps)
	}
	r.blocks = g.blocks
	err := q.takeScratchOf(g)
	return err == nil, err
}

// takeScratchOf readies g's scratch memory for a run on q. Even if it fails, giveBack must follow.
func (q *Queue) takeScratchOf(g *Graph) error {
	if err := q.takeOver(g.blocks); err != nil {
		return err
	}
	for _, scratch := range g.scratch {
		q.device.ledger.Overwrite(scratch) // what an earlier run left there means nothing
	}
	return nil
}

// replayStages queues some that hold no loop. Observers are told of stack, unless it is nil.
func (q *Queue) replayStages(dg *driverGraph, stack []uintptr) error {
	if q.device.observed() {
		return q.device.tell(&Event{Op: OpReplay, Queue: q, Stack: stack, Steps: dg.steps, Stages: dg.stages}, func() error { return q.runGraph(dg) })
	}
	return q.runGraph(dg)
}

func (q *Queue) runGraph(dg *driverGraph) error {
	first, err := dg.replay(q)
	if err == nil {
		q.device.markReplay(dg.steps, first)
	}
	return err
}

func (g *Graph) done() {
	if !g.release() {
		return
	}
	for _, dg := range g.made {
		if dg.made != nil {
			dg.made.Free()
		}
	}
	for _, b := range g.blocks {
		b.drop()
	}
	g.steps, g.stages, g.whole, g.legs, g.made = nil, nil, nil, nil, nil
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
