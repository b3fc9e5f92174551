package stored

import (
	"go/ast"
	"go/token"
)

// isLocal reports whether an identifier is sure to mean a function's own variable, and not a package's.
// The stack has the nodes around it, the outermost first.
func isLocal(id *ast.Ident, stack []ast.Node) bool {
	for i, around := range stack {
		inner := ast.Node(id)
		if i+1 < len(stack) {
			inner = stack[i+1]
		}
		for _, name := range declaredFor(inner, around) {
			if declared, ok := name.(*ast.Ident); ok && declared.Name == id.Name {
				return true
			}
		}
	}
	return false
}

// declaredFor returns the variables that a node brings into scope for one of its children.
func declaredFor(child, n ast.Node) (names []ast.Expr) {
	var statements []ast.Stmt
	switch n := n.(type) {
	case *ast.FuncDecl:
		return parameters(child == n.Body, n.Recv, n.Type.Params, n.Type.Results)
	case *ast.FuncLit:
		return parameters(child == n.Body, n.Type.Params, n.Type.Results)
	case *ast.RangeStmt:
		if child == n.Body && n.Tok == token.DEFINE {
			return []ast.Expr{n.Key, n.Value}
		}
	case *ast.BlockStmt:
		statements = n.List
	case *ast.CaseClause:
		statements = n.Body
	case *ast.IfStmt:
		statements = []ast.Stmt{n.Init}
	case *ast.ForStmt:
		statements = []ast.Stmt{n.Init}
	case *ast.SwitchStmt:
		statements = []ast.Stmt{n.Init}
	}
	for _, s := range statements {
		if s != nil && s.End() <= child.Pos() {
			names = append(names, declaredBy(s)...)
		}
	}
	return names
}

func parameters(inScope bool, lists ...*ast.FieldList) (names []ast.Expr) {
	for _, list := range lists {
		if list == nil || !inScope {
			continue
		}
		for _, field := range list.List {
			names = appendNames(names, field.Names)
		}
	}
	return names
}

func declaredBy(s ast.Stmt) (names []ast.Expr) {
	switch s := s.(type) {
	case *ast.AssignStmt:
		if s.Tok == token.DEFINE {
			return s.Lhs
		}
	case *ast.DeclStmt:
		for _, spec := range s.Decl.(*ast.GenDecl).Specs {
			if value, ok := spec.(*ast.ValueSpec); ok {
				names = appendNames(names, value.Names)
			}
		}
	}
	return names
}

func appendNames(list []ast.Expr, names []*ast.Ident) []ast.Expr {
	for _, name := range names {
		list = append(list, name)
	}
	return list
}

// LocalTypes returns the names of the types that the files declare inside functions.
func LocalTypes(files ...*ast.File) map[string]bool {
	names := map[string]bool{}
	for _, file := range files {
		ast.Inspect(file, func(n ast.Node) bool {
			if statement, ok := n.(*ast.DeclStmt); ok {
				for _, spec := range statement.Decl.(*ast.GenDecl).Specs {
					if spec, ok := spec.(*ast.TypeSpec); ok && !spec.Assign.IsValid() {
						names[spec.Name.Name] = true
					}
				}
			}
			return true
		})
	}
	return names
}
