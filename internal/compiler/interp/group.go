package interp

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A Group runs one unit at a time: an index, or a group of threads.
type Group struct {
	*Job
	fuel    *int64
	shared  []byte
	regions []region // but for private arrays
	unit    [3]uint64

	// If threads wait for each other, crew has a place for each, which is filled at its first turn.
	// Otherwise they run one after another as spare, and crew has those that have not ended in one turn.
	crew    []*Thread
	spare   *Thread
	started int
}

// A State says why threads have stopped running. Of several, the greatest counts.
type State uint8

// Only Ended occurs without a Watch.
const (
	Ended  State = iota // or, inside this package, waiting for the others
	Halted              // by the observer
	Tired               // they have had their share of the fuel
)

const (
	unlimited   = 1 << 62 // fuel
	threadSteps = 4       // the cost of starting a thread
	// fillSpeed is how many bytes are reset for the cost of an instruction.
	fillSpeed = 64
	// cacheLineWords of spare room keep two processors' registers from sharing a cache line.
	cacheLineWords = 16
)

// NewGroup returns a group for Start.
func (j *Job) NewGroup() *Group {
	g := &Group{Job: j, regions: slices.Clone(j.regions)}
	if j.launch.Watch != nil {
		g.fuel = &j.launch.Watch.Fuel
	} else {
		g.fuel = &(&[cacheLineWords]int64{unlimited})[0]
	}
	for i, m := range j.memories {
		if m.Space == ir.Constant {
			g.regions[i] = regionOf(m.Data)
		}
	}
	g.shared = j.carve(ir.Shared, g.regions)
	*g.fuel -= int64(len(g.shared)) / BytesPerStep
	if j.cooperates {
		g.crew = make([]*Thread, j.threads)
	}
	return g
}

func (g *Group) newThread() *Thread {
	t := &Thread{Job: g.Job, fuel: g.fuel, regions: slices.Clone(g.regions)}
	t.registers = append(make([]uint64, 0, len(g.Job.registers)+cacheLineWords), g.Job.registers...)
	t.private = g.carve(ir.Private, t.regions)
	*g.fuel -= g.threadBytes() / BytesPerStep
	return t
}

// Start makes g the unit with the given number, counted with X varying fastest.
func (g *Group) Start(unit int) { g.start(Place(unit, g.launch.Extent)) }

func (g *Group) start(unit [3]uint64) {
	g.unit, g.started = unit, 0
	if g.launch.DirtyShared {
		fill(g.shared, unstored)
	} else if len(g.shared) > 0 {
		clear(g.shared)
		*g.fuel -= int64(len(g.shared)) / fillSpeed
	}
	if !g.cooperates {
		g.crew = g.crew[:0]
	}
	for number, t := range g.crew {
		if t != nil {
			t.start(unit, number)
		}
	}
}

// start makes t the thread with the given number in a unit.
func (t *Thread) start(unit [3]uint64, number int) {
	*(*[3]uint64)(t.registers[regUnit:]) = unit
	if t.kernel.Rank == 0 {
		*(*[3]uint64)(t.registers[regLocal:]) = Place(number, t.kernel.Group)
		t.registers[regLane], t.registers[regSubgroup] = uint64(number%t.launch.Lanes), uint64(number/t.launch.Lanes)
	}
	fill(t.private, unstored)
	*t.fuel -= threadSteps + int64(len(t.private))/fillSpeed
	t.Number, t.next, t.stopped = number, 0, nil
}

// Resume gives the threads turns until all have ended, or some have stopped short.
// It leaves about floor of the fuel. Its errors are those of Run.
func (g *Group) Resume(floor int64) (State, error) {
	if g.cooperates {
		return g.runTogether(floor)
	}
	return g.runApart(floor)
}

// inTurn returns which of n has the turn numbered i.
func (g *Group) inTurn(i, n int) int {
	if w := g.launch.Watch; w != nil && w.Backwards {
		return n - 1 - i
	}
	return i
}

func (g *Group) runApart(floor int64) (state State, err error) {
	if len(g.crew) > 0 {
		state, err = g.takeTurns(0, len(g.crew), floor)
		g.crew = slices.DeleteFunc(g.crew, func(t *Thread) bool { return t.stopped != nil })
	}
	for ; g.started < g.threads && err == nil; g.started++ {
		if *g.fuel <= floor {
			return Tired, nil
		}
		if g.spare == nil {
			g.spare = g.newThread()
		}
		g.spare.start(g.unit, g.inTurn(g.started, g.threads))
		var own State
		if own, err = g.spare.run(floor); own != Ended {
			state, g.crew, g.spare = max(state, own), append(g.crew, g.spare), nil
		}
	}
	return state, err
}

// takeTurns gives a turn to each of the crew from lo up to hi that is not waiting.
func (g *Group) takeTurns(lo, hi int, floor int64) (state State, err error) {
	for i := range hi - lo {
		if *g.fuel <= floor {
			return Tired, nil
		}
		number := lo + g.inTurn(i, hi-lo)
		if g.crew[number] == nil {
			g.crew[number] = g.newThread()
			g.crew[number].start(g.unit, number)
		}
		if t := g.crew[number]; t.stopped == nil {
			own, err := t.run(floor)
			if err != nil {
				return own, err
			}
			state = max(state, own)
		}
	}
	return state, nil
}

func (g *Group) runTogether(floor int64) (State, error) {
	lanes := g.launch.Lanes
	subgroups := (g.threads + lanes - 1) / lanes
	for {
		state := Ended
		for i := range subgroups {
			lo := g.inTurn(i, subgroups) * lanes
			own, err := g.runSubgroup(lo, min(lo+lanes, g.threads), floor)
			if err != nil {
				return own, err
			}
			state = max(state, own)
		}
		if state != Ended {
			*g.fuel -= int64(g.threads) // for looking at those that wait
			return state, nil
		}
		in, err := meet(g.crew, ir.Op.GroupWide, "is not reached by all threads of the group")
		if in == nil {
			return Ended, err
		}
		if v := in.source; v.Op == ir.OpUniform {
			for _, t := range g.crew {
				copy(t.registers[in.to:], g.crew[0].registers[in.x:][:v.Type.Lanes()])
			}
		} else if g.observer != nil {
			g.observer.Barrier()
		}
	}
}

// runSubgroup runs the crew from lo up to hi until each has returned or waits for the whole group.
func (g *Group) runSubgroup(lo, hi int, floor int64) (State, error) {
	for {
		if state, err := g.takeTurns(lo, hi, floor); state != Ended || err != nil {
			return state, err
		}
		in, err := meet(g.crew[lo:hi], ir.Op.SubgroupWide, "is not reached by all lanes of the subgroup")
		if in == nil {
			return Ended, err
		}
		exchange(in, g.crew[lo:hi])
	}
}

// meet returns the instruction of that kind at which all the threads wait, and lets them go on.
// It returns nil if none waits at one.
func meet(threads []*Thread, kind func(ir.Op) bool, complaint string) (*instruction, error) {
	first := slices.IndexFunc(threads, func(t *Thread) bool { return kind(t.stopped.source.Op) })
	if first < 0 {
		return nil, nil
	}
	in := threads[first].stopped
	for _, t := range threads {
		if t.stopped != in {
			return nil, t.undefined(in.source, complaint)
		}
		t.stopped = nil
	}
	return in, nil
}
