package cpu

import (
	"syscall"
	"unsafe"
)

// wantHugePages spares a large buffer most of its page faults and TLB misses. It is only advice.
func wantHugePages(block []byte) {
	block = block[-uintptr(unsafe.Pointer(&block[0]))%hugePage:]
	syscall.Madvise(block[:len(block)&^(hugePage-1)], syscall.MADV_HUGEPAGE)
}
