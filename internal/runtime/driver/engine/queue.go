package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

const (
	batchCommands = 128                    // a batch is submitted when it has this many,
	batchDelay    = 500 * time.Microsecond // or this long after its first
	// After a wait the device is idle. So the first launch is a batch, the next has this many, and they double from there.
	earlyCommands = 32
	// Where commands start at once, a submission only lets their memory be reused. It can wait,
	// and should: waking the timer's thread takes longer than several launches.
	markDelay    = 20 * time.Millisecond
	markCommands = maxCommands/2 - 8

	// How far a queue may run ahead of the device. CUDA itself blocks, past all cancelling,
	// at about a thousand commands.
	maxCommands = 640
	maxStaged   = 96 << 20
)

// A Queue is a driver.Queue on a Stream.
type Queue struct {
	device       *Device
	stream       Stream
	gate, report Region
	batchSize    int           // in commands
	delay        time.Duration // of a batch that is not full
	shared       atomic.Bool   // other code adds work to the stream
	last         atomic.Uint64 // the batch that has the latest command
	done         atomic.Uint64 // a batch that is known to have ended

	mu        sync.Mutex // guards the rest
	submitted uint64
	open      load   // of the batch being recorded
	flying    []load // of each submitted batch that is not yet retired
	ahead     load   // the sum of both
	held      []loan
	seenReady uint64 // the service queue's batch that this one has waited for
	ramp      int    // the size of the next batch, until that reaches batchCommands
	timer     *time.Timer
	timerSet  bool
	timed     *timing // of the call of Time that is in progress
	laps      []lap
	encoder   encoder
	history
}

type load struct {
	commands int
	bytes    int64
}

// A loan is a region that goes back to its pool when a batch has ended.
type loan struct {
	batch  uint64
	pool   *pool
	region Region
}

func (d *Device) addQueue() (*Queue, error) {
	stream, err := d.backend.NewStream()
	if err != nil {
		return nil, d.note(err)
	}
	q := &Queue{device: d, stream: stream, batchSize: markCommands, delay: markDelay}
	if d.traits.Batches {
		q.batchSize, q.delay = batchCommands, batchDelay
	}
	q.encoder = encoder{device: d, to: stream}
	q.beginEpoch()
	q.timer = time.AfterFunc(time.Hour, q.submitLate)
	q.timer.Stop()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queues = append(d.queues, q)
	return q, nil
}

// NewQueue implements driver.Device.
func (d *Device) NewQueue() (driver.Queue, error) {
	if err := d.failure(); err != nil {
		return nil, err
	}
	var q *Queue
	d.mu.Lock()
	if n := len(d.spare); n > 0 {
		q, d.spare = d.spare[n-1], d.spare[:n-1]
	}
	d.mu.Unlock()
	var err error
	if q == nil {
		if q, err = d.addQueue(); err != nil {
			return nil, err
		}
	}
	if err := q.addStatus(); err != nil {
		q.recycle()
		return nil, err
	}
	return q, nil
}

func (q *Queue) addStatus() error {
	if q.report.Block != nil {
		return nil
	}
	d := q.device
	gate, err := d.allocZeros(abi.GateSize)
	if err != nil {
		return err
	}
	report, err := d.alloc(&d.host, abi.StatusSize)
	if err != nil {
		d.freeLater(&d.device, gate)
		return err
	}
	clear(report.bytes())
	if d.traits.OneStatus {
		d.freeLater(&d.device, gate)
		gate = report.slice(0, abi.GateSize)
	}
	d.mu.Lock() // for Device.unload
	defer d.mu.Unlock()
	q.gate, q.report = gate, report
	return nil
}

// Close implements driver.Queue.
func (q *Queue) Close() error {
	err := q.Wait(context.Background())
	q.shared.Store(false)
	q.recycle()
	return err
}

func (q *Queue) recycle() {
	q.device.mu.Lock()
	defer q.device.mu.Unlock()
	q.device.spare = append(q.device.spare, q)
}

func (q *Queue) lock()   { q.mu.Lock() }
func (q *Queue) unlock() { q.mu.Unlock() }

func (q *Queue) lockOrCancel(ctx context.Context) error {
	if q.mu.TryLock() {
		return nil
	}
	cancelled := ctx.Done()
	if cancelled == nil {
		q.lock()
		return nil
	}
	locked := make(chan struct{})
	go func() {
		q.lock()
		select {
		case locked <- struct{}{}:
		case <-cancelled:
			q.unlock()
		}
	}()
	select {
	case <-locked:
		return nil
	case <-cancelled:
		return ctx.Err()
	}
}

// beginQuickly is begin, with a short cut for the usual case, in which that has nothing to do. The vendor's
// library pushes this package out of the processor's caches, so each function on a command's way counts.
func (q *Queue) beginQuickly() error {
	if q.mu.TryLock() {
		if d := q.device; q.hasRoom() && q.timed == nil && d.lost.Load() == nil && d.ready.Load() <= q.seenReady {
			return nil
		}
		q.unlock()
	}
	return q.begin(context.Background())
}

func (q *Queue) hasRoom() bool { return q.ahead.commands < maxCommands && q.ahead.bytes < maxStaged }

