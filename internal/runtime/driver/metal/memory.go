//go:build darwin || (linux && (amd64 || arm64))

package metal

import (
	"fmt"
	"os"
	"slices"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// Values of MTLResourceOptions. Metal tracks the hazards of both, which keeps a stream's commands in order.
const (
	storageShared  = 0
	storagePrivate = 2 << 4
)

// A kernel is given buffers and offsets, and not addresses. So a block's address is made up:
// it is 1 + the buffer's number, above offsetBits.
const offsetBits = 42

// A buffer is the MTLBuffer of a block.
type buffer struct {
	handle   object
	size     int64
	borrowed []byte // keeps imported memory alive
}

func bufferOf(r engine.Region) uintptr { return uintptr(r.Block.Handles[0]) }

// locate returns the buffer and offset of an address. The caller holds b.mu.
func (b *backend) locate(address uint64) (handle, offset uintptr) {
	if address == 0 {
		return 0, 0
	}
	found, at := b.buffers[address>>offsetBits-1], int64(address&(1<<offsetBits-1))
	if at >= found.size { // as an empty slice may be, which Metal refuses
		at = 0
	}
	return uintptr(found.handle), uintptr(at)
}

func (b *backend) newBlock(made *buffer) *engine.Block {
	b.mu.Lock()
	defer b.mu.Unlock()
	number := slices.Index(b.buffers, nil)
	if number < 0 {
		number, b.buffers = len(b.buffers), append(b.buffers, nil)
	}
	b.buffers[number] = made
	return &engine.Block{Address: uint64(number+1) << offsetBits, Handles: [2]uint64{uint64(made.handle)}}
}

// reserve counts bytes against the device's memory, unless they pass it. Metal itself would go on, and swap.
func (b *backend) reserve(bytes int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.allocated+bytes > b.traits.Info.Memory {
		return false
	}
	b.allocated += bytes
	return true
}

// Alloc implements engine.Backend.
func (b *backend) Alloc(place engine.Place, size int64) (*engine.Block, error) {
	if !b.reserve(size) {
		return nil, fmt.Errorf("%w (Metal recommends at most %d bytes)", driver.ErrOutOfMemory, b.traits.Info.Memory)
	}
	defer b.pop(b.push())
	storage := uintptr(storageShared)
	if place == engine.OnDevice && !b.unified {
		storage = storagePrivate
	}
	handle, err := b.make(b.device, newBuffer, uintptr(size), storage)
	if err != nil {
		b.reserve(-size)
		return nil, fmt.Errorf("%w (%w)", driver.ErrOutOfMemory, err)
	}
	block := b.newBlock(&buffer{handle: handle, size: size})
	if storage == storageShared {
		block.Host = unsafe.Slice(native.Pointer[byte](b.send(handle, contents)), size)
	}
	return block, nil
}

// Import implements engine.Importer, by taking in the whole pages that hold the data.
func (b *backend) Import(data []byte) (engine.Region, bool) {
	const blockAlign = 256
	page, address := uintptr(os.Getpagesize()), native.Address(&data[0])
	offset := address % page
	size := (offset + uintptr(len(data)) + page - 1) / page * page
	if !b.unified || address%blockAlign != 0 || int64(size) > b.traits.Info.MaxAllocation {
		return engine.Region{}, false
	}
	defer b.pop(b.push())
	handle := b.object(b.device, newBufferWithBytesNoCopy, address-offset, size, storageShared, 0)
	if handle == 0 {
		return engine.Region{}, false
	}
	block := b.newBlock(&buffer{handle, int64(size), data})
	return engine.Region{Block: block, Offset: int64(offset), Size: int64(len(data))}, true
}

// Free implements engine.Backend.
func (b *backend) Free(block *engine.Block) {
	defer b.pop(b.push())
	b.release(object(block.Handles[0]))
	b.mu.Lock()
	defer b.mu.Unlock()
	freed := &b.buffers[block.Address>>offsetBits-1]
	if (*freed).borrowed == nil {
		b.allocated -= (*freed).size
	}
	*freed = nil
}
