package lower

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

// A faulty kernel has one thread, number 5, whose call of load is out of range.
type faulty struct {
	*ir.Builder
	x, shared    *ir.Memory
	me, one, big *ir.Value
}

// load returns 1, from a place that depends on memory, so that no guard removes its check.
func (f *faulty) load() *ir.Value {
	f.Pos = line(7)
	v := f.Load(f.x, at(f.Builder, f.x, f.Load(f.x, f.me)))
	f.Pos = line(8)
	return v
}

func (f *faulty) forever(body func()) { f.For(f.Int(ir.I64, 0), f.big, func(*ir.Value) { body() }) }

// countDown loops for ever if step is 0.
func (f *faulty) countDown(step *ir.Value, body func()) {
	left := f.Var(f.Int(ir.I32, 3))
	f.Loop(func() {
		f.If(f.Eq(f.Get(left), f.Int(ir.I32, 0)), f.Break, nil)
		f.Set(left, f.Sub(f.Get(left), step))
		body()
	})
}

func (f *faulty) sum() { f.Op(ir.OpSubgroupSum, f.one) }

// The interpreter reports a barrier that not all reach and any access out of range, and a kernel that spins hangs the test.
func TestGroupFaults(t *testing.T) {
	for name, build := range map[string]func(*faulty){
		"before a barrier":       func(f *faulty) { f.load(); f.Barrier() },
		"after the last barrier": func(f *faulty) { f.Barrier(); f.load() },
		"before a subgroup sum":  func(f *faulty) { f.load(); f.sum(); f.Barrier() },
		"in an endless loop":     func(f *faulty) { f.forever(func() { f.Barrier(); f.load() }) },
		"before an endless loop": func(f *faulty) { f.load(); f.forever(f.Barrier) },
		"in an endless loop of sums": func(f *faulty) {
			f.If(f.Eq(f.Subgroup(), f.Int(ir.U32, 1)), func() { f.forever(func() { f.load(); f.sum() }) }, nil)
			f.Barrier()
		},
		"where a barrier is seldom reached": func(f *faulty) {
			f.forever(func() { f.load(); f.If(f.Eq(f.big, f.Int(ir.I64, 1)), f.Barrier, nil) })
		},
		"in its own endless loop": func(f *faulty) {
			f.If(f.Eq(f.me, f.Int(ir.U32, 5)), func() { f.forever(func() { f.forever(func() { f.load() }) }) }, nil)
			f.Barrier()
		},
		"before a loaded condition": func(f *faulty) {
			f.load()
			f.If(f.Eq(f.Load(f.x, f.one), f.one), f.Barrier, nil)
			f.Barrier()
		},
		"before a loaded return": func(f *faulty) {
			f.load()
			f.If(f.Eq(f.Load(f.x, f.one), f.one), f.Return, nil)
			f.Barrier()
		},
		"before a loop that returns": func(f *faulty) {
			f.load()
			f.forever(func() { f.If(f.Eq(f.Load(f.x, f.one), f.one), f.Return, nil) })
			f.Barrier()
		},
		"before a return that a guarded loop decides": func(f *faulty) {
			rounds := f.Var(f.one)
			f.load()
			f.For(f.Int(ir.I32, 0), f.Load(f.x, f.one), func(i *ir.Value) {
				f.Store(f.shared, f.me, f.Load(f.x, at(f.Builder, f.x, f.Mul(i, f.Convert(ir.I32, f.me)))))
				f.Set(rounds, f.Add(f.Get(rounds), f.one))
			})
			f.If(f.Lt(f.Get(rounds), f.Int(ir.I32, 2)), f.Return, nil)
			f.Barrier()
			f.Print("{}", f.Load(f.shared, f.one))
		},
		"with a continue": func(f *faulty) {
			f.forever(func() {
				f.Barrier()
				f.If(f.Eq(f.load(), f.Convert(ir.I32, f.me)), f.Continue, nil)
				f.Store(f.shared, f.me, f.one)
			})
		},
		"others would spin on what it did not write": func(f *faulty) {
			f.Store(f.shared, f.me, f.load())
			f.Barrier()
			f.countDown(f.Load(f.shared, f.Int(ir.I32, 5)), func() {})
		},
		"others would spin on what it did not shuffle": func(f *faulty) {
			f.countDown(f.Op(ir.OpSubgroupShuffle, f.load(), f.Int(ir.U32, 1)), f.sum)
			f.Barrier()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := &faulty{Builder: ir.NewGroupKernel("faulty", 8, 1, 1)}
			f.x, f.big, f.shared = f.Input("x", ir.I32), f.Scalar("big", ir.I64), f.Shared("s", ir.I32, 8)
			f.me, f.one = f.Local(0), f.Int(ir.I32, 1)
			build(f)
			got, err := launch(mustLower(t, finish(t, f.Builder)), launchOf(1, irtrial.Words(1, 1, 1, 1, 1, -1, 1, 1), irtrial.Int(1<<62)))
			if err != nil || got.Fault == nil || !strings.Contains(got.Fault.Error(), "k.go:7: index out of range [-1] (in thread ") {
				t.Errorf("got the fault %v, and %v", got.Fault, err)
			}
		})
	}
}

func TestWaitEndsWhenAnotherGroupHasFaulted(t *testing.T) {
	b := ir.NewGroupKernel("wait", 4, 1, 1)
	flags := b.Output("flags", ir.I32)
	b.If(b.Eq(b.Local(0), b.Int(ir.U32, 0)), func() {
		flag := at(b, flags, b.Load(flags, b.Group(0)))
		b.Loop(func() { b.If(b.Eq(b.Atomic(ir.OpAtomicLoad, flags, flag), b.Int(ir.I32, 1)), b.Break, nil) })
	}, nil)
	b.Barrier()
	got, err := launch(mustLower(t, finish(t, b)), launchOf(2, irtrial.Words(9, 0)))
	if err != nil || got.Fault == nil || got.Fault.Message != "index out of range [9] with length 2" {
		t.Errorf("got the fault %v, and %v", got.Fault, err)
	}
}

func TestFirstFaultStays(t *testing.T) {
	r := mustLower(t, counter(t, 1))
	l, status := launchOf(2000, irtrial.Ramp(3)), make([]byte, abi.StatusSize)
	binary.LittleEndian.PutUint32(status[abi.GateOwner:], launchNumber+1)
	if err := dispatch(r, l, status, [3]int{}, r.Program.Groups(l.Extent)); err != nil || abi.Pending(status) {
		t.Errorf("a launch behind a fault wrote a report, or failed: %v", err)
	}
}

func TestNoChecksCostNothing(t *testing.T) {
	b := ir.NewGroupKernel("reverse", 8, 1, 1)
	x, shared, me := b.Output("x", ir.I32), b.Shared("s", ir.I32, 8), b.Local(0)
	b.Store(shared, at(b, shared, me), b.Load(x, me))
	b.Barrier()
	b.Store(x, me, b.Load(shared, at(b, shared, b.Sub(b.Int(ir.U32, 7), me))))
	k := finish(t, b)
	r := mustLower(t, k)
	agree(t, k, r, launchOf(1, irtrial.Ramp(8)), true)
	if barriers, branches := count(r.Kernel, ir.OpBarrier), count(r.Kernel, ir.OpIf); barriers != 1 || branches != 2 || r.Program.Shared != 32 {
		t.Errorf("want one barrier, the gate's two branches and no more shared memory:\n%v", r.Kernel)
	}
}
