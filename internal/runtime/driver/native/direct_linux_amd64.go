package native

import "unsafe"

// trampoline is the address of the code in direct_linux_amd64.s.
var trampoline uintptr

// The runtime keeps this name for package purego, whose call takes the same way.
//
//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(function uintptr, argument unsafe.Pointer) int32

// Call32 makes the call. The frame may be on the stack, because it is read
// before a callback could move that, and is never written.
func (f *Frame) Call32() int32 {
	if f.Function == 0 {
		panic("native: call of a missing function")
	}
	return cgocall(trampoline, unsafe.Pointer(f))
}
