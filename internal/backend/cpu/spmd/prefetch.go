package spmd

import (
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A loop that computes much on each vector that it loads fills the processor's window of instructions
// before that reaches the next load, so each miss stalls it. Such a loop asks for the memory a little
// further on, which a later round or a later gang will load. A loop that mostly loads would only
// lose by that: its misses overlap already, and the cache is what it waits for.
const (
	cacheLine        = 64
	prefetchDistance = 8 * cacheLine
	minOpsPerWord    = 5 // that a lane loads
)

// prefetches reports whether a loop is one of those.
func (g *gang) prefetches(body *ir.Block) bool {
	if g.contents.Of(body.Values...).Has(edit.Loops) {
		return false
	}
	ops, bytes := 0, 0
	for v := range body.All() {
		switch {
		case v.Type == ir.Void || g.shape(v).maybeLinear():
		case v.Op == ir.OpLoad:
			bytes += v.Type.Size()
		default:
			ops++
		}
	}
	return 4*ops >= minOpsPerWord*bytes
}

// prefetch asks for what follows the fields at a, if they are dense and the loop around them prefetches.
func (g *gang) prefetch(p *place, a mir.Address, fields []field) {
	start, end := extent(fields)
	if g.loop == nil || !g.loop.prefetches || g.masked() || p.access.Mem.Space != ir.Buffer || p.stride() > end-start {
		return
	}
	for at := 0; at < int(p.stride())*g.lanes; at += cacheLine {
		g.sel.Prefetch(a.Plus(int(start) + prefetchDistance + at))
	}
}

// prefetchUniform is prefetch for what all threads of a group load, as they do one factor of a
// matrix product. Of the loads in an unrolled loop, one in each line's worth asks.
// With the longest vectors each such load feeds twice the arithmetic, and arrives in time.
func (g *gang) prefetchUniform(p *place, a mir.Address) {
	v := p.access
	if g.kernel.Rank == 0 && g.vectorBytes < cacheLine && g.loop != nil && g.loop.prefetches && v.Mem.Space == ir.Buffer && v.Offset%cacheLine == 0 {
		g.sel.Prefetch(a.Plus(int(v.Offset) + prefetchDistance))
	}
}
