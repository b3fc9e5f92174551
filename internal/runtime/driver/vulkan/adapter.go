package vulkan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

const (
	maxHardwareQueues = 4
	maxPushConstants  = 256
	hostImport        = "VK_EXT_external_memory_host"
)

// An adapter is what is known of a physical device before it is opened.
type adapter struct {
	handle     vk.PhysicalDevice
	properties properties
	memory     vk.PhysicalDeviceMemoryProperties
	family     uint32 // of the queues to use
	queues     uint32
	stampBits  uint32 // of their clock
	traits     engine.Traits
	enabled    *features
}

type properties struct {
	vk.PhysicalDeviceProperties
	v11         *vk.PhysicalDeviceVulkan11Properties
	v12         *vk.PhysicalDeviceVulkan12Properties
	v13         *vk.PhysicalDeviceVulkan13Properties
	importAlign uint64 // 0 if host memory cannot be imported
	processors  int    // 0 if the driver does not say
}

func extensionNames(list func(*uint32, *vk.ExtensionProperties) error) (names []string, err error) {
	extensions, err := vk.List(list)
	for i := range extensions {
		names = append(names, native.GoString(&extensions[i].ExtensionName[0]))
	}
	return names, err
}

func versionText(v uint32) string { return fmt.Sprintf("%d.%d", v>>22&0x7f, v>>12&0x3ff) }

func newAdapter(in *instance, handle vk.PhysicalDevice) (*adapter, error) {
	var basics vk.PhysicalDeviceProperties
	in.GetPhysicalDeviceProperties(handle, &basics) // the only form that a device of Vulkan 1.0 takes
	model, version := native.GoString(&basics.DeviceName[0]), basics.ApiVersion
	if version < vk.Version(1, 2) {
		return nil, fmt.Errorf("%s has Vulkan %s, and Kiln needs 1.2", model, versionText(version))
	}
	offered, err := extensionNames(func(n *uint32, p *vk.ExtensionProperties) error {
		return in.EnumerateDeviceExtensionProperties(handle, nil, n, p)
	})
	if err != nil {
		return nil, err
	}
	a := &adapter{handle: handle}
	a.readProperties(in, version, offered)
	in.GetPhysicalDeviceMemoryProperties(handle, &a.memory)
	if a.chooseQueues(in); a.queues == 0 {
		return nil, fmt.Errorf("%s has no Vulkan queue for computing", model)
	}
	has := newFeatures(version, offered)
	in.GetPhysicalDeviceFeatures2(handle, has.head)
	a.enabled = newFeatures(version, offered)
	names := a.enabled.enable(has, &a.properties)
	if !slices.Contains(names, abi.FeatureDeviceAddress) || has.v12.TimelineSemaphore == 0 {
		return nil, fmt.Errorf("%s lacks Vulkan's buffer device addresses or timeline semaphores, which Kiln needs", model)
	}
	if !slices.Contains(names, abi.FeatureInt64) {
		return nil, fmt.Errorf("%s lacks 64-bit integers in shaders, which every kernel needs", model)
	}
	matrices, err := a.matrixFeatures(in)
	if err != nil {
		return nil, err
	}
	names = append(names, matrices...)
	slices.Sort(names)
	a.describe(model, names)
	return a, nil
}

