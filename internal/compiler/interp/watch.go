package interp

import "github.com/gokiln/kiln/ir"

// A Watch puts a launch under an Observer, and meters it. The observer holds the buffers' bytes,
// and starts groups itself, in any order and on one goroutine.
type Watch struct {
	Observer Observer
	// Fuel goes down by one for each instruction, and for each BytesPerStep of memory that threads take.
	Fuel int64
	// Backwards gives the last threads of a group their turn first.
	Backwards bool
}

// BytesPerStep is how much memory costs as much fuel as an instruction.
const BytesPerStep = 4

// An Observer sees how threads affect each other. A method that returns false ends the thread's turn.
type Observer interface {
	// Access is called in place of an access to a buffer or to shared memory, which is in range and aligned.
	// It calls [Thread.Perform] if the data matters.
	Access(t *Thread, a *Access, at int64) bool
	// Target is called in place of an ir.OpTarget.
	Target(t *Thread, v *ir.Value) bool
	// Barrier is called when all threads of the running group are at one.
	Barrier()
}

// Accesses returns the program's loads, stores and atomics, in the order of their numbers.
func (p *Program) Accesses() []*Access { return p.accesses }

// Value returns the bits of a scalar that t has computed, and that some instruction uses.
func (t *Thread) Value(v *ir.Value) uint64 { return t.registers[t.registerOf[v.ID]-1] }

// Memory returns the bytes of the array that a reaches.
func (t *Thread) Memory(a *Access) []byte { return t.regions[a.region].bytes }
