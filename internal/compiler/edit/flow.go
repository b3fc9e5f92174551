package edit

import "github.com/gokiln/kiln/ir"

// Flows calls visit for each way that a result or a carried value gets its value.
func Flows(k *ir.Kernel, visit func(from, to *ir.Value)) { flows(k.Body, nil, nil, visit) }

func flows(block *ir.Block, owner, loop *ir.Value, visit func(from, to *ir.Value)) {
	for _, v := range block.Values {
		for i, to := range Receivers(v, owner, loop) {
			visit(v.Args[i], to)
		}
		for _, inner := range v.Blocks {
			flows(inner, v, Innermost(v, loop), visit)
		}
	}
}

// Receivers returns the values that v's operands become, if v is a loop or a terminator.
// Its block belongs to owner, and loop is the innermost one around it.
func Receivers(v, owner, loop *ir.Value) []*ir.Value {
	switch v.Op {
	case ir.OpLoop:
		return v.Blocks[0].Params
	case ir.OpYield:
		return owner.Results
	case ir.OpBreak:
		return loop.Results
	case ir.OpContinue:
		return loop.Blocks[0].Params
	}
	return nil
}

// A Spread marks values, and those that their edges lead to.
type Spread struct {
	first  Table[int32] // 1 + the index in edges
	edges  []edge
	marked Table[bool]
	work   []*ir.Value
}

type edge struct {
	to   *ir.Value
	next int32
}

// NewSpread returns a Spread over the values of k, with no edges and no marks.
func NewSpread(k *ir.Kernel) *Spread {
	return &Spread{first: NewTable[int32](k), marked: NewTable[bool](k)}
}

// Release lets other tables have the Spread's memory. It must not be used again.
func (s *Spread) Release() {
	s.first.Release()
	s.marked.Release()
}

// Edge makes a mark on from spread to to.
func (s *Spread) Edge(from, to *ir.Value) {
	s.edges = append(s.edges, edge{to, s.first.Get(from)})
	s.first.Set(from, int32(len(s.edges)))
	if s.marked.Get(from) {
		s.Mark(to)
	}
}

// Mark marks v and all that it leads to.
func (s *Spread) Mark(v *ir.Value) {
	for s.work = append(s.work, v); len(s.work) > 0; {
		v, s.work = s.work[len(s.work)-1], s.work[:len(s.work)-1]
		if s.marked.Get(v) {
			continue
		}
		s.marked.Set(v, true)
		for e := s.first.Get(v); e != 0; e = s.edges[e-1].next {
			s.work = append(s.work, s.edges[e-1].to)
		}
	}
}

// Marked reports whether v has a mark.
func (s *Spread) Marked(v *ir.Value) bool { return s.marked.Get(v) }
