package cputhread_test

import (
	"errors"
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
)

func launch(groups, size int, kernel func(gpu.Thread)) error {
	grid := cputhread.Grid{Groups: [3]int{groups, 1, 1}, Size: [3]int{size, 1, 1}}
	var crew cputhread.Crew
	defer crew.Dismiss()
	return crew.Spread(groups, func(_, lo, hi int) error { return cputhread.Run(grid, lo, hi, kernel) })
}

func TestEveryPlaceRunsOnce(t *testing.T) {
	grid := cputhread.Grid{Groups: [3]int{2, 3, 2}, Size: [3]int{5, 2, 3}, Lanes: 4}
	var visits [6][6][10]int
	err := cputhread.Run(grid, 0, 12, func(th gpu.Thread) {
		at := th.Global()
		visits[at.Z][at.Y][at.X]++
		if th.Groups() != (gpu.XYZ{X: 2, Y: 3, Z: 2}) || th.Subgroups() != 8 || th.Subgroup()*4+th.Lane() != th.LocalIndex() {
			panic("wrong geometry")
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, plane := range visits {
		for _, row := range plane {
			if slices.Min(row[:]) != 1 || slices.Max(row[:]) != 1 {
				t.Fatalf("visits = %v", visits)
			}
		}
	}
}

func counter[T any](t gpu.Thread) *T { return gpu.Shared[T](t) }

func nested(t gpu.Thread, depth int) *int {
	if depth == 0 {
		return gpu.Shared[int](t)
	}
	return nested(t, depth-1)
}

func TestSharedIsOneForEachChainAndStartsZero(t *testing.T) {
	const size = 8
	grid := cputhread.Grid{Groups: [3]int{3, 1, 1}, Size: [3]int{size, 1, 1}}
	err := cputhread.Run(grid, 0, 3, func(t gpu.Thread) {
		a, b := counter[int](t), counter[int](t)
		c := nested(t, 40)
		d := nested(t, 40)
		var looped *int
		for range 3 {
			looped = counter[int](t)
			gpu.AtomicAdd(looped, 1)
		}
		gpu.Shared[struct{}](t)
		for i, p := range []*int{a, b, c, d} {
			gpu.AtomicAdd(p, i+10)
		}
		t.Barrier()
		if got := [...]int{*a, *b, *c, *d, *looped}; got != [...]int{10 * size, 11 * size, 12 * size, 13 * size, 3 * size} {
			panic(fmt.Sprint(got))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func here() int {
	_, _, line, _ := runtime.Caller(1)
	return line
}

func TestFaultsKeepTheirLineAndLeaveNothingRunning(t *testing.T) {
	none := []int{}
	for _, c := range []struct {
		message string
		line    int
		culprit func(gpu.Thread)
	}{
		{"index out of range [5] with length 0", here(), func(t gpu.Thread) { none[t.Local().X]++ }},
		{"integer divide by zero", here(), func(gpu.Thread) { bits.Div64(0, 1, 0) }},
		{"panic: 7", here(), func(gpu.Thread) { panic(7) }},
		{"invalid memory address or nil pointer dereference", here(), func(gpu.Thread) { gpu.AtomicAdd((*int)(nil), 1) }},
		{"misaligned view", here(), func(t gpu.Thread) { gpu.View[uint32](gpu.Shared[[9]byte](t)[1:]) }},
		{"not all lanes of the subgroup reach this operation", here(), func(t gpu.Thread) { gpu.SubgroupSum(t, 1) }},
	} {
		before := runtime.NumGoroutine()
		err := launch(9, 64, func(t gpu.Thread) {
			defer t.Barrier()
			t.Barrier()
			if t.Local().X == 5 {
				c.culprit(t)
			}
		})
		want := abi.Fault{File: "group_test.go", Line: c.line, Message: c.message}
		if fault, ok := errors.AsType[*abi.Fault](err); !ok || fault.File != want.File || fault.Line != want.Line || fault.Message != want.Message || fault.Thread != [3]int{5} {
			t.Errorf("got %v, want %v", err, &want)
		}
		for tries := 0; runtime.NumGoroutine() > before; tries++ {
			if time.Sleep(time.Millisecond); tries == 10000 {
				t.Fatalf("%s: goroutines are left", c.message)
			}
		}
	}
}

func TestABarrierThatSomeMissIsAFault(t *testing.T) {
	for _, leaver := range []int{0, 40, 63} {
		line := here() + 3
		err := launch(1, 64, func(t gpu.Thread) {
			if t.Local().X != leaver {
				t.Barrier()
			}
		})
		want := abi.Fault{File: "group_test.go", Line: line, Message: "not all threads of the group reach this barrier"}
		if fault, ok := errors.AsType[*abi.Fault](err); !ok || fault.File != want.File || fault.Line != want.Line || fault.Message != want.Message || fault.Thread[0] == leaver {
			t.Errorf("got %v, want %v", err, &want)
		}
	}
}

func TestSpreadCoversEachUnitOnce(t *testing.T) {
	for _, n := range []int{0, 1, 2, 7, 8, 1000, 4099} {
		visits := make([]atomic.Int32, n)
		err := new(cputhread.Crew).Spread(n, func(_, lo, hi int) error {
			for i := lo; i < hi; i++ {
				visits[i].Add(1)
			}
			return nil
		})
		for i := range visits {
			if got := visits[i].Load(); got != 1 || err != nil {
				t.Fatalf("unit %d of %d ran %d times: %v", i, n, got, err)
			}
		}
	}
}

// Each unit waits for the one before it, which ends only if every share gets its worker, whatever else the crew does.
func TestJobsShareACrew(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	var crew cputhread.Crew
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for n := range 60 {
				var done atomic.Int64
				err := crew.Spread(n, func(_, lo, hi int) error {
					for done.Load() != int64(lo) {
						runtime.Gosched()
					}
					done.Store(int64(hi))
					return nil
				})
				if err != nil || done.Load() != int64(n) {
					t.Errorf("%d units of %d have run: %v", done.Load(), n, err)
				}
			}
		})
	}
	callers.Wait()
}

func BenchmarkBarrier(b *testing.B) {
	const size = 256
	err := launch(1, size, func(t gpu.Thread) {
		for range b.N / size {
			t.Barrier()
		}
	})
	if err != nil {
		b.Fatal(err)
	}
}
