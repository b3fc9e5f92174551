package packed

import (
	"errors"
	"reflect"
	"unsafe"
)

var errDamaged = errors.New("a string, slice or pointer in the buffer leads outside it; a kernel has written it in a race, or through package unsafe")

// A reader follows the references in a block.
type reader struct {
	block []byte
	base  uintptr
	err   error
}

// Unpack returns the address of a copy of the n values of type t that start at an offset in a block.
// Their strings and their plain data stay in the block, which so becomes theirs.
func Unpack(t reflect.Type, block []byte, base uintptr, first, n int) (unsafe.Pointer, error) {
	root, err := runOf(t, unsafe.Pointer(&block[first]), n)
	if err != nil || root.size() == 0 {
		return root.at, err
	}
	r := &reader{block: block, base: base}
	runs := reach(root, func(at unsafe.Pointer, ref *reference) run {
		if to := r.target(at, ref); !to.plain() {
			return to
		}
		return run{}
	})
	if r.err != nil {
		return nil, r.err
	}

	// The garbage collector must see the pointers, so what holds any moves to memory of its own type.
	all := join(runs)
	copies := make([]unsafe.Pointer, len(all))
	for i, p := range all {
		elem := p.first.elem
		if p.size%elem.size != 0 {
			return nil, errDamaged
		}
		count := int(p.size / elem.size)
		copies[i] = reflect.MakeSlice(reflect.SliceOf(elem.Type), count, count).UnsafePointer()
	}
	moved := func(at unsafe.Pointer) unsafe.Pointer {
		if i, offset, found := all.find(at); found {
			return unsafe.Add(copies[i], offset)
		}
		return at
	}
	var scratch []byte
	for i, p := range all {
		whole := run{p.first.at, p.size / p.first.elem.size, p.first.elem}
		scratch = append(scratch[:0], p.bytes()...)
		whole.each(func(offset uintptr, _ *reference) { clear(scratch[offset:][:unsafe.Sizeof(offset)]) })
		copy(unsafe.Slice((*byte)(copies[i]), p.size), scratch)
		whole.each(func(offset uintptr, ref *reference) {
			*(*unsafe.Pointer)(unsafe.Add(copies[i], offset)) = moved(r.target(unsafe.Add(whole.at, offset), ref).at)
		})
	}
	return moved(root.at), r.err
}

// target returns all that a reference leads to, its spare capacity included.
func (r *reader) target(at unsafe.Pointer, ref *reference) run {
	length, capacity := uintptr(1), uintptr(1)
	switch ref.kind {
	case reflect.String:
		length, capacity = *word(at, lengthWord), *word(at, lengthWord)
	case reflect.Slice:
		length, capacity = *word(at, lengthWord), *word(at, capacityWord)
	}
	data, each, size := *word(at, dataWord), ref.times*ref.elem.size, uintptr(len(r.block))
	offset := data - r.base
	switch {
	case data == 0 && (capacity == 0 || ref.kind == reflect.Pointer) && length <= capacity:
		return run{elem: ref.elem}
	case data != 0 && length <= capacity && (capacity == 0 || each == 0):
		return run{at: unsafe.Pointer(&r.block[0]), elem: ref.elem}
	case data == 0 || length > capacity || offset >= size || capacity > (size-offset)/each || offset%uintptr(ref.elem.Align()) != 0:
		r.err = errDamaged
		return run{elem: ref.elem}
	}
	return run{unsafe.Pointer(&r.block[offset]), capacity * ref.times, ref.elem}
}
