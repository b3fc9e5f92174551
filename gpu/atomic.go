package gpu

import (
	"sync/atomic"
	"unsafe"
)

// AtomicAdd adds v to *p in one indivisible step, and returns the old value.
func AtomicAdd[T AtomicNumber](p *T, v T) T {
	return update(p, func(old T) T { return old + v })
}

// AtomicMin stores min(*p, v) in one indivisible step, and returns the old value.
func AtomicMin[T AtomicNumber](p *T, v T) T {
	return update(p, func(old T) T { return min(old, v) })
}

// AtomicMax stores max(*p, v) in one indivisible step, and returns the old value.
func AtomicMax[T AtomicNumber](p *T, v T) T {
	return update(p, func(old T) T { return max(old, v) })
}

// AtomicAnd stores *p & v in one indivisible step, and returns the old value.
func AtomicAnd[T AtomicInteger](p *T, v T) T {
	return update(p, func(old T) T { return old & v })
}

// AtomicOr stores *p | v in one indivisible step, and returns the old value.
func AtomicOr[T AtomicInteger](p *T, v T) T {
	return update(p, func(old T) T { return old | v })
}

// AtomicXor stores *p ^ v in one indivisible step, and returns the old value.
func AtomicXor[T AtomicInteger](p *T, v T) T {
	return update(p, func(old T) T { return old ^ v })
}

// LoadRelaxed returns *p in one indivisible step. Unlike package sync/atomic it orders no other
// access, which makes it much cheaper on a GPU: all that a thread learns must be in the value itself.
func LoadRelaxed[T AtomicInteger](p *T) T {
	if mustPoint(p); unsafe.Sizeof(*p) == 4 {
		return T(atomic.LoadUint32((*uint32)(unsafe.Pointer(p))))
	}
	return T(atomic.LoadUint64((*uint64)(unsafe.Pointer(p))))
}

// StoreRelaxed sets *p in one indivisible step, and orders as little as [LoadRelaxed].
func StoreRelaxed[T AtomicInteger](p *T, v T) { update(p, func(T) T { return v }) }

// AddRelaxed is [AtomicAdd], but orders as little as [LoadRelaxed].
func AddRelaxed[T AtomicNumber](p *T, v T) T { return AtomicAdd(p, v) }

func update[T AtomicNumber](p *T, change func(T) T) T {
	if unsafe.Sizeof(*p) == 4 {
		return swapUntilUnchanged(p, change, atomic.LoadUint32, atomic.CompareAndSwapUint32)
	}
	return swapUntilUnchanged(p, change, atomic.LoadUint64, atomic.CompareAndSwapUint64)
}

func swapUntilUnchanged[T AtomicNumber, W uint32 | uint64](p *T, change func(T) T, load func(*W) W, swap func(*W, W, W) bool) T {
	mustPoint(p)
	for word := (*W)(unsafe.Pointer(p)); ; {
		bits := load(word)
		old := fromWord[T](toWord(bits))
		if swap(word, bits, fromWord[W](toWord(change(old)))) {
			return old
		}
	}
}

// mustPoint faults if p is nil, on which the race detector's atomics would crash.
func mustPoint[T any](p *T) { _ = &(*[1]T)(unsafe.Pointer(p))[0] }
