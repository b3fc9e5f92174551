package machine

import (
	"syscall"
	"unsafe"
)

// yieldCore lets a thread that waits for this core run now.
//
//go:nosplit
func yieldCore() { syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }

var napTime = syscall.Timespec{Nsec: 100_000}

// nap sleeps briefly, without Go's scheduler.
//
//go:nosplit
func nap() { syscall.RawSyscall(syscall.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&napTime)), 0, 0) }
