package source

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
)

// foldRanges marks the operand of "for i := range *p" as a constant. go/ssa would evaluate it, and so
// fault on a nil p, but the specification says: "if at most one iteration variable is present and
// x or len(x) is constant, the range expression is not evaluated". Only the constant's type is read.
func (pkg *Package) foldRanges() {
	for _, f := range pkg.Files {
		for n := range ast.Preorder(f.Syntax) {
			if loop, ok := n.(*ast.RangeStmt); ok && loop.Value == nil && pkg.hasConstantLength(loop.X) {
				operand := ast.Unparen(loop.X)
				folded := pkg.Info.Types[operand]
				folded.Value = constant.MakeUnknown()
				pkg.Info.Types[operand] = folded
			}
		}
	}
}

// hasConstantLength reports whether x is an array or a pointer to one, and holds no call and no receive.
func (pkg *Package) hasConstantLength(x ast.Expr) bool {
	typ := pkg.Info.TypeOf(x)
	if typ == nil {
		return false
	}
	if pointer, ok := typ.Underlying().(*types.Pointer); ok {
		typ = pointer.Elem()
	}
	_, ok := typ.Underlying().(*types.Array)
	ast.Inspect(x, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			ok = ok && (pkg.Info.Types[n].Value != nil || pkg.Info.Types[n.Fun].IsType())
		case *ast.UnaryExpr:
			ok = ok && n.Op != token.ARROW
		case *ast.FuncLit:
			return false
		}
		return ok
	})
	return ok
}
