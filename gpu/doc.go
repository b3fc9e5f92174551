// Package gpu is what a kernel may call beyond plain Go: indices, groups of threads, shared
// memory, atomics, subgroups, small floats, and mathematics for float32.
//
// All of it is also real Go, which is what runs on the device "go". There, go test -race reports a
// missing barrier, and the environment variable KILN_CPU_LANES sets the size of subgroups.
//
// All threads of a group must reach each [Thread.Barrier] and [Uniform], and all lanes of a
// subgroup each Subgroup function. Threads may wait for each other in no other way.
package gpu

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Float is any of Go's own floating-point types.
type Float interface{ ~float32 | ~float64 }

// Number is any type that has arithmetic and an order.
type Number interface{ Integer | Float }

// SmallFloat is any floating-point type that is narrower than float32.
type SmallFloat interface {
	Float16 | BFloat16 | Float8E4M3 | Float8E5M2
}

// Scalar is any type that [Convert] takes or gives.
type Scalar interface{ Number | SmallFloat }

// AtomicInteger is any integer type of 32 or 64 bits.
type AtomicInteger interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~uintptr
}

// AtomicNumber is any integer or floating-point type of 32 or 64 bits.
type AtomicNumber interface{ AtomicInteger | Float }
