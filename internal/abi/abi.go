// Package abi states what compiled kernels and the drivers that launch them agree on:
// the argument block, the fault record and the description of a compiled program.
//
// The argument block is a header followed by the kernel's parameters in order, each at the next
// multiple of its alignment. A buffer is its address and then its length in elements, 8 bytes
// each; a nil buffer is two zeros, and an empty one has an address. All numbers are little-endian.
package abi

import (
	"encoding/binary"
	"slices"
)

// Offsets in the header.
const (
	GateOffset    = 0  // u64: address of the queue's gate
	ReportOffset  = 8  // u64: address of the queue's report
	LaunchOffset  = 16 // u32: not zero, and unlike that of the launches around it
	ProgramOffset = 20 // u32: the driver's number for the program, copied into reports
	extentOffset  = 24
)

// BufferSize and BufferAlign describe a buffer parameter.
const (
	BufferSize  = 16
	BufferAlign = 8
)

// GroupAxes is the number of axes in a group kernel's header. An element kernel has its rank.
const GroupAxes = 3

// ExtentOffset locates the i64 that holds the whole launch's size along an axis:
// indices for an element kernel, and groups for a group kernel.
func ExtentOffset(axis int) int { return extentOffset + 8*axis }

// BaseOffset locates the u32 that is added to the device's group number along an axis.
// It lets a driver split a launch that is too large for one dispatch.
func BaseOffset(axes, axis int) int { return ExtentOffset(axes) + 4*axis }

// HeaderSize returns where the parameters start.
func HeaderSize(axes int) int { return BaseOffset(axes, axes) }

// Align rounds offset up to a multiple of align, a power of two.
func Align(offset, align int) int { return (offset + align - 1) &^ (align - 1) }

// StaticShared is the most shared memory that PTX declares. A launch supplies all of a larger amount.
const StaticShared = 48 << 10

// MaxGroups is the most groups that a launch has along one axis.
const MaxGroups = 1<<32 - 1

// A Program is a kernel compiled for one target, with all that a driver needs to launch it.
type Program struct {
	Target   string // TargetSPIRV or TargetPTX
	Entry    string // the entry point's name in Code
	Code     []byte
	Requires []string // features, named as in the Feature constants
	Axes     int      // in the header
	Group    [3]int   // threads in a group
	Tile     [3]int   // how much of the extent one group covers: 1, 1, 1 for a group kernel
	Shared   int      // bytes of shared memory
	Size     int      // bytes in the argument block, a multiple of 8
	// Inline bytes of the block travel as push constants or kernel parameters. If Spills is set,
	// 8 more follow them: the address of a copy of the whole block. The header is always inline.
	Inline int
	Spills bool
	// Tables, if there are any, are constants for the driver to copy to the device once, at a
	// multiple of 16. Their address travels in 8 more bytes, after all the others.
	Tables []byte
	Sites  []Site
}

// The targets that Kiln's drivers load.
const (
	TargetSPIRV = "spirv"
	TargetPTX   = "ptx"
)

// A Target is the device that a kernel is compiled for.
type Target struct {
	Name        string   // TargetSPIRV or TargetPTX
	Features    []string // named as in the Feature constants
	SharedBytes int      // the most that a group may have
}

// Has reports whether the device has all of the features.
func (t Target) Has(features ...string) bool {
	return !slices.ContainsFunc(features, func(f string) bool { return !slices.Contains(t.Features, f) })
}

// Passed returns how many bytes travel as push constants or kernel parameters.
func (p *Program) Passed() int {
	size := p.Inline
	if p.Spills {
		size += 8
	}
	if len(p.Tables) > 0 {
		size += 8
	}
	return size
}

// PerThreadAddresses numbers a boolean specialization constant in SPIR-V, which a driver sets for lavapipe.
// That runs short branches even if no thread takes them, and then reads any address that all threads
// share: a failed check would end the process.
const PerThreadAddresses = 0

// Groups returns how many groups cover the extent along each axis.
func (p *Program) Groups(extent [3]int) (groups [3]int) {
	for axis, n := range extent {
		groups[axis] = p.GroupsAlong(axis, n)
	}
	return groups
}

// GroupsAlong is Groups for one axis.
func (p *Program) GroupsAlong(axis, n int) int {
	if n <= p.Tile[axis] { // as for most axes: a division is a noticeable part of a launch
		return max(min(n, 1), 0)
	}
	return (n-1)/p.Tile[axis] + 1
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
