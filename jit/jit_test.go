package jit_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/models"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// devices stay open, so that each compiles a kernel once for all the tests.
var devices = map[string]*kiln.Device{}

func onDevices(t *testing.T, test func(*testing.T, *kiln.Device)) {
	for _, info := range kiln.Devices() {
		if devices[info.Name] == nil {
			devices[info.Name] = must(kiln.OpenDevice(info.Name))
		}
		t.Run(info.Name, func(t *testing.T) { test(t, devices[info.Name]) })
	}
}

func compile(text string) *jit.Kernel {
	return must(jit.Compile(must(ir.Parse("k.kir", []byte("kiln ir 1\n"+text)))[0]))
}

func expect[T comparable](t *testing.T, err error, b *kiln.Buffer[T], want ...T) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := b.Download(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

func Example() {
	b := ir.NewElementKernel("saxpy", 1)
	a, x, y := b.Scalar("a", ir.F32), b.Input("x", ir.F32), b.Output("y", ir.F32)
	i := b.Index(0)
	b.Store(y, i, b.MulAdd(a, b.Load(x, i), b.Load(y, i)))
	saxpy := must(jit.Compile(must(b.Finish())))

	dev := must(kiln.Open())
	defer dev.Close()
	xs, ys := must(kiln.Upload(dev, []float32{1, 2, 3})), must(kiln.Upload(dev, []float32{10, 20, 30}))
	fmt.Println(saxpy.Launch(dev, []int{3}, 2, xs, ys))
	fmt.Println(ys.Download())
	// Output:
	// <nil>
	// [12 24 36] <nil>
}

const everyParameter = `kernel k rank 1 {
	scalar %flag: bool
	scalar %half: f16
	scalar %byte: i8
	argument @record: u32[2]
	scalar %wide: f64
	buffer @pairs: f32x2 readonly
	buffer @unused: u8
	buffer @out: f64
	%1: f64 = convert %flag
	%2: f64 = convert %half
	%3: f64 = convert %byte
	%field: u32 = load @record[i32(1)]
	%4: f64 = convert %field
	%pair: f32x2 = load @pairs[i32(1)]
	%lane: f32 = extract %pair, 1
	%5: f64 = convert %lane
	%length: i64 = len @unused
	%6: f64 = convert %length
	%all: f64x7 = vector %1, %2, %3, %4, %wide, %5, %6
	store @out[i32(0)], %all
}`

func TestArguments(t *testing.T) {
	type record struct {
		A uint8
		B uint32
	}
	k := compile(everyParameter)
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		out, pairs := must(kiln.Alloc[float64](d, 7)), must(kiln.Upload(d, [][2]float32{{1, 2}, {3, 4}, {5, 6}}))
		good := []any{true, gpu.NewFloat16(1.5), int8(-3), record{1, 7}, 0.1, pairs.Slice(1, 3), nil, out}
		expect(t, k.Launch(d, []int{1}, good...), out, 1, 1.5, -3, 7, 0.1, 6, 0)
		err := k.Launch(d, []int{1}, false, 2.5, -128, []byte{7: 1}, 9, pairs, must(kiln.Alloc[byte](d, 5)), out)
		expect(t, err, out, 0, 2.5, -128, 1<<24, 9, 4, 5)

		closed := must(kiln.Alloc[float64](d, 7))
		closed.Close()
		for _, c := range []struct {
			param int
			arg   any
			want  string
		}{
			{0, 1, "argument flag: got int, want bool"},
			{0, nil, "got <nil>, want bool"},
			{1, 1e6, "1e+06 does not fit f16"},
			{1, gpu.NewBFloat16(1), "got gpu.BFloat16, want f16"},
			{2, 128, "128 does not fit i8"},
			{2, 1.0, "got float64, want i8"},
			{3, uint32(1), "got uint32 of 4 bytes, want 8"},
			{3, &record{}, "holds no pointers"},
			{5, must(kiln.Alloc[float32](d, 4)), "have 4 bytes, want 8"},
			{5, must(kiln.View[[8]byte](must(kiln.Alloc[byte](d, 17)).Slice(1, 17))), "does not start at a multiple"},
			{7, must(kiln.Alloc[int64](d, 7)), "got a buffer of i64, want f64"},
			{7, []float64{}, "got []float64, want a *kiln.Buffer of f64"},
			{7, must(kiln.Borrow(d, make([]float64, 7))), "read-only"},
			{7, closed, "closed"},
		} {
			args := slices.Clone(good)
			args[c.param] = c.arg
			wantError(t, k.Launch(d, []int{1}, args...), c.want)
		}
		wantError(t, k.Launch(d, []int{1}), "has 8 parameters, but the launch gives 0")
		wantError(t, k.Launch(d, []int{1, 1}, good...), "has rank 1, but the extent is [1 1]")
		wantError(t, k.Launch(d, []int{-1}, good...), "negative extent")
		wantError(t, k.Launch(nil, []int{1}, good...), "nil")
	})
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestGridsAndGraphs(t *testing.T) {
	const body = ` {
		buffer @total: u32
		shared @count: u32[1]
		%0: u32 = atomic.add @count[i32(0)], u32(1)
		barrier
		%n: u32 = load @count[i32(0)]
		%1: u32 = atomic.add @total[i32(0)], %n
	}`
	own, none := compile("kernel k group 2 grid 3 5"+body), compile("kernel k group 2"+body)
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		total := must(kiln.Alloc[uint32](d, 1))
		expect(t, own.Launch(d, nil, total), total, 4*15)
		expect(t, own.Launch(d, []int{0}, total), total, 4*15)
		expect(t, own.Launch(d, []int{1, 70_000}, total), total, 4*70_015) // more than one dispatch
		graph := must(kiln.Record(d, func(q kiln.Queue) error { return none.Launch(q, []int{5}, total) }))
		expect(t, errors.Join(graph.Launch(d), graph.Launch(d)), total, 4*70_025)
		wantError(t, none.Launch(d, nil, total), "carries no grid")
		wantError(t, none.Launch(d, []int{1, 1, 1, 1}, total), "more than three axes")
	})
}

