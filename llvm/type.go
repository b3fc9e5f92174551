package llvm

import (
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"
)

// A TypeKind says what sort of type a [Type] is.
type TypeKind uint8

// The kinds of type.
const (
	VoidKind TypeKind = iota
	HalfKind
	BFloatKind
	FloatKind
	DoubleKind
	X86FP80Kind
	FP128Kind
	PPCFP128Kind
	LabelKind
	MetadataKind
	TokenKind
	X86MMXKind
	X86AMXKind
	IntKind
	PointerKind
	VectorKind
	ArrayKind
	StructKind
	FuncKind
	TargetKind
)

// A Type is an LLVM type. Make one only with this package's functions, and do not change it,
// except for the name of an identified struct. Two types are the same if their pointers are.
type Type struct {
	Kind       TypeKind
	Packed     bool // struct
	Identified bool // struct that is known by identity, not by its fields
	Opaque     bool // identified struct that has no body yet
	Variadic   bool // function
	Scalable   bool // vector
	traits     atomic.Uint32
	Bits       int      // width of an integer or floating-point type
	AddrSpace  int      // pointer
	Len        uint64   // array or vector
	Elem       *Type    // element; pointee, or nil for an opaque pointer; result of a function
	Fields     []*Type  // fields of a struct; parameters of a function or target type
	Name       string   // identified struct (numbered if empty) or target type
	Ints       []uint32 // integer parameters of a target type
	serial     uint64
}

// The types that have no parts, and the most used integers.
var (
	Void     = newType(&Type{Kind: VoidKind})
	Half     = newType(&Type{Kind: HalfKind, Bits: 16})
	BFloat   = newType(&Type{Kind: BFloatKind, Bits: 16})
	Float    = newType(&Type{Kind: FloatKind, Bits: 32})
	Double   = newType(&Type{Kind: DoubleKind, Bits: 64})
	X86FP80  = newType(&Type{Kind: X86FP80Kind, Bits: 80})
	FP128    = newType(&Type{Kind: FP128Kind, Bits: 128})
	PPCFP128 = newType(&Type{Kind: PPCFP128Kind, Bits: 128})
	Label    = newType(&Type{Kind: LabelKind})
	Metadata = newType(&Type{Kind: MetadataKind})
	Token    = newType(&Type{Kind: TokenKind})
	X86MMX   = newType(&Type{Kind: X86MMXKind, Bits: 64})
	X86AMX   = newType(&Type{Kind: X86AMXKind, Bits: 8192})
	Ptr      = newType(&Type{Kind: PointerKind}) // opaque, in address space 0
	I1       = Int(1)
	I8       = Int(8)
	I16      = Int(16)
	I32      = Int(32)
	I64      = Int(64)
)

// MaxIntBits is the width of LLVM's widest integer type.
const MaxIntBits = 1 << 23

var smallInts = func() (types [129]*Type) {
	for bits := range types {
		types[bits] = newType(&Type{Kind: IntKind, Bits: bits})
	}
	return types
}()

// Int returns the integer type of the given width.
func Int(bits int) *Type {
	if bits < len(smallInts) {
		return smallInts[bits]
	}
	return intern(shape{kind: IntKind, n: uint64(bits)})
}

// Pointer returns the type of pointers to elem, or of opaque pointers if elem is nil.
func Pointer(elem *Type, addrSpace int) *Type {
	if elem == nil && addrSpace == 0 {
		return Ptr
	}
	return intern(shape{kind: PointerKind, n: uint64(addrSpace), elem: elem})
}

// Array returns the type [n x elem].
func Array(n uint64, elem *Type) *Type { return intern(shape{kind: ArrayKind, n: n, elem: elem}) }

// Vector returns the type <n x elem>.
func Vector(n uint64, elem *Type) *Type { return intern(shape{kind: VectorKind, n: n, elem: elem}) }

