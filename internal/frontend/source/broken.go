package source

import (
	"go/ast"
	"go/types"
	"slices"
)

// dropBroken removes the function bodies and initialisers that go/ssa could not build, such as
// those that call a launcher. They matter only if a kernel reaches them.
func (pkg *Package) dropBroken() {
	if len(pkg.Errors) > 0 {
		pkg.syntax() // while it still has all the code
	}
	pkg.broken = map[types.Object]types.Error{}
	valid := validity{}
	for _, f := range pkg.Files {
		for _, decl := range f.Syntax.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				if err, ok := pkg.errorIn(decl, valid); ok && decl.Body != nil {
					pkg.broken[pkg.Info.Defs[decl.Name]] = err
					decl.Body = nil
				}
			case *ast.GenDecl:
				pkg.dropBrokenVariables(decl, valid)
				pkg.blankClashes(decl)
			}
		}
		// A declaration that clashes with another has no object, and go/ssa expects one.
		f.Syntax.Decls = slices.DeleteFunc(f.Syntax.Decls, func(d ast.Decl) bool {
			fn, ok := d.(*ast.FuncDecl)
			return ok && pkg.Info.Defs[fn.Name] == nil
		})
	}
	pkg.Info.InitOrder = slices.DeleteFunc(pkg.Info.InitOrder, func(init *types.Initializer) bool {
		_, broken := pkg.broken[init.Lhs[0]]
		return broken || slices.ContainsFunc(init.Lhs, func(v *types.Var) bool { return v.Name() != "_" && pkg.Types.Scope().Lookup(v.Name()) != v })
	})
}

// blankClashes gives go/ssa a blank object for each type, constant and variable whose name was taken.
func (pkg *Package) blankClashes(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		var names []*ast.Ident
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			names = []*ast.Ident{spec.Name}
		case *ast.ValueSpec:
			names = spec.Names
		}
		for _, name := range names {
			if pkg.Info.Defs[name] == nil {
				pkg.Info.Defs[name] = types.NewVar(name.Pos(), pkg.Types, "_", types.Typ[types.Int])
			}
		}
	}
}

func (pkg *Package) dropBrokenVariables(decl *ast.GenDecl, valid validity) {
	for _, spec := range decl.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		if !ok {
			continue
		}
		if err, ok := pkg.errorIn(spec, valid); ok {
			for _, name := range spec.Names {
				pkg.broken[pkg.Info.Defs[name]] = err
			}
		}
	}
}

// errorIn returns an error inside n. Go's checker is silent about uses of what is already wrong,
// so those count too, with the package's first error as their likely cause.
func (pkg *Package) errorIn(n ast.Node, valid validity) (found types.Error, broken bool) {
	for _, err := range pkg.Errors {
		if n.Pos() <= err.Pos && err.Pos <= n.End() {
			return err, true
		}
	}
	ast.Inspect(n, func(n ast.Node) bool {
		id, ok := n.(*ast.Ident)
		if broken || !ok || id.Name == "_" {
			return !broken
		}
		obj, used := pkg.Info.Uses[id]
		if !used {
			var defined bool
			obj, defined = pkg.Info.Defs[id]
			if defined && obj == nil {
				return true // the variable of a type switch
			}
		}
		switch obj.(type) {
		case *types.PkgName, *types.Builtin, *types.Label:
		default:
			broken = obj == nil || !valid.holds(obj.Type())
			if broken {
				found = pkg.causeOf(id, obj)
			}
		}
		return true
	})
	return found, broken
}

func (pkg *Package) causeOf(id *ast.Ident, obj types.Object) types.Error {
	if obj != nil {
		if decl := pkg.declaration(obj); decl != nil {
			for _, err := range pkg.Errors {
				if decl.Pos() <= err.Pos && err.Pos <= decl.End() {
					return err
				}
			}
		}
	} else {
		for _, f := range pkg.Files {
			for _, err := range pkg.Errors {
				if slices.ContainsFunc(f.Syntax.Imports, func(s *ast.ImportSpec) bool { return s.Path.Pos() == err.Pos }) {
					return err
				}
			}
		}
	}
	return types.Error{Pos: id.Pos(), Msg: id.Name + " depends on a declaration that does not compile; \"go vet\" shows which"}
}

// validity remembers which types are free of invalid parts.
type validity map[types.Type]bool

func (v validity) holds(t types.Type) bool {
	if known, ok := v[t]; ok {
		return known
	}
	v[t] = true
	ok := true
	switch t := t.Underlying().(type) {
	case *types.Basic:
		ok = t.Kind() != types.Invalid
	case *types.Map:
		ok = v.holds(t.Key()) && v.holds(t.Elem())
	case interface{ Elem() types.Type }:
		ok = v.holds(t.Elem())
	case *types.Signature:
		ok = v.holds(t.Params()) && v.holds(t.Results())
	case *types.Tuple:
		for part := range t.Variables() {
			ok = ok && v.holds(part.Type())
		}
	case *types.Struct:
		for part := range t.Fields() {
			ok = ok && v.holds(part.Type())
		}
	}
	v[t] = ok
	return ok
}
