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
//
// A join where all of a statement's paths meet must not be lifted out of the conditions around that
// statement. It would be guarded by a flag that the paths set separately, and a barrier there would
// seem to depend on the path. So such a statement starts a ladder of its own.

const (
	maxRungs     = 16 // a ladder up to this long is left as it is
	sectionRungs = 8
	maxDepth     = 40 // code that would nest deeper is cut across its statements after all
)

// A cut lays out one node as a join after another, which dominates it.
type cut struct{ from, to int } // indices in flow.items

// findCuts takes a flow that has been laid out, so that its items know how deep they lie.
func (f *flow) findCuts(acrossStatements bool) (cuts []cut) {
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
			if it.nested {
				rungs++
				if rungs%sectionRungs == 0 {
					sections = append(sections, it.index)
				}
			}
			following := next[it.index]
			if following != nil && (acrossStatements || !it.meetsAfter(following)) {
				continue
			}
			if rungs > maxRungs {
				cuts = bisect(cuts, sections)
			}
			sections, rungs = []int{it.index}, 0
		}
	}
	return cuts
}

// meetsAfter reports whether all paths from the item meet at a join that comes after inner, which it dominates.
func (it *item) meetsAfter(inner *item) bool {
	if len(it.joins) == 0 {
		return false
	}
	last := it.joins[len(it.joins)-1]
	return !last.nested && last != inner
}

func bisect(cuts []cut, sections []int) []cut {
	if len(sections) < 2 {
		return cuts
	}
	half := len(sections) / 2
	cuts = append(cuts, cut{sections[0], sections[half]})
	return bisect(bisect(cuts, sections[:half]), sections[half:])
}

// depth returns how many conditionals and loops lie in each other.
func depth(code []Stmt) (deepest int) {
	for _, s := range code {
		inner := max(depth(s.Then), depth(s.Else))
		if s.Kind == Branch || s.Kind == Test || s.Kind == Loop {
			inner++
		}
		deepest = max(deepest, inner)
	}
	return deepest
}
