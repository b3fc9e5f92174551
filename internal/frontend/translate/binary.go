package translate

import (
	"go/types"

	"github.com/gokiln/kiln/ir"
)

// Package encoding/binary takes structs apart by reflection. Its substitutes have that done here, for each type that the data may have.

// encodable reports whether package binary can encode a type, or decode it.
func (t *translator) encodable(s *shape, decoding bool) bool {
	switch u := s.typ.Underlying().(type) {
	case *types.Basic:
		sized := u.Kind() != types.Int && u.Kind() != types.Uint && u.Kind() != types.Uintptr
		return sized && s.references == 0
	case *types.Array:
		return t.encodable(s.elem, decoding)
	case *types.Struct:
		for i, f := range s.fields {
			if !t.encodable(f.shape, decoding) || decoding && f.name != "_" && !u.Field(i).Exported() {
				return false
			}
		}
		return true
	}
	return false
}

// encodedSize is a size without padding.
func (s *shape) encodedSize() (size int64) {
	if s.elem != nil {
		return times(s.elem.encodedSize(), s.count)
	}
	for _, f := range s.fields {
		size += f.encodedSize()
	}
	return size + int64(s.scalar.Size())
}

// onEncodable emits code for the values that an interface value holds or points to.
func (t *translator) onEncodable(data word, decoding bool, result types.Type, arm func(window) value) value {
	return t.dispatch(t.notNil(data), result, func(obj *object) value {
		x, s, inPlace := t.unbox(obj), t.shape(obj.dynamic), false
		if isPointer(s.typ) {
			at := t.notNil(x.words[0])
			x, s, inPlace = value{at: &at}, t.elemOf(s.typ), true
		}
		w := window{length: t.int(1), elem: s}
		switch _, isSlice := s.typ.Underlying().(*types.Slice); {
		case isSlice:
			words := t.wordsOf(x, s)
			w, inPlace = window{start: t.withoutNil(words[0]), length: words[1].v, elem: t.elemOf(s.typ)}, true
		case inPlace:
			w.start = *x.at
		default:
			w.start = *t.spill(x, s).at
		}
		if !t.encodable(w.elem, decoding) || decoding && !inPlace {
			t.refuse("package binary fails on a "+typeName(obj.dynamic), "")
			return t.poison(result)
		}
		return arm(w)
	})
}

// eachNumber visits the numbers in a window in order. Blank says that one is in a blank field.
func (t *translator) eachNumber(w window, blank bool, visit func(at word, s *shape, blank bool)) {
	one := func(at word) {
		switch s := w.elem; {
		case s.scalar != ir.Void:
			visit(at, s, blank)
		case s.elem != nil:
			t.eachNumber(window{start: at, length: t.int(s.count), elem: s.elem}, blank, visit)
		default:
			for _, f := range s.fields {
				t.eachNumber(window{start: t.field(at, f), length: t.int(1), elem: f.shape}, blank || f.name == "_", visit)
			}
		}
	}
	if w.length == t.int(1) {
		one(w.start)
		return
	}
	t.repeat(w.length, func(i *ir.Value) { one(t.element(w.start, i, w.elem)) })
}

func (t *translator) sizeOfEncoding(data word) value {
	return t.onEncodable(data, false, intType, func(w window) value {
		return scalar(t.op(ir.OpMul, w.length, t.int(w.elem.encodedSize())))
	})
}

// giveNumbers calls a function with the size and bits of each number in data.
func (t *translator) giveNumbers(data, give word) value {
	return t.onEncodable(data, false, nothing, func(w window) value {
		t.eachNumber(w, false, func(at word, s *shape, blank bool) {
			x, bits := t.loadWords(at, s)[0].v, t.b.Int(ir.U64, 0)
			switch {
			case blank:
			case s.scalar == ir.Bool:
				bits = t.choose(x, t.b.Int(ir.U64, 1), bits)
			default:
				bits = t.convert(ir.U64, t.b.Bitcast(s.scalar.Unsigned(), x))
			}
			t.callClosure(give, nothing, scalar(t.int(s.size)), scalar(bits))
		})
		return value{}
	})
}

// takeNumbers sets each number in data to the bits that a function returns for its size.
func (t *translator) takeNumbers(data, take word) value {
	return t.onEncodable(data, true, nothing, func(w window) value {
		t.eachNumber(w, false, func(at word, s *shape, blank bool) {
			bits := t.callClosure(take, types.Typ[types.Uint64], scalar(t.int(s.size))).words[0].v
			switch {
			case blank:
			case s.scalar == ir.Bool:
				t.store(at, s, scalar(t.op(ir.OpNe, bits, t.b.Int(ir.U64, 0))))
			default:
				t.store(at, s, scalar(t.b.Bitcast(s.scalar, t.convert(s.scalar.Unsigned(), bits))))
			}
		})
		return value{}
	})
}

func (t *translator) callClosure(f word, result types.Type, args ...value) value {
	return t.dispatch(f, result, func(obj *object) value { return t.inline(obj.fn, obj, args, nil) })
}
