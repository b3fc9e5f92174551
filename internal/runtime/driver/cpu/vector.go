package cpu

import (
	"context"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/machine"
)

// instructionSet returns what the device cpu compiles kernels to, or why it calls their Go functions.
var instructionSet = sync.OnceValues(func() (abi.InstructionSet, error) {
	if info, ok := debug.ReadBuildInfo(); ok {
		if tool := watchedBy(info.Settings); tool != "" {
			return "", errors.New("the program is built for " + tool)
		}
	}
	if err := machine.Usable(); err != nil {
		return "", err
	}
	return machine.Sets()[0], nil
})

// watchedBy names the tool, if any, that a build is meant for and that sees only Go code.
func watchedBy(settings []debug.BuildSetting) string {
	for _, s := range settings {
		switch {
		case slices.Contains([]string{"-race", "-msan", "-asan", "-cover"}, s.Key) && s.Value == "true":
			return s.Key
		case s.Key == "-gcflags" && slices.Contains(strings.Fields(strings.ReplaceAll(s.Value, "=", " ")), "-N"):
			return "a debugger"
		}
	}
	return ""
}

// vectorCode is a kernel as machine code.
type vectorCode struct {
	usual *machine.Code
	// These are compiled when a launch first needs them. The second takes any size too.
	anySize, oneLane func() (*machine.Code, error)
	labels           context.Context // that name the kernel in profiles
}

func (d *device) compile(k *driver.Kernel) (*vectorCode, error) {
	compiler := func(options abi.MachineOptions) func() (*machine.Code, error) {
		options.Set, options.Lanes = d.set, d.lanes
		return sync.OnceValues(func() (*machine.Code, error) {
			p, err := k.Compile(abi.Target{Name: abi.TargetCPU, Machine: options})
			if err != nil {
				return nil, err
			}
			return machine.Map(p.Machine)
		})
	}
	usual, err := compiler(abi.MachineOptions{})()
	if err != nil {
		return nil, err
	}
	return &vectorCode{usual, compiler(abi.MachineOptions{AnySize: true}), compiler(abi.MachineOptions{AnySize: true, OneLane: true}),
		pprof.WithLabels(context.Background(), pprof.Labels("kernel", k.Name))}, nil
}

// A vectorLaunch is a launch of machine code, which may have been started.
type vectorLaunch struct {
	machine.Job
	memory []unsafe.Pointer // kept alive, since the code has only addresses
	next   int              // the first unit that has not been started
	paused *machine.Run     // what has been started and has not ended
}

// start returns a launch that shares l's arguments and buffers.
func (c *vectorCode) start(l *driver.Launch) (v vectorLaunch, err error) {
	v.Code, v.Args, v.Extent, v.Output = c.usual, l.Args, l.Extent, os.Stderr
	v.Grain = v.Code.Width
	if v.Code.Loops && v.Grain > 1 { // a few heavy indices are better spread over cores than over lanes
		v.Grain = int(min(v.size()/int64(runtime.GOMAXPROCS(0)), int64(min(v.Grain, v.Extent[0]))))
	}
	switch {
	case v.Code.Loops && v.Code.Width > 1 && v.Grain < minLanes:
		v.Grain = 1
		v.Code, err = c.oneLane()
	case !v.Code.Suits(l.Args):
		v.Code, err = c.anySize()
	}
	return v, err
}

// minLanes is the fewest active lanes for which a vector is quicker than scalar code.
const minLanes = 3

// keep returns the same launch in a form that outlives l.
func (v vectorLaunch) keep(l *driver.Launch) *vectorLaunch {
	v.Args = slices.Clone(v.Args)
	for _, use := range l.Buffers {
		v.memory = append(v.memory, Pointer(use.Memory, 0))
	}
	return &v
}

func (v *vectorLaunch) size() int64 { return int64(v.Extent[0] * v.Extent[1] * v.Extent[2]) }

func (v *vectorLaunch) done() bool { return v.paused == nil && v.next == v.Units() }

// runAlone runs growing pieces on the caller's goroutine, and stops if the launch proves heavier than those before it.
func (v *vectorLaunch) runAlone() *abi.Fault {
	r, units := v.Begin(), v.Units()
	for size := max(units/32, 1); v.next < units; size *= 8 {
		lo := v.next
		v.next += min(size, units-lo)
		r.Take(lo, v.next)
		for !r.Done() {
			if fault := r.Step(2 * worthSharingBudget); fault != nil {
				r.End()
				return fault
			}
			if r.Paused() {
				v.paused = r
				return nil
			}
		}
		if r.Spent() > worthSharingBudget {
			break
		}
	}
	r.End()
	return nil
}

// worthSharingBudget is worthSharing in the instructions that the code counts, which is quicker than reading a clock.
const worthSharingBudget = 300_000

// A launch holds Go's processors only for its first milliseconds, and in short steps. Stepping aside
// costs some microseconds, so it then takes long ones, which only a fault or Shutdown waits for.
const (
	patience             = 4 * time.Millisecond
	shortStep, asideStep = 1 << 17, 1 << 23 // instructions
)

// runVector returns when every unit has run, or one has faulted, or the device is abandoned.
func (p *program) runVector(d *device, v vectorLaunch) error {
	defer runtime.KeepAlive(v.memory)
	if v.next == 0 && v.size() <= p.light.Load() {
		pprof.SetGoroutineLabels(p.vector.labels)
		fault := v.runAlone()
		pprof.SetGoroutineLabels(context.Background())
		if fault != nil {
			return fault
		}
	}
	if v.done() {
		return nil
	}
	var spent effort
	var stop atomic.Bool
	began := time.Now()
	step := func(r *machine.Run) *abi.Fault {
		if time.Since(began) < patience {
			return r.Step(shortStep)
		}
		return r.StepAside(asideStep)
	}
	finish := func(r *machine.Run) error {
		defer spent.since(spent.start())
		defer r.End()
		for !r.Done() && !stop.Load() && !d.isAbandoned() {
			if fault := step(r); fault != nil {
				stop.Store(true)
				return fault
			}
		}
		return nil
	}
	first := v.next
	if v.paused != nil {
		first-- // it counts as one more unit
	}
	err := p.crew.Spread(v.Units()-first, func(worker, lo, hi int) error {
		pprof.SetGoroutineLabels(p.vector.labels)
		defer pprof.SetGoroutineLabels(context.Background())
		if first+lo < v.next {
			if err := finish(v.paused); err != nil {
				return err
			}
			lo++
		}
		r := d.reserve.begin(&v.Job, worker)
		r.Take(first+lo, first+hi)
		return finish(r)
	})
	if v.next == 0 && spent.isLight() {
		p.light.Store(v.size())
	} else {
		p.light.Store(0)
	}
	return err
}
