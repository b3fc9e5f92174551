package algo

import (
	"unsafe"

	"github.com/gokiln/kiln/gpu"
)

// Number is any integer or floating-point type of 32 or 64 bits.
type Number interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Real is a type that [MatMul], [Softmax] and [LayerNorm] store. They compute in float32.
type Real interface {
	float32 | gpu.Float16 | gpu.BFloat16
}

// A word stands for every type of its size where only the bits matter, so that they share kernels.
type word interface {
	uint8 | uint16 | uint32 | uint64
}

// A summand has the same sums and products as the numbers of its size and kind.
type summand interface {
	uint32 | uint64 | float32 | float64
}

func sizeOf[T any]() int {
	var v T
	return int(unsafe.Sizeof(v))
}

// wordSize returns the size of the word that can stand for T, or 0 if there is none.
func wordSize[T any]() int {
	var v T
	if size := unsafe.Sizeof(v); size == unsafe.Alignof(v) {
		return int(size)
	}
	return 0
}

func isFloat[T gpu.Number]() bool { return T(1)/2 != 0 }

// bitsAs returns the bits of v as a type of the same size.
func bitsAs[To, From any](v From) To { return *(*To)(unsafe.Pointer(&v)) }

// bySummand returns the choice that goes with T's summand.
func bySummand[T gpu.Scalar, F any](u32, u64, f32, f64 F) F {
	if classOf[T]().isFloat() {
		return byWidth[T](f32, f64)
	}
	return byWidth[T](u32, u64)
}

// byWidth returns the choice for up to 32 bits or for 64.
func byWidth[T gpu.Scalar, F any](narrow, wide F) F {
	if sizeOf[T]() <= 4 {
		return narrow
	}
	return wide
}

func ceilDiv(n, unit int) int { return (n + unit - 1) / unit }

// chunk returns the part of s that starts at i*size, and has up to size elements.
func chunk[T any](s []T, i, size int) []T { return upTo(s[i*size:], size) }

// upTo and after cut s at n, or at its end. They cannot fault, so they leave no check in a kernel.
func upTo[T any](s []T, n int) []T {
	end := min(uint(len(s)), uint(n))
	return s[:end:end]
}

func after[T any](s []T, n int) []T { return s[min(uint(len(s)), uint(n)):] }
