package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

type program struct {
	*abi.Program
	device   *Device
	kernel   *driver.Kernel
	pipeline Pipeline
	overlaps bool // as in a Dispatch
	number   uint32
	tables   uint64        // their address
	memory   driver.Memory // of the tables

	specializer *specializer // nil for a variant, and where none are wanted
}

func (p *program) Kernel() *driver.Kernel { return p.kernel }

// Load implements driver.Device.
func (d *Device) Load(k *driver.Kernel) (driver.Program, error) {
	if err := cmp.Or(d.failure(), d.collect(math.MaxInt64)); err != nil {
		return nil, err
	}
	code, err := d.traits.compile(k, abi.Shape{})
	if err != nil {
		return nil, err
	}
	p, err := d.load(k, code)
	if err != nil {
		return nil, err
	}
	p.specializer = newSpecializer(p)
	return p, nil
}

func (d *Device) load(k *driver.Kernel, code *abi.Program) (*program, error) {
	pipeline, err := d.backend.Compile(code)
	if err == nil {
		err = d.backend.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("kernel %s: %w", k.Name, d.note(err))
	}
	p := &program{Program: code, device: d, kernel: k, pipeline: pipeline, overlaps: slices.Contains(code.Requires, abi.FeatureOverlap)}
	if len(code.Tables) > 0 {
		if p.memory, err = d.own(d.allocData(code.Tables, code.Pool)); err != nil {
			d.backend.Unload(pipeline)
			return nil, fmt.Errorf("kernel %s: %w", k.Name, err)
		}
		p.tables = p.memory.Address()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	p.number = d.loads
	d.loads++
	d.programs[p.number] = p
	return p, nil
}

// Free implements driver.Program.
func (p *program) Free() {
	if p.specializer != nil {
		p.specializer.free()
	}
	if p.memory != nil {
		p.memory.Free()
	}
	p.device.later(0, func() { p.device.unload(p) })
}

// unload frees a program whose launches have ended. Its sites stay while a report has yet to be read.
func (d *Device) unload(p *program) {
	d.backend.Unload(p.pipeline)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unloaded = append(d.unloaded, p.number)
	if slices.ContainsFunc(d.queues, func(q *Queue) bool { return q.report.Block != nil && abi.Pending(q.report.bytes()) }) {
		return
	}
	for _, number := range d.unloaded {
		delete(d.programs, number)
	}
	d.unloaded = d.unloaded[:0]
}

func (d *Device) lookup(number uint32) (kernel string, sites []abi.Site) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.programs[number]
	if p == nil {
		return "?", nil
	}
	return p.kernel.Name, p.Sites
}

// compile returns the kernel's code for the device, if the device can run it.
func (t *Traits) compile(k *driver.Kernel, shape abi.Shape) (*abi.Program, error) {
	p, err := k.Compile(abi.Target{Name: t.Target, Features: t.Info.Features, SharedBytes: t.Info.MaxSharedBytes, Shape: shape})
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