func TestLimitsAreNamed(t *testing.T) {
	wide := compile("kernel k group 256 256 {\n}")
	greedy := compile("kernel k group 64 {\nbuffer @b: u32\nshared @s: u32[1000000]\n%i: u32 = load @b[i32(0)]\n" +
		"%old: u32 = atomic.add @s[%i], %i\nstore @b[%i], %old\n}")
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		limits := map[*jit.Kernel]int{wide: d.Info().MaxGroupThreads}
		if limit := d.Info().MaxSharedBytes; limit < 4e6 {
			limits[greedy] = limit
		}
		for k, limit := range limits {
			if err := k.Load(d); !errors.Is(err, kiln.ErrUnsupported) || !strings.Contains(err.Error(), fmt.Sprint(limit)) {
				t.Errorf("got %v, want ErrUnsupported with the limit %d", err, limit)
			}
		}
		wantError(t, wide.Launch(d, []int{1}), "limit")
	})
}

func TestFaultNamesTheLine(t *testing.T) {
	const text = "kernel k rank 1 {\n%i: i64 = index 0\n%ok: bool = ne %i, i64(77)\ncheck %ok, \"no {}\", %i\n}"
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		for blank := range 2 {
			if err := compile(strings.Repeat("\n", blank)+text).Launch(d, []int{100}); err != nil {
				t.Fatal(err)
			}
			fault, ok := errors.AsType[*kiln.Fault](d.Sync(context.Background()))
			if !ok || fault.Line != 5+blank || fault.File != "k.kir" || fault.Message != "no 77" {
				t.Errorf("got %v", fault)
			}
		}
	})
}

func TestCacheIsKeyedByContent(t *testing.T) {
	build := func(table []byte) *jit.Kernel {
		b := ir.NewElementKernel("k", 1)
		b.Store(b.Output("out", ir.U8), b.Index(0), b.Load(b.Table("t", ir.U8, table), b.Index(0)))
		k := must(jit.Compile(must(b.Finish())))
		clear(table)
		b.Kernel.Body.Values = nil
		return k
	}
	k := build([]byte{1, 2})
	if k != build([]byte{1, 2}) || k == build([]byte{1, 3}) {
		t.Error("equal kernels must be one, and others not")
	}
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		out := must(kiln.Alloc[byte](d, 2))
		expect(t, errors.Join(k.Load(d), k.Launch(d, []int{2}, out)), out, 1, 2)
	})
}

func TestCompileRefuses(t *testing.T) {
	_, err := jit.Compile(nil)
	wantError(t, err, "nil")
	b := ir.NewGroupKernel("k", 64, 1, 1)
	b.If(b.Convert(ir.Bool, b.Local(0)), b.Barrier, nil)
	_, err = jit.Compile(must(b.Finish()))
	wantError(t, err, "barrier")
}

func TestEmptyArrays(t *testing.T) {
	k := compile(`kernel k group 2 {
		buffer @out: u32
		argument @a: u32[0]
		constant @c: u32[0]
		shared @s: u32[0]
		private @p: u32[0]
		%i: u32 = load @out[i32(0)]
		%never: bool = eq %i, u32(9)
		if %never {
			%1: u32 = load @a[%i]
			%2: u32 = load @c[%1]
			store @s[%2], %1
			store @p[%1], %2
			%3: u32 = load @s[%i]
			%4: u32 = load @p[%3]
			store @out[%i], %4
		}
		store @out[i32(1)], u32(5)
	}`)
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		out := must(kiln.Alloc[uint32](d, 2))
		expect(t, k.Launch(d, []int{1}, out, struct{}{}), out, 0, 5)
	})
}

// A kernel too large for a guard at its start still gets guards for its loops, whose bounds may be the index.
func TestLargeKernelWithLoopUpToTheIndex(t *testing.T) {
	const steps = 25_000
	b := ir.NewElementKernel("large", 1)
	in, out, i := b.Input("in", ir.I64), b.Output("out", ir.I64), b.Index(0)
	sum := b.Var(b.Int(ir.I64, 0))
	b.For(b.Int(ir.I64, 0), i, func(j *ir.Value) {
		b.Check(b.Lt(j, b.Len(in)), "too far")
		b.Set(sum, b.Add(b.Get(sum), b.Load(in, j)))
	})
	x, y := b.Get(sum), i
	for step := range steps {
		x, y = b.Op([]ir.Op{ir.OpAdd, ir.OpXor}[step%2], x, y), x
	}
	b.Store(out, i, x)
	k := must(b.Finish())
	for _, name := range models.Targets {
		if programs, err := models.Programs(k, name); err != nil || len(programs) == 0 {
			t.Errorf("%s: %d programs, and the error %v", name, len(programs), err)
		}
	}
}
