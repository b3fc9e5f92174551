package lower

import (
	"fmt"
	"testing"

	"github.com/gokiln/kiln/ir"
)

// Each shape adds a few instructions to a kernel.
var shapes = map[string]func(b *ir.Builder, x, sum *ir.Memory, i int){
	"arithmetic": func(b *ir.Builder, x, sum *ir.Memory, i int) {
		v := b.Get(sum)
		b.Set(sum, b.MulAdd(v, v, b.Convert(ir.I64, b.Convert(ir.I32, b.Op(ir.OpShr, v, b.Int(ir.I64, int64(i%60)))))))
	},
	"checks": func(b *ir.Builder, x, sum *ir.Memory, i int) {
		b.Set(sum, b.Add(b.Get(sum), b.Load(x, at(b, x, b.Add(b.Index(0), b.Int(ir.I64, int64(i)))))))
	},
	"branches": func(b *ir.Builder, x, sum *ir.Memory, i int) {
		flag := b.Var(b.Bool(false))
		b.If(b.Lt(b.Get(sum), b.Int(ir.I64, int64(i))), func() { b.Set(sum, b.Load(x, at(b, x, b.Get(sum)))); b.Set(flag, b.Bool(true)) }, nil)
		b.If(b.Get(flag), func() { b.Store(x, b.Index(0), b.Get(sum)) }, nil)
	},
	"loops": func(b *ir.Builder, x, sum *ir.Memory, i int) {
		b.For(b.Int(ir.I64, 0), b.Get(sum), func(j *ir.Value) { b.Set(sum, b.Add(b.Get(sum), b.Load(x, at(b, x, j)))) })
	},
}

func BenchmarkKernel(bench *testing.B) {
	for name, add := range shapes {
		for _, n := range []int{20, 10_000, 100_000} {
			bench.Run(fmt.Sprint(name, "/", n), func(bench *testing.B) {
				b := ir.NewElementKernel(name, 1)
				x := b.Output("x", ir.I64)
				sum := b.Var(b.Load(x, b.Index(0)))
				for i := 0; b.Kernel.NumValues() < n; i++ {
					add(b, x, sum, i)
				}
				b.Store(x, b.Index(0), b.Get(sum))
				k := finish(bench, b)
				bench.Setenv("KILN_VERIFY", "0")
				for bench.Loop() {
					mustLower(bench, k)
				}
			})
		}
	}
}
