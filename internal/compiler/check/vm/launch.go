package vm

import (
	"errors"
	"math/bits"
	"slices"
)

// A Launch is one run of a Program.
type Launch struct {
	Extent [3]int // indices or groups, at least 1 on every axis
	Args   []byte // the argument block
	Lanes  int    // in a subgroup
	// Budget bounds the work in steps. An instruction is one, and so are four bytes of memory taken.
	Budget int64
	// Fetch copies out a part of a buffer, given by its number among them, as it is before the launch.
	Fetch func(buffer int, offset int64, dst []byte) error
	// Trace, which tests set, is told of each access to a buffer and of what it stores, if that is known.
	Trace func(buffer int, offset int64, stored []byte)

	backwards bool // the last units and threads go first
}

// A Result is what a rehearsal came to.
type Result struct {
	Races []Race
	Steps int64
	Whole bool  // every thread ran to its end
	Err   error // ErrFault, or what Fetch returned
}

// ErrFault ends a rehearsal in which a thread has faulted, or has done what is undefined.
var ErrFault = errors.New("the launch faults")

const (
	bytesPerStep = 4
	maxPaused    = 1 << 14 // threads in groups that have been set aside
	maxCount     = 1 << 31 // of threads, and of ticks of the clock
)

// A machine is the state of one rehearsal.
type machine struct {
	*Program
	*Launch
	history
	fuel      int64
	err       error
	threads   int      // in a group
	registers []uint64 // as each thread starts
	bound     []binding
	pages     map[uint64]*dataPage
	arrays    [Private + 1]int64 // the bytes in each space

	started      []int // the units, in the order in which they began
	finished     int
	paused       []*group
	spareGroup   *group
	spareThreads []*thread
	changes      int // of memory by atomics, which a thread that polls may be waiting for
	races        []Race
}

// Rehearse looks for races in a launch. Where atomics steer threads, one schedule may order two
// accesses by luck, as when thread 0 resets a counter that all then add to. So half of the budget
// goes to the opposite schedule.
func (p *Program) Rehearse(l *Launch) Result {
	if !slices.ContainsFunc(p.Accesses, func(a Access) bool { return a.Polls }) {
		return p.Run(l)
	}
	part := *l
	part.Budget /= 2
	first := p.Run(&part)
	if first.Err != nil || len(first.Races) > 0 {
		return first
	}
	part.backwards = true
	second := p.Run(&part)
	second.Steps += first.Steps
	return second
}

// Run follows one schedule through as much of a launch as its budget allows. A unit is an index or a group.
func (p *Program) Run(l *Launch) Result {
	m := &machine{Program: p, Launch: l, fuel: l.Budget, threads: volume(p.Group)}
	m.bind()
	units := volume(l.Extent)
	next := m.runInOrder(units)
	m.runSpread(next, units)
	m.resume()
	return Result{m.races, l.Budget - m.fuel, m.finished == units, m.err}
}

func volume(size [3]int) int { return size[0] * size[1] * size[2] }

func place(n int, size [3]int) [3]uint64 {
	if n < size[0] {
		return [3]uint64{uint64(n)}
	}
	return [3]uint64{uint64(n % size[0]), uint64(n / size[0] % size[1]), uint64(n / size[0] / size[1])}
}

func (m *machine) running() bool {
	return m.fuel > 0 && m.err == nil && m.clock < maxCount && int64(len(m.started))*int64(m.threads) < maxCount
}

func (m *machine) take(bytes int64) { m.fuel -= bytes / bytesPerStep }

// runInOrder runs units from the first for a quarter of the budget, and further for as long as
// all seem to fit in it. It returns the first that it has not run.
func (m *machine) runInOrder(units int) (next int) {
	for ; next < units && m.running(); next++ {
		spent := m.Budget - m.fuel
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
		m.fuel--
	}
}

// start runs a unit. One that waits for another is set aside. So is one that takes most of the
// fuel, but not sooner: a kernel tends to write last.
func (m *machine) start(unit int) {
	if m.backwards {
		unit = volume(m.Extent) - 1 - unit
	}
	g := m.newGroup(unit)
	if m.runGroup(g, m.fuel/8) == ended || (len(m.paused)+1)*m.threads > maxPaused {
		m.spareGroup = g
	} else {
		m.paused = append(m.paused, g)
	}
}

// resume gives what is left of the budget to the groups that were set aside.
func (m *machine) resume() {
	for moved := true; moved && m.running(); {
		changes := m.changes
		moved = false
		m.paused = slices.DeleteFunc(m.paused, func(g *group) bool {
			state := m.runGroup(g, m.fuel/2)
			moved = moved || state != polling || m.changes != changes
			return state == ended
		})
	}
}
