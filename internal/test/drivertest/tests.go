package drivertest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// Test runs every shared test, each on a device of its own.
func (s Subject) Test(t *testing.T) {
	for _, test := range []struct {
		name string
		run  func(*rig)
	}{
		{"Chain", chain}, {"Split", split}, {"Transfers", transfers}, {"LargeTransfers", largeTransfers},
		{"Reuse", reuse}, {"Fault", fault}, {"Graph", graph}, {"After", after}, {"Cancel", cancel},
		{"OutOfMemory", outOfMemory}, {"Over4GiB", over4GiB}, {"Timing", timing},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(s.rig(t)) })
	}
	t.Run("Goroutines", func(t *testing.T) { goroutines(t, s.rig(t)) })
}

// chain has more launches, each reading the last one's output, than a queue lets run ahead.
func chain(r *rig) {
	a := r.zeros(1000)
	for k := range uint32(900) {
		r.step(r.queue, []driver.Program{r.plain, r.plain, r.spilled}[k%3], a, k, 1)
	}
	r.check(r.queue, a)
}

func split(r *rig) {
	for _, extent := range [][3]int{{65536*64 + 5, 1, 1}, {3, 70001, 1}, {1, 2, 65537}} {
		a := r.zeros(extent[0] * extent[1] * extent[2])
		r.ok(r.queue.Launch(Step(r.plain, extent, a.Span, 7, 1)))
		a.expect(7, 1)
		r.check(r.queue, a)
	}
}

// randomCommand returns a transfer within the array, at any alignment, and applies it to what is wanted.
func randomCommand(random *rand.Rand, a *array) driver.Command {
	size := random.Int64N(a.Size >> random.IntN(10))
	to, from := random.Int64N(a.Size-size+1), random.Int64N(a.Size-size+1)
	c, want := driver.Command{Dst: a.part(to, size)}, bytesOf(a.want)
	switch random.IntN(3) {
	case 0:
		c.Clear = true
		clear(want[to : to+size])
	case 1:
		c.Src = new(a.part(from, size))
		copy(want[to:], want[from:from+size])
	default:
		c.Data = bytesOf(pattern(len(a.want)))[from : from+size]
		copy(want[to:], c.Data)
	}
	return c
}

func transfers(r *rig) {
	random, a := rand.New(rand.NewPCG(1, 2)), r.filled(300, r.device.Upload)
	for i := range 400 {
		switch c := randomCommand(random, a); {
		case c.Clear:
			r.ok(r.queue.Clear(c.Dst))
		case c.Src != nil:
			r.ok(r.queue.Copy(c.Dst, *c.Src))
		default:
			r.ok(r.queue.Write(c.Dst, c.Data))
			clear(c.Data)
		}
		if i%3 == 0 {
			r.step(r.queue, r.plain, a, 1, 1)
		}
		if i%8 == 0 {
			r.check(r.queue, a)
		}
	}
	r.check(r.queue, a)
	r.check(r.queue, r.zeros(0))
}

// largeTransfers exceeds the staging that a queue may hold, and the spare memory of an overlapping copy.
func largeTransfers(r *rig) {
	a := r.filled(25<<20+1, r.device.Upload)
	for _, c := range [][2]int64{{5, 0}, {0, 9}} {
		r.ok(r.queue.Copy(a.part(c[0], a.Size-9), a.part(c[1], a.Size-9)))
		copy(bytesOf(a.want)[c[0]:], bytesOf(a.want)[c[1]:][:a.Size-9])
	}
	r.check(r.queue, a)
	r.ok(r.queue.Clear(a.Span))
	r.ok(r.queue.Write(a.Span, bytesOf(a.want)))
	r.check(r.queue, a)

	borrowed, b := r.filled(1<<20+3, r.device.Borrow), r.zeros(1<<20+3)
	r.ok(r.queue.Copy(b.Span, borrowed.Span))
	borrowed.Memory.Free()
	b.want = borrowed.want
	r.check(r.queue, b)
}

// reuse frees memory that queued work still writes. What is allocated next must be zeros all the same.
func reuse(r *rig) {
	other := r.newQueue()
	for range 100 {
		a := r.zeros(1 << 18)
		if a.Memory.Address()%256 != 0 {
			r.Fatalf("address %#x is not aligned", a.Memory.Address())
		}
		r.check(other, a)
		r.ok(r.queue.Launch(Step(r.plain, [3]int{4096, 1, 1}, a.Span, 1, 100)))
		a.Memory.Free()
		r.ok(other.After(r.queue))
	}
	if reserved := r.device.Reserved(); reserved > 64<<20 {
		r.Errorf("%d bytes are reserved, for buffers of 1 MiB", reserved)
	}
}

