package profile_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/runtime/profile"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
	pprof "github.com/google/pprof/profile"
)

const self = "github.com/gokiln/kiln/internal/runtime/profile_test."

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func open(t *testing.T, name string) *kiln.Device {
	d := must(kiln.OpenDevice(name))
	t.Cleanup(func() { d.Close() })
	return d
}

// onEachDevice gives test a device that is being profiled into dir.
func onEachDevice(t *testing.T, test func(t *testing.T, d *kiln.Device, dir string, stop func() error)) {
	for _, info := range kiln.Devices() {
		t.Run(info.Name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "new", "folder")
			d := open(t, info.Name)
			stop := must(d.StartProfile(dir))
			defer stop()
			test(t, d, dir, stop)
		})
	}
}

// A row is a sample as pprof's library reads it.
type row struct {
	stack  string // names without this package, innermost first, between spaces
	values map[string]int64
	labels map[string][]string
}

type rows []row

func read(dir, file string) (all rows) {
	p := must(pprof.ParseData(must(os.ReadFile(filepath.Join(dir, file)))))
	check(p.CheckValid())
	for _, s := range p.Sample {
		r := row{" ", map[string]int64{}, s.Label}
		for _, l := range s.Location {
			r.stack += strings.TrimPrefix(l.Line[0].Function.Name, self) + " "
		}
		for i, v := range s.Value {
			r.values[p.SampleType[i].Type] = v
		}
		all = append(all, r)
	}
	return all
}

// sum adds up a value over the rows that have the frames in their stacks, or a label with that text.
func (all rows) sum(value string, having ...string) (sum int64) {
	for _, r := range all {
		text := r.stack
		for _, label := range r.labels {
			text += label[0] + " "
		}
		if !slices.ContainsFunc(having, func(part string) bool { return !strings.Contains(text, " "+part+" ") }) {
			sum += r.values[value]
		}
	}
	return sum
}

func (all rows) expect(t *testing.T, want int64, value string, having ...string) {
	t.Helper()
	if got := all.sum(value, having...); got != want {
		t.Errorf("%s of %q: got %d, want %d, in\n%v", value, having, got, want, all)
	}
}

func slowly(q kiln.Queue, x *kiln.Buffer[uint32]) error  { return LaunchChurn(q, x.Len(), 50_000, x) }
func quickly(q kiln.Queue, x *kiln.Buffer[uint32]) error { return LaunchAdd(q, x.Len(), x, x) }

func TestTimeByKernelAndStack(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *kiln.Device, dir string, stop func() error) {
		began := time.Now()
		data := make([]uint32, 256)
		x, y, s := must(kiln.Upload(d, data)), must(kiln.Alloc[uint32](d, 256)), must(d.NewStream())
		check(errors.Join(slowly(d, x), quickly(d, x), quickly(d, x), quickly(s, y), s.Sync(t.Context())))
		check(errors.Join(x.Write(data), kiln.Copy(d, y, x), kiln.Clear(d, y.Slice(0, 8)), y.Slice(0, 2).Read(data[:2])))
		check(errors.Join(slowly(d, x), stop(), slowly(d, x), d.Close()))
		elapsed := time.Since(began)

		all := read(dir, profile.TimeFile)
		all.expect(t, 2, "calls", "Churn slowly", d.Info().Name)
		all.expect(t, 2, "calls", "Add quickly", "device")
		all.expect(t, 1, "calls", "Add quickly", "stream 1")
		for name, bytes := range map[string]int64{"[upload]": 1024, "[write]": 1024, "[copy]": 1024, "[clear]": 32, "[read]": 8} {
			all.expect(t, bytes, "transferred", name+" TestTimeByKernelAndStack.func1")
		}
		// Each round waits for the one before it, which no processor does in a tenth of a nanosecond.
		if spent := time.Duration(all.sum("time", "Churn")); spent < 10*time.Microsecond || spent > elapsed {
			t.Errorf("the slow kernel took %v of %v", spent, elapsed)
		}
	})
}