func (a *adapter) readProperties(in *instance, version uint32, offered []string) {
	p, head := &a.properties, vk.New(&vk.PhysicalDeviceProperties2{})
	p.v11 = vk.Chain(&head.Next, &vk.PhysicalDeviceVulkan11Properties{})
	p.v12 = vk.Chain(&head.Next, &vk.PhysicalDeviceVulkan12Properties{})
	p.v13 = vk.ChainIf(&head.Next, &vk.PhysicalDeviceVulkan13Properties{}, version >= vk.Version(1, 3))
	host := vk.ChainIf(&head.Next, &vk.PhysicalDeviceExternalMemoryHostPropertiesEXT{}, slices.Contains(offered, hostImport))
	nvidia := vk.ChainIf(&head.Next, &vk.PhysicalDeviceShaderSMBuiltinsPropertiesNV{}, slices.Contains(offered, "VK_NV_shader_sm_builtins"))
	amd := vk.ChainIf(&head.Next, &vk.PhysicalDeviceShaderCoreProperties2AMD{}, slices.Contains(offered, "VK_AMD_shader_core_properties2"))
	in.GetPhysicalDeviceProperties2(a.handle, head)
	p.processors = int(cmp.Or(nvidia.ShaderSMCount, amd.ActiveComputeUnitCount))
	p.PhysicalDeviceProperties, p.importAlign = head.Properties, host.MinImportedHostPointerAlignment
}

// chooseQueues takes the family with the most queues that compute, so that streams can overlap.
// Among equals it takes one without graphics, whose waits are shorter.
func (a *adapter) chooseQueues(in *instance) {
	families, _ := vk.List(func(n *uint32, p *vk.QueueFamilyProperties) error {
		in.GetPhysicalDeviceQueueFamilyProperties(a.handle, n, p)
		return nil
	})
	for i, f := range families {
		n := min(f.QueueCount, maxHardwareQueues)
		if f.QueueFlags&vk.QueueComputeBit != 0 && (n > a.queues || n == a.queues && f.QueueFlags&vk.QueueGraphicsBit == 0) {
			a.family, a.queues, a.stampBits = uint32(i), n, f.TimestampValidBits
		}
	}
}

func ints(v [3]uint32) (out [3]int) {
	for i, n := range v {
		out[i] = int(min(n, math.MaxInt32))
	}
	return out
}

func (a *adapter) describe(model string, features []string) {
	p := &a.properties
	var heap uint64
	for _, h := range a.memory.MemoryHeaps[:a.memory.MemoryHeapCount] {
		if h.Flags&vk.MemoryHeapDeviceLocalBit != 0 {
			heap = max(heap, h.Size)
		}
	}
	// An allocation beyond MaxMemoryAllocationSize only may fail. NVIDIA gives 4 GiB there and grants far more.
	largest := min(heap, cmp.Or(p.v13.MaxBufferSize, p.v11.MaxMemoryAllocationSize))
	if p.DeviceType != vk.PhysicalDeviceTypeDiscreteGpu {
		largest = min(largest, p.v11.MaxMemoryAllocationSize)
	}
	lanes, _ := a.lanes()
	a.traits = engine.Traits{
		Target:       abi.TargetSPIRV,
		MaxGroups:    ints(p.Limits.MaxComputeWorkGroupCount),
		MaxArguments: int(min(p.Limits.MaxPushConstantsSize, maxPushConstants)),
		Batches:      true,
		Watchdog:     p.hasWatchdog(),
		Info: driver.Info{
			Model: model,
			Version: fmt.Sprintf("Vulkan %s, %s %s", versionText(p.ApiVersion),
				native.GoString(&p.v12.DriverName[0]), native.GoString(&p.v12.DriverInfo[0])),
			Software:        p.DeviceType == vk.PhysicalDeviceTypeCpu,
			Discrete:        p.DeviceType == vk.PhysicalDeviceTypeDiscreteGpu,
			Memory:          int64(heap),
			Features:        features,
			Lanes:           int(lanes),
			Processors:      p.processors,
			MaxGroupThreads: int(p.Limits.MaxComputeWorkGroupInvocations),
			MaxGroupSize:    ints(p.Limits.MaxComputeWorkGroupSize),
			MaxSharedBytes:  int(p.Limits.MaxComputeSharedMemorySize),
			MaxAllocation:   int64(largest &^ (blockAlign - 1)),
		},
	}
}

// rank orders devices: the lowest is the best.
func (a *adapter) rank() int {
	switch {
	case a.traits.Info.Discrete:
		return 0
	case a.traits.Info.Software:
		return 2
	}
	return 1
}
