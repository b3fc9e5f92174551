// Package abi states what compiled kernels and the drivers that launch them agree on:
// the argument block, the fault record and the description of a compiled program.
package abi

import "slices"

// StaticShared is the most shared memory that PTX declares. A launch supplies all of a larger amount.
const StaticShared = 48 << 10

// MaxGroups is the most groups that a launch has along one axis.
const MaxGroups = 1<<32 - 1

// A Program is a kernel compiled for one target, with all that a driver needs to launch it.
type Program struct {
	Target   string // one of the Target constants
	Entry    string // the entry point's name in Code
	Code     []byte
	Requires []string // features, named as in the Feature constants
	Axes     int      // in the header
	Group    [3]int   // threads in a group
	Tile     [3]int   // how much of the extent one group covers: 1, 1, 1 for a group kernel
	Shared   int      // bytes of shared memory
	Private  int      // bytes in each thread's own arrays
	Size     int      // bytes in the argument block, a multiple of 8
	// Inline bytes of the block travel as push constants or kernel parameters. If Spills is set,
	// 8 more follow them: the address of a copy of the whole block. The header is always inline.
	Inline int
	Spills bool
	// Tables, if there are any, are constants for the driver to copy to the device once, at a
	// multiple of 16. Their address travels in 8 more bytes, after all the others.
	Tables []byte
	Pool   int // bytes with any contents that follow the tables, for private arrays
	Sites  []Site
	// Straight says that the kernel has no loop, so that each thread soon ends.
	Straight bool
	Slots    *Slots // for TargetMetal
	Roles    *Roles // for TargetPTX, if the groups have a producer
	// Shapes lists no buffers if the kernel cannot be specialised.
	Shapes Shapes
	// Machine is all of a program for TargetCPU.
	Machine *MachineProgram
}

// The targets that Kiln's drivers load.
const (
	TargetSPIRV = "spirv"
	TargetPTX   = "ptx"
	TargetMetal = "metal"
	TargetCPU   = "cpu"
)

// A Target is the device that a kernel is compiled for.
type Target struct {
	Name        string         // one of the Target constants
	Features    []string       // named as in the Feature constants
	SharedBytes int            // the most that a group may have
	Machine     MachineOptions // for TargetCPU
	Shape       Shape          // of the launches that the code is for
}

// Has reports whether the device has all of the features.
//
//go:noinline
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
