package cputhread

import "unsafe"

// sharedAlign is where shared memory starts on every device.
const sharedAlign = 16

// A site identifies a call of Shared. One return address would not do, since helpers are
// called from several places and the compiler may or may not inline them.
type site struct {
	chain []uintptr
	typ   any // a nil pointer to the variable's type
	size  uintptr
}

// A variable is the memory for one site. It is kept, and cleared, from group to group.
type variable struct {
	site
	bytes []byte
	made  edge
	next  *variable
}

// Shared returns the group's T for the chain of calls that led here. T holds no pointers.
func Shared[T any](t Thread) *T {
	var typ *T
	return (*T)(t.state.shared(typ, unsafe.Sizeof(*typ)))
}

//go:norace
func (t *thread) shared(typ any, size uintptr) unsafe.Pointer {
	chain := t.site.chain[:cap(t.site.chain)]
	depth := callers(chain)
	for depth == len(chain) {
		chain = make([]uintptr, 2*depth+16)
		depth = callers(chain)
	}
	t.site = site{chain[:depth], typ, size}
	slot := t.group.find(&t.site)
	if *slot == nil {
		// The scheduler allocates. If this thread did, the race detector would need an edge
		// from it to the others, and that would hide what it has done so far.
		t.wait(wantsMemory)
	}
	v := *slot
	v.made.acquire()
	return unsafe.Pointer(unsafe.SliceData(v.bytes))
}

// find returns the link that leads to the site's variable, or the nil one that ends the list.
//
//go:norace
func (g *group) find(s *site) **variable {
	link := &g.shared
	for *link != nil && !(*link).equal(s) {
		link = &(*link).next
	}
	return link
}

//go:norace
func (s *site) equal(other *site) bool {
	if len(s.chain) != len(other.chain) {
		return false
	}
	for i, pc := range s.chain {
		if pc != other.chain[i] {
			return false
		}
	}
	return s.typ == other.typ
}

//go:norace
func (g *group) allocate(t *thread) {
	room := make([]byte, t.site.size+sharedAlign)
	skip := -uintptr(unsafe.Pointer(&room[0])) % sharedAlign
	v := &variable{site: t.site, bytes: room[skip:][:t.site.size]}
	t.site.chain = nil // now the variable's
	v.made.release()
	*g.find(&v.site) = v
}
