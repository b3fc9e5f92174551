// Package native calls functions of shared libraries without cgo.
//
// A Go stack may move, so C must see only heap memory: pass a pointer as Address(p), and follow
// the call with runtime.KeepAlive(p).
package native

import (
	"errors"
	"sync"
	"unsafe"
)

// A Library is a shared library that stays loaded for the life of the process.
type Library struct{ handle uintptr }

// Open loads the first of the named libraries that loads. If none does, it reports on the first.
func Open(names ...string) (Library, error) {
	var first error
	for _, name := range names {
		handle, err := open(name)
		if err == nil {
			return Library{handle}, nil
		}
		if first == nil {
			first = err
		}
	}
	if first == nil {
		first = errors.New("this system has no such library")
	}
	return Library{}, first
}

// Symbol returns the address of a function, or 0 if the library lacks it.
func (l Library) Symbol(name string) uintptr { return symbol(l.handle, name) }

// The system's call makes its argument list escape, so lists are reused.
var argumentLists = sync.Pool{New: func() any { return new([16]uintptr) }}

// Call calls a C function of up to 16 integers and pointers. It allocates nothing.
func Call(function uintptr, args ...uintptr) uintptr {
	list := argumentLists.Get().(*[16]uintptr)
	result := call(function, list[:copy(list[:len(args)], args)])
	argumentLists.Put(list)
	return result
}

// A Frame is a call of a function of up to 12 arguments that returns 32 bits or nothing.
type Frame struct {
	Function uintptr
	Args     [12]uintptr
}

// Call32 is Call for what fits a Frame. On some systems it is much quicker.
func Call32(function uintptr, args ...uintptr) int32 {
	f := Frame{Function: function}
	copy(f.Args[:len(args)], args)
	return f.Call32()
}

var escape struct {
	never bool
	sink  unsafe.Pointer
}

// Address returns p as a number, and makes the compiler put *p and all that it reaches on the heap.
func Address[T any](p *T) uintptr { return AddressOf(unsafe.Pointer(p)) }

// AddressOf is Address for Vulkan's structures, whose instances' names would spell out every field.
func AddressOf(p unsafe.Pointer) uintptr {
	if escape.never {
		escape.sink = p
	}
	return uintptr(p)
}

// Pointer returns an address that C gave as a pointer.
func Pointer[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// CString returns s with a zero after it.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// GoString returns the text at p, up to its zero.
func GoString(p *byte) string {
	n := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}
