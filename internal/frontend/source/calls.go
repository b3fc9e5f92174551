package source

import (
	"go/ast"
	"go/types"
	"slices"
)

// OnlyCalls reports whether all that any code can do with a package variable is to select these methods.
func (p *Program) OnlyCalls(v *types.Var, methods ...string) bool {
	return !v.Exported() && !slices.ContainsFunc(p.mentions(v), func(m mention) bool {
		selector, ok := m.Parent().Node().(*ast.SelectorExpr)
		return !ok || !slices.Contains(methods, selector.Sel.Name)
	})
}
