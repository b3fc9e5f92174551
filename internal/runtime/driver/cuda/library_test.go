//go:build (darwin || linux || windows) && (amd64 || arm64)

package cuda

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// The figures are sizeof and offsetof, for the types of cuda.h.
func TestLayouts(t *testing.T) {
	got := [...]uintptr{
		unsafe.Sizeof(kernelNode{}), unsafe.Offsetof(kernelNode{}.parameters),
		unsafe.Sizeof(clearNode{}), unsafe.Offsetof(clearNode{}.elementSize),
		unsafe.Sizeof(copyNode{}), unsafe.Offsetof(copyNode{}.dst),
		unsafe.Offsetof(copySide{}.memoryType), unsafe.Offsetof(copySide{}.address), unsafe.Offsetof(copySide{}.pitch),
		unsafe.Sizeof(launchConfig{}), unsafe.Offsetof(launchConfig{}.attributes),
		unsafe.Sizeof(launchAttribute{}), unsafe.Offsetof(launchAttribute{}.value),
	}
	if want := [...]uintptr{56, 40, 40, 20, 200, 88, 32, 48, 72, 56, 40, 72, 8}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A pretence is a library that answers only the questions asked before a device is opened.
type pretence struct {
	version, devices, major int32
	initResult              result
	blind                   bool // to the host's memory
	missing                 string
}

func (p pretence) find(symbol string) uintptr {
	if symbol == p.missing {
		return 0
	}
	return native.Callback(func(out, which uintptr) uintptr {
		switch {
		case symbol == "cuInit":
			return uintptr(p.initResult)
		case symbol == "cuDriverGetVersion":
			*native.Pointer[int32](out) = p.version
		case symbol == "cuDeviceGetCount":
			*native.Pointer[int32](out) = p.devices
		case symbol == "cuDeviceGetAttribute" && which == capabilityMajor:
			*native.Pointer[int32](out) = p.major
		case symbol == "cuDeviceGetAttribute" && (which == canMapHostMemory || which == unifiedAddressing) && !p.blind:
			*native.Pointer[int32](out) = 1
		}
		return 0
	})
}

func TestUnusableDriversSayWhy(t *testing.T) {
	for want, p := range map[string]pretence{
		"too old: it has CUDA 10.2, and Kiln needs 11.4": {version: 10020, missing: "cuGraphInstantiateWithFlags"},
		"it lacks cuGraphLaunch":                         {version: 12000, missing: "cuGraphLaunch"},
		"does not start: cuInit: CUDA error 803":         {version: 12000, initResult: 803},
		"finds no device":                                {version: 12000, initResult: noDevice},
		"no device":                                      {version: 12000},
		"it is sm_60, and Kiln needs sm_75":              {version: 12000, devices: 2, major: 6},
		"cannot address the host":                        {version: 12000, devices: 1, major: 8, blind: true},
	} {
		if _, err := findCards(p.find); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", p, err, want)
		}
	}
	if cards, err := findCards(pretence{version: 12000, devices: 2, major: 8}.find); len(cards) != 2 {
		t.Errorf("got %d cards and %v, want 2", len(cards), err)
	}
}
