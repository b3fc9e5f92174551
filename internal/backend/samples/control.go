package samples

import "github.com/gokiln/kiln/ir"

func control() []Sample { return []Sample{loops(), deadEnds(), faulting()} }

// loops has values that change places on the back edge, several ways round, and bounds of zero.
func loops() Sample {
	b := elementKernel("loops", 40)
	x, y := b.Var(b.thread), b.Var(b.Int(ir.I64, -1))
	p, q := b.Var(b.Bool(true)), b.Var(b.Bool(false))
	pair := b.Var(b.Vector(b.u32(1), b.u32(2)))
	swap := func(u, v *ir.Memory) {
		first, second := b.Get(u), b.Get(v)
		b.Set(u, second)
		b.Set(v, first)
	}
	const far = 1 << 40
	b.For(b.Int(ir.I64, far), b.Add(b.thread, b.Int(ir.I64, far-2)), func(i *ir.Value) {
		swap(x, y)
		b.If(b.Eq(b.And(i, b.Int(ir.I64, 3)), b.Int(ir.I64, 1)), b.Continue, nil)
		swap(p, q)
		b.Set(pair, b.Vector(b.Extract(b.Get(pair), 1), b.Extract(b.Get(pair), 0)))
		b.For(b.u32(0), b.Convert(ir.U32, i), func(j *ir.Value) {
			b.If(b.Gt(j, b.u32(5)), b.Break, func() { b.Set(y, b.Add(b.Get(y), b.Convert(ir.I64, j))) })
		})
		b.If(b.Eq(i, b.Int(ir.I64, far+30)), b.Break, nil)
	})
	for _, variable := range []*ir.Memory{x, y, p, q, pair} {
		b.put(b.Get(variable))
	}
	return b.done()
}

// deadEnds has a loop that never goes round, one that is left only by returning, and a conditional that nothing passes.
func deadEnds() Sample {
	b := groupKernel("dead_ends", 5, 1, 1)
	n := b.Var(b.thread)
	b.Loop(func() {
		b.Set(n, b.Add(b.Get(n), b.u32(1)))
		b.If(b.Lt(b.thread, b.u32(3)), b.Break, func() { b.put(b.Get(n)); b.Break() })
	})
	b.Loop(func() {
		b.Set(n, b.Mul(b.Get(n), b.u32(3)))
		b.If(b.Lt(b.Get(n), b.u32(100)), b.Continue, func() { b.put(b.Get(n)); b.Return() })
	})
	return b.done()
}

// faulting fails a check in one thread.
func faulting() Sample {
	b := elementKernel("faulting", 100)
	m := b.buffer("short", ir.I32, b.noise(4*99))
	b.Pos = &ir.Pos{File: "example.com/p/faulting.go", Line: 12}
	b.Check(b.Lt(b.thread, b.Len(m)), "index out of range [{}] with length {}", b.thread, b.Len(m))
	b.put(b.Load(m, b.thread))
	return b.done()
}
