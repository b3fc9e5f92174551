package opt

import (
	"github.com/gokiln/kiln/internal/opt/edit"
	"github.com/gokiln/kiln/ir"
)

// hoist moves out of each loop what is the same in every round, from the top level of its body.
// Loads and checks move only if the first round is sure to reach them with nothing seen to happen.
func hoist(k *ir.Kernel) {
	var contents edit.Contents
	inside := edit.NewTable[*ir.Value](k) // the loop that a value was last seen to stay in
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
