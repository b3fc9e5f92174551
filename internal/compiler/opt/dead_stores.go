package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// RemoveDeadStores drops each store whose place the next store reaches too, with nothing between that could see it.
// A sum that a partly unrolled loop keeps in a slice is then stored once for all its iterations.
func RemoveDeadStores(k *ir.Kernel) {
	var walk func(block *ir.Block)
	walk = func(block *ir.Block) {
		last := -1
		for i, v := range block.Values {
			switch {
			case v.Op.Pure(), v.Op == ir.OpLoad && clobbers(v)&edit.Stores == 0:
			case v.Op == ir.OpStore:
				if last >= 0 && same(v, block.Values[last]) {
					block.Values[last] = nil
				}
				last = i
			default:
				last = -1
			}
			for _, inner := range v.Blocks {
				walk(inner)
			}
		}
		block.Values = slices.DeleteFunc(block.Values, func(v *ir.Value) bool { return v == nil })
	}
	walk(k.Body)
}
