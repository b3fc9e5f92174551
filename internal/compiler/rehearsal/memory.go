package rehearsal

import (
	"encoding/binary"
	"math/bits"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

// A binding is a memory in one launch. Only buffers have an address; others count from 0.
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

// bind gives the interpreter its arguments, from the argument block.
func (m *machine) bind() (err error) {
	m.bound, m.pages = make([]binding, len(m.memories)), map[uint64]*dataPage{}
	for i, memory := range m.memories {
		m.bound[i] = binding{size: memory.Size(), grain: 3}
	}
	args, buffer := make([]interp.Arg, len(m.kernel.Params)), 0
	for i, param := range m.kernel.Params {
		switch bytes := m.Args[m.offsets[i]:]; {
		case param.Mem == nil:
			var word [8]byte
			copy(word[:], bytes)
			args[i].Bits = binary.LittleEndian.Uint64(word[:])
		case param.Mem.Space == ir.Argument:
			args[i].Bytes = bytes
		default:
			address, length := abi.ReadBuffer(m.Args, m.offsets[i])
			args[i] = interp.Arg{Address: address, Bits: uint64(length)}
			m.bound[buffer].address, m.bound[buffer].size = address, length*param.Mem.Stride
			buffer++
		}
	}
	for i := range m.accesses {
		if a := &m.accesses[i]; a.size > 0 {
			b := &m.bound[a.memory]
			b.writes, b.fetched = b.writes || a.writes, b.fetched || a.moves
			b.grain = min(b.grain, bits.TrailingZeros64(uint64(a.size)))
		}
	}
	m.Fuel -= int64(len(m.accesses))
	m.shareShadows()
	m.job, err = m.code.Bind(interp.Launch{Extent: m.Extent, Args: args, Lanes: m.Lanes, Watch: &m.Watch})
	return err
}

// shareShadows gives the buffers that are written a shadow, and those that overlap them the same one.
func (m *machine) shareShadows() {
	var share func(b *binding, s *shadow)
	share = func(b *binding, s *shadow) {
		b.shadow, s.grain = s, min(s.grain, b.grain)
		for i := range m.buffers {
			if other := &m.bound[i]; other.shadow == nil && max(b.address, other.address) < min(b.end(), other.end()) {
				share(other, s)
			}
		}
	}
	for i := range m.buffers {
		if b := &m.bound[i]; b.writes && b.shadow == nil {
			share(b, &shadow{grain: b.grain})
		}
	}
}

// shadowOf returns nil for memory that cannot be raced on.
func (m *machine) shadowOf(memory int) *shadow {
	b := &m.bound[memory]
	if memory < m.buffers {
		return b.shadow
	}
	s := &m.current.shadows[memory]
	s.grain, s.since = b.grain, m.current.first
	return s
}

// bytes returns a buffer from an address on, at least to the end of the number there.
func (m *machine) bytes(b *binding, address uint64) []byte {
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
	for i, b := range m.bound[:m.buffers] {
		if lo, hi := max(b.address, address), min(b.end(), address+pageSize); b.fetched && lo < hi && m.err == nil {
			m.err = m.Fetch(i, int64(lo-b.address), p.bytes[lo-address:hi-address])
		}
	}
	return p
}
