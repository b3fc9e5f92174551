package lower

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// pollEvery is how many iterations a loop makes between looks at the gate. It is a power of two.
const pollEvery = 64

// addPolls ends loops that may wait, through an atomic operation, for a thread that has faulted.
func (l *lowering) addPolls(k *ir.Kernel) {
	var contents edit.Contents
	if all := contents.Of(k.Body.Values...); !all.Has(edit.Checks) || !all.Has(edit.Atomics) || !all.Has(edit.Loops) {
		return
	}
	uses := edit.Uses(k)
	var waits func(block *ir.Block) bool
	waits = func(block *ir.Block) (found bool) {
		for _, v := range block.Values {
			found = found || v.Op.Atomic() && uses.Get(v) > 0
			for _, inner := range v.Blocks {
				if waits(inner) {
					found = true
					if v.Op == ir.OpLoop {
						l.poll(k, v)
					}
				}
			}
		}
		return found
	}
	waits(k.Body)
}

func (l *lowering) poll(k *ir.Kernel, loop *ir.Value) {
	body := loop.Blocks[0]
	b := &ir.Builder{Kernel: k, Block: body, Pos: loop.Pos}
	continues, rest := edit.Exits(body, ir.OpContinue), edit.Take(body)
	zero := b.Int(ir.U32, 0)
	iteration := b.Add(edit.AddCarried(k, loop, zero), b.Int(ir.U32, 1))
	b.If(b.Eq(b.And(iteration, b.Int(ir.U32, pollEvery-1)), zero), func() {
		b.Check(b.Eq(word(b, ir.OpAtomicLoad, l.Gate, abi.GateOwner), zero), "another thread has faulted")
		l.polls[edit.Last(b)] = true
	}, nil)
	edit.Append(b, rest...)
	for _, c := range continues {
		edit.AddArg(c, iteration)
	}
}
