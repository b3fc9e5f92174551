package jit_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/test/models"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

// chain returns a kernel of n instructions, of which none can be dropped or merged.
func chain(n int) *ir.Kernel {
	b := ir.NewElementKernel("chain", 1)
	in, out, i := b.Input("in", ir.F32), b.Output("out", ir.F32), b.Index(0)
	x, y := b.Load(in, i), b.Load(out, i)
	for step := range n - 4 {
		x, y = b.Op([]ir.Op{ir.OpAdd, ir.OpMul, ir.OpSub}[step%3], x, y), x
	}
	b.Store(out, i, x)
	return must(b.Finish())
}

// branches returns a kernel of about n instructions, with variables, conditionals, loops and checks.
func branches(n int) *ir.Kernel {
	b := ir.NewElementKernel("branches", 1)
	in, out, i := b.Input("in", ir.F32), b.Output("out", ir.F32), b.Index(0)
	sum := b.Var(b.Load(out, i))
	for step := range int64((n + 24) / 25) {
		b.For(b.Int(ir.I64, step), i, func(j *ir.Value) {
			b.Check(b.Lt(j, b.Len(in)), "too far")
			x := b.Load(in, j)
			b.If(b.Lt(x, b.Get(sum)), func() { b.Set(sum, b.MulAdd(x, x, b.Get(sum))) }, nil)
		})
	}
	b.Store(out, i, b.Get(sum))
	return must(b.Finish())
}

// BenchmarkCompile goes from the builder to every variant of a target's code.
// Its time for each instruction should not grow with the kernel.
func BenchmarkCompile(b *testing.B) {
	for _, name := range models.Targets {
		for _, build := range []func(int) *ir.Kernel{chain, branches} {
			for _, n := range []int{20, 1000, 10_000, 100_000} {
				b.Run(fmt.Sprintf("%s/%s/%d", name, build(20).Name, n), func(b *testing.B) {
					for b.Loop() {
						must(models.Programs(build(n), name))
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/instruction")
				})
			}
		}
	}
}

func BenchmarkCacheHit(b *testing.B) {
	for b.Loop() {
		must(jit.Compile(chain(20)))
	}
}

func BenchmarkInterpreter(b *testing.B) {
	const n, instructions = 1 << 16, 20
	d := must(kiln.OpenDevice("cpu"))
	defer d.Close()
	k, data := must(jit.Compile(chain(instructions))), must(kiln.Alloc[float32](d, n))
	for b.Loop() {
		if err := k.Launch(d, []int{n}, data, data); err != nil {
			b.Fatal(err)
		}
		if err := d.Sync(context.Background()); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*n*instructions), "ns/instruction")
}
