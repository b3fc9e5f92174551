package spmd

import (
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// Sorting networks and transforms load a[i^k]. If a vector's indices start at a multiple of its lanes, its
// elements are one vector of memory in another order, whatever k is.

// butterfly returns the i and the k of such a load of words, or nil.
func (g *gang) butterfly(p *place, fields []field) (i, k *ir.Value) {
	index := p.source
	if index == nil || p.step != 0 || p.scale != 4 || len(fields) > 1 || fields[0].t.Bits() != 32 || g.lanes < g.perVector || !g.small(p.access.Mem) {
		return nil, nil
	}
	for index.Op == ir.OpConvert && wordSized(index.Args[0].Type) { // only the low 32 bits count
		index = index.Args[0]
	}
	if index.Op != ir.OpXor || !wordSized(index.Type) {
		return nil, nil
	}
	if i, k = index.Args[0], index.Args[1]; g.shape(i).uniform() {
		i, k = k, i
	}
	if s := g.shape(i); s.kind != linear || s.stride != 1 || !g.shape(k).uniform() {
		return nil, nil
	}
	return i, k
}

// loadButterfly loads a[i^k], or else gathers it.
func (g *gang) loadButterfly(p *place, f field, i, k *ir.Value) []value {
	return g.twoWays([]ir.Type{f.t}, func(slow *mir.Label) []value {
		within := uint64(g.perVector - 1)
		first, flip := g.convert(ir.I32, g.follower(nil).first(i)), g.convert(ir.I32, g.get(k))
		g.branch(g.cond(ir.OpNe, g.and(first, within), g.int(ir.I32, 0)), slow)
		starts := make([]mir.Address, g.vectors)
		for part := range starts {
			start := g.op(ir.OpXor, g.add(first, g.int(ir.I32, int64(part*g.perVector))), g.and(flip, ^within))
			starts[part] = g.indexed(p.base, start, p.scale)
			if g.masked() {
				g.unlessWithin(p, starts[part], f.offset, f.offset+int64(g.vectorBytes), slow)
			}
		}
		order := g.spread(g.op(ir.OpXor, g.laneNumbers(g.int(ir.I32, 0)), flip))[0]
		return []value{g.build(f.t, func(part int) mir.Reg {
			return g.sel.Permute(g.sel.LoadVector(f.t, starts[part].Plus(int(f.offset)), mir.None), order)
		})}
	}, func() []value { return g.gatherEach(p, []field{f}) })
}
