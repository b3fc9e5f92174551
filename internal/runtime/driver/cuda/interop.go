package cuda

import (
	"fmt"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
)

// A device adds to the engine's what other CUDA code in the process needs.
type device struct {
	*engine.Device
	backend *backend
}

type queue struct{ *engine.Queue }

func (d device) NewQueue() (driver.Queue, error) {
	q, err := d.Device.NewQueue()
	if err != nil {
		return nil, err
	}
	return queue{q.(*engine.Queue)}, nil
}

func (q queue) After(other driver.Queue) error { return q.Queue.After(other.(queue).Queue) }

// Handle returns the queue's CUstream.
func (q queue) Handle() uintptr {
	s, _ := q.Share() // a failure is the device's, and the next call returns it
	return s.(*stream).handle
}

// Wrap returns memory that other code allocated, once the driver has said that it exists.
// A kernel that touched a wrong address would end all CUDA work in the process.
func (d device) Wrap(address uint64, size int64) (driver.Memory, error) {
	const ( // values of CUpointer_attribute and CUmemorytype
		memoryType, devicePointer, ordinal, rangeStart, rangeSize = 2, 3, 9, 11, 12
		deviceMemory                                              = 2
	)
	var values [rangeSize + 1]uint64
	for _, attribute := range []uintptr{memoryType, ordinal, rangeStart, rangeSize} {
		value, err := d.backend.create(cuPointerGetAttribute, attribute, uintptr(address))
		if err != nil {
			return nil, fmt.Errorf("address %#x is not in CUDA memory: %w", address, err)
		}
		values[attribute] = uint64(value)
	}
	if values[memoryType] == deviceMemory && int(values[ordinal]) != d.backend.card.ordinal {
		return nil, fmt.Errorf("address %#x is on CUDA device %d, not %d", address, values[ordinal], d.backend.card.ordinal)
	}
	// Memory of another context has no address in this one, and the host's may have a second.
	if seen, err := d.backend.create(cuPointerGetAttribute, devicePointer, uintptr(address)); err != nil || uint64(seen) != address {
		return nil, fmt.Errorf("kernels in the primary context cannot reach address %#x", address)
	}
	if room := values[rangeStart] + values[rangeSize] - address; uint64(size) > room {
		return nil, fmt.Errorf("the allocation at %#x has %d bytes, not %d", address, room, size)
	}
	return engine.Foreign(address, size), nil
}
