package host

import (
	"cmp"
	"errors"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

// Go's collector frees the buffers that a program drops. But it paces itself by Go's heap, where a
// buffer is a few words, so a device starts it too: when the memory in use has doubled, and when
// an allocation does not fit. A program that closes its buffers pays only as it reaches a new peak.

const (
	// No collection is started below the lesser of these.
	firstCollection = 1 << 30
	collectionShare = 8 // a part of the device's memory
	// The next is at least this part of the device's memory away.
	leastStepShare = 64

	// cleanupPatience bounds the wait for cleanups, since the program's own may block.
	cleanupPatience = time.Second
)

// A tether is what the views of one allocation have in common, and nothing else refers to. When it
// is collected, so are they. Asking to be told of that is slow, so a block of scratch memory keeps
// its tether from one loan to the next.
type tether struct {
	tied *atomic.Pointer[Allocation] // nil once that is closed
}

// tie returns the tether for the views of a.
func (a *Allocation) tie() (t *tether) {
	if a.block != nil {
		t, a.block.tether = a.block.tether, nil
	}
	if t == nil {
		t = &tether{new(atomic.Pointer[Allocation])}
		runtime.AddCleanup(t, dropTied, t.tied)
	}
	t.tied.Store(a)
	return t
}

// untie follows the closing of a's first view.
func (a *Allocation) untie(t *tether) {
	t.tied.Store(nil)
	if a.block != nil {
		a.block.tether = t
	}
}

// dropTied frees an allocation whose views have all been collected, unless other code may hold its address.
func dropTied(tied *atomic.Pointer[Allocation]) {
	if a := tied.Load(); a != nil && !a.exposed.Load() {
		a.dropped.Store(true)
		a.free()
	}
}

// The remains of a queue are what is left to free when it has been collected.
type remains struct {
	driver driver.Queue
	spares *spares
}

// dropQueue waits for the work of a collected queue. Its fault is left for the device's Close to return.
func (d *Device) dropQueue(r remains) {
	if d.enter() != nil {
		return
	}
	defer d.leave()
	r.spares.close()
	err := r.driver.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.queues, r.driver)
	d.unseen = cmp.Or(d.unseen, err)
}

// allocate calls get, and makes room for it by freeing the buffers that the program has dropped.
func (d *Device) allocate(size int64, get func(size int64) (driver.Memory, error)) (driver.Memory, error) {
	if size > d.Info.MaxAllocation {
		return get(size)
	}
	if d.collectionIsDue(size) {
		d.collect(size)
	}
	memory, err := get(size)
	// The buffers that a dropped graph held go in the collection after its own.
	for range 2 {
		if !errors.Is(err, driver.ErrOutOfMemory) {
			break
		}
		d.collect(size)
		memory, err = get(size)
	}
	return memory, err
}

func (d *Device) collectionIsDue(size int64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	inUse := d.memory.InUse
	return inUse > 0 && inUse+size > max(d.nextCollection, min(firstCollection, d.Info.Memory/collectionShare))
}

// collect frees dropped buffers, ahead of an allocation of size bytes.
func (d *Device) collect(size int64) {
	runtime.GC()
	awaitCleanups()
	d.mu.Lock()
	defer d.mu.Unlock()
	// The steps shrink as the device fills, since the CPU's memory may give way before an allocation fails.
	live := d.memory.InUse + size
	d.nextCollection = live + max(min(live, (d.Info.Memory-live)/2), d.Info.Memory/leastStepShare)
}

// awaitCleanups returns when those that are queued now have run.
func awaitCleanups() {
	counts := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	metrics.Read(counts)
	queued, deadline := counts[0].Value.Uint64(), time.Now().Add(cleanupPatience)
	for counts[1].Value.Uint64() < queued && time.Now().Before(deadline) {
		time.Sleep(50 * time.Microsecond)
		metrics.Read(counts)
	}
}
