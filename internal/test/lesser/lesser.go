// Package lesser lets a GPU stand in for lesser ones in tests, so that it runs the code
// that they would get: that for sm_80 and sm_75, and Vulkan's with lesser matrix units or none.
package lesser

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/cuda"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan"
	"github.com/gokiln/kiln/internal/runtime/host"
)

var listed atomic.Bool

// List adds the stand-ins to kiln.Devices until the test ends.
func List(t *testing.T) {
	listed.Store(true)
	t.Cleanup(func() { listed.Store(false) })
}

func init() {
	host.Register("as-sm86", standIn{cuda.Driver, []string{abi.FeatureWGMMA, abi.FeatureOverlap}, 99 << 10})
	host.Register("as-sm75", standIn{cuda.Driver, []string{abi.FeatureWGMMA, abi.FeatureOverlap, abi.FeatureMMA}, 64 << 10})
	host.Register("as-khr", standIn{vulkan.Driver, []string{abi.FeatureMatrixExtended}, 48 << 10})
	host.Register("as-plain", standIn{vulkan.Driver, []string{"matrix-"}, 32 << 10})
}

// A standIn has the first device of a driver, if that is a real GPU.
type standIn struct {
	driver.Driver
	hidden []string // how the names of features start
	shared int
}

func (s standIn) hides(feature string) bool {
	return slices.ContainsFunc(s.hidden, func(start string) bool { return strings.HasPrefix(feature, start) })
}

func (s standIn) lessen(info driver.Info) driver.Info {
	info.Features, info.MaxSharedBytes = slices.DeleteFunc(slices.Clone(info.Features), s.hides), min(info.MaxSharedBytes, s.shared)
	return info
}

func (s standIn) Devices() ([]driver.Info, error) {
	if listed.Load() {
		if infos, _ := s.Driver.Devices(); len(infos) > 0 && !infos[0].Software && slices.ContainsFunc(infos[0].Features, s.hides) {
			return []driver.Info{s.lessen(infos[0])}, nil
		}
	}
	return nil, errors.New("no GPU stands in for this one")
}

func (s standIn) Open(index int) (driver.Device, error) {
	d, err := s.Driver.Open(index)
	return device{d, s}, err
}

type device struct {
	driver.Device
	as standIn
}

func (d device) Info() driver.Info { return d.as.lessen(d.Device.Info()) }

func (d device) Load(k *driver.Kernel) (driver.Program, error) {
	fewer := *k
	fewer.Compile = func(t abi.Target) (*abi.Program, error) {
		info := d.Info()
		t.Features, t.SharedBytes = info.Features, info.MaxSharedBytes
		p, err := k.Compile(t)
		if err == nil && (p.Shared > t.SharedBytes || !t.Has(p.Requires...)) {
			return nil, fmt.Errorf("kernel %s is %w on the stand-in", k.Name, driver.ErrLacking)
		}
		return p, err
	}
	return d.Device.Load(&fewer)
}
