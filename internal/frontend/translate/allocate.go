package translate

import (
	"go/types"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

var intType = types.Typ[types.Int]

// newVariable returns a pointer to a zeroed variable. It is on the heap if an earlier round found that it must be.
func (t *translator) newVariable(typ types.Type, name string) word {
	s := t.shape(typ)
	key := t.nextSite(s)
	key.name = "variable"
	if obj := t.frame.context.objects[key]; obj != nil && obj.heap != nil {
		ref := t.takeFromHeap(t.heapObject(key, s), s, t.int(1))
		t.store(ref, s, t.zero(s))
		return ref
	}
	obj := t.allocateAt(key, s, name)
	t.lifeOf(obj).movable = s
	ref := t.pointTo(obj)
	if t.initialising == nil || t.loop != nil || !s.big() { // an initialiser's memory starts as zeros
		t.store(ref, s, t.zero(s))
	}
	return ref
}

// emptyVariable returns the one address that Go gives all variables without size that a package can keep.
func (t *translator) emptyVariable() word {
	return t.pointTo(t.permanentObject(permanentKey{space: ir.Constant}, func(obj *object) { obj.holdText("") }))
}

// newArray returns count zeroed elements. They are a variable if the count is known, and otherwise on the heap.
func (t *translator) newArray(elem *shape, count *ir.Value, name string) window {
	if n, known := count.Int(); known {
		return window{t.newVariable(types.NewArray(elem.typ, max(n, 0)), name), count, count, elem}
	}
	key := t.nextSite(elem)
	key.name = "array"
	return t.arrayOnHeap(t.heapObject(key, elem), elem, count)
}

func (t *translator) arrayOnHeap(obj *object, elem *shape, count *ir.Value) window {
	array := window{t.takeFromHeap(obj, elem, count), count, count, elem}
	t.clearElements(array)
	return array
}

func (w window) slice(length *ir.Value) value {
	return value{words: []word{w.start, {v: length}, {v: w.capacity}}}
}

func (w window) string() value { return value{words: []word{w.start, {v: w.length}}} }

// from returns the part of a window that starts at an index.
func (t *translator) from(w window, i *ir.Value) window {
	return window{t.element(w.start, i, w.elem), t.op(ir.OpSub, w.length, i), t.op(ir.OpSub, w.capacity, i), w.elem}
}

// maxAllocation is the size from which Go's make panics, and does not run out of memory.
const maxAllocation = 1 << 48

func (t *translator) checkMade(length, capacity *ir.Value, elem *shape) {
	most := t.b.Int(ir.U64, maxAllocation/max(elem.size, 1))
	if elem.size == 0 {
		most = t.b.Int(ir.U64, 1<<63-1)
	}
	length, capacity = t.convert(ir.U64, length), t.convert(ir.U64, capacity)
	t.check(t.op(ir.OpLe, length, most), "makeslice: len out of range")
	t.check(t.op(ir.OpAnd, t.op(ir.OpLe, length, capacity), t.op(ir.OpLe, capacity, most)), "makeslice: cap out of range")
}

func (t *translator) makeSlice(v *ssa.MakeSlice) value {
	elem := t.elemOf(v.Type())
	length, capacity := t.convert(ir.I64, t.position(v.Len)), t.convert(ir.I64, t.position(v.Cap))
	t.checkMade(length, capacity, elem)
	if n, known := capacity.Int(); known && n > maxAllocation/max(elem.size, 1) && elem.size > 0 {
		return t.unreachable(v.Type())
	}
	return t.newArray(elem, capacity, "made").slice(length)
}

func (t *translator) append(args []ssa.Value, typ types.Type) value {
	old, more := t.windowOf(args[0]), t.windowOf(args[1])
	length := t.op(ir.OpAdd, old.length, more.length)
	if old.elem.size == 0 {
		t.check(t.op(ir.OpLe, t.int(0), length), "growslice: len out of range")
	}
	m := t.newMerge(typ)
	t.branch(t.op(ir.OpLe, length, old.capacity), func() { t.give(m, old.slice(length)) }, func() {
		grown := t.grow(old, t.grownCapacity(old, length))
		t.copyElements(grown, old)
		t.give(m, grown.slice(length))
	})
	words := t.take(m).words
	result := window{words[0], length, words[2].v, old.elem}
	added := t.from(result, old.length)
	added.length = more.length
	t.copyElements(added, more)
	return result.slice(length)
}

// grow returns a larger array for a slice. If that may be on the heap already, the new piece joins
// the same object, so that a row of appends does not add a target each.
func (t *translator) grow(old window, capacity *ir.Value) window {
	for _, obj := range t.objectsOf(old.start) {
		if obj.heap != nil && obj.heap.elem == old.elem {
			t.retain(t.loop, obj.heap.born)
			return t.arrayOnHeap(obj, old.elem, capacity)
		}
	}
	if t.inSupport() && capacity.Op == ir.OpConst { // a map's entries, which would soon move to the heap anyway
		capacity = t.b.Add(capacity, t.int(0))
	}
	return t.newArray(old.elem, capacity, "grown")
}

// grownCapacity is what Go's runtime gives a small slice: twice as much, rounded up to a size class.
func (t *translator) grownCapacity(old window, length *ir.Value) *ir.Value {
	if old.elem.size == 0 {
		return length
	}
	count := t.op(ir.OpMax, length, t.op(ir.OpAdd, old.capacity, old.capacity))
	bytes := t.op(ir.OpMul, count, t.int(old.elem.size))
	slack := t.choose(t.op(ir.OpLe, bytes, t.int(32)), t.int(7), t.int(15))
	rounded := t.op(ir.OpAnd, t.op(ir.OpAdd, bytes, slack), t.op(ir.OpNot, slack))
	return t.op(ir.OpMax, count, t.op(ir.OpDiv, rounded, t.int(old.elem.size)))
}
