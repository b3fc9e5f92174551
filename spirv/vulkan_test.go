package spirv_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
	"github.com/gokiln/kiln/internal/test/judge"
)

// This file is the Vulkan that a user of the package would bring. It knows nothing of Kiln's conventions.

var complaints struct {
	sync.Mutex
	messages []string
}

var onComplaint = sync.OnceValue(func() uintptr {
	return native.Callback(func(_, _, data, _ uintptr) uintptr {
		complaints.Lock()
		defer complaints.Unlock()
		complaints.messages = append(complaints.messages, native.GoString(native.Pointer[vk.DebugUtilsMessengerCallbackDataEXT](data).Message))
		return 0
	})
})

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A gpu is a physical device, and the logical ones that have been made of it, by what they enable.
type gpu struct {
	*vk.Commands
	t        *testing.T
	physical vk.PhysicalDevice
	lanes    int
	software bool
	devices  map[string]vk.Device
}

// eachGPU runs a test on every device, under the validation layer if that is installed.
func eachGPU(t *testing.T, test func(*testing.T, *gpu)) {
	loader, err := vk.OpenLoader()
	if err != nil {
		judge.Missing(t, "Vulkan")
	}
	var instance vk.Instance
	plain := vk.InstanceCreateInfo{ApplicationInfo: vk.New(&vk.ApplicationInfo{ApiVersion: vk.Version(1, 2)})}
	info := vk.New(new(plain))
	info.EnabledLayerCount, info.EnabledLayerNames = vk.Strings([]string{"VK_LAYER_KHRONOS_validation"})
	info.EnabledExtensionCount, info.EnabledExtensionNames = vk.Strings([]string{"VK_EXT_debug_utils"})
	validated := loader.Commands(0).CreateInstance(info, &instance) == nil
	if !validated && loader.Commands(0).CreateInstance(vk.New(new(plain)), &instance) != nil {
		judge.Missing(t, "a Vulkan driver")
	}
	c := loader.Commands(instance)
	defer c.DestroyInstance(instance)
	if t.Logf("validation: %v", validated); validated {
		var messenger vk.DebugUtilsMessengerEXT
		check(c.CreateDebugUtilsMessengerEXT(instance, vk.New(&vk.DebugUtilsMessengerCreateInfoEXT{
			MessageSeverity: vk.DebugUtilsMessageSeverityWarningBitEXT | vk.DebugUtilsMessageSeverityErrorBitEXT,
			MessageType:     vk.DebugUtilsMessageTypeValidationBitEXT,
			UserCallback:    onComplaint(),
		}), &messenger))
		defer c.DestroyDebugUtilsMessengerEXT(instance, messenger)
	}
	all, _ := vk.List(func(n *uint32, p *vk.PhysicalDevice) error { return c.EnumeratePhysicalDevices(instance, n, p) })
	if len(all) == 0 {
		judge.Missing(t, "a Vulkan device")
	}
	for _, physical := range all {
		p := vk.New(&vk.PhysicalDeviceProperties2{})
		v11 := vk.Chain(&p.Next, &vk.PhysicalDeviceVulkan11Properties{})
		c.GetPhysicalDeviceProperties2(physical, p)
		t.Run(native.GoString(&p.Properties.DeviceName[0]), func(t *testing.T) {
			test(t, &gpu{c, t, physical, int(v11.SubgroupSize), p.Properties.DeviceType == vk.PhysicalDeviceTypeCpu, map[string]vk.Device{}})
		})
	}
}

