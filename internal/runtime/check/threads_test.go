package check_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
	"github.com/gokiln/kiln/launch"
)

func grid(x int) kiln.Grid { return kiln.Grid{X: x, Y: 1, Z: 1} }

func TestThreads(t *testing.T) {
	moves := func(n, dstAt, by int) func(r *rig) error {
		return func(r *rig) error {
			b := alloc[int32](r, n+dstAt)
			return launchMove(r.dev, n, b.Slice(dstAt, dstAt+n), b.Slice(0, n), by)
		}
	}
	scatters := func(n int, modulus int32) func(r *rig) error {
		return func(r *rig) error {
			to := alloc[int32](r, n)
			return errors.Join(launchNumber(r.dev, n, to, modulus), launchScatter(r.dev, n, alloc[byte](r, n), to))
		}
	}
	counts := func(peek bool) func(r *rig) error {
		return func(r *rig) error { return launchCount(r.dev, 100, alloc[int32](r, 7), peek) }
	}
	rotates := func(afterWrite, afterRead int) func(r *rig) error {
		return func(r *rig) error { return launchRotate(r.dev, grid(3), alloc[int32](r, 3*64), afterWrite, afterRead) }
	}
	crosses := func(by int) func(r *rig) error {
		return func(r *rig) error { return launchAcrossGroups(r.dev, grid(2), alloc[int32](r, 64), by) }
	}
	adds := func(early bool) func(r *rig) error {
		return func(r *rig) error {
			return launchLastAdds(r.dev, grid(20), alloc[int32](r, 20*32), alloc[int32](r, 1), alloc[int32](r, 1), early)
		}
	}
	hands := func(relaxed bool) func(r *rig) error {
		return func(r *rig) error { return launchHandOver(r.dev, 2, alloc[int32](r, 2), alloc[int32](r, 1), relaxed) }
	}
	locks := func(few int) func(r *rig) error {
		return func(r *rig) error { return launchTryLock(r.dev, 100, alloc[int32](r, 2), alloc[int32](r, 1), few) }
	}
	appends := func(reset bool) func(r *rig) error {
		return func(r *rig) error {
			return launchResetAndAppend(r.dev, 100, alloc[int32](r, 100), alloc[int32](r, 1), reset)
		}
	}
	tickets := func(afterReset int) func(r *rig) error {
		return func(r *rig) error { return launchTakeTickets(r.dev, grid(2), alloc[int32](r, 256), afterReset) }
	}
	tiles := func(step, dstAt int) func(r *rig) error {
		return func(r *rig) error {
			b := alloc[float32](r, 1000)
			matrix := func(at int) MatrixArg[float32] { return MatrixArg[float32]{b.Slice(at, at+20*16), 20, 16, 16, 1} }
			return launchCopyTiles(r.dev, grid(2), matrix(dstAt), matrix(0), step)
		}
	}
	throughTiles := func(modulus int32) func(r *rig) error {
		return func(r *rig) error {
			to := alloc[int32](r, 16)
			return errors.Join(launchNumber(r.dev, 16, to, modulus), launchThroughTile(r.dev, grid(1), alloc[int32](r, 16), to))
		}
	}
	sums := func(between int) func(r *rig) error {
		return func(r *rig) error {
			return launchAddThenRead(r.dev, grid(1), alloc[int32](r, 1), alloc[int32](r, 1), between)
		}
	}
	large := 1 << 22 // more than the budget covers
	if cputhread.Race {
		large = 1 << 10
	}
	moved, rotated := []string{at("move.read"), at("move.write")}, []string{"on shared memory", at("rotate.write"), at("rotate.read")}
	for _, c := range []struct {
		name   string
		launch func(r *rig) error
		want   []string
	}{
		{"own element", moves(1000, 0, 0), nil},
		{"disjoint views", moves(1000, 1000, 1), nil},
		{"next element", moves(1000, 0, 1), append(moved, "race in kernel move, on a buffer", "index 0 reads src[1]", "index 1 writes dst[1]", "threads_test.go:")},
		{"views share one element", moves(1000, 999, 0), append(moved, "index 0 writes dst[0]", "index 999 reads src[999]")},
		{"large, own element", moves(large, 0, 0), nil},
		{"large, the two ends", moves(large, large-1, 0), moved},
		{"large, half way round", moves(large, 0, large/2), moved},
		{"neighbouring bytes", scatters(1000, 1000), nil},
		{"one value twice", scatters(100_000, 99_999), []string{at("scatter"), "index 0 writes dst[0]", "index 99999 writes dst[0]"}},
		{"atomics", counts(false), nil},
		{"a plain read of an atomic", counts(true), []string{at("count.peek"), at("count.add"), "atomically writes"}},
		{"a sum is read after a barrier", sums(barrier), nil},
		{"the first to add reads the sum", sums(subgroupSum), []string{at("sum.add"), at("sum.read")}},
		{"an atomic load behind an atomic write", func(r *rig) error {
			return launchLoadThenClear(r.dev, grid(1), alloc[int32](r, 1), alloc[int32](r, 1))
		}, []string{at("word.load"), at("word.clear")}},
		{"the row above", func(r *rig) error {
			b := alloc[float32](r, large)
			return launchSmooth(r.dev, gpu.XY{X: large / 2, Y: 2}, b, b, large/2)
		}, []string{at("smooth.read"), at("smooth.write"), ", 1) reads"}},
		{"both barriers", rotates(barrier, barrier), nil},
		{"no barrier after writing", rotates(nothing, barrier), append(rotated, "thread 1 of group 0 writes")},
		{"no barrier after reading", rotates(barrier, nothing), rotated},
		{"a subgroup's sum is no barrier", rotates(barrier, subgroupSum), rotated},
		{"all write, and read back", func(r *rig) error { return launchReadBack(r.dev, grid(1), alloc[int](r, 4)) }, []string{at("back")}},
		{"a barrier within the group", crosses(1), nil},
		{"a barrier across groups", crosses(32), []string{at("across.read"), at("across.write"), "of group 1"}},
		{"the last group adds", adds(false), nil},
		{"a group says too early that it has ended", adds(true), []string{at("last.write"), at("last.read")}},
		{"release and acquire", hands(false), nil},
		{"a relaxed flag", hands(true), []string{at("hand.write"), at("hand.read")}},
		{"one lock", locks(100), nil},
		{"two locks", locks(50), []string{at("lock"), "index 49 ", "index 50 "}},
		{"between two turns at a list of work", func(r *rig) error {
			return launchDrain(r.dev, 100, alloc[int32](r, 10), alloc[int32](r, 1), alloc[int32](r, 1))
		}, []string{at("drain")}},
		{"between an atomic load and store", func(r *rig) error {
			return launchLookThenLeap(r.dev, grid(1), alloc[int32](r, 1), alloc[int32](r, 1))
		}, []string{at("leap")}},
		{"a list", appends(false), nil},
		{"a list whose first index resets it", appends(true), []string{at("append.reset"), at("append.add"), "index 0 writes n[0]"}},
		{"a barrier after a reset", tickets(barrier), nil},
		{"no barrier after a reset", tickets(nothing), []string{at("ticket.reset"), at("ticket.add"), "thread 0 of group 1 writes"}},
		{"distinct places from a tile", throughTiles(12), nil},
		{"one place twice from a tile", throughTiles(11), []string{at("through"), "thread 11 of group 0 writes dst[0]"}},
		{"tiles", tiles(8, 320), nil},
		{"tiles overlap", tiles(7, 320), []string{at("tiles.write"), "dst.Data[7]"}},
		{"a walk reads another group's tile", tiles(8, 319), []string{at("tiles.read"), at("tiles.write"), "src.Data[319]"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			onEach(t, func(r *rig) {
				if c.want != nil {
					r.willRace()
				}
				r.must(c.launch(r))
				r.expect(r.dev, c.want...)
			})
		})
	}
}

