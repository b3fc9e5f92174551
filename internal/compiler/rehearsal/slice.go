package rehearsal

import (
	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A slice is the part of a kernel that decides what each thread accesses, and whether it faults.
type slice struct {
	kernel *ir.Kernel
	needed *edit.Spread // the values that must be computed
	// Stand-ins in needed: that an access runs at all, and that the contents of a memory matter.
	// All buffers share one, since they may overlap.
	runs     map[*ir.Value]*ir.Value
	contents map[*ir.Memory]*ir.Value
	// steered is whether what some atomic gives is needed. If not, threads cannot be waiting for each
	// other, and any order that atomics put between them is chance.
	steered bool
}

// visible reports whether other threads can reach m.
func visible(m *ir.Memory) bool { return m.Space == ir.Buffer || m.Space == ir.Shared }

func newSlice(k *ir.Kernel, whole bool) *slice {
	s := &slice{kernel: k, needed: edit.NewSpread(k), runs: map[*ir.Value]*ir.Value{}, contents: map[*ir.Memory]*ir.Value{}}
	edit.Flows(k, func(from, to *ir.Value) { s.needed.Edge(to, from) })
	var roots []*ir.Value
	s.link(k.Body, nil, nil, &roots)
	if whole {
		roots = append(roots, s.contentsOf(&ir.Memory{Space: ir.Buffer}))
	}
	for _, v := range roots {
		s.needed.Mark(v)
	}
	for v := range s.runs {
		s.steered = s.steered || v.Op.Atomic() && s.needed.Marked(v)
	}
	return s
}

func (s *slice) contentsOf(m *ir.Memory) *ir.Value {
	if m.Space == ir.Buffer {
		m = nil
	}
	if s.contents[m] == nil {
		s.contents[m] = s.kernel.New(ir.Value{})
	}
	return s.contents[m]
}

// link says what each instruction needs. The block belongs to owner, and loop is the innermost around it.
func (s *slice) link(block *ir.Block, owner, loop *ir.Value, roots *[]*ir.Value) {
	for _, v := range block.Values {
		self := v
		if edit.Accesses(v) {
			self = s.linkAccess(v, roots)
		} else if v.Op != ir.OpLoop && !v.Op.Terminates() {
			for i, arg := range v.Args {
				if i == 0 || v.Op != ir.OpCheck {
					s.needed.Edge(v, arg)
				}
			}
		}
		if owner != nil {
			s.needed.Edge(self, owner)
		}
		for _, result := range v.Results {
			s.needed.Edge(result, v)
		}
		switch v.Op {
		case ir.OpCheck, ir.OpBarrier, ir.OpReturn, ir.OpTarget:
			*roots = append(*roots, v)
		case ir.OpBreak, ir.OpContinue:
			s.needed.Edge(loop, v)
		case ir.OpLoop:
			s.link(v.Blocks[0], v, v, roots)
		case ir.OpIf:
			s.link(v.Blocks[0], v, loop, roots)
			s.link(v.Blocks[1], v, loop, roots)
		}
	}
}

// linkAccess returns the stand-in for running v. V itself is needed only if what it reads is.
func (s *slice) linkAccess(v *ir.Value, roots *[]*ir.Value) *ir.Value {
	runs, contents := s.kernel.New(ir.Value{}), s.contentsOf(v.Mem)
	s.runs[v] = runs
	s.needed.Edge(runs, v.Args[0])
	s.needed.Edge(v, runs)
	s.needed.Edge(v, contents)
	if v.Op.Writes() {
		s.needed.Edge(contents, runs)
		for _, arg := range v.Args[1:] {
			s.needed.Edge(contents, arg)
		}
	}
	if visible(v.Mem) {
		*roots = append(*roots, runs)
	}
	return runs
}

// keeps reports whether v has any part in the slice.
func (s *slice) keeps(v *ir.Value) bool {
	if runs := s.runs[v]; runs != nil {
		v = runs
	}
	return s.needed.Marked(v)
}

// moves reports whether an access must carry its data.
func (s *slice) moves(v *ir.Value) bool {
	return s.needed.Marked(v) || (v.Op.Writes() || v.Op.Atomic()) && s.needed.Marked(s.contentsOf(v.Mem))
}

// needsTiles reports whether what an outlined tile stores may come to steer a thread.
func (s *slice) needsTiles() bool {
	for v := range s.kernel.Body.All() {
		if v.Intrinsic == intrinsic.WriteMatrix && s.needed.Marked(s.contentsOf(v.Mem)) {
			return true
		}
	}
	return false
}
