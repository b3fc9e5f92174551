package vm

import (
	"encoding/binary"
	"math/bits"

	"github.com/gokiln/kiln/internal/abi"
)

// A binding is a Memory in one launch. Only buffers have an address; others count from 0.
type binding struct {
	address uint64
	size    int64
	writes  bool
	fetched bool    // its contents matter
	grain   int     // log2 of the bytes that are always accessed together
	shadow  *shadow // of a buffer that this launch may write, perhaps under another name
	last    *dataPage
}

func (b *binding) end() uint64 { return b.address + uint64(b.size) }

const pageSize = 16 << 10

// A dataPage is the copy of the buffers' bytes at some addresses.
type dataPage struct {
	address uint64
	bytes   []byte
}

func number(bytes []byte) (n uint64) {
	switch len(bytes) {
	case 4:
		return uint64(binary.LittleEndian.Uint32(bytes))
	case 8:
		return binary.LittleEndian.Uint64(bytes)
	case 2:
		return uint64(binary.LittleEndian.Uint16(bytes))
	}
	return uint64(bytes[0])
}

func setNumber(bytes []byte, n uint64) {
	for i := range bytes {
		bytes[i] = byte(n >> (8 * i))
	}
}

func (m *machine) bind() {
	r := make([]uint64, m.Registers)
	for i, c := range m.Constants {
		r[FirstConstant+i] = uint64(c)
	}
	for _, s := range m.Scalars {
		r[s.Register] = number(m.Args[s.Offset:][:s.Size])
	}
	for axis, n := range m.Extent {
		r[RegExtent+axis] = uint64(n)
	}
	r[RegLanes], r[RegSubgroups] = uint64(m.Lanes), uint64((m.threads+m.Lanes-1)/m.Lanes)
	m.registers, m.bound, m.pages = r, make([]binding, len(m.Memories)), map[uint64]*dataPage{}
	for i, memory := range m.Memories {
		b := &m.bound[i]
		b.size, b.grain = memory.Size, 3
		if memory.Space == Buffer {
			address, length := abi.ReadBuffer(m.Args, memory.Offset)
			b.address, b.size = address, length*memory.Stride
		}
		m.arrays[memory.Space] = max(m.arrays[memory.Space], int64(memory.Offset)+memory.Size)
	}
	for _, in := range m.Code {
		if Touch <= in.Op && in.Op <= CompareAndSwap {
			a := &m.Accesses[in.Z]
			b := &m.bound[a.Memory]
			b.writes, b.fetched = b.writes || a.Writes, b.fetched || in.Op >= Load
			b.grain = min(b.grain, bits.TrailingZeros64(uint64(a.Size)))
		}
	}
	m.fuel -= int64(len(m.Code))
	m.shareShadows()
}

// shareShadows gives the buffers that are written a shadow, and those that overlap them the same one.
func (m *machine) shareShadows() {
	var share func(b *binding, s *shadow)
	share = func(b *binding, s *shadow) {
		b.shadow, s.grain = s, min(s.grain, b.grain)
		for i := range m.bound {
			if other := &m.bound[i]; other.shadow == nil && max(b.address, other.address) < min(b.end(), other.end()) && m.Memories[i].Space == Buffer {
				share(other, s)
			}
		}
	}
	for i := range m.bound {
		if b := &m.bound[i]; b.writes && b.shadow == nil && m.Memories[i].Space == Buffer {
			share(b, &shadow{grain: b.grain})
		}
	}
}

// shadowOf returns nil for memory that cannot be raced on.
func (m *machine) shadowOf(t *thread, memory int) *shadow {
	b := &m.bound[memory]
	if m.Memories[memory].Space != Shared {
		return b.shadow
	}
	s := &t.group.shadows[memory]
	s.grain, s.since = b.grain, t.group.first
	return s
}

// reaches reports whether an access at a position is defined, and ends the rehearsal if not.
func (m *machine) reaches(a *Access, at int64) bool {
	if b := &m.bound[a.Memory]; at < 0 || at > b.size-a.Size || (b.address+uint64(at))&uint64(a.Size-1) != 0 {
		m.err = ErrFault
	}
	return m.err == nil
}

func (m *machine) access(t *thread, in *Instruction) {
	a, r := &m.Accesses[in.Z], t.registers
	at := int64(r[in.X])<<(a.IndexShift&63)>>(a.IndexShift&63)*a.Scale + a.Offset
	if !m.reaches(a, at) {
		return
	}
	var stored []byte
	changed, writes := false, a.Writes
	if in.Op != Touch {
		bytes := m.bytes(t, a.Memory, at)[:a.Size]
		old, next := number(bytes), r[in.Y]
		switch in.Op {
		case Update:
			next = apply(a.Combine, in.Bits, old, next)
		case CompareAndSwap:
			writes = old == r[in.To]
		}
		if in.Op != Store {
			r[in.To] = old
		}
		if writes {
			setNumber(bytes, next)
			stored, changed = bytes, next != old
		}
	}
	address, inBuffer := m.bound[a.Memory].address+uint64(at), m.Memories[a.Memory].Space == Buffer
	switch {
	case a.Atomic && changed:
		m.changes++
		t.polls = 0
	case a.Polls && address <= t.polled:
		t.polls++
	case a.Polls:
		t.polls, t.polled = 0, address
	case inBuffer:
		t.polls = 0
	}
	if m.Trace != nil && inBuffer {
		m.Trace(a.Memory, at, stored)
	}
	s := m.shadowOf(t, a.Memory)
	if s == nil {
		return
	}
	if a.Orders && in.Op != Store {
		t.knows = m.join(t.knows, s.released[address])
	}
	m.touch(t, s, in.Z, address)
	if a.Orders && writes {
		m.release(t, s, address)
	}
}

func (m *machine) touchMatrix(t *thread, in *Instruction) {
	a, r := &m.Accesses[in.Z], t.registers[in.X:]
	s := m.shadowOf(t, a.Memory)
	if s == nil || t.serial != t.group.first {
		return
	}
	for row := range int64(r[1]) {
		for col := range int64(r[2]) {
			at := int64(r[0]) + (row*int64(r[3])+col*int64(r[4]))*a.Size
			if !m.reaches(a, at) {
				return
			}
			m.touch(t, s, in.Z, m.bound[a.Memory].address+uint64(at))
		}
	}
}

// bytes returns a memory from a position on, at least to the end of the number there.
func (m *machine) bytes(t *thread, memory int, at int64) []byte {
	switch array := &m.Memories[memory]; array.Space {
	case Argument:
		return m.Args[int64(array.Offset)+at:]
	case Constant:
		return array.Data[at:]
	case Shared:
		return t.group.shared[int64(array.Offset)+at:]
	case Private:
		return t.private[int64(array.Offset)+at:]
	}
	b := &m.bound[memory]
	address := b.address + uint64(at)
	if first := address &^ (pageSize - 1); b.last == nil || b.last.address != first {
		b.last = m.page(first)
	}
	return b.last.bytes[address%pageSize:]
}

// page fetches only bytes that the launch can reach: other queues may be writing the rest.
func (m *machine) page(address uint64) *dataPage {
	if p := m.pages[address]; p != nil {
		return p
	}
	p := &dataPage{address, make([]byte, pageSize)}
	m.pages[address] = p
	m.take(pageSize)
	for i, b := range m.bound {
		if lo, hi := max(b.address, address), min(b.end(), address+pageSize); b.fetched && lo < hi && m.Memories[i].Space == Buffer && m.err == nil {
			m.err = m.Fetch(i, int64(lo-b.address), p.bytes[lo-address:hi-address])
		}
	}
	return p
}
