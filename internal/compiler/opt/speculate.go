package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// maxSpeculatedFrom is the size of the largest conditional that gives up its indices.
const maxSpeculatedFrom = 24

// SpeculateIndices moves the arithmetic of positions out of small conditionals that load, such as the taps of a stencil
// near a border. The taps can then share it, and loops can hoist it.
func (o *Optimizer) SpeculateIndices(k *ir.Kernel) {
	var contents edit.Contents
	var walk func(block *ir.Block)
	walk = func(block *ir.Block) {
		if o.Fallbacks[block] {
			return
		}
		b := &ir.Builder{Kernel: k, Block: block}
		for _, v := range edit.Take(block) {
			inside := contents.Of(v)
			for _, arm := range v.Blocks {
				walk(arm)
				if v.Op == ir.OpIf && inside.Effects == edit.Loads && inside.Size <= maxSpeculatedFrom {
					speculateFrom(b, arm)
				}
			}
			edit.Append(b, v)
		}
	}
	walk(k.Body)
}

func speculateFrom(b *ir.Builder, arm *ir.Block) {
	stays := map[*ir.Value]bool{}
	arm.Values = slices.DeleteFunc(arm.Values, func(v *ir.Value) bool {
		stays[v] = !scalarInt(v.Type) || !slices.Contains([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpConvert}, v.Op) ||
			slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return stays[arg] || stays[arg.Owner] })
		if !stays[v] {
			edit.Append(b, v)
		}
		return !stays[v]
	})
}
