package cpu

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
	"weak"

	"github.com/google/pprof/profile"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/ir"
)

// A counting is a kernel in which each index counts up to the first word of a buffer, and stores
// the sum of those numbers after it. With 0 there, it goes on until that changes.
type counting struct {
	*testing.T
	device  *device
	queue   driver.Queue
	program driver.Program
	memory  driver.Memory
	words   []uint32
}

const countingIndices = 100

func newCounting(t *testing.T) *counting {
	c := &counting{T: t, device: newDevice(Compiled)}
	if c.device.whyGo != nil {
		t.Skip(c.device.whyGo)
	}
	b := ir.NewElementKernel("counting", 1)
	words, one := b.Output("words", ir.U32), b.Int(ir.U32, 1)
	n, sum := b.Var(b.Int(ir.U32, 0)), b.Var(b.Convert(ir.U32, b.Index(0)))
	b.Loop(func() {
		b.Set(n, b.Add(b.Get(n), one))
		b.Set(sum, b.Add(b.Get(sum), b.Get(n)))
		b.Store(words, b.Add(b.Index(0), b.Int(ir.I64, 1)), b.Get(sum))
		b.If(b.Lt(b.Sub(b.Load(words, b.Int(ir.I64, 0)), one), b.Get(n)), b.Break, nil)
	})
	k, err := b.Finish()
	c.must(err)
	c.program, err = c.device.Load(&driver.Kernel{Name: k.Name, Compile: func(to abi.Target) (*abi.Program, error) { return target.Compile(k, to) }})
	c.must(err)
	c.queue, err = c.device.NewQueue()
	c.must(err)
	c.memory, err = c.device.Alloc(4 * (1 + countingIndices))
	c.must(err)
	c.words = unsafe.Slice((*uint32)(Pointer(c.memory, 0)), 1+countingIndices)
	return c
}

func (c *counting) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *counting) launch(limit uint32) {
	c.words[0] = limit
	args := abi.AppendBuffer(make([]byte, abi.HeaderSize(1)), c.memory.Address(), len(c.words))
	c.must(c.queue.Launch(&driver.Launch{Program: c.program, Extent: [3]int{countingIndices, 1, 1}, Args: args,
		Buffers: []driver.Use{{Span: driver.Span{Memory: c.memory}}}}))
}

func (c *counting) expect(limit uint32) {
	c.Helper()
	c.must(c.queue.Wait(context.Background()))
	for i, got := range c.words[1:] {
		if want := uint32(i) + uint32(uint64(limit)*uint64(limit+1)/2); got != want {
			c.Fatalf("index %d counted to %d and got %d, not %d", i, limit, got, want)
		}
	}
}

// makeLight launches until the queue runs the kernel on the caller's goroutine.
func (c *counting) makeLight() {
	for c.program.(*program).light.Load() == 0 {
		c.launch(1)
		c.expect(1)
	}
}

func TestALightLaunchThatProvesHeavyGoesOn(t *testing.T) {
	c := newCounting(t)
	for _, limit := range []uint32{3, 20_000, 500_000} {
		c.makeLight()
		c.launch(limit)
		c.expect(limit)
	}
}

var endless = flag.Duration("endless", 0, "how long TestAnEndlessKernelHoldsNothingUp times collections")

func TestAnEndlessKernelHoldsNothingUp(t *testing.T) {
	c := newCounting(t)
	c.makeLight()
	var recorded bytes.Buffer
	c.must(pprof.StartCPUProfile(&recorded))
	c.launch(0)
	// Each of these stops the world, which would never happen if the code did not pause.
	for start := atomic.LoadUint32(&c.words[1]); atomic.LoadUint32(&c.words[1]) == start; {
		runtime.GC()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	if err := c.queue.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the wait gave %v", err)
	}
	var longest time.Duration
	for end := time.Now().Add(*endless); longest == 0 || time.Now().Before(end); {
		start := time.Now()
		runtime.GC()
		longest = max(longest, time.Since(start))
	}
	t.Log("the longest collection took", longest)
	pprof.StopCPUProfile()

	done := c.queue.(*queue).mark()
	c.device.Abandon()
	<-done

	p, err := profile.Parse(&recorded)
	c.must(err)
	named := func(s *profile.Sample) bool { return slices.Contains(s.Label["kernel"], "counting") }
	if len(p.Sample) > 3 && !slices.ContainsFunc(p.Sample, named) {
		t.Errorf("none of %d samples names the kernel", len(p.Sample))
	}
}

func TestDroppedCodeIsCollected(t *testing.T) {
	c := newCounting(t)
	c.launch(5)
	c.expect(5)
	code := weak.Make(c.program.(*program).vector.usual)
	c.must(c.device.Close())
	*c = counting{}
	for i := 0; code.Value() != nil; i++ {
		if i == 100 {
			t.Fatal("the code is still held")
		}
		runtime.GC()
	}
}

func TestToolsThatSeeOnlyGoCode(t *testing.T) {
	for want, setting := range map[string]debug.BuildSetting{
		"-race":      {Key: "-race", Value: "true"},
		"-cover":     {Key: "-cover", Value: "true"},
		"a debugger": {Key: "-gcflags", Value: "all=-N -l"},
		"":           {Key: "-gcflags", Value: "-m"},
	} {
		if got := watchedBy([]debug.BuildSetting{setting}); got != want {
			t.Errorf("%v is taken to be for %q", setting, got)
		}
	}
}
