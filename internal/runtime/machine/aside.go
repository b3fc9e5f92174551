package machine

import (
	"runtime"
	"sync/atomic"
	_ "unsafe" // for linkname

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/osthread"
)

// The runtime promises to keep this, since well-known packages use it.
//
//go:linkname writeBarrier runtime.writeBarrier
var writeBarrier struct {
	enabled bool // while the collector marks
	_       [3]byte
	_       uint64
}

// cores bounds the threads that run aside, which GOMAXPROCS does not count.
var cores = make(chan struct{}, runtime.NumCPU())

// StepAside is Step for a long time. Go takes it for a system call, and so neither waits for it
// nor keeps a processor from other goroutines.
func (r *Run) StepAside(budget int64) *abi.Fault {
	cores <- struct{}{}
	defer func() { <-cores }()
	resume := r.Code.address + uintptr(r.Code.Resume)
	return r.step(func(code uintptr, state *abi.MachineState) { enterAside(code, resume, state) }, budget)
}

// turn is the instructions that run aside before other threads get the core: about 50 µs.
const turn = 1 << 18

// enterAside is enter as a system call, in which the stack must not grow. It says that the call
// blocks, or Go would take the processor back only some milliseconds later.
//
//go:nosplit
//go:norace
func enterAside(code, resume uintptr, state *abi.MachineState) {
	osthread.EnterBlockingCall()
	left := state.Left
	for ; state.Event == abi.EventPause && left > 0; code = resume {
		giveWay()
		state.Left = turn
		enter(code, state)
		left -= turn - state.Left
	}
	state.Left = left
	osthread.ExitCall()
}

// naps counts those that all threads have taken in this collection.
// They end after some milliseconds, since marking a large heap must not stop a kernel.
var (
	naps    int32
	maxNaps = int32(24 * runtime.NumCPU())
)

// giveWay lets other threads run, and leaves the core idle at the start of a collection.
// The collector wakes a thread for each processor that Go thinks idle, and waits for them all at
// each of its handshakes. With no core idle, the system queues them behind each other until its next tick.
//
//go:nosplit
//go:norace
func giveWay() {
	for writeBarrier.enabled && atomic.LoadInt32(&naps) < maxNaps {
		atomic.AddInt32(&naps, 1)
		osthread.Nap()
	}
	if !writeBarrier.enabled && atomic.LoadInt32(&naps) != 0 {
		atomic.StoreInt32(&naps, 0)
	}
	osthread.Yield()
}
