package opt

import (
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// VersionLoops gives a fast variant to each loop whose checks a guard at its start can remove, as that of
// "for j := start[i]; j < start[i+1]; j++ { sum += x[j] }" can once the limits are loaded.
// Such a guard differs between threads, so the loop must have no barrier or subgroup operation, nor a return before one.
func (o *Optimizer) VersionLoops(k *ir.Kernel) {
	var contents edit.Contents
	all := contents.Of(k.Body.Values...)
	if !all.Has(edit.Checks) {
		return
	}
	converges := all.Has(edit.Convergent)
	guards := map[*ir.Value]int{} // around each loop; past the limit for those to leave alone
	var mark func(block *ir.Block, count int)
	mark = func(block *ir.Block, count int) {
		if o.Fallbacks[block] {
			count = maxVersions
		}
		for _, v := range block.Values {
			if v.Op == ir.OpLoop {
				guards[v] = count
			}
			for _, inner := range v.Blocks {
				mark(inner, count)
			}
		}
	}
	mark(k.Body, 0)
	r := newRanges(k)
	defer r.release()
	r.scan(k.Body, nil, nil, func(v *ir.Value) []*ir.Value {
		if v.Op != ir.OpLoop || guards[v] >= maxVersions {
			return nil
		}
		inside := contents.Of(v)
		mustStayTogether := inside.Has(edit.Convergent) || converges && inside.Has(edit.Returns)
		if !inside.Has(edit.Checks) || mustStayTogether || inside.Size > maxVersionedLoop || !o.copyBudget.spend(guardSize+inside.Size) {
			return nil
		}
		instead := o.versionLoop(r, v)
		if instead != nil {
			mark(&ir.Block{Values: instead}, guards[v]+1)
			guards[v], contents = maxVersions, edit.Contents{}
		}
		return instead
	})
}

func (o *Optimizer) versionLoop(r *ranges, loop *ir.Value) []*ir.Value {
	p := newProver(r, r.seen)
	p.pos, p.floats = loop.Pos, indexFloats(loop.Blocks[0])
	p.walk([]*ir.Value{loop}, nil)
	if !slices.Contains(slices.Collect(maps.Values(p.proved)), true) {
		return nil
	}
	if p.accepted == (needSet{}) {
		o.apply(p, loop.Blocks[0])
		return nil
	}
	p.limitBuffers(loop.Blocks[0], false)
	fallback, c := &ir.Builder{Kernel: r.k, Block: &ir.Block{}}, edit.Copier{}
	c.Copy(fallback, loop)
	o.inherit(c)
	edit.End(fallback, ir.OpYield, c[loop].Results...)
	o.apply(p, loop.Blocks[0])
	o.addFallback(fallback.Block)

	choice := r.k.New(ir.Value{Op: ir.OpIf, Args: []*ir.Value{o.test(p)}, Pos: loop.Pos, Results: loop.Results})
	loop.Results = nil
	for _, result := range choice.Results {
		result.Owner = choice
		edit.AddResult(r.k, loop, result.Type)
	}
	fast := &ir.Builder{Kernel: r.k, Block: &ir.Block{Values: []*ir.Value{loop}}}
	edit.End(fast, ir.OpYield, loop.Results...)
	choice.Blocks = []*ir.Block{fast.Block, fallback.Block}
	return append(p.out.Values, choice)
}