// device returns a logical device on which only the named features are on, or 0 if the GPU lacks one.
func (g *gpu) device(extensions, features []string) vk.Device {
	key := fmt.Sprint(extensions, features)
	if dev, ok := g.devices[key]; ok {
		return dev
	}
	info := vk.New(&vk.DeviceCreateInfo{
		QueueCreateInfoCount: 1,
		QueueCreateInfos:     vk.New(&vk.DeviceQueueCreateInfo{QueueCount: 1, QueuePriorities: new(float32(1))}),
		EnabledFeatures:      &vk.PhysicalDeviceFeatures{},
	})
	info.EnabledExtensionCount, info.EnabledExtensionNames = vk.Strings(extensions)
	structures := []any{
		info.EnabledFeatures,
		vk.Chain(&info.Next, &vk.PhysicalDeviceVulkan11Features{}),
		vk.Chain(&info.Next, &vk.PhysicalDeviceVulkan12Features{}),
		vk.ChainIf(&info.Next, &vk.PhysicalDeviceShaderBfloat16FeaturesKHR{}, slices.Contains(extensions, "VK_KHR_shader_bfloat16")),
		vk.ChainIf(&info.Next, &vk.PhysicalDeviceShaderFloat8FeaturesEXT{}, slices.Contains(extensions, "VK_EXT_shader_float8")),
	}
	for _, s := range structures {
		for _, name := range features {
			if f := reflect.ValueOf(s).Elem().FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) }); f.IsValid() {
				f.SetUint(1)
			}
		}
	}
	offered, err := vk.List(func(n *uint32, p *vk.ExtensionProperties) error {
		return g.EnumerateDeviceExtensionProperties(g.physical, nil, n, p)
	})
	check(err)
	for _, name := range extensions {
		if !slices.ContainsFunc(offered, func(e vk.ExtensionProperties) bool { return native.GoString(&e.ExtensionName[0]) == name }) {
			return 0
		}
	}
	var dev vk.Device
	err = g.CreateDevice(g.physical, info, &dev)
	if e, ok := errors.AsType[*vk.Error](err); ok && e.Result == vk.ErrorFeatureNotPresent {
		return 0
	}
	check(err)
	g.t.Cleanup(func() { g.DestroyDevice(dev) })
	g.devices[key] = dev
	return dev
}

// A job is one dispatch, and all that it owns.
type job struct {
	*gpu
	t         *testing.T
	dev       vk.Device
	addresses bool
	bindings  map[int]vk.Buffer
}

// create makes an object that lasts until the test ends.
func create[Info, Handle any](j *job, make func(vk.Device, *Info, *Handle) error, destroy func(vk.Device, Handle), info *Info) (h Handle) {
	check(make(j.dev, info, &h))
	j.t.Cleanup(func() { destroy(j.dev, h) })
	return h
}

// upload returns a buffer that holds data, and its memory.
func (j *job) upload(data []byte) (vk.Buffer, []byte) {
	usage, allocate := vk.BufferUsageStorageBufferBit, vk.New(&vk.MemoryAllocateInfo{})
	if j.addresses {
		usage |= vk.BufferUsageShaderDeviceAddressBit
		vk.Chain(&allocate.Next, &vk.MemoryAllocateFlagsInfo{Flags: vk.MemoryAllocateDeviceAddressBit})
	}
	buffer := create(j, j.CreateBuffer, j.DestroyBuffer, vk.New(&vk.BufferCreateInfo{Size: uint64(len(data)), Usage: usage}))
	var needs vk.MemoryRequirements
	var has vk.PhysicalDeviceMemoryProperties
	j.GetBufferMemoryRequirements(j.dev, buffer, &needs)
	j.GetPhysicalDeviceMemoryProperties(j.physical, &has)
	const wanted = vk.MemoryPropertyHostVisibleBit | vk.MemoryPropertyHostCoherentBit
	for i := &allocate.MemoryTypeIndex; needs.MemoryTypeBits>>*i&1 == 0 || has.MemoryTypes[*i].PropertyFlags&wanted != wanted; {
		*i++
	}
	allocate.AllocationSize = needs.Size
	memory := create(j, j.AllocateMemory, j.FreeMemory, allocate)
	var start unsafe.Pointer
	check(j.BindBufferMemory(j.dev, buffer, memory, 0))
	check(j.MapMemory(j.dev, memory, 0, needs.Size, 0, &start))
	mapped := unsafe.Slice((*byte)(start), len(data))
	copy(mapped, data)
	return buffer, mapped
}

func (j *job) address(buffer vk.Buffer) uint64 {
	return j.GetBufferDeviceAddress(j.dev, vk.New(&vk.BufferDeviceAddressInfo{Buffer: buffer}))
}

