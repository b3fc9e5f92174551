package jit_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
	"github.com/gokiln/kiln/kilntest"
)

// A driver may nest the code after each early exit, and lavapipe ignores conditions past a depth of 80.
// Here index i leaves by exit i, and counts the exits that it passes.
func TestManyEarlyExits(t *testing.T) {
	const exits = 90
	inLoop := func(b *ir.Builder, rounds *ir.Value, body func()) {
		b.For(b.Int(ir.I32, 0), rounds, func(*ir.Value) { body() })
	}
	nested := func(b *ir.Builder, depth int, body func()) {
		for level := range depth {
			inner := body
			body = func() { b.If(b.Ne(b.Index(0), b.Int(ir.I64, int64(1000+level))), inner, nil) }
		}
		body()
	}
	for name, shape := range map[string]func(b *ir.Builder, once *ir.Value, step func(n int, leave func())){
		"returns": func(b *ir.Builder, _ *ir.Value, step func(int, func())) {
			for n := range exits {
				step(n, b.Return)
			}
		},
		"returns after a loop": func(b *ir.Builder, once *ir.Value, step func(int, func())) {
			passed := b.Kernel.Params[1].Mem
			inLoop(b, once, func() { b.Atomic(ir.OpAtomicAdd, passed, b.Index(0), b.Int(ir.I32, 0)) })
			for n := range exits {
				step(n, b.Return)
			}
		},
		"returns from conditionals": func(b *ir.Builder, _ *ir.Value, step func(int, func())) {
			for n := range exits {
				nested(b, 2, func() { step(n, b.Return) })
			}
		},
		"returns from loops": func(b *ir.Builder, once *ir.Value, step func(int, func())) {
			for n := range exits {
				inLoop(b, once, func() { step(n, b.Return) })
			}
		},
		"returns before deep code": func(b *ir.Builder, _ *ir.Value, step func(int, func())) {
			for n := range 20 {
				step(n, b.Return)
			}
			nested(b, 64, func() {
				for n := 20; n < exits; n++ {
					step(n, b.Return)
				}
			})
		},
		"breaks from loops that run once": func(b *ir.Builder, once *ir.Value, step func(int, func())) {
			var level func(first int)
			level = func(first int) {
				b.Loop(func() {
					for n := first; n < first+15; n++ {
						step(n, b.Break)
					}
					if first+15 < exits {
						level(first + 15)
					}
					b.Break()
				})
			}
			level(0)
		},
		"continues": func(b *ir.Builder, once *ir.Value, step func(int, func())) {
			round := b.Var(b.Int(ir.I32, 0))
			b.Loop(func() {
				b.If(b.Eq(b.Get(round), once), b.Break, nil)
				b.Set(round, b.Add(b.Get(round), b.Int(ir.I32, 1)))
				for n := range exits {
					step(n, b.Continue)
				}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := ir.NewElementKernel("exits", 1)
			once, passed := b.Scalar("once", ir.I32), b.Output("passed", ir.I32)
			b.Check(b.Lt(b.Index(0), b.Len(passed)), "too short")
			shape(b, once, func(n int, leave func()) {
				b.If(b.Eq(b.Index(0), b.Int(ir.I64, int64(n))), leave, nil)
				b.Atomic(ir.OpAtomicAdd, passed, b.Index(0), b.Int(ir.I32, 1))
			})
			k := must(jit.Compile(must(b.Finish())))
			want := make([]int32, 128)
			for i := range want {
				want[i] = int32(min(i, exits))
			}
			kilntest.Run(t, func(t *testing.T, d *kiln.Device) {
				got := kilntest.Upload(t, d, make([]int32, len(want)))
				err := k.Launch(d, []int{len(want)}, int32(1), got)
				if errors.Is(err, kiln.ErrUnsupported) && slices.Contains(d.Info().Features, abi.QuirkLoopLimit) {
					t.Skip(err)
				} else if err != nil {
					t.Fatal(err)
				}
				kilntest.Equal(t, kilntest.Download(t, got), want)
			})
		})
	}
}
