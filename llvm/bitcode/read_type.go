package bitcode

import (
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
)

// A measure bounds a type or constant when it is written out in full. Sharing lets a small file
// describe one of any size.
type measure struct {
	depth  int
	weight uint64
}

func (r *reader) include(whole *measure, part measure) {
	whole.depth, whole.weight = max(whole.depth, part.depth+1), whole.weight+part.weight+1
	if whole.depth > llvm.MaxNesting {
		r.fail("nesting is deeper than the limit of %d", llvm.MaxNesting)
	}
	if whole.weight > r.maxWeight {
		r.fail("a type or constant expands beyond any reasonable size")
	}
}

func (r *reader) typ() *llvm.Type { return item(r, "type", r.types, r.next()) }

type typeReader struct {
	*reader
	name     string
	ahead    map[uint64]*llvm.Type // structs that are used before their records
	measures map[*llvm.Type]measure
	current  measure
}

func (r *reader) typeTable(block *bitstream.Reader) {
	tr := &typeReader{reader: r, ahead: map[uint64]*llvm.Type{}, measures: map[*llvm.Type]measure{}}
	if len(r.types) > 0 {
		r.fail("there are two type tables")
	}
	typed := false
	r.records(block, func() {
		switch r.Code {
		case typeCount:
		case typeName:
			tr.name = r.name()
		default:
			tr.current = measure{}
			t := tr.record()
			r.check(t.Check())
			if !t.Identified {
				tr.measures[t] = tr.current
			}
			typed = typed || t.IsPointer() && t.Elem != nil
			r.types = append(r.types, t)
		}
	})
	if len(tr.ahead) > 0 {
		r.fail("a type that is used before its record is not a named struct")
	}
	if typed && r.m.OpaquePointers {
		r.fail("typed and opaque pointers are mixed")
	}
}

func (r *typeReader) part() *llvm.Type {
	id := r.next()
	t := r.ahead[id]
	if id < uint64(len(r.types)) {
		t = r.types[id]
	} else if t == nil {
		t = llvm.NamedStruct("")
		r.ahead[id] = t
	}
	r.include(&r.current, r.measures[t])
	return t
}

func (r *typeReader) parts() (types []*llvm.Type) {
	for r.more() {
		types = append(types, r.part())
	}
	return types
}

func (r *typeReader) record() *llvm.Type {
	switch r.Code {
	case typeInt:
		return llvm.Int(upTo(r.reader, int(llvm.MaxIntBits)))
	case typePointer:
		return llvm.Pointer(r.part(), upTo(r.reader, int(maxAddrSpace)))
	case typeOpaquePointer:
		r.m.OpaquePointers = true
		return llvm.Pointer(nil, upTo(r.reader, int(maxAddrSpace)))
	case typeArray:
		return llvm.Array(r.next(), r.part())
	case typeVector:
		n, elem := r.next(), r.part()
		if r.flag() {
			return llvm.ScalableVector(n, elem)
		}
		return llvm.Vector(n, elem)
	case typeFunc:
		if r.flag() {
			return llvm.VariadicFunc(r.part(), r.parts()...)
		}
		return llvm.Func(r.part(), r.parts()...)
	case typeLiteralStruct:
		if r.flag() {
			return llvm.PackedStruct(r.parts()...)
		}
		return llvm.Struct(r.parts()...)
	case typeOpaque, typeNamedStruct:
		return r.namedStruct()
	case typeTarget:
		return r.targetType()
	}
	if simpleTypes[r.Code] == nil {
		r.fail("unknown kind of type %d", r.Code)
	}
	return simpleTypes[r.Code]
}

func (r *typeReader) namedStruct() *llvm.Type {
	id, packed, fields := uint64(len(r.types)), r.flag(), r.parts()
	t := r.ahead[id]
	delete(r.ahead, id)
	if t == nil {
		t = llvm.NamedStruct("")
	}
	t.Name, r.name = r.name, ""
	if r.Code == typeNamedStruct {
		t.SetBody(packed, fields...)
	}
	r.m.Types = append(r.m.Types, t)
	return t
}

func (r *typeReader) targetType() *llvm.Type {
	var types []*llvm.Type
	var ints []uint32
	for range r.next() {
		types = append(types, r.part())
	}
	for _, n := range r.Ops {
		ints = append(ints, uint32(n))
	}
	t := llvm.TargetType(r.name, types, ints)
	r.name = ""
	return t
}
