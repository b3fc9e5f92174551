package abi

// A Fuser is a kernel from which the compiler can make others. It is an interface so that
// the linker leaves that part of the compiler out of programs that record no graph.
type Fuser interface {
	// Fuse cuts a graph's steps into stages. It does not matter whose kernel is asked.
	Fuse(steps []Step, device FusingDevice) []Stage
	// Limited returns an element kernel of rank 1 with one more buffer, and without the indices from its only element up.
	Limited() (Code, error)
}

// Code is a kernel that is yet to be compiled.
type Code interface {
	Compile(Target) (*Program, error)
	Inspect() (Inspection, error)
}

// A FusingDevice is what matters of a device in choosing what to fuse.
type FusingDevice struct {
	Threads    int  // that it takes to keep the device busy, or 0 for a CPU
	LoopsFault bool // it has QuirkLoopLimit
}

// A Step is one of a graph's launches or transfers.
type Step struct {
	Name   string
	Kernel Fuser // nil if the step cannot be fused
	Extent [3]int
	Args   []byte // the argument block
	// Limited says that the step runs what Kernel.Limited returns.
	Limited bool
	// Scratch has a number for each buffer parameter. Those that are not 0 name allocations
	// which only these steps' kernels ever read.
	Scratch []int
	// Filled says of each buffer parameter whether the kernel is known to store each of its elements exactly once.
	Filled []bool
}

// A Stage is some neighbouring steps that run as one launch, or a single step that runs as it is.
type Stage struct {
	Steps int
	Why   string // its first step is not fused with the one before; empty if either has no Kernel
	// Beside says that it may run at the same time as the stages before it, back to the last that lacks Beside.
	Beside bool

	// The rest is for a stage of several steps.
	Code      Code
	Key       string // is the same for stages with the same code
	Extent    [3]int
	Args      []byte
	Faulting  int   // the only one of its steps that can fault
	Unwritten []int // the scratch allocations whose values pass through it and are never stored
}

// CountOutOfRange is the text of a limited kernel's fault, for its count and the launch's extent.
const CountOutOfRange = "the extent in the buffer is {}, and the launch allows 0 to {}"
