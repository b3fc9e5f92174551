package translate

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A parameter whose elements hold strings, slices or pointers is one buffer, in which package packed has
// put all that they lead to. It is one object here, and every reference in it is nil or names it again.
// Unlike the kernel's own memory it has Go's layout, so a step through a reference depends on the target.

// packedParameter declares such a parameter, and returns a reference to its first element.
func (t *translator) packedParameter(name string, unique func(string) string) word {
	obj := t.parameterObject(&ir.Memory{Name: name, Space: ir.Buffer, Elem: ir.U64, Stride: 8, ReadOnly: true})
	obj.packed, obj.holdsReferences = true, true
	t.live[obj].base = t.b.Scalar(unique(name+".base"), ir.I64)
	return t.unpackReference(obj, t.b.Scalar(unique(name+".first"), ir.I64))
}

func (t *translator) unpackReference(obj *object, pointer *ir.Value) word {
	absent := t.op(ir.OpEq, pointer, t.int(0))
	return word{
		v:   t.choose(absent, t.int(0), t.op(ir.OpSub, pointer, t.live[obj].base)),
		tag: t.choose(absent, t.tagOf(t.null), t.tagOf(obj)),
		to:  []target{{object: t.null}, {object: obj}},
	}
}

func (t *translator) loadPacked(ref word, obj *object, l leaf) word {
	pointer := t.loadScalar(ref, obj, l.offset, ir.I64)
	if !l.text {
		return t.unpackReference(obj, pointer)
	}
	text := t.pointTo(obj) // nothing can tell whether an empty string is nil
	text.v = t.op(ir.OpSub, pointer, t.live[obj].base)
	return text
}

func (t *translator) storePacked(ref word, obj *object, l leaf, w word) {
	t.forceCopies(w)
	foreign := func(x target) bool {
		emptyText := l.text && x.text && x.size == 0
		return x.object != obj && x.object != t.null && x.object != t.refused && !emptyText
	}
	if slices.ContainsFunc(w.to, foreign) {
		t.refuse("parameter "+obj.name+" can keep only strings, slices and pointers that lead into "+obj.name+" itself, and this may lead elsewhere",
			"copy the contents into a slice that it already has, or write indices and lengths")
	}
	inside := t.op(ir.OpEq, w.tag, t.tagOf(obj))
	t.storeScalar(ref, obj, l.offset, t.choose(inside, t.op(ir.OpAdd, w.v, t.live[obj].base), t.int(0)))
}

// step returns how far a part lies from a reference: own bytes in the kernel's memory, and packed ones in a parameter's.
func (t *translator) step(ref word, own, packed int64) *ir.Value {
	if own == packed || !slices.ContainsFunc(ref.to, func(x target) bool { return x.packed }) {
		return t.int(own)
	}
	objects := t.objectsOf(ref)
	if !slices.ContainsFunc(objects, func(obj *object) bool { return !obj.packed }) {
		return t.int(packed)
	}
	bytes := t.int(own)
	for _, obj := range objects {
		if obj.packed {
			bytes = t.choose(t.op(ir.OpEq, ref.tag, t.tagOf(obj)), t.int(packed), bytes)
		}
	}
	return bytes
}

// in returns a leaf with the offset that it has in obj.
func (l leaf) in(obj *object) leaf {
	if obj.packed {
		l.offset = l.packedOffset
	}
	return l
}

// sizeInGo returns the size that Go gives a type.
func (s *shape) sizeInGo() int64 {
	switch n := len(s.fields); {
	case s.references == 0:
		return s.size
	case s.elem != nil:
		return times(s.elem.packedSize, s.count)
	case n > 0:
		last := s.fields[n-1]
		end := last.packedOffset + last.packedSize
		if last.packedSize == 0 && end > 0 {
			end++ // so that a pointer to that field stays inside
		}
		return min(roundUp(end, s.align), tooLarge)
	}
	return 8 // a pointer
}
