package machine

import (
	_ "unsafe" // for linkname

	"github.com/gokiln/kiln/internal/abi"
)

// The runtime promises to keep these two, which golang.org/x/sys also calls.

//go:linkname entersyscall runtime.entersyscall
func entersyscall()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// enterAside is enter as a system call, in which the stack must not grow.
//
//go:nosplit
//go:norace
func enterAside(code uintptr, state *abi.MachineState) {
	entersyscall()
	enter(code, state)
	exitsyscall()
}
