package algo

import (
	"math"
	"unsafe"

	"github.com/gokiln/kiln/gpu"
)

// An order turns the bits of numbers into keys, which compare as unsigned integers.
type order[W uint32 | uint64] struct {
	float      bool
	flip       W // bits to invert last: a signed integer's sign, and all of them to reverse
	nan, zeros W // the keys of NaN, and of negative zero
}

func signBit[W uint32 | uint64]() W { return ^(^W(0) >> 1) }

// ascending returns the order of [cmp.Compare]: NaN comes first, and the zeros are equal.
func ascending[W uint32 | uint64, T gpu.Scalar]() order[W] {
	o := order[W]{float: classOf[T]().isFloat(), zeros: signBit[W]()}
	if classOf[T]() == signed {
		o.flip = signBit[W]()
	}
	return o
}

func (o order[W]) reversed() order[W] {
	o.flip, o.nan = ^o.flip, ^o.nan
	return o
}

// asMinAndMax makes NaN beat every number, and negative zero the lesser, as Go's min and max do.
func (o order[W]) asMinAndMax() order[W] {
	o.nan, o.zeros = ^W(0), signBit[W]()-1
	return o
}

func infinity[W uint32 | uint64]() W {
	if sizeOf[W]() == 8 {
		return W(math.Float64bits(math.Inf(1)))
	}
	return W(math.Float32bits(float32(math.Inf(1))))
}

// raw returns the key of a float that is neither NaN nor negative zero.
func (o order[W]) raw(bits W) W {
	return bits ^ (-(bits >> (8*unsafe.Sizeof(bits) - 1)) | ^(^W(0) >> 1)) ^ o.flip
}

func (o order[W]) key(bits W) W {
	if !o.float {
		return bits ^ o.flip
	}
	key, sign := o.raw(bits), signBit[W]()
	if bits == sign {
		key = o.zeros ^ o.flip
	}
	if bits&^sign > infinity[W]() {
		key = o.nan
	}
	return key
}