// ScalableVector returns the type <vscale x n x elem>.
func ScalableVector(n uint64, elem *Type) *Type {
	return intern(shape{kind: VectorKind, flag: true, n: n, elem: elem})
}

// Struct returns the literal struct type with these fields.
func Struct(fields ...*Type) *Type { return intern(shape{kind: StructKind, fields: fields}) }

// PackedStruct returns the literal struct type with these fields and no padding.
func PackedStruct(fields ...*Type) *Type {
	return intern(shape{kind: StructKind, flag: true, fields: fields})
}

// NamedStruct returns a new identified struct type, which is opaque until [Type.SetBody].
func NamedStruct(name string) *Type {
	return newType(&Type{Kind: StructKind, Identified: true, Opaque: true, Name: name})
}

// SetBody gives an identified struct its fields, and returns it.
func (t *Type) SetBody(packed bool, fields ...*Type) *Type {
	t.Opaque, t.Packed, t.Fields = false, packed, slices.Clone(fields)
	return t
}

// Func returns a function type.
func Func(result *Type, params ...*Type) *Type {
	return intern(shape{kind: FuncKind, elem: result, fields: params})
}

// VariadicFunc returns the type of a function that takes further arguments after params.
func VariadicFunc(result *Type, params ...*Type) *Type {
	return intern(shape{kind: FuncKind, flag: true, elem: result, fields: params})
}

// TargetType returns a target extension type, such as target("spirv.Image", float, 1).
func TargetType(name string, types []*Type, ints []uint32) *Type {
	return intern(shape{kind: TargetKind, fields: types, name: name, ints: ints})
}

var lastSerial atomic.Uint64

func newType(t *Type) *Type {
	t.serial = lastSerial.Add(1)
	return t
}

// A shape is everything that tells one derived type from another.
type shape struct {
	kind   TypeKind
	flag   bool
	n      uint64
	elem   *Type
	fields []*Type
	name   string
	ints   []uint32
}

// derived holds its types weakly, and names their parts by serial number, so that a program
// that reads many modules does not keep the types of all of them.
var derived = struct {
	sync.Mutex
	types map[string]weak.Pointer[Type]
}{types: map[string]weak.Pointer[Type]{}}

func intern(s shape) *Type {
	var room [96]byte
	key := s.appendKey(room[:0])
	derived.Lock()
	defer derived.Unlock()
	if t := derived.types[string(key)].Value(); t != nil {
		return t
	}
	t, kept := s.build(), string(key)
	derived.types[kept] = weak.Make(t)
	runtime.AddCleanup(t, forgetType, kept)
	return t
}

func forgetType(key string) {
	derived.Lock()
	defer derived.Unlock()
	if derived.types[key].Value() == nil {
		delete(derived.types, key)
	}
}

func (s *shape) appendKey(key []byte) []byte {
	head, elem := byte(s.kind), uint64(0)
	if s.flag {
		head |= 0x80
	}
	if s.elem != nil {
		elem = s.elem.serial
	}
	key = binary.AppendUvarint(binary.AppendUvarint(append(key, head), s.n), elem)
	for _, f := range s.fields {
		key = binary.AppendUvarint(key, f.serial)
	}
	key = binary.AppendUvarint(append(key, 0), uint64(len(s.ints)))
	for _, n := range s.ints {
		key = binary.AppendUvarint(key, uint64(n))
	}
	return append(key, s.name...)
}

func (s *shape) build() *Type {
	t := newType(&Type{Kind: s.kind, Elem: s.elem, Name: s.name})
	t.Fields, t.Ints = append(t.Fields, s.fields...), append(t.Ints, s.ints...)
	switch s.kind {
	case IntKind:
		t.Bits = int(s.n)
	case PointerKind:
		t.AddrSpace = int(s.n)
	case ArrayKind, VectorKind:
		t.Len, t.Scalable = s.n, s.flag
	case StructKind:
		t.Packed = s.flag
	case FuncKind:
		t.Variadic = s.flag
	}
	return t
}