// descriptorSet binds the job's buffers.
func (j *job) descriptorSet() (layout vk.DescriptorSetLayout, set vk.DescriptorSet) {
	const kind = vk.DescriptorTypeStorageBuffer
	n := uint32(len(j.bindings))
	slots := make([]vk.DescriptorSetLayoutBinding, n+1)
	for i := range n {
		slots[i] = vk.DescriptorSetLayoutBinding{Binding: i, DescriptorType: kind, DescriptorCount: 1, StageFlags: vk.ShaderStageComputeBit}
	}
	layout = create(j, j.CreateDescriptorSetLayout, j.DestroyDescriptorSetLayout, vk.New(&vk.DescriptorSetLayoutCreateInfo{BindingCount: n, Bindings: &slots[0]}))
	pool := create(j, j.CreateDescriptorPool, j.DestroyDescriptorPool, vk.New(&vk.DescriptorPoolCreateInfo{
		MaxSets: 1, PoolSizeCount: 1, PoolSizes: &vk.DescriptorPoolSize{Type: kind, DescriptorCount: n + 1},
	}))
	check(j.AllocateDescriptorSets(j.dev, vk.New(&vk.DescriptorSetAllocateInfo{DescriptorPool: pool, DescriptorSetCount: 1, SetLayouts: &layout}), &set))
	for i, buffer := range j.bindings {
		j.UpdateDescriptorSets(j.dev, 1, vk.New(&vk.WriteDescriptorSet{
			DstSet: set, DstBinding: uint32(i), DescriptorCount: 1, DescriptorType: kind,
			BufferInfo: &vk.DescriptorBufferInfo{Buffer: buffer, Range: 1<<64 - 1},
		}), 0, nil)
	}
	return layout, set
}

// dispatch runs a module and waits for it.
func (j *job) dispatch(words []uint32, entry string, special *vk.SpecializationInfo, push []byte, groups [3]int) {
	setLayout, set := j.descriptorSet()
	layout := create(j, j.CreatePipelineLayout, j.DestroyPipelineLayout, vk.New(&vk.PipelineLayoutCreateInfo{
		SetLayoutCount: 1, SetLayouts: &setLayout,
		PushConstantRangeCount: 1, PushConstantRanges: &vk.PushConstantRange{StageFlags: vk.ShaderStageComputeBit, Size: uint32(len(push))},
	}))
	module := create(j, j.CreateShaderModule, j.DestroyShaderModule, vk.New(&vk.ShaderModuleCreateInfo{CodeSize: uintptr(4 * len(words)), Code: &words[0]}))
	stage := vk.New(&vk.PipelineShaderStageCreateInfo{Stage: vk.ShaderStageComputeBit, Module: module, Name: native.CString(entry), SpecializationInfo: special})
	var pipeline vk.Pipeline
	check(j.CreateComputePipelines(j.dev, 0, 1, vk.New(&vk.ComputePipelineCreateInfo{Stage: *stage, Layout: layout}), &pipeline))
	defer j.DestroyPipeline(j.dev, pipeline)

	var commands vk.CommandBuffer
	pool := create(j, j.CreateCommandPool, j.DestroyCommandPool, vk.New(&vk.CommandPoolCreateInfo{}))
	check(j.AllocateCommandBuffers(j.dev, vk.New(&vk.CommandBufferAllocateInfo{CommandPool: pool, CommandBufferCount: 1}), &commands))
	check(j.BeginCommandBuffer(commands, vk.New(&vk.CommandBufferBeginInfo{})))
	j.CmdBindPipeline(commands, vk.PipelineBindPointCompute, pipeline)
	j.CmdBindDescriptorSets(commands, vk.PipelineBindPointCompute, layout, 0, 1, &set, 0, nil)
	j.CmdPushConstants(commands, layout, vk.ShaderStageComputeBit, 0, uint32(len(push)), unsafe.Pointer(&push[0]))
	j.CmdDispatch(commands, uint32(groups[0]), uint32(groups[1]), uint32(groups[2]))
	toHost := vk.New(&vk.MemoryBarrier{SrcAccessMask: vk.AccessShaderWriteBit, DstAccessMask: vk.AccessHostReadBit})
	j.CmdPipelineBarrier(commands, vk.PipelineStageComputeShaderBit, vk.PipelineStageHostBit, 0, 1, toHost, 0, nil, 0, nil)
	check(j.EndCommandBuffer(commands))

	var queue vk.Queue
	j.GetDeviceQueue(j.dev, 0, 0, &queue)
	check(j.QueueSubmit(queue, 1, vk.New(&vk.SubmitInfo{CommandBufferCount: 1, CommandBuffers: &commands}), 0))
	check(j.DeviceWaitIdle(j.dev))
	complaints.Lock()
	defer complaints.Unlock()
	for _, message := range complaints.messages {
		j.t.Errorf("the validation layer reports: %s", message)
	}
	complaints.messages = nil
}
