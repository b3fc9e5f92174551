package translate

import (
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A policy says which of the package variables that launches can reach are live.
type policy struct {
	general bool                 // even those that seem never to change
	pinned  map[*ssa.Global]bool // but not these, if their first values are known
}

// Translate compiles one kernel. If that takes package variables for constants, it also compiles a general
// form that reads them, for a program in which they turn out to have other values, as the linker's -X gives.
func (c *Compiler) Translate(request Request) Result {
	fast := c.withFewestPinned(request, false)
	if !request.Running || len(fast.named) == 0 || fast.Kernel != nil && len(fast.Uses.Constants) == 0 {
		return fast
	}
	general := c.withFewestPinned(request, true)
	if unsure := general.identities.unsure; unsure != nil {
		general.Kernel, general.Refusals = nil, []Refusal{*unsure}
	}
	fast.Uses.Unsure = fast.identities.unsure != nil
	switch {
	case general.Kernel == nil && fast.Uses.Unsure:
		fast.Kernel, fast.Refusals = nil, []Refusal{*fast.identities.unsure}
	case general.Kernel == nil:
	case fast.Kernel == nil:
		return general
	case fast.Uses.Unsure || len(general.Uses.Live) > len(fast.Uses.Live):
		fast.General = &general
	}
	return fast
}

// maxTrials is the most variables that are tried one at a time.
const maxTrials = 16

// withFewestPinned falls back on first values where a kernel needs them at compile time, as to skip code that
// cannot run on a device. A launch then fails if the variable has another value.
func (c *Compiler) withFewestPinned(request Request, general bool) Result {
	first := c.translate(request, policy{general: general})
	if first.Kernel != nil || len(first.named) == 0 {
		return first
	}
	pinned, best := map[*ssa.Global]bool{}, first
	for best.Kernel == nil {
		if !slices.ContainsFunc(best.named, func(g *ssa.Global) bool { return !pinned[g] }) {
			return first
		}
		for _, g := range best.named {
			pinned[g] = true
		}
		best = c.translate(request, policy{general, pinned})
	}
	named := best.named
	for _, g := range named[:min(len(named), maxTrials)] {
		pinned[g] = false
		if freer := c.translate(request, policy{general, pinned}); freer.Kernel != nil {
			best = freer
		} else {
			pinned[g] = true
		}
	}
	if best.identities.unsure == nil || !general {
		return best
	}
	// Variables that are compared with each other can only be live together.
	for _, g := range best.identities.globals {
		pinned[g] = false
	}
	if freer := c.translate(request, policy{general, pinned}); freer.Kernel != nil {
		return freer
	}
	return best
}

// identities are the pinned variables that lead to objects whose addresses a kernel depends on.
type identities struct {
	globals []*ssa.Global
	// unsure is set if one may change. A launch compares it by value, and would take an equal object for the first.
	unsure *Refusal
}

// identify notes that the kernel depends on which objects some pointers name.
func (t *translator) identify(refs ...word) {
	if t.initialising != nil {
		return
	}
	for _, known := range t.constants {
		if !t.pinned[known.global] || known.shares != nil || slices.Contains(t.identities.globals, known.global) {
			continue
		}
		if !slices.ContainsFunc(refs, known.leadsTo) {
			continue
		}
		t.identities.globals = append(t.identities.globals, known.global)
		if known.doubt != "" && t.identities.unsure == nil {
			t.identities.unsure = new(t.refusal(
				"this depends on which object package variable "+known.global.Name()+" points to, but the kernel needs that variable at compile time, and it "+known.doubt,
				"compare what the pointers lead to, or pass the value as an argument"))
		}
	}
}

// useCapacity notes that the kernel may look past a slice's length. If the slice comes from
// a pinned variable that may change, launches must compare that part too.
func (t *translator) useCapacity(w window) {
	changes := func(known *table) bool { return t.pinned[known.global] && known.doubt != "" && known.leadsTo(w.start) }
	if !slices.Contains(t.spare, w.elem) && slices.ContainsFunc(t.constants, changes) {
		t.spare = append(t.spare, w.elem)
	}
}

// leadsTo reports whether a reference may name something that the variable points to.
func (known *table) leadsTo(ref word) bool {
	objects := reachable(known.object)
	return slices.ContainsFunc(ref.to, func(x target) bool {
		return x.object != known.object && x.size > 0 && slices.Contains(objects, x.object)
	})
}
