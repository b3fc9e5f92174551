package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// The specification also leaves open which entry of a map literal wins if two keys turn out equal.
// Go's compiler first adds those whose key and value are plain data, and then the others in order.

// delayEntries makes each literal's other entries wait for the last of those.
func delayEntries(fn *ssa.Function, info *types.Info, delayed map[ssa.Instruction]ssa.Instruction) {
	updates := map[token.Pos]ssa.Instruction{} // by the entry's colon
	for _, block := range fn.Blocks {
		for _, instr := range block.Instrs {
			if _, ok := instr.(*ssa.MapUpdate); ok {
				updates[instr.Pos()] = instr
			}
		}
	}
	if len(updates) == 0 {
		return
	}
	for n := range ast.Preorder(fn.Syntax()) {
		literal, ok := n.(*ast.CompositeLit)
		if !ok {
			continue
		}
		var lastStatic ssa.Instruction
		for _, element := range slices.Backward(literal.Elts) {
			entry, ok := element.(*ast.KeyValueExpr)
			if !ok || updates[entry.Colon] == nil {
				break
			}
			switch static := isStatic(info, entry.Key) && isStatic(info, entry.Value); {
			case static && lastStatic == nil:
				lastStatic = updates[entry.Colon]
			case !static && lastStatic != nil:
				delayed[updates[entry.Colon]] = lastStatic
			}
		}
	}
}

// isStatic reports whether e is a constant, nil, or a literal of an array or struct of those.
func isStatic(info *types.Info, e ast.Expr) bool {
	literal, ok := ast.Unparen(e).(*ast.CompositeLit)
	if !ok {
		return info.Types[e].Value != nil || info.Types[e].IsNil()
	}
	switch info.TypeOf(literal).Underlying().(type) {
	case *types.Array, *types.Struct:
		return !slices.ContainsFunc(literal.Elts, func(element ast.Expr) bool {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				element = pair.Value
			}
			return !isStatic(info, element)
		})
	}
	return false
}
