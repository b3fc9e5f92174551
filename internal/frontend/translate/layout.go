package translate

import (
	"encoding/binary"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/internal/abi/variables"
	"github.com/gokiln/kiln/internal/frontend/source"
	"golang.org/x/tools/go/ssa"
)

// A layout is a description of types while it is made.
type layout struct {
	*variables.Layout
	t       *translator
	numbers map[*shape]int
	live    bool // it describes the image, where only the references that the kernel loads count
}

func (t *translator) newLayout(into *variables.Layout, live bool) *layout {
	l := &layout{into, t, map[*shape]int{}, live}
	l.number(t.shape(types.Typ[types.Byte]))
	return l
}

func (l *layout) variable(g *ssa.Global, s *shape) variables.Variable {
	return variables.Variable{Package: g.Pkg.Pkg.Path(), Name: g.Name(), Type: l.number(s)}
}

// find returns the list that a function or interface value belongs in, its names, and its place there or -1.
func (l *layout) find(obj *object) (list *[]variables.Case, names []string, place int) {
	if obj.fn != nil {
		list, names = &l.Functions, functionNames(obj.fn)
	} else {
		list, names = &l.Dynamic, l.t.typeNames(obj.dynamic)
	}
	return list, names, slices.IndexFunc(*list, func(c variables.Case) bool { return slices.Equal(c.Names, names) })
}

func (l *layout) addCase(obj *object) {
	if obj.fn == nil && obj.dynamic == nil {
		return
	}
	if list, names, place := l.find(obj); names != nil && place < 0 {
		c := variables.Case{Names: names, Tag: uint32(obj.id)}
		if obj.dynamic != nil {
			c.Type = l.number(l.t.shape(obj.dynamic))
		}
		*list = append(*list, c)
	}
}

func (l *layout) number(s *shape) int {
	if n, ok := l.numbers[s]; ok {
		return n
	}
	n := len(l.Types)
	l.numbers[s], l.Types = n, append(l.Types, variables.Type{})
	t := variables.Type{Size: s.size, HostSize: source.Sizes.Sizeof(s.typ), Plain: s.references == 0 || s.size == 0}
	switch u := s.typ.Underlying().(type) {
	case *types.Array:
		t.Kind, t.Elem, t.Count = variables.Array, l.number(s.elem), s.count
	case *types.Struct:
		t.Kind = variables.Struct
		for i, offset := range source.Sizes.Offsetsof(slices.Collect(u.Fields())) {
			if f := s.fields[i]; f.name != "_" {
				t.Fields = append(t.Fields, variables.Field{Type: l.number(f.shape), Offset: f.offset, HostOffset: offset})
			}
		}
	default:
		l.describeReference(&t, s)
	}
	if dense(s) {
		t = variables.Type{Kind: variables.Bytes, Size: t.Size, HostSize: t.HostSize, Plain: true}
	}
	l.Types[n] = t
	return n
}

// dense reports whether each byte of a type is a part of a number.
func dense(s *shape) bool {
	if s.references > 0 || s.elem != nil {
		return s.references == 0 && dense(s.elem)
	}
	var size int64
	for _, f := range s.fields {
		if f.name != "_" && dense(f.shape) {
			size += f.size
		}
	}
	return s.fields == nil || size == s.size
}

func (l *layout) describeReference(t *variables.Type, s *shape) {
	t.Kind = variables.Unread
	if t.Plain || l.live && !l.t.image.followed[s] {
		return
	}
	if opaque := l.t.image.opaque[s]; opaque != nil && l.live && !l.t.image.opened[s] {
		t.Kind, t.Tag = variables.Opaque, uint32(opaque.id)
		return
	}
	switch u := s.typ.Underlying().(type) {
	case *types.Signature:
		t.Kind = variables.Function
	case *types.Interface:
		t.Kind = variables.Interface
		if u.NumMethods() == 0 {
			t.Kind = variables.Any
		}
	case *types.Map:
		t.Kind = variables.Opaque
		if l.live {
			t.Kind, t.Map = variables.Map, l.describeMap(s.typ)
		}
	case *types.Chan:
		t.Kind = variables.Opaque
	case *types.Pointer:
		t.Kind = variables.Pointer
	case *types.Slice:
		t.Kind, t.Spare = variables.Slice, !l.live && slices.Contains(l.t.spare, l.t.elemOf(s.typ))
	default:
		if isString(s.typ) {
			t.Kind = variables.String
		} else if u == pointerType && !l.live {
			t.Kind = variables.Opaque
		}
	}
	if t.Kind == variables.Pointer || t.Kind == variables.Slice || t.Kind == variables.String || t.Kind == variables.Map {
		elem := l.t.elemOf(s.typ)
		if t.Kind == variables.Map {
			elem = l.t.shape(l.t.mapStruct(s.typ))
		}
		t.Elem = l.number(elem)
		if pool := l.t.image.pools[elem]; pool != nil {
			t.Tag = uint32(pool.id)
		}
	}
}

// tableMemory is the variables.Memory of a table's objects.
type tableMemory struct {
	objects map[uint32]*object // by tag
	layout  *layout
}

type tableAddress struct {
	*object
	offset int64
}

func (tableMemory) Bytes(at tableAddress, size int64) []byte { return at.data[at.offset:][:size] }

func (tableMemory) Advance(at tableAddress, image, _ int64) tableAddress {
	return tableAddress{at.object, at.offset + image}
}

func (m tableMemory) Follow(at tableAddress, t *variables.Type) (to variables.Target[tableAddress]) {
	le, bytes := binary.LittleEndian, at.data[at.offset:]
	tag := le.Uint32(bytes[tagOffset:])
	if to.Nil = tag == 0; to.Nil {
		return to
	}
	obj := m.objects[tag]
	to.At = tableAddress{obj, int64(le.Uint64(bytes))}
	switch t.Kind {
	case variables.Pointer:
		to.Length = 1
	case variables.Slice:
		to.Capacity = int64(le.Uint64(bytes[referenceSize+8:]))
		fallthrough
	case variables.String:
		to.Length = int64(le.Uint64(bytes[referenceSize:]))
	case variables.Function:
		_, _, to.Case = m.layout.find(obj)
	case variables.Interface, variables.Any:
		_, _, to.Case = m.layout.find(obj)
		if to.At.object = obj.held[0]; !obj.pooled {
			to.At.offset = 0
		}
	}
	return to
}