func TestGraphsShowTheirSteps(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *kiln.Device, dir string, stop func() error) {
		check(stop())
		x := must(kiln.Alloc[uint32](d, 1))
		earlier := must(kiln.Record(d, func(q kiln.Queue) error { return quickly(q, x) }))
		stop = must(d.StartProfile(dir))
		g := must(kiln.Record(d, func(q kiln.Queue) error {
			return errors.Join(kiln.Write(q, x, []uint32{1}), quickly(q, x), earlier.Launch(q))
		}))
		for range 5 {
			check(g.Launch(d))
		}
		if got := must(x.At(0)); got != 7 {
			t.Errorf("the graph gave %d", got)
		}
		check(stop())
		all := read(dir, profile.TimeFile)
		const test = "TestGraphsShowTheirSteps.func1"
		all.expect(t, 5, "calls", "Add quickly "+test+".2 [graph] "+test)
		all.expect(t, 5, "calls", "Add [graph] "+test)
		all.expect(t, 20, "transferred", "[write]")
		if len(g.Plan()) == 2 {
			all.expect(t, 10, "calls", "[fused Add x2] Add")
		} else if !slices.ContainsFunc(all, func(r row) bool { return strings.Contains(strings.Join(r.labels["unfused"], ""), "Go functions") }) {
			t.Errorf("no label says why nothing is fused: %v", all)
		}
	})
}

func TestCompiledAtRunTime(t *testing.T) {
	k := must(jit.Compile(must(ir.Parse("idle.kir", []byte("kiln ir 1\nkernel idle rank 1 {\n}\n")))[0]))
	onEachDevice(t, func(t *testing.T, d *kiln.Device, dir string, stop func() error) {
		check(errors.Join(k.Load(d), k.Launch(d, []int{4}), stop()))
		read(dir, profile.TimeFile).expect(t, 1, "calls", "idle TestCompiledAtRunTime.func1")
	})
}

func forget(d *kiln.Device) *kiln.Buffer[uint32]   { return must(kiln.Alloc[uint32](d, 1000)) }
func useOnce(d *kiln.Device) *kiln.Buffer[uint32]  { return must(kiln.Alloc[uint32](d, 100)) }
func keepBusy(d *kiln.Device) *kiln.Buffer[uint32] { return must(kiln.Alloc[uint32](d, 10)) }
func borrow(d *kiln.Device) *kiln.Buffer[uint32]   { return must(kiln.Scratch[uint32](d, 10)) }

func TestMemoryByStack(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *kiln.Device, dir string, _ func() error) {
		defer runtime.KeepAlive(forget(d))
		once, busy := useOnce(d), keepBusy(d)
		defer runtime.KeepAlive(once)
		check(quickly(d, once))
		for range 30 {
			scratch := borrow(d)
			check(errors.Join(LaunchAdd(d, 10, busy, scratch), quickly(d, busy), scratch.Close()))
		}
		time.Sleep(100 * time.Millisecond) // so that the three live about equally long
		check(errors.Join(d.Sync(t.Context()), busy.Close(), d.Close()))
		all := read(dir, profile.MemoryFile)
		all.expect(t, 4000, "space", "forget", "[cold]")
		all.expect(t, 4400, "space", "cold")
		all.expect(t, 4400, "open_space")
		all.expect(t, 1, "launches", "useOnce")
		all.expect(t, 60, "launches", "keepBusy")
		all.expect(t, 30, "launches", "borrow")
		all.expect(t, 30, "buffers", "borrow")
		if life := time.Duration(all.sum("lifetime", "forget")); life < 100*time.Millisecond {
			t.Errorf("the forgotten buffer lived for %v", life)
		}
	})
}

func TestFaultsArriveOnce(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *kiln.Device, dir string, stop func() error) {
		x := must(kiln.Upload(d, []uint32{7}))
		read := func() error { return x.Read([]uint32{0}) }
		for _, wait := range []func() error{read, func() error { return d.Sync(t.Context()) }, stop} {
			check(LaunchAdd(d, 2, x, x))
			if _, ok := wait().(*kiln.Fault); !ok {
				t.Error("no fault")
			}
			check(wait())
		}
	})
}

