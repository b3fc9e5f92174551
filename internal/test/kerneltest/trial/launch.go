package trial

import (
	"cmp"
	"encoding/binary"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
)

// A Launch is a case's arguments as the IR takes them.
type Launch struct {
	Extent [3]int
	// Memory holds all the buffers, with guards around them that nothing may write.
	Memory []byte
	Args   []Arg // one for each parameter in the IR
}

// An Arg is the bytes of a value, or else a buffer.
type Arg struct {
	Name   string
	Value  []byte
	Align  int
	Buffer bool
	Nil    bool
	// The rest is for a buffer that is not nil.
	Offset, Len, Stride int
	Fields              []Field // of an element
}

// End returns the offset just past a buffer.
func (a *Arg) End() int { return a.Offset + a.Len*a.Stride }

// Bits returns a scalar's bits.
func (a *Arg) Bits() uint64 { return bitsOf(a.Value) }

func bitsOf(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

// A Field is one number in an element. What no field covers is padding.
type Field struct {
	Offset int
	Kind   Kind
}

const (
	bufferAlign = 256
	guardSize   = 64
	guardByte   = 0xa5
)

// Aligned returns a copy of memory that is aligned as a device's allocations are.
func Aligned(memory []byte) []byte {
	room := make([]byte, len(memory)+bufferAlign)
	room = room[-uintptr(unsafe.Pointer(&room[0]))%bufferAlign:]
	return room[:copy(room, memory)]
}

// A reference is a slice, pointer or string among the arguments.
type reference struct {
	arg  int
	word *unsafe.Pointer
	data []byte
}

func (r reference) start() uintptr { return uintptr(*r.word) }

type packer struct {
	Launch
	references []reference
}

// pack returns the launch, and a copy of its memory with the Go arguments that point into it.
func (c *Case) pack() (Launch, []byte, []reflect.Value) {
	p := packer{Launch: Launch{Extent: c.Extent}}
	values := make([]reflect.Value, len(c.Args))
	for i, arg := range c.Args {
		values[i] = reflect.New(arg.Type()).Elem()
		values[i].Set(arg)
		p.add(values[i])
	}
	p.layOut()
	memory := Aligned(p.Memory)
	for _, r := range p.references {
		*r.word = unsafe.Pointer(&memory[p.Args[r.arg].Offset])
	}
	return p.Launch, memory, values
}

func (p *packer) add(v reflect.Value) {
	t, at := v.Type(), unsafe.Pointer(v.UnsafeAddr())
	switch {
	case t.Kind() == reflect.String:
		p.addBuffer(at, reflect.TypeFor[byte](), v.Len())
	case t.Kind() == reflect.Slice:
		reflect.NewAt(t, at).Elem().SetCap(v.Len())
		p.addBuffer(at, t.Elem(), v.Len())
	case t.Kind() == reflect.Pointer:
		p.addBuffer(at, t.Elem(), 1)
	case !holdsReferences(t):
		if t.Size() > 0 {
			p.Args = append(p.Args, Arg{Name: t.String(), Value: slices.Clone(unsafe.Slice((*byte)(at), t.Size())), Align: t.Align()})
		}
	case t.Kind() == reflect.Array:
		for i := range v.Len() {
			p.add(v.Index(i))
		}
	default:
		for i := range v.NumField() {
			p.add(v.Field(i))
		}
	}
}

func holdsReferences(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return holdsReferences(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if holdsReferences(field.Type) {
				return true
			}
		}
	}
	return t.Kind() == reflect.String || t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer
}

func (p *packer) addBuffer(at unsafe.Pointer, elem reflect.Type, n int) {
	arg, word := Arg{Name: "[]" + elem.String(), Buffer: true, Nil: true}, (*unsafe.Pointer)(at)
	if *word != nil {
		arg.Nil, arg.Len, arg.Stride, arg.Fields = false, n, int(elem.Size()), fieldsOf(nil, elem, 0)
		p.references = append(p.references, reference{len(p.Args), word, unsafe.Slice((*byte)(*word), n*arg.Stride)})
	}
	p.Args = append(p.Args, arg)
}

// layOut gives each run of overlapping buffers a place in Memory.
func (p *packer) layOut() {
	guard := func() {
		n := abi.Align(len(p.Memory)+guardSize, bufferAlign) - len(p.Memory)
		p.Memory = append(p.Memory, slices.Repeat([]byte{guardByte}, n)...)
	}
	slices.SortStableFunc(p.references, func(a, b reference) int { return cmp.Compare(a.start(), b.start()) })
	var end uintptr // in Go's memory, of what is at the end of Memory
	for _, r := range p.references {
		if r.start() >= end {
			guard()
			end = r.start()
		}
		overlap := int(end - r.start())
		p.Args[r.arg].Offset = len(p.Memory) - overlap
		if overlap < len(r.data) {
			p.Memory = append(p.Memory, r.data[overlap:]...)
			end = r.start() + uintptr(len(r.data))
		}
	}
	guard()
}

func fieldsOf(fields []Field, t reflect.Type, offset int) []Field {
	if kind, ok := kindOf(t); ok {
		return append(fields, Field{offset, kind})
	}
	switch t.Kind() {
	case reflect.Complex64:
		return fieldsOf(fields, reflect.TypeFor[[2]float32](), offset)
	case reflect.Complex128:
		return fieldsOf(fields, reflect.TypeFor[[2]float64](), offset)
	case reflect.Array:
		for i := range t.Len() {
			fields = fieldsOf(fields, t.Elem(), offset+i*int(t.Elem().Size()))
		}
	default:
		for field := range t.Fields() {
			if field.Name != "_" {
				fields = fieldsOf(fields, field.Type, offset+int(field.Offset))
			}
		}
	}
	return fields
}
