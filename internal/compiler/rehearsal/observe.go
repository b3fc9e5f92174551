package rehearsal

import (
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

// patience is how many times a thread polls before others get their turn.
const patience = 16

// maxYields is at how many atomics an interleaved schedule ends a thread's turn.
const maxYields = 4

// Access implements interp.Observer.
func (m *machine) Access(running *interp.Thread, made *interp.Access, at int64) bool {
	a, t := &m.accesses[made.Number], &m.current.threads[running.Number]
	b, inBuffer := &m.bound[a.memory], a.memory < m.buffers
	address := b.address + uint64(at)
	var bytes []byte
	wrote, changed := a.writes, false
	if a.moves {
		if inBuffer {
			bytes = m.bytes(b, address)
		} else {
			bytes = running.Memory(made)[at:]
		}
		if m.err != nil {
			return false
		}
		wrote, changed = running.Perform(made, bytes)
	}
	if m.trace != nil && inBuffer {
		var stored []byte
		if a.moves && wrote {
			stored = bytes[:a.size]
		}
		m.trace(a.memory, at, stored)
	}
	if s := m.shadowOf(a.memory); s != nil {
		if a.orders && a.reads {
			t.knows = m.join(t.knows, s.released[address])
		}
		m.touch(running.Number, s, made.Number, address)
		if a.orders && wrote {
			m.release(running.Number, s, address)
		}
	}
	// A thread that reads the same places again and again, and changes nothing, is waiting for another.
	switch {
	case changed:
		m.changes++
		t.polls = 0
	case a.polls && address <= t.polled:
		t.polls++
	case a.polls:
		t.polls, t.polled = 0, address
	case inBuffer:
		t.polls = 0
	}
	if m.interleaved && (a.polls || a.orders) && t.yields < maxYields {
		t.yields++
		m.changes++ // so that it does not pass for one that only waits
		return false
	}
	if t.polls >= patience {
		t.polls = 0
		return false
	}
	return true
}

// Target implements interp.Observer, for what outlineTiles has left of a tile's access.
// The group's first thread touches the whole matrix.
func (m *machine) Target(running *interp.Thread, v *ir.Value) bool {
	if running.Number != 0 {
		return true
	}
	number, ok := m.matrices[v]
	if !ok {
		return true
	}
	a := &m.accesses[number]
	b, s := &m.bound[a.memory], m.shadowOf(a.memory)
	if s == nil {
		return true
	}
	operand := func(i int) int64 { return int64(running.Value(v.Args[i])) }
	first, rows, cols, rowStride, colStride := operand(0), operand(1), operand(2), operand(3), operand(4)
	for row := range rows {
		for col := range cols {
			at := first + (row*rowStride+col*colStride)*a.size
			if at < 0 || at > b.size-a.size || (b.address+uint64(at))&uint64(a.size-1) != 0 {
				m.faults = true
				return false
			}
			m.touch(0, s, number, b.address+uint64(at))
		}
	}
	return true
}
