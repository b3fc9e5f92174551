package cpu

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gokiln/kiln/internal/runtime/machine"
)

// A first launch would wait for new threads and new pages for longer than most kernels run.
// Compiling a kernel takes one core for milliseconds, so the others get those ready meanwhile.

// reserveSize is the memory that is touched ahead, once. Larger buffers get huge pages, which fault seldom.
const reserveSize = 2 * hugePage

// A reserve is what a device has got ready.
type reserve struct {
	once  sync.Once
	rooms atomic.Pointer[[]machine.Room] // by worker

	mu    sync.Mutex
	zeros []byte
}

func (d *device) warmUp() {
	if cores := runtime.GOMAXPROCS(0); cores > 1 {
		d.reserve.once.Do(func() {
			d.crew.Gather()
			go d.reserve.fill(cores)
		})
	}
}

func (r *reserve) fill(cores int) {
	r.rooms.Store(new(machine.NewRooms(cores)))
	zeros := make([]byte, reserveSize)
	wantHugePages(zeros)
	for at := 0; at < len(zeros); at += os.Getpagesize() {
		zeros[at] = 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.zeros = zeros
}

// take returns zeroed memory, or nil. Small blocks are left to Go's heap, which mostly has touched pages for them.
func (r *reserve) take(size int) (block []byte) {
	if size < minAwake {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if size <= len(r.zeros) {
		block, r.zeros = r.zeros[:size:size], r.zeros[size:]
	}
	if len(r.zeros) < minAwake {
		r.zeros = nil
	}
	return block
}

// begin starts a worker's part of a job.
func (r *reserve) begin(j *machine.Job, worker int) *machine.Run {
	if rooms := r.rooms.Load(); rooms != nil && worker < len(*rooms) {
		return j.BeginIn(&(*rooms)[worker])
	}
	return j.Begin()
}
