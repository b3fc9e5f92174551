package gpu

import (
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/cputhread"
)

// View returns the memory of s as a slice of U, with as many elements as fit; that is also its
// capacity. It faults if s is not empty and starts at an address that is misaligned for U.
// Neither type may hold pointers.
func View[U, T any](s []T) []U {
	var from T
	var to U
	switch {
	case s == nil:
		return nil
	case len(s) == 0:
		return []U{}
	}
	start := unsafe.Pointer(&s[0])
	if uintptr(start)%unsafe.Alignof(to) != 0 {
		panic(cputhread.Error("misaligned view"))
	}
	n := uintptr(len(s)) * unsafe.Sizeof(from) / unsafe.Sizeof(to)
	if n == 0 {
		return []U{}
	}
	return unsafe.Slice((*U)(start), n)
}

// toWord returns a word whose first bytes are v's.
func toWord[T Scalar](v T) (word uint64) {
	*(*T)(unsafe.Pointer(&word)) = v
	return word
}

// fromWord undoes toWord.
func fromWord[T Scalar](word uint64) T { return *(*T)(unsafe.Pointer(&word)) }

// mapWords passes v through f, eight bytes at a time.
func mapWords[T any](v T, f func(uint64) uint64) T {
	var word uint64
	buffer := (*[8]byte)(unsafe.Pointer(&word))[:]
	for rest := unsafe.Slice((*byte)(unsafe.Pointer(&v)), unsafe.Sizeof(v)); len(rest) > 0; {
		copy(buffer, rest)
		word = f(word)
		rest = rest[copy(rest, buffer):]
	}
	return v
}
