package structure

// A ladder of conditions, such as a switch or a row of early returns, nests one level for each rung.
// Drivers go wrong or give up at some depth, so a long ladder is cut into sections, and those are laid
// out as a balanced tree. With two rungs to a section:
//
//	if a { ... } else if b { ... } else { third = true }
//	if third { if c { ... } else if d { ... } }
//
// A cut is an edge that control never takes, from an earlier section's first node to a later one's.
// That makes the later one a join, and lifts with it all the joins that it leads to.

const (
	maxRungs     = 16 // a ladder up to this long is left as it is
	sectionRungs = 8
)

// A cut lays out one node as a join after another, which dominates it.
type cut struct{ from, to int } // indices in flow.items

// findCuts takes a flow that has been laid out, so that its items know how deep they lie.
func (f *flow) findCuts() (cuts []cut) {
	// Each item's ladder goes on through the largest part that it dominates.
	size, next := make([]int, len(f.items)), make([]*item, len(f.items))
	for i := len(f.items) - 1; i >= 0; i-- {
		it := f.items[i]
		size[i]++
		if it.region.owner != nil && it.dominator == nil {
			size[it.region.owner.index] += size[i]
		}
		if d := it.dominator; d != nil {
			size[d.index] += size[i]
			if next[d.index] == nil || size[i] > size[next[d.index].index] {
				next[d.index] = it
			}
		}
	}
	for _, first := range f.items {
		if first.dominator != nil && next[first.dominator.index] == first {
			continue
		}
		sections, rungs := []int{first.index}, 0
		for it := next[first.index]; it != nil; it = next[it.index] {
			if !it.nested {
				continue
			}
			rungs++
			if rungs%sectionRungs == 0 {
				sections = append(sections, it.index)
			}
		}
		if rungs > maxRungs {
			cuts = bisect(cuts, sections)
		}
	}
	return cuts
}

func bisect(cuts []cut, sections []int) []cut {
	if len(sections) < 2 {
		return cuts
	}
	half := len(sections) / 2
	cuts = append(cuts, cut{sections[0], sections[half]})
	return bisect(bisect(cuts, sections[:half]), sections[half:])
}
