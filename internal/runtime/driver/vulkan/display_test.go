package vulkan

import (
	"testing"
	"testing/fstest"
)

func TestOnlyNVIDIAsOwnDisplayCounts(t *testing.T) {
	drm := fstest.MapFS{
		"card0/device/vendor": {Data: []byte("0x1a03\n")}, // a server's management chip
		"card0-VGA-1/status":  {Data: []byte("connected\n")},
		"card1/device/vendor": {Data: []byte("0x10de\n")},
		"card1-DP-1/status":   {Data: []byte("disconnected\n")},
	}
	if nvidiaHasDisplay(drm) {
		t.Error("a card with no display has one")
	}
	drm["card1-DP-2/status"] = drm["card0-VGA-1/status"]
	if !nvidiaHasDisplay(drm) {
		t.Error("a card's display is not found")
	}
}
