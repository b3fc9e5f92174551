package source

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/gokiln/kiln/internal/abi/stored"
)

// An unread list was kept from the parser for its length. Unless it is a table of plain numbers, it is past the limit.
type unread struct {
	brace   token.Pos
	numbers int // as in a stored.HugeList
	text    []byte
}

// takeUnread reports whether n holds unread lists, and strikes them off.
func (pkg *Package) takeUnread(n ast.Node) bool {
	before := len(pkg.unread)
	pkg.unread = slices.DeleteFunc(pkg.unread, func(u unread) bool { return n.Pos() <= u.brace && u.brace < n.End() })
	return len(pkg.unread) < before
}

// unreadNumbers stands for all the elements of a literal.
type unreadNumbers struct {
	ast.BadExpr
	text []byte
}

// read yields each number with its index.
func (u *unreadNumbers) read(yield func(int64, ast.Expr) bool) {
	s := stored.ScanWithoutLines(u.text)
	for i, last := int64(0), token.ILLEGAL; last != token.EOF; {
		_, kind, spelling := s.Scan()
		if kind.IsLiteral() {
			var e ast.Expr = &ast.BasicLit{Kind: kind, Value: spelling}
			if last == token.SUB {
				e = &ast.UnaryExpr{Op: token.SUB, X: e}
			}
			if !yield(i, e) {
				return
			}
			i++
		}
		last = kind
	}
}
