package rehearsal

import (
	"fmt"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
)

// maxRaces is the most pairs of places that one launch reports.
const maxRaces = 16

// suspect records a race between two accesses, unless atomics order them or their places have one already.
func (m *machine) suspect(t *thread, past, now mark, address uint64) {
	places := [2]string{m.accesses[past.access].place, m.accesses[now.access].place}
	for i := range m.races {
		if known := m.races[i].Places; known == places || known == [2]string{places[1], places[0]} {
			return
		}
	}
	if len(m.races) < maxRaces && !m.published(past, t) {
		shared := m.accesses[now.access].memory >= m.buffers
		m.races = append(m.races, abi.Race{Shared: shared, Places: places, Acts: [2]string{m.describe(past, address), m.describe(now, address)}})
	}
}

func (m *machine) describe(k mark, address uint64) string {
	a, serial := &m.accesses[k.access], int(k.thread-1)
	unit := m.started[serial/m.threads]
	who := "index " + coordinates(unit, m.Extent)
	if a.byGroup {
		who = "a tile of group " + coordinates(unit, m.Extent)
	} else if m.kernel.Rank == 0 {
		who = "thread " + coordinates(serial%m.threads, m.group) + " of group " + coordinates(unit, m.Extent)
	}
	verb := "reads"
	if a.writes {
		verb = "writes"
	}
	if a.atomic {
		verb = "atomically " + verb
	}
	memory, offset := m.memories[a.memory], int64(address-m.bound[a.memory].address)
	if a.memory >= m.buffers {
		return fmt.Sprintf("%s %s byte %d of a shared variable", who, verb, offset)
	}
	return fmt.Sprintf("%s %s %s[%d]", who, verb, memory.Name, offset/memory.Stride)
}

// coordinates leaves out the last axes where there is no choice along them.
func coordinates(n int, size [3]int) string {
	switch at := interp.Place(n, size); {
	case size[2] > 1:
		return fmt.Sprintf("(%d, %d, %d)", at[0], at[1], at[2])
	case size[1] > 1:
		return fmt.Sprintf("(%d, %d)", at[0], at[1])
	}
	return fmt.Sprint(n)
}
