package source

import (
	_ "embed"
	"go/ast"
	"go/parser"
	"go/types"
	"path/filepath"
	"slices"

	"golang.org/x/tools/txtar"
)

// substitutes has a file for each package of the standard library in which a kernel gets other functions.
//
//go:embed substitutes.txtar
var substitutes []byte

// unchanging has variables that nothing writes once the substitutes are in place, though their addresses go everywhere.
var unchanging = map[string]bool{"time.utcLoc": true, "time.localLoc": true}

// substitute adds a package's substitutes to its files, and removes the functions that they replace.
func (p *Program) substitute(pkg *Package) error {
	all := txtar.Parse(substitutes).Files
	i := slices.IndexFunc(all, func(f txtar.File) bool { return f.Name == pkg.Path })
	if i < 0 {
		return nil
	}
	path := filepath.Join(pkg.Dir, "kiln_substitutes.go")
	added, err := parser.ParseFile(p.Fset, path, "package "+pkg.Name+";"+string(all[i].Data), parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	replaced := map[string]bool{}
	for _, decl := range added.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok {
			replaced[qualifiedName(fn)] = true
		}
	}
	for _, f := range pkg.Files {
		f.Syntax.Decls = slices.DeleteFunc(f.Syntax.Decls, func(decl ast.Decl) bool {
			fn, ok := decl.(*ast.FuncDecl)
			return ok && replaced[qualifiedName(fn)]
		})
	}
	pkg.Files = append(pkg.Files, &File{Path: path, Syntax: added, Package: pkg})
	return nil
}

func qualifiedName(fn *ast.FuncDecl) string {
	if fn.Recv == nil {
		return fn.Name.Name
	}
	return types.ExprString(fn.Recv.List[0].Type) + "." + fn.Name.Name
}
