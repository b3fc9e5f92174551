package vulkan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

// A backend is an opened device.
type backend struct {
	*instance
	adapter *adapter
	device  vk.Device
	queues  []hardwareQueue
	layout  vk.PipelineLayout // of every pipeline: push constants and nothing else
	cache   vk.PipelineCache
	file    cacheFile
	mover   engine.Pipeline // 0 if unified
	unified bool            // the processor uses device memory in place

	allocations atomic.Int64
	unloads     atomic.Int64

	mu        sync.Mutex
	streams   []*stream
	pipelines []vk.Pipeline
	imports   map[*engine.Block][]byte // keeps imported memory alive
}

type hardwareQueue struct {
	sync.Mutex
	handle vk.Queue
}

func newBackend(in *instance, a *adapter) (*backend, error) {
	b := &backend{instance: in, adapter: a, file: newCacheFile(&a.properties.PhysicalDeviceProperties)}
	b.imports = map[*engine.Block][]byte{}
	b.unified = !a.traits.Info.Discrete && !switchedOn("KILN_VULKAN_STAGING") && len(a.memoryTypes(^uint32(0), unifiedMemory)) > 0
	if err := b.createDevice(); err != nil {
		return nil, err
	}
	layout, err := create(b.device, b.CreatePipelineLayout, vk.New(&vk.PipelineLayoutCreateInfo{
		PushConstantRangeCount: 1,
		PushConstantRanges:     &vk.PushConstantRange{StageFlags: vk.ShaderStageComputeBit, Size: uint32(a.traits.MaxArguments)},
	}))
	if b.layout = layout; err == nil {
		data := b.file.read()
		b.cache, err = create(b.device, b.CreatePipelineCache, vk.New(&vk.PipelineCacheCreateInfo{
			InitialDataSize: uintptr(len(data)),
			InitialData:     unsafe.Pointer(unsafe.SliceData(data)),
		}))
	}
	if err == nil && !b.unified {
		b.mover, err = b.Compile(&moveProgram)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// create returns the handle that a command makes, and 0 if it fails: the command may leave anything.
func create[Info any, Handle ~uint64 | ~uintptr](device vk.Device, command func(vk.Device, *Info, *Handle) error, info *Info) (Handle, error) {
	var handle Handle
	if err := command(device, info, &handle); err != nil {
		return 0, err
	}
	return handle, nil
}

func (b *backend) createDevice() error {
	a := b.adapter
	info := vk.New(&vk.DeviceCreateInfo{
		Next:                 unsafe.Pointer(a.enabled.head),
		QueueCreateInfoCount: 1,
		QueueCreateInfos: vk.New(&vk.DeviceQueueCreateInfo{
			QueueFamilyIndex: a.family,
			QueueCount:       a.queues,
			QueuePriorities:  &make([]float32, a.queues)[0],
		}),
	})
	info.EnabledExtensionCount, info.EnabledExtensionNames = vk.Strings(a.enabled.extensions)
	if err := b.CreateDevice(a.handle, info, &b.device); err != nil {
		return err
	}
	b.queues = make([]hardwareQueue, a.queues)
	for i := range b.queues {
		b.GetDeviceQueue(b.device, a.family, uint32(i), &b.queues[i].handle)
	}
	return nil
}

// Compile implements engine.Backend.
func (b *backend) Compile(p *abi.Program) (engine.Pipeline, error) {
	const magic, headerSize = 0x07230203, 20
	if len(p.Code) < headerSize || len(p.Code)%4 != 0 || binary.LittleEndian.Uint32(p.Code) != magic {
		return 0, fmt.Errorf("its %d bytes of code are not SPIR-V", len(p.Code))
	}
	words := make([]uint32, len(p.Code)/4)
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(p.Code[4*i:])
	}
	module, err := create(b.device, b.CreateShaderModule, vk.New(&vk.ShaderModuleCreateInfo{CodeSize: uintptr(len(p.Code)), Code: &words[0]}))
	var pipeline vk.Pipeline
	if err == nil {
		defer b.DestroyShaderModule(b.device, module)
		info := vk.New(&vk.ComputePipelineCreateInfo{Stage: b.stage(p, module), Layout: b.layout, BasePipelineIndex: -1})
		err = b.CreateComputePipelines(b.device, b.cacheForPipelines(), 1, info, &pipeline)
	}
	if err != nil {
		return 0, explainRefusal(p, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pipelines = append(b.pipelines, pipeline)
	return engine.Pipeline(pipeline), nil
}

// explainRefusal blames a kernel's private memory if that is large. Drivers have a limit on it, which they neither state nor name.
func explainRefusal(p *abi.Program, err error) error {
	const surelyFits = 16 << 10
	if failed, ok := errors.AsType[*vk.Error](err); ok && failed.Result == vk.ErrorUnknown && p.Private > surelyFits {
		return fmt.Errorf("its %d bytes of local arrays, heap and stack for each thread are most likely %w by this Vulkan driver (%w): use less, or another device", p.Private, driver.ErrLacking, err)
	}
	return fmt.Errorf("the Vulkan driver could not compile it: %w", err)
}

// cacheForPipelines gives up the cache once many kernels have come and gone, since it never shrinks.
func (b *backend) cacheForPipelines() vk.PipelineCache {
	const maxUnloads = 256
	if b.unloads.Load() > maxUnloads {
		return 0
	}
	return b.cache
}

// Unload implements engine.Backend.
func (b *backend) Unload(p engine.Pipeline) {
	b.unloads.Add(1)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pipelines = slices.DeleteFunc(b.pipelines, func(kept vk.Pipeline) bool { return kept == vk.Pipeline(p) })
	b.DestroyPipeline(b.device, vk.Pipeline(p))
}

// stage asks for full subgroups of the size that Info gives, as far as the device lets it.
func (b *backend) stage(p *abi.Program, module vk.ShaderModule) vk.PipelineShaderStageCreateInfo {
	stage := vk.New(&vk.PipelineShaderStageCreateInfo{Stage: vk.ShaderStageComputeBit, Module: module, Name: native.CString(p.Entry)})
	on, limits, lanes := b.adapter.enabled.v13, b.adapter.properties.v13, b.adapter.traits.Info.Lanes
	if on.SubgroupSizeControl != 0 && limits.RequiredSubgroupSizeStages&vk.ShaderStageComputeBit != 0 &&
		int64(p.Group[0]*p.Group[1]*p.Group[2]) <= int64(lanes)*int64(limits.MaxComputeWorkgroupSubgroups) {
		vk.Chain(&stage.Next, &vk.PipelineShaderStageRequiredSubgroupSizeCreateInfo{RequiredSubgroupSize: uint32(lanes)})
	}
	if on.ComputeFullSubgroups != 0 && p.Group[0]%lanes == 0 {
		stage.Flags = vk.PipelineShaderStageCreateRequireFullSubgroupsBit
	}
	if b.adapter.traits.Info.Software {
		stage.SpecializationInfo = &vk.SpecializationInfo{
			MapEntryCount: 1, MapEntries: &vk.SpecializationMapEntry{ConstantID: abi.PerThreadAddresses, Size: 4},
			DataSize: 4, Data: unsafe.Pointer(new(vk.Bool(1))),
		}
	}
	return *stage
}

// Drain implements engine.Backend.
func (b *backend) Drain() {
	// If this fails the device is lost, and has stopped.
	_ = b.DeviceWaitIdle(b.device)
}

// Close implements engine.Backend.
func (b *backend) Close() {
	if len(b.pipelines) > 0 || b.unloads.Load() > 0 {
		b.saveCache()
	}
	for _, s := range b.streams {
		s.destroy()
	}
	for _, pipeline := range b.pipelines {
		b.DestroyPipeline(b.device, pipeline)
	}
	b.DestroyPipelineCache(b.device, b.cache)
	b.DestroyPipelineLayout(b.device, b.layout)
	b.DestroyDevice(b.device)
}

func (b *backend) saveCache() {
	var size uintptr
	if b.GetPipelineCacheData(b.device, b.cache, &size, nil) != nil || size == 0 {
		return
	}
	data := make([]byte, size)
	if b.GetPipelineCacheData(b.device, b.cache, &size, unsafe.Pointer(&data[0])) == nil {
		b.file.write(data[:size])
	}
}
