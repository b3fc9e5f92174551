package source

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"iter"
	"slices"
)

// go/ssa spends several instructions on each element of a literal. A package variable whose initialiser
// is only data is therefore kept from it, and the translation reads the syntax.

// maxElements is the most elements in the literals of one declaration. Checking their types takes 300 bytes each.
const maxElements = 1 << 22

// refuseHugeLiterals runs before the types are checked.
func (p *Program) refuseHugeLiterals(pkg *Package, file *ast.File) {
	for _, decl := range file.Decls {
		group, ok := decl.(*ast.GenDecl)
		if !ok || group.End()-group.Pos() < 2*maxElements {
			continue
		}
		for _, spec := range group.Specs {
			var literals []*ast.CompositeLit
			elements := 0
			ast.Inspect(spec, func(n ast.Node) bool {
				if literal, ok := n.(*ast.CompositeLit); ok {
					literals, elements = append(literals, literal), elements+len(literal.Elts)
				}
				return elements <= maxElements
			})
			if elements <= maxElements {
				continue
			}
			for _, literal := range literals {
				literal.Elts = nil
			}
			message := fmt.Sprintf("a literal has more than the limit of %d elements", maxElements)
			pkg.Errors = append(pkg.Errors, types.Error{Fset: p.Fset, Pos: literals[0].Pos(), Msg: message})
			pkg.huge = append(pkg.huge, spec)
		}
	}
}

// TooLarge reports whether a package variable's literal was past the limit, and so was not read.
func (p *Program) TooLarge(v *types.Var) bool {
	return slices.ContainsFunc(p.byTypes[v.Pkg()].huge, func(spec ast.Spec) bool { return spec.Pos() <= v.Pos() && v.Pos() < spec.End() })
}

func (pkg *Package) setLiteralsAside() {
	pkg.literals = map[*types.Var]ast.Expr{}
	pkg.Info.InitOrder = slices.DeleteFunc(pkg.Info.InitOrder, func(init *types.Initializer) bool {
		if _, ok := init.Rhs.(*ast.CompositeLit); !ok || len(init.Lhs) > 1 || !isData(pkg.Info, init.Rhs, init.Lhs[0].Type()) {
			return false
		}
		pkg.literals[init.Lhs[0]] = init.Rhs
		return true
	})
}

// Literal returns a package variable's initialiser if that is only data, and what its expressions mean.
func (p *Program) Literal(v *types.Var) (ast.Expr, *types.Info) {
	pkg := p.byTypes[v.Pkg()]
	return pkg.literals[v], pkg.Info
}

// isData reports whether an expression, as a value of type t, is a constant, nil, or a literal of an array,
// slice or struct of those, or the address of such a literal.
func isData(info *types.Info, e ast.Expr, t types.Type) bool {
	literal := LiteralIn(e)
	switch meaning := info.Types[e]; {
	case meaning.IsNil():
		return true
	case types.IsInterface(t) || isUnsafe(t):
		return false
	case literal == nil:
		return meaning.Value != nil
	}
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if _, isMap := t.Underlying().(*types.Map); isMap {
		return false
	}
	for i, element := range Elements(info, literal, t) {
		var part types.Type
		if fields, ok := t.Underlying().(*types.Struct); ok {
			part = fields.Field(int(i)).Type()
		} else {
			part = t.Underlying().(interface{ Elem() types.Type }).Elem()
		}
		if !isData(info, element, part) {
			return false
		}
	}
	return true
}

// LiteralIn returns the composite literal that e is, or is the address of. It is nil for any other expression.
func LiteralIn(e ast.Expr) *ast.CompositeLit {
	if address, ok := e.(*ast.UnaryExpr); ok && address.Op == token.AND {
		e = address.X
	}
	literal, _ := e.(*ast.CompositeLit)
	return literal
}

// Elements yields the elements of a literal of an array, slice or struct type, each with its index or the number of its field.
func Elements(info *types.Info, literal *ast.CompositeLit, t types.Type) iter.Seq2[int64, ast.Expr] {
	fields, isStruct := t.Underlying().(*types.Struct)
	return func(yield func(int64, ast.Expr) bool) {
		var i int64
		for _, e := range literal.Elts {
			if pair, ok := e.(*ast.KeyValueExpr); ok && isStruct {
				e, i = pair.Value, 0
				for fields.Field(int(i)).Name() != pair.Key.(*ast.Ident).Name {
					i++
				}
			} else if ok {
				e = pair.Value
				i, _ = constant.Int64Val(constant.ToInt(info.Types[pair.Key].Value))
			}
			if !yield(i, e) {
				return
			}
			i++
		}
	}
}
