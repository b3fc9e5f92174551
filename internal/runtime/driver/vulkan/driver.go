// Package vulkan runs SPIR-V kernels on any device with Vulkan 1.2.
//
// It reads these environment variables when a device is opened:
//
//	KILN_VULKAN_VALIDATE=1  turns on Khronos's validation layer; what it reports becomes an error
//	                        of the next Load, Wait, Read or Close on any device
//	KILN_VULKAN_STAGING=1   stages transfers even where the processor can reach device memory
//	KILN_CACHE=folder       is where compiled pipelines are kept; "off" keeps none
package vulkan

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"
	"sync"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

// Driver opens Vulkan devices.
var Driver driver.Driver = vulkanDriver{}

type vulkanDriver struct{}

func (vulkanDriver) Devices() ([]driver.Info, error) {
	in, err := sharedInstance()
	if err != nil {
		return nil, err
	}
	var infos []driver.Info
	for _, a := range in.adapters {
		infos = append(infos, a.traits.Info)
	}
	return infos, nil
}

func (vulkanDriver) Open(index int) (driver.Device, error) {
	in, err := sharedInstance()
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= len(in.adapters) {
		return nil, fmt.Errorf("there is no Vulkan device %d: the last is %d", index, len(in.adapters)-1)
	}
	return open(in, in.adapters[index])
}

func open(in *instance, a *adapter) (driver.Device, error) {
	b, err := newBackend(in, a)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", a.traits.Info.Model, err)
	}
	return engine.Open(b, a.traits)
}

func switchedOn(variable string) bool {
	value := os.Getenv(variable)
	return value != "" && value != "0"
}

// Instances live as long as the process: making one loads every driver, which is slow.
var (
	plainInstance     = sync.OnceValues(func() (*instance, error) { return systemInstance(false) })
	validatedInstance = sync.OnceValues(func() (*instance, error) { return systemInstance(true) })
)

func sharedInstance() (*instance, error) {
	if switchedOn("KILN_VULKAN_VALIDATE") {
		return validatedInstance()
	}
	return plainInstance()
}

func systemInstance(validate bool) (*instance, error) {
	loader, err := vk.OpenLoader()
	if err != nil {
		return nil, fmt.Errorf("no Vulkan library is installed (%w)", err)
	}
	if loader.Find(0, "vkEnumerateInstanceVersion") == 0 { // which came with 1.1
		return nil, errOldLoader
	}
	in, err := newInstance(loader.Commands, validate)
	if err == nil && loader.Find(in.handle, "vkWaitSemaphores") == 0 {
		in.destroy()
		return nil, errOldLoader
	}
	return in, err
}

type instance struct {
	*vk.Commands
	handle    vk.Instance
	messenger vk.DebugUtilsMessengerEXT // 0 without validation
	adapters  []*adapter                // the usable ones, best first
}

// ErrNoValidation means that validation was asked for, and its layer was not found.
var ErrNoValidation = errors.New("KILN_VULKAN_VALIDATE is set, but the Vulkan validation layer is not installed")

var (
	errNoDriver  = errors.New("no Vulkan driver with a device is installed")
	errOldLoader = errors.New("the Vulkan library is too old: Kiln needs 1.2")
)

func newInstance(commands func(vk.Instance) *vk.Commands, validate bool) (*instance, error) {
	handle, err := createInstance(commands(0), validate)
	if err != nil {
		return nil, explain(err)
	}
	in := &instance{Commands: commands(handle), handle: handle}
	if validate {
		err = in.listen()
	}
	if err == nil {
		err = explain(in.findAdapters())
	}
	if err != nil {
		in.destroy()
		return nil, err
	}
	return in, nil
}

// explain puts into words how the loader says that something is not installed.
func explain(err error) error {
	if e, ok := errors.AsType[*vk.Error](err); ok {
		switch e.Result {
		case vk.ErrorIncompatibleDriver, vk.ErrorInitializationFailed:
			return fmt.Errorf("%w (%v)", errNoDriver, err)
		case vk.ErrorLayerNotPresent:
			return ErrNoValidation
		}
	}
	return err
}

func createInstance(c *vk.Commands, validate bool) (handle vk.Instance, err error) {
	offered, err := extensionNames(func(n *uint32, p *vk.ExtensionProperties) error {
		return c.EnumerateInstanceExtensionProperties(nil, n, p)
	})
	if err != nil {
		return 0, err
	}
	info := vk.New(&vk.InstanceCreateInfo{ApplicationInfo: vk.New(&vk.ApplicationInfo{ApiVersion: vk.Version(1, 3)})})
	var extensions []string
	// MoltenVK stays hidden without this.
	if name := "VK_KHR_portability_enumeration"; slices.Contains(offered, name) {
		extensions = append(extensions, name)
		info.Flags = vk.InstanceCreateEnumeratePortabilityBitKHR
	}
	if validate {
		extensions = append(extensions, askForValidation(info)...)
	}
	info.EnabledExtensionCount, info.EnabledExtensionNames = vk.Strings(extensions)
	err = c.CreateInstance(info, &handle)
	return handle, err
}

func (in *instance) findAdapters() error {
	handles, err := vk.List(func(n *uint32, p *vk.PhysicalDevice) error { return in.EnumeratePhysicalDevices(in.handle, n, p) })
	if err != nil {
		return err
	}
	unusable := errNoDriver
	for _, handle := range handles {
		if a, err := newAdapter(in, handle); err != nil {
			unusable = err
		} else {
			in.adapters = append(in.adapters, a)
		}
	}
	if len(in.adapters) == 0 {
		return unusable
	}
	sort.SliceStable(in.adapters, func(i, j int) bool { return in.adapters[i].rank() < in.adapters[j].rank() })
	return nil
}

func (in *instance) destroy() {
	if in.messenger != 0 {
		in.DestroyDebugUtilsMessengerEXT(in.handle, in.messenger)
	}
	in.DestroyInstance(in.handle)
}
