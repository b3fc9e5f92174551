package rehearsal

// A history says which accesses atomics have ordered. A launch has too many threads for vector
// clocks, so it is a graph of events, which is searched only when two accesses seem to race.
type history struct {
	clock    uint32 // ticks at each barrier and release
	events   []event
	searches uint32
	stack    []int32
}

// An event is a release by a thread, or else just what comes after two others. Number 0 is none.
type event struct {
	after                    [2]int32
	time                     uint32
	thread, first, barrierAt uint32 // the releasing thread, and its group as it was then
	visited                  uint32 // by this search
}

// eventSteps pays for an event's memory.
const eventSteps = 16

func (m *machine) addEvent(e event) int32 {
	m.Fuel -= eventSteps
	e.time = m.clock
	m.events = append(m.events, e)
	return int32(len(m.events))
}

func (m *machine) join(x, y int32) int32 {
	if x == 0 || y == 0 || x == y {
		return max(x, y)
	}
	if after := m.events[x-1].after; after[0] == y || after[1] == y {
		return x
	}
	return m.addEvent(event{after: [2]int32{x, y}})
}

func (m *machine) release(number int, s *shadow, address uint64) {
	g := m.current
	t := &g.threads[number]
	m.clock++
	t.knows = m.addEvent(event{after: [2]int32{t.knows}, thread: g.first + uint32(number), first: g.first, barrierAt: g.barrierAt})
	if s.released == nil {
		s.released = map[uint64]int32{}
	}
	s.released[address] = t.knows
}

// Barrier implements interp.Observer.
func (m *machine) Barrier() {
	g := m.current
	m.clock++
	g.barrierAt = m.clock
	var all, previous int32
	for _, t := range g.threads {
		if t.knows != previous {
			all, previous = m.join(all, t.knows), t.knows
		}
	}
	for i := range g.threads {
		g.threads[i].knows = all
	}
}

// plainlyBefore reports whether an access is a thread's own, or its group's before a barrier.
func (m *machine) plainlyBefore(past mark, thread, first, barrierAt uint32) bool {
	return past.thread == thread || past.thread-first < uint32(m.threads) && past.time < barrierAt
}

// published reports whether t has acquired, through any chain of atomics, a release that followed an access.
func (m *machine) published(past mark, t *thread) bool {
	m.searches++
	for m.stack = append(m.stack[:0], t.knows); len(m.stack) > 0; m.Fuel-- {
		n := m.stack[len(m.stack)-1]
		if m.stack = m.stack[:len(m.stack)-1]; n == 0 {
			continue
		}
		e := &m.events[n-1]
		if e.time <= past.time || e.visited == m.searches {
			continue
		}
		if e.visited = m.searches; m.plainlyBefore(past, e.thread, e.first, e.barrierAt) {
			return true
		}
		m.stack = append(m.stack, e.after[0], e.after[1])
	}
	return false
}
