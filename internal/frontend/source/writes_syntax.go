package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// Code that has no SSA form can write a table too. It is judged from its syntax, more strictly.

func (pkg *Package) mentionInDropped(obj types.Object) token.Pos {
	for _, root := range pkg.dropped {
		for n := range ast.Preorder(root) {
			if id, ok := n.(*ast.Ident); ok && pkg.Info.Uses[id] == obj {
				return id.Pos()
			}
		}
	}
	return token.NoPos
}

// scanDropped looks at the uses of a variable in the functions that had errors.
func (w *watch) scanDropped(pkg *Package, obj types.Object, distance int) {
	for _, root := range pkg.dropped {
		w.scan(pkg.Info, root, obj, distance)
	}
}

func (w *watch) scan(info *types.Info, root ast.Node, obj types.Object, distance int) {
	ast.PreorderStack(root, nil, func(n ast.Node, stack []ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok && info.Uses[id] == obj {
			w.mention(info, id, stack, distance)
		}
		return true
	})
}

// alias goes on to the uses of the local variable that name declares, and reports whether it declares one.
func (w *watch) alias(info *types.Info, root ast.Node, name ast.Expr, distance int) bool {
	id, _ := name.(*ast.Ident)
	local := info.Defs[id]
	if local != nil {
		w.scan(info, root, local, distance)
	}
	return local != nil
}

// mention climbs from a variable's name to the largest expression that is a part of it,
// and judges what is done with that.
func (w *watch) mention(info *types.Info, part ast.Expr, stack []ast.Node, distance int) {
	pos := part.Pos()
	for _, parent := range slices.Backward(stack) {
		if larger, ok := parent.(ast.Expr); ok && selects(info, larger, part) {
			part = larger
			continue
		}
		t := info.TypeOf(part)
		shares := t == nil || holdsPointers(t) && (w.deep || !info.Types[part].Addressable())
		switch parent := parent.(type) {
		case *ast.AssignStmt:
			if slices.Contains(parent.Lhs, part) {
				w.write(pos, "is written")
			} else if shares && len(parent.Lhs) == len(parent.Rhs) && w.alias(info, stack[0], parent.Lhs[slices.Index(parent.Rhs, part)], distance) {
				return
			}
		case *ast.IncDecStmt:
			w.write(pos, "is written")
		case *ast.RangeStmt:
			if parent.X != part {
				w.write(pos, "is written")
			} else if parent.Value == nil || info.TypeOf(parent.Value) != nil && !holdsPointers(info.TypeOf(parent.Value)) {
				return
			} else if w.alias(info, stack[0], parent.Value, distance) {
				return
			}
		case *ast.BinaryExpr:
			return
		case *ast.SelectorExpr: // a method
			if selection := info.Selections[parent]; selection != nil {
				if !pointerReceiver(selection) && !shares {
					return
				}
				if method := w.p.SSA.FuncValue(selection.Obj().(*types.Func)); method != nil {
					w.argument(trail{distance: distance}, nil, method, 0, pos)
					return
				}
			}
			shares = true
		case *ast.CallExpr:
			if shares && w.passed(info, parent, part, distance) {
				return
			}
		}
		if shares {
			w.escape(pos)
		}
		return
	}
}

func pointerReceiver(s *types.Selection) bool {
	_, ok := s.Obj().(*types.Func).Signature().Recv().Type().(*types.Pointer)
	return ok
}

// selects reports whether larger is a field, element, slice or address of part.
func selects(info *types.Info, larger, part ast.Expr) bool {
	switch e := larger.(type) {
	case *ast.ParenExpr, *ast.StarExpr:
		return true
	case *ast.UnaryExpr:
		return e.Op == token.AND
	case *ast.IndexExpr:
		return e.X == part
	case *ast.SliceExpr:
		return e.X == part
	case *ast.SelectorExpr:
		selection := info.Selections[e]
		return e.Sel == part || selection != nil && selection.Kind() == types.FieldVal
	}
	return false
}

// passed judges an argument of a call, and reports whether it could.
func (w *watch) passed(info *types.Info, call *ast.CallExpr, arg ast.Expr, distance int) bool {
	i := slices.Index(call.Args, arg)
	flat := isFlatSlice(info.TypeOf(arg))
	if to := info.Types[call.Fun]; to.IsType() {
		return !holdsPointers(to.Type)
	}
	switch callee := typeutil.Callee(info, call).(type) {
	case *types.Builtin:
		if i == 1 && (callee.Name() == "copy" || callee.Name() == "append" && call.Ellipsis.IsValid()) {
			return flat
		}
		return callee.Name() == "len" || callee.Name() == "cap"
	case *types.Func:
		fn := w.p.SSA.FuncValue(callee.Origin())
		if fn == nil || i < 0 {
			return false
		}
		if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && info.Selections[selector] != nil && info.Selections[selector].Kind() == types.MethodVal {
			i++
		}
		if onlyReads(fn, i) || flat && callee.FullName() == "slices.Clone" {
			return true
		}
		if !fn.Signature.Variadic() {
			w.argument(trail{distance: distance}, nil, fn, i, arg.Pos())
			return true
		}
	}
	return false
}

// scanExcluded looks for the variable's name in the files that other builds of its package include.
func (w *watch) scanExcluded(pkg *Package, obj types.Object) {
	for _, path := range pkg.Excluded {
		text, err := w.p.Read(path)
		if err != nil || IsGenerated(path, text) {
			continue
		}
		file, err := parser.ParseFile(w.p.Fset, path, text, parser.SkipObjectResolution)
		if err != nil || file.Name.Name != pkg.Name {
			continue
		}
		for n := range ast.Preorder(file) {
			if id, ok := n.(*ast.Ident); ok && id.Name == obj.Name() {
				w.write(id.Pos(), "is named in a file that this build leaves out")
			}
		}
	}
}

// filledByToolchain reports whether a //go:embed or //go:linkname line gives the variable its value.
func (p *Program) filledByToolchain(obj types.Object) bool {
	file := p.FileAt(obj.Pos()).Syntax
	for _, group := range file.Comments {
		for _, c := range group.List {
			if words := strings.Fields(c.Text); len(words) > 1 && words[0] == "//go:linkname" && words[1] == obj.Name() {
				return true
			}
			if strings.HasPrefix(c.Text, "//go:embed") && c.Pos() < obj.Pos() && !namesBetween(obj.Pkg().Scope(), c.Pos(), obj.Pos()) {
				return true
			}
		}
	}
	return false
}

func namesBetween(scope *types.Scope, from, to token.Pos) bool {
	return slices.ContainsFunc(scope.Names(), func(name string) bool {
		pos := scope.Lookup(name).Pos()
		return from < pos && pos < to
	})
}
