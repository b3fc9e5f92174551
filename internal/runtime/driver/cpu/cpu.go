// Package cpu is the device that needs nothing installed. It runs kernels as the Go functions
// that they are, on all cores.
package cpu

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

// Driver has one device.
var Driver driver.Driver = cpuDriver{}

type cpuDriver struct{}

func (cpuDriver) Devices() ([]driver.Info, error) { return []driver.Info{info()}, nil }

func (cpuDriver) Open(int) (driver.Device, error) {
	return &device{queues: map[*queue]struct{}{}, abandoned: make(chan struct{})}, nil
}

func info() driver.Info {
	return driver.Info{
		Model:   fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0)),
		Version: runtime.Version(),
		Memory:  totalMemory(),
		Features: []string{
			abi.FeatureInt8, abi.FeatureInt16, abi.FeatureInt64, abi.FeatureFloat16, abi.FeatureFloat64,
			abi.FeatureBFloat16, abi.FeatureFloat8, abi.FeatureAtomic64, abi.FeatureSubgroups,
		},
		Lanes:           cputhread.DefaultLanes(),
		MaxGroupThreads: 1024,
		MaxGroupSize:    [3]int{1024, 1024, 1024},
		MaxSharedBytes:  math.MaxInt32,
		MaxAllocation:   totalMemory(),
	}
}

type device struct {
	reserved  atomic.Int64
	abandoned chan struct{} // closed by Abandon

	mu     sync.Mutex
	queues map[*queue]struct{}
}

func (d *device) Info() driver.Info { return info() }

func (d *device) Reserved() int64 { return d.reserved.Load() }

func (d *device) Load(k *driver.Kernel) (driver.Program, error) { return &program{kernel: k}, nil }

func (d *device) NewQueue() (driver.Queue, error) {
	q := &queue{device: d, epoch: new(marks.Epoch)}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queues[q] = struct{}{}
	return q, nil
}

func (d *device) allQueues() []*queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.queues))
}

func (d *device) isAbandoned() bool {
	select {
	case <-d.abandoned:
		return true
	default:
		return false
	}
}

func (d *device) Abandon() (running []*driver.Kernel) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for q := range d.queues {
		if p := q.running.Load(); p != nil {
			running = append(running, p.kernel)
		}
	}
	if !d.isAbandoned() {
		close(d.abandoned)
	}
	return running
}

func (d *device) Close() (err error) {
	for _, q := range d.allQueues() {
		err = cmp.Or(err, q.Close())
	}
	return err
}

// A graph is its tasks. The garbage collector frees it.
type graph []task

func (graph) Free() {}

func (d *device) NewGraph(commands []driver.Command) (driver.Graph, error) {
	g := make(graph, len(commands))
	for i, c := range commands {
		switch {
		case c.Launch != nil:
			g[i] = launchTask(c.Launch)
		case c.Src != nil:
			g[i] = copyTask(bytesOf(c.Dst), bytesOf(*c.Src))
		case c.Clear:
			g[i] = clearTask(bytesOf(c.Dst))
		default:
			g[i] = copyTask(bytesOf(c.Dst), slices.Clone(c.Data))
		}
	}
	return g, nil
}
