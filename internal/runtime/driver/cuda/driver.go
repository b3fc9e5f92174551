// Package cuda runs PTX kernels through NVIDIA's driver, and needs no toolkit.
package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

const (
	minVersion    = 11040
	minCapability = 75
	maxArguments  = 4096
)

// Driver opens NVIDIA's devices. Their numbers are CUDA's.
var Driver driver.Driver = cudaDriver{sync.OnceValues(systemCards)}

type cudaDriver struct {
	cards func() ([]*card, error)
}

// A card is a device before it is opened.
type card struct {
	*library
	ordinal    int
	handle     int32
	capability int
	seesHost   bool // one address means the same to the card and the host
	traits     engine.Traits
}

func (d cudaDriver) Devices() ([]driver.Info, error) {
	cards, err := d.cards()
	var infos []driver.Info
	for _, c := range cards {
		infos = append(infos, c.traits.Info)
	}
	return infos, err
}

func (d cudaDriver) Open(index int) (driver.Device, error) {
	cards, err := d.cards()
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= len(cards) {
		return nil, fmt.Errorf("there is no CUDA device %d: the last is %d", index, len(cards)-1)
	}
	c := cards[index]
	context, err := c.retain()
	if err != nil {
		return nil, err
	}
	b := &backend{primary: context, card: c, own: map[*abi.Program]engine.Pipeline{}}
	opened, err := engine.Open(b, c.traits)
	if err != nil {
		return nil, err
	}
	return device{opened.(*engine.Device), b}, nil
}

func systemCards() ([]*card, error) {
	names := map[string][]string{"linux": {"libcuda.so.1", "libcuda.so"}, "windows": {"nvcuda.dll"}}
	loaded, err := native.Open(names[runtime.GOOS]...)
	if err != nil {
		return nil, fmt.Errorf("no NVIDIA driver is installed (%w)", err)
	}
	return findCards(loaded.Symbol)
}

func versionText(v int32) string { return fmt.Sprintf("%d.%d", v/1000, v%1000/10) }

var errNoDevice = errors.New("the NVIDIA driver finds no device")

func findCards(find func(symbol string) uintptr) ([]*card, error) {
	l := new(library)
	for f, symbol := range symbols {
		l[f] = find(symbol)
	}
	var version, count int32
	if l[cuDriverGetVersion] != 0 && l[cuGetErrorName] != 0 && l[cuGetErrorString] != 0 {
		if err := l.call(cuDriverGetVersion, native.Address(&version)); err != nil {
			return nil, err
		}
		if version < minVersion {
			return nil, fmt.Errorf("the NVIDIA driver is too old: it has CUDA %s, and Kiln needs %s", versionText(version), versionText(minVersion))
		}
	}
	for f, address := range l {
		if address == 0 && !function(f).optional() {
			return nil, fmt.Errorf("the NVIDIA driver is too old or damaged: it lacks %s", symbols[f])
		}
	}
	if r := l.try(cuInit, 0); r == noDevice {
		return nil, errNoDevice
	} else if r != success {
		return nil, fmt.Errorf("the NVIDIA driver does not start: %w", l.check(cuInit, r))
	}
	if err := l.call(cuDeviceGetCount, native.Address(&count)); err != nil {
		return nil, err
	}
	cards, unusable := make([]*card, count), errNoDevice
	for i := range cards {
		cards[i] = &card{library: l, ordinal: i}
		if err := cards[i].describe(version); err != nil {
			return nil, err
		}
		if unusable != nil {
			unusable = cards[i].unusable()
		}
	}
	if unusable != nil {
		return nil, unusable
	}
	return cards, nil
}

// Values of CUdevice_attribute.
const (
	maxThreadsPerBlock = 1
	maxBlockDimX       = 2
	maxGridDimX        = 5
	warpSize           = 10
	multiprocessors    = 16
	kernelExecTimeout  = 17
	integrated         = 18
	canMapHostMemory   = 19
	unifiedAddressing  = 41
	capabilityMajor    = 75
	capabilityMinor    = 76
	maxSharedPerBlock  = 97 // for a function that opts in
)

