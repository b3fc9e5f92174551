package fuse

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A cell is a scalar in memory that belongs to one index of a run, which can so keep it in a variable.
type cell struct {
	track
	users []user
	home  user // whose buffer has the cell of every index: a store, if there is one

	exposed bool // the run may load what was there before it
	filled  bool // the run is sure to store to it
	dead    bool // nothing reads what the run stores
}

// A user is an access by one of a run's launches.
type user struct {
	launch int
	*access
}

func (r *run) users() (all []user) {
	for i, l := range r.launches {
		for j := range l.accesses {
			all = append(all, user{i, &l.accesses[j]})
		}
	}
	return all
}

// cells returns those that the run stores to.
func (r *run) cells() (cells []*cell) {
	all := r.users()
	var tried []track
	for _, u := range all {
		t := r.trackOf(r.launches[u.launch], u.access)
		if u.Op != ir.OpStore || slices.Contains(tried, t) {
			continue
		}
		tried = append(tried, t)
		if c := r.cellOn(t, all); c != nil && c.home.Op == ir.OpStore {
			cells = append(cells, c)
		}
	}
	return cells
}

// inputs returns cells for what a run of rank 2 or 3 only loads, in the order of its indices. A host that has
// the number of an index then reaches those without dividing it into a row and a column.
func (r *run) inputs() (cells []*cell) {
	all := r.users()
	for _, u := range all {
		t := r.trackOf(r.launches[u.launch], u.access)
		if r.rank == 1 || slices.ContainsFunc(cells, func(c *cell) bool { return c.track == t }) {
			continue
		}
		if c := r.cellOn(t, all); c != nil && c.stride(r.extent) > 0 && !slices.ContainsFunc(c.users, user.writes) {
			cells = append(cells, c)
		}
	}
	return cells
}

func (u user) writes() bool { return u.Op.Writes() }

// cellOn returns nil unless every access is either of just these bytes or of none of them.
func (r *run) cellOn(t track, all []user) *cell {
	if !t.private(t, r.extent) {
		return nil
	}
	c, hull := &cell{track: t}, t.over(r.extent)
	for _, u := range all {
		l := r.launches[u.launch]
		switch other := r.trackOf(l, u.access); {
		case other == t && u.plain:
			c.users = append(c.users, u)
			if (u.Op == ir.OpStore || c.home.access == nil) && l.view(u.Mem).holds(hull) {
				c.home = u
			}
		case !u.hull.meets(hull):
		case !t.private(other, r.extent) || t.first.meets(other.first):
			return nil
		}
	}
	if c.home.access == nil {
		return nil
	}
	for i, l := range r.launches {
		var own []*ir.Value
		for _, u := range c.users {
			if u.launch == i {
				own = append(own, u.Value)
			}
		}
		if len(own) > 0 && !c.filled {
			o := l.orderOn(own)
			c.exposed, c.filled = c.exposed || o.exposed, o.fills && !r.partial(l)
		}
	}
	return c
}

// scratchOf returns the scratch allocations that the run stores the cell to, with 0 for other memory.
// There are several if one was closed, and its memory lent again.
func (r *run) scratchOf(c *cell) (numbers []int) {
	for _, u := range c.users {
		if n := r.launches[u.launch].buffer(u.Mem).scratch; u.Op == ir.OpStore && !slices.Contains(numbers, n) {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// markDead finds the cells that no step outside a stage reads, which has the steps from lo up to hi.
func (p *planner) markDead(r *run, cells []*cell, lo, hi int) {
	for _, c := range cells {
		c.dead = !c.exposed && !slices.ContainsFunc(r.scratchOf(c), func(scratch int) bool { return p.needed(scratch, c.over(r.extent), lo, hi) })
	}
}

// needed reports whether some bytes that a stage stores may be read outside it. The search goes round
// to the steps before the stage, since they may be the body of a loop.
func (p *planner) needed(scratch int, bytes span, lo, hi int) bool {
	if scratch == 0 {
		return true
	}
	users := p.users[scratch]
	start, _ := slices.BinarySearch(users, hi)
	for n := range users {
		i := users[(start+n)%len(users)]
		l := p.launches[i]
		switch {
		case lo <= i && i < hi:
			return false
		case l.Source == nil || slices.ContainsFunc(l.buffers, func(b buffer) bool { return b.scratch == scratch && b.read && b.meets(bytes) }):
			return true
		case l.fills(bytes):
			return false
		}
	}
	return false
}

// unwritten returns the scratch allocations of which the run stores nothing, once its dead cells are left out.
func (r *run) unwritten(cells []*cell) (numbers []int) {
	dropped := map[*access]bool{}
	for _, c := range cells {
		for _, u := range c.users {
			dropped[u.access] = c.dead
		}
	}
	var kept []int
	for _, l := range r.launches {
		for i := range l.accesses {
			a := &l.accesses[i]
			if n := l.buffer(a.Mem).scratch; dropped[a] {
				numbers = append(numbers, n)
			} else if a.Op.Writes() {
				kept = append(kept, n)
			}
		}
	}
	slices.Sort(numbers)
	return slices.DeleteFunc(slices.Compact(numbers), func(n int) bool { return n == 0 || slices.Contains(kept, n) })
}
