package cpu

import (
	"syscall"
	"unsafe"
)

// memoryStatus is MEMORYSTATUSEX.
type memoryStatus struct {
	length        uint32
	_             uint32
	totalPhysical uint64
	_, _          uint64
	freeCommit    uint64
	_, _, _       uint64
}

var globalMemoryStatus = syscall.NewLazyDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")

func status() (memoryStatus, bool) {
	s := memoryStatus{length: uint32(unsafe.Sizeof(memoryStatus{}))}
	ok, _, _ := globalMemoryStatus.Call(uintptr(unsafe.Pointer(&s)))
	return s, ok != 0
}

func systemMemory() int64 {
	s, _ := status()
	return int64(s.totalPhysical)
}

// systemGrants reports whether the system can commit size more bytes.
func systemGrants(size int64) bool {
	s, ok := status()
	return !ok || uint64(size) <= s.freeCommit
}
