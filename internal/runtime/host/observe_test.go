package host

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

type diary struct{ events []*Event }

func (d *diary) Observe(e *Event, do func() error) error {
	d.events = append(d.events, e)
	return do()
}

type nothing struct{}

func (nothing) Units() int         { return 1 }
func (nothing) Run(_, _ int) error { return nil }

var idle = &driver.Kernel{Name: "Idle"}

func launchIdle(q Queuer, v *View) error {
	c := Begin(q, idle, 1, 1, 1, 1)
	c.Buffer("absent", nil, false)
	c.Buffer("x", v, true)
	return c.Run(nothing{})
}

func openCPU(t *testing.T) *Device {
	d, err := Open(CPU)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.Close() })
	return d
}

func TestObserverSeesEveryCall(t *testing.T) {
	d, seen := openCPU(t), new(diary)
	d.Observe(seen)
	var whole, part View
	q, data, ctx := d.Queue, make([]byte, 8), context.Background()
	other, err := d.NewQueue()
	err = errors.Join(err, Alloc(&whole, d, 4, 4))
	Slice(&part, &whole, 1, 3)
	g, recordErr := d.Record(nil, func(q *Queue) error { return launchIdle(RefTo(q), &part) })
	err = errors.Join(err, recordErr, launchIdle(RefTo(q), &part), q.Write(&part, data, 2), q.Copy(&part, &part), q.Clear(&part),
		q.Replay(g), other.After(q), q.Read(ctx, data, 2, &part), q.Sync(ctx), other.Close())
	Close(&whole)
	if err = errors.Join(err, d.Close()); err != nil {
		t.Fatal(err)
	}
	var ops []Op
	for _, e := range seen.events {
		ops = append(ops, e.Op)
		if at := UserFrames(e.Stack)[0]; !strings.HasSuffix(at.File, "observe_test.go") {
			t.Errorf("op %d was called from %s", e.Op, at.Function)
		}
	}
	want := []Op{OpAlloc, OpLaunch, OpLaunch, OpWrite, OpCopy, OpClear, OpReplay, OpAfter, OpRead, OpWait, OpCloseQueue, OpFree, OpCloseDevice}
	if !slices.Equal(ops, want) {
		t.Fatalf("got %v, want %v", ops, want)
	}
	if got := seen.events[2].Uses; !slices.Equal(got, []Use{{whole.alloc, 4, 8, true, "x", whole.tether, false}}) {
		t.Errorf("the launch uses %+v", got)
	}
	if steps := seen.events[6].Steps; !slices.Equal(steps, seen.events[1:2]) {
		t.Errorf("the replay has steps %v", steps)
	}
}

// dropping is a queue that takes work and does nothing.
type dropping struct{ driver.Queue }

func (q dropping) Launch(l *driver.Launch) error {
	l.Ticket = marks.Ticket{Epoch: q.Epoch(), Number: 1}
	return nil
}

func (dropping) Write(driver.Span, []byte) error                 { return nil }
func (dropping) Read(context.Context, []byte, driver.Span) error { return nil }
func (dropping) Copy(_, _ driver.Span) error                     { return nil }
func (dropping) Clear(driver.Span) error                         { return nil }
func (dropping) Wait(context.Context) error                      { return nil }

func TestUnobservedCallsAllocateNothing(t *testing.T) {
	d, seen := openCPU(t), new(diary)
	d.Observe(seen)()
	var v View
	q, data, ctx := d.Queue, make([]byte, 8), context.Background()
	q.driver = dropping{q.driver}
	err, ref := Alloc(&v, d, 8, 1), Queuer(RefTo(q))
	allocs := testing.AllocsPerRun(100, func() {
		err = errors.Join(err, launchIdle(ref, &v), q.Write(&v, data, 8), q.Copy(&v, &v), q.Clear(&v), q.Read(ctx, data, 8, &v), q.Sync(ctx))
	})
	if err != nil || allocs > 0 || len(seen.events) > 0 {
		t.Errorf("%v allocations and %d events; error: %v", allocs, len(seen.events), err)
	}
}

func TestLaunchersAreNotTheUsersFrames(t *testing.T) {
	for file, want := range map[string]bool{
		"kiln_gen.go": true, "kiln_gen_ext_test.go": true, "kiln_gpu_gen.go": true, "kiln_gpu_2f6dace7_gen_test.go": true,
		"kiln_general.go": false, "code_gen.go": false,
	} {
		if got := insideKiln(runtime.Frame{Function: "main.LaunchFill", File: "/src/" + file}); got != want {
			t.Errorf("%s: got %v", file, got)
		}
	}
}

func TestOwnFrameIsPastAlgo(t *testing.T) {
	frames := []runtime.Frame{{Function: "github.com/gokiln/kiln/algo.Sort[...]", File: "sort.go"}, {Function: "main.main", File: "main.go"}}
	if got := OwnFrame(frames); got != &frames[1] || OwnFrame(frames[:1]) != nil {
		t.Errorf("got %v", got)
	}
}
