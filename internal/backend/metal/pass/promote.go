package pass

import (
	"slices"

	"github.com/gokiln/kiln/llvm"
)

// A promotion turns the pointer variables of unoptimised code into SSA values,
// so that one variable may point into different spaces at different times.
type promotion struct {
	predecessors map[*llvm.Block][]*llvm.Block
	atEnd        map[variableIn]llvm.Value
	atStart      map[variableIn]llvm.Value
	phis         map[*llvm.Block][]*llvm.Instr
	with         map[llvm.Value]llvm.Value
}

type variableIn struct {
	variable *llvm.Instr
	block    *llvm.Block
}

func promotePointers(f *llvm.Function) {
	variables := pointerVariables(f)
	if len(variables) == 0 {
		return
	}
	p := &promotion{f.Predecessors(), map[variableIn]llvm.Value{}, map[variableIn]llvm.Value{}, map[*llvm.Block][]*llvm.Instr{}, map[llvm.Value]llvm.Value{}}
	var early []*llvm.Instr // loads that come before any store in their block
	for _, block := range f.Blocks {
		block.Instrs = slices.DeleteFunc(block.Instrs, func(in *llvm.Instr) bool {
			if in.Op != llvm.OpLoad && in.Op != llvm.OpStore {
				return variables[in]
			}
			variable, _ := in.Args[len(in.Args)-1].(*llvm.Instr)
			switch at := (variableIn{variable, block}); {
			case !variables[variable]:
				return false
			case in.Op == llvm.OpStore:
				p.atEnd[at] = in.Args[0]
			case p.atEnd[at] != nil:
				p.with[in] = p.atEnd[at]
			default:
				early = append(early, in)
			}
			return true
		})
	}
	for _, load := range early {
		p.with[load] = p.onEntry(variableIn{load.Args[0].(*llvm.Instr), load.Block})
	}
	for block, phis := range p.phis {
		block.Instrs = append(phis, block.Instrs...)
	}
	replace(f, p.with)
}

// pointerVariables returns the locals that hold one pointer, and are only loaded and stored.
func pointerVariables(f *llvm.Function) map[*llvm.Instr]bool {
	variables := map[*llvm.Instr]bool{}
	for _, in := range f.Blocks[0].Instrs {
		if in.Op == llvm.OpAlloca && in.Elem.IsPointer() {
			variables[in] = true
		}
	}
	if len(variables) == 0 {
		return nil
	}
	for in := range f.Instrs() {
		for slot := range in.Operands() {
			v, _ := (*slot).(*llvm.Instr)
			if !variables[v] {
				continue
			}
			loads := in.Op == llvm.OpLoad && in.Typ == v.Elem
			stores := in.Op == llvm.OpStore && slot == &in.Args[1] && in.Args[0].Type() == v.Elem
			if !loads && !stores {
				delete(variables, v)
			}
		}
	}
	return variables
}

func (p *promotion) onExit(at variableIn) llvm.Value {
	if v := p.atEnd[at]; v != nil {
		return v
	}
	return p.onEntry(at)
}

func (p *promotion) onEntry(at variableIn) llvm.Value {
	if v := p.atStart[at]; v != nil {
		return v
	}
	switch sources := p.predecessors[at.block]; len(sources) {
	case 0:
		p.atStart[at] = llvm.Undef(at.variable.Elem)
	case 1:
		p.atStart[at] = p.onExit(variableIn{at.variable, sources[0]})
	default:
		phi := &llvm.Instr{Op: llvm.OpPhi, Typ: at.variable.Elem, Block: at.block, Pos: at.variable.Pos}
		p.atStart[at] = phi
		for _, from := range sources {
			phi.AddIncoming(p.onExit(variableIn{at.variable, from}), from)
		}
		if only := onlyIncoming(phi); only != nil {
			p.with[phi], p.atStart[at] = only, only
		} else {
			p.phis[at.block] = append(p.phis[at.block], phi)
		}
	}
	return p.atStart[at]
}

// onlyIncoming returns the one value other than itself that a phi can have, or nil.
func onlyIncoming(phi *llvm.Instr) (only llvm.Value) {
	for edge := range slices.Chunk(phi.Args, 2) {
		if v := edge[0]; v != llvm.Value(phi) {
			if only != nil && v != only {
				return nil
			}
			only = v
		}
	}
	return only
}