func faulting(r *rig, a *array) *driver.Launch {
	return Step(r.plain, [3]int{len(a.want) + 1, 1, 1}, a.Span, 0, 1)
}

func (r *rig) wantFault(err error, length int) {
	r.Helper()
	want := abi.Fault{Kernel: "step", File: "step.go", Line: 4, Message: fmt.Sprintf("index out of range [%d] with length %[1]d", length)}
	if got, ok := errors.AsType[*abi.Fault](err); !ok || *got != want {
		r.Fatalf("got %v, want %v", err, &want)
	}
}

func fault(r *rig) {
	bad, skipped, other := r.zeros(70), r.zeros(10), r.newQueue()
	r.ok(r.queue.Launch(faulting(r, bad)))
	r.ok(r.queue.Launch(skipped.launch(r.plain, 1, 1)))
	r.ok(other.After(r.queue))
	r.step(other, r.plain, skipped, 2, 1)
	r.check(other, skipped)
	r.wantFault(r.queue.Wait(r.Context()), 70)
	r.step(r.queue, r.plain, skipped, 3, 1)
	r.check(r.queue, skipped)

	r.ok(other.Launch(faulting(r, bad)))
	r.wantFault(other.Close(), 70)
	other = r.newQueue()
	r.step(other, r.plain, skipped, 4, 1)
	r.check(other, skipped)
}

func graph(r *rig) {
	a := r.filled(500, r.device.Upload)
	steps := func() (commands []driver.Command) {
		random := rand.New(rand.NewPCG(3, 4))
		for k := range uint32(30) {
			commands = append(commands, randomCommand(random, a), driver.Command{Launch: a.launch([]driver.Program{r.plain, r.spilled}[k%2], k, 1)})
			a.expect(k, 1)
		}
		return commands
	}
	g, err := r.device.NewGraph(steps())
	r.ok(err)
	r.ok(replay(r.queue, g))
	r.check(r.queue, a)
	other := r.newQueue()
	for range 3 {
		r.ok(replay(other, g))
		steps()
	}
	g.Free()
	r.check(other, a)

	g, err = r.device.NewGraph([]driver.Command{{Launch: faulting(r, r.zeros(9))}, {Launch: a.launch(r.plain, 1, 1)}})
	r.ok(err)
	for _, q := range []driver.Queue{r.queue, other, other} {
		r.ok(replay(q, g))
		r.wantFault(q.Wait(r.Context()), 9)
	}
	r.check(r.queue, a)
}

func after(r *rig) {
	a, queues := r.zeros(256), []driver.Queue{r.queue, r.newQueue(), r.newQueue()}
	for k := range uint32(60) {
		r.step(queues[k%3], r.plain, a, k, 2000)
		r.ok(queues[(k+1)%3].After(queues[k%3]))
	}
	r.ok(queues[2].Close())
	r.check(queues[0], a)
}

func cancel(r *rig) {
	ctx, stop := context.WithCancel(r.Context())
	stop()
	a, got := r.zeros(64), make([]uint32, 64)
	for rounds := uint32(1 << 16); rounds < 1<<24; rounds *= 4 {
		r.step(r.queue, r.plain, a, 1, rounds)
		clear(got)
		err := r.queue.Read(ctx, bytesOf(got), a.Span)
		r.check(r.queue, a)
		if errors.Is(err, context.Canceled) {
			if slices.Max(got) != 0 {
				r.Error("a cancelled read wrote to its destination")
			}
			return
		}
	}
	r.Error("a cancelled context never ended a wait")
}

