package vm

import "unsafe"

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

// The marks that a grain keeps. Of many readers two are enough: whoever writes next is not both.
const (
	written = iota
	read
	alsoRead
	atomic
	kinds
)

const pageGrains = 128

type shadowPage struct {
	number uint64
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

// touch compares an access with those before it, and remembers it.
func (m *machine) touch(t *thread, s *shadow, access int32, address uint64) {
	a, now := &m.Accesses[access], mark{t.serial, m.clock, access}
	if a.ByGroup {
		now.thread = t.group.first
	}
	for grain := address >> s.grain; grain < (address+uint64(a.Size))>>s.grain; grain++ {
		m.fuel -= touchSteps
		p := s.page(grain / pageGrains)
		var others [kinds]bool // whether the mark may be concurrent with this access
		var marks [kinds]mark
		for kind, plane := range &p.marks {
			if plane == nil || plane[grain%pageGrains].thread < max(s.since, 1) {
				continue
			}
			past := plane[grain%pageGrains]
			if marks[kind] = past; m.plainlyBefore(past, now.thread, t.group.first, t.group.barrierAt) {
				continue
			}
			others[kind] = true
			if b := &m.Accesses[past.access]; (a.Writes || b.Writes) && !(a.Atomic && b.Atomic) {
				m.suspect(t, past, now, grain<<s.grain)
			}
		}
		kind := read
		switch {
		case a.Atomic:
			kind = atomic
			// A write is worth more than a read, and then another thread's more than this one's.
			if past := marks[atomic]; past.thread != 0 {
				if wrote := m.Accesses[past.access].Writes; wrote && !a.Writes || wrote == a.Writes && others[atomic] {
					continue
				}
			}
		case a.Writes:
			kind = written
		case others[read]:
			kind = alsoRead
		}
		if p.marks[kind] == nil {
			p.marks[kind] = new([pageGrains]mark)
			m.take(int64(unsafe.Sizeof(*p.marks[kind])))
		}
		p.marks[kind][grain%pageGrains] = now
	}
}
