package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

const (
	// Blocks that stay empty for this long go back to the system.
	sweepPeriod = 2 * time.Second
	// Less than this is copied faster than it is imported.
	minImport = 1 << 20
)

type memory struct {
	region Region
	free   func()
}

func (m *memory) Address() uint64 { return m.region.Address() }

func (m *memory) Free() { m.free() }

func regionOf(s driver.Span) Region { return s.Memory.(*memory).region.slice(s.Offset, s.Size) }

// Alloc implements driver.Device.
func (d *Device) Alloc(size int64) (driver.Memory, error) { return d.own(d.allocZeros(size)) }

// Upload implements driver.Device.
func (d *Device) Upload(data []byte) (driver.Memory, error) { return d.own(d.allocData(data, 0)) }

// Borrow implements driver.Device.
func (d *Device) Borrow(data []byte) (driver.Memory, error) {
	if importer, ok := d.backend.(Importer); ok && len(data) >= minImport && d.failure() == nil {
		if r, ok := importer.Import(data); ok {
			free := d.adopt(func() { d.backend.Free(r.Block) })
			return &memory{r, func() { d.later(0, free) }}, nil
		}
	}
	return d.Upload(data)
}

// adopt returns a function that calls free. If nothing calls that, closing the device does.
func (d *Device) adopt(free func()) func() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.adopted[&free] = true
	return func() {
		d.mu.Lock()
		delete(d.adopted, &free)
		d.mu.Unlock()
		free()
	}
}

// Reserved implements driver.Device. It leaves out staging, which is the host's memory.
func (d *Device) Reserved() int64 {
	reserved, _ := d.device.usage()
	return reserved
}

func (d *Device) own(r Region, err error) (driver.Memory, error) {
	if err != nil {
		return nil, err
	}
	return &memory{r, func() { d.freeLater(&d.device, r) }}, nil
}

func (d *Device) allocZeros(size int64) (Region, error) {
	r, err := d.alloc(&d.device, size)
	if err != nil || size == 0 {
		return r, err
	}
	if r.mapped() {
		return r, inPieces(size, func(offset, size int64) error {
			clear(r.slice(offset, size).bytes())
			return nil
		})
	}
	return r, d.publish(r, d.service.clear(r.slice(0, footprint(size))), false)
}

// allocData returns a region that holds data, and then so many further bytes with any contents.
func (d *Device) allocData(data []byte, further int) (Region, error) {
	size := int64(len(data))
	r, err := d.alloc(&d.device, size+int64(further))
	if err != nil || len(data) == 0 {
		return r, err
	}
	if r.mapped() {
		copyInPieces(r.bytes()[:size], data)
		return r, nil
	}
	// Kernels that have nothing to do with a long upload should not wait for its end.
	return r, d.publish(r, d.service.write(r.slice(0, size), data), len(data) > maxPiece)
}

// publish makes a region that the service queue is filling ready for every queue.
// It frees the region if that, or the filling, failed.
func (d *Device) publish(r Region, err error, wait bool) error {
	if err == nil && (wait || d.shared.Load()) {
		err = d.service.finish(context.Background())
	} else if err == nil {
		raise(&d.ready, d.service.last.Load())
	}
	if err != nil {
		d.freeLater(&d.device, r)
	}
	return err
}

// slack is how much memory a device may hold that is freed but not yet reused.
func (d *Device) slack() int64 { return max(d.traits.Info.Memory/8, 256<<20) }

// alloc returns a region with any contents. The caller holds no queue's lock.
func (d *Device) alloc(p *pool, size int64) (Region, error) {
	if err := d.failure(); err != nil {
		return Region{}, err
	}
	if size > p.maxBlock {
		return Region{}, fmt.Errorf("%w: %d bytes are asked for, and the largest allocation on %s is %d",
			driver.ErrOutOfMemory, size, d.traits.Info.Model, p.maxBlock)
	}
	r, ok, err := d.reuse(p, size, math.MaxInt64)
	// Staging never waits here: queues bound it, with waits that a context can end.
	if !ok && err == nil && p.place == OnDevice {
		r, ok, err = d.reuse(p, size, d.slack())
	}
	if ok || err != nil {
		return r, err
	}
	if _, idle := p.usage(); idle > d.slack() {
		p.release((*arena).empty)
	}
	if r, err = p.grow(size); !errors.Is(err, driver.ErrOutOfMemory) {
		return r, d.note(err)
	}
	if r, ok, err = d.reuse(p, size, 0); ok || err != nil {
		return r, err
	}
	d.device.release((*arena).empty)
	d.host.release((*arena).empty)
	if r, err = p.grow(size); err != nil {
		return r, d.note(fmt.Errorf("allocating %d bytes: %w", size, err))
	}
	return r, nil
}

// reuse looks for room in a pool, after waiting until at most leave bytes are still to be freed.
func (d *Device) reuse(p *pool, size, leave int64) (Region, bool, error) {
	if err := d.collect(leave); err != nil {
		return Region{}, false, err
	}
	r, ok := p.take(size)
	return r, ok, nil
}

// A deferral frees something once the work that was queued before it has ended.
type deferral struct {
	after []mark
	bytes int64
	free  func()
}

type mark struct {
	queue *Queue
	batch uint64
}

func (d *Device) freeLater(p *pool, r Region) { d.later(footprint(r.Size), func() { p.put(r) }) }

func (d *Device) later(bytes int64, free func()) {
	var after []mark
	for _, q := range d.allQueues() {
		if q.shared.Load() {
			q.lock()
			q.add(load{commands: 1})
			q.unlock()
		}
		if last := q.last.Load(); last > q.done.Load() {
			after = append(after, mark{q, last})
		}
	}
	if len(after) == 0 {
		free()
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.deferred = append(d.deferred, deferral{after, bytes, free})
	d.deferredBytes += bytes
}

// collect frees what is no longer in use, and waits until at most leave bytes are still to be freed.
func (d *Device) collect(leave int64) error {
	for {
		d.mu.Lock()
		if len(d.deferred) == 0 {
			d.mu.Unlock()
			return nil
		}
		oldest, over := &d.deferred[0], d.deferredBytes > leave
		if len(oldest.after) == 0 {
			free := oldest.free
			d.deferredBytes -= oldest.bytes
			*oldest, d.deferred = deferral{}, d.deferred[1:]
			d.mu.Unlock()
			free()
			continue
		}
		m := oldest.after[0]
		if m.queue.done.Load() >= m.batch {
			oldest.after = oldest.after[1:]
			d.mu.Unlock()
			continue
		}
		d.mu.Unlock()
		done, err := m.queue.reached(m.batch)
		if err == nil && !done && over {
			if _, err = m.queue.lockAndFlush(context.Background()); err == nil {
				err = m.queue.await(context.Background(), m.batch)
			}
		}
		if err != nil || !done && !over {
			return err
		}
	}
}

// sweep gives unused blocks back, but only while the device is idle: freeing may wait for it.
func (d *Device) sweep() {
	d.sweeping.Lock()
	defer d.sweeping.Unlock()
	if d.sweeper == nil {
		return
	}
	defer d.sweeper.Reset(sweepPeriod)
	for _, q := range d.allQueues() {
		if done, _ := q.reached(q.last.Load()); !done {
			return
		}
	}
	if d.collect(math.MaxInt64) == nil {
		d.device.sweep()
		d.host.sweep()
	}
}
