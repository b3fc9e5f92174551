package source

import (
	"go/ast"
	"go/types"
)

// addSelectors notes the names under which a new method would change what n means with no error.
// Such a method can hide a field or method that is reached through an embedded field, and it can
// make a type implement an interface. A library meets the user's types only through interfaces.
func addSelectors(names map[string]bool, pkg *Package, n ast.Node) {
	info, own := pkg.Info, !pkg.Library()
	for n := range ast.Preorder(n) {
		e, ok := n.(ast.Expr)
		if !ok {
			continue
		}
		if selector, ok := e.(*ast.SelectorExpr); ok && own && info.Selections[selector] != nil && len(info.Selections[selector].Index()) > 1 {
			names[selector.Sel.Name] = true
		}
		if t := info.Types[e].Type; t != nil && types.IsInterface(t) {
			for method := range t.Underlying().(*types.Interface).Methods() {
				names[method.Name()] = true
			}
		}
	}
}
