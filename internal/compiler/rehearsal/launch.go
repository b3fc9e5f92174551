package rehearsal

import (
	"math/bits"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
)

const (
	maxPaused        = 1 << 14 // threads in groups that have been set aside
	interleavedUnits = 8       // that are under way together
	maxCount         = 1 << 31 // of threads, and of ticks of the clock
)

// A Schedule is one way to run a launch.
type Schedule struct {
	Backwards bool // the last units and threads go first
	// Interleaved ends a thread's turn at each of its first few atomics, so that others catch up with it.
	Interleaved bool
	// Trace, which tests set, is told of each access to a buffer and of what it stores, if that is known.
	Trace func(buffer int, offset int64, stored []byte)
}

// A machine is the state of one rehearsal, and the interpreter's Observer.
type machine struct {
	*Program
	*abi.Rehearsal
	interp.Watch
	history
	interleaved bool
	trace       func(buffer int, offset int64, stored []byte)
	job         *interp.Job
	faults      bool
	err         error
	threads     int // in a group
	bound       []binding
	pages       map[uint64]*dataPage

	started    []int // the units, in the order in which they began
	finished   int
	current    *group
	paused     []*group
	spareGroup *group
	changes    int // of memory by atomics, which a thread that polls may be waiting for
	races      []abi.Race
}

// Rehearse implements abi.Inspection. Where atomics steer threads, one schedule may order two
// accesses by luck. Thread 0 may reset a counter before all others add to it, which shows when it
// goes last. Or it may empty a list of work before any other starts, which shows when they take turns.
func (p *Program) Rehearse(r *abi.Rehearsal) abi.Findings {
	if !slices.ContainsFunc(p.accesses, func(a access) bool { return a.polls }) {
		return p.Run(r, Schedule{})
	}
	var found abi.Findings
	for _, s := range []Schedule{{}, {Backwards: true}, {Interleaved: true}} {
		part, steps := *r, found.Steps
		part.Budget /= 2
		if s.Interleaved {
			part.Budget /= 4
		}
		found = p.Run(&part, s)
		found.Steps += steps
		if found.Err != nil || found.Faults || len(found.Races) > 0 {
			break
		}
	}
	return found
}

// Run follows one schedule through as much of a launch as its budget allows. A unit is an index or a group.
func (p *Program) Run(r *abi.Rehearsal, s Schedule) abi.Findings {
	m := &machine{Program: p, Rehearsal: r, trace: s.Trace, interleaved: s.Interleaved, threads: volume(p.group)}
	m.Watch = interp.Watch{Observer: m, Fuel: r.Budget, Backwards: s.Backwards}
	m.err = m.bind()
	units := volume(r.Extent)
	next := m.runInOrder(units)
	m.runSpread(next, units)
	m.resume()
	return abi.Findings{Races: m.races, Steps: r.Budget - m.Fuel, Whole: m.finished == units, Faults: m.faults, Err: m.err}
}

func volume(size [3]int) int { return size[0] * size[1] * size[2] }

func (m *machine) stopped() bool { return m.faults || m.err != nil }

func (m *machine) running() bool {
	return m.Fuel > 0 && !m.stopped() && m.clock < maxCount && int64(len(m.started))*int64(m.threads) < maxCount
}

func (m *machine) take(bytes int64) { m.Fuel -= bytes / interp.BytesPerStep }

// runInOrder runs units from the first for a quarter of the budget, and further for as long as
// all seem to fit in it. It returns the first that it has not run.
func (m *machine) runInOrder(units int) (next int) {
	for ; next < units && m.running(); next++ {
		spent := m.Budget - m.Fuel
		if spent > m.Budget/4 && float64(spent)/float64(next)*float64(units) > float64(m.Budget) {
			break
		}
		m.start(next)
	}
	return next
}

// runSpread runs short stretches of the units from lo on: at both ends, the middle, the quarters
// and so on, each with its neighbours along every axis.
func (m *machine) runSpread(lo, units int) {
	if lo == units {
		return
	}
	length, seen := max(lo/64, 1), map[int]bool{}
	row, plane := m.Extent[0], m.Extent[0]*m.Extent[1]
	around := func(centre int) {
		for _, unit := range [...]int{centre, centre - length, centre + row, centre - row, centre + plane, centre - plane} {
			if unit < 0 || unit >= units || seen[unit/length] {
				continue
			}
			seen[unit/length] = true
			first := unit - unit%length
			for n := max(first, lo); n < units && n-first < length && m.running(); n++ {
				m.start(n)
			}
		}
	}
	around(units - 1)
	for i := uint64(0); m.running() && len(m.started) < units; i++ {
		centre, _ := bits.Mul64(bits.Reverse64(i), uint64(units))
		around(int(centre))
		m.Fuel--
	}
}

// start runs a unit. One that waits for another is set aside. So is one that takes most of the
// fuel, but not sooner: a kernel tends to write last.
func (m *machine) start(unit int) {
	if m.Backwards {
		unit = volume(m.Extent) - 1 - unit
	}
	g := m.newGroup(unit)
	if m.runGroup(g, m.Fuel/8) == interp.Ended || (len(m.paused)+1)*m.threads > maxPaused {
		m.spareGroup = g
	} else {
		m.paused = append(m.paused, g)
	}
	if m.interleaved && len(m.paused) >= interleavedUnits {
		m.resume()
	}
}

// resume gives what is left of the budget to the groups that were set aside.
func (m *machine) resume() {
	for moved := true; moved && m.running(); {
		changes := m.changes
		moved = false
		m.paused = slices.DeleteFunc(m.paused, func(g *group) bool {
			state := m.runGroup(g, m.Fuel/2)
			moved = moved || state != interp.Halted || m.changes != changes
			return state == interp.Ended
		})
	}
}
