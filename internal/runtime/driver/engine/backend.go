// Package engine makes a driver.Device out of the few things in which GPU interfaces differ.
// It holds all that they share: memory pools, staging, back-pressure, the choice of a program,
// argument blocks, split launches, graphs and the handling of faults.
package engine

import (
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// A Backend is an opened device of one GPU interface. It is safe from many goroutines.
type Backend interface {
	// Alloc returns a block with any contents, at an address that is a multiple of 256.
	Alloc(place Place, size int64) (*Block, error)
	Free(b *Block)
	// Compile prepares a program, which lives until Unload or Close.
	Compile(p *abi.Program) (Pipeline, error)
	// Unload frees a pipeline that no work uses.
	Unload(p Pipeline)
	// NewStream makes a stream, which lives as long as the backend.
	NewStream() (Stream, error)
	// Record returns the commands that fill gives to a recorder, for replay on one stream.
	Record(fill func(Recorder) error) (Recording, error)
	// Check returns, once, what a debugging layer has complained of.
	Check() error
	// Drain returns when the device no longer touches memory, whatever has gone wrong.
	Drain()
	// Close frees the streams and pipelines. Blocks and recordings have been freed.
	Close()
}

// An Importer is a Backend whose device may be able to read the program's own memory at full speed.
type Importer interface {
	// Import returns data as part of a new block, or false if it cannot.
	Import(data []byte) (Region, bool)
}

// Traits is what the engine must know of a backend.
type Traits struct {
	Info         driver.Info
	Target       string // of its programs
	MaxGroups    [3]int // in one dispatch
	MaxArguments int    // bytes that travel with a dispatch
	Batches      bool   // commands do not start before Submit
	OneStatus    bool   // a queue's gate must be the start of its report
	Watchdog     bool   // the system stops a submission that runs for about two seconds
}

// A Place is where memory is.
type Place int

// Kernels can reach both places.
const (
	OnDevice Place = iota
	OnHost         // pinned, cached and coherent
)

// A Block is memory from the system.
type Block struct {
	Address uint64
	Host    []byte    // the same bytes, where the processor can use them at full speed
	Handles [2]uint64 // the backend's own
}

// A Region is a run of bytes in a block.
type Region struct {
	Block        *Block
	Offset, Size int64
}

// Address returns where kernels find the region.
func (r Region) Address() uint64 { return r.Block.Address + uint64(r.Offset) }

func (r Region) slice(offset, size int64) Region { return Region{r.Block, r.Offset + offset, size} }

func (r Region) mapped() bool { return r.Block.Host != nil }

func (r Region) bytes() []byte { return r.Block.Host[r.Offset : r.Offset+r.Size] }

// A Pipeline is a backend's handle of a compiled program.
type Pipeline uint64

// A Dispatch is a launch, or as much of one as the device takes at a time.
type Dispatch struct {
	Pipeline      Pipeline
	Args          []byte
	Groups, Group [3]int
	Shared        int  // bytes of shared memory
	Continues     bool // it need not wait for the dispatches back to the last that lacks Continues
	Overlaps      bool // its code has abi.FeatureOverlap
}

// A Recorder takes commands. Each waits for those before it, and sees what they wrote.
type Recorder interface {
	Dispatch(d *Dispatch) error
	// Copy takes regions of one size that do not overlap.
	Copy(dst, src Region) error
	// Clear takes a region whose offset and size are multiples of 4.
	Clear(dst Region) error
}

// A Looper is the Recorder that Record lends, on a backend whose Info has Loops.
type Looper interface {
	// While is a driver.Loop of the commands that fill gives. A launch has faulted if the gate has an owner.
	While(flag, gate Region, fill func(Recorder) error) error
}

// A Recording is a list of commands in the backend's form.
type Recording interface {
	Free()
}

// A Stamp is a backend's handle of a reading of the device's clock. It is never 0.
type Stamp uint64

// A Stream runs commands in batches, which are numbered from 1.
// Any goroutine may call Done and Sleep. The other calls come one at a time.
type Stream interface {
	Recorder
	Replay(r Recording) error
	// Await makes later commands wait for a submitted batch of another stream.
	Await(other Stream, batch uint64) error
	// Stamp reads the clock when the commands so far have ended.
	Stamp() (Stamp, error)
	// Elapsed returns the time between two stamps whose batches are done, and frees them.
	Elapsed(from, to Stamp) (time.Duration, error)
	// Submit ends a batch. Once it is done, the host sees what it wrote.
	Submit(batch uint64) error
	// Done returns the last batch that has ended.
	Done() (uint64, error)
	// Sleep passes time until the batch may be done, but not much more than limit.
	Sleep(batch uint64, limit time.Duration) error
}
