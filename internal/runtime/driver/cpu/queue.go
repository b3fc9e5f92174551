package cpu

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

// A queue makes its callers wait when it holds this much.
const (
	maxTasks  = 1024
	maxStaged = 64 << 20 // bytes of writes and arguments that it has copied
)

// cheapCopy is the most bytes that are copied in less time than a change of goroutine takes.
const cheapCopy = 64 << 10

// A task is a launch, a graph, or other work that no fault stops.
type task struct {
	program *program
	code    driver.HostKernel
	vector  *vectorLaunch // in place of code
	graph   graph
	work    func()
	blanks  uint64       // tickets that only pass
	ticket  marks.Ticket // of the launch, or of a graph's first

	staged int
	spent  *time.Duration // where its time is added, if that is wanted
	done   chan struct{}  // made by whoever first waits for the task
}

func launchTask(l *driver.Launch) (task, error) {
	p := l.Program.(*program)
	t := task{program: p, code: l.Host, staged: len(l.Args)}
	if p.vector == nil {
		if t.code == nil {
			return t, p.notCompiled
		}
		return t, nil
	}
	v, err := p.vector.start(l)
	t.vector = v.keep(l)
	return t, err
}

func (d *device) copyTask(dst, src []byte) task { return task{work: func() { d.copyBytes(dst, src) }} }

func (d *device) clearTask(dst []byte) task { return task{work: func() { d.clearBytes(dst) }} }

// A queue has a goroutine for as long as it has tasks.
type queue struct {
	device  *device
	running atomic.Pointer[program]

	mu       sync.Mutex
	tasks    []task // from head on, they are running or waiting
	head     int
	staged   int
	fault    error // that nobody has seen
	epoch    *marks.Epoch
	launches uint64
	spent    *time.Duration // for the tasks of the call of Time that is in progress
}

func (q *queue) pending() int { return len(q.tasks) - q.head }

// current returns the program that is running, or that would be if the queue's goroutine had a core.
func (q *queue) current() *program {
	q.mu.Lock()
	defer q.mu.Unlock()
	if p := q.running.Load(); p != nil || q.pending() == 0 {
		return p
	}
	return q.tasks[q.head].program
}

// signal returns a channel that is closed when the first n pending tasks are done.
func (q *queue) signal(n int) <-chan struct{} {
	t := &q.tasks[q.head+n-1]
	if t.done == nil {
		t.done = make(chan struct{})
	}
	return t.done
}

// mark returns a channel that is closed when the tasks queued so far are done, or nil if they are.
func (q *queue) mark() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.pending() == 0 {
		return nil
	}
	return q.signal(q.pending())
}

func (q *queue) await(ctx context.Context, done <-chan struct{}) error {
	if done == nil {
		return nil
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-q.device.abandoned:
		return driver.ErrAbandoned
	}
}

// add queues a task that launches nothing.
func (q *queue) add(ctx context.Context, t task) error {
	_, err := q.addLaunches(ctx, t, 0)
	return err
}

// addLaunches queues a task of n launches once there is room, and returns the ticket of the first.
func (q *queue) addLaunches(ctx context.Context, t task, n uint64) (marks.Ticket, error) {
	q.mu.Lock()
	for q.pending() >= maxTasks || q.pending() > 0 && q.staged+t.staged > maxStaged {
		room := q.signal((q.pending() + 1) / 2)
		q.mu.Unlock()
		if err := q.await(ctx, room); err != nil {
			return marks.Ticket{}, err
		}
		q.mu.Lock()
	}
	defer q.mu.Unlock()
	return q.push(t, n), nil
}

// push is addLaunches for a caller that holds the lock and has made room.
func (q *queue) push(t task, n uint64) marks.Ticket {
	if q.head >= maxTasks || q.pending() == 0 {
		q.tasks, q.head = slices.Delete(q.tasks, 0, q.head), 0
	}
	t.spent, t.ticket = q.spent, marks.Ticket{Epoch: q.epoch, Number: q.launches + 1}
	q.launches += n
	q.tasks = append(q.tasks, t)
	q.staged += t.staged
	if q.pending() == 1 {
		go q.serve()
	}
	return t.ticket
}

// serve runs tasks until there are none.
func (q *queue) serve() {
	cputhread.GrowStack()
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.pending() > 0 {
		t := q.tasks[q.head]
		q.mu.Unlock()
		fault := q.run(&t, &t.ticket)
		q.mu.Lock()
		if fault != nil {
			q.fault = fault
		}
		if done := q.tasks[q.head].done; done != nil {
			close(done)
		}
		q.tasks[q.head] = task{}
		q.head++
		q.staged -= t.staged
	}
}

// run does a task, whose launches take their numbers from next.
func (q *queue) run(t *task, next *marks.Ticket) (fault error) {
	if t.spent != nil {
		defer func(start time.Time) { *t.spent += time.Since(start) }(time.Now())
	}
	switch {
	case t.work != nil:
		t.work()
	case t.program != nil:
		fault = q.runLaunch(t, *next)
		next.Number++
	case t.blanks > 0:
		if next.Number += t.blanks; next.Epoch.Fault() == nil {
			next.Epoch.Pass(next.Number - 1)
		}
	}
	for i := range t.graph {
		fault = cmp.Or(fault, q.run(&t.graph[i], next))
	}
	return fault
}

func (q *queue) runLaunch(t *task, ticket marks.Ticket) error {
	if ticket.Epoch.Fault() != nil || q.device.isAbandoned() {
		return nil
	}
	q.running.Store(t.program)
	defer q.running.Store(nil)
	if t.vector != nil {
		return t.program.settle(ticket, t.program.named(t.program.runVector(q.device, *t.vector)))
	}
	return t.program.settle(ticket, t.program.run(t.code))
}

