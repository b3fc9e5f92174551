package host

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/cpu"
)

// This file asks the compiler which of a graph's steps can run as one. Package fuse has the rules.

// A Stage is what a graph runs for one step, or for several that are fused.
type Stage struct {
	*Event             // the step, or the fused launch
	Steps     []*Event // as they were recorded
	Why       string   // it is not fused with the stage before
	Unwritten []string // the parameters, as "Kernel.name", whose scratch memory is never stored to
	Beside    bool     // it may overlap the stage before
	Body      []*Stage // of a loop

	faulting int // the step that can fault
	// alone runs it for an observer that takes a graph apart. As a function, it keeps graphs out of programs that record none.
	alone func(*Queue) error
}

// Names returns those of the steps.
func (s *Stage) Names() (names []string) {
	for _, step := range s.Steps {
		names = append(names, step.Name())
	}
	return names
}

// commands returns the stage as a driver takes it. Each step that is a launch takes a ticket, fused or not.
func (s *Stage) commands() []driver.Command {
	own := s.Command
	own.Beside = s.Beside
	switch {
	case s.Op == OpLoop:
		own.Loop = &driver.Loop{Flag: s.Uses[0].span(), Body: commandsOf(s.Body)}
		return []driver.Command{own, {Blanks: 1}}
	case len(s.Steps) > 1:
		return []driver.Command{{Blanks: s.faulting}, own, {Blanks: len(s.Steps) - 1 - s.faulting}}
	}
	return []driver.Command{own}
}

func commandsOf(stages []*Stage) (commands []driver.Command) {
	for _, s := range stages {
		commands = append(commands, s.commands()...)
	}
	return commands
}

// Filled notes that the latest step that q has recorded stores each element of v exactly once.
func Filled(q Queuer, v *View) {
	queue := RefOf(q).q
	if queue == nil || queue.recording == nil || Len(v) == 0 {
		return
	}
	r := queue.recording
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.steps) == 0 {
		return
	}
	latest := *r.steps[len(r.steps)-1] // a copy, since an inner graph may share the step
	latest.Uses = slices.Clone(latest.Uses)
	for i, u := range latest.Uses {
		if u.Writes && u.Allocation == v.alloc && u.Offset == v.offset && u.Bytes == v.size() {
			latest.Uses[i].filled = true
		}
	}
	r.steps[len(r.steps)-1] = &latest
}

// A fusion is the work on one graph.
type fusion struct {
	graph   *Graph
	device  abi.FusingDevice
	scratch map[*Allocation]int // its number, or 0 if anything but the kernels of one stretch may read it
}

// threadsPerProcessor is how many it takes to keep one of a GPU's processors busy.
const threadsPerProcessor = 256

func (g *Graph) fuse() []*Stage {
	info := &g.device.Info
	f := fusion{graph: g, scratch: map[*Allocation]int{}}
	f.device.LoopsFault = slices.Contains(info.Features, abi.QuirkLoopLimit)
	if info.Driver != CPU {
		f.device.Threads = max(info.Processors, 1) * threadsPerProcessor
	}
	f.numberScratch(g.steps, map[*Allocation]*Event{})
	return f.stages(g.steps)
}

// stretches cuts steps into loops, each alone, and the lists of steps between them.
func stretches[T any](steps []T, event func(T) *Event) (all [][]T) {
	for len(steps) > 0 {
		n := slices.IndexFunc(steps, func(step T) bool { return event(step).Op == OpLoop })
		if n < 0 {
			n = len(steps)
		}
		n = max(n, 1)
		all, steps = append(all, steps[:n]), steps[n:]
	}
	return all
}

func itself(e *Event) *Event { return e }

// numberScratch fills f.scratch. First has the first step of the stretch in which each allocation was met.
func (f *fusion) numberScratch(steps []*Event, first map[*Allocation]*Event) {
	for _, stretch := range stretches(steps, itself) {
		start := new(Event) // the same steps may be recorded twice
		for _, step := range stretch {
			for _, u := range step.Uses {
				a := u.Allocation
				if first[a] == nil && a.unreachable() {
					first[a], f.scratch[a] = start, len(first)+1
				}
				if first[a] != start || step.Op != OpLaunch && !u.Writes {
					delete(f.scratch, a)
				}
			}
			f.numberScratch(step.Steps, first)
		}
	}
}

// unreachable reports whether a is a graph's scratch memory, to which the program has no way left.
func (a *Allocation) unreachable() bool {
	return a.lender != nil && a.lender.recording != nil && a.closed() && !a.strayed.Load() && !a.exposed.Load()
}

