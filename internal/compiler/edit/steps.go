package edit

import (
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// Steps returns the carried integers to which an iteration of a loop may add a constant, with that constant.
func Steps(loop *ir.Value) map[*ir.Value]int64 {
	steps, body := map[*ir.Value]int64{}, loop.Blocks[0]
	for _, end := range Exits(body, ir.OpContinue) {
		for i, carried := range body.Params {
			if !carried.Type.IsInt() {
				continue
			}
			if base, step := linear.SplitBits(end.Args[i]); base == carried && step != 0 {
				steps[carried] = step
			}
		}
	}
	return steps
}
