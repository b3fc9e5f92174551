package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

// A Device is a driver.Device on a Backend.
type Device struct {
	backend      Backend
	traits       Traits
	device, host pool
	zeros        Region // copied where a clear is not aligned

	// The service queue fills new memory. Other queues wait for its batch number ready.
	service *Queue
	ready   atomic.Uint64
	shared  atomic.Bool // other code uses the device's memory, and does not wait so
	lost    atomic.Pointer[error]

	graphLaunches atomic.Uint32

	mu            sync.Mutex
	queues        []*Queue            // all that were ever made: others may still refer to a closed one
	spare         []*Queue            // the closed ones
	programs      map[uint32]*program // by number
	loads         uint32
	unloaded      []uint32 // programs that a report may still name
	adopted       map[*func()]bool
	deferred      []deferral
	deferredBytes int64

	teardown sync.Mutex // keeps Abandon from streams that are being freed
	drained  bool

	sweeping sync.Mutex
	sweeper  *time.Timer // nil once the device is closed
}

// Open returns a device that owns the backend. It closes the backend if it fails.
func Open(backend Backend, traits Traits) (driver.Device, error) {
	d := &Device{backend: backend, traits: traits, adopted: map[*func()]bool{}, programs: map[uint32]*program{}}
	if traits.hasWatchdog() {
		d.backend = newPacedBackend(d)
		d.traits.Info.Loops = false // a loop on the device is one submission, however many rounds it takes
	}
	d.device = pool{backend: backend, place: OnDevice, blockSize: 64 << 20, maxBlock: traits.Info.MaxAllocation}
	d.host = pool{backend: backend, place: OnHost, blockSize: 16 << 20, maxBlock: traits.Info.MaxAllocation}
	var err error
	if d.service, err = d.addQueue(); err == nil {
		d.zeros, err = d.allocZeros(alignment)
	}
	if err != nil {
		d.destroy()
		return nil, err
	}
	d.sweeping.Lock()
	defer d.sweeping.Unlock()
	d.sweeper = time.AfterFunc(sweepPeriod, d.sweep)
	return d, nil
}

// Info implements driver.Device.
func (d *Device) Info() driver.Info { return d.traits.Info }

// Close implements driver.Device.
func (d *Device) Close() error {
	d.sweeping.Lock()
	d.sweeper.Stop()
	d.sweeper = nil
	d.sweeping.Unlock()

	var first error
	for _, q := range d.allQueues() {
		if err := q.Wait(context.Background()); first == nil {
			first = err
		}
	}
	d.destroy()
	if err := d.backend.Check(); err != nil {
		return errors.Join(first, err)
	}
	return first
}

func (d *Device) destroy() {
	for _, q := range d.allQueues() {
		q.lock()
		q.timer.Stop()
		q.open = load{} // leaves nothing to a timer that has already fired
		q.unlock()
	}
	d.backend.Drain()
	d.teardown.Lock()
	d.drained = true
	d.teardown.Unlock()
	for free := range d.adopted {
		(*free)()
	}
	all := func(*arena) bool { return true }
	d.device.release(all)
	d.host.release(all)
	d.backend.Close()
}

func (d *Device) allQueues() []*Queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queues
}

// failure returns the error that ended the device's life, if one has.
func (d *Device) failure() error {
	if err := d.lost.Load(); err != nil {
		return *err
	}
	return nil
}

// lose ends the device's life, because work that was accepted may never run.
func (d *Device) lose(cause error) error {
	err := cause
	if !errors.Is(cause, driver.ErrDeviceLost) {
		err = fmt.Errorf("%w: %v", driver.ErrDeviceLost, cause)
	}
	d.lost.CompareAndSwap(nil, &err)
	return d.failure()
}

// note returns an error of the backend, and remembers it if it is final.
func (d *Device) note(err error) error {
	if err != nil && errors.Is(err, driver.ErrDeviceLost) {
		return d.lose(err)
	}
	return err
}
