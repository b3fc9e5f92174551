package kiln

import (
	"runtime"
	"sync"

	"github.com/gokiln/kiln/internal/runtime/host"
)

// A Graph is recorded work, which costs less to replay than to queue again.
type Graph struct {
	device  *Device
	current *currentGraph
}

// A currentGraph is a graph's latest recording.
type currentGraph struct {
	mu    sync.RWMutex
	graph *host.Graph
}

func (c *currentGraph) close() {
	c.mu.RLock()
	defer c.mu.RUnlock()
	c.graph.Close()
}

// A lentQueue is one that a call makes of another, or of a recording.
type lentQueue struct {
	queueRef
	device *Device
}

func (q *lentQueue) Device() *Device { return q.device }

// Record calls work with a queue that runs nothing, and returns what it was given as a graph.
// That may be launches, other graphs, [While], [Write], [Copy] and [Clear], but nothing that waits.
// Arguments and written data are fixed until [Graph.Update]. Buffers are read when the graph runs.
//
// Neighbouring kernels are fused into one where that changes no result, and [Graph.Plan] says which.
// A value that passes between them in [Scratch] memory, which work has closed, is never stored.
//
// If work's own goroutine gives such work to d or to one of its streams, that call and Record fail.
func Record(d *Device, work func(Queue) error) (*Graph, error) {
	g, err := record(d, nil, work)
	if err != nil {
		return nil, err
	}
	graph := &Graph{d, &currentGraph{graph: g}}
	runtime.AddCleanup(graph, (*currentGraph).close, graph.current)
	return graph, nil
}

func record(d *Device, old *host.Graph, work func(Queue) error) (*host.Graph, error) {
	return d.inner().Record(old, func(q *host.Queue) error { return work(&lentQueue{host.RefTo(q), d}) })
}

// recording returns nil for a nil graph.
func (g *Graph) recording() *host.Graph {
	if g == nil || g.current == nil {
		return nil
	}
	g.current.mu.RLock()
	defer g.current.mu.RUnlock()
	return g.current.graph
}

// Launch queues the graph's work on any queue of its device. Its buffers must still be open.
func (g *Graph) Launch(q Queue) error {
	return host.Give(q, func(q *host.Queue) error {
		if g == nil || g.current == nil {
			return q.Replay(nil)
		}
		defer runtime.KeepAlive(g)
		g.current.mu.RLock()
		defer g.current.mu.RUnlock()
		return q.Replay(g.current.graph)
	})
}

// Update records work in place of what g holds, for the launches of g from now on. Any argument may
// change: values, extents and buffers. It does not wait for the device, and keeps g's scratch memory and
// fused kernels. After an error, g is as it was.
//
// It takes the host longer than launching the steps would. A value that changes at every launch of a
// short graph is better kept in a buffer, and given to [Write].
func (g *Graph) Update(work func(Queue) error) error {
	old := g.recording()
	if err := old.Err(); err != nil {
		return err
	}
	latest, err := record(g.device, old, work)
	if err != nil {
		return err
	}
	c := g.current
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.graph.Err(); err != nil {
		latest.Close()
		return err
	}
	c.graph.Close()
	c.graph = latest
	return nil
}

// Close frees the graph, as the garbage collector would in the end. Closing twice is harmless,
// and so is closing a graph that is queued.
func (g *Graph) Close() error {
	if g != nil && g.current != nil {
		g.current.close()
	}
	return nil
}