// A fuse is a context that is cancelled once it has been looked at so many times.
type fuse struct {
	context.Context
	cancel func()
	looks  atomic.Int32
}

func (f *fuse) Done() <-chan struct{} {
	if f.looks.Add(-1) < 0 {
		f.cancel()
	}
	return f.Context.Done()
}

func TestCancelledReadsLoseNoFault(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *kiln.Device, _ string, _ func() error) {
		x := must(kiln.Alloc[uint32](d, 1))
		for i := range int32(40) {
			ctx := new(fuse)
			ctx.Context, ctx.cancel = context.WithCancel(t.Context())
			ctx.looks.Store(i % 5)
			check(LaunchAdd(d, 2, x, x))
			err := kiln.Read(ctx, d, []uint32{0}, x)
			if err == context.Canceled {
				err = d.Sync(t.Context())
			}
			if _, ok := err.(*kiln.Fault); !ok {
				t.Fatalf("got %v, want the fault alone", err)
			}
		}
	})
}

func TestManyGoroutinesAndStreams(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *kiln.Device, dir string, stop func() error) {
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				x := must(kiln.Alloc[uint32](d, 1))
				for range 20 {
					s := must(d.NewStream())
					check(errors.Join(quickly(s, x), s.Close(), quickly(d, x), kiln.Read(context.Background(), d, []uint32{0}, x)))
				}
			})
		}
		all.Wait()
		check(stop())
		rows := read(dir, profile.TimeFile)
		rows.expect(t, 160, "calls", "Add")
		rows.expect(t, 0, "calls", "stream 5")
	})
}

func TestEnvironmentAddsUpDevicesThatAreNeverClosed(t *testing.T) {
	t.Chdir(t.TempDir())
	dir := must(filepath.Abs("out"))
	t.Setenv("KILN_PROFILE", "out")
	var opened []*kiln.Device
	for _, info := range kiln.Devices() {
		opened = append(opened, open(t, info.Name))
	}
	t.Chdir("..")
	for _, d := range opened {
		x := must(kiln.Alloc[uint32](d, 1))
		check(quickly(d, x))
		must(x.Download())
	}
	for deadline := time.Now().Add(time.Minute); read(dir, profile.TimeFile).sum("calls", "Add") < int64(len(opened)); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("launches are missing")
		}
	}
	if _, err := opened[0].StartProfile(dir); err == nil || !strings.Contains(err.Error(), "KILN_PROFILE") {
		t.Errorf("a second profile gave %v", err)
	}
}

func TestUnwritableFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	d, closed := open(t, "cpu"), open(t, "cpu")
	check(closed.Close())
	if _, err := closed.StartProfile(dir); !errors.Is(err, kiln.ErrClosed) {
		t.Errorf("a closed device gave %v", err)
	}
	stop := must(d.StartProfile(dir))
	check(errors.Join(os.RemoveAll(dir), os.WriteFile(dir, nil, 0o666), d.Sync(t.Context())))
	stopErr := stop()
	_, startErr := d.StartProfile(dir)
	t.Setenv("KILN_PROFILE", dir)
	_, openErr := kiln.OpenDevice("cpu")
	for _, err := range []error{stopErr, startErr, openErr} {
		if err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v, want an error that names the folder", err)
		}
	}
}

func TestLaunchesKeepNoMemory(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *kiln.Device, dir string, stop func() error) {
		const n = 1500
		heapAfterLaunches := func() int64 {
			for range n {
				x := borrow(d)
				check(errors.Join(quickly(d, x), x.Close()))
			}
			check(d.Sync(t.Context()))
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		// How far a queue runs ahead varies, so one round of the three may grow its tables.
		a, b, c, e := heapAfterLaunches(), heapAfterLaunches(), heapAfterLaunches(), heapAfterLaunches()
		if grown := min(b-a, c-b, e-c); grown >= 16*n {
			t.Errorf("the heap grew by %d bytes in %d launches", grown, n)
		}
		check(stop())
		read(dir, profile.TimeFile).expect(t, 4*n, "calls", "Add")
	})
}
