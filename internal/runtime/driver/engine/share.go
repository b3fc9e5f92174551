package engine

import (
	"context"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

// Backend returns what the device was opened on.
func (d *Device) Backend() Backend {
	if paced, ok := d.backend.(*pacedBackend); ok {
		return paced.Backend
	}
	return d.backend
}

// Share prepares the device for other code that uses its memory:
// from now on an allocation is filled before it is returned.
func (d *Device) Share() error {
	if d.shared.Swap(true) && d.service.done.Load() >= d.ready.Load() {
		return nil
	}
	return d.service.finish(context.Background())
}

// Share returns the queue's stream, for other code to add work to.
// From now on the queue never takes itself to be idle without asking the device.
func (q *Queue) Share() (Stream, error) {
	q.shared.Store(true)
	return unwrapped(q.stream), q.device.Share()
}

// Foreign returns memory that other code owns, for a backend whose blocks need only an address.
func Foreign(address uint64, size int64) driver.Memory {
	block := &Block{Address: address &^ (alignment - 1)}
	return &memory{Region{block, int64(address % alignment), size}, func() {}}
}