// settle records how a launch has ended.
func (p *program) settle(ticket marks.Ticket, err error) error {
	if err == nil {
		ticket.Epoch.Pass(ticket.Number)
		return nil
	}
	fault, ok := err.(*abi.Fault)
	if !ok {
		fault = &abi.Fault{Kernel: p.kernel.Name, Message: err.Error()}
	}
	ticket.Epoch.Fail(ticket.Number, fault)
	return err
}

func (q *queue) takeFault() error {
	if q.device.isAbandoned() {
		return driver.ErrAbandoned
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	fault := q.fault
	if fault != nil {
		q.fault, q.epoch = nil, new(marks.Epoch)
	}
	return fault
}

func (q *queue) Epoch() *marks.Epoch {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.epoch
}

func (q *queue) Launch(l *driver.Launch) error {
	if p := l.Program.(*program); p.vector != nil && q.launchAtOnce(p, l) {
		return nil
	}
	t, err := launchTask(l)
	if err == nil {
		l.Ticket, err = q.addLaunches(context.Background(), t, 1)
	}
	return err
}

// launchAtOnce runs a launch on the caller's goroutine, if the queue is idle and one like it was light.
// If it proves heavy after all, the rest of it is queued.
func (q *queue) launchAtOnce(p *program, l *driver.Launch) bool {
	v, err := p.vector.start(l)
	if err != nil || v.size() > p.light.Load() {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.pending() > 0 || q.spent != nil || q.epoch.Fault() != nil {
		return false
	}
	fault := v.runAlone()
	if fault == nil && !v.done() {
		l.Ticket = q.push(task{program: p, vector: v.keep(l), staged: len(l.Args)}, 1)
		return true
	}
	q.launches++
	l.Ticket = marks.Ticket{Epoch: q.epoch, Number: q.launches}
	if fault != nil {
		q.fault = p.settle(l.Ticket, p.named(fault))
	} else {
		p.settle(l.Ticket, nil)
	}
	return true
}

func (q *queue) Replay(g driver.Graph) (marks.Ticket, error) {
	steps, launches := g.(graph), uint64(0)
	for i := range steps {
		launches += steps[i].blanks
		if steps[i].program != nil {
			launches++
		}
	}
	return q.addLaunches(context.Background(), task{graph: steps}, launches)
}

func (q *queue) Copy(dst, src driver.Span) error {
	return q.add(context.Background(), q.device.copyTask(bytesOf(dst), bytesOf(src)))
}

func (q *queue) Clear(dst driver.Span) error {
	return q.add(context.Background(), q.device.clearTask(bytesOf(dst)))
}

// Write keeps a copy of src, unless waiting for its turn costs less than that.
func (q *queue) Write(dst driver.Span, src []byte) error {
	if q.copyAtOnce(context.Background(), bytesOf(dst), src) {
		return nil
	}
	if len(src) > maxStaged || len(src) > cheapCopy && q.mark() == nil {
		return q.copyInTurn(context.Background(), bytesOf(dst), src)
	}
	t := q.device.copyTask(bytesOf(dst), slices.Clone(src))
	t.staged = len(src)
	return q.add(context.Background(), t)
}

func (q *queue) Read(ctx context.Context, dst []byte, src driver.Span) error {
	if err := q.Peek(ctx, dst, src); err != nil {
		return err
	}
	return q.takeFault()
}

func (q *queue) Peek(ctx context.Context, dst []byte, src driver.Span) error {
	return q.copyInTurn(ctx, dst, bytesOf(src))
}

// copyAtOnce copies a few bytes on the caller's goroutine, if the queue is idle.
func (q *queue) copyAtOnce(ctx context.Context, dst, src []byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(src) > cheapCopy || q.pending() > 0 || q.spent != nil || ctx.Err() != nil {
		return false
	}
	copy(dst, src)
	return true
}

// copyInTurn queues a copy and waits for it. If ctx ends first, the copy never happens.
func (q *queue) copyInTurn(ctx context.Context, dst, src []byte) error {
	if q.copyAtOnce(ctx, dst, src) {
		return nil
	}
	var claimed atomic.Bool
	copied := make(chan struct{})
	err := q.add(ctx, task{work: func() {
		if claimed.CompareAndSwap(false, true) {
			q.device.copyBytes(dst, src)
			close(copied)
		}
	}})
	if err != nil {
		return err
	}
	if err := q.await(ctx, copied); err != nil && claimed.CompareAndSwap(false, true) {
		return err
	}
	<-copied
	return nil
}

func (q *queue) After(other driver.Queue) error {
	done := other.(*queue).mark()
	if done == nil {
		return nil
	}
	return q.add(context.Background(), task{work: func() { <-done }})
}

// Time implements driver.Timer.
func (q *queue) Time(work func() error, report func(time.Duration)) error {
	spent := new(time.Duration)
	q.mu.Lock()
	q.spent = spent
	q.mu.Unlock()
	err := work()
	q.mu.Lock()
	q.spent = nil
	q.mu.Unlock()
	return cmp.Or(err, q.add(context.Background(), task{work: func() { report(*spent) }}))
}

func (q *queue) Wait(ctx context.Context) error {
	if err := q.await(ctx, q.mark()); err != nil {
		return err
	}
	return q.takeFault()
}

func (q *queue) Close() error {
	err := q.Wait(context.Background())
	q.device.mu.Lock()
	defer q.device.mu.Unlock()
	delete(q.device.queues, q)
	return err
}
