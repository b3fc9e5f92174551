package pass

import (
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/air"
)

// A spaceSet has a bit for each address space.
type spaceSet uint8

const deviceOnly = spaceSet(1) << air.Device

func (s spaceSet) has(space int) bool { return s&(1<<space) != 0 }
func (s spaceSet) mixed() bool        { return bits.OnesCount8(uint8(s)) > 1 }
func (s spaceSet) single() bool       { return s != 0 && !s.mixed() }
func (s spaceSet) first() int         { return bits.TrailingZeros8(uint8(s)) }
func (s spaceSet) last() int          { return bits.Len8(uint8(s)) - 1 }

// A fact says where a pointer may point. The zero fact is that of null and of undefined pointers.
// Integers of 64 bits have facts too, since compilers copy pointers in them.
type fact struct {
	spaces spaceSet
	object *object // nil for device memory
	offset int64
}

const anyOffset = math.MinInt64

func (f fact) plus(offset int64) fact {
	switch {
	case f.object == nil:
	case f.offset == anyOffset || offset == anyOffset:
		f.offset = anyOffset
	default:
		f.offset += offset
	}
	return f
}

// An object is a local or a variable, with the pointers that were ever stored in it.
// Objects that one pointer may point to are merged.
type object struct {
	id       int
	typed    bool // its type holds pointers
	mergedTo *object
	cells    map[int64]fact // by offset, anyOffset included
}

func (o *object) root() *object {
	if o == nil || o.mergedTo == nil {
		return o
	}
	o.mergedTo = o.mergedTo.root()
	return o.mergedTo
}

func (o *object) offsets() []int64 { return slices.Sorted(maps.Keys(o.cells)) }

// A heap is all objects. Its facts only grow.
type heap struct {
	objects int
	changed bool
	// escaped has the pointers that may have been stored in device memory. Besides those, it holds only pointers to itself.
	escaped fact
}

func (h *heap) allocate(space int, typed bool) fact {
	if space == air.Device {
		return fact{spaces: deviceOnly}
	}
	h.objects++
	return fact{spaces: 1 << space, object: &object{id: h.objects, typed: typed, cells: map[int64]fact{}}}
}

func (h *heap) join(a, b fact) fact {
	a.object, b.object = a.object.root(), b.object.root()
	switch {
	case b.spaces == 0:
		return a
	case a.spaces == 0:
		return b
	case b.object == nil:
		return fact{a.spaces | b.spaces, a.object, a.offset}
	case a.object == nil:
		return fact{a.spaces | b.spaces, b.object, b.offset}
	}
	a.spaces |= b.spaces
	if a.offset != b.offset {
		a.offset = anyOffset
	}
	if a.object != b.object {
		b.object.mergedTo, h.changed = a.object, true
		for _, offset := range b.object.offsets() {
			h.store(fact{a.spaces, a.object, offset}, b.object.cells[offset])
		}
	}
	return a
}

// grow returns the join of a fact that is held and a new one, and notes whether it says more.
func (h *heap) grow(old, with fact) fact {
	joined := h.join(old, with)
	if joined.spaces != old.spaces || joined.offset != old.offset {
		h.changed = true
	}
	return joined
}

func (h *heap) store(at, stored fact) {
	if at.object != nil && stored.spaces != 0 {
		joined := h.grow(at.object.root().cells[at.offset], stored)
		// That may have merged the object itself, and so changed the cell.
		cells := at.object.root().cells
		if old := cells[at.offset]; old.spaces != 0 {
			joined = h.join(old, joined)
		}
		at.object.root().cells[at.offset] = joined
	}
}

func (h *heap) load(at fact) (loaded fact) {
	if at.spaces.has(air.Device) {
		loaded = h.join(fact{spaces: deviceOnly}, h.escaped)
	}
	o := at.object.root()
	if o == nil {
		return loaded
	}
	if at.offset != anyOffset {
		return h.join(loaded, h.join(o.cells[at.offset], o.cells[anyOffset]))
	}
	for _, offset := range o.offsets() {
		loaded = h.join(loaded, o.cells[offset])
	}
	return loaded
}

// maxTrackedCopy is the most bytes of a copy whose pointers are followed one by one.
const maxTrackedCopy = 1024

// copy moves the pointers among size bytes, or any number if size is negative.
func (h *heap) copy(to, from fact, size int64) {
	if size < 0 || size > maxTrackedCopy {
		h.store(to.plus(anyOffset), h.load(from.plus(anyOffset)))
		return
	}
	// A packed struct may hold a pointer at any offset.
	for offset := range size - 7 {
		if offset%8 == 0 || from.object != nil && from.offset != anyOffset && from.object.root().cells[from.offset+offset].spaces != 0 {
			h.store(to.plus(offset), h.load(from.plus(offset)))
		}
	}
}
