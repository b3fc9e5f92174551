package vulkan

import (
	"errors"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

func TestQuirksGoByTheDriver(t *testing.T) {
	const nvk = 24
	for _, c := range []struct {
		id         vk.DriverId
		info, want string
	}{
		{driverNVIDIA, "580.65", "ordered-groups warps always-fuses close-exp2 ordered-zeros quirk-shares-denormals quirk-small-private"},
		{nvk, "Mesa 22.3.6", ""},
		{driverLavapipe, "Mesa 22.3.6 (LLVM 15.0.6)", "quirk-shallow-nesting quirk-slow-arrays quirk-loop-limit quirk-fences-wait quirk-whole-subgroups quirk-folds-zeros"},
		{driverLavapipe, "Mesa 25.0.7-2~bpo12+1 (LLVM 15.0.6)", "quirk-shallow-nesting quirk-slow-arrays quirk-folds-zeros"},
		{driverLavapipe, "Mesa 26.2.3 (LLVM 23.1.1)", "quirk-shallow-nesting quirk-slow-arrays"},
		{driverLavapipe, "a build of unknown age", "quirk-shallow-nesting quirk-slow-arrays quirk-loop-limit quirk-fences-wait quirk-whole-subgroups quirk-folds-zeros"},
	} {
		p := properties{v11: &vk.PhysicalDeviceVulkan11Properties{SubgroupSize: 8}, v12: &vk.PhysicalDeviceVulkan12Properties{DriverID: c.id}}
		copy(p.DeviceName[:], "NVIDIA GeForce RTX 3060")
		copy(p.v12.DriverInfo[:], c.info)
		if got := strings.Join(p.quirks(), " "); got != c.want {
			t.Errorf("driver %d, %s: got %q, want %q", c.id, c.info, got, c.want)
		}
	}
}

func TestLargePrivateMemoryIsBlamed(t *testing.T) {
	for _, c := range []struct {
		private int
		result  vk.Result
		blamed  bool
	}{{33 << 10, vk.ErrorUnknown, true}, {1 << 10, vk.ErrorUnknown, false}, {33 << 10, vk.ErrorDeviceLost, false}} {
		cause := &vk.Error{Command: "vkCreateComputePipelines", Result: c.result}
		err := explainRefusal(&abi.Program{Private: c.private}, cause)
		if errors.Is(err, driver.ErrUnsupported) != c.blamed || !errors.Is(err, cause) {
			t.Errorf("%d bytes and result %d gave %v", c.private, c.result, err)
		}
	}
}
