package host

import (
	"errors"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gokiln/kiln/internal/runtime/goroutine"
)

var errWrongQueue = errors.New("inside Record, work was given to a queue that would run it at once: give it to the queue that Record lends")

// recorders are the goroutines that are inside a device's Record. Work that one of them gives to a
// running queue was meant for the graph. Other goroutines may go on using the device.
type recorders struct {
	count atomic.Int32

	mu        sync.Mutex
	innermost map[uint64]*recording // by goroutine
}

// record calls work as one of the recorders.
//
//go:noinline
func (rs *recorders) record(q *Queue, work func(*Queue) error) error {
	id := goroutine.ID()
	outer := rs.set(id, q.recording)
	defer rs.set(id, outer)
	rs.count.Add(1)
	defer rs.count.Add(-1)
	return work(q)
}

func (rs *recorders) set(id uint64, r *recording) (old *recording) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.innermost == nil {
		rs.innermost = map[uint64]*recording{}
	}
	old, rs.innermost[id] = rs.innermost[id], r
	if r == nil {
		delete(rs.innermost, id)
	}
	return old
}

// checkNotRecording refuses work for a running queue from a goroutine that is recording on its device.
func (q *Queue) checkNotRecording() error {
	if q.device.recorders.count.Load() == 0 || q.tap != nil && q.tap.watched {
		return nil
	}
	if r := q.itself().recording; r != nil && r.watchers.Load() == 0 {
		return nil
	}
	return q.device.recorders.refuse()
}

// refuse fails the caller's recording, if it has one.
func (rs *recorders) refuse() error {
	if !insideRecord() { // which is far quicker than goroutine.ID
		return nil
	}
	id := goroutine.ID()
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.innermost[id]
	if r == nil {
		return nil
	}
	r.misdirected = true
	return errWrongQueue
}

var recordEntry = reflect.ValueOf((*recorders).record).Pointer()

// IsRecord reports whether a frame is the one that calls what Record was given.
func IsRecord(f runtime.Frame) bool { return f.Entry == recordEntry }

func insideRecord() bool {
	var stack [maxDepth]uintptr
	for skip := 0; ; skip += len(stack) {
		n := runtime.Callers(skip, stack[:])
		for _, pc := range stack[:n] {
			if f := runtime.FuncForPC(pc - 1); f != nil && f.Entry() == recordEntry {
				return true
			}
		}
		if n < len(stack) {
			return false
		}
	}
}
