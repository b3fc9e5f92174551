package algo

import (
	"math"
	"reflect"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Numbers of 8 and 16 bits have no kernels of their own. They are widened into temporary memory, where
// the kernels for 32 bits work on them, and the results are narrowed again. Integers so wrap as in Go,
// and floats are added as float32 and rounded once.

// A class says how the bits of a number are read.
type class uint8

const (
	unsigned class = iota
	signed
	float // of Go's own, or the usual one of its size: Float16 and Float8E5M2
	otherFloat
)

func classOf[T gpu.Scalar]() class {
	var v T
	switch any(v).(type) {
	case gpu.Float16, gpu.Float8E5M2:
		return float
	case gpu.BFloat16, gpu.Float8E4M3:
		return otherFloat
	}
	switch value := reflect.ValueOf(v); {
	case value.CanFloat():
		return float
	case value.CanInt():
		return signed
	}
	return unsigned
}

func (c class) isFloat() bool { return c >= float }

func isSmall[T any]() bool { return sizeOf[T]() < 4 }

// operand returns b for reading, as numbers of type W.
func operand[W any, T gpu.Scalar](j *job, b *kiln.Buffer[T]) *kiln.Buffer[W] {
	if !isSmall[T]() {
		return view[W](j, b)
	}
	return view[W](j, widenSums(j, b.Len(), b, nil))
}

// widenSums returns n words that have the same sum as x, or as its products with y unless that is nil.
// With as many as x has, they are its elements.
func widenSums[T gpu.Scalar](j *job, n int, x, y *kiln.Buffer[T]) *kiln.Buffer[uint32] {
	wide := temp[uint32](j, n)
	j.run(func() error {
		if sizeOf[T]() == 1 {
			return launchWidenSmall(j.q, n, classOf[T](), wide, view[uint8](j, x), view[uint8](j, y))
		}
		return launchWidenSmall(j.q, n, classOf[T](), wide, view[uint16](j, x), view[uint16](j, y))
	})
	return wide
}

// terms returns the operands of a sum, or of a sum of products.
func terms[S summand, T gpu.Scalar](j *job, x, y *kiln.Buffer[T]) (_, _ *kiln.Buffer[S]) {
	if !isSmall[T]() {
		return view[S](j, x), view[S](j, y)
	}
	const each = 16 // terms that are added up at once, which leaves little to store
	return view[S](j, widenSums(j, ceilDiv(x.Len(), each), x, y)), nil
}

// outcome returns b for writing, as numbers of type W.
func outcome[W any, T gpu.Scalar](j *job, b *kiln.Buffer[T]) *kiln.Buffer[W] {
	if !isSmall[T]() {
		return view[W](j, b)
	}
	return narrowedInto(j, b, temp[W](j, b.Len()))
}

// inPlace returns b for reading and writing, as numbers of type W.
func inPlace[W any, T gpu.Scalar](j *job, b *kiln.Buffer[T]) *kiln.Buffer[W] {
	if !isSmall[T]() {
		return view[W](j, b)
	}
	return narrowedInto(j, b, operand[W](j, b))
}

// narrowedInto returns wide, which the job's last step narrows into b.
func narrowedInto[W any, T gpu.Scalar](j *job, b *kiln.Buffer[T], wide *kiln.Buffer[W]) *kiln.Buffer[W] {
	j.last = func() error {
		if sizeOf[T]() == 1 {
			return launchNarrowSmall(j.q, b.Len(), classOf[T](), view[uint8](j, b), view[uint32](j, wide))
		}
		return launchNarrowSmall(j.q, b.Len(), classOf[T](), view[uint16](j, b), view[uint32](j, wide))
	}
	return wide
}

const quietNaN = 0x7fc00000

// toWide returns the bits of the same number in 32 bits. A NaN keeps its own bits, as the payload of
// a float32, so that sorting gives back just what it was given.
func toWide[W uint8 | uint16](c class, v W) uint32 {
	var x float32
	switch byte := sizeOf[W]() == 1; {
	case c == unsigned:
		return uint32(v)
	case c == signed && byte:
		return uint32(int8(v))
	case c == signed:
		return uint32(int16(v))
	case c == float && byte:
		x = gpu.Float8E5M2FromBits(uint8(v)).Float32()
	case byte:
		x = gpu.Float8E4M3FromBits(uint8(v)).Float32()
	case c == float:
		x = gpu.Float16FromBits(uint16(v)).Float32()
	default:
		return uint32(v)<<16 | uint32(v)&nanMask(uint32(v)<<16) // in bits, since some devices flush denormals
	}
	if x != x {
		return quietNaN | uint32(v)
	}
	return math.Float32bits(x)
}

// nanMask has all bits set if these are a float32 that is NaN.
func nanMask(bits uint32) uint32 {
	return uint32(int32(infinity[uint32]()-bits&^signBit[uint32]()) >> 31)
}

// fromWide undoes toWide, and rounds the floats that W cannot hold.
func fromWide[W uint8 | uint16](c class, bits uint32) W {
	x := math.Float32frombits(bits)
	switch byte := sizeOf[W]() == 1; {
	case !c.isFloat(), nanMask(bits)&nanMask(toWide(c, W(bits))) != 0:
		return W(bits)
	case c == float && byte:
		return W(gpu.NewFloat8E5M2(x).Bits())
	case byte:
		return W(gpu.NewFloat8E4M3(x).Bits())
	case c == float:
		return W(gpu.NewFloat16(x).Bits())
	}
	return W(gpu.NewBFloat16(x).Bits())
}

// widenSmall adds up the terms that are the length of dst apart.
//
//kiln:kernel W=uint8,uint16
func widenSmall[W uint8 | uint16](i int, c class, dst []uint32, x, y []W) {
	var sum uint32
	for at := i; at < len(x); at += len(dst) {
		term := toWide(c, x[at])
		if len(y) > 0 {
			factor := toWide(c, y[at])
			if c.isFloat() {
				term = math.Float32bits(math.Float32frombits(term) * math.Float32frombits(factor))
			} else {
				term *= factor
			}
		}
		if c.isFloat() && at > i {
			sum = math.Float32bits(math.Float32frombits(sum) + math.Float32frombits(term))
		} else {
			sum += term
		}
	}
	dst[i] = sum
}

//kiln:kernel W=uint8,uint16
func narrowSmall[W uint8 | uint16](i int, c class, dst []W, src []uint32) {
	dst[i] = fromWide[W](c, src[i])
}

// randomSmall is Random for a small type, which keeps as many leading bits as it has room for.
func randomSmall[T gpu.Scalar](j *job, dst *kiln.Buffer[T], seed uint64) {
	c, bits := classOf[T](), 8*sizeOf[T]()
	if c.isFloat() {
		bits = 1
		for gpu.Convert[float64](gpu.Convert[T](int32(1)<<bits+1)) == float64(int32(1)<<bits+1) {
			bits++
		}
	}
	wide := outcome[uint32](j, dst)
	j.run(func() error { return launchLeadingBits(j.q, dst.Len(), wide, seed, uint8(bits), c.isFloat()) })
}

//kiln:kernel
func leadingBits(i int, dst []uint32, seed uint64, bits uint8, fraction bool) {
	dst[i] = uint32(RandomAt(seed, i) >> (64 - bits))
	if fraction {
		// Every such quotient is exact, in the small type too.
		dst[i] = math.Float32bits(float32(dst[i]) * math.Float32frombits(uint32(127-bits)<<23))
	}
}
