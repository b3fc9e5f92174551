package samples

import (
	"fmt"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

func control() []Sample {
	all := []Sample{loops(), deadEnds(), faulting()}
	for _, space := range []ir.Space{ir.Buffer, ir.Argument, ir.Constant, ir.Shared, ir.Private} {
		all = append(all, wildIndex(space, 1), wildIndex(space, 16))
	}
	return all
}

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

// wildIndex guards accesses with an index that all threads share, and that is far out of range.
// A driver that runs a branch which no thread takes would reach for it.
func wildIndex(space ir.Space, threads int) Sample {
	const n = 64
	b := groupKernel(fmt.Sprintf("wild_%s_%d", space, threads), threads, 1, 1)
	var m *ir.Memory
	switch space {
	case ir.Buffer:
		m = b.buffer("m", ir.U64, b.noise(8*n))
	case ir.Argument:
		m = b.argument(8*n, ir.U64)
	case ir.Constant:
		m = b.Table("m", ir.U64, b.noise(8*n))
	case ir.Shared:
		m = b.Shared("m", ir.U64, n)
	default:
		m = b.Private("m", ir.U64, n)
		b.For(b.u32(0), b.u32(n), func(i *ir.Value) { b.Store(m, i, b.Convert(ir.U64, i)) })
	}
	b.args = append(b.args, interp.Arg{Bits: 1<<40 + 1<<27})
	i, sum := b.Scalar("i", ir.I64), b.Var(b.Int(ir.U64, 0))
	add := func(i *ir.Value) { b.Set(sum, b.Add(b.Get(sum), b.Load(m, i))) }
	b.If(b.Lt(i, b.Len(m)), func() { add(i) }, nil)
	b.For(i, b.Len(m), add)
	if space != ir.Argument && space != ir.Constant {
		b.If(b.Le(i, b.Int(ir.I64, 1)), func() { b.Store(m, i, b.Get(sum)) }, nil)
		add(b.Group(0))
	}
	b.put(b.Get(sum))
	return b.done()
}
