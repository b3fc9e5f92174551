package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"

	"github.com/gokiln/kiln/internal/abi/stored"
	"golang.org/x/tools/go/ast/inspector"
)

// A syntaxIndex says where a package mentions each variable and function, by the place of its declaration.
type syntaxIndex struct {
	root     inspector.Cursor
	uses     map[token.Pos][]inspector.Cursor
	bodies   map[token.Pos]bool   // the functions that have one
	local    map[string]bool      // the names of the types that functions declare
	excluded map[string]token.Pos // the names in the files that other builds include
}

// syntax returns the package's index. It keeps the code that is dropped from the files later.
func (pkg *Package) syntax() *syntaxIndex {
	if pkg.indexed != nil {
		return pkg.indexed
	}
	var files []*ast.File
	for _, f := range pkg.Files {
		files = append(files, f.Syntax)
	}
	index := &syntaxIndex{root: inspector.New(files).Root(), uses: map[token.Pos][]inspector.Cursor{}, bodies: map[token.Pos]bool{}}
	index.local = stored.LocalTypes(files...)
	for c := range index.root.Preorder((*ast.Ident)(nil), (*ast.FuncDecl)(nil)) {
		switch n := c.Node().(type) {
		case *ast.FuncDecl:
			index.bodies[n.Name.Pos()] = n.Body != nil
		case *ast.Ident:
			switch obj := pkg.Info.Uses[n].(type) {
			case *types.Var, *types.Func:
				index.uses[obj.Pos()] = append(index.uses[obj.Pos()], c)
			}
		}
	}
	pkg.indexed = index
	return index
}

// mentions returns the uses of a variable or function: in its own package, and in the user's that can name it.
func (p *Program) mentions(obj types.Object) (list []mention) {
	home := p.byTypes[obj.Pkg()]
	importable := obj.Exported() && obj.Parent() == obj.Pkg().Scope()
	for _, pkg := range p.loaded {
		if pkg.Info != nil && (pkg == home || importable && !pkg.Library()) {
			for _, c := range pkg.syntax().uses[obj.Pos()] {
				list = append(list, mention{Cursor: c, pkg: pkg})
			}
		}
	}
	return list
}

// HasNamesake reports whether a function declares a type with the name of one of its package's.
// Package reflect, and so a launch, cannot tell the two apart.
func (p *Program) HasNamesake(obj *types.TypeName) bool {
	home := p.byTypes[obj.Pkg()]
	return home != nil && home.Info != nil && home.syntax().local[obj.Name()]
}

func (p *Program) hasSource(fn *types.Func) bool {
	return p.HasBodies(fn.Pkg()) && p.byTypes[fn.Pkg()].syntax().bodies[fn.Pos()]
}

// function returns the declared function that m is directly in. It is nil inside a function literal.
func (m mention) function() *types.Func {
	for c := range m.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		if decl, ok := c.Node().(*ast.FuncDecl); ok {
			fn, _ := m.pkg.Info.Defs[decl.Name].(*types.Func)
			return fn
		}
		break
	}
	return nil
}

// outsiders doubts a top-level name that code which has not been loaded may mention.
func (w *watch) outsiders(obj types.Object) {
	home := w.p.byTypes[obj.Pkg()]
	if home.Library() {
		return
	}
	if obj.Exported() && home.Name != "main" {
		w.write(obj.Pos(), "is exported, so any importer could write it")
	}
	if pos := w.p.excludedNames(home)[obj.Name()]; pos.IsValid() && !home.dispatches(obj) {
		w.write(pos, "is named in a file that this build leaves out")
	}
}

func (p *Program) excludedNames(pkg *Package) map[string]token.Pos {
	index := pkg.syntax()
	if index.excluded != nil {
		return index.excluded
	}
	index.excluded = map[string]token.Pos{}
	replaced := p.hasFallback(pkg) // kernels run that in place of the files for particular hosts
	for _, path := range pkg.Excluded {
		text, err := p.Read(path)
		if err != nil || IsGenerated(path, text) {
			continue
		}
		file, err := parser.ParseFile(p.Fset, path, text, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil || file.Name.Name != pkg.Name {
			continue
		}
		if replaced && !Portable(path, Constraint(file)) {
			continue
		}
		for n := range ast.Preorder(file) {
			if id, ok := n.(*ast.Ident); ok && !index.excluded[id.Name].IsValid() {
				index.excluded[id.Name] = id.Pos()
			}
		}
	}
	return index.excluded
}
