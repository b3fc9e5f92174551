// Package cputhread runs the threads of a kernel on the host's processors.
//
// A group's threads take turns: each runs until it ends or must wait for others. Under the race
// detector those turns are hidden from it and only barriers order memory, so it sees the races
// that a GPU would have.
package cputhread

import (
	"fmt"
	"os"
	"strconv"

	"github.com/gokiln/kiln/internal/abi"
)

// LanesVariable names the environment variable that sets the size of subgroups.
const LanesVariable = "KILN_CPU_LANES"

const (
	usualLanes = 32
	maxLanes   = 64
)

// DefaultLanes returns the size of a subgroup: 32, or the power of two up to 64 in [LanesVariable].
// For any other setting it returns 32 and an error.
func DefaultLanes() (int, error) {
	setting := os.Getenv(LanesVariable)
	if setting == "" {
		return usualLanes, nil
	}
	if n, err := strconv.Atoi(setting); err == nil && 0 < n && n <= maxLanes && n&(n-1) == 0 {
		return n, nil
	}
	return usualLanes, fmt.Errorf("%s=%q: want a power of two up to %d", LanesVariable, setting, maxLanes)
}

// A Grid is the shape of a launch. Each count is at least 1.
type Grid struct {
	Groups [3]int
	Size   [3]int // of a group
	Lanes  int    // in a subgroup: a power of two up to 64, or 0 for DefaultLanes
}

// Run runs the groups from lo up to hi, counted with X fastest. T is gpu.Thread.
// The error is that of DefaultLanes, or an *abi.Fault that lacks only the kernel's name.
func Run[T ~struct{ state *thread }](grid Grid, lo, hi int, kernel func(T)) error {
	if grid.Lanes == 0 {
		var err error
		if grid.Lanes, err = DefaultLanes(); err != nil {
			return err
		}
	}
	g := newGroup(grid, func(t *thread) { kernel(T{t}) })
	defer g.workers.close()
	for id := lo; id < hi; id++ {
		if fault := g.run(id); fault != nil {
			return fault
		}
	}
	return nil
}

// A group is the scheduler of one group at a time, and what its threads have in common.
type group struct {
	Grid
	kernel  func(*thread)
	place   [3]int
	threads []thread
	workers workers
	shared  *variable // a list, in the order of first use
	fault   *abi.Fault

	// Each of these is used in turns, so that a thread that has run ahead to the next meeting
	// does not disturb what the others have yet to read from this one.
	gathered [2][]uint64
	uniform  [2]uint64
	barriers [2]edge

	ended edge
}

func newGroup(grid Grid, kernel func(*thread)) *group {
	n := grid.Size[0] * grid.Size[1] * grid.Size[2]
	g := &group{Grid: grid, kernel: kernel, threads: make([]thread, n)}
	g.gathered = [2][]uint64{make([]uint64, n), make([]uint64, n)}
	for i := range g.threads {
		g.threads[i] = thread{group: g, index: i, place: unflatten(i, grid.Size)}
	}
	return g
}

func unflatten(i int, size [3]int) [3]int {
	return [3]int{i % size[0], i / size[0] % size[1], i / size[0] / size[1]}
}

//go:norace
func (g *group) run(id int) *abi.Fault {
	g.place = unflatten(id, g.Groups)
	for v := g.shared; v != nil; v = v.next {
		clear(v.bytes)
	}
	for i := range g.threads {
		t := &g.threads[i]
		t.status, t.meetings = unborn, [statuses]uint{}
	}
	for g.fault == nil {
		for lo := 0; lo < len(g.threads) && g.fault == nil; lo += g.Lanes {
			g.advanceSubgroup(g.threads[lo:min(lo+g.Lanes, len(g.threads))])
		}
		if !g.meet(g.threads, atBarrier) && !g.meet(g.threads, atUniform) {
			break
		}
	}
	for i := range g.threads {
		if t := &g.threads[i]; t.status != unborn && t.status != ended {
			g.advance(t) // to unwind it, after a fault
		}
	}
	g.ended.acquire()
	return g.fault
}

// advanceSubgroup runs the lanes until they have ended or wait for the whole group.
//
//go:norace
func (g *group) advanceSubgroup(lanes []thread) {
	for again := true; again; again = g.meet(lanes, atGather) {
		for i := 0; i < len(lanes) && g.fault == nil; i++ {
			g.advance(&lanes[i])
		}
	}
}

// meet reports whether all of the threads wait at a meeting of this kind.
// If only some do, the first of those faults.
//
//go:norace
func (g *group) meet(threads []thread, kind status) bool {
	var first *thread
	waiting := 0
	for i := len(threads) - 1; i >= 0; i-- {
		if threads[i].status == kind {
			first = &threads[i]
			waiting++
		}
	}
	if g.fault == nil && 0 < waiting && waiting < len(threads) {
		first.stranded = strandedText[kind]
		g.advance(first)
	}
	return g.fault == nil && waiting == len(threads)
}

// advance gives a thread its turn.
//
//go:norace
func (g *group) advance(t *thread) {
	if t.status == unborn {
		t.worker = g.workers.get(t)
	}
	for t.worker.resume(); t.status == wantsMemory; t.worker.resume() {
		g.allocate(t)
	}
	if t.status == ended {
		g.workers.put(t.worker)
	}
}
