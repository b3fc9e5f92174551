package marks

import (
	"slices"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/goroutine"
)

// A Ledger keeps the marks of one device. Each method follows a call that a queue has accepted.
type Ledger struct {
	mu      sync.Mutex
	tickets []Ticket // room for Launch
	moved   []mark   // room for Copy
}

// A Use is a range that a launch is given.
type Use struct {
	Range
	Writes bool
}

// A Filler knows which buffers a launch overwrites without reading them.
type Filler interface {
	// Filled returns how many bytes that is, from the start of the launch's Use at index i.
	Filled(i int) int64
}

// Launch marks what a launch may write, with its ticket and with the marks on all that it is given.
func (l *Ledger) Launch(t Ticket, uses []Use, f Filler) {
	l.mu.Lock()
	if !renew(t, uses) {
		l.mark(t, uses, f)
	}
	l.mu.Unlock()
}

// renew is mark for the usual launch: each of its buffers has no marks and is only read, or has just
// one, of t's epoch and on the same bytes. If it reports false, mark redoes what it has done.
func renew(t Ticket, uses []Use) bool {
	for i := range uses {
		u := &uses[i]
		marks := u.Set.marks
		if len(marks) == 0 && !u.Writes {
			continue
		}
		if len(marks) != 1 || marks[0].Epoch != t.Epoch || marks[0].lo != u.Lo || marks[0].hi != u.Hi {
			return false
		}
		if m := &marks[0]; m.Number < t.Number {
			*m.reader() = reader{m.Number, t.Number}
			if u.Writes {
				m.Number = t.Number
			}
		}
	}
	return true
}

func (l *Ledger) mark(t Ticket, uses []Use, f Filler) {
	others := false
	for i := range uses {
		others = uses[i].follow(t) || others
	}
	if others {
		l.inherit(t, uses, f)
	}
	for i := range uses {
		if u := &uses[i]; u.Writes {
			u.add(t)
		}
	}
}

// follow makes t the reader of the marks on u that are of its own epoch, and reports whether there are others.
func (u *Use) follow(t Ticket) (others bool) {
	for i := range u.Set.marks {
		switch m := &u.Set.marks[i]; {
		case !u.meets(m):
		case m.Epoch != t.Epoch:
			others = true
		case m.Number < t.Number:
			*m.reader() = reader{m.Number, t.Number}
		}
	}
	return others
}

// inherit passes on the marks of epochs other than t's.
func (l *Ledger) inherit(t Ticket, uses []Use, f Filler) {
	tickets := l.tickets[:0]
	var filled []Range
	for i := range uses {
		given := uses[i].Range
		given.Set.dropPassed()
		if uses[i].Writes {
			// A program that has had the error and launches again is starting afresh.
			given.remove(Ticket.reported)
			failed := slices.ContainsFunc(given.Set.marks, func(m mark) bool { return m.failure() != nil })
			if failed && f.Filled(i) > 0 {
				filled = append(filled, Range{given.Set, given.Lo, min(given.Lo+f.Filled(i), given.Hi)})
				continue
			}
		}
		for _, m := range given.Set.marks {
			if given.meets(&m) && m.Epoch != t.Epoch && !m.reported() && !slices.Contains(tickets, m.Ticket) {
				tickets = append(tickets, m.Ticket)
			}
		}
	}
	// Only now, since the launch may read the same bytes under another name.
	for _, r := range filled {
		r.clear()
	}
	for _, u := range uses {
		for i := 0; u.Writes && i < len(tickets); i++ {
			u.add(tickets[i])
		}
	}
	clear(tickets)
	l.tickets = tickets
}

// Overwrite takes the marks off what a write or a clear fills.
func (l *Ledger) Overwrite(r Range) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.clear()
}

// Copy gives dst the marks of src, which is as long, in place of its own.
func (l *Ledger) Copy(dst, src Range) {
	l.mu.Lock()
	defer l.mu.Unlock()
	moved, by := l.moved[:0], dst.Lo-src.Lo
	for _, m := range src.Set.marks {
		if src.meets(&m) && !m.passed() {
			moved = append(moved, mark{max(m.lo, src.Lo) + by, min(m.hi, src.Hi) + by, m.Ticket})
		}
	}
	dst.clear()
	for _, m := range moved {
		Range{dst.Set, m.lo, m.hi}.add(m.Ticket)
	}
	clear(moved)
	l.moved = moved
}

// Read follows a read of r that has ended. If a fault left some of r unwritten, it returns that
// fault, which the caller must report: the marks are gone.
func (l *Ledger) Read(r Range) (fault *abi.Fault) {
	// Another queue may hold a fault that nobody has waited for. Asking it can block, so the lock is not held.
	for _, e := range l.undecided(r, make([]*Epoch, 0, 4)) {
		e.Fault()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var failed []Ticket
	r.remove(func(t Ticket) bool {
		f := t.failure()
		// Whoever got the fault may read what its launch wrote.
		if f == nil || t.acknowledged() {
			return false
		}
		fault, failed = f.fault, append(failed, t)
		return true
	})
	for _, t := range failed {
		t.report()
	}
	return fault
}

// undecided appends the epochs of the marks on r that are not known to have passed.
func (l *Ledger) undecided(r Range, epochs []*Epoch) []*Epoch {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.Set.dropPassed()
	for _, m := range r.Set.marks {
		if r.meets(&m) && !slices.Contains(epochs, m.Epoch) {
			epochs = append(epochs, m.Epoch)
		}
	}
	return epochs
}

// Returned says that a call has returned the fault of an epoch. Unless that call was a read of an
// allocation which the faulting launch did not write, the caller knows what that launch's output is worth.
func (l *Ledger) Returned(e *Epoch, read *Set) {
	t := Ticket{e, e.failure.Load().launch}
	l.mu.Lock()
	defer l.mu.Unlock()
	if read == nil || slices.ContainsFunc(read.marks, func(m mark) bool { return m.Ticket == t }) {
		e.told = goroutine.ID()
	}
}
