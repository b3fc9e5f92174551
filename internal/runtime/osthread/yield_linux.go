package osthread

import (
	"syscall"
	"unsafe"
)

// Yield lets a thread that waits for this core run now. Like Nap, it does not grow the stack.
//
//go:nosplit
func Yield() { syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }

var napTime = syscall.Timespec{Nsec: 300_000}

// Nap sleeps for a third of a millisecond.
//
//go:nosplit
func Nap() { syscall.RawSyscall(syscall.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&napTime)), 0, 0) }
