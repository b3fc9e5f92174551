package marks

import "slices"

// maxMarks bounds a Set, and so the time that a launch spends on it.
const maxMarks = 32

// A mark says that the bytes from lo up to hi are right only if a launch has run.
type mark struct {
	lo, hi int64
	Ticket
}

// A Set holds the marks on one allocation, the oldest first. They may overlap.
// Only a Ledger uses it.
type Set struct {
	marks []mark
	first [1]mark // room that spares a short-lived buffer an allocation
}

// A Range is the bytes of an allocation from Lo up to Hi.
type Range struct {
	Set    *Set
	Lo, Hi int64
}

func (r Range) meets(m *mark) bool { return max(r.Lo, m.lo) < min(r.Hi, m.hi) }

// add marks r.
func (r Range) add(t Ticket) {
	s := r.Set
	for i := range s.marks {
		if m := &s.marks[i]; m.lo == r.Lo && m.hi == r.Hi && m.Epoch == t.Epoch {
			m.Number = max(m.Number, t.Number)
			return
		}
	}
	if s.marks == nil {
		s.marks = s.first[:0]
	}
	if r.Lo < r.Hi {
		s.marks = append(s.marks, mark{r.Lo, r.Hi, t})
		s.trim()
	}
}

// remove takes the chosen marks off r, and leaves their parts on either side of it.
func (r Range) remove(chosen func(Ticket) bool) {
	s := r.Set
	for i := len(s.marks) - 1; i >= 0; i-- {
		m := s.marks[i]
		if !r.meets(&m) || !chosen(m.Ticket) {
			continue
		}
		rest := make([]mark, 0, 2)
		if m.lo < r.Lo {
			rest = append(rest, mark{m.lo, r.Lo, m.Ticket})
		}
		if r.Hi < m.hi {
			rest = append(rest, mark{r.Hi, m.hi, m.Ticket})
		}
		s.marks = slices.Replace(s.marks, i, i+1, rest...)
	}
	s.trim()
}

func (r Range) clear() { r.remove(func(Ticket) bool { return true }) }

func (s *Set) dropPassed() {
	s.marks = slices.DeleteFunc(s.marks, func(m mark) bool { return m.passed() })
}

// trim brings s back to its bound, unless all of its marks are of different epochs.
// Joining marks can make a needless error after a fault, but never hides one.
func (s *Set) trim() {
	if len(s.marks) <= maxMarks {
		return
	}
	s.dropPassed()
	for i := 0; i < len(s.marks) && len(s.marks) > maxMarks; {
		old := &s.marks[i]
		j := slices.IndexFunc(s.marks[i+1:], func(m mark) bool { return m.Epoch == old.Epoch })
		if j < 0 {
			i++
			continue
		}
		j += i + 1
		next := s.marks[j]
		old.lo, old.hi, old.Number = min(old.lo, next.lo), max(old.hi, next.hi), max(old.Number, next.Number)
		s.marks = slices.Delete(s.marks, j, j+1)
	}
}
