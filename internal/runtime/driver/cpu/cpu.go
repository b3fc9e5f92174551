// Package cpu is the device that needs nothing installed. It runs kernels on all cores: as
// vector code, or as the Go functions that they are.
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

// The driver's devices.
const (
	Compiled = 0 // runs machine code where it can, and is otherwise like the other
	Go       = 1 // calls the user's own functions
)

// Driver has both.
var Driver driver.Driver = cpuDriver{}

type cpuDriver struct{}

func (cpuDriver) Devices() ([]driver.Info, error) {
	return []driver.Info{newDevice(Compiled).Info(), newDevice(Go).Info()}, nil
}

func (cpuDriver) Open(index int) (driver.Device, error) {
	if _, err := cputhread.DefaultLanes(); err != nil {
		return nil, err
	}
	d := newDevice(index)
	d.crew.Gather() // threads start slowly beside a running launch
	return d, nil
}

func newDevice(index int) *device {
	d := &device{queues: map[*queue]struct{}{}, abandoned: make(chan struct{})}
	d.lanes, _ = cputhread.DefaultLanes() // Open reports a bad setting
	if index == Compiled {
		d.set, d.whyGo = instructionSet()
	}
	return d
}

func (d *device) Info() driver.Info {
	code, version := cmp.Or(setNames[d.set], "Go code"), runtime.Version()
	if d.whyGo != nil {
		version += ", with no vector code: " + d.whyGo.Error()
	}
	return driver.Info{
		Model:   fmt.Sprintf("%s/%s, %d cores, %s", runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), code),
		Version: version,
		Memory:  totalMemory(),
		Features: append([]string{
			abi.FeatureInt8, abi.FeatureInt16, abi.FeatureInt64, abi.FeatureFloat16, abi.FeatureFloat64,
			abi.FeatureBFloat16, abi.FeatureFloat8, abi.FeatureAtomic64, abi.FeatureSubgroups,
		}, setFeatures[d.set]...),
		Lanes:           d.lanes,
		Processors:      runtime.GOMAXPROCS(0),
		MaxGroupThreads: maxGroupThreads,
		MaxGroupSize:    [3]int{1024, 1024, 1024},
		MaxSharedBytes:  math.MaxInt32,
		MaxAllocation:   totalMemory(),
	}
}

var (
	setNames    = map[abi.InstructionSet]string{abi.AVX2: "AVX2", abi.AVX512: "AVX-512", abi.Neon: "Neon"}
	setFeatures = map[abi.InstructionSet][]string{abi.AVX2: {string(abi.AVX2)}, abi.AVX512: {string(abi.AVX512)}, abi.Neon: {string(abi.Neon)}}
)

type device struct {
	set     abi.InstructionSet // empty if it runs Go code
	whyGo   error              // if it was meant not to
	lanes   int
	crew    cputhread.Crew
	reserve reserve

	reserved  atomic.Int64
	abandoned chan struct{} // closed by Abandon

	mu     sync.Mutex
	queues map[*queue]struct{}
}

func (d *device) Reserved() int64 { return d.reserved.Load() }

const maxGroupThreads = 1024

// Load leaves a kernel that cannot be compiled to run as Go code.
func (d *device) Load(k *driver.Kernel) (driver.Program, error) {
	defer d.crew.Gather() // a launch mostly follows
	p := &program{kernel: k, crew: &d.crew}
	if d.set != "" && k.Compile != nil {
		d.warmUp()
		p.vector, p.notCompiled = d.compile(k)
	}
	if p.vector != nil {
		if size := p.vector.usual.Group; size[0]*size[1]*size[2] > maxGroupThreads {
			return nil, fmt.Errorf("%w: a group of %d threads is past the device's limit of %d", driver.ErrUnsupported, size[0]*size[1]*size[2], maxGroupThreads)
		}
	}
	return p, nil
}

// NeedsGo reports whether a launch of p must bring the kernel as Go code.
func NeedsGo(p driver.Program) bool {
	own, ok := p.(*program)
	return ok && own.vector == nil
}

// WhyGo returns the compiler's error if p is the CPU's, and could not be made machine code.
func WhyGo(p driver.Program) error {
	if own, ok := p.(*program); ok {
		return own.notCompiled
	}
	return nil
}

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
		if p := q.current(); p != nil {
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
	d.crew.Dismiss()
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
			var err error
			if g[i], err = launchTask(c.Launch); err != nil {
				return nil, err
			}
		case c.Blanks > 0:
			g[i].blanks = uint64(c.Blanks)
		case c.Dst.Size == 0:
		case c.Src != nil:
			g[i] = d.copyTask(bytesOf(c.Dst), bytesOf(*c.Src))
		case c.Clear:
			g[i] = d.clearTask(bytesOf(c.Dst))
		default:
			g[i] = d.copyTask(bytesOf(c.Dst), slices.Clone(c.Data))
		}
	}
	return g, nil
}
