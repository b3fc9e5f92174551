package abi

import "encoding/binary"

// The argument block is a header followed by the kernel's parameters in order, each at the next
// multiple of its alignment. Its size is a multiple of 8, and all numbers are little-endian.
//
// This file is the only statement of that. The compiler asks a [Layout] where things are, through
// package params, and a launch fills the block with the Append functions.

// Offsets in the header.
const (
	GateOffset    = 0  // u64: address of the queue's gate
	ReportOffset  = 8  // u64: address of the queue's report
	LaunchOffset  = 16 // u32: not zero, and unlike that of the launches around it
	ProgramOffset = 20 // u32: the driver's number for the program, copied into reports
	extentOffset  = 24
)

// GraphLaunches is the least number at LaunchOffset that a launch in a graph has. Other launches have less.
const GraphLaunches = 1 << 31

// GroupAxes is the number of axes in a group kernel's header.
const GroupAxes = 3

// Axes returns the number of axes in the header of a kernel of that rank, which is 0 for a group kernel.
func Axes(rank int) int {
	if rank == 0 {
		return GroupAxes
	}
	return rank
}

// ExtentOffset locates the i64 that holds the whole launch's size along an axis:
// indices for an element kernel, and groups for a group kernel.
func ExtentOffset(axis int) int { return extentOffset + 8*axis }

// BaseOffset locates the u32 that is added to the device's group number along an axis.
// It lets a driver split a launch that is too large for one dispatch.
func BaseOffset(axes, axis int) int { return ExtentOffset(axes) + 4*axis }

// HeaderSize returns where the parameters start.
func HeaderSize(axes int) int { return BaseOffset(axes, axes) }

// A buffer parameter is its address and then its length in elements, 8 bytes each.
// A nil buffer is two zeros, and an empty one has an address.
const (
	BufferSize   = 16
	BufferAlign  = 8
	BufferLength = 8 // the offset of the length
)

const blockAlign = 8

// Align rounds offset up to a multiple of align, a power of two.
func Align(offset, align int) int { return (offset + align - 1) &^ (align - 1) }

// A Layout places parameters one after another. The zero Layout has no header.
type Layout struct{ end int }

// AfterHeader returns a layout for the parameters that follow a header with so many axes.
func AfterHeader(axes int) Layout { return Layout{HeaderSize(axes)} }

// Add returns the offset of the next parameter.
func (l *Layout) Add(size, align int) int {
	offset := Align(l.end, align)
	l.end = offset + size
	return offset
}

// Size returns that of the whole block.
func (l Layout) Size() int { return Align(l.end, blockAlign) }

// AppendValue adds a scalar or an argument array to a block.
func AppendValue(block, data []byte, align int) []byte { return append(pad(block, align), data...) }

// AppendBuffer adds a buffer to a block.
func AppendBuffer(block []byte, address uint64, length int) []byte {
	block = binary.LittleEndian.AppendUint64(pad(block, BufferAlign), address)
	return binary.LittleEndian.AppendUint64(block, uint64(length))
}

// EndBlock pads a block to its full size.
func EndBlock(block []byte) []byte { return pad(block, blockAlign) }

func pad(block []byte, align int) []byte {
	for len(block)&(align-1) != 0 {
		block = append(block, 0)
	}
	return block
}

// ReadBuffer returns the buffer at an offset in a block.
func ReadBuffer(block []byte, offset int) (address uint64, length int64) {
	return binary.LittleEndian.Uint64(block[offset:]), int64(binary.LittleEndian.Uint64(block[offset+BufferLength:]))
}

// SetExtent writes the extent into an argument block.
func (p *Program) SetExtent(block []byte, extent [3]int) {
	for axis := range p.Axes {
		binary.LittleEndian.PutUint64(block[ExtentOffset(axis):], uint64(extent[axis]))
	}
}

// SetBase writes the first group of one dispatch into an argument block.
func (p *Program) SetBase(block []byte, base [3]int) {
	for axis := range p.Axes {
		binary.LittleEndian.PutUint32(block[BaseOffset(p.Axes, axis):], uint32(base[axis]))
	}
}
