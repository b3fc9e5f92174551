package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

// A graph of this many steps runs for longer than a submission takes.
const manySteps = 16

// A graph is recorded anew for each queue that replays it, since launches name their queue's status.
type graph struct {
	device   *Device
	steps    []step
	launches []graphLaunch
	owned    []Region
	seals    bool // it may hold a group kernel that can fault

	mu         sync.Mutex
	recordings map[*Queue]Recording
	frees      []func() // of the recordings
}

type step func(*encoder, *Queue) error

// A graphLaunch is a launch in a graph, with the number that its header has in every replay. It is zero for a blank.
type graphLaunch struct {
	program *program
	header  uint32
}

// NewGraph implements driver.Device.
func (d *Device) NewGraph(commands []driver.Command) (driver.Graph, error) {
	g := &graph{device: d, recordings: map[*Queue]Recording{}}
	for _, command := range commands {
		if err := g.add(command); err != nil {
			g.Free()
			return nil, err
		}
	}
	if g.seals {
		g.steps = append(g.steps, func(e *encoder, q *Queue) error {
			return e.to.Copy(q.gate.slice(abi.GateSealed, 4), q.gate.slice(abi.GateOwner, 4))
		})
	}
	return g, nil
}

func (g *graph) add(c driver.Command) error {
	switch {
	case c.Launch != nil:
		return g.addLaunch(c.Launch, c.Beside)
	case c.Loop != nil:
		return g.addLoop(c.Loop)
	case c.Dst.Size == 0:
		g.launches = append(g.launches, make([]graphLaunch, c.Blanks)...)
		return nil
	}
	dst := regionOf(c.Dst)
	var src, spare Region
	var err error
	switch {
	case c.Clear:
		g.steps = append(g.steps, func(e *encoder, _ *Queue) error { return e.clear(dst) })
		return nil
	case c.Src == nil:
		src, err = g.own(g.device.allocData(c.Data, 0))
	default:
		src = regionOf(*c.Src)
		if size := spareSize(dst, src); size > 0 {
			spare, err = g.own(g.device.alloc(&g.device.device, size))
		}
	}
	g.steps = append(g.steps, func(e *encoder, _ *Queue) error { return e.copy(dst, src, spare) })
	return err
}

func (g *graph) addLoop(loop *driver.Loop) error {
	outer := g.steps
	g.steps = nil
	for _, command := range loop.Body {
		if err := g.add(command); err != nil {
			return err
		}
	}
	body, flag := g.steps, regionOf(loop.Flag)
	g.steps = append(outer, func(e *encoder, q *Queue) error {
		return e.to.(Looper).While(flag, q.gate, func(to Recorder) error { return g.encode(body, to, q) })
	})
	return nil
}

func (g *graph) encode(steps []step, to Recorder, q *Queue) error {
	e := &encoder{device: g.device, to: to}
	for _, step := range steps {
		if err := step(e, q); err != nil {
			return err
		}
	}
	return nil
}

func (g *graph) addLaunch(l *driver.Launch, beside bool) error {
	c := call{beside: beside}
	if err := c.prepare(l, true); err != nil {
		return err
	}
	p := c.program
	if p.Spills {
		spill, err := g.own(g.device.allocData(c.args, 0))
		if err != nil {
			return err
		}
		c.spill = spill.Address()
	}
	c.args = slices.Clone(c.args[:p.Inline])
	g.seals = g.seals || len(p.Sites) > 0 && p.Axes == abi.GroupAxes && p.Tile == [3]int{1, 1, 1}
	number := abi.GraphLaunches | g.device.graphLaunches.Add(1)
	g.launches = append(g.launches, graphLaunch{p, number})
	g.steps = append(g.steps, func(e *encoder, q *Queue) error { return e.launch(&c, q, number) })
	return nil
}

func (g *graph) own(r Region, err error) (Region, error) {
	if err == nil {
		g.owned = append(g.owned, r)
	}
	return r, err
}

func (g *graph) recordingFor(q *Queue) (Recording, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if recording, ok := g.recordings[q]; ok {
		return recording, nil
	}
	d := g.device
	recording, err := d.backend.Record(func(to Recorder) error { return g.encode(g.steps, to, q) })
	if err != nil {
		return nil, d.note(err)
	}
	g.recordings[q], g.frees = recording, append(g.frees, d.adopt(recording.Free))
	return recording, nil
}

// Replay implements driver.Queue.
func (q *Queue) Replay(replayed driver.Graph) (marks.Ticket, error) {
	g := replayed.(*graph)
	if err := q.device.failure(); err != nil {
		return marks.Ticket{}, err
	}
	if len(g.steps) == 0 {
		return q.replayBlanks(g)
	}
	recording, err := g.recordingFor(q)
	if err == nil {
		err = q.begin(context.Background())
	}
	if err != nil {
		return marks.Ticket{}, err
	}
	q.add(load{commands: min(len(g.steps), manySteps)})
	first := q.note(len(g.launches), nil, g)
	return first, q.end(q.stream.Replay(recording), len(g.steps) >= manySteps)
}

// replayBlanks is Replay for a graph that only takes tickets.
func (q *Queue) replayBlanks(g *graph) (marks.Ticket, error) {
	if err := q.begin(context.Background()); err != nil {
		return marks.Ticket{}, err
	}
	return q.note(len(g.launches), nil, g), q.end(nil, false)
}

func (g *graph) Free() {
	d := g.device
	for _, r := range g.owned {
		d.freeLater(&d.device, r)
	}
	for _, free := range g.frees {
		d.later(0, free)
	}
}
