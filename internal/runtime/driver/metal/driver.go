//go:build darwin || (linux && (amd64 || arm64))

// Package metal runs Metal libraries on a Mac's GPUs, through the Objective-C runtime and with no cgo.
//
// It has not been run on a Mac. It also builds for Linux, where its tests give it a stand-in for Apple's libraries.
package metal

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// Driver opens the system's GPUs.
var Driver = &System{gpus: sync.OnceValues(systemGPUs)}

// A System is a driver.Driver on one set of libraries.
type System struct {
	gpus func() ([]*gpu, error)
}

// StandIn returns a driver on libraries that imitate Apple's on the CPU.
func StandIn(find func(symbol string) uintptr) *System {
	return &System{sync.OnceValues(func() ([]*gpu, error) {
		gpus, err := findGPUs(find)
		for _, g := range gpus {
			g.traits.Info.Software, g.traits.Watchdog = true, false
		}
		return gpus, err
	})}
}

// A gpu is a device before it is opened. It is never released.
type gpu struct {
	*frameworks
	device  object
	unified bool // it shares the host's memory
	traits  engine.Traits
}

// Devices implements driver.Driver.
func (s *System) Devices() ([]driver.Info, error) {
	gpus, err := s.gpus()
	var infos []driver.Info
	for _, g := range gpus {
		infos = append(infos, g.traits.Info)
	}
	return infos, err
}

func (s *System) gpu(index int) (*gpu, error) {
	gpus, err := s.gpus()
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= len(gpus) {
		return nil, fmt.Errorf("there is no Metal device %d: the last is %d", index, len(gpus)-1)
	}
	return gpus[index], nil
}

// Open implements driver.Driver.
func (s *System) Open(index int) (driver.Device, error) {
	g, err := s.gpu(index)
	if err != nil {
		return nil, err
	}
	b, err := newBackend(g)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", g.traits.Info.Model, err)
	}
	return engine.Open(b, g.traits)
}

func systemGPUs() ([]*gpu, error) {
	var libraries []native.Library
	for _, path := range []string{
		"/usr/lib/libobjc.A.dylib",
		"/usr/lib/libSystem.B.dylib",
		"/System/Library/Frameworks/Foundation.framework/Foundation",
		"/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics", // without which there is no default device
		"/System/Library/Frameworks/Metal.framework/Metal",
	} {
		library, err := native.Open(path)
		if err != nil {
			return nil, fmt.Errorf("cannot load Metal (%w)", err)
		}
		libraries = append(libraries, library)
	}
	return findGPUs(func(symbol string) uintptr {
		for _, library := range libraries {
			if address := library.Symbol(symbol); address != 0 {
				return address
			}
		}
		return 0
	})
}

func findGPUs(find func(symbol string) uintptr) (gpus []*gpu, err error) {
	f, err := newFrameworks(find)
	if err != nil {
		return nil, err
	}
	defer f.pop(f.push())
	unusable := errors.New("there is no GPU for Metal")
	for _, device := range f.devices() {
		g := &gpu{frameworks: f, device: device}
		if err := g.describeDevice(); err != nil {
			unusable = err
			f.release(device)
			continue
		}
		gpus = append(gpus, g)
	}
	if len(gpus) == 0 {
		return nil, unusable
	}
	return gpus, nil
}

// devices returns objects that the caller must release. In a virtual machine the list may lack the default one.
func (f *frameworks) devices() (devices []object) {
	all := object(native.Call(f.copyAllDevices))
	defer f.release(all)
	for i := range f.send(all, count) {
		devices = append(devices, f.object(f.object(all, objectAtIndex, i), retain))
	}
	if len(devices) > 0 {
		return devices
	}
	if device := object(native.Call(f.createDefaultDevice)); device != 0 {
		return []object{device}
	}
	return nil
}

// macOS returns the system's release, such as "15.3".
func (f *frameworks) macOS() string {
	name, text := native.CString("kern.osproductversion"), new([32]byte)
	defer runtime.KeepAlive(name)
	size := uintptr(len(text) - 1)
	defer runtime.KeepAlive(&size)
	native.Call(f.sysctl, native.Address(name), native.Address(text), native.Address(&size), 0, 0)
	return native.GoString(&text[0])
}

const (
	familyApple1 = 1001 // values of MTLGPUFamily
	familyApple7 = 1007 // the M1, which brought simdgroup_matrix

	maxGroupThreads = 1024
)

func (g *gpu) describeDevice() error {
	model, macOS := g.text(g.object(g.device, deviceName)), g.macOS()
	lanes, err := g.lanes()
	if err != nil {
		return fmt.Errorf("%s is not usable: %w", model, err)
	}
	g.unified = g.is(g.device, hasUnifiedMemory)
	memory := int64(g.send(g.device, recommendedMaxWorkingSetSize))
	// The threads along an axis must fit 32 bits.
	const maxGroups = math.MaxUint32 / maxGroupThreads
	g.traits = engine.Traits{
		Target:       abi.TargetMetal,
		MaxGroups:    [3]int{maxGroups, maxGroups, maxGroups},
		MaxArguments: math.MaxInt32, // a large block travels in a buffer of its own
		Batches:      true,
		OneStatus:    true,
		Watchdog:     true,
		Info: driver.Info{
			Model:           model,
			Version:         "Metal, macOS " + macOS,
			Discrete:        !g.unified,
			Memory:          memory,
			Features:        g.features(macOS),
			Lanes:           lanes,
			MaxGroupThreads: maxGroupThreads,
			MaxGroupSize:    [3]int{maxGroupThreads, maxGroupThreads, maxGroupThreads},
			MaxSharedBytes:  int(g.send(g.device, maxThreadgroupMemoryLength)),
			MaxAllocation:   min(memory, int64(g.send(g.device, maxBufferLength))) &^ 255,
		},
	}
	return nil
}

// lanes returns the size of a subgroup. For the GPUs of Intel Macs, only a pipeline tells it.
func (g *gpu) lanes() (int, error) {
	if g.is(g.device, supportsFamily, familyApple1) {
		return 32, nil
	}
	state, err := g.newPipelineState(moveLibrary, moveEntry)
	if err != nil {
		return 0, err
	}
	defer g.release(state)
	return int(g.send(state, threadExecutionWidth)), nil
}

func (g *gpu) features(macOS string) []string {
	names := []string{
		abi.FeatureInt8, abi.FeatureInt16, abi.FeatureInt64, abi.FeatureFloat16,
		abi.FeatureStorage8, abi.FeatureStorage16, abi.FeatureSubgroups,
	}
	if g.is(g.device, supportsFamily, familyApple7) {
		names = append(names, abi.FeatureMetalMatrices)
	}
	major, _, _ := strings.Cut(macOS, ".")
	if n, _ := strconv.Atoi(major); n >= 15 { // which brought fences
		names = append(names, abi.FeatureMemoryModel)
	}
	slices.Sort(names)
	return names
}
