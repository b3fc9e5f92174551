package vulkan

import (
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"

	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

// hasWatchdog reports whether the system stops long submissions. Vulkan does not say.
// Windows, macOS and Linux's own drivers always do, and NVIDIA's for Linux if the card has a display.
func (p *properties) hasWatchdog() bool {
	if p.DeviceType == vk.PhysicalDeviceTypeCpu {
		return false
	}
	if runtime.GOOS != "linux" || p.v12.DriverID != driverNVIDIA {
		return true
	}
	return os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "" || nvidiaHasDisplay(os.DirFS("/sys/class/drm"))
}

// nvidiaHasDisplay looks among the kernel's connectors, which have names such as card1-DP-2.
func nvidiaHasDisplay(drm fs.FS) bool {
	holds := func(name, want string) bool {
		text, _ := fs.ReadFile(drm, name)
		return strings.TrimSpace(string(text)) == want
	}
	connectors, _ := fs.Glob(drm, "card*-*")
	for _, connector := range connectors {
		card, _, _ := strings.Cut(connector, "-")
		if holds(path.Join(connector, "status"), "connected") && holds(path.Join(card, "device/vendor"), "0x10de") {
			return true
		}
	}
	return false
}
