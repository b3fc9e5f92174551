// Package marks follows the bytes that a fault has left unwritten, so that reading them is an error.
//
// A launch is queued long before anyone knows whether it will run. So every launch puts a mark on
// what it may write, and the mark holds the launch's Ticket. A read asks what became of the tickets
// on its bytes. Say that launch 1 faults, launch 2 writes b, and a copy moves b to c. Then b and c
// hold ticket 2, which comes after the fault, and reading either of them fails.
//
// A fault skips all later launches of its epoch. So a launch need not pass on the marks that it
// reads from its own epoch: its own ticket fails whenever theirs do.
package marks

import (
	"sync/atomic"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/goroutine"
)

// An Epoch is a run of one queue's launches, which ends when a wait returns a fault.
// The queue's driver numbers the launches upwards from 1, and calls Pass and Fail.
type Epoch struct {
	// Poll, unless it is nil, calls Fail if a launch has faulted. It is for a driver that must look to find out.
	Poll func()

	passed  atomic.Uint64
	failure atomic.Pointer[failure]

	// The Ledger's lock guards the rest.
	readers  [128]reader     // of the latest launches, by their numbers
	reported map[uint64]bool // the launches whose failure a call has returned
	told     uint64          // the goroutine that got the fault, unless it was reading something else
}

type failure struct {
	launch uint64
	fault  *abi.Fault
}

// A reader is the latest launch to be given what an earlier one wrote.
type reader struct{ writer, launch uint64 }

// Pass says that the launches up to a number have ended without a fault.
func (e *Epoch) Pass(launch uint64) {
	for old := e.passed.Load(); old < launch && !e.passed.CompareAndSwap(old, launch); {
		old = e.passed.Load()
	}
}

// Fail says that a launch has faulted. Those before it have run, and those after it never will.
func (e *Epoch) Fail(launch uint64, fault *abi.Fault) {
	e.failure.Store(&failure{launch, fault})
	e.Pass(launch - 1)
}

// Fault returns the fault of one of the epoch's launches, if there has been one.
func (e *Epoch) Fault() *abi.Fault {
	if e.Poll != nil && e.failure.Load() == nil {
		e.Poll()
	}
	if f := e.failure.Load(); f != nil {
		return f.fault
	}
	return nil
}

// A Ticket names one launch.
type Ticket struct {
	Epoch  *Epoch
	Number uint64
}

func (t Ticket) passed() bool { return t.Number <= t.Epoch.passed.Load() }

// failure returns what kept the launch from running to its end, if that is known.
func (t Ticket) failure() *failure {
	if f := t.Epoch.failure.Load(); f != nil && f.launch <= t.Number {
		return f
	}
	return nil
}

func (t Ticket) reader() *reader { return &t.Epoch.readers[t.Number%uint64(len(t.Epoch.readers))] }

func (t Ticket) report() {
	if t.Epoch.reported == nil {
		t.Epoch.reported = map[uint64]bool{}
	}
	t.Epoch.reported[t.Number] = true
}

// acknowledged says whether this is the launch that faulted, and the caller is the goroutine that got its fault.
// Others may have waited for the same queue and got nothing, so for them the launch's marks stand.
func (t Ticket) acknowledged() bool {
	return t.Epoch.told != 0 && t.Epoch.failure.Load().launch == t.Number && t.Epoch.told == goroutine.ID()
}

// reported says whether the program has been told that the launch failed, or that one which went
// on with its results did.
func (t Ticket) reported() bool {
	if t.acknowledged() {
		return true
	}
	if t.Epoch.reported == nil {
		return false
	}
	for !t.Epoch.reported[t.Number] {
		r := t.reader()
		if r.writer != t.Number {
			return false
		}
		t.Number = r.launch
	}
	return true
}
