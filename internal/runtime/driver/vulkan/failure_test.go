//go:build (linux || windows) && (amd64 || arm64)

package vulkan

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
	"github.com/gokiln/kiln/internal/test/drivertest"
)

// A saboteur gives Kiln commands that pass through a drivertest.Saboteur.
type saboteur struct {
	drivertest.Saboteur
	loader    vk.Loader
	real      sync.Map // of names to addresses
	callbacks map[string]uintptr
}

func (s *saboteur) commands(instance vk.Instance) *vk.Commands {
	return vk.Resolve(func(name string) uintptr {
		address := s.loader.Find(instance, name)
		if address == 0 {
			return 0
		}
		s.real.Store(name, address)
		if s.callbacks[name] == 0 {
			method, _ := reflect.TypeFor[*vk.Commands]().MethodByName(name[2:])
			canFail := method.Type.NumOut() == 1 && method.Type.Out(0) == reflect.TypeFor[error]()
			s.callbacks[name] = native.Callback(func(a, b, c, d, e, f, g, h, i, j uintptr) uintptr {
				return s.call(name, canFail, a, b, c, d, e, f, g, h, i, j)
			})
		}
		return s.callbacks[name]
	})
}

var asCreation = strings.NewReplacer("ComputePipelines", "Pipeline", "AllocateMemory", "CreateMemory", "FreeMemory", "DestroyMemory")

func (s *saboteur) call(name string, canFail bool, args ...uintptr) uintptr {
	if canFail {
		if result, fails := s.Strikes(name); fails {
			return result
		}
	}
	if kind, ok := strings.CutPrefix(asCreation.Replace(name), "vkCreate"); ok {
		s.Count(kind, 1)
	} else if kind, ok := strings.CutPrefix(asCreation.Replace(name), "vkDestroy"); ok && (args[1] != 0 || kind == "Device" || kind == "Instance") {
		s.Count(kind, -1)
	}
	real, _ := s.real.Load(name)
	return native.Call(real.(uintptr), args...)
}

func TestFailureOfEachCall(t *testing.T) {
	if !slices.ContainsFunc(devices(t, true), func(i driver.Info) bool { return i.Software }) {
		t.Skip("a hardware device takes too long to open this often")
	}
	t.Setenv("KILN_VULKAN_STAGING", "1")
	validate := switchedOn("KILN_VULKAN_VALIDATE")
	s := &saboteur{loader: must(vk.OpenLoader())(t), callbacks: map[string]uintptr{}}
	s.Lost, s.Short, s.Other = int32(vk.ErrorDeviceLost), int32(vk.ErrorOutOfDeviceMemory), int32(vk.ErrorUnknown)
	// Only the pipeline cache is lost with the first. The second comes after every queue has been waited for.
	s.Harmless = []string{"vkGetPipelineCacheData", "vkDeviceWaitIdle"}
	s.Repeated = []string{"vkGetSemaphoreCounterValue", "vkWaitSemaphores"}
	if len(must(Driver.Devices())(t)) == 1 { // with more, the failure of one is no error
		s.FailEach(t, func() error {
			in, err := newInstance(s.commands, validate)
			if err == nil {
				in.destroy()
			}
			return err
		})
	}
	in := must(newInstance(s.commands, validate))(t)
	defer in.destroy()
	sub := subject(t, 0)
	sub.Open = func() (driver.Device, error) { return open(in, in.adapters[len(in.adapters)-1]) }
	s.FailEach(t, func() error {
		err := sub.Exercise(t.Context())
		return cmp.Or(in.Check(), err)
	})
}

// Such a device, as a Raspberry Pi has, could run no kernel. So Open must not find it.
func TestDevicesWithoutInt64AreLeftOut(t *testing.T) {
	devices(t, true)
	const query = "vkGetPhysicalDeviceFeatures2"
	loader := must(vk.OpenLoader())(t)
	in, err := newInstance(func(instance vk.Instance) *vk.Commands {
		return vk.Resolve(func(name string) uintptr {
			address := loader.Find(instance, name)
			if name != query || address == 0 {
				return address
			}
			return native.Callback(func(device, features uintptr) uintptr {
				native.Call(address, device, features)
				native.Pointer[vk.PhysicalDeviceFeatures2](features).Features.ShaderInt64 = 0
				return 0
			})
		})
	}, false)
	if err == nil {
		in.destroy()
	}
	if err == nil || !strings.Contains(err.Error(), "lacks 64-bit integers") {
		t.Errorf("got %v, want no device and the reason", err)
	}
}
