package jit_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
	"github.com/gokiln/kiln/kilntest"
)

// A driver that cuts loops short must give an error that names it, however the rounds are spread over loops.
func TestLongLoops(t *testing.T) {
	b := ir.NewElementKernel("rounds", 1)
	outer, inner, out := b.Scalar("outer", ir.I32), b.Scalar("inner", ir.I32), b.Output("out", ir.U32)
	state := b.Var(b.Int(ir.U32, 1))
	b.For(b.Int(ir.I32, 0), outer, func(*ir.Value) {
		b.For(b.Int(ir.I32, 0), inner, func(*ir.Value) { b.Set(state, b.MulAdd(b.Get(state), b.Int(ir.U32, 69069), b.Int(ir.U32, 1))) })
	})
	b.Store(out, b.Index(0), b.Get(state))
	k := must(jit.Compile(must(b.Finish())))
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		for _, rounds := range [][2]int{{10, 1000}, {1, 1_000_000}, {100_000, 1}, {1000, 1000}, {3, 3}} {
			want := uint32(1)
			for range rounds[0] * rounds[1] {
				want = want*69069 + 1
			}
			out := must(kiln.Alloc[uint32](d, 3))
			err := errors.Join(k.Launch(d, []int{3}, rounds[0], rounds[1], out), d.Sync(context.Background()))
			if err != nil && rounds[0]*rounds[1] > 65535 && slices.Contains(d.Info().Features, abi.QuirkLoopLimit) {
				if !strings.Contains(err.Error(), "lavapipe") {
					t.Errorf("%v rounds: %v does not name the driver", rounds, err)
				}
			} else if got := must(out.Download()); err != nil || got[2] != want {
				t.Errorf("%v rounds gave %v and %v, want %d", rounds, got, err, want)
			}
		}
	})
}

func TestAtomicAddKeepsDenormals(t *testing.T) {
	b := ir.NewElementKernel("add", 1)
	sums, xs, olds := b.Output("sums", ir.F32), b.Input("xs", ir.F32), b.Output("olds", ir.F32)
	b.Store(olds, b.Index(0), b.Atomic(ir.OpAtomicAdd, sums, b.Index(0), b.Load(xs, b.Index(0))))
	k := must(jit.Compile(must(b.Finish())))

	const least = math.SmallestNonzeroFloat32
	edges := []float32{0, least, 0x1p-126 - least, 0x1p-126, 0x1.8p-126, 0x1p-103, 0x1p-102, 0x1.000002p-102, 0x1p-101, 0x1.000002p-101, 1}
	for _, x := range edges {
		edges = append(edges, -x)
	}
	var before, added, after []float32
	for _, x := range edges {
		for _, y := range edges {
			before, added, after = append(before, x), append(added, y), append(after, x+y)
		}
	}
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		sums, olds := must(kiln.Upload(d, before)), must(kiln.Upload(d, added))
		if err := k.Launch(d, []int{len(before)}, sums, must(kiln.Upload(d, added)), olds); err != nil {
			t.Fatal(err)
		}
		gotSums, gotOlds := must(sums.Download()), must(olds.Download())
		for i := range before {
			if math.Float32bits(gotSums[i]) != math.Float32bits(after[i]) || math.Float32bits(gotOlds[i]) != math.Float32bits(before[i]) {
				t.Fatalf("adding %g to %g gave %g, and said that it had been %g", added[i], before[i], gotSums[i], gotOlds[i])
			}
		}
	})
}

// The kernel has no float16, with which NVIDIA's Vulkan would keep denormals anyway.
func TestPlainKernelKeepsDenormals(t *testing.T) {
	b := ir.NewElementKernel("double", 1)
	xs := b.Output("xs", ir.F32)
	x := b.Load(xs, b.Index(0))
	b.Store(xs, b.Index(0), b.Add(x, x))
	k := must(jit.Compile(must(b.Finish())))
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		if d.Info().Software {
			t.Skip("lavapipe cannot keep denormals")
		}
		xs := must(kiln.Upload(d, []float32{0x1p-140}))
		if err := k.Launch(d, []int{1}, xs); err != nil {
			t.Fatal(err)
		}
		if got := must(xs.Download())[0]; got != 0x1p-139 {
			t.Errorf("twice 2^-140 is %g", got)
		}
	})
}

// Each level holds an atomic operation, so that no compiler can flatten it.
func TestDeepNestingIsRightOrRefused(t *testing.T) {
	for _, depth := range []int{70, 76, 79, 82, 120} {
		b := ir.NewElementKernel("deep", 1)
		reached, i := b.Output("reached", ir.I32), b.Index(0)
		var nest func(level int)
		nest = func(level int) {
			if level < depth {
				b.If(b.Lt(b.Int(ir.I64, int64(level)), i), func() {
					b.Atomic(ir.OpAtomicAdd, reached, i, b.Int(ir.I32, 1))
					nest(level + 1)
				}, nil)
			}
		}
		nest(0)
		k := must(jit.Compile(must(b.Finish())))
		want := make([]int32, 128)
		for i := range want {
			want[i] = int32(min(i, depth))
		}
		kilntest.Run(t, func(t *testing.T, d *kiln.Device) {
			got := kilntest.Upload(t, d, make([]int32, len(want)))
			err := k.Launch(d, []int{len(want)}, got)
			if depth > 70 && errors.Is(err, kiln.ErrUnsupported) && slices.Contains(d.Info().Features, abi.QuirkShallowNesting) {
				return
			}
			kilntest.Must(t, err)
			kilntest.Equal(t, kilntest.Download(t, got), want)
		})
	}
}
