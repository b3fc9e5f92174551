package vm

import "fmt"

// A Race is two accesses to the same bytes that nothing orders. At least one writes, and at most one is atomic.
type Race struct {
	Shared bool      // the memory is, and otherwise it is a buffer
	Places [2]string // in the source
	Acts   [2]string // such as "index 3 writes x[4]"
}

// maxRaces is the most pairs of places that one launch reports.
const maxRaces = 16

// suspect records a race between two accesses, unless atomics order them or their places have one already.
func (m *machine) suspect(t *thread, past, now mark, address uint64) {
	places := [2]string{m.Places[m.Accesses[past.access].Place], m.Places[m.Accesses[now.access].Place]}
	for i := range m.races {
		if known := m.races[i].Places; known == places || known == [2]string{places[1], places[0]} {
			return
		}
	}
	if len(m.races) < maxRaces && !m.published(past, t) {
		shared := m.Memories[m.Accesses[now.access].Memory].Space == Shared
		m.races = append(m.races, Race{shared, places, [2]string{m.describe(past, address), m.describe(now, address)}})
	}
}

func (m *machine) describe(k mark, address uint64) string {
	a, serial := &m.Accesses[k.access], int(k.thread-1)
	unit := m.started[serial/m.threads]
	who := "index " + coordinates(unit, m.Extent)
	if a.ByGroup {
		who = "a tile of group " + coordinates(unit, m.Extent)
	} else if m.Rank == 0 {
		who = "thread " + coordinates(serial%m.threads, m.Group) + " of group " + coordinates(unit, m.Extent)
	}
	verb := "reads"
	if a.Writes {
		verb = "writes"
	}
	if a.Atomic {
		verb = "atomically " + verb
	}
	memory, offset := &m.Memories[a.Memory], int64(address-m.bound[a.Memory].address)
	if memory.Space == Shared {
		return fmt.Sprintf("%s %s byte %d of a shared variable", who, verb, offset)
	}
	return fmt.Sprintf("%s %s %s[%d]", who, verb, memory.Name, offset/memory.Stride)
}

// coordinates leaves out the last axes where there is no choice along them.
func coordinates(n int, size [3]int) string {
	switch at := place(n, size); {
	case size[2] > 1:
		return fmt.Sprintf("(%d, %d, %d)", at[0], at[1], at[2])
	case size[1] > 1:
		return fmt.Sprintf("(%d, %d)", at[0], at[1])
	}
	return fmt.Sprint(n)
}
