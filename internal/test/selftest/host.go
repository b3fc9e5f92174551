package selftest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

// hostChecks use what the recorded kernels do not. Their buffers are closed with the device.
func hostChecks(device kiln.DeviceInfo) []check {
	checks := []check{
		{"launches", launches}, {"transfers", transfers}, {"streams and graphs", streamsAndGraphs}, {"borrowing", borrowing}, {"profile", profile},
		{"tiles of float32", tiles[float32, float32](ir.F32, ir.F32)},
		{"tiles of float16", tiles[gpu.Float16, float32](ir.F16, ir.F32)},
		{"tiles of bfloat16", tiles[gpu.BFloat16, float32](ir.BF16, ir.F32)},
		{"tiles of int8", tiles[int8, int32](ir.I8, ir.I32)},
	}
	if device.Driver != "cpu" && !device.Software {
		checks = append(checks, check{"a launch of three seconds", longLaunch})
	}
	for i, c := range checks {
		checks[i].run = func(d *kiln.Device) (err error) {
			defer func() {
				if failure := recover(); failure != nil {
					err = failure.(stopped).error
				}
			}()
			return c.run(d)
		}
	}
	return checks
}

// A host check is stopped by its first error, which it panics with.
type stopped struct{ error }

func ok(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		panic(stopped{err})
	}
}

func must[T any](v T, err error) T {
	ok(err)
	return v
}

func holds[T comparable](b *kiln.Buffer[T], want []T) error {
	for i, got := range must(b.Download()) {
		if got != want[i] {
			return fmt.Errorf("element %d of %d is %v, and should be %v", i, len(want), got, want[i])
		}
	}
	return nil
}

func step(x uint32, i, rounds int) uint32 {
	for range rounds {
		x = (x^x>>7)*69069 + uint32(i)
	}
	return x
}

// launchStep replaces each x[i] with step(x[i], i, rounds).
func launchStep(q kiln.Queue, x *kiln.Buffer[uint32], rounds int) error {
	b := ir.NewElementKernel("step", 1)
	words, count, i := b.Output("x", ir.U32), b.Scalar("rounds", ir.I32), b.Index(0)
	state := b.Var(b.Load(words, i))
	b.For(b.Int(ir.I32, 0), count, func(*ir.Value) {
		mixed := b.Op(ir.OpXor, b.Get(state), b.Op(ir.OpShr, b.Get(state), b.Int(ir.U32, 7)))
		b.Set(state, b.MulAdd(mixed, b.Int(ir.U32, 69069), b.Convert(ir.U32, i)))
	})
	b.Store(words, i, b.Get(state))
	return must(jit.Compile(must(b.Finish()))).Launch(q, []int{x.Len()}, x, rounds)
}

func stepped(from []uint32, rounds int) []uint32 {
	want := make([]uint32, len(from))
	for i, x := range from {
		want[i] = step(x, i, rounds)
	}
	return want
}

// launches has more, each reading the last one's output, than a queue lets run ahead.
func launches(d *kiln.Device) error {
	const count = 1000
	x := must(kiln.Alloc[uint32](d, 300))
	for range count {
		ok(launchStep(d, x, 1))
	}
	return holds(x, stepped(make([]uint32, x.Len()), count))
}

func transfers(d *kiln.Device) error {
	random, want := rand.New(rand.NewPCG(1, 2)), make([]byte, 3<<20)
	x := must(kiln.Upload(d, want))
	for round := range 150 {
		size := random.IntN(len(want) >> random.IntN(20))
		to, from := random.IntN(len(want)-size), random.IntN(len(want)-size)
		dst := x.Slice(to, to+size)
		switch round % 3 {
		case 0:
			for i := range size {
				want[to+i] = byte(i*round + i>>8)
			}
			ok(dst.Write(want[to : to+size]))
		case 1:
			copy(want[to:], want[from:from+size])
			ok(kiln.Copy(d, dst, x.Slice(from, from+size)))
		default:
			clear(want[to : to+size/4])
			ok(kiln.Clear(d, dst.Slice(0, size/4)))
		}
	}
	return holds(x, want)
}

