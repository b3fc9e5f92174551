package vulkan

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

const (
	blockAlign    = 256
	hostMemory    = vk.MemoryPropertyHostVisibleBit | vk.MemoryPropertyHostCoherentBit
	cachedMemory  = hostMemory | vk.MemoryPropertyHostCachedBit
	unifiedMemory = cachedMemory | vk.MemoryPropertyDeviceLocalBit
)

// A block is one allocation with one buffer over all of it.
const (
	bufferHandle = iota
	memoryHandle
)

func bufferOf(r engine.Region) vk.Buffer { return vk.Buffer(r.Block.Handles[bufferHandle]) }

// memoryTypes returns those of the allowed types that have the flags, in the driver's order of preference.
func (a *adapter) memoryTypes(allowed uint32, flags vk.MemoryPropertyFlags) (types []uint32) {
	for i, t := range a.memory.MemoryTypes[:a.memory.MemoryTypeCount] {
		if allowed&(1<<i) != 0 && t.PropertyFlags&flags == flags && t.PropertyFlags&^unifiedMemory == 0 {
			types = append(types, uint32(i))
		}
	}
	return types
}

// A request describes a block.
type request struct {
	size     int64
	flags    []vk.MemoryPropertyFlags // the first that some type has
	allowed  uint32                   // a bit for each type
	imported uintptr                  // not a pointer: a page may start outside any Go object
}

// Alloc implements engine.Backend.
func (b *backend) Alloc(place engine.Place, size int64) (*engine.Block, error) {
	r := request{size: size, allowed: ^uint32(0), flags: []vk.MemoryPropertyFlags{vk.MemoryPropertyDeviceLocalBit}}
	if place == engine.OnHost {
		r.flags = []vk.MemoryPropertyFlags{cachedMemory, hostMemory}
	} else if b.unified {
		r.flags = []vk.MemoryPropertyFlags{unifiedMemory}
	}
	block, err := b.newBlock(r)
	if err != nil || place == engine.OnDevice && !b.unified {
		return block, err
	}
	var host unsafe.Pointer
	if err := b.MapMemory(b.device, vk.DeviceMemory(block.Handles[memoryHandle]), 0, uint64(size), 0, &host); err != nil {
		b.Free(block)
		return nil, err
	}
	block.Host = unsafe.Slice((*byte)(host), size)
	return block, nil
}

func (b *backend) newBlock(r request) (*engine.Block, error) {
	info := vk.New(&vk.BufferCreateInfo{
		Size: uint64(r.size),
		Usage: vk.BufferUsageTransferSrcBit | vk.BufferUsageTransferDstBit |
			vk.BufferUsageStorageBufferBit | vk.BufferUsageShaderDeviceAddressBit,
	})
	if r.imported != 0 {
		vk.Chain(&info.Next, &vk.ExternalMemoryBufferCreateInfo{HandleTypes: vk.ExternalMemoryHandleTypeHostAllocationBitEXT})
	}
	buffer, err := create(b.device, b.CreateBuffer, info)
	if err != nil {
		return nil, err
	}
	memory, err := b.memoryFor(buffer, r)
	block := &engine.Block{Handles: [2]uint64{bufferHandle: uint64(buffer), memoryHandle: uint64(memory)}}
	if err == nil {
		err = b.BindBufferMemory(b.device, buffer, memory, 0)
	}
	if err == nil {
		// Vulkan promises only the buffer's own alignment, though allocations start on pages in practice.
		if block.Address = b.GetBufferDeviceAddress(b.device, vk.New(&vk.BufferDeviceAddressInfo{Buffer: buffer})); block.Address%blockAlign != 0 {
			err = fmt.Errorf("the Vulkan driver gave memory that is not aligned to %d bytes", blockAlign)
		}
	}
	if err != nil {
		b.Free(block)
		return nil, err
	}
	return block, nil
}

func (b *backend) memoryFor(buffer vk.Buffer, r request) (vk.DeviceMemory, error) {
	var needs vk.MemoryRequirements
	b.GetBufferMemoryRequirements(b.device, buffer, &needs)
	var types []uint32
	for _, flags := range r.flags {
		types = append(types, b.adapter.memoryTypes(needs.MemoryTypeBits&r.allowed, flags)...)
	}
	if len(types) == 0 || r.imported != 0 && needs.Size > uint64(r.size) {
		return 0, errors.New("the device has no suitable type of memory")
	}
	memory := &b.adapter.memory
	if needs.Size > memory.MemoryHeaps[memory.MemoryTypes[types[0]].HeapIndex].Size {
		return 0, fmt.Errorf("%w (the heap is smaller)", driver.ErrOutOfMemory)
	}
	info := vk.New(&vk.MemoryAllocateInfo{AllocationSize: max(needs.Size, uint64(r.size)), MemoryTypeIndex: types[0]})
	vk.Chain(&info.Next, &vk.MemoryAllocateFlagsInfo{Flags: vk.MemoryAllocateDeviceAddressBit})
	if r.imported != 0 {
		vk.Chain(&info.Next, &vk.ImportMemoryHostPointerInfoEXT{HandleType: vk.ExternalMemoryHandleTypeHostAllocationBitEXT, HostPointer: r.imported})
	}
	// The limit may be as low as 4096. An import can be a copy instead, so it leaves half to the pools.
	limit := int64(b.adapter.properties.Limits.MaxMemoryAllocationCount)
	if r.imported != 0 {
		limit /= 2
	}
	if b.allocations.Add(1) > limit {
		b.allocations.Add(-1)
		return 0, fmt.Errorf("%w (the device allows %d allocations)", driver.ErrOutOfMemory, limit)
	}
	allocated, err := create(b.device, b.AllocateMemory, info)
	if err != nil {
		b.allocations.Add(-1)
	}
	return allocated, err
}

// Import implements engine.Importer, by taking in the whole pages that hold the data.
func (b *backend) Import(data []byte) (engine.Region, bool) {
	page, address := uintptr(os.Getpagesize()), native.Address(&data[0])
	if align := b.adapter.properties.importAlign; !b.unified || align == 0 || align > uint64(page) || address%blockAlign != 0 {
		return engine.Region{}, false
	}
	offset := address % page
	r := request{
		size:     int64((offset + uintptr(len(data)) + page - 1) / page * page),
		flags:    []vk.MemoryPropertyFlags{hostMemory},
		imported: address - offset,
	}
	types := vk.New(&vk.MemoryHostPointerPropertiesEXT{})
	if r.size > b.adapter.traits.Info.MaxAllocation ||
		b.GetMemoryHostPointerPropertiesEXT(b.device, vk.ExternalMemoryHandleTypeHostAllocationBitEXT, r.imported, types) != nil {
		return engine.Region{}, false
	}
	r.allowed = types.MemoryTypeBits
	block, err := b.newBlock(r)
	if err != nil {
		return engine.Region{}, false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.imports[block] = data
	return engine.Region{Block: block, Offset: int64(offset), Size: int64(len(data))}, true
}

// Free implements engine.Backend.
func (b *backend) Free(block *engine.Block) {
	b.DestroyBuffer(b.device, vk.Buffer(block.Handles[bufferHandle]))
	if memory := vk.DeviceMemory(block.Handles[memoryHandle]); memory != 0 {
		b.FreeMemory(b.device, memory)
		b.allocations.Add(-1)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.imports, block)
}
