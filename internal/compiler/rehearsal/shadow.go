package rehearsal

import (
	"math/bits"
	"unsafe"
)

// A shadow remembers who has accessed each grain of some memory.
type shadow struct {
	grain    int    // log2 of its bytes
	since    uint32 // threads before this one had the memory in an earlier group
	pages    map[uint64]*shadowPage
	recent   [4]*shadowPage
	released map[uint64]int32 // by address: the event that an atomic there acquires
}

// A mark is one access in the past. The zero mark is none.
type mark struct {
	thread, time uint32
	access       int32
}

// The kinds of mark that a grain keeps. A plain write races with any other access, so the last is enough.
// Of the others, which many threads may make at once, two are kept: whoever comes next is not both.
const (
	written = iota
	read
	_
	readAtomically
	_
	writtenAtomically
	_
	kinds
)

func (a *access) kind() int {
	switch {
	case a.atomic && a.writes:
		return writtenAtomically
	case a.atomic:
		return readAtomically
	case a.writes:
		return written
	}
	return read
}

const pageGrains = 128

type shadowPage struct {
	number uint64
	used   uint8 // a bit for each kind that has marks
	marks  [kinds]*[pageGrains]mark
}

// touchSteps is the cost of checking one grain.
const touchSteps = 2

func (s *shadow) page(number uint64) *shadowPage {
	recent := &s.recent[number%uint64(len(s.recent))]
	if *recent == nil || (*recent).number != number {
		if s.pages == nil {
			s.pages = map[uint64]*shadowPage{}
		}
		if *recent = s.pages[number]; *recent == nil {
			*recent = &shadowPage{number: number}
			s.pages[number] = *recent
		}
	}
	return *recent
}

// touch compares an access by a thread of the current group with those before it, and remembers it.
func (m *machine) touch(thread int, s *shadow, access int32, address uint64) {
	a, g := &m.accesses[access], m.current
	now := mark{g.first + uint32(thread), m.clock, access}
	if a.byGroup {
		now.thread = g.first
	}
	for grain := address >> s.grain; grain < (address+uint64(a.size))>>s.grain; grain++ {
		m.Fuel -= touchSteps
		p, kind := s.page(grain/pageGrains), a.kind()
		second := false // the first mark of this kind may be concurrent with this access, and must stay
		for used := p.used; used != 0; used &= used - 1 {
			pastKind := bits.TrailingZeros8(used)
			past := p.marks[pastKind][grain%pageGrains]
			if past.thread < max(s.since, 1) || m.plainlyBefore(past, now.thread, g.first, g.barrierAt) {
				continue
			}
			second = second || pastKind == kind && kind != written
			if b := &m.accesses[past.access]; (a.writes || b.writes) && !(a.atomic && b.atomic) {
				m.suspect(&g.threads[thread], past, now, grain<<s.grain)
			}
		}
		if second {
			kind++
		}
		if p.marks[kind] == nil {
			p.marks[kind] = new([pageGrains]mark)
			p.used |= 1 << kind
			m.take(int64(unsafe.Sizeof(*p.marks[kind])))
		}
		p.marks[kind][grain%pageGrains] = now
	}
}