func streamsAndGraphs(d *kiln.Device) error {
	const turns, rounds = 30, 50
	x, y := must(kiln.Alloc[uint32](d, 1000)), must(kiln.Alloc[uint32](d, 1000))
	g := must(kiln.Record(d, func(q kiln.Queue) error {
		return errors.Join(kiln.Copy(q, y, x), launchStep(q, y, rounds), kiln.Copy(q, x, y))
	}))
	streams := []*kiln.Stream{must(d.NewStream()), must(d.NewStream())}
	for turn := range turns {
		s := streams[turn%2]
		ok(s.After(d), g.Launch(s), launchStep(s, x, rounds), d.After(s))
	}
	return holds(x, stepped(make([]uint32, x.Len()), 2*turns*rounds))
}

func borrowing(d *kiln.Device) error {
	data := stepped(make([]uint32, 1<<20+3), 1)
	borrowed, copied := must(kiln.Borrow(d, data)), must(kiln.Alloc[uint32](d, len(data)))
	ok(kiln.Copy(d, copied, borrowed), borrowed.Close())
	return holds(copied, data)
}

func profile(d *kiln.Device) error {
	dir := must(os.MkdirTemp("", "kiln-selftest"))
	defer os.RemoveAll(dir)
	x, stop := must(kiln.Alloc[uint32](d, 1000)), must(d.StartProfile(dir))
	ok(launchStep(d, x, 100), stop())
	must(os.Stat(filepath.Join(dir, "time.pprof")))
	return holds(x, stepped(make([]uint32, x.Len()), 100))
}

// longLaunch outlasts a display's watchdog, unless Kiln splits it.
func longLaunch(d *kiln.Device) error {
	x := must(kiln.Alloc[uint32](d, 1<<24))
	defer x.Close()
	timed := func(rounds int) time.Duration {
		start := time.Now()
		ok(kiln.Clear(d, x), launchStep(d, x, rounds), d.Sync(context.Background()))
		return time.Since(start)
	}
	rounds, took := 1, timed(1)
	for took < 200*time.Millisecond && rounds < 1<<24 {
		rounds *= 4
		took = timed(rounds)
	}
	rounds = max(int(float64(rounds)*3/took.Seconds()), 1)
	timed(rounds)
	for _, i := range []int{0, x.Len() / 3, x.Len() - 1} {
		ok(holds(x.Slice(i, i+1), []uint32{step(0, i, rounds)}))
	}
	return nil
}

// tiles multiplies matrices of small whole numbers, so that every order of summing gives the same.
func tiles[T, Sum gpu.TileElement](element, sum ir.Type) func(*kiln.Device) error {
	const side = 32
	return func(d *kiln.Device) error {
		b := ir.NewGroupKernel("product", 64, 1, 1)
		n := func(x int64) *ir.Value { return b.Int(ir.I64, x) }
		whole := []*ir.Value{n(0), n(side), n(side), n(side), n(1)}
		left, right, product := b.Tile(element, side, side), b.Tile(element, side, side), b.Tile(sum, side, side)
		b.MoveTile(ir.OpTileLoad, left, b.Input("left", element), whole...)
		b.MoveTile(ir.OpTileLoad, right, b.Input("right", element), whole...)
		b.Op(ir.OpTileClear, product)
		b.Op(ir.OpTileMulAdd, product, left, right)
		b.MoveTile(ir.OpTileStore, product, b.Output("out", sum), whole...)

		random, factors, want := rand.New(rand.NewPCG(3, 4)), make([]T, 2*side*side), make([]Sum, side*side)
		for i := range factors {
			factors[i] = gpu.Convert[T](random.IntN(15) - 7)
		}
		for i := range want {
			total := 0
			for k := range side {
				total += gpu.Convert[int](factors[i/side*side+k]) * gpu.Convert[int](factors[(side+k)*side+i%side])
			}
			want[i] = gpu.Convert[Sum](total)
		}
		in, out := must(kiln.Upload(d, factors)), must(kiln.Upload(d, slices.Repeat([]Sum{gpu.Convert[Sum](999)}, len(want))))
		ok(must(jit.Compile(must(b.Finish()))).Launch(d, []int{1}, in.Slice(0, len(want)), in.Slice(len(want), in.Len()), out))
		return holds(out, want)
	}
}
