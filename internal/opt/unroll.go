package opt

import (
	"github.com/gokiln/kiln/internal/opt/edit"
	"github.com/gokiln/kiln/ir"
)

const (
	maxTrips    = 256
	maxUnrolled = 1200 // instructions that one loop may become
	// A loop that indexes a private array may become more, since the array can then be registers.
	maxUnrolledArray = 8000
	maxGrowth        = 30000 // instructions that one pass may add
)

// unroll replaces loops that make a few rounds, known in advance, by that many copies.
// The copies keep their tests, inside a loop that never continues: simplification does the rest.
func unroll(k *ir.Kernel) {
	trips, r := map[*ir.Value]int{}, newRanges(k)
	r.scan(k.Body, nil, nil, func(v *ir.Value) []*ir.Value {
		if v.Op == ir.OpLoop && continuesAtEnd(v) {
			for _, c := range counters(v, r.seen) {
				if n := r.trips(c); n > 0 {
					trips[v] = n
				}
			}
		}
		return nil
	})
	if len(trips) == 0 {
		return
	}
	var contents edit.Contents
	growth := 0
	edit.Rewrite(k, k.Body, func(b *ir.Builder, loop *ir.Value) *ir.Value {
		if trips[loop] == 0 {
			return loop
		}
		body := loop.Blocks[0]
		inside := contents.Of(body.Values...)
		size := inside.Size * (trips[loop] - 1)
		worthwhile := size <= maxUnrolled && trips[loop] <= maxTrips/4+1 && !inside.Has(edit.Loops)
		if size > maxUnrolledArray || growth+size > maxGrowth || !worthwhile && !indexesPrivate(body) {
			return loop
		}
		growth += size
		copies, carried := &ir.Builder{Kernel: k, Block: &ir.Block{}}, loop.Args
		for range trips[loop] {
			carried = copyRound(copies, edit.Copier{}, body, edit.Body(body), carried)
		}
		edit.End(copies, ir.OpBreak, edit.Zeros(k, loop.Results)...) // never reached
		loop.Args, loop.Blocks[0] = nil, copies.Block
		return loop
	})
}

func continuesAtEnd(loop *ir.Value) bool {
	body := loop.Blocks[0]
	return body.Terminator().Op == ir.OpContinue && len(edit.Exits(body, ir.OpContinue)) == 1
}

// copyRound copies instructions of a loop's body, and returns what the next round would carry.
func copyRound(b *ir.Builder, c edit.Copier, body *ir.Block, values, carried []*ir.Value) []*ir.Value {
	for i, p := range body.Params {
		c[p] = carried[i]
	}
	c.Copy(b, values...)
	return c.All(body.Terminator().Args)
}

func indexesPrivate(block *ir.Block) bool {
	for v := range block.All() {
		if edit.Accesses(v) && v.Mem.Space == ir.Private && !isConst(v.Args[0]) && v.Mem.Size() <= 4*maxSlots {
			return true
		}
	}
	return false
}

// trips returns the most rounds that a counter lets its loop start, or 0 unless that is nearly always the number.
func (r *ranges) trips(c counter) int {
	if c.limit == nil {
		return 0
	}
	t, now, limit, doubts := c.carried.Type, r.of(c.first), r.of(c.limit), 0
	step := r.of(c.step)
	if _, n := offsetOf(c.next); n != 0 {
		step = exactly(n)
	}
	for round := 1; round <= maxTrips+1 && doubts <= 1; round++ {
		next := binarySpan(c.next.Op, t, now, step)
		tested := next
		if _, offset := offsetOf(c.tested); c.tested != c.next {
			tested = binarySpan(ir.OpAdd, t, now, exactly(offset))
		}
		low, high := tested, limit
		if c.down {
			low, high = limit, tested
		}
		switch {
		case !low.ordered(t) || !high.ordered(t):
			return 0
		case low.lo > high.hi || !c.inclusive && low.lo == high.hi:
			return round
		case low.hi > high.lo || !c.inclusive && low.hi == high.lo:
			doubts++
		}
		now = next
	}
	return 0
}
