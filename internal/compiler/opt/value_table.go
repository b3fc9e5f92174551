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
	slots []available // a power of two, and at most half full
	used  int
}

// reserve makes room for n instructions.
func (t *valueTable) reserve(n int) {
	old := t.slots
	t.slots = edit.Scratch[available](2 << bits.Len(uint(n)))
	for _, a := range old {
		if a.like != nil {
			*t.slot(a.like) = a
		}
	}
}

func (t *valueTable) release() { edit.Recycle(t.slots) }

// get returns the zero available if there is none.
func (t *valueTable) get(v *ir.Value) available {
	if t.used == 0 {
		return available{}
	}
	return *t.slot(v)
}

func (t *valueTable) put(a available) {
	if 2*t.used >= len(t.slots) {
		t.reserve(max(t.used, 16))
	}
	slot := t.slot(a.like)
	if slot.like == nil {
		t.used++
	}
	*slot = a
}

// slot returns the slot that holds an instruction like v, or the empty one that would.
func (t *valueTable) slot(v *ir.Value) *available {
	mask := uint64(len(t.slots) - 1)
	for i := hash(v) >> 32; ; i++ {
		if slot := &t.slots[i&mask]; slot.like == nil || same(v, slot.like) {
			return slot
		}
	}
}

// hash is equal for instructions that are the same.
func hash(v *ir.Value) uint64 {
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
