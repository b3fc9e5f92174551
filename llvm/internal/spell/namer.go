package spell

import "strconv"

// A Namer makes names unique. The first to ask for a name keeps it.
type Namer struct {
	taken map[string]bool // false if only reserved
	next  int
}

// NewNamer returns a Namer with every name free.
func NewNamer() *Namer { return &Namer{taken: map[string]bool{}} }

// Reserve keeps a name from being made up. Call it for all names before the first Take.
func (n *Namer) Reserve(name string) {
	if name != "" {
		n.taken[name] = false
	}
}

// Take returns name, with a suffix if it has been taken before.
func (n *Namer) Take(name string) string {
	unique := name
	for used := n.taken[name]; used; _, used = n.taken[unique] {
		n.next++
		unique = name + "." + strconv.Itoa(n.next)
	}
	n.taken[unique] = true
	return unique
}
