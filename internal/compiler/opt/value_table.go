package opt

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// available is an instruction whose value can be used again.
type available struct {
	like, value  *ir.Value // differ where like is a store
	scope, epoch int32
}

// A valueTable finds the last instruction that is the same as another: it is the table of value numbering.
// It is a hash table with linear probing. Go's map would need a key built for each question, and is
// several times slower here, where the compiler spends most of its time.
type valueTable struct {
	entries []available
	slots   []hashSlot // a power of two, and at most half full
}

// A hashSlot has enough of an entry's hash that a search seldom looks at a wrong entry.
type hashSlot struct {
	hash  uint32
	entry uint32 // 1 + the index in entries, or 0 if the slot is empty
}

// reserve makes room for n instructions.
func (t *valueTable) reserve(n int) {
	if t.entries == nil {
		t.entries = edit.Scratch[available](n)[:0]
	}
	old := t.slots
	t.slots = edit.Scratch[hashSlot](2 << bits.Len(uint(n)))
	for _, slot := range old {
		if slot.entry != 0 {
			*t.find(slot.hash, nil) = slot
		}
	}
}

func (t *valueTable) release() {
	edit.Recycle(t.entries)
	edit.Recycle(t.slots)
}

// get returns the zero available if there is none.
func (t *valueTable) get(v *ir.Value) available {
	if len(t.entries) > 0 {
		if slot := t.find(hash(v), v); slot.entry != 0 {
			return t.entries[slot.entry-1]
		}
	}
	return available{}
}

func (t *valueTable) put(a available) {
	if 2*len(t.entries) >= len(t.slots) {
		t.reserve(max(len(t.entries), 16))
	}
	h := hash(a.like)
	slot := t.find(h, a.like)
	if slot.entry != 0 {
		t.entries[slot.entry-1] = a
		return
	}
	t.entries = append(t.entries, a)
	*slot = hashSlot{h, uint32(len(t.entries))}
}

// find returns the slot of an instruction like v, or else the empty one that it would take. V may be nil.
func (t *valueTable) find(hash uint32, v *ir.Value) *hashSlot {
	mask := uint32(len(t.slots) - 1)
	for i := hash; ; i++ {
		slot := &t.slots[i&mask]
		if slot.entry == 0 || slot.hash == hash && v != nil && same(v, t.entries[slot.entry-1].like) {
			return slot
		}
	}
}

// hash is equal for instructions that are the same.
func hash(v *ir.Value) uint32 { return uint32(hash64(v) >> 32) }

func hash64(v *ir.Value) uint64 {
	const prime = 0x9e3779b97f4a7c15
	var h uint64
	if v.Mem != nil {
		h = maphash.Comparable(memorySeed, v.Mem)
	}
	if edit.Accesses(v) {
		return ((h+uint64(v.Args[0].ID))*prime + uint64(v.Offset)) * prime
	}
	h = (h + v.Imm<<16 + uint64(v.Op)<<8 + uint64(v.Type)) * prime
	if v.Op.Commutes() {
		x, y := uint64(v.Args[0].ID), uint64(v.Args[1].ID)
		return ((h+min(x, y))*prime + max(x, y)) * prime
	}
	for _, arg := range v.Args {
		h = (h + uint64(arg.ID)) * prime
	}
	return h
}

var memorySeed = maphash.MakeSeed()

// same reports whether two pure instructions give one value, or two accesses reach one place with one type.
func same(a, b *ir.Value) bool {
	if edit.Accesses(a) {
		return edit.Accesses(b) && a.Mem == b.Mem && a.Args[0] == b.Args[0] && a.Scale == b.Scale && a.Offset == b.Offset &&
			edit.Accessed(a) == edit.Accessed(b)
	}
	return a.Op == b.Op && a.Type == b.Type && a.Imm == b.Imm && a.Flags == b.Flags && a.Mem == b.Mem &&
		(slices.Equal(a.Args, b.Args) || a.Op.Commutes() && a.Args[0] == b.Args[1] && a.Args[1] == b.Args[0])
}
