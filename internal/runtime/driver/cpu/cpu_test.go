package cpu

import (
	"bytes"
	"context"
	"errors"
	"math"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gokiln/kiln/internal/runtime/cputhread"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

type kernel struct {
	units int
	run   func(lo, hi int)
}

func (k kernel) Units() int { return k.units }

func (k kernel) Run(lo, hi int) error {
	k.run(lo, hi)
	return nil
}

func newProgram() *program {
	return &program{kernel: &driver.Kernel{Name: "test"}, crew: new(cputhread.Crew)}
}

// blocked returns a queue whose first launch runs until release is called, and a span of zeros.
func blocked(t *testing.T, size int64) (q driver.Queue, span driver.Span, release func()) {
	d, _ := Driver.Open(0)
	q, _ = d.NewQueue()
	m, err := d.Alloc(size)
	if err != nil {
		t.Fatal(err)
	}
	gate := make(chan struct{})
	q.Launch(&driver.Launch{Program: newProgram(), Host: kernel{1, func(int, int) { <-gate }}})
	return q, driver.Span{Memory: m, Size: size}, func() { close(gate) }
}

func TestMemoryThatWasUsedIsZerosAgain(t *testing.T) {
	d := newDevice(Go)
	for _, size := range []int64{100, minShared, minShared + 12345, 2 * hugePage} {
		for range 4 {
			m, err := d.Alloc(size)
			if err != nil {
				t.Fatal(err)
			}
			data := bytesOf(driver.Span{Memory: m, Size: size})
			for i, b := range data {
				if b != 0 {
					t.Fatalf("byte %d of %d is %d", i, size, b)
				}
				data[i] = 0xff
			}
			m.Free()
			runtime.GC()
		}
	}
}

func TestCallersWaitWhenFarAhead(t *testing.T) {
	for size, most := range map[int64]int64{1: maxTasks - 1, maxStaged / 4: 4} {
		synctest.Test(t, func(t *testing.T) {
			q, span, release := blocked(t, size)
			var accepted atomic.Int64
			go func() {
				for data := make([]byte, size); accepted.Load() < 3*most; accepted.Add(1) {
					q.Write(span, data)
				}
			}()
			synctest.Wait()
			if got := accepted.Load(); got != most {
				t.Errorf("%d writes of %d bytes were taken while the queue stood still, want %d", got, size, most)
			}
			release()
			synctest.Wait()
			if got := accepted.Load(); got != 3*most {
				t.Errorf("only %d writes were taken in the end", got)
			}
		})
	}
}

func TestCancelledReadKeepsAwayAndLeavesTheFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, span, release := blocked(t, 1)
		q.Launch(&driver.Launch{Program: newProgram(), Host: kernel{1, func(int, int) { panic("late") }}})
		ctx, cancel := context.WithTimeout(t.Context(), 1)
		defer cancel()
		dst := []byte{9}
		if err := q.Read(ctx, dst, span); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's error", err)
		}
		release()
		if err := q.Wait(t.Context()); err == nil || dst[0] != 9 {
			t.Errorf("got %v and %v, want a fault and dst as it was", err, dst)
		}
	})
}

func TestFaultEndsAnEndlessLaunch(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	err := newProgram().run(kernel{math.MaxInt, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if i == 3 {
				panic("three")
			}
		}
	}})
	if err == nil || !strings.Contains(err.Error(), "kernel test: cpu_test.go:") {
		t.Errorf("got %v, want a fault in this file", err)
	}
}

// A kernel that has been light may turn heavy with other arguments.
func TestHeavyLaunchIsSharedAfterLightOnes(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	p := newProgram()
	p.light.Store(1000)
	var counts [1000]atomic.Int32
	err := p.run(kernel{len(counts), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			counts[i].Add(1)
		}
		time.Sleep(2 * worthSharing)
	}})
	for i := range counts {
		if n := counts[i].Load(); n != 1 || err != nil {
			t.Fatalf("unit %d ran %d times: %v", i, n, err)
		}
	}
	if p.light.Load() != 0 && !cputhread.Race {
		t.Error("the kernel still counts as light")
	}
}

func TestTimeCountsOnlyItsOwnWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, _, release := blocked(t, 1)
		second := func() error {
			return q.Launch(&driver.Launch{Program: newProgram(), Host: kernel{1, func(int, int) { time.Sleep(time.Second) }}})
		}
		var got time.Duration
		err := q.(driver.Timer).Time(func() error {
			err := second()
			time.Sleep(time.Minute)
			release()
			time.Sleep(time.Minute)
			return errors.Join(err, second())
		}, func(d time.Duration) { got = d })
		if err = errors.Join(err, second(), q.Wait(t.Context())); err != nil || got != 2*time.Second {
			t.Errorf("got %v and %v, want 2s", got, err)
		}
	})
}

func TestBuffersAreZeroedAndApart(t *testing.T) {
	for range 2 { // the second device gets the memory that the first has dirtied
		d := newDevice(Compiled)
		d.reserve.fill(2)
		for _, size := range []int64{100, minAwake, 1 << 20, 5 << 20, 2<<20 + 1, minShared, 1 << 20, probeSize} {
			m, err := d.Alloc(size)
			if err != nil {
				t.Fatal(err)
			}
			block := bytesOf(driver.Span{Memory: m, Size: size})
			if zeros := bytes.Count(block, []byte{0}); zeros != len(block) {
				t.Fatalf("only %d of %d new bytes are zeros", zeros, size)
			}
			copy(block, bytes.Repeat([]byte{1}, len(block)))
		}
		d.Close()
		runtime.GC()
	}
}

func TestABadNumberOfLanesIsAnError(t *testing.T) {
	for _, setting := range []string{"0", "-4", "24", "128", "many"} {
		t.Setenv(cputhread.LanesVariable, setting)
		for _, index := range []int{Compiled, Go} {
			if _, err := Driver.Open(index); err == nil || !strings.Contains(err.Error(), cputhread.LanesVariable) {
				t.Errorf("%q: got %v, want an error that names the variable", setting, err)
			}
		}
	}
}
