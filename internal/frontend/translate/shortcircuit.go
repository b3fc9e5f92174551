package translate

import (
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A table's initialiser is picked out of its package's, so it has no control flow to follow.
// The only branches there are those of && and ||, each of which ends in a phi.

// decidingBlocks returns the blocks of the expression that a phi ends. All but the first may be skipped.
func decidingBlocks(phi *ssa.Phi) []*ssa.BasicBlock {
	blocks := []*ssa.BasicBlock{phi.Block().Idom()}
	seen := map[*ssa.BasicBlock]bool{blocks[0]: true}
	for work := slices.Clone(phi.Block().Preds); len(work) > 0; work = work[1:] {
		if !seen[work[0]] {
			seen[work[0]] = true
			blocks, work = append(blocks, work[0]), append(work, work[0].Preds...)
		}
	}
	return blocks
}

// inOrder returns the blocks of a function without loops, each after those that lead to it.
func inOrder(fn *ssa.Function) (blocks []*ssa.BasicBlock) {
	seen := make([]bool, len(fn.Blocks))
	var visit func(block *ssa.BasicBlock)
	visit = func(block *ssa.BasicBlock) {
		if !seen[block.Index] {
			seen[block.Index] = true
			for _, before := range block.Preds {
				visit(before)
			}
			blocks = append(blocks, block)
		}
	}
	for _, block := range fn.Blocks {
		visit(block)
	}
	return blocks
}

// shortCircuit emits an initialiser's instructions, each under the condition on which Go would reach it.
func (t *translator) shortCircuit(code []ssa.Instruction) {
	optional, reached := map[*ssa.BasicBlock]bool{}, map[*ssa.BasicBlock]*ir.Value{}
	for _, instr := range code {
		if phi, ok := instr.(*ssa.Phi); ok {
			for _, block := range decidingBlocks(phi)[1:] {
				optional[block] = true
			}
		}
	}
	yes, no := t.b.Bool(true), t.b.Bool(false)
	var reaches func(block *ssa.BasicBlock) *ir.Value
	passes := func(from, to *ssa.BasicBlock) *ir.Value {
		test, ok := from.Instrs[len(from.Instrs)-1].(*ssa.If)
		if !ok || reaches(from) == no {
			return reaches(from)
		}
		cond := t.word(test.Cond).v
		if to == from.Succs[1] {
			cond = t.choose(cond, no, yes)
		}
		return t.choose(reaches(from), cond, no)
	}
	reaches = func(block *ssa.BasicBlock) *ir.Value {
		if !optional[block] {
			return yes
		}
		if reached[block] == nil {
			reached[block] = no
			for _, before := range block.Preds {
				reached[block] = t.choose(passes(before, block), yes, reached[block])
			}
		}
		return reached[block]
	}
	for len(code) > 0 && t.abandoned == nil {
		phi, ok := code[0].(*ssa.Phi)
		if !ok {
			rest := code[1:]
			t.branch(reaches(code[0].Block()), func() { rest = t.emitSome(code) }, nil)
			code = rest
			continue
		}
		code = code[1:]
		result := no
		for i, before := range phi.Block().Preds {
			if taken := passes(before, phi.Block()); taken != no {
				result = t.choose(taken, t.word(phi.Edges[i]).v, result)
			}
		}
		t.frame.values[phi] = scalar(result)
	}
}