// timing has more timed work than a queue lets run ahead, and a pause that must not count.
func timing(r *rig) {
	const pause = 20 * time.Millisecond
	a, large := r.zeros(64), r.zeros(1<<20)
	g, err := r.device.NewGraph([]driver.Command{{Launch: a.launch(r.plain, 1, 5000)}})
	r.ok(err)
	r.ok(r.queue.Wait(r.Context()))
	var times []time.Duration
	timed := func(work func() error) {
		r.ok(r.queue.(driver.Timer).Time(work, func(d time.Duration) { times = append(times, d) }))
	}
	start := time.Now()
	timed(func() error { return r.queue.Write(large.Span, bytesOf(large.want)) })
	timed(func() error { return r.queue.Read(r.Context(), bytesOf(large.want), large.Span) })
	timed(func() error { return r.queue.Clear(large.Span) })
	timed(func() error { return r.queue.Copy(large.part(0, 1<<20), large.part(1<<20, 1<<20)) })
	timed(func() error { a.expect(1, 5000); return replay(r.queue, g) })
	timed(func() error {
		r.step(r.queue, r.plain, a, 1, 5000)
		r.ok(r.queue.Wait(r.Context()))
		time.Sleep(pause)
		r.step(r.queue, r.spilled, a, 1, 5000)
		return nil
	})
	const kinds, launches = 6, 400
	for k := range uint32(launches) {
		timed(func() error { r.step(r.queue, r.plain, a, k, 1); return nil })
	}
	timed(func() error { return nil })
	r.check(r.queue, a)
	var busy time.Duration
	for _, d := range times {
		busy += d
	}
	if len(times) != kinds+launches+1 {
		r.Fatalf("%d reports, want %d", len(times), kinds+launches+1)
	}
	r.Log(times[:kinds+3])
	if passed := time.Since(start); slices.Min(times[:kinds]) <= 0 || times[kinds+launches] != 0 || busy > passed-pause {
		r.Errorf("busy for %v in %v, of which %v was a pause: %v", busy, passed, pause, times)
	}
}

func outOfMemory(r *rig) {
	info := r.device.Info()
	size := info.MaxAllocation + 1
	var held []driver.Memory
	if info.Discrete {
		size = min(info.Memory/5, info.MaxAllocation)
	}
	for range info.Memory/size + 8 {
		m, err := r.device.Alloc(size)
		if err == nil {
			held = append(held, m)
			continue
		}
		if !errors.Is(err, driver.ErrOutOfMemory) {
			r.Fatal(err)
		}
		for _, m := range held {
			m.Free()
		}
		if info.Discrete {
			_, err = r.device.Alloc(min(2*size, info.MaxAllocation))
			r.ok(err)
		}
		chain(r)
		return
	}
	r.Fatal("memory never ran out")
}

func over4GiB(r *rig) {
	const words = 1<<30 + 1000
	if info := r.device.Info(); !info.Discrete || info.Memory < 12<<30 {
		r.Skip("the device has too little memory of its own")
	}
	m, err := r.device.Alloc(4 * words)
	r.ok(err)
	r.ok(r.queue.Launch(Step(r.plain, [3]int{words, 1, 1}, driver.Span{Memory: m, Size: 4 * words}, 5, 1)))
	r.check(r.queue, &array{driver.Span{Memory: m, Offset: 4 * (words - 2), Size: 8}, []uint32{words + 3, words + 4}})
}

func goroutines(t *testing.T, shared *rig) {
	done := make(chan struct{})
	const count = 16
	for g := range count {
		go func() {
			defer func() { done <- struct{}{} }()
			t.Run(fmt.Sprint(g), func(t *testing.T) {
				r := *shared
				r.TB = t
				for i := range 10 {
					q, a, b := r.newQueue(), r.filled(100+g*i, r.device.Upload), r.zeros(33)
					r.ok(q.Launch(faulting(&r, b)))
					r.wantFault(q.Wait(t.Context()), 33)
					r.step(q, r.spilled, a, uint32(g), 3)
					r.ok(r.queue.After(q))
					r.ok(q.Close())
					r.step(r.queue, r.plain, a, uint32(i), 1)
					r.check(r.queue, a)
					a.Memory.Free()
					b.Memory.Free()
				}
			})
		}()
	}
	for range count {
		<-done
	}
}

// TestAllocations checks that launching and waiting leave the Go heap alone.
func (s Subject) TestAllocations(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector makes pools forget")
	}
	r := s.rig(t)
	a := r.zeros(64)
	for _, l := range []*driver.Launch{a.launch(r.plain, 1, 1), a.launch(r.spilled, 1, 1)} {
		if n := testing.AllocsPerRun(20, func() {
			for range 100 {
				r.ok(r.queue.Launch(l))
			}
			r.ok(r.queue.Wait(t.Context()))
		}); n > 1 {
			t.Errorf("100 launches with %d bytes of arguments and a wait allocate %v times", len(l.Args), n)
		}
	}
}
