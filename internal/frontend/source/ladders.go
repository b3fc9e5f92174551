package source

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
)

// go/ssa needs memory that grows as the square of the number of branches that lead to one place.
// So long chains of && and || are regrouped, and a switch, which cannot be, has a limit.

const (
	maxTerms = 64     // in a chain of && or || that is left as it is
	maxCases = 12_000 // values in a switch, or conditions in a chain of "else if"
)

// regroupChains turns a || b || c || d into ((a || b) == true) || ((c || d) == true), with larger groups.
// The comparison makes each group end in a join of its own.
func (pkg *Package) regroupChains() {
	for _, f := range pkg.Files {
		for n := range ast.Preorder(f.Syntax) {
			root, ok := n.(*ast.BinaryExpr)
			if !ok || root.Op != token.LOR && root.Op != token.LAND {
				continue
			}
			typ, links := pkg.Info.Types[root], chainOf(root)
			if len(links) <= maxTerms || !typ.IsValue() || typ.Value != nil {
				continue
			}
			for len(links) > maxTerms {
				var groups []link
				for group := range slices.Chunk(links, maxTerms) {
					groups = append(groups, link{group[0].operator, pkg.isTrue(pkg.joined(group, root.Op, typ), typ)})
				}
				links = groups
			}
			*root = *pkg.joined(links, root.Op, typ).(*ast.BinaryExpr)
		}
	}
}

// A link is a term of a chain, and the place of the operator before it.
type link struct {
	operator token.Pos
	term     ast.Expr
}

func chainOf(root *ast.BinaryExpr) (links []link) {
	var rest ast.Expr = root
	for {
		pair, ok := rest.(*ast.BinaryExpr)
		if !ok || pair.Op != root.Op {
			break
		}
		links, rest = append(links, link{pair.OpPos, pair.Y}), pair.X
	}
	links = append(links, link{term: rest})
	slices.Reverse(links)
	return links
}

func (pkg *Package) joined(links []link, op token.Token, typ types.TypeAndValue) ast.Expr {
	chain := links[0].term
	for _, l := range links[1:] {
		chain = &ast.BinaryExpr{X: chain, OpPos: l.operator, Op: op, Y: l.term}
		pkg.Info.Types[chain] = typ
	}
	return chain
}

func (pkg *Package) isTrue(e ast.Expr, typ types.TypeAndValue) ast.Expr {
	yes := &ast.Ident{NamePos: e.End(), Name: "true"}
	comparison := &ast.BinaryExpr{X: e, Op: token.EQL, Y: yes}
	pkg.Info.Types[comparison] = typ
	typ.Value = constant.MakeBool(true)
	pkg.Info.Types[yes] = typ
	return comparison
}

// refuseLongSwitches adds an error for each that is past the limit, which drops its function.
func (pkg *Package) refuseLongSwitches() {
	for _, f := range pkg.Files {
		before := map[ast.Stmt]int{} // the conditions that precede an "else"
		for n := range ast.Preorder(f.Syntax) {
			cases := 0
			switch n := n.(type) {
			case *ast.IfStmt:
				before[n.Else] = before[n] + 1
				cases = before[n] + 1
			case *ast.BlockStmt:
				for _, stmt := range n.List {
					if clause, ok := stmt.(*ast.CaseClause); ok {
						cases += len(clause.List)
					}
				}
			}
			if cases > maxCases {
				message := fmt.Sprintf("this chooses among more than %d cases; index a table, or split it among several functions", maxCases)
				pkg.Errors = append(pkg.Errors, types.Error{Pos: n.Pos(), Msg: message})
			}
		}
	}
}
