package translate

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// An unsafe.Pointer is a reference whose targets remember the type that they pointed to. Memory without
// pointers has Go's layout, so a pointer into it may move and change its type. Each access through one that
// has is checked against the object's size. A uintptr is an address, and the targets that it may have come from.

// toUnsafe converts the start of an elem, or of an array of them.
func (t *translator) toUnsafe(ref word, elem *shape, inArray bool) word {
	return retargeted(ref, func(x *target) {
		// In an object that holds pointers, only an array's own elements lie where Go has them.
		plain := !x.holdsReferences && (x.live == nil || x.live.references == 0)
		x.origin, x.fixed = elem, elem.references > 0 || !plain && !inArray && !x.unbounded
	})
}

func retargeted(ref word, change func(*target)) word {
	ref.to = slices.Clone(ref.to)
	for i, x := range ref.to {
		if x.space != 0 {
			change(&ref.to[i])
		}
	}
	ref.to = normalise(ref.to)
	return ref
}

const (
	castOfPointers = "a kernel cannot cast memory that holds pointers"
	castAdvice     = "cast only memory that holds numbers, or use gpu.View for a slice"
)

func (t *translator) castPointer(c *ssa.Convert, ref word) value {
	if isPointer(c.X.Type()) {
		from := t.elemOf(c.X.Type())
		_, element := c.X.(*ssa.IndexAddr)
		t.notePunning(ref)
		return single(t.toUnsafe(ref, from, element || from.elem != nil || isDataOf(c.X)))
	}
	if !isPointer(c.Type()) {
		return single(ref)
	}
	ref, to := t.unsafeOperand(ref), t.elemOf(c.Type())
	for _, x := range ref.to {
		if problem := t.cannotCast(x, to); problem != "" {
			t.refuse(problem, castAdvice)
			return t.poison(c.Type())
		}
	}
	return single(retargeted(ref, func(x *target) {
		x.unaligned = x.unaligned || to.align > x.origin.align
		x.unbounded = x.unbounded || to.size > x.origin.size
		x.origin, x.fixed = nil, false
	}))
}

func isDataOf(v ssa.Value) bool {
	call, ok := v.(*ssa.Call)
	return ok && (call.Call.Value.Name() == "SliceData" || call.Call.Value.Name() == "StringData")
}

func (t *translator) cannotCast(x target, to *shape) (problem string) {
	switch from := x.origin; {
	case x.object == t.null || x.object == t.refused:
	case from == nil:
		return "the type that this unsafe.Pointer came from is not known"
	case types.Identical(from.typ.Underlying(), to.typ.Underlying()), t.sameHeader(from, to):
	case from.references > 0 || to.references > 0:
		return castOfPointers
	case to.size > from.size && x.fixed:
		return "this casts a pointer to " + typeName(from.typ) + " into one to the larger " + typeName(to.typ) + ", in a variable that holds pointers"
	}
	return ""
}

// sameHeader reports whether a small value with pointers can be read as another, as a slice can as a string.
func (t *translator) sameHeader(from, to *shape) bool {
	if from.big() || to.words > from.words || to.references == 0 {
		return false
	}
	for i, wanted := range to.leaves() {
		has := from.leaves()[i]
		switch {
		case has.offset != wanted.offset || has.slot != wanted.slot || (has.typ == ir.Void) != (wanted.typ == ir.Void):
			return false
		case has.typ != ir.Void && has.typ.Size() != wanted.typ.Size():
			return false
		case has.typ == ir.Void && !t.samePointer(referenceAt(from, has.slot).typ, referenceAt(to, wanted.slot).typ):
			return false
		}
	}
	return true
}

// samePointer reports whether the reference in one type can serve in another.
func (t *translator) samePointer(from, to types.Type) bool {
	numbers := func(typ types.Type) bool {
		_, slice := typ.Underlying().(*types.Slice)
		return (slice || isString(typ) || isPointer(typ)) && t.elemOf(typ).references == 0
	}
	if from.Underlying() == pointerType || to.Underlying() == pointerType {
		return numbers(from) || numbers(to)
	}
	return numbers(from) && numbers(to) && t.elemOf(from).size == t.elemOf(to).size && t.elemOf(from).align == t.elemOf(to).align
}

// retyped casts each reference in a loaded value that was stored as an unsafe.Pointer, by way of such a header.
func (t *translator) retyped(words []word, s *shape) []word {
	for i, l := range s.leaves() {
		if l.typ != ir.Void || !slices.ContainsFunc(words[i].to, func(x target) bool { return x.origin != nil }) {
			continue
		}
		typ := referenceAt(s, l.slot).typ
		if typ.Underlying() == pointerType {
			continue
		}
		if slices.ContainsFunc(words[i].to, func(x target) bool { return x.fixed }) {
			t.refuse(castOfPointers, castAdvice)
		}
		words = slices.Clone(words)
		words[i] = retargeted(words[i], func(x *target) {
			if x.origin != nil {
				x.unaligned = x.unaligned || t.elemOf(typ).align > x.origin.align
				x.origin, x.unbounded = nil, true
			}
		})
	}
	return words
}

// unsafeOperand returns an unsafe.Pointer. One that was read from a slice's header points to bytes.
func (t *translator) unsafeOperand(ref word) word {
	return retargeted(ref, func(x *target) {
		if x.origin == nil {
			x.origin, x.unbounded = t.shape(types.Typ[types.Byte]), true
		}
	})
}

// movable reports whether arithmetic may be done on an unsafe.Pointer, and refuses that if not.
func (t *translator) movable(ref word) bool {
	stuck := slices.ContainsFunc(ref.to, func(x target) bool { return x.object != t.null && (x.fixed || x.origin == nil) })
	if stuck && !ref.mayName(t.refused) {
		t.refuse("memory that holds pointers has another layout on a device, so a kernel cannot compute with its addresses", "use fields and indices")
	}
	return !stuck
}

