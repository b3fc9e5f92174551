package vet

import (
	"go/ast"
	"go/token"
	"path/filepath"
	"strings"

	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/source"
	"golang.org/x/tools/go/analysis"
)

// A unit is the files of one pass: a package with or without its tests, or its external tests.
type unit struct {
	pass     *analysis.Pass
	external bool
	files    map[string]*token.File
	// anchor takes the reports that have no place of their own. It is the first directive, since
	// linters hide reports in generated files, and is not valid if Kiln has nothing to do here.
	anchor token.Pos
	dir    string
}

func newUnit(pass *analysis.Pass) *unit {
	u := &unit{pass: pass, external: strings.HasSuffix(pass.Pkg.Name(), "_test"), files: map[string]*token.File{}}
	var output token.Pos
	for _, syntax := range pass.Files {
		file := pass.Fset.File(syntax.FileStart)
		path, _ := filepath.Abs(file.Name())
		u.files[path] = file
		if len(syntax.Comments) > 0 && source.IsGenerated(path, []byte(syntax.Comments[0].List[0].Text)) {
			output = syntax.Package
		} else if !u.anchor.IsValid() {
			u.anchor = firstDirective(syntax)
		}
	}
	if !u.anchor.IsValid() {
		u.anchor = output
	}
	// The adjusted position leads from a file that cgo has rewritten back to the package's folder.
	u.dir, _ = filepath.Abs(filepath.Dir(pass.Fset.Position(u.anchor).Filename))
	return u
}

func firstDirective(file *ast.File) token.Pos {
	for _, group := range file.Comments {
		for _, c := range group.List {
			if frontend.MentionsKernel([]byte(c.Text)) {
				return c.Pos()
			}
		}
	}
	return token.NoPos
}

// find returns the place in the unit's files, or NoPos.
func (u *unit) find(p token.Position) token.Pos {
	file := u.files[p.Filename]
	if file == nil || p.Line < 1 || p.Line > file.LineCount() {
		return token.NoPos
	}
	return file.Pos(min(file.Offset(file.LineStart(p.Line))+max(p.Column-1, 0), file.Size()))
}

func (u *unit) report(pos token.Pos, message string) {
	u.pass.Report(analysis.Diagnostic{Pos: pos, Message: message})
}
