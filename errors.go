package kiln

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// The errors that [errors.Is] finds in this package's results.
var (
	// ErrOutOfMemory means that an allocation did not fit. The device is still usable.
	ErrOutOfMemory = driver.ErrOutOfMemory
	// ErrDeviceLost means that the device stopped working. Close it, and open it again.
	ErrDeviceLost = driver.ErrDeviceLost
	// ErrClosed means that a device, stream, buffer or graph was used after its Close.
	ErrClosed = driver.ErrClosed
	// ErrUnsupported means that a kernel or a call needs what the device lacks.
	ErrUnsupported = driver.ErrUnsupported
)

// A Fault is what would have been a panic in Go. *Fault is an error, and has these fields:
//
//	Kernel  string // the kernel's name
//	File    string // the source file, without its folder
//	Line    int    // for a fault in the standard library, the line that called it
//	Message string // in Go's words, such as "integer divide by zero"
//	Calls   string // the calls that led from the kernel to that line, innermost first, one on each line
//
//	Rank          int    // of an element kernel, and 0 for a group kernel
//	Index         [3]int // the X, Y and Z of the element that faulted
//	Grouped       bool   // the kernel is a group kernel
//	Group, Thread [3]int // the group that faulted, and the thread in it
//
// A fault belongs to its queue. The launches behind it there are skipped, the next call that
// waits on that queue returns it, once, and the device stays usable. Reading what a skipped launch
// should have written, or what was copied or computed from that, gives an error that wraps the fault.
type Fault = abi.Fault
