package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// dependents marks the sources, and all that depends on them: through operands, through private
// arrays, or by lying in a marked conditional or loop. A loop is marked if one of its exits is.
func dependents(k *ir.Kernel, source func(*ir.Value) bool) *edit.Spread {
	marks := edit.NewSpread(k)
	edit.Flows(k, marks.Edge)
	arrays := map[*ir.Memory]*ir.Value{} // the first access stands for its array
	var visit func(block *ir.Block, owner, loop *ir.Value)
	visit = func(block *ir.Block, owner, loop *ir.Value) {
		for _, v := range block.Values {
			if source(v) {
				marks.Mark(v)
			}
			if owner != nil {
				marks.Edge(owner, v)
			}
			switch {
			case v.Op == ir.OpBreak || v.Op == ir.OpContinue:
				marks.Edge(v, loop)
			case v.Op != ir.OpLoop && v.Op != ir.OpYield: // the operands of these flow elsewhere
				for _, arg := range v.Args {
					marks.Edge(arg, v)
				}
			}
			if edit.Accesses(v) && v.Mem.Space == ir.Private {
				if arrays[v.Mem] == nil {
					arrays[v.Mem] = v
				}
				marks.Edge(arrays[v.Mem], v)
				if v.Op.Writes() {
					marks.Edge(v, arrays[v.Mem])
				}
			}
			for _, result := range v.Results {
				marks.Edge(v, result)
			}
			for _, inner := range v.Blocks {
				visit(inner, v, edit.Innermost(v, loop))
			}
		}
	}
	visit(k.Body, nil, nil)
	return marks
}

// following returns the instructions that may run after one for which first holds, some of them twice.
func following(k *ir.Kernel, first func(*ir.Value) bool) (later []*ir.Value) {
	// visit notes the terminators that may be reached after such an instruction.
	type exits map[ir.Op]bool
	var visit func(block *ir.Block, seen bool, out exits)
	visit = func(block *ir.Block, seen bool, out exits) {
		for _, v := range block.Values {
			if seen {
				later = append(later, v)
			}
			seen = seen || first(v)
			inner := exits{}
			for _, block := range v.Blocks {
				visit(block, seen, inner)
			}
			switch {
			case v.Op.Terminates():
				out[v.Op] = out[v.Op] || seen
			case v.Op == ir.OpLoop:
				if inner[ir.OpContinue] && !seen {
					visit(v.Blocks[0], true, inner)
				}
				seen = inner[ir.OpBreak]
			case len(v.Blocks) > 0:
				seen = inner[ir.OpYield]
				out[ir.OpBreak] = out[ir.OpBreak] || inner[ir.OpBreak]
				out[ir.OpContinue] = out[ir.OpContinue] || inner[ir.OpContinue]
			}
		}
	}
	visit(k.Body, false, exits{})
	return later
}

// holds reports whether v, or an instruction inside it, is one that is wanted.
func holds(v *ir.Value, wanted func(*ir.Value) bool) bool {
	return wanted(v) || slices.ContainsFunc(v.Blocks, func(block *ir.Block) bool {
		return slices.ContainsFunc(block.Values, func(inner *ir.Value) bool { return holds(inner, wanted) })
	})
}

// has reports whether any instruction of a kernel is one that is wanted.
func has(k *ir.Kernel, wanted func(*ir.Value) bool) bool {
	return slices.ContainsFunc(k.Body.Values, func(v *ir.Value) bool { return holds(v, wanted) })
}
