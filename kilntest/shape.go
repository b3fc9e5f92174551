package kilntest

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/gokiln/kiln/gpu"
)

// A shape says where the numbers lie in a type: an array, a struct or a scalar.
type shape struct {
	size int

	length  int
	element *shape

	fields []field

	scalar reflect.Type
	codec  // of a float
}

// A codec turns a float's bits into its value, and a value into the bits of the nearest float.
type codec struct {
	decode func(bits uint64) float64
	encode func(float64) uint64
}

func codecOf[F gpu.Scalar]() codec {
	return codec{
		func(bits uint64) float64 { return gpu.Convert[float64](*(*F)(unsafe.Pointer(&bits))) },
		func(x float64) (bits uint64) {
			*(*F)(unsafe.Pointer(&bits)) = gpu.Convert[F](x)
			return bits
		},
	}
}

type field struct {
	name   string
	offset int
	shape  *shape
}

// smallFloats are known by the tag of their one field, which a type that is defined from one has too.
var smallFloats = map[string]codec{
	"Float16":    codecOf[gpu.Float16](),
	"BFloat16":   codecOf[gpu.BFloat16](),
	"Float8E4M3": codecOf[gpu.Float8E4M3](),
	"Float8E5M2": codecOf[gpu.Float8E5M2](),
}

func shapeOf(t reflect.Type) (s *shape, err error) {
	s = &shape{size: int(t.Size())}
	if t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).PkgPath == reflect.TypeFor[gpu.Float16]().PkgPath() {
		if s.codec = smallFloats[t.Field(0).Tag.Get("kiln")]; s.decode != nil {
			s.scalar = t
			return s, nil
		}
	}
	switch kind := t.Kind(); {
	case kind == reflect.Float32:
		s.scalar, s.codec = t, codecOf[float32]()
	case kind == reflect.Float64:
		s.scalar, s.codec = t, codecOf[float64]()
	case reflect.Bool <= kind && kind <= reflect.Uintptr:
		s.scalar = t
	case kind == reflect.Complex64:
		return shapeOf(reflect.TypeFor[struct{ real, imag float32 }]())
	case kind == reflect.Complex128:
		return shapeOf(reflect.TypeFor[struct{ real, imag float64 }]())
	case kind == reflect.Array:
		s.length = t.Len()
		s.element, err = shapeOf(t.Elem())
	case kind == reflect.Struct:
		for f := range t.Fields() {
			inner, err := shapeOf(f.Type)
			if err != nil {
				return nil, err
			}
			if f.Name != "_" {
				s.fields = append(s.fields, field{"." + f.Name, int(f.Offset), inner})
			}
		}
	default:
		err = fmt.Errorf("no buffer can hold a %v", t)
	}
	return s, err
}

// floats returns those inside a shape that lies at an offset, with their paths as names.
func (s *shape) floats(path string, offset int) (all []field) {
	if s.decode != nil {
		return []field{{path, offset, s}}
	}
	for i := range s.length {
		all = append(all, s.element.floats(fmt.Sprintf("%s[%d]", path, i), offset+i*s.element.size)...)
	}
	for _, f := range s.fields {
		all = append(all, f.shape.floats(path+f.name, offset+f.offset)...)
	}
	return all
}

// get returns the float that a field is, in the bytes of the whole.
func (f field) get(data []byte) float64 { return f.shape.decode(f.shape.bits(data[f.offset:])) }

func (f field) set(data []byte, x float64) {
	copy(data[f.offset:][:f.shape.size], binary.LittleEndian.AppendUint64(nil, f.shape.encode(x)))
}

// value returns the scalar that data starts with, for printing.
func (s *shape) value(data []byte) reflect.Value {
	if s.scalar.Kind() == reflect.Struct && !s.scalar.Implements(reflect.TypeFor[fmt.Stringer]()) {
		return reflect.ValueOf(float32(s.decode(s.bits(data)))) // a small float under another name
	}
	return reflect.NewAt(s.scalar, unsafe.Pointer(&data[0])).Elem()
}

func (s *shape) bits(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data[:s.size])
	return binary.LittleEndian.Uint64(word[:])
}

func (s *shape) isNaN(data []byte) bool { return math.IsNaN(s.decode(s.bits(data))) }

// distance returns the steps between two floats, or 0 unless both are finite.
func (s *shape) distance(a, b []byte) (steps uint64, finite bool) {
	x, y, sign := s.bits(a), s.bits(b), uint64(1)<<(8*s.size-1)
	switch {
	case !(math.Abs(s.decode(x)) <= math.MaxFloat64 && math.Abs(s.decode(y)) <= math.MaxFloat64):
		return 0, false
	case x&sign != y&sign:
		return x&^sign + y&^sign, true
	}
	return max(x, y) - min(x, y), true
}