func TestARaceIsPrintedOnceAndFailsEachTime(t *testing.T) {
	onEach(t, func(r *rig) {
		r.willRace()
		b := alloc[int32](r, 10)
		for range 3 {
			r.must(launchMove(r.dev, 10, b, b, 1))
			r.expect(r.dev, at("move.read"))
		}
		r.must(launchMove(r.dev, 10, b, b, 1))
		r.must(b.Close())
		if err := r.dev.Close(); err == nil || strings.Count(r.printed(), "kiln: ") != 1 {
			r.Errorf("Close gave %v, after printing:\n%s", err, r.printed())
		}
	})
}

func TestAGraphIsRehearsedWithWhatItsStepsWrite(t *testing.T) {
	onEach(t, func(r *rig) {
		r.willRace()
		to, dst := alloc[int32](r, 4), alloc[byte](r, 4)
		for _, modulus := range []int32{4, 3} {
			g, err := kiln.Record(r.dev, func(q kiln.Queue) error {
				return errors.Join(launchNumber(q, 4, to, modulus), launchScatter(q, 4, dst, to), kiln.Clear(q, to))
			})
			r.must(err)
			r.expect(r.dev)
			if r.must(g.Launch(r.dev)); modulus == 3 {
				r.expect(r.dev, at("scatter"), here(-5)+", in a graph launched at "+here(-1))
			}
			written, err1 := dst.Download()
			cleared, err2 := to.Download()
			if r.must(errors.Join(err1, err2)); !slices.Equal(written, []byte{1, 1, 1, 1}) || slices.Max(cleared) != 0 {
				r.Errorf("the graph left %v and %v", written, cleared)
			}
		}
	})
}

