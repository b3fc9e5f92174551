package opt

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// MarkWrapping flags each loop whose counter moves away from a limit, and gets there only by
// wrapping around, as an unsigned j does in "for j < n { j-- }". NVIDIA's assembler unrolls such a
// loop as if it moved towards the limit, for CUDA and Vulkan alike, so back ends must prevent that.
func MarkWrapping(k *ir.Kernel) {
	for loop := range k.Body.All() {
		if loop.Op != ir.OpLoop {
			continue
		}
		steps := edit.Steps(loop)
		for _, t := range exitTests(loop.Blocks[0]) {
			for side, tested := range t.less.Args {
				counter, _ := linear.SplitBits(tested)
				other, _ := linear.SplitBits(t.less.Args[1-side])
				goesOnAbove := (side == 1) == t.truth
				if step := steps[counter]; step != 0 && steps[other] == 0 && goesOnAbove == (step > 0) {
					loop.Flags |= ir.Wrapping
				}
			}
		}
	}
}
