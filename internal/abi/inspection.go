package abi

// An Inspection is what the compiler tells the runtime of a kernel's use of memory.
// Buffers are numbered among the kernel's buffer parameters.
type Inspection interface {
	Manner(buffer int) Manner
	// Filled returns how many bytes at the start of a buffer a launch is sure to write. It is 0 if the kernel reads the buffer.
	Filled(buffer int, extent [3]int) int64
	// Rehearse looks for races between the threads of a launch.
	Rehearse(*Rehearsal) Findings
}

// A Manner is how a kernel reaches a buffer.
type Manner uint8

// The manners.
const (
	Never      Manner = iota
	Atomically        // and in no other way
	Plainly
)

// A Rehearsal is a launch to be tried on the host.
type Rehearsal struct {
	Extent [3]int // indices or groups, at least 1 on every axis
	Args   []byte // the argument block
	Lanes  int    // in a subgroup
	// Budget bounds the work in steps. An instruction is one, and so are four bytes of memory taken.
	Budget int64
	// Fetch copies out a part of a buffer as it is before the launch.
	Fetch func(buffer int, offset int64, dst []byte) error
}

// Findings are what a rehearsal came to.
type Findings struct {
	Races  []Race
	Steps  int64
	Whole  bool  // every thread ran to its end
	Faults bool  // a thread faulted, or did what is undefined
	Err    error // that Fetch returned
}

// A Race is two accesses to the same bytes that nothing orders. At least one writes, and at most one is atomic.
type Race struct {
	Shared bool      // the memory is, and otherwise it is a buffer
	Places [2]string // in the source
	Acts   [2]string // such as "index 3 writes x[4]"
}
