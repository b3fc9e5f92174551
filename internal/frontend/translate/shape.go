package translate

import (
	"go/types"
	"math"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
)

// maxWords is the most scalars and references in a value that is kept out of memory.
const maxWords = 64

// A reference in memory is an i64 offset and a u32 tag. Types that hold one never reach a buffer
// or shared memory, so only the others need Go's layout.
const (
	referenceSize = 16
	tagOffset     = 8
)

// A shape is how a Go type is held: as a scalar, a reference, fields, or elements.
type shape struct {
	id          int // from 1
	typ         types.Type
	size, align int64
	packedSize  int64 // in Go's own layout
	words       int64 // scalars and references in a value
	references  int   // slots for them, with all elements of an array sharing theirs
	hasArray    bool

	scalar ir.Type
	fields []field
	elem   *shape
	count  int64

	flat []leaf
}

type field struct {
	*shape
	name         string
	offset       int64
	packedOffset int64
	word, slot   int
}

// A leaf is one word of a value, and its place in memory.
type leaf struct {
	typ          ir.Type // Void for a reference
	offset       int64
	packedOffset int64
	slot         int
	text         bool // it is a string's reference, and the next leaf its length
}

var scalarTypes = map[types.BasicKind]ir.Type{
	types.Bool: ir.Bool, types.Float32: ir.F32, types.Float64: ir.F64,
	types.Int8: ir.I8, types.Int16: ir.I16, types.Int32: ir.I32, types.Int64: ir.I64, types.Int: ir.I64,
	types.Uint8: ir.U8, types.Uint16: ir.U16, types.Uint32: ir.U32, types.Uint64: ir.U64, types.Uint: ir.U64, types.Uintptr: ir.U64,
}

func (c *Compiler) shape(typ types.Type) *shape {
	if s := c.shapes.At(typ); s != nil {
		return s.(*shape)
	}
	s := &shape{typ: typ, align: 1}
	pointer, number := types.Typ[types.UnsafePointer], types.Typ[types.Int]
	switch u := types.Default(typ).Underlying().(type) {
	case *types.Basic:
		s.scalar = scalarTypes[u.Kind()]
		switch {
		case s.scalar != ir.Void:
			s.size, s.align, s.words = int64(s.scalar.Size()), int64(s.scalar.Size()), 1
		case u.Kind() == types.String:
			c.addFields(s, pointer, number)
		case u.Kind() == types.Complex64:
			c.addFields(s, types.Typ[types.Float32], types.Typ[types.Float32])
		case u.Kind() == types.Complex128:
			c.addFields(s, types.Typ[types.Float64], types.Typ[types.Float64])
		default:
			s.makeReference()
		}
	case *types.Slice:
		c.addFields(s, pointer, number, number)
	case *types.Array:
		s.elem, s.count, s.hasArray = c.shape(u.Elem()), u.Len(), true
		s.size, s.align, s.words = times(s.elem.size, s.count), s.elem.align, times(s.elem.words, s.count)
		s.references = s.elem.references
	case *types.Struct:
		for f := range u.Fields() {
			if f.Name() == "Data" && isHeader(typ) {
				s.addField(f.Name(), c.shape(pointer))
			} else {
				s.addField(f.Name(), c.shape(f.Type()))
			}
		}
		s.size = roundUp(s.size, s.align)
		if s.references == 0 && s.size < tooLarge {
			s.useGoLayout(u)
		}
	default:
		s.makeReference()
	}
	s.packedSize = s.sizeInGo()
	s.id = c.shapes.Len() + 1
	c.shapes.Set(typ, s)
	return s
}

// Fits reports whether a table of a type is within the limit on their size.
func Fits(typ types.Type) bool { return new(Compiler).shape(typ).size <= maxObjectBytes }

// tooLarge stands for any size past all limits, and leaves room to add without overflow.
const tooLarge = math.MaxInt64 >> 8

func times(a, b int64) int64 {
	if a != 0 && b > tooLarge/a {
		return tooLarge
	}
	return a * b
}

func (s *shape) makeReference() { s.size, s.align, s.words, s.references = referenceSize, 8, 1, 1 }

func (c *Compiler) addFields(s *shape, parts ...types.Type) {
	for _, part := range parts {
		s.addField("", c.shape(part))
	}
}

func (s *shape) addField(name string, part *shape) {
	offset, packedOffset := roundUp(s.size, part.align), int64(0)
	if n := len(s.fields); n > 0 {
		packedOffset = min(roundUp(s.fields[n-1].packedOffset+s.fields[n-1].packedSize, part.align), tooLarge)
	}
	s.fields = append(s.fields, field{part, name, offset, packedOffset, int(s.words), s.references})
	s.size, s.align = min(offset+part.size, tooLarge), max(s.align, part.align)
	s.words, s.references = min(s.words+part.words, tooLarge), s.references+part.references
	s.hasArray = s.hasArray || part.hasArray
}

func roundUp(offset, align int64) int64 { return (offset + align - 1) &^ (align - 1) }

// useGoLayout takes in Go's finer points: padding after a final empty field, and aligned atomics.
func (s *shape) useGoLayout(u *types.Struct) {
	vars := make([]*types.Var, u.NumFields())
	for i := range vars {
		vars[i] = u.Field(i)
	}
	for i, offset := range source.Sizes.Offsetsof(vars) {
		s.fields[i].offset, s.fields[i].packedOffset = offset, offset
	}
	s.size, s.align = source.Sizes.Sizeof(s.typ), source.Sizes.Alignof(s.typ)
}

func (s *shape) big() bool { return s.words > maxWords }

// leaves lists the words of a shape that is not big.
func (s *shape) leaves() []leaf {
	if s.flat != nil || s.words == 0 {
		return s.flat
	}
	add := func(part *shape, offset, packedOffset int64, slot int) {
		for _, l := range part.leaves() {
			s.flat = append(s.flat, leaf{l.typ, offset + l.offset, packedOffset + l.packedOffset, slot + l.slot, l.text || isString(s.typ) && l.typ == ir.Void})
		}
	}
	for i := range s.count {
		add(s.elem, i*s.elem.size, i*s.elem.packedSize, 0)
	}
	for _, f := range s.fields {
		add(f.shape, f.offset, f.packedOffset, f.slot)
	}
	if s.flat == nil {
		s.flat = []leaf{{typ: s.scalar}}
	}
	return s.flat
}

// element returns the IR type that describes memory of this shape.
func (s *shape) element() ir.Type {
	if s.scalar != ir.Void {
		return s.scalar
	}
	return arith.Unsigned(s.align)
}

func hasInfo(typ types.Type, info types.BasicInfo) bool {
	basic, ok := typ.Underlying().(*types.Basic)
	return ok && basic.Info()&info != 0
}

func isString(typ types.Type) bool { return hasInfo(typ, types.IsString) }

func isPointer(typ types.Type) bool {
	_, ok := typ.Underlying().(*types.Pointer)
	return ok
}

func isComplex(typ types.Type) bool { return hasInfo(typ, types.IsComplex) }

// elemOf returns what a pointer, slice or string refers to.
func (c *Compiler) elemOf(typ types.Type) *shape {
	if holder, ok := typ.Underlying().(interface{ Elem() types.Type }); ok {
		return c.shape(holder.Elem())
	}
	return c.shape(types.Typ[types.Byte])
}