// moved returns the targets of a pointer to which some bytes have been added.
func moved(ref word, bytes *ir.Value) word {
	return retargeted(ref, func(x *target) {
		x.unbounded, x.unaligned = true, x.unaligned || !isMultiple(bytes, x.origin.align)
	})
}

// isMultiple reports whether an integer is sure to be a multiple of a power of two.
func isMultiple(v *ir.Value, of int64) bool {
	if n, known := v.Int(); known || of == 1 {
		return n%of == 0
	}
	switch v.Op {
	case ir.OpMul:
		return isMultiple(v.Args[0], of) || isMultiple(v.Args[1], of)
	case ir.OpConvert:
		return v.Args[0].Type.IsInt() && isMultiple(v.Args[0], of)
	}
	return false
}

func (t *translator) toAddress(ref word) value {
	ref = t.unsafeOperand(ref)
	if !t.movable(ref) {
		return t.poison(types.Typ[types.Uintptr])
	}
	t.identify(ref)
	t.forceCopies(ref)
	return single(word{v: t.address(ref), to: ref.to})
}

// provenance returns the targets of the result of an operator on uintptr.
func provenance(op token.Token, x, y word) []target {
	switch {
	case len(x.to)+len(y.to) == 0:
		return nil
	case op == token.ADD || op == token.SUB:
		return union(moved(x, y.v).to, moved(y, x.v).to)
	}
	return retargeted(word{to: union(x.to, y.to)}, func(x *target) { x.unaligned = true }).to
}

// fromAddress finds the object that an address lies in. For one in none, the first access faults.
func (t *translator) fromAddress(address word) value {
	if len(address.to) == 0 {
		t.refuseAddress()
		return t.poison(types.Typ[types.UnsafePointer])
	}
	ref := t.pointTo(t.null)
	for i, obj := range t.objectsOf(address) {
		offset := t.op(ir.OpSub, address.v, t.address(t.pointTo(obj)))
		inside := t.b.Bool(true)
		if i > 0 {
			inside = t.op(ir.OpLt, offset, t.sizeOf(obj))
		}
		ref.v, ref.tag = t.choose(inside, t.convert(ir.I64, offset), ref.v), t.choose(inside, t.tagOf(obj), ref.tag)
	}
	absent := t.op(ir.OpEq, address.v, t.b.Int(ir.U64, 0))
	ref.v, ref.tag = t.choose(absent, t.int(0), ref.v), t.choose(absent, t.tagOf(t.null), ref.tag)
	ref.to = union(address.to, ref.to)
	return single(retargeted(ref, func(x *target) { x.unbounded = true }))
}

// sizeOf returns an object's bytes as a u64.
func (t *translator) sizeOf(obj *object) *ir.Value {
	if obj.space != ir.Buffer {
		return t.b.Int(ir.U64, obj.size)
	}
	m := t.memory(obj)
	return t.convert(ir.U64, t.op(ir.OpMul, t.b.Len(m), t.int(m.Stride)))
}

// checkInside guards an access through a pointer that package unsafe has moved or widened.
func (t *translator) checkInside(ref word, obj *object, l leaf) {
	if t.request.Unchecked || !ref.unboundedIn(obj) {
		return
	}
	start, size := t.convert(ir.U64, t.op(ir.OpAdd, ref.v, t.int(l.offset))), t.sizeOf(obj)
	end := t.op(ir.OpAdd, start, t.b.Int(ir.U64, int64(l.typ.Size())))
	t.require(t.op(ir.OpAnd, t.op(ir.OpLt, start, size), t.op(ir.OpLe, end, size)), "an unsafe pointer has left the variable or slice that it came from")
}

func (w word) unboundedIn(obj *object) bool {
	return slices.ContainsFunc(w.to, func(x target) bool { return x.object == obj && x.unbounded })
}

// unsafeFunction emits one of package unsafe's functions that are not constant.
func (t *translator) unsafeFunction(name string, args []ssa.Value, result types.Type) value {
	ref := t.value(args[0]).words[0]
	switch name {
	case "SliceData":
		return single(ref)
	case "StringData":
		empty := t.op(ir.OpEq, t.windowOf(args[0]).length, t.int(0))
		return t.pick(empty, result, t.zero(t.shape(result)), single(ref))
	case "Add":
		ref = t.unsafeOperand(ref)
		if t.movable(ref) {
			bytes := t.convert(ir.I64, t.position(args[1]))
			ref = moved(ref, bytes)
			ref.v = t.op(ir.OpAdd, ref.v, bytes)
			return single(ref)
		}
	case "Slice", "String":
		elem := t.elemOf(args[0].Type())
		if elem.references > 0 {
			t.refuse("a kernel cannot use unsafe.Slice on memory that holds pointers", "reslice the original")
			break
		}
		length := t.convert(ir.I64, t.position(args[1]))
		most := t.b.Int(ir.U64, (1<<63-1)/max(elem.size, 1))
		t.check(t.op(ir.OpLe, t.convert(ir.U64, length), most), "unsafe."+name+": len out of range")
		t.check(t.op(ir.OpOr, t.op(ir.OpNot, t.isNil(ref)), t.op(ir.OpEq, length, t.int(0))), "unsafe."+name+": ptr is nil and len is not zero")
		w := window{retargeted(ref, func(x *target) { x.unbounded = true }), length, length, elem}
		if name == "String" {
			return w.string()
		}
		return w.slice(length)
	default:
		t.refuse("a kernel cannot use unsafe."+name+" on a type parameter", "use it on a concrete type")
	}
	return t.poison(result)
}
