package host

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

// An Observer watches what a device is asked to do, once the call has been found valid.
type Observer interface {
	// Observe runs on the caller's goroutine, and must call do once or return an error. It cannot
	// refuse OpAlloc, OpFree and OpUnload, which have already happened, nor a close.
	Observe(e *Event, do func() error) error
}

// An Op is a kind of Event.
type Op uint8

// OpRead, OpWait and OpCloseQueue wait for their queue, and OpCloseDevice for all queues.
const (
	OpAlloc Op = iota
	OpFree
	OpLaunch
	OpWrite
	OpRead
	OpCopy
	OpClear
	OpReplay
	OpAfter
	OpWait
	OpCloseQueue
	OpCloseDevice
	OpUnload // of a kernel that has been collected
	OpLoop   // a step of a graph, which observers never see: they get an OpReplay for each round
)

// An Event is one call. A copy between devices is reads on one and writes on the other.
// An observer may keep an Event, but the Command of one that runs at once lasts only for the call.
type Event struct {
	Op    Op
	Queue *Queue    // nil for OpAlloc, OpFree, OpUnload and OpCloseDevice
	Stack []uintptr // for UserFrames; nil in a step that was recorded unobserved
	Uses  []Use     // without nil buffers

	// Command is the work of a launch, write, copy or clear. An observer may change its Launch.
	driver.Command
	Kernel  *driver.Kernel  // of OpLaunch and OpUnload
	Context context.Context // of OpRead
	Took    time.Duration   // by the call that OpAlloc tells of
	Dropped bool            // OpFree is of a buffer that was collected, and never closed
	Other   *Queue          // that OpAfter waits for
	Steps   []*Event        // of OpReplay, as they were recorded, with inner graphs spelled out; the body of OpLoop
	Calls   []LabelledCall  // that a step is part of, the innermost first
	Stages  []*Stage        // of OpReplay: what runs for its Steps

	marked  []marks.Use // Uses, of OpLaunch; for OpLoop, with those of its body
	holder  *Holder     // of Kernel
	limited bool        // Kernel takes its extent from its last buffer
}

var stepNames = [...]string{OpWrite: "[write]", OpRead: "[read]", OpCopy: "[copy]", OpClear: "[clear]", OpLoop: "[while]"}

// Name returns that of a launch's kernel, or for other work a word in brackets.
func (e *Event) Name() string {
	if e.Op == OpLaunch {
		return e.Kernel.Name
	}
	return stepNames[e.Op]
}

// JoinNames names some steps together, as in "Scale + Add x3".
func JoinNames(names []string) string {
	var parts []string
	for len(names) > 0 {
		n := 1
		for n < len(names) && names[n] == names[0] {
			n++
		}
		if parts = append(parts, names[0]); n > 1 {
			parts[len(parts)-1] += " x" + strconv.Itoa(n)
		}
		names = names[n:]
	}
	return strings.Join(parts, " + ")
}

// A Use is the part of an allocation that an Event reaches.
type Use struct {
	*Allocation
	Offset, Bytes int64
	Writes        bool
	Name          string // of a kernel's parameter

	tether *tether // keeps the buffer from being collected
	filled bool    // see Filled
}

func (v *View) useOf(name string, writes bool) Use {
	return Use{Allocation: v.alloc, Offset: v.offset, Bytes: v.size(), Writes: writes, Name: name, tether: v.tether}
}

// Observe tells o of every event until stop is called. It is nearer to the driver than
// the observers before it.
func (d *Device) Observe(o Observer) (stop func()) {
	change := func(edit func([]Observer) []Observer) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if list := edit(slices.Clone(d.observing())); len(list) > 0 {
			d.observers.Store(&list)
		} else {
			d.observers.Store(nil)
		}
	}
	change(func(list []Observer) []Observer { return append(list, o) })
	return func() {
		change(func(list []Observer) []Observer {
			return slices.DeleteFunc(list, func(other Observer) bool { return other == o })
		})
	}
}

// observed guards the making of every Event, so that a call which nobody watches allocates nothing.
func (d *Device) observed() bool { return d.observers.Load() != nil }

func (d *Device) observing() []Observer {
	if list := d.observers.Load(); list != nil {
		return *list
	}
	return nil
}

// maxDepth is how many frames of a stack are kept.
const maxDepth = 64

// Callers returns the stack above its caller.
func Callers() []uintptr {
	var stack [maxDepth]uintptr
	return slices.Clone(stack[:runtime.Callers(3, stack[:])])
}

func (d *Device) tell(e *Event, do func() error) error {
	observers := d.observing()
	if len(observers) > 0 && e.Stack == nil {
		e.Stack = Callers()
	}
	for _, o := range slices.Backward(observers) {
		inner := do
		do = func() error { return o.Observe(e, inner) }
	}
	return do()
}

func (a *Allocation) tell(op Op, took time.Duration) {
	_ = a.device.tell(&Event{Op: op, Took: took, Dropped: a.dropped.Load(), Uses: []Use{{Allocation: a, Bytes: a.Size}}}, func() error { return nil })
}

// Driver returns the driver's side of d, for an observer.
func (d *Device) Driver() driver.Device { return d.driver }

// Driver returns the driver's side of q, for an observer. It is nil if q is Recording.
func (q *Queue) Driver() driver.Queue { return q.driver }

// Memory returns the driver's side of a, for an observer. Scratch buffers may have the same one in turn.
func (a *Allocation) Memory() driver.Memory { return a.memory }

// Shared reports whether other code has q's handle, and so may order its work unobserved.
func (q *Queue) Shared() bool { return q.shared.Load() }

// Recording reports whether q's work goes into a graph, and does not run.
func (q *Queue) Recording() bool { return q.recording != nil }

// UserFrames returns the frames of an Event's Stack, innermost first, from the call into Kiln on.
// For a launch, that is the call of the generated launcher.
func UserFrames(stack []uintptr) (user []runtime.Frame) {
	frames := runtime.CallersFrames(stack)
	for more := len(stack) > 0; more; {
		var f runtime.Frame
		switch f, more = frames.Next(); {
		case len(user) == 1 && f.Function == through:
			user = nil // a closure of package kiln has its caller's name, if the function around it was inlined
		case len(user) > 0 || !insideKiln(f):
			user = append(user, f)
		}
	}
	return user
}

const through = "github.com/gokiln/kiln/internal/runtime/host.Ref.call"

// OwnFrame returns the first of UserFrames that is past package algo too, or nil.
func OwnFrame(frames []runtime.Frame) *runtime.Frame {
	for i := range frames {
		if f := &frames[i]; !strings.HasPrefix(f.Function, "github.com/gokiln/kiln/algo.") || strings.HasSuffix(f.File, "_test.go") {
			return f
		}
	}
	return nil
}

// isLauncherFile knows the names that "kiln gen" gives its outputs, with and without build tags.
func isLauncherFile(name string) bool {
	name = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(name, ".go"), "_test"), "_ext")
	return strings.HasPrefix(name, "kiln_") && strings.HasSuffix(name, "_gen")
}

func insideKiln(f runtime.Frame) bool {
	file := f.File[strings.LastIndexByte(f.File, '/')+1:]
	if isLauncherFile(file) {
		return true
	}
	rest, ours := strings.CutPrefix(f.Function, "github.com/gokiln/kiln")
	pkg, _, _ := strings.Cut(rest, ".")
	return ours && !strings.HasSuffix(file, "_test.go") && slices.Contains([]string{"", "/internal/runtime/host", "/launch", "/jit", "/kilntest"}, pkg)
}
