package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

type program struct {
	*abi.Program
	kernel   *driver.Kernel
	pipeline Pipeline
	number   uint32
	tables   uint64 // their address; they last as long as the device
}

func (p *program) Kernel() *driver.Kernel { return p.kernel }

// Load implements driver.Device.
func (d *Device) Load(k *driver.Kernel) (driver.Program, error) {
	if err := d.failure(); err != nil {
		return nil, err
	}
	code, err := d.traits.compile(k)
	if err != nil {
		return nil, err
	}
	pipeline, err := d.backend.Compile(code)
	if err == nil {
		err = d.backend.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("kernel %s: %w", k.Name, d.note(err))
	}
	var tables uint64
	if len(code.Tables) > 0 {
		memory, err := d.Upload(code.Tables)
		if err != nil {
			return nil, fmt.Errorf("kernel %s: %w", k.Name, err)
		}
		tables = memory.Address()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	p := &program{code, k, pipeline, uint32(len(d.programs)), tables}
	d.programs = append(d.programs, p)
	return p, nil
}

func (d *Device) lookup(number uint32) (kernel string, sites []abi.Site) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if int64(number) >= int64(len(d.programs)) {
		return "?", nil
	}
	return d.programs[number].kernel.Name, d.programs[number].Sites
}

// compile returns the kernel's code for the device, if the device can run it.
func (t *Traits) compile(k *driver.Kernel) (*abi.Program, error) {
	p, err := k.Compile(abi.Target{Name: t.Target, Features: t.Info.Features, SharedBytes: t.Info.MaxSharedBytes})
	if err != nil {
		return nil, err
	}
	if lacks := t.lacks(p); len(lacks) > 0 {
		return nil, fmt.Errorf("kernel %s is %w on %s: it needs %s", k.Name, driver.ErrLacking, t.Info.Model, strings.Join(lacks, ", "))
	}
	return p, nil
}

func (t *Traits) lacks(p *abi.Program) (lacks []string) {
	for _, feature := range p.Requires {
		if !slices.Contains(t.Info.Features, feature) {
			lacks = append(lacks, feature)
		}
	}
	within := func(need, limit int, what string) {
		if need > limit {
			lacks = append(lacks, fmt.Sprintf("%d %s (the limit is %d)", need, what, limit))
		}
	}
	within(p.Group[0]*p.Group[1]*p.Group[2], t.Info.MaxGroupThreads, "threads in a group")
	for axis, name := range "XYZ" {
		within(p.Group[axis], t.Info.MaxGroupSize[axis], "threads along "+string(name))
	}
	within(p.Shared, t.Info.MaxSharedBytes, "bytes of shared memory")
	within(p.Passed(), t.MaxArguments, "bytes of arguments")
	return lacks
}
