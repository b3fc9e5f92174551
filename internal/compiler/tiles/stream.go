package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// A loop streams if all that it does with tiles is to step walks and multiply what is in shared
// memory. Its sums then stay with wgmma from before the loop until after it, and each product is
// still running when the next one starts, so that the unit never waits for the threads.

// streamed returns the sums of a loop that streams, and otherwise nothing.
func (s *survey) streamed(loop *ir.Value) (sums []*tile) {
	if loop.Op != ir.OpLoop {
		return nil
	}
	body := loop.Blocks[0]
	for v := range body.All() {
		switch {
		case !v.Op.OnTiles() || v.Op == ir.OpTileTranspose:
		case !slices.Contains(body.Values, v):
			return nil
		case v.Op == ir.OpTileNext && s.view(v.Args[0]).staged():
		case v.Op == ir.OpTileMulAdd && s.view(v.Args[1]).staged() && s.view(v.Args[2]).staged() && !isFloat8(v.Args[1].TileShape().Elem):
			if sum := s.view(v.Args[0]).tile; !slices.Contains(sums, sum) {
				sums = append(sums, sum)
			}
		default:
			return nil
		}
	}
	return sums
}

// hold hands a sum to the unit, band by band. Unless it is for one product alone, zeros must be real ones.
func (e *expander) hold(sum *tile, once bool) {
	p := &product{sum: sum, spread: e.spread(sum)}
	for band := range p.bands() {
		args := append([]*ir.Value{e.flag(once)}, e.getAll(p.bandSums(band))...)
		sum.held = append(sum.held, e.target(intrinsic.GroupHold, ir.U32, e.arrays[0], args...))
	}
}

// release waits for the unit, and takes the sums back from it.
func (e *expander) release(sums ...*tile) {
	if len(sums) > 0 {
		e.signal(intrinsic.GroupWait, e.arrays[0], e.u32(0))
	}
	for _, sum := range sums {
		e.take(sum)
	}
}

// take takes a sum back from the unit, whose products into it have ended.
func (e *expander) take(sum *tile) {
	p := &product{sum: sum, spread: e.spread(sum)}
	for band, token := range sum.held {
		slots := p.bandSums(band)
		e.setAll(slots, e.taken(token, sum.Elem, len(slots)))
	}
	sum.held = nil
}

func (e *expander) taken(token *ir.Value, elem ir.Type, n int) (sums []*ir.Value) {
	for i := 0; i < n; i += ir.MaxLanes {
		sums = append(sums, e.lanes(e.target(intrinsic.GroupTake, elem.Vector(ir.MaxLanes), e.arrays[0], token, e.u32(i)))...)
	}
	return sums
}
