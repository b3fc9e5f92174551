package vm

import "slices"

// A group is a unit while it runs. That of an element kernel has one thread.
type group struct {
	place     [3]uint64
	first     uint32 // the serial number of its first thread
	barrierAt uint32 // the time of its last barrier
	threads   []*thread
	ready     []*thread // from head on
	head      int
	live      int   // threads that have not ended
	waiting   int   // for the whole group
	arrived   []int // lanes that wait, in each subgroup
	shared    []byte
	shadows   []shadow // of the shared arrays, by memory
}

// A state says why a thread or a group has stopped running.
type state uint8

const (
	ended state = iota
	tired       // it has had its share of the budget
	polling
	atGroup
	atSubgroup
)

// threadSteps is the cost of starting a thread.
const threadSteps = 4

func (m *machine) newGroup(unit int) *group {
	g := m.spareGroup
	if m.spareGroup = nil; g == nil {
		g = &group{shared: make([]byte, m.arrays[Shared]), shadows: make([]shadow, len(m.Memories)), arrived: make([]int, m.registers[RegSubgroups])}
		m.take(m.arrays[Shared])
	}
	g.place, g.first = place(unit, m.Extent), uint32(len(m.started)*m.threads+1)
	g.threads, g.ready, g.head, g.live, g.waiting, g.barrierAt = g.threads[:0], g.ready[:0], 0, m.threads, 0, 0
	m.started = append(m.started, unit)
	if m.Rank == 0 {
		clear(g.arrived)
		clear(g.shared)
		m.fuel -= int64(len(g.shared)) / 64
		for i := range g.shadows {
			g.shadows[i].released = nil
		}
	}
	if m.backwards {
		for range m.threads {
			m.newThread(g)
		}
		m.wake(g, g.threads)
	}
	return g
}

func (m *machine) newThread(g *group) *thread {
	var t *thread
	if n := len(m.spareThreads); n > 0 {
		t, m.spareThreads = m.spareThreads[n-1], m.spareThreads[:n-1]
	} else {
		t = &thread{registers: append([]uint64(nil), m.registers...), private: make([]byte, m.arrays[Private])}
		m.take(int64(8*len(t.registers) + len(t.private)))
	}
	number, r := len(g.threads), t.registers
	t.group, t.serial, t.next, t.knows, t.polls, t.polled = g, g.first+uint32(number), 0, 0, 0, 0
	*(*[3]uint64)(r[RegUnit:]) = g.place
	if m.Rank == 0 {
		*(*[3]uint64)(r[RegLocal:]) = place(number, m.Group)
		r[RegLane], r[RegSubgroup] = uint64(number%m.Lanes), uint64(number/m.Lanes)
	}
	g.threads = append(g.threads, t)
	m.fuel -= threadSteps
	return t
}

// nextThread returns nil if none can run.
func (m *machine) nextThread(g *group) *thread {
	if len(g.threads) < m.threads {
		return m.newThread(g)
	}
	if g.head == len(g.ready) {
		return nil
	}
	if g.head >= m.threads {
		g.ready, g.head = append(g.ready[:0], g.ready[g.head:]...), 0
	}
	g.head++
	return g.ready[g.head-1]
}

// runGroup lets g's threads take turns until they have ended, the fuel is down to floor, or they only poll.
func (m *machine) runGroup(g *group, floor int64) state {
	changes, fruitless := m.changes, 0
	for g.live > 0 {
		if m.fuel <= floor || m.err != nil {
			return tired
		}
		t := m.nextThread(g)
		if t == nil {
			m.err = ErrFault // some thread has not come to where the others wait
			return tired
		}
		switch m.run(t, (m.fuel+floor)/2) {
		case ended:
			g.live--
			m.spareThreads = append(m.spareThreads, t)
		case tired:
			g.ready = append(g.ready, t)
		case polling:
			g.ready = append(g.ready, t)
			if fruitless++; m.changes != changes {
				changes, fruitless = m.changes, 0
			}
			if fruitless >= len(g.ready)-g.head && len(g.threads) == m.threads {
				return polling
			}
		case atGroup:
			if g.waiting++; g.waiting == m.threads {
				g.waiting = 0
				m.meet(g, &m.Code[t.next-1])
			}
		case atSubgroup:
			subgroup := int(t.registers[RegSubgroup])
			lo, hi := subgroup*m.Lanes, min((subgroup+1)*m.Lanes, m.threads)
			if g.arrived[subgroup]++; g.arrived[subgroup] == hi-lo {
				g.arrived[subgroup] = 0
				exchange(&m.Code[t.next-1], g.threads[lo:hi], m.Lanes)
				m.wake(g, g.threads[lo:hi])
			}
		}
	}
	m.finished++
	return ended
}

// meet carries out an instruction of the whole group. Only a barrier orders memory.
func (m *machine) meet(g *group, in *Instruction) {
	if in.Op == Barrier {
		m.barrier(g)
	} else {
		for _, t := range g.threads {
			t.registers[in.To] = g.threads[0].registers[in.X]
		}
	}
	m.wake(g, g.threads)
}

func (m *machine) wake(g *group, threads []*thread) {
	if g.ready = append(g.ready, threads...); m.backwards {
		slices.Reverse(g.ready[len(g.ready)-len(threads):])
	}
}

// exchange carries out an instruction of a subgroup, whose full size is width.
func exchange(in *Instruction, lanes []*thread, width int) {
	var total uint64
	for i, t := range lanes {
		r := t.registers
		r[in.To] = total
		switch x := r[in.X]; {
		case in.Op == Shuffle:
			r[in.To] = lanes[min(int(r[in.Y]%uint64(width)), len(lanes)-1)].registers[in.X]
		case in.Op == Ballot:
			total |= x << i
		case i == 0:
			total = x
		default:
			total = apply(Op(in.Z), in.Bits, total, x)
		}
	}
	if in.Op == Reduce || in.Op == Ballot {
		for _, t := range lanes {
			t.registers[in.To] = total
		}
	}
}
