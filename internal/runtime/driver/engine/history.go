package engine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

// A history is what a queue remembers of its launches, to say which has faulted and which is
// running. The queue's lock guards it.
type history struct {
	epoch    atomic.Pointer[marks.Epoch]
	launches uint64  // so far, and so the number on the latest ticket
	faulted  uint64  // the launch that has ended the epoch, or 0
	entries  []entry // for the batches that are not yet retired
}

// An entry is a replay of a graph, or a run of launches of one program in one batch.
type entry struct {
	batch       uint64
	first, last uint64 // the numbers on the tickets
	program     *program
	graph       *graph
}

// headerNumber is what an argument block has for the number on a ticket, outside graphs.
func headerNumber(ticket uint64) uint32 { return uint32(ticket%(abi.GraphLaunches-1)) + 1 }

// Epoch implements driver.Queue.
func (q *Queue) Epoch() *marks.Epoch { return q.epoch.Load() }

func (q *Queue) beginEpoch() {
	q.epoch.Store(&marks.Epoch{Poll: q.poll})
	q.faulted = 0
}

// note enters n launches into the open batch, and returns the ticket of the first.
func (q *Queue) note(n int, p *program, g *graph) marks.Ticket {
	batch, first := q.submitted+1, q.launches+1
	q.launches += uint64(n)
	if i := len(q.entries) - 1; i >= 0 && p != nil && q.entries[i].program == p && q.entries[i].batch == batch {
		q.entries[i].last = q.launches
	} else if n > 0 {
		q.entries = append(q.entries, entry{batch, first, q.launches, p, g})
	}
	return marks.Ticket{Epoch: q.Epoch(), Number: first}
}

// faulting returns the header's number of the launch that has faulted, or 0. It needs no lock.
func (q *Queue) faulting() uint32 {
	if q.report.Block == nil {
		return 0
	}
	return atomic.LoadUint32((*uint32)(unsafe.Pointer(&q.report.bytes()[abi.ReportLaunch])))
}

// settle tells the epoch what became of the launches in the batches that have ended, and forgets them.
func (q *Queue) settle(done uint64) {
	n := 0
	for n < len(q.entries) && q.entries[n].batch <= done {
		n++
	}
	// A fault in a batch that has ended would be in the report by now.
	header := q.faulting()
	for i := 0; i < n && q.faulted == 0; i++ {
		e := &q.entries[i]
		if q.faulted = e.find(header); q.faulted == 0 {
			q.Epoch().Pass(e.last)
			continue
		}
		_, fault := abi.ReadReport(q.report.bytes(), q.device.lookup)
		if fault == nil {
			fault = &abi.Fault{Kernel: e.kernels()[0].Name, Message: "the fault is still being recorded"}
		}
		q.Epoch().Fail(q.faulted, fault)
	}
	q.entries = slices.Delete(q.entries, 0, n)
}

// find returns the number on the ticket of the launch whose header has the given one, or 0.
// All replays of a graph have the same headers, so settle blames the earliest that may be at fault.
func (e *entry) find(header uint32) uint64 {
	for i := uint64(0); header != 0 && i <= e.last-e.first; i++ {
		if e.graph != nil && e.graph.launches[i].header == header || e.graph == nil && headerNumber(e.first+i) == header {
			return e.first + i
		}
	}
	return 0
}

func (e *entry) kernels() (kernels []*driver.Kernel) {
	if e.graph == nil {
		return []*driver.Kernel{e.program.kernel}
	}
	for _, l := range e.graph.launches {
		if l.program != nil {
			kernels = append(kernels, l.program.kernel)
		}
	}
	return kernels
}

// poll looks for a fault on behalf of a caller that has not waited for this queue.
func (q *Queue) poll() {
	if q.faulting() == 0 {
		return
	}
	_, _ = q.reached(q.last.Load()) // a failure is the device's, and the next call returns it
	q.lock()
	defer q.unlock()
	q.retire()
}

// Abandon implements driver.Device.
func (d *Device) Abandon() (running []*driver.Kernel) {
	d.lost.CompareAndSwap(nil, &driver.ErrAbandoned)
	d.teardown.Lock()
	defer d.teardown.Unlock()
	if d.drained {
		return nil
	}
	// Kiln's own waits now let go of their locks, but a call of the vendor's may not.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, q := range d.allQueues() {
		if q.lockOrCancel(ctx) == nil {
			running = append(running, q.running()...)
			q.unlock()
		}
	}
	return running
}

// running returns the kernels of the oldest batch that has not ended. A device tells no more than that.
func (q *Queue) running() (kernels []*driver.Kernel) {
	done, err := q.stream.Done()
	oldest := slices.IndexFunc(q.entries, func(e entry) bool { return e.batch > done })
	if err != nil || oldest < 0 {
		return nil
	}
	for _, e := range q.entries[oldest:] {
		if e.batch == q.entries[oldest].batch {
			kernels = append(kernels, e.kernels()...)
		}
	}
	return kernels
}