func (f *fusion) stages(steps []*Event) (stages []*Stage) {
	for _, stretch := range stretches(steps, itself) {
		if loop := stretch[0]; loop.Op == OpLoop {
			stages = append(stages, &Stage{Event: loop, Steps: stretch, Body: f.stages(loop.Steps)})
			continue
		}
		for _, planned := range f.plan(stretch) {
			stages = append(stages, f.realise(planned, stretch[:planned.Steps])...)
			stretch = stretch[planned.Steps:]
		}
	}
	for i := 1; i < len(stages); i++ {
		if s, before := stages[i], stages[i-1].Event; s.Why == "" && s.Op == OpLaunch && before.Op == OpLaunch {
			s.Why = whyNotCompiled(before, s.Event)
		}
	}
	return stages
}

// whyNotCompiled explains two launches that the compiler has said nothing of, since it did not see both.
func whyNotCompiled(launches ...*Event) string {
	for _, e := range launches {
		if err := cpu.WhyGo(e.Launch.Program); err != nil {
			return fmt.Sprintf("%s runs as Go code, since it did not compile: %v", e.Kernel.Name, err)
		}
	}
	return "only compiled kernels are fused, and this device calls Go functions"
}

func (f *fusion) plan(events []*Event) []abi.Stage {
	steps := make([]abi.Step, len(events))
	var fusers []abi.Fuser
	for i, e := range events {
		if e.Op != OpLaunch {
			continue
		}
		step, uses := &steps[i], e.Uses
		for _, b := range e.Launch.Buffers {
			var use Use
			if b.Memory != nil {
				use, uses = uses[0], uses[1:]
			}
			step.Scratch = append(step.Scratch, f.scratch[use.Allocation])
			step.Filled = append(step.Filled, use.filled)
		}
		if e.Kernel.Fuser != nil && !cpu.NeedsGo(e.Launch.Program) {
			step.Name, step.Kernel, step.Limited = e.Kernel.Name, e.Kernel.Fuser, e.limited
			step.Extent, step.Args = e.Launch.Extent, e.Launch.Args
			fusers = append(fusers, step.Kernel)
		}
	}
	if len(fusers) < 2 {
		return slices.Repeat([]abi.Stage{{Steps: 1}}, len(steps))
	}
	return fusers[0].Fuse(steps, f.device)
}

// realise returns the planned stage, or its steps one by one if the device cannot run the fused kernel.
func (f *fusion) realise(planned abi.Stage, steps []*Event) []*Stage {
	s := &Stage{Event: steps[0], Steps: steps, Why: planned.Why, Beside: planned.Beside}
	if len(steps) == 1 {
		return []*Stage{s}
	}
	d := f.graph.device
	fused := d.fusedKernel(planned, steps[planned.Faulting].Kernel)
	program, err := d.load(fused.kernel, fused.holder)
	if err == nil {
		err = cpu.WhyGo(program)
	}
	if err != nil {
		var apart []*Stage
		for i, step := range steps {
			apart = append(apart, &Stage{Event: step, Steps: steps[i : i+1], Why: fmt.Sprint("the fused kernel did not compile: ", err)})
		}
		apart[0].Why = planned.Why
		return apart
	}
	launch := &driver.Launch{Program: program, Extent: planned.Extent, Args: planned.Args}
	s.Event = &Event{Op: OpLaunch, Command: driver.Command{Launch: launch}, Kernel: fused.kernel, holder: fused.holder}
	for _, step := range steps {
		launch.Buffers = append(launch.Buffers, step.Launch.Buffers...)
		for _, u := range step.Uses {
			if !u.Writes || !slices.Contains(planned.Unwritten, f.scratch[u.Allocation]) {
				continue
			}
			if name := step.Kernel.Name + "." + u.Name; !slices.Contains(s.Unwritten, name) {
				s.Unwritten = append(s.Unwritten, name)
			}
		}
	}
	s.faulting = planned.Faulting
	alone := f.graph.newDriverGraph([]*Stage{{Event: s.Event, Steps: steps, faulting: s.faulting}})
	s.alone = func(q *Queue) error { return q.runGraph(alone) }
	return []*Stage{s}
}

// A fusedKernel stays loaded while a graph or the device's table has its holder.
type fusedKernel struct {
	kernel *driver.Kernel
	holder *Holder
}

// maxFused is how many a device keeps for later graphs.
const maxFused = 256

// fusedKernel returns a stage's kernel, whose faults have the name of another.
func (d *Device) fusedKernel(stage abi.Stage, faulting *driver.Kernel) fusedKernel {
	key := stage.Key + faulting.Name
	d.mu.Lock()
	defer d.mu.Unlock()
	if known, ok := d.fused[key]; ok {
		return known
	}
	for other := range maps.Keys(d.fused) {
		if len(d.fused) < maxFused {
			break
		}
		delete(d.fused, other)
	}
	d.fused[key] = fusedKernel{&driver.Kernel{Package: faulting.Package, Name: faulting.Name, Compile: stage.Code.Compile}, new(Holder)}
	return d.fused[key]
}
