package abi

import "encoding/binary"

// The shape of a launch is all that the compiler would like to know of it: its extent, its integer
// arguments, and its buffers' lengths, alignment and overlap. General code serves every shape.
// Code that is specialised for a shape gives the same results sooner, and serves only launches that have it.

// A Shape is what some launches of a kernel have in common. The zero Shape says nothing.
type Shape struct {
	Extent    [3]int  // along each axis, or 0 where it varies
	Integers  []Fixed // of those that the general code's Shapes list
	Aligned   []int   // the offsets of the buffers whose addresses are multiples of VectorAlign
	Apart     bool    // no buffer that the kernel writes overlaps another
	MaxGroups [3]int  // in one dispatch
}

// VectorAlign is the most alignment that an access can use.
const VectorAlign = 16

// Known reports whether the shape is that of some launches.
func (s *Shape) Known() bool { return s.MaxGroups[0] > 0 }

// A Fixed is the value of the integer at an offset in the argument block.
type Fixed struct {
	Offset int
	Bits   uint64
}

// Shapes says where in the argument block a launch's shape is.
type Shapes struct {
	Integers []Field // the buffers' lengths among them
	Buffers  []BufferField
}

// The most integers and buffers that Shapes lists. A kernel with more buffers is not specialised.
const (
	MaxShapeIntegers = 40
	MaxShapeBuffers  = 16
)

// A Field is an integer of 1, 2, 4 or 8 bytes.
type Field struct{ Offset, Size int }

// Read returns the field's bits.
func (f Field) Read(block []byte) uint64 {
	switch at := block[f.Offset:]; f.Size {
	case 8:
		return binary.LittleEndian.Uint64(at)
	case 4:
		return uint64(binary.LittleEndian.Uint32(at))
	case 2:
		return uint64(binary.LittleEndian.Uint16(at))
	}
	return uint64(block[f.Offset])
}

// A BufferField is a buffer parameter.
type BufferField struct {
	Offset  int
	Stride  int64
	Written bool
}

// Span returns the address of the buffer's first byte, and of the one after its last.
func (f BufferField) Span(block []byte) (start, end uint64) {
	start, length := ReadBuffer(block, f.Offset)
	return start, start + uint64(length*f.Stride)
}
