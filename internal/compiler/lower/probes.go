package lower

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// addProbes makes a fault of a loop that the driver has cut short.
//
// Such a driver gives a thread one budget of rounds for all its loops, and once that is spent, each
// loop ends after a single round. So a probe runs a loop of four rounds, and checks that it got them
// all. Two would not do, since the driver may move one round out of the loop.
// There is one wherever a thread ends, and one after each outermost loop, before its results are used.
func (l *lowering) addProbes(k *ir.Kernel) { l.probeBlock(k, k.Body, false) }

func (l *lowering) probeBlock(k *ir.Kernel, block *ir.Block, inLoop bool) {
	b := &ir.Builder{Kernel: k, Block: block}
	for _, v := range edit.Take(block) {
		b.Pos = v.Pos
		if v.Op == ir.OpReturn {
			l.probe(b)
		}
		for _, inner := range v.Blocks {
			l.probeBlock(k, inner, inLoop || v.Op == ir.OpLoop)
		}
		edit.Append(b, v)
		if v.Op == ir.OpLoop && !inLoop {
			l.probe(b)
		}
	}
}

func (l *lowering) probe(b *ir.Builder) {
	one := b.Int(ir.U32, 1)
	rounds := b.Add(b.And(b.Convert(ir.U32, l.Extent), one), b.Int(ir.U32, 4)) // or five, so that no compiler unrolls it
	made, trace := b.Var(b.Int(ir.U32, 0)), b.Var(one)
	b.Loop(func() {
		b.Set(made, b.Add(b.Get(made), one))
		b.Set(trace, b.Mul(b.Get(trace), b.Int(ir.U32, 3))) // a count would be taken to equal rounds
		b.If(b.Le(rounds, b.Get(made)), b.Break, nil)
	})
	b.Check(b.Le(b.Int(ir.U32, 3*3*3*3), b.Get(trace)), l.target.LoopLimit)
}
