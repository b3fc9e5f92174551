package translate

import (
	"fmt"
	"go/types"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A window is the elements that can be indexed or sliced through a value.
type window struct {
	start            word
	length, capacity *ir.Value
	elem             *shape
}

// windowOf takes a slice, a string, or a pointer to an array.
func (t *translator) windowOf(x ssa.Value) window {
	words, elem := t.value(x).words, t.elemOf(x.Type())
	if _, ok := x.Type().Underlying().(*types.Pointer); ok {
		return window{t.notNil(words[0]), t.int(elem.count), t.int(elem.count), elem.elem}
	}
	return window{words[0], words[1].v, words[len(words)-1].v, elem}
}

// position widens an index of any integer type, and keeps its sign for messages.
func (t *translator) position(v ssa.Value) *ir.Value {
	i := t.scalar(v)
	if i.Type == ir.U64 {
		return i
	}
	return t.convert(ir.I64, i)
}

// bound checks 0 <= i and that i compares with limit, which is not negative, as op says.
func (t *translator) bound(op ir.Op, i, limit *ir.Value, message string) {
	t.checkBounds(t.op(op, t.convert(ir.U64, i), t.convert(ir.U64, limit)), message, i, limit)
}

// checkBounds is check for what the directive "unchecked" lets a GPU leave out.
func (t *translator) checkBounds(ok *ir.Value, message string, operands ...*ir.Value) {
	before := len(t.b.Block.Values)
	t.check(ok, message, operands...)
	if t.request.Unchecked && len(t.b.Block.Values) > before {
		t.b.Block.Values[before].Flags = ir.Optional
	}
}

func (t *translator) checkedIndex(index ssa.Value, length *ir.Value) *ir.Value {
	i := t.position(index)
	t.bound(ir.OpLt, i, length, "index out of range [{}] with length {}")
	return t.convert(ir.I64, i)
}

func (t *translator) elementIn(w window, index ssa.Value) word {
	return t.element(t.withoutNil(w.start), t.checkedIndex(index, w.length), w.elem)
}

func (t *translator) indexAddress(v *ssa.IndexAddr) word {
	return t.elementIn(t.windowOf(v.X), v.Index)
}

func (t *translator) index(v *ssa.Index) value {
	s := t.shape(v.X.Type())
	if isString(s.typ) {
		w := t.windowOf(v.X)
		return t.load(t.elementIn(w, v.Index), w.elem)
	}
	array, i := t.value(v.X), t.checkedIndex(v.Index, t.int(s.count))
	if array.at == nil {
		if n, ok := i.Int(); ok && 0 <= n && n < s.count {
			return array.elementOf(n, s.elem)
		}
		array = t.spill(array, s)
	}
	return t.load(t.element(*array.at, i, s.elem), s.elem)
}

// slice checks from the right, as Go does, so that the first bound that is wrong names the fault.
func (t *translator) slice(v *ssa.Slice) value {
	const prefix = "slice bounds out of range "
	w := t.windowOf(v.X)
	limit := " with length {}"
	if _, ok := v.X.Type().Underlying().(*types.Slice); ok {
		limit = " with capacity {}"
		if v.High != nil {
			t.useCapacity(w)
		}
	}
	low, high, top := t.int(0), w.length, w.capacity
	highMessage, lowMessage := "[:{}]"+limit, "[{}:{}]"
	if v.Max != nil {
		top = t.position(v.Max)
		t.bound(ir.OpLe, top, w.capacity, prefix+"[::{}]"+limit)
		highMessage, lowMessage = "[:{}:{}]", "[{}:{}:]"
	}
	if v.High != nil {
		high = t.position(v.High)
		if a, ok := v.X.(*ssa.Alloc); ok && a.Comment == "makeslice" {
			t.checkMade(high, top, w.elem)
		} else {
			t.bound(ir.OpLe, high, top, prefix+highMessage)
		}
	}
	length, capacity := t.convert(ir.I64, high), t.convert(ir.I64, top)
	if v.Low != nil {
		low = t.position(v.Low)
		t.bound(ir.OpLe, low, high, prefix+lowMessage)
		low = t.convert(ir.I64, low)
		length, capacity = t.op(ir.OpSub, length, low), t.op(ir.OpSub, capacity, low)
	}
	words := []word{t.element(w.start, low, w.elem), {v: length}, {v: capacity}}
	if isString(v.Type()) {
		words = words[:2]
	}
	return value{words: words}
}

func (t *translator) sliceToArray(v *ssa.SliceToArrayPointer) value {
	w, count := t.windowOf(v.X), t.elemOf(v.Type()).count
	if count == 0 {
		return single(w.start)
	}
	t.checkBounds(t.op(ir.OpLe, t.int(count), w.length),
		fmt.Sprint("cannot convert slice with length {} to array or pointer to array with length ", count), w.length)
	return single(t.withoutNil(w.start))
}

// copyElements is Go's copy. It works downwards when the destination may start inside the source.
func (t *translator) copyElements(dst, src window) *ir.Value {
	n := t.op(ir.OpMin, dst.length, src.length)
	if dst.elem.size == 0 {
		return n
	}
	to, from := t.withoutNil(dst.start), t.withoutNil(src.start)
	downwards := t.b.Bool(false)
	if t.mayOverlap(to, from) {
		bytes := t.convert(ir.U64, t.op(ir.OpMul, n, t.int(dst.elem.size)))
		downwards = t.op(ir.OpLt, t.op(ir.OpSub, t.address(to), t.address(from)), bytes)
	}
	top := t.op(ir.OpSub, n, t.int(1))
	t.repeat(n, func(i *ir.Value) {
		i = t.choose(downwards, t.op(ir.OpSub, top, i), i)
		t.store(t.element(to, i, dst.elem), dst.elem, t.load(t.element(from, i, dst.elem), dst.elem))
	})
	return n
}

func (t *translator) clearElements(w window) {
	if w.elem.size == 0 {
		return
	}
	t.repeat(w.length, func(i *ir.Value) { t.store(t.element(t.withoutNil(w.start), i, w.elem), w.elem, t.zero(w.elem)) })
}
