package translate

import (
	"encoding/binary"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// Generated code cannot name a variable that a closure has captured, and Go does not say where in a closure it
// is kept. One case leaves the compiler no choice: a closure that has captured one variable, which another
// closure assigns, holds just its address. That is a getter and a setter, as in "var get, set = cell(1)".

// sharedByClosures returns the one variable that a table's closure has captured, if a closure in one of the tables assigns it.
func sharedByClosures(known *table, tables []*table) *object {
	closure := closureIn(known)
	if closure == nil || len(closure.fn.FreeVars) != 1 {
		return nil
	}
	variable := onlyTarget(closure.held[0])
	for _, other := range tables {
		for _, obj := range reachable(other.object) {
			for i, held := range obj.held {
				if obj.fn != nil && variable != nil && onlyTarget(held) == variable && surelyAssigns(obj.fn, obj.fn.FreeVars[i]) {
					return variable
				}
			}
		}
	}
	return nil
}

// closureIn returns the function literal that a table is, if it is surely one.
func closureIn(known *table) *object {
	_, isFunc := variableOf(known.global).Type().Underlying().(*types.Signature)
	closure := onlyTarget(known.object)
	if !isFunc || closure == nil || closure.fn == nil || binary.LittleEndian.Uint32(known.object.data[tagOffset:]) == 0 {
		return nil
	}
	if _, literal := closure.fn.Syntax().(*ast.FuncLit); !literal {
		return nil
	}
	return closure
}

// onlyTarget returns what the first reference in an object names, if there is only one choice.
func onlyTarget(obj *object) *object {
	if c := obj.cells[0]; c != nil && len(c.to) == 1 {
		return c.to[0].object
	}
	return nil
}

// surelyAssigns reports whether a closure assigns a variable in code that Go's compiler cannot drop as dead.
func surelyAssigns(fn *ssa.Function, variable *ssa.FreeVar) bool {
	for _, block := range fn.Blocks {
		if test, ok := block.Instrs[len(block.Instrs)-1].(*ssa.If); ok && foldable(test.Cond) {
			return false
		}
	}
	return slices.ContainsFunc(*variable.Referrers(), func(use ssa.Instruction) bool {
		store, ok := use.(*ssa.Store)
		return ok && store.Addr == variable
	})
}

func foldable(v ssa.Value) bool {
	if op, ok := v.(*ssa.BinOp); ok {
		return foldable(op.X) && foldable(op.Y)
	}
	_, constant := v.(*ssa.Const)
	return constant
}

// shareCaptured points a table's closure at the image, where launches put the variable that it has captured.
func (t *translator) shareCaptured(known *table) {
	closure := closureIn(known)
	i := slices.IndexFunc(t.image.roots, func(r *root) bool { return r.captured == known.shares })
	if i < 0 {
		i = len(t.image.roots)
		t.addRoot(&root{global: known.global, captured: known.shares, shape: t.elemOf(closure.fn.FreeVars[0].Type()), why: known.doubt})
	}
	r, pointer := t.image.roots[i], spot{object: closure.held[0]}
	pointer.put(0, 8, uint64(r.offset))
	pointer.put(tagOffset, 4, uint64(t.pool(r.shape).id))
	pointer.cells[0].to = []target{{object: t.pool(r.shape)}}
}
