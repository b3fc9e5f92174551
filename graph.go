package kiln

import (
	"runtime"

	"github.com/gokiln/kiln/internal/runtime/host"
)

// A Graph is recorded work, which costs less to replay than to queue again.
type Graph struct{ graph *host.Graph }

type recorder struct {
	queueRef
	device *Device
}

func (r *recorder) Device() *Device { return r.device }

// Record calls work with a queue that runs nothing, and returns what it was given as a graph.
// That may be launches, other graphs, [Write], [Copy] and [Clear], but nothing that waits.
// Arguments and written data are fixed when recorded. Buffers are read when the graph runs.
//
// If work's own goroutine gives such work to d or to one of its streams, that call and Record fail.
func Record(d *Device, work func(Queue) error) (*Graph, error) {
	g, err := d.inner().Record(func(q *host.Queue) error { return work(&recorder{host.RefTo(q), d}) })
	if err != nil {
		return nil, err
	}
	graph := &Graph{g}
	runtime.AddCleanup(graph, (*host.Graph).Close, g)
	return graph, nil
}

// Launch queues the graph's work on any queue of its device. Its buffers must still be open.
func (g *Graph) Launch(q Queue) error {
	return host.Through(q, func(q *host.Queue) error {
		if g == nil {
			return q.Replay(nil)
		}
		defer runtime.KeepAlive(g)
		return q.Replay(g.graph)
	})
}

// Close frees the graph, as the garbage collector would in the end. Closing twice is harmless,
// and so is closing a graph that is queued.
func (g *Graph) Close() error {
	if g != nil {
		g.graph.Close()
	}
	return nil
}