// begin locks the queue when it has room for a command. Unless it fails, end must follow.
func (q *Queue) begin(ctx context.Context) error {
	for {
		if err := q.lockOrCancel(ctx); err != nil {
			return err
		}
		q.retire()
		err := q.device.failure()
		if err == nil && q.hasRoom() {
			if err = q.awaitService(); err == nil && q.timed != nil {
				err = q.startLap()
			}
			if err == nil {
				return nil
			}
		}
		if err == nil && len(q.flying) == 0 {
			err = q.submit()
		}
		oldest := q.submitted + 1 - uint64(len(q.flying))
		q.unlock()
		if err == nil {
			err = q.await(ctx, oldest)
		}
		if err != nil {
			return err
		}
	}
}

// end counts a command, whose recording gave err, and unlocks the queue.
// An urgent one is worth a submission of its own.
func (q *Queue) end(err error, urgent bool) error {
	if q.timed != nil {
		err = q.endLap(err)
	}
	q.add(load{commands: 1})
	if err != nil {
		err = q.device.note(err)
	} else if q.open.commands >= q.batchSize || urgent && q.device.traits.Batches {
		err = q.submit()
	}
	q.unlock()
	return err
}

// endsEarlyBatch reports whether the command that is being recorded fills one of the short batches after a wait.
func (q *Queue) endsEarlyBatch() bool {
	if q.ramp >= batchCommands || q.open.commands+1 < q.ramp {
		return false
	}
	q.ramp = max(2*q.ramp, earlyCommands)
	return true
}

func (q *Queue) add(l load) {
	q.open = load{q.open.commands + l.commands, q.open.bytes + l.bytes}
	q.ahead = load{q.ahead.commands + l.commands, q.ahead.bytes + l.bytes}
	raise(&q.last, q.submitted+1)
	if !q.timerSet {
		q.timerSet = true
		q.timer.Reset(q.delay)
	}
}

// hold keeps a region until the open batch has ended.
func (q *Queue) hold(p *pool, r Region) {
	q.held = append(q.held, loan{q.submitted + 1, p, r})
	q.add(load{bytes: r.Size})
}

func (q *Queue) submit() error {
	if q.open == (load{}) {
		return nil
	}
	if err := q.device.failure(); err != nil {
		return err
	}
	if err := q.stream.Submit(q.submitted + 1); err != nil {
		return q.device.lose(err)
	}
	// The end of a batch is one more command for the device.
	q.ahead.commands++
	q.flying = append(q.flying, load{q.open.commands + 1, q.open.bytes})
	q.submitted, q.open = q.submitted+1, load{}
	return nil
}

func (q *Queue) submitLate() {
	q.lock()
	defer q.unlock()
	q.timerSet = false
	_ = q.submit() // a failure is the device's, and the next call returns it
}

// flush submits all that the queue holds, and returns its last batch. The queue is locked.
func (q *Queue) flush() (uint64, error) {
	if q.shared.Load() && q.open == (load{}) {
		q.add(load{commands: 1})
	}
	err := q.submit()
	return q.submitted, err
}

func (q *Queue) lockAndFlush(ctx context.Context) (uint64, error) {
	if err := q.lockOrCancel(ctx); err != nil {
		return 0, err
	}
	defer q.unlock()
	return q.flush()
}

// retire forgets the batches that are known to have ended. The queue is locked.
func (q *Queue) retire() {
	if len(q.laps) > 0 {
		q.readLaps()
	}
	done := q.done.Load()
	ended := len(q.flying) - int(q.submitted-done)
	if ended <= 0 {
		return
	}
	q.settle(done)
	for _, l := range q.flying[:ended] {
		q.ahead = load{q.ahead.commands - l.commands, q.ahead.bytes - l.bytes}
	}
	q.flying = slices.Delete(q.flying, 0, ended)
	n := 0
	for ; n < len(q.held) && q.held[n].batch <= done; n++ {
		q.held[n].pool.put(q.held[n].region)
	}
	q.held = slices.Delete(q.held, 0, n)
}

// awaitService puts the queue behind the filling of all memory that has been handed out.
func (q *Queue) awaitService() error {
	service, ready := q.device.service, q.device.ready.Load()
	if ready <= q.seenReady || q == service {
		return nil
	}
	if service.done.Load() < ready {
		service.lock()
		var err error
		if service.submitted < ready {
			err = service.submit()
		}
		service.unlock()
		if err == nil {
			err = q.stream.Await(service.stream, ready)
		}
		if err != nil {
			return q.device.note(err)
		}
	}
	q.seenReady = ready
	return nil
}

// After implements driver.Queue.
func (q *Queue) After(other driver.Queue) error {
	o := other.(*Queue)
	batch, err := o.lockAndFlush(context.Background())
	if err != nil || o == q || o.done.Load() >= batch {
		return err
	}
	if err := q.begin(context.Background()); err != nil {
		return err
	}
	// A wait may hold up the whole of its batch, so earlier work gets a batch of its own.
	if err = q.submit(); err == nil {
		err = q.stream.Await(o.stream, batch)
	}
	return q.end(err, false)
}
