// Package host is the host API without its type parameters. Package kiln wraps it for users, and
// packages launch and jit start kernels through it. It checks every call, so that drivers need not.
package host

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/cpu"
)

// CPU names the driver that is always present.
const CPU = "cpu"

// Go names that driver's second device, which calls kernels as Go functions.
const Go = "go"

// Metal names the driver that is used only when named, since it has not been run on Apple's hardware.
const Metal = "metal"

type namedDriver struct {
	name string
	driver.Driver
}

// builtin lists the drivers in the order that OpenBest prefers them.
var builtin = []namedDriver{
	{"cuda", cudaDriver},
	{"vulkan", vulkanDriver},
	{Metal, metalDriver},
	{CPU, cpu.Driver},
}

// An absent driver is one that this program was built without.
type absent struct{ reason string }

func (a absent) Devices() ([]driver.Info, error) { return nil, errors.New(a.reason) }

func (a absent) Open(int) (driver.Device, error) { return nil, errors.New(a.reason) }

var registered struct {
	sync.Mutex
	drivers []namedDriver
}

// Register adds a driver for tests. It is listed and opened by name, and never chosen unasked.
// It takes the place of a built-in driver of that name.
func Register(name string, d driver.Driver) {
	registered.Lock()
	defer registered.Unlock()
	registered.drivers = append(registered.drivers, namedDriver{name, d})
}

func drivers() []namedDriver {
	registered.Lock()
	defer registered.Unlock()
	all := slices.Clone(builtin)
	for _, d := range registered.drivers {
		if i := slices.IndexFunc(builtin, func(b namedDriver) bool { return b.name == d.name }); i >= 0 {
			all[i] = d
		} else {
			all = append(all, d)
		}
	}
	return all
}

// Driver returns the driver of that name, which is built in.
func Driver(name string) driver.Driver {
	all := drivers()
	return all[slices.IndexFunc(all, func(d namedDriver) bool { return d.name == name })].Driver
}

// An Info describes a device and says how to ask for it.
type Info struct {
	Driver string
	Index  int
	driver.Info
}

// Name returns what Open takes.
func (i Info) Name() string {
	switch {
	case i.Driver != CPU:
		return i.Driver + ":" + strconv.Itoa(i.Index)
	case i.Index == cpu.Go:
		return Go
	}
	return CPU
}

// An Unusable is a driver that has no device.
type Unusable struct {
	Driver string
	Reason error
}

// List returns the devices, and the drivers that have none. It leaves out Metal unless KILN_DEVICE names that.
func List() (devices []Info, unusable []Unusable) {
	named, _, _ := strings.Cut(os.Getenv("KILN_DEVICE"), ":")
	return list(slices.DeleteFunc(drivers(), func(d namedDriver) bool { return d.name == Metal && named != Metal }))
}

// ListAll is List with Metal.
func ListAll() (devices []Info, unusable []Unusable) { return list(drivers()) }

func list(drivers []namedDriver) (devices []Info, unusable []Unusable) {
	for _, d := range drivers {
		found, err := d.list()
		if err != nil {
			unusable = append(unusable, Unusable{d.name, err})
		}
		if d.name == CPU {
			slices.Reverse(found) // the device that Open falls back to comes last
		}
		devices = append(devices, found...)
	}
	return devices, unusable
}

func (d namedDriver) list() ([]Info, error) {
	found, err := d.Devices()
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errors.New("the driver reports no devices")
	}
	devices := make([]Info, len(found))
	for i, info := range found {
		devices[i] = Info{d.name, i, info}
	}
	return devices, nil
}

// bestFirst sorts discrete GPUs before integrated ones, and those before software.
func bestFirst(devices []Info) []Info {
	rank := func(d Info) int {
		switch {
		case d.Software:
			return 2
		case d.Discrete:
			return 0
		}
		return 1
	}
	sort.SliceStable(devices, func(i, j int) bool { return rank(devices[i]) < rank(devices[j]) })
	return devices
}

// elementGroupThreads is the size of an element kernel's groups. Vulkan lets a device stop at half that.
const elementGroupThreads = 256

// OpenBest opens the device that KILN_DEVICE names, or else the best GPU that works, or else the CPU.
func OpenBest() (*Device, error) {
	if name := os.Getenv("KILN_DEVICE"); name != "" {
		d, err := open(name)
		if err != nil {
			return nil, fmt.Errorf("kiln: KILN_DEVICE=%q: %w", name, err)
		}
		return d, nil
	}
	for _, d := range builtin {
		if d.name == Metal {
			continue
		}
		devices, _ := d.list()
		for _, info := range bestFirst(devices) {
			if info.Software || d.name == CPU {
				break
			}
			if info.MaxGroupThreads < elementGroupThreads {
				continue
			}
			if opened, err := d.open(info); err == nil {
				return opened, nil
			}
		}
	}
	return Open(CPU)
}

// Open opens "driver:index", or the best device of "driver".
func Open(name string) (*Device, error) {
	d, err := open(name)
	if err != nil {
		return nil, fmt.Errorf("kiln: device %q: %w", name, err)
	}
	return d, nil
}

func open(name string) (*Device, error) {
	kind, number, numbered := strings.Cut(name, ":")
	var known []string
	for _, d := range drivers() {
		names := []string{d.name}
		if d.name == CPU {
			names = append(names, Go)
		}
		known = append(known, names...)
		which := slices.Index(names, kind)
		if which < 0 {
			continue
		}
		devices, err := d.list()
		if err != nil {
			return nil, err
		}
		if d.name == CPU { // each name has one device
			devices = devices[which:][:1]
		}
		if !numbered {
			return d.open(bestFirst(devices)[0])
		}
		if number == "" || strings.Trim(number, "0123456789") != "" {
			return nil, fmt.Errorf("%q is not a device number, as in %s:0", number, kind)
		}
		for i, info := range devices {
			if strconv.Itoa(i) == number {
				return d.open(info)
			}
		}
		return nil, fmt.Errorf("no such device: the last one is %s", devices[len(devices)-1].Name())
	}
	return nil, fmt.Errorf("unknown device: the names are %s, each with an optional number as in %s:0", strings.Join(known, ", "), known[0])
}

func (d namedDriver) open(info Info) (*Device, error) {
	if unsafe.Sizeof(0) != 8 {
		return nil, fmt.Errorf("a 32-bit host is %w: devices use Go's 64-bit layout", driver.ErrUnsupported)
	}
	opened, err := d.Open(info.Index)
	if err != nil {
		return nil, err
	}
	info.Info = opened.Info()
	return newDevice(info, opened)
}
