package opt

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// The ends that are tried for a carried value, in turn. Lengths are below Small behind a guard.
var (
	lowerEnds = []int64{0, -1, math.MinInt32, math.MinInt64}
	upperEnds = []int64{Small - 1, Small, math.MaxInt32, math.MaxUint32, math.MaxInt64}
)

// maxGuesses is how often the kernel is walked for guesses that hold.
const maxGuesses = 12

// BoundCarried bounds the 64-bit carried values that are not counters, such as the ends of a binary search.
// It guesses an interval for each, and widens those that a loop's start or an iteration leaves, until none does.
// In "for lo < hi { m := (lo+hi) / 2; ... }", if both start small then so is m, and the first guess holds.
func (o *Optimizer) BoundCarried(k *ir.Kernel) {
	guesses := map[*ir.Value]interval{}
	innermost := map[*ir.Value]*ir.Value{} // the loop to which a loop or a continue passes its operands
	var collect func(block *ir.Block)
	collect = func(block *ir.Block) {
		if o.Fallbacks[block] {
			return
		}
		for _, p := range block.Params {
			if is64(p.Type) {
				guesses[p] = interval{lowerEnds[0], upperEnds[0]}
			}
		}
		for _, v := range block.Values {
			if v.Op == ir.OpLoop {
				for _, next := range edit.Exits(v.Blocks[0], ir.OpContinue) {
					innermost[next] = v
				}
				innermost[v] = v
			}
			for _, inner := range v.Blocks {
				collect(inner)
			}
		}
	}
	collect(k.Body)
	for walks, held := 0, len(guesses) == 0; !held; walks++ {
		if walks == maxGuesses {
			return
		}
		r := newRanges(k)
		r.assumed, r.carried, held = o.assumed, guesses, true
		r.scan(k.Body, nil, nil, func(v *ir.Value) []*ir.Value {
			if loop := innermost[v]; loop != nil {
				for i, p := range loop.Blocks[0].Params {
					if guess, ok := guesses[p]; ok && !r.of(v.Args[i]).within(guess) {
						guesses[p] = widened(guess.union(r.of(v.Args[i])), walks >= len(upperEnds))
						held = held && v == loop // the walk has yet to use that guess
					}
				}
			}
			return nil
		})
		r.release()
	}
	o.carried = guesses
}

// widened returns the least guess that holds an interval, or with giveUp the greatest.
func widened(s interval, giveUp bool) interval {
	lo := slices.IndexFunc(lowerEnds, func(end int64) bool { return end <= s.lo })
	hi := slices.IndexFunc(upperEnds, func(end int64) bool { return end >= s.hi })
	s = (interval{lowerEnds[lo], upperEnds[hi]})
	if giveUp || widthOf(s) == wide {
		return anything
	}
	return s
}
