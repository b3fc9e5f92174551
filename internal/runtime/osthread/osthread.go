// Package osthread gives a thread's core away, or chooses it, without Go's scheduler. It does so only on Linux.
package osthread

import _ "unsafe" // for linkname

// AnyCore leaves the choice of a core to the system.
const AnyCore = -1

// The runtime promises to keep these two, since well-known packages use them.

// EnterBlockingCall gives Go's processor to other goroutines. Until [ExitCall], which the same function must call,
// the stack must not grow.
//
//go:linkname EnterBlockingCall runtime.entersyscallblock
func EnterBlockingCall()

// ExitCall waits for a processor again.
//
//go:linkname ExitCall runtime.exitsyscall
func ExitCall()
