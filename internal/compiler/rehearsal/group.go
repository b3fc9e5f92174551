package rehearsal

import "github.com/gokiln/kiln/internal/compiler/interp"

// A group is a unit while it runs. That of an element kernel has one thread.
type group struct {
	*interp.Group
	first     uint32 // the serial number of its first thread; they count from 1
	barrierAt uint32 // the time of its last barrier
	threads   []thread
	shadows   []shadow // of the shared arrays, by memory
}

// A thread is what a rehearsal knows of one, beside the interpreter.
type thread struct {
	knows  int32  // the event that it comes after
	polls  int32  // atomics in a row that have changed nothing
	yields int32  // the turns that it has given up in an interleaved schedule
	polled uint64 // the highest address among those
}

func (m *machine) newGroup(unit int) *group {
	g := m.spareGroup
	m.spareGroup = nil
	if g == nil {
		g = &group{Group: m.job.NewGroup(), threads: make([]thread, m.threads), shadows: make([]shadow, len(m.memories))}
	}
	g.Start(unit)
	g.first, g.barrierAt = uint32(len(m.started)*m.threads+1), 0
	m.started = append(m.started, unit)
	clear(g.threads)
	for i := m.buffers; i < len(g.shadows); i++ {
		g.shadows[i].released = nil
	}
	return g
}

// runGroup lets g's threads take turns until they have ended, the fuel is down to floor,
// or they are Halted, which is when they only poll or let other groups catch up.
func (m *machine) runGroup(g *group, floor int64) interp.State {
	m.current = g
	for {
		changes := m.changes
		state, err := g.Resume(floor)
		m.faults = m.faults || err != nil
		switch {
		case m.stopped():
			return interp.Tired
		case state == interp.Ended:
			m.finished++
			return state
		case m.Fuel <= floor:
			return interp.Tired
		case state == interp.Halted && (m.changes == changes || m.interleaved):
			return state
		}
	}
}
