// Package driver is the interface between the host API and each kind of device.
//
// The host API checks arguments, ownership and closedness, so a driver sees only valid calls.
// Every method is safe from many goroutines, except that Close comes last.
package driver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

// The errors that callers tell apart. Drivers wrap them with the cause.
var (
	ErrOutOfMemory = errors.New("out of device memory")
	ErrDeviceLost  = errors.New("device lost")
	ErrClosed      = errors.New("closed")
	ErrUnsupported = errors.New("not supported")
	// ErrAbandoned is the ErrClosed of a call that was waiting when the program gave up on its device.
	ErrAbandoned = fmt.Errorf("the device was %w before its work had ended", ErrClosed)
	// ErrLacking is the ErrUnsupported of a valid kernel or call, which another device may serve.
	ErrLacking = fmt.Errorf("%w", ErrUnsupported)
)

// A Driver finds and opens one kind of device.
type Driver interface {
	// Devices lists what Open accepts, or says in one line why the driver is not usable.
	Devices() ([]Info, error)
	Open(index int) (Device, error)
}

// Info describes a device.
type Info struct {
	Model    string
	Version  string // of the API and the vendor's driver
	Software bool   // a GPU interface that runs on the CPU
	Discrete bool
	Loops    bool // its graphs may hold a Loop
	Memory   int64
	Features []string // abi.Feature names
	Lanes    int      // in a subgroup

	Processors      int // 0 if the driver does not say
	MaxGroupThreads int
	MaxGroupSize    [3]int
	MaxSharedBytes  int
	MaxAllocation   int64
}

// A Device is one opening of a device, independent of the others.
type Device interface {
	Info() Info
	// Alloc returns size bytes, 0 included, of zeros that are ready for every queue, aligned to 256.
	Alloc(size int64) (Memory, error)
	// Upload is Alloc with the contents of data.
	Upload(data []byte) (Memory, error)
	// Borrow is Upload for memory that nothing writes. It may use data in place until Free.
	Borrow(data []byte) (Memory, error)
	// Reserved returns the bytes held from the system, pools included.
	Reserved() int64
	// Load prepares a kernel. The host API calls it once for each kernel and device,
	// and frees the program if nothing can launch the kernel any more.
	Load(k *Kernel) (Program, error)
	NewQueue() (Queue, error)
	// NewGraph prepares commands to be replayed on any queue of the device.
	NewGraph(commands []Command) (Graph, error)
	// Abandon makes all waits, now and later, fail with ErrAbandoned, and starts no further work.
	// It returns at once with the kernels that may be running. It is safe during Close and after it.
	Abandon() (running []*Kernel)
	// Close waits for all queues, and frees everything that was made from the device.
	Close() error
}

// Memory is one allocation.
type Memory interface {
	// Address is what kernels are given. It is never zero.
	Address() uint64
	// Free returns at once. The bytes are reused only after the work queued so far has ended.
	Free()
}

// A Span is a run of bytes in an allocation.
type Span struct {
	Memory       Memory
	Offset, Size int64
}

// A Kernel is a kernel that is yet to be compiled.
type Kernel struct {
	Package, Name string
	// These three are all that the runtime knows of the compiler. Compile returns the best code for a device,
	// which may still require what the device lacks. Callers share the program, and must not change it.
	Compile func(abi.Target) (*abi.Program, error)
	// Inspect is for KILN_CHECK, and for what follows a fault. It is nil for code that has no IR.
	Inspect func() (abi.Inspection, error)
	// Fuser makes other kernels of this one. It is nil for code that has no IR.
	Fuser abi.Fuser
}

// A Program is a kernel that a device has loaded. Only that device's driver knows its type.
type Program interface {
	Kernel() *Kernel
	// Free is like Memory's. Graphs that hold the program have been freed, or will never be replayed.
	Free()
}

// A Launch is one run of a kernel. A driver keeps no reference to it or to its slices.
type Launch struct {
	Program Program
	Extent  [3]int // indices or groups; at least 1 on every axis
	// Args is the argument block, padded to a multiple of 8. The driver fills in the header.
	Args []byte
	// Buffers has a Use for each buffer parameter in order, with no Memory for a nil one.
	Buffers []Use
	// Host is the kernel as Go code, for the CPU device.
	Host HostKernel
	// Ticket is set by the queue that takes the launch.
	Ticket marks.Ticket
}

// A Use is a span that a launch can reach.
type Use struct {
	Span
	Writes bool
}

// A HostKernel runs a launch in pieces on the host's processors.
type HostKernel interface {
	// Units returns how many independent pieces there are: indices or groups.
	Units() int
	// Run runs the units from lo up to hi. A fault is a panic, or the error returned.
	Run(lo, hi int) error
}

// A Command is one step of a graph. At most one field is set, apart from Dst and Beside.
type Command struct {
	Launch *Launch
	Dst    Span
	Data   []byte // written to Dst
	Src    *Span  // copied to Dst
	Clear  bool   // of Dst
	Loop   *Loop
	Blanks int // so many tickets pass, as if for launches that do nothing
	// Beside lets a launch start before the end of the launches back to the last that lacks Beside.
	Beside bool
}

// A Loop runs Body until all bytes of Flag are zero, or a launch has faulted. It looks before each round.
// The launches take their tickets once, however many rounds there are.
type Loop struct {
	Flag Span // of 1, 2, 4 or 8 bytes
	Body []Command
}

// A Graph is a list of commands that is ready to replay.
type Graph interface {
	// Free is like Memory's.
	Free()
}

// A Queue runs work in order. A call returns before the work is done unless it takes a context,
// but waits when the queue is far ahead of the device. Work starts soon without a further call.
//
// After a fault, launches are skipped until Wait or Read has returned it, as an *abi.Fault, once.
// That ends an epoch. Those two also write what kernels printed to standard error.
type Queue interface {
	// Epoch returns the epoch that a launch would join now.
	Epoch() *marks.Epoch
	Launch(l *Launch) error
	Write(dst Span, src []byte) error
	// Read does not touch dst once it has returned, even when ctx ended the wait.
	Read(ctx context.Context, dst []byte, src Span) error
	// Peek is Read, but leaves a fault with the queue. With an empty dst it only waits.
	Peek(ctx context.Context, dst []byte, src Span) error
	// Copy moves bytes as Go's copy does: the spans may overlap.
	Copy(dst, src Span) error
	Clear(dst Span) error
	// Replay returns the ticket of the graph's first launch. The others have the numbers that follow.
	Replay(g Graph) (marks.Ticket, error)
	// After makes later work wait for what other, a queue of the same device, holds now.
	After(other Queue) error
	Wait(ctx context.Context) error
	// Close waits for the queue's work, and returns a fault that nobody has seen.
	Close() error
}

// A Timer is a Queue that measures its work by the device's own clock. Every driver's queues are.
type Timer interface {
	// Time calls work, and later tells report how long the device was busy with the launches,
	// transfers and graphs that the queue was given meanwhile. Calls of Time must not overlap.
	//
	// Unless the device is lost, report is called once, whatever work returns: from any goroutine,
	// and at the latest before the next Wait, Read or Close has waited for the queue's work.
	// It must not call the device.
	Time(work func() error, report func(time.Duration)) error
}
