package host

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

var (
	errNilDevice    = errors.New("the device is nil")
	errDeviceClosed = fmt.Errorf("the device is %w", driver.ErrClosed)
)

// failed names the operation in an error. A fault and a context's error pass as they are, since
// callers compare them.
func failed(op string, err error) error {
	if _, fault := err.(*abi.Fault); err == nil || fault || isContextError(err) {
		return err
	}
	return fmt.Errorf("kiln: %s: %w", op, err)
}

// A Device is one opening of a device.
type Device struct {
	Info  Info
	Queue *Queue // its own

	driver    driver.Device
	gate      gate
	recent    [64]atomic.Pointer[loaded] // some of programs, by their kernel's address
	observers atomic.Pointer[[]Observer] // nil if there are none
	ledger    marks.Ledger
	recorders recorders
	closed    chan struct{} // when everything has been freed
	abandoned chan struct{} // closed when Shutdown gives up
	abandon   sync.Once

	mu             sync.Mutex
	queues         map[driver.Queue]struct{} // which do not lead to their Queues, so that those can be collected
	unseen         error                     // the fault of a queue that was collected
	programs       map[*driver.Kernel]*loaded
	fused          map[string]fusedKernel
	limited        map[*driver.Kernel]*driver.Kernel
	images         map[*driver.Kernel]*imageCopy
	memory         MemoryStats
	nextCollection int64 // is when this many bytes are in use
}

// MemoryStats is described by its namesake in package kiln.
type MemoryStats struct {
	Buffers                      int
	InUse, Peak, Reserved, Total int64
}

func newDevice(info Info, opened driver.Device) (*Device, error) {
	d := &Device{Info: info, driver: opened, queues: map[driver.Queue]struct{}{}, programs: map[*driver.Kernel]*loaded{}}
	d.fused, d.limited = map[string]fusedKernel{}, map[*driver.Kernel]*driver.Kernel{}
	d.images = map[*driver.Kernel]*imageCopy{}
	d.gate.empty, d.closed, d.abandoned = make(chan struct{}), make(chan struct{}), make(chan struct{})
	var err error
	if d.Queue, err = d.newQueue(); err != nil {
		opened.Close()
		return nil, err
	}
	return d, nil
}

func (d *Device) enter() error {
	if !d.gate.acquire() {
		return errDeviceClosed
	}
	return nil
}

func (d *Device) leave() { d.gate.leave() }

// Err returns an error if d is nil or has been closed.
func (d *Device) Err() error {
	if d == nil {
		return errNilDevice
	}
	if d.gate.closed() {
		return errDeviceClosed
	}
	return nil
}

// NewQueue returns a further queue.
func (d *Device) NewQueue() (*Queue, error) {
	if d == nil {
		return nil, failed("new stream", errNilDevice)
	}
	q, err := d.newQueue()
	if err != nil {
		return nil, failed("new stream", err)
	}
	q.cleanup = runtime.AddCleanup(q, func(r remains) { go d.dropQueue(r) }, remains{q.driver, q.spares})
	return q, nil
}

func (d *Device) newQueue() (*Queue, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	opened, err := d.driver.NewQueue()
	if err != nil {
		return nil, err
	}
	q := &Queue{device: d, driver: opened, spares: new(spares), drained: make(chan struct{})}
	q.gate.empty = make(chan struct{})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queues[opened] = struct{}{}
	return q, nil
}

// Memory returns the device's figures.
func (d *Device) Memory() MemoryStats {
	if d.enter() != nil {
		return MemoryStats{Total: d.Info.Memory}
	}
	defer d.leave()
	d.mu.Lock()
	stats := d.memory
	d.mu.Unlock()
	stats.Reserved, stats.Total = d.driver.Reserved(), d.Info.Memory
	return stats
}

func (d *Device) count(buffers int, bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.memory.Buffers += buffers
	d.memory.InUse += bytes
	d.memory.Peak = max(d.memory.Peak, d.memory.InUse)
}
