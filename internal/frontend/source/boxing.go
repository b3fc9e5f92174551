package source

import (
	"go/ast"
	"go/token"
	"go/types"
)

// Go's compiler makes most interface values from their operand's address. An operand that has none,
// such as the literal in f(T{v.n}, v.next()), is copied to a temporary where it stands, and so is read
// before the calls that follow it.

// copiedOperands returns the expressions that the compiler copies in that way. results are those of the function.
func copiedOperands(info *types.Info, body ast.Node, results *types.Tuple) map[ast.Expr]bool {
	copied := map[ast.Expr]bool{}
	ast.Inspect(body, func(n ast.Node) bool {
		conversions(info, n, results, func(e ast.Expr, to types.Type) {
			from := info.Types[e]
			if to != nil && types.IsInterface(to) && from.IsValue() && !from.Addressable() && boxedByAddress(from.Type) {
				copied[e] = true
			}
		})
		_, nested := n.(*ast.FuncLit)
		return !nested || n == body
	})
	return copied
}

// conversions visits the operands of n that are converted, each with the type that it gets.
func conversions(info *types.Info, n ast.Node, results *types.Tuple, visit func(e ast.Expr, to types.Type)) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		for i, e := range n.Rhs {
			visit(e, info.TypeOf(n.Lhs[i]))
		}
	case *ast.ValueSpec:
		for i, e := range n.Values {
			visit(e, info.TypeOf(n.Names[i]))
		}
	case *ast.ReturnStmt:
		for i, e := range n.Results {
			visit(e, results.At(i).Type())
		}
	case *ast.BinaryExpr:
		if n.Op == token.EQL || n.Op == token.NEQ {
			visit(n.X, info.TypeOf(n.Y))
			visit(n.Y, info.TypeOf(n.X))
		}
	case *ast.CallExpr:
		for i, e := range n.Args {
			visit(e, argumentType(info, n, i))
		}
	case *ast.CompositeLit:
		for i, e := range n.Elts {
			to := elementType(info.TypeOf(n), i)
			if pair, ok := e.(*ast.KeyValueExpr); ok {
				name, _ := pair.Key.(*ast.Ident)
				if field, ok := info.Uses[name].(*types.Var); ok && field.IsField() {
					to = field.Type()
				}
				e = pair.Value
			}
			visit(e, to)
		}
	}
}

func argumentType(info *types.Info, call *ast.CallExpr, i int) types.Type {
	callee := info.Types[call.Fun]
	if callee.IsType() || callee.Type == nil {
		return callee.Type
	}
	signature, ok := callee.Type.Underlying().(*types.Signature)
	if !ok || signature.Params().Len() == 0 {
		return nil
	}
	last := signature.Params().Len() - 1
	typ := signature.Params().At(min(i, last)).Type()
	if signature.Variadic() && i >= last && !call.Ellipsis.IsValid() {
		return elementType(typ, 0)
	}
	return typ
}

// elementType returns the type of the ith part of a composite literal.
func elementType(literal types.Type, i int) types.Type {
	switch typ := literal.Underlying().(type) {
	case *types.Pointer: // an inner literal whose & is left out
		return elementType(typ.Elem(), i)
	case *types.Struct:
		return typ.Field(i).Type()
	case interface{ Elem() types.Type }:
		return typ.Elem()
	}
	return nil
}

// boxedByAddress is false for what the runtime takes in registers: a string, a slice, and 2, 4 or 8
// aligned bytes without pointers. It is false too for a type whose size depends on type parameters.
func boxedByAddress(typ types.Type) bool {
	if _, several := typ.(*types.Tuple); several || holds(typ, isOpen) || types.IsInterface(typ) {
		return false
	}
	size := Sizes.Sizeof(typ)
	if (size == 2 || size == 4 || size == 8) && Sizes.Alignof(typ) == size && !holds(typ, isPointer) {
		return false
	}
	for {
		switch u := typ.Underlying().(type) {
		case *types.Slice:
			return false
		case *types.Basic:
			return u.Kind() != types.String
		case *types.Array:
			if u.Len() != 1 {
				return true
			}
			typ = u.Elem()
		case *types.Struct:
			if u.NumFields() != 1 {
				return true
			}
			typ = u.Field(0).Type()
		default:
			return true
		}
	}
}

// holds reports whether a type, or one of its fields or elements, matches.
func holds(typ types.Type, matches func(types.Type) bool) bool {
	switch u := typ.Underlying().(type) {
	case *types.Array:
		return holds(u.Elem(), matches)
	case *types.Struct:
		for field := range u.Fields() {
			if holds(field.Type(), matches) {
				return true
			}
		}
		return false
	}
	return matches(typ)
}

// isOpen reports whether a type has no size yet.
func isOpen(typ types.Type) bool {
	_, parameter := types.Unalias(typ).(*types.TypeParam)
	basic, ok := typ.(*types.Basic)
	return parameter || ok && basic.Info()&types.IsUntyped != 0
}

func isPointer(typ types.Type) bool {
	basic, ok := typ.Underlying().(*types.Basic)
	return !ok || basic.Kind() == types.UnsafePointer
}
