//go:build linux && (amd64 || arm64)

package metal_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	compiler "github.com/gokiln/kiln/internal/backend/metal"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/metal"
	"github.com/gokiln/kiln/internal/test/drivertest"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/metalsim"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm/text"
	builder "github.com/gokiln/kiln/metal"
	"github.com/gokiln/kiln/metallib"
)

var update = flag.Bool("update", false, "write move.metallib")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// needStandIn also checks that the test leaves no object behind.
func needStandIn(t *testing.T) {
	if err := metalsim.Available(); err != nil {
		judge.Missing(t, err.Error())
	}
	t.Cleanup(func() {
		if err := metalsim.Leak(); err != nil {
			t.Error(err)
		}
	})
}

func TestMoveLibraryIsUpToDate(t *testing.T) {
	b := must(builder.NewBuilder(builder.Options{MacOS: metallib.Version{Major: 12}}))
	must(0, b.AddModule(must(text.ParseStrict("move.ll", string(must(os.ReadFile("move.ll")))))))
	want := must(b.Library("")).Bytes
	if *update {
		must(0, os.WriteFile("move.metallib", want, 0o666))
	}
	if !bytes.Equal(must(os.ReadFile("move.metallib")), want) {
		t.Error("move.metallib is stale: run go generate")
	}
}

// stepIR is the kernel of package drivertest.
func stepIR(spills bool) *ir.Kernel {
	b := ir.NewElementKernel("step", 3)
	out := b.Output("out", ir.U32)
	if spills {
		const others = 88
		padding := &ir.Memory{Name: "padding", Space: ir.Argument, Elem: ir.U32, Stride: 4, Count: (drivertest.SpillSize - others) / 4}
		b.Kernel.Params = append(b.Kernel.Params, ir.Param{Name: padding.Name, Mem: padding})
	}
	k, rounds := b.Scalar("k", ir.U32), b.Scalar("rounds", ir.U32)
	b.Pos = &ir.Pos{File: "step.go", Line: 4}
	i := b.Add(b.Mul(b.Add(b.Mul(b.Index(2), b.Extent(1)), b.Index(1)), b.Extent(0)), b.Index(0))
	b.Check(b.Lt(i, b.Len(out)), "index out of range [{}] with length {}", i, b.Len(out))
	b.For(b.Int(ir.U32, 0), rounds, func(*ir.Value) {
		b.Store(out, i, b.Add(b.Add(b.Mul(b.Load(out, i), b.Int(ir.U32, 3)), k), b.Convert(ir.U32, i)))
	})
	return must(b.Finish())
}

func stepKernel(spills bool) *driver.Kernel {
	p := must(compiler.ForDevice(stepIR(spills), abi.Target{}))
	for i := range p.Sites {
		p.Sites[i].Tile = [3]int{} // the shared tests expect a fault to have no index
	}
	return &driver.Kernel{Name: "step", Compile: func(abi.Target) (*abi.Program, error) { return p, nil }}
}

var stepKernels = sync.OnceValues(func() (plain, spilled *driver.Kernel) { return stepKernel(false), stepKernel(true) })

func subject(system *metal.System) drivertest.Subject {
	s := drivertest.Subject{Open: func() (driver.Device, error) { return system.Open(0) }}
	s.Plain, s.Spilled = stepKernels()
	return s
}

func TestDevices(t *testing.T) {
	needStandIn(t)
	t.Run("AppleSilicon", func(t *testing.T) {
		t.Setenv("KILN_WATCHDOG", "1") // as on a Mac
		subject(metalsim.AppleSilicon.Driver()).Test(t)
	})
	t.Run("IntelMac", subject(metalsim.IntelMac.Driver()).Test)
}

func TestAllocations(t *testing.T) {
	needStandIn(t)
	subject(metalsim.AppleSilicon.Driver()).TestAllocations(t)
}

func TestModels(t *testing.T) {
	needStandIn(t)
	for model, want := range map[metalsim.Model]struct{ discrete, matrices, fences bool }{
		metalsim.AppleSilicon: {false, true, true},
		metalsim.IntelMac:     {true, false, false},
		metalsim.VirtualMac:   {false, false, true},
	} {
		system := model.Driver()
		infos := must(system.Devices())
		has := func(feature string) bool { return slices.Contains(infos[0].Features, feature) }
		if len(infos) != 1 || infos[0].Lanes != 32 || infos[0].Discrete != want.discrete ||
			has(abi.FeatureMetalMatrices) != want.matrices || has(abi.FeatureMemoryModel) != want.fences {
			t.Errorf("got %+v, want %+v", infos, want)
		}
		if err := subject(system).Exercise(t.Context()); err != nil {
			t.Error(err)
		}
		if _, err := system.Open(1); err == nil {
			t.Error("a second device opened")
		}
	}
}

func TestBorrowMakesNoCopy(t *testing.T) {
	needStandIn(t)
	d := must(metalsim.AppleSilicon.Driver().Open(0))
	defer d.Close()
	room := make([]byte, 4<<20)
	data := room[-uintptr(unsafe.Pointer(&room[0]))%4096+256:][:2<<20+1] // which neither starts nor ends on a page
	borrowed, q := must(d.Borrow(data)), must(d.NewQueue())
	data[len(data)-1] = 7
	got := make([]byte, 1)
	if err := q.Read(t.Context(), got, driver.Span{Memory: borrowed, Offset: int64(len(data) - 1), Size: 1}); err != nil || got[0] != 7 {
		t.Errorf("read %v, %v: the device does not see the program's memory", got, err)
	}
}

// A dispatch past a pipeline's limits would end the process.
func TestLimitsAreErrors(t *testing.T) {
	needStandIn(t)
	d := must(metalsim.IntelMac.Driver().Open(0))
	defer d.Close()
	for _, c := range []struct {
		sabotaged, says string
		body            func(b *ir.Builder, out *ir.Memory)
	}{
		{"registers", "leave room for 32", func(*ir.Builder, *ir.Memory) {}},
		{"width", "subgroups of 16", func(b *ir.Builder, out *ir.Memory) { b.Store(out, b.Local(0), b.Convert(ir.U64, b.Lane())) }},
		{"", "macOS 15", func(b *ir.Builder, out *ir.Memory) { b.Atomic(ir.OpAtomicAdd, out, b.Local(0), b.Int(ir.U64, 1)) }},
		{"", "33 buffers", func(b *ir.Builder, _ *ir.Memory) {
			for i := range 30 {
				b.Input(strings.Repeat("x", i+1), ir.U8)
			}
		}},
	} {
		b := ir.NewGroupKernel("k", 64, 1, 1)
		c.body(b, b.Output("out", ir.U64))
		k := must(b.Finish())
		stop := metalsim.Sabotage(func(call string) int { return map[string]int{c.sabotaged: 1}[call] })
		_, err := d.Load(&driver.Kernel{Name: "k", Compile: func(t abi.Target) (*abi.Program, error) { return compiler.ForDevice(k, t) }})
		stop()
		if !errors.Is(err, driver.ErrLacking) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want ErrUnsupported and %q", err, c.says)
		}
	}
}
