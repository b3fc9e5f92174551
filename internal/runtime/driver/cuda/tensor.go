package cuda

import (
	"math/bits"
	"runtime"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// MapTensor implements engine.TensorMapper.
func (b *backend) MapTensor(t engine.Tensor) (description [abi.MapDescription]byte, origin uint64, err error) {
	const (
		chunkBytes   = 16
		noInterleave = 0
		promote128   = 2 // reads reach the second cache in pieces of 128 bytes
		zeroFill     = 0
	)
	start, err := b.tensorOrigin()
	if err != nil {
		return description, 0, err
	}
	element := bits.TrailingZeros(uint(t.ElemSize))                         // unsigned integers of 1, 2 and 4 bytes are 0, 1 and 2
	swizzle := bits.TrailingZeros(uint(t.Box[1] * t.ElemSize / chunkBytes)) // and rows of 32, 64 and 128 bytes are 1, 2 and 3
	sides := [...]uint64{abi.TensorSide + uint64(t.Spare), abi.TensorSide, abi.TensorSide, abi.TensorSide}
	strides := [...]uint64{uint64(t.Stride) * uint64(t.ElemSize), chunkBytes, chunkBytes * abi.TensorSide}
	box, steps := [...]uint32{uint32(t.Box[1]), uint32(t.Box[0]), 1, 1}, [...]uint32{1, 1, 1, 1}
	room := make([]byte, abi.MapDescription+abi.MapAlign)
	room = room[-native.Address(unsafe.SliceData(room))%abi.MapAlign:]
	defer runtime.KeepAlive([]any{&sides, &strides, &box, &steps})
	err = b.call(cuTensorMapEncodeTiled, native.Address(&room[0]), uintptr(element), uintptr(len(sides)), start,
		native.Address(&sides), native.Address(&strides), native.Address(&box), native.Address(&steps), noInterleave, uintptr(swizzle), promote128, zeroFill)
	copy(description[:], room)
	return description, uint64(start), err
}

// tensorOrigin returns memory for all tensors to start at. Kernels never use it, but the driver takes
// the start of a large tensor to be real.
func (b *backend) tensorOrigin() (_ uintptr, err error) {
	const size = 256 << 10
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.origin == 0 {
		b.origin, err = b.create(cuMemAlloc, size)
	}
	return b.origin, err
}