func (c *card) describe(version int32) error {
	if err := c.call(cuDeviceGet, native.Address(&c.handle), uintptr(c.ordinal)); err != nil {
		return err
	}
	var name [256]byte
	var memory int64
	err := c.call(cuDeviceGetName, native.Address(&name), uintptr(len(name)-1), uintptr(c.handle))
	if err == nil {
		err = c.call(cuDeviceTotalMem, native.Address(&memory), uintptr(c.handle))
	}
	attribute := func(which uintptr) int {
		var value int32
		if err == nil {
			err = c.call(cuDeviceGetAttribute, native.Address(&value), which, uintptr(c.handle))
		}
		return int(value)
	}
	axes := func(x uintptr) [3]int { return [3]int{attribute(x), attribute(x + 1), attribute(x + 2)} }
	c.capability = 10*attribute(capabilityMajor) + attribute(capabilityMinor)
	c.seesHost = attribute(canMapHostMemory) != 0 && attribute(unifiedAddressing) != 0
	c.traits = engine.Traits{
		Target:       abi.TargetPTX,
		MaxGroups:    axes(maxGridDimX),
		MaxArguments: maxArguments,
		Watchdog:     attribute(kernelExecTimeout) != 0,
		Info: driver.Info{
			Model:           native.GoString(&name[0]),
			Version:         fmt.Sprintf("CUDA %s, sm_%d", versionText(version), c.capability),
			Discrete:        attribute(integrated) == 0,
			Loops:           version >= loopVersion && !slices.Contains(c.library[:], 0),
			Memory:          memory,
			Features:        features(c.capability, version),
			Lanes:           attribute(warpSize),
			Processors:      attribute(multiprocessors),
			MaxGroupThreads: attribute(maxThreadsPerBlock),
			MaxGroupSize:    axes(maxBlockDimX),
			MaxSharedBytes:  attribute(maxSharedPerBlock),
			MaxAllocation:   memory &^ 255,
		},
	}
	return err
}

func features(capability int, version int32) []string {
	names := []string{
		abi.FeatureInt8, abi.FeatureInt16, abi.FeatureInt64, abi.FeatureFloat16, abi.FeatureFloat64,
		abi.FeatureStorage8, abi.FeatureStorage16, abi.FeatureDeviceAddress, abi.FeatureMemoryModel,
		abi.FeatureAtomic64, abi.FeatureSharedAtomic64, abi.FeatureAtomicFloat32, abi.FeatureAtomicFloat64,
		abi.FeatureSubgroups, abi.FeatureSubgroupTypes, abi.FeatureDot4, abi.FeatureFMA, abi.FeatureRounding16,
		abi.FeatureExactSpecials16, abi.FeatureExactSpecials32, abi.FeatureExactSpecials64,
		abi.FeatureDenormals16, abi.FeatureDenormals32, abi.FeatureDenormals64,
	}
	if capability >= 80 {
		names = append(names, abi.FeatureBFloat16)
	}
	if capability >= 80 && version >= 11050 {
		names = append(names, abi.FeatureMMA)
	}
	if capability == 90 && version >= 12000 {
		names = append(names, abi.FeatureWGMMA)
	}
	if capability >= 89 {
		names = append(names, abi.FeatureFloat8)
	}
	if capability >= 90 && version >= loopVersion {
		names = append(names, abi.FeatureOverlap)
	}
	slices.Sort(names)
	return names
}

func (c *card) unusable() error {
	switch model := c.traits.Info.Model; {
	case c.capability < minCapability:
		return fmt.Errorf("%s is %w: it is sm_%d, and Kiln needs sm_%d", model, driver.ErrUnsupported, c.capability, minCapability)
	case !c.seesHost:
		return fmt.Errorf("%s is %w: it cannot address the host's memory", model, driver.ErrUnsupported)
	}
	return nil
}

// retain never has its release, as in CUDA's runtime: making the context is slow.
// Each opening asks anew, because other code may have reset the device since the last.
func (c *card) retain() (primary, error) {
	if err := c.unusable(); err != nil {
		return primary{}, err
	}
	var context uintptr
	err := c.call(cuDevicePrimaryCtxRetain, native.Address(&context), uintptr(c.handle))
	return primary{c.library, context}, err
}
