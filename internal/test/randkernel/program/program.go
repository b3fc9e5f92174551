// Package program makes random Go kernels from a seed, and smaller versions of them.
//
// Each has one outcome in Go, apart from which index faults first, and one that a device must
// match to the bit. So floats are never divided but by powers of two, never come near the
// denormals, and are not fused; and a statement holds at most one thing that can fault.
package program

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
)

// Prelude is the file of helpers that the programs in a package share.
//
//go:embed prelude.txt
var Prelude string

// A Program is a kernel with its types, functions and arguments.
type Program struct {
	Seed uint64
	Uses map[string]int // how often the generator chose each construct
	// Refusable means that it has a statement that no device can run.
	Refusable bool

	root      *node
	arguments string
}

// Source returns the declarations, whose names end in suffix. The kernel's starts with "K".
func (p *Program) Source(suffix string) string {
	return strings.ReplaceAll(tidy(p.root.String()), "$", suffix)
}

// File returns the source as a file of the package that [Prelude] is in.
func (p *Program) File(suffix string) string {
	source, imports := p.Source(suffix), ""
	for _, path := range Imports {
		if strings.Contains(source, path[strings.LastIndexByte(path, '/')+1:]+".") {
			imports += `; import "` + path + `"`
		}
	}
	return "package batch" + imports + "\n" + source
}

// Imports lists the packages that a program or the prelude may use.
var Imports = []string{"github.com/gokiln/kiln/gpu", "fmt", "math", "math/bits", "reflect"}

// Case returns a Go expression for the kernel's trial.Case.
func (p *Program) Case(suffix string) string { return strings.ReplaceAll(p.arguments, "$", suffix) }

// An Edit replaces one part of a program by something shorter.
type Edit struct {
	old, new *node
	saved    int
}

// Edits lists the ways to shorten the program, the largest first. Some do not compile.
func (p *Program) Edits() []Edit {
	var edits []Edit
	var visit func(n *node)
	visit = func(n *node) {
		size := len(n.String())
		for _, shorter := range n.alternatives() {
			if saved := size - len(shorter.String()); saved > 0 {
				edits = append(edits, Edit{n, shorter, saved})
			}
		}
		for _, child := range n.children {
			visit(child)
		}
	}
	visit(p.root)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(b.saved, a.saved) })
	return edits
}

func (n *node) alternatives() []*node {
	switch n.role {
	case statement:
		return append(n.nearest(func(d *node) bool { return d.role == list }), statements())
	case value:
		return append(n.nearest(func(d *node) bool { return d.role == value && d.typ.name == n.typ.name }), n.typ.simplest())
	}
	return nil
}

// nearest returns the descendants that match, but not those inside them.
func (n *node) nearest(match func(*node) bool) (found []*node) {
	for _, child := range n.children {
		if match(child) {
			found = append(found, child)
		} else {
			found = append(found, child.nearest(match)...)
		}
	}
	return found
}

// Apply returns the program with edits from its Edits. Of two for one part, the first counts.
func (p *Program) Apply(edits ...Edit) *Program {
	replacements := map[*node]*node{}
	for _, e := range slices.Backward(edits) {
		replacements[e.old] = e.new
	}
	var rebuild func(n *node) *node
	rebuild = func(n *node) *node {
		if shorter := replacements[n]; shorter != nil {
			return rebuild(shorter)
		}
		changed := *n
		changed.children = nil
		for _, child := range n.children {
			changed.children = append(changed.children, rebuild(child))
		}
		return &changed
	}
	edited := *p
	edited.root = rebuild(p.root)
	return &edited
}
