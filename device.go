package kiln

import (
	"context"
	"errors"
	"slices"

	"github.com/gokiln/kiln/internal/runtime/check"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/internal/runtime/profile"
)

// A Device is a GPU or the CPU, and the [Queue] that its buffers' methods use.
// Each opening is independent of the others.
type Device struct {
	queueRef
	device *host.Device
}

func (d *Device) inner() *host.Device {
	if d == nil {
		return nil
	}
	return d.device
}

// DeviceInfo describes a device.
type DeviceInfo struct {
	Name     string // for [OpenDevice]: "cpu", "go", "cuda:0", "vulkan:1"
	Driver   string // "cpu", which has the devices "cpu" and "go"; "cuda"; or "vulkan"
	Model    string // the vendor's name for the hardware
	Version  string // of the interface and the vendor's driver
	Software bool   // a GPU interface that runs on the CPU
	Memory   int64  // in bytes
	// Features names what the device does natively, such as "float64" and "subgroups".
	// The CPU runs every kernel.
	Features []string

	// Processors counts the parts that each run groups of their own: multiprocessors, compute units or cores.
	// It is 0 if the driver does not say, as on Vulkan with a GPU that is not NVIDIA's or AMD's.
	Processors int

	SubgroupSize    int
	MaxGroupThreads int
	MaxGroupSize    [3]int
	MaxSharedBytes  int
	MaxAllocation   int64 // bytes in one buffer
}

// String returns the device's name and model.
func (i DeviceInfo) String() string { return i.Name + " (" + i.Model + ")" }

func describe(i host.Info) DeviceInfo {
	return DeviceInfo{
		Name: i.Name(), Driver: i.Driver, Model: i.Model, Version: i.Version,
		Software: i.Software, Memory: i.Memory, Features: slices.Clone(i.Features),
		Processors: i.Processors, SubgroupSize: i.Lanes, MaxGroupThreads: i.MaxGroupThreads, MaxGroupSize: i.MaxGroupSize,
		MaxSharedBytes: i.MaxSharedBytes, MaxAllocation: i.MaxAllocation,
	}
}

// Devices lists what [OpenDevice] can open. The CPU is always there, and comes last: as "go", which
// calls a kernel's Go function, and then as "cpu", which runs it as vector code.
// Metal, which has not been run on a Mac, is listed only if KILN_DEVICE names it.
func Devices() []DeviceInfo {
	found, _ := host.List()
	infos := make([]DeviceInfo, len(found))
	for i, info := range found {
		infos[i] = describe(info)
	}
	return infos
}

// Open opens the device that the environment variable KILN_DEVICE names. Without it, Open takes
// a CUDA device, else a Vulkan GPU, else the CPU, which it prefers to Vulkan in software.
func Open() (*Device, error) { return opened(host.OpenBest()) }

// OpenDevice opens "cpu", "go", the best device of "cuda", "vulkan" or "metal", or a numbered one
// such as "cuda:1". It never puts another device in its place: the error says what is missing.
func OpenDevice(name string) (*Device, error) { return opened(host.Open(name)) }

func opened(d *host.Device, err error) (*Device, error) {
	if err != nil {
		return nil, err
	}
	if err := check.Watch(d); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	if err := profile.FromEnvironment(d); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return &Device{host.RefTo(d.Queue), d}, nil
}

// Info describes d.
func (d *Device) Info() DeviceInfo { return describe(d.device.Info) }

// String returns the device's name and model.
func (d *Device) String() string { return d.Info().String() }

// Device returns d.
func (d *Device) Device() *Device { return d }

// Sync waits for the work on d's own queue, and returns its [Fault], if any. It does not wait
// for streams. Cancelling ctx ends the wait, not the work.
func (d *Device) Sync(ctx context.Context) error { return host.QueueOf(d).Sync(ctx) }

// After makes later work on d's own queue wait for what q holds now.
func (d *Device) After(q Queue) error { return host.QueueOf(d).After(host.QueueOf(q)) }

// Handle is like [Stream.Handle], for d's own queue.
func (d *Device) Handle() (uintptr, error) { return host.QueueOf(d).Handle() }

// MemoryStats holds the memory figures of one opening of a device. Sizes are in bytes.
type MemoryStats struct {
	Buffers  int   // that are open, without their views
	InUse    int64 // by those buffers
	Peak     int64 // the most that InUse has been
	Reserved int64 // held from the system, pools included
	Total    int64 // that the hardware has
}

// Memory returns the present figures.
func (d *Device) Memory() MemoryStats { return MemoryStats(d.device.Memory()) }

// StartProfile has d's time and memory written to time.pprof and memory.pprof in dir, for
// "go tool pprof", until d is closed or stop is called. Devices that are given the same folder
// share the files. KILN_PROFILE=dir does the same for every device that a program opens.
//
// Stop waits for the work that was profiled, and returns its [Fault] as Sync would.
func (d *Device) StartProfile(dir string) (stop func() error, err error) {
	return profile.Start(d.device, dir)
}

// Close waits for all work, and closes d with its streams, buffers and graphs. It returns a
// [Fault] that no call has returned yet. Closing twice is harmless.
func (d *Device) Close() error {
	if d == nil {
		return nil
	}
	return d.device.Close()
}

// Shutdown is like [Device.Close], but stops waiting when ctx ends. Its error then wraps ctx's,
// and names the kernel that is still running. The device is closed all the same: calls that were
// waiting for it return [ErrClosed], and a later Close returns at once. No driver can stop a
// kernel, so the device's memory is freed, and borrowed slices let go, only if that one ends.
func (d *Device) Shutdown(ctx context.Context) error {
	if d == nil {
		return nil
	}
	return d.device.Shutdown(ctx)
}
