// Package lower takes a verified kernel to the small part of the IR that back ends translate.
//
// A lowered kernel is a group kernel whose OpGroup is the device's own number. It has no OpIndex,
// OpExtent, OpGroups, OpUniform, OpCheck or OpPrint, zeroes its shared memory itself, and holds
// only the operations that the target calls native.
package lower

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// A Target says what a back end translates.
type Target struct {
	Name string
	// Native reports whether the back end translates an instruction as it stands.
	// The others are rewritten in simpler ones.
	Native func(k *ir.Kernel, v *ir.Value) bool
	// Bindings says that OpAddress gives made-up addresses, which cannot show whether buffers overlap.
	Bindings bool
	// Unit is what multiplies tiles. It must suit the kernel, as the zero Unit always does.
	Unit tiles.Unit
	// Ungated lets a group kernel that writes no buffer, and has no shared memory to zero, run although an earlier launch has faulted.
	Ungated bool
	// LoopLimit, unless it is empty, is the text of the fault for a driver that cuts long loops short.
	LoopLimit string
	// Shape is that of the launches which the code must serve. It is nil for a target that has only general code.
	Shape *abi.Shape
	// ExactArithmetic says that quotients, roots and multiply-adds are rounded correctly, and so as constants are folded.
	ExactArithmetic bool
	// FlushedExp2 says that the device's own Exp2 of float32 is within 2 ulp, but for results that are denormal.
	FlushedExp2 bool
	// Fences says that ordered atomic operations are much slower than relaxed ones.
	Fences bool
	// SlowArrays says that a private array costs far more in memory than in registers.
	SlowArrays bool
	// Votes says that OpSubgroupAny works in an element kernel, among whichever lanes reach it together.
	Votes bool
	// LateLoads says that the device's own compiler moves no load ahead of a barrier.
	LateLoads bool
	// Lanes is the size of every subgroup, or 0 if only the device knows it.
	Lanes int
}

// A Result is a lowered kernel.
type Result struct {
	// Kernel's parameters are those of the header, in the order of their offsets, and then the
	// source's. Its first two are the buffers Gate and Report, whose lengths it never asks for.
	Kernel       *ir.Kernel
	Gate, Report *ir.Memory
	Extent       *ir.Value // the launch's along its first axis, which is never negative
	Header       int       // how many of the parameters belong to the header
	Offsets      []int     // of each parameter in the argument block
	// StagesTiles says that tiles pass through shared memory. Their loops are unrolled as far as pays already.
	StagesTiles bool
	// VotesApart says that lanes may have parted before an OpSubgroupAny, which is then among those that are together.
	VotesApart bool
	// Program has every field but Target, Entry, Code, Requires, Inline, Spills and Tables.
	Program abi.Program
}