// A rehearsal waits for the queue, and must not take its fault away.
func TestAFaultStillReachesTheNextWait(t *testing.T) {
	onEach(t, func(r *rig) {
		to, dst := alloc[int32](r, 1), alloc[byte](r, 1)
		r.must(launchNumber(r.dev, 2, to, 1))
		r.must(launchScatter(r.dev, 1, dst, to))
		r.must(launchNumber(r.dev, 1, to, 0))
		if fault, ok := errors.AsType[*kiln.Fault](r.dev.Sync(r.Context())); !ok || !strings.Contains(fault.Message, "out of range") {
			r.Errorf("got the fault %v", fault)
		}
		if _, err := dst.At(0); err == nil {
			r.Errorf("the launch behind the fault was skipped in silence")
		}
		if got, err := dst.At(0); got != 0 || err != nil {
			r.Errorf("the launch behind the fault left %d: %v", got, err)
		}
		r.expect(r.dev)
	})
}

func TestANewShapeIsCheckedAfterManyLaunches(t *testing.T) {
	r := open(t, "cpu")
	r.willRace()
	a, b := alloc[int32](r, 1), alloc[int32](r, 2)
	for range 40_000 {
		r.must(launchMove(r.dev, 1, a, a, 0))
	}
	r.expect(r.dev)
	r.must(launchMove(r.dev, 2, b, b, 1))
	r.expect(r.dev, at("move.read"))
}

func TestAKernelBuiltAtRunTime(t *testing.T) {
	b := ir.NewElementKernel("first", 1)
	x := b.Output("x", ir.I64)
	b.Store(x, b.Int(ir.I64, 0), b.Index(0))
	onEach(t, func(r *rig) {
		r.willRace()
		source, err := b.Finish()
		r.must(err)
		k, err := jit.Compile(source)
		r.must(err)
		r.must(k.Launch(r.dev, []int{1}, alloc[int64](r, 1)))
		r.expect(r.dev)
		r.must(k.Launch(r.dev, []int{2}, alloc[int64](r, 1)))
		r.expect(r.dev, "first.String():6: index 1 writes x[0]", here(-1))
	})
}

func TestAKernelThatCannotBeCheckedSaysSo(t *testing.T) {
	r := open(t, "cpu")
	k := &driver.Kernel{Name: "Odd", Inspect: func() (abi.Inspection, error) { return nil, errors.New("no code") }}
	for range 2 {
		call := (*launch.Call)(host.Begin(r.dev, k, 1, 1, 1, 1))
		r.must(call.RunElements(func(lo, hi int) {}))
	}
	r.must(r.dev.Sync(r.Context()))
	if strings.Count(r.printed(), "kernel Odd: no code") != 1 {
		t.Errorf("printed %q", r.printed())
	}
}
