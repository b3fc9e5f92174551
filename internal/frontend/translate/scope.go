package translate

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// The translation uses a value wherever Go's dominance allows, which may be outside the block that
// the IR confines it to. finishScopes passes those values through variables. It also starts each of
// the translation's variables at zero in the innermost block that holds all its uses, so that no
// loop further out seems to carry it, and drops the variables that nothing reads.
func finishScopes(k *ir.Kernel, variables map[*ir.Memory]bool) {
	s := &scopes{k: k, variables: variables, home: map[*ir.Value]*scope{}, exports: map[*ir.Value]*ir.Memory{}, spans: map[*ir.Memory]*span{}}
	s.survey(k.Body, nil, nil)
	s.before = map[*ir.Value][]*ir.Memory{}
	k.Arrays = slices.DeleteFunc(k.Arrays, func(m *ir.Memory) bool {
		span := s.spans[m]
		if span != nil && span.read && span.first.Mem != m && s.exports[span.first] != m {
			s.before[span.first] = append(s.before[span.first], m)
		}
		return variables[m] && (span == nil || !span.read)
	})
	s.rewrite(k.Body)
}

type scope struct {
	outer  *scope
	owner  *ir.Value
	depth  int
	closed bool
}

// A span is the innermost scope that holds all accesses to a variable, and its first instruction that holds one.
type span struct {
	scope *scope
	first *ir.Value
	read  bool
}

type scopes struct {
	k         *ir.Kernel
	variables map[*ir.Memory]bool
	home      map[*ir.Value]*scope
	exports   map[*ir.Value]*ir.Memory
	spans     map[*ir.Memory]*span
	before    map[*ir.Value][]*ir.Memory
}

func (s *scopes) survey(block *ir.Block, outer *scope, owner *ir.Value) {
	here := &scope{outer: outer, owner: owner}
	if outer != nil {
		here.depth = outer.depth + 1
	}
	b := &ir.Builder{Kernel: s.k, Block: block}
	values := block.Values
	block.Values = nil
	for _, v := range values {
		for i, arg := range v.Args {
			if home := s.home[arg]; home != nil && home.closed {
				b.Pos = v.Pos
				v.Args[i] = b.Get(s.export(b, arg))
				s.touch(v.Args[i].Mem, here, v.Args[i], true)
			}
		}
		block.Values, s.home[v] = append(block.Values, v), here
		if s.variables[v.Mem] {
			s.touch(v.Mem, here, v, v.Op == ir.OpLoad)
		}
		for _, inner := range v.Blocks {
			s.survey(inner, here, v)
		}
	}
	here.closed = true
}

func (s *scopes) export(b *ir.Builder, v *ir.Value) *ir.Memory {
	if s.exports[v] == nil {
		s.exports[v] = b.Private("", v.Type, 1)
		s.touch(s.exports[v], s.home[v], v, false)
	}
	return s.exports[v]
}

func (s *scopes) touch(m *ir.Memory, at *scope, v *ir.Value, reads bool) {
	sp := lookup(&s.spans, m, func() *span { return &span{scope: at, first: v} })
	sp.read = sp.read || reads
	for sp.scope != at {
		if at.depth > sp.scope.depth {
			at = at.outer
		} else {
			sp.scope, sp.first = sp.scope.outer, sp.scope.owner
		}
	}
}

func (s *scopes) rewrite(block *ir.Block) {
	b := &ir.Builder{Kernel: s.k, Block: block}
	values := block.Values
	block.Values = nil
	for _, v := range values {
		b.Pos = v.Pos
		for _, m := range s.before[v] {
			b.Set(m, s.k.Const(m.Elem, 0))
		}
		if !s.variables[v.Mem] || s.spans[v.Mem].read {
			block.Values = append(block.Values, v)
		}
		if m := s.exports[v]; m != nil {
			b.Set(m, v)
		}
		for _, inner := range v.Blocks {
			s.rewrite(inner)
		}
	}
}
