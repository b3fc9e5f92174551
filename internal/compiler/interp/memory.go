package interp

import (
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// A region is the bytes of one memory. Alignment is judged from address, which is 0 but for buffers.
type region struct {
	bytes   []byte
	size    int64
	address uint64
}

func regionOf(bytes []byte) region { return region{bytes: bytes, size: int64(len(bytes))} }

// unstored fills memory that has no specified contents.
const unstored = 0xa5

func addressOf(bytes []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(bytes))))
}

// An Access is a load, store or atomic.
type Access struct {
	Source *ir.Value
	Number int32
	Size   int64

	place         int32 // in the code
	shared        bool  // other threads can reach the memory
	region        int32
	typ           ir.Type
	indexShift    uint8 // extends a signed index
	scale, offset int64
	misaligned    uint64 // the bits that the address must not have
}

var atomicOperators = map[ir.Op]ir.Op{
	ir.OpAtomicAdd: ir.OpAdd, ir.OpAtomicMin: ir.OpMin, ir.OpAtomicMax: ir.OpMax,
	ir.OpAtomicAnd: ir.OpAnd, ir.OpAtomicOr: ir.OpOr, ir.OpAtomicXor: ir.OpXor,
}

func (c *compiler) access(v *ir.Value) {
	in, t := c.plain(codeLoad, v), v.Type
	if t == ir.Void {
		in.code, t = codeStore, v.Args[1].Type
	}
	a := &Access{Source: v, Number: int32(len(c.accesses)), region: c.memory(v.Mem), typ: t, scale: v.Scale, offset: v.Offset, Size: int64(t.Size())}
	a.shared = v.Mem.Space == ir.Buffer || v.Mem.Space == ir.Shared
	a.misaligned = uint64(t.Scalar().Size() - 1)
	if index := v.Args[0].Type; index.IsSigned() {
		a.indexShift = uint8(64 - index.Bits())
	}
	if v.Op.Atomic() {
		in.code = codeAtomic
		if op, ok := atomicOperators[v.Op]; ok {
			in.fn = arith.For(op, t, t)
		}
	} else if v.Imm != 0 {
		a.misaligned |= v.Imm - 1
	}
	in.access = a
	a.place, c.accesses = c.emit(in), append(c.accesses, a)
}

// access reports whether the thread's turn goes on.
func (t *Thread) access(in *instruction) (bool, error) {
	a := in.access
	memory := &t.regions[a.region]
	at := int64(t.registers[in.x])<<(a.indexShift&63)>>(a.indexShift&63)*a.scale + a.offset
	if at < 0 || at > memory.size-a.Size {
		return false, t.badAccess(in, at, fmt.Sprintf("is out of range of its %d bytes", memory.size))
	}
	if (memory.address+uint64(at))&a.misaligned != 0 {
		return false, t.badAccess(in, at, fmt.Sprintf("is not aligned to %d bytes", a.misaligned+1))
	}
	if t.observer != nil && a.shared {
		return t.observer.Access(t, a, at), nil
	}
	t.perform(in, memory.bytes[at:])
	return true, nil
}

// Perform carries out an access on the bytes from its position on.
// It reports whether that was a write, and whether it was an atomic that changed the bytes.
func (t *Thread) Perform(a *Access, bytes []byte) (wrote, changed bool) {
	return t.perform(&t.code[a.place], bytes)
}

func (t *Thread) perform(in *instruction, bytes []byte) (wrote, changed bool) {
	a, r := in.access, t.registers
	switch in.code {
	case codeLoad:
		load(r[in.to:], a.typ, bytes)
		return false, false
	case codeStore:
		store(bytes, a.typ, r[in.y:])
		return true, false
	}
	y, z, op := r[in.y], r[in.z], in.source.Op
	old := update(bytes, a.Size, func(old uint64) uint64 { return atomicResult(in, old, y, z) })
	if in.source.Type != ir.Void {
		r[in.to] = old
	}
	return op.Writes() && (op != ir.OpAtomicCAS || old == y), atomicResult(in, old, y, z) != old
}

func (t *Thread) badAccess(in *instruction, at int64, what string) error {
	m := in.source.Mem
	return t.undefined(in.source, fmt.Sprintf("of %v at byte %d of %v %q %s", in.access.typ, at, m.Space, m.Name, what))
}

func load(lanes []uint64, t ir.Type, bytes []byte) {
	for i := range t.Lanes() {
		switch t.Bits() {
		case 32:
			lanes[i] = uint64(binary.LittleEndian.Uint32(bytes[4*i:]))
		case 64:
			lanes[i] = binary.LittleEndian.Uint64(bytes[8*i:])
		case 16:
			lanes[i] = uint64(binary.LittleEndian.Uint16(bytes[2*i:]))
		default:
			if lanes[i] = uint64(bytes[i]); t.Scalar() == ir.Bool {
				lanes[i] = min(lanes[i], 1)
			}
		}
	}
}

func store(bytes []byte, t ir.Type, lanes []uint64) {
	for i, lane := range lanes[:t.Lanes()] {
		switch t.Bits() {
		case 32:
			binary.LittleEndian.PutUint32(bytes[4*i:], uint32(lane))
		case 64:
			binary.LittleEndian.PutUint64(bytes[8*i:], lane)
		case 16:
			binary.LittleEndian.PutUint16(bytes[2*i:], uint16(lane))
		default:
			bytes[i] = byte(lane)
		}
	}
}

// atomicResult returns what an atomic with the operands y and z leaves in memory.
func atomicResult(in *instruction, old, y, z uint64) uint64 {
	switch in.source.Op {
	case ir.OpAtomicLoad:
		return old
	case ir.OpAtomicStore, ir.OpAtomicSwap:
		return y
	case ir.OpAtomicCAS:
		if old == y {
			return z
		}
		return old
	}
	return in.fn(old, y, 0)
}

// update changes a word atomically, because other ranges of the job may be running.
// It does not write an unchanged word, which may be in read-only pages.
func update(bytes []byte, size int64, change func(old uint64) uint64) uint64 {
	word := unsafe.Pointer(&bytes[0])
	for size == 4 {
		old := atomic.LoadUint32((*uint32)(word))
		if next := uint32(change(uint64(old))); next == old || atomic.CompareAndSwapUint32((*uint32)(word), old, next) {
			return uint64(old)
		}
	}
	for {
		old := atomic.LoadUint64((*uint64)(word))
		if next := change(old); next == old || atomic.CompareAndSwapUint64((*uint64)(word), old, next) {
			return old
		}
	}
}

// carve gives each array of a space its part of one new allocation, which it returns.
func (p *Program) carve(space ir.Space, regions []region) []byte {
	padded := func(m *ir.Memory) int64 { return (m.Size() + 15) &^ 15 }
	var size int64
	for _, m := range p.memories {
		if m.Space == space {
			size += padded(m)
		}
	}
	all := make([]byte, size)
	rest := all
	for i, m := range p.memories {
		if m.Space == space {
			regions[i], rest = regionOf(rest[:m.Size()]), rest[padded(m):]
		}
	}
	return all
}

func fill(bytes []byte, b byte) {
	if len(bytes) == 0 {
		return
	}
	bytes[0] = b
	for n := 1; n < len(bytes); n *= 2 {
		copy(bytes[n:], bytes[:n])
	}
}
