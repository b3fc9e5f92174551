package fuse

import (
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A reduction is any kernel that reads much and writes little. Where it would load what a run stored
// to scratch memory, it does the run's work for that index. Its own order of operations stays as it is,
// and so do its results. Nothing says how often it loads each element, so the run must have no other effect.

const (
	maxInlined   = 250  // instructions, which are repeated at each load
	maxPerThread = 2000 // instructions, if the reduction has too few threads to fill the device
	shrinkage    = 8    // a reduction's input is at least so many times its output
)

// intoReduction finds the most steps from lo up to hi that the one at hi can do in place of its loads.
// They start at from, which is hi if there are none. Then it may say why.
func (p *planner) intoReduction(lo, hi int) (from int, stage Stage, why string) {
	from = hi
	consumer := p.launches[hi]
	if !slices.ContainsFunc(p.launches[lo:hi], consumer.reduces) {
		return from, stage, ""
	}
	for start, size := hi-1, 0; start >= lo; start-- {
		if size += p.launches[start].summary.Size; size > maxInlined {
			if why == "" {
				why = fmt.Sprintf("%s is too large to repeat at each load of the reduction %s", p.launches[start].Name, consumer.Name)
			}
			break
		}
		longer, whyNot := p.inline(start, hi, size)
		if whyNot == "" {
			from, stage = start, longer
		} else if why == "" {
			why = whyNot
		}
	}
	return from, stage, why
}

// reduces reports whether l is a reduction of something that producer writes.
func (l *launch) reduces(producer *launch) bool {
	if l.Limited {
		return false
	}
	var fed, largest, output int64
	for _, b := range l.buffers {
		if b.written {
			output += b.size()
		} else if b.read {
			largest = max(largest, b.size())
			if slices.ContainsFunc(producer.buffers, func(from buffer) bool { return from.written && from.meets(b.span) }) {
				fed = max(fed, b.size())
			}
		}
	}
	// A small operand of a large one, as the vector is in a product, is read many times over.
	return fed > 0 && fed*2 >= largest && output <= max(fed/shrinkage, 16)
}

// inline returns the stage in which the step at hi does those from lo on, or why it cannot.
func (p *planner) inline(lo, hi, size int) (Stage, string) {
	consumer := p.launches[hi]
	r, why := p.runAt(lo, hi)
	if why != "" {
		return Stage{}, why
	}
	cells := r.cells()
	p.markDead(&r, cells, lo, hi+1)
	if why := r.whyNotRepeatable(cells, consumer); why != "" {
		return Stage{}, why
	}
	threads := volume(consumer.Extent) * int64(max(edit.Threads(consumer.kernel), 1))
	if threads < int64(p.device.Threads) && volume(r.extent)/threads*int64(size) > maxPerThread {
		return Stage{}, fmt.Sprintf("the reduction %s has too few threads to do the work of %s too", consumer.Name, r.launches[0].Name)
	}
	recipe := newRecipe(consumer.kernel.Rank)
	recipe.addRun(&r, slices.Concat(cells, r.inputs()))
	recipe.addHost(consumer, r.extent)
	for v := range consumer.kernel.Body.All() {
		if v.Mem == nil || v.Mem.Space != ir.Buffer || v.Op == ir.OpLen || v.Op == ir.OpAddress {
			continue
		}
		view := consumer.view(v.Mem)
		fed := func(c *cell) bool { return c.over(r.extent).meets(view) }
		if !slices.ContainsFunc(cells, fed) {
			continue
		}
		i := slices.IndexFunc(cells, func(c *cell) bool { return c.answers(v, view, r.extent) })
		if i < 0 || consumer.confined && (consumer.facts == nil || consumer.doubt != nil) {
			return Stage{}, fmt.Sprintf("%s does not use %s%s in the way that it was written", consumer.Name, v.Mem.Name, placeOf(v))
		}
		if consumer.repeats(v) {
			return Stage{}, fmt.Sprintf("%s loads each element of %s%s many times", consumer.Name, v.Mem.Name, placeOf(v))
		}
		stride := cells[i].stride(r.extent)
		recipe.addSite(v, i, (view.lo+v.Offset%stride-cells[i].first.lo)/stride, false)
	}
	return recipe.stage(hi+1-lo, consumer.Extent, hi-lo, r.unwritten(cells)), ""
}

// repeats reports whether a load is in a loop that has no bearing on its index, as a factor's is in a product.
func (s *Source) repeats(load *ir.Value) bool {
	sources := map[*ir.Value]bool{} // of the index: instructions, and the loops whose counters those use
	var trace func(v *ir.Value)
	trace = func(v *ir.Value) {
		if v == nil || sources[v] {
			return
		}
		sources[v] = true
		trace(v.Owner)
		for _, arg := range v.Args {
			trace(arg)
		}
	}
	trace(load.Args[0])
	for loop := range s.kernel.Body.All() {
		if loop.Op != ir.OpLoop || sources[loop] || len(edit.Exits(loop.Blocks[0], ir.OpContinue)) == 0 {
			continue
		}
		if slices.Contains(slices.Collect(loop.Blocks[0].All()), load) {
			return true
		}
	}
	return false
}

// whyNotRepeatable says why the run's indices cannot be done any number of times while the consumer runs, or returns "".
func (r *run) whyNotRepeatable(cells []*cell, consumer *launch) string {
	if why := consumer.whyNotExact(); why != "" {
		return why
	}
	if why := r.whyNotPure(cells); why != "" {
		return why + ", so the reduction " + consumer.Name + " cannot repeat it"
	}
	for _, c := range cells {
		if !c.dead || !c.filled {
			return fmt.Sprintf("%s must store %s, since that is not scratch memory that only the reduction %s reads",
				r.launches[c.home.launch].Name, c.home.Mem.Name, consumer.Name)
		}
	}
	for _, l := range r.launches {
		for _, b := range consumer.buffers {
			if b.written && slices.ContainsFunc(l.accesses, func(a access) bool { return a.hull.meets(b.span) }) {
				return fmt.Sprintf("the reduction %s writes what %s uses", consumer.Name, l.Name)
			}
		}
	}
	return ""
}

// whyNotPure says why the run does more than compute its cells, or returns "".
func (r *run) whyNotPure(cells []*cell) string {
	for i, l := range r.launches {
		switch {
		case l.doubt != nil:
			return l.Name + " may fault" + placeOf(l.doubt)
		case l.Limited:
			return l.Name + " takes its extent from a buffer"
		case l.summary.Has(edit.Loops | edit.Atomics):
			return l.Name + " has a loop or an atomic operation"
		}
		for j := range l.accesses {
			a := &l.accesses[j]
			if a.Op.Writes() && !slices.ContainsFunc(cells, func(c *cell) bool { return slices.Contains(c.users, user{i, a}) }) {
				return fmt.Sprintf("%s writes %s%s at other places than its own index", l.Name, a.Mem.Name, placeOf(a.Value))
			}
		}
	}
	return ""
}

// answers reports whether all that v may load from a view is this cell of some index.
func (c *cell) answers(v *ir.Value, view span, extent [3]int) bool {
	size, stride := c.first.size(), c.stride(extent)
	if v.Op != ir.OpLoad || v.Type.Lanes() > 1 || int64(v.Type.Size()) != size || stride == 0 || c.first.lo%size != 0 {
		return false
	}
	// The view may start and end anywhere between the cell's neighbours.
	if view.lo <= c.first.lo-stride || view.hi >= c.over(extent).hi+stride {
		return false
	}
	return (view.lo+v.Offset-c.first.lo)%stride == 0 && (v.Scale%stride == 0 || stride == size)
}

// stride returns how far apart the cells of neighbouring indices are, counted row by row, or 0 if that varies.
func (c *cell) stride(extent [3]int) int64 {
	stride := c.first.size()
	if axis := slices.IndexFunc(extent[:], func(n int) bool { return n > 1 }); axis >= 0 {
		stride = c.slopes[axis]
	}
	if stride <= 0 || !(track{span{0, stride}, c.slopes}).dense(extent) {
		return 0
	}
	return stride
}
