package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Hoist moves loop-invariant code out of each loop, from the top level of its body.
// Loads and checks move only if the first iteration is sure to reach them with nothing seen to happen.
func Hoist(k *ir.Kernel) {
	var contents edit.Contents
	inside := edit.NewTable[*ir.Value](k) // the loop that a value was last seen to stay in
	defer inside.Release()
	edit.Rewrite(k, k.Body, func(b *ir.Builder, loop *ir.Value) *ir.Value {
		if loop.Op != ir.OpLoop {
			return loop
		}
		body, effects, reached := loop.Blocks[0], contents.Of(loop), true
		for _, p := range body.Params {
			inside.Set(p, loop)
		}
		for _, v := range edit.Take(body) {
			moves := v.Op.Pure() || reached && (v.Op == ir.OpCheck || v.Op == ir.OpLoad && !effects.Has(clobbers(v)))
			for _, arg := range v.Args {
				moves = moves && inside.Get(arg) != loop
			}
			if moves {
				edit.Append(b, v)
				continue
			}
			body.Values = append(body.Values, v)
			reached = reached && (v.Op.Pure() || v.Op == ir.OpLoad)
			inside.Set(v, loop)
			for _, result := range v.Results {
				inside.Set(result, loop)
			}
		}
		return loop
	})
}

// hoistLoads moves loads that are safe anywhere out of the loops that change neither their place nor what is there.
func hoistLoads(k *ir.Kernel, block *ir.Block, safe []*ir.Value) {
	if len(safe) == 0 {
		return
	}
	var contents edit.Contents
	isSafe := edit.NewTable[bool](k)
	for _, v := range safe {
		isSafe.Set(v, true)
	}
	edit.Rewrite(k, block, func(b *ir.Builder, loop *ir.Value) *ir.Value {
		if loop.Op != ir.OpLoop {
			return loop
		}
		outside := outsideOf(loop)
		var lift func(block *ir.Block)
		lift = func(block *ir.Block) {
			block.Values = slices.DeleteFunc(block.Values, func(v *ir.Value) bool {
				for _, inner := range v.Blocks {
					lift(inner)
				}
				if !isSafe.Get(v) || contents.Of(loop).Has(clobbers(v)) || !outside(v.Args[0]) {
					return false
				}
				edit.Append(b, v)
				return true
			})
		}
		lift(loop.Blocks[0])
		return loop
	})
}
