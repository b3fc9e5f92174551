package native

import "unsafe"

// A frame is what the code in direct_linux_amd64.s reads.
type frame struct {
	function uintptr
	args     [12]uintptr
}

// trampoline is the address of that code.
var trampoline uintptr

// The runtime keeps this name for package purego, whose call takes the same way.
//
//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(function uintptr, argument unsafe.Pointer) int32

// Call32 is Call for a function of up to 12 arguments that returns 32 bits or nothing.
// It takes under half the time, which is a twentieth of a launch: the frame can stay
// on the stack, because it is read before a callback could move that and is never written.
func Call32(function uintptr, args ...uintptr) int32 {
	if function == 0 {
		panic("native: call of a missing function")
	}
	f := frame{function: function}
	copy(f.args[:len(args)], args)
	return cgocall(trampoline, unsafe.Pointer(&f))
}
