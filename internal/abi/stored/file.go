package stored

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"strconv"
	"strings"
)

// A File is a Go file, split into its top-level declarations.
type File struct {
	Name    string // the base name
	Package string

	text      []byte
	lines     *token.File
	goVersion string // from its //go:build line
	imports   []importSpec
	decls     []*Declaration
	local     map[string]bool // see LocalTypes
}

type importSpec struct{ name, path string }

// ParseFile splits a file. It keeps the text, and drops the syntax tree.
func ParseFile(name string, text []byte) (*File, error) {
	files := token.NewFileSet()
	tree, err := parser.ParseFile(files, name, withoutNumbers(text), parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	f := &File{Name: name, Package: tree.Name.Name, text: text, lines: files.File(tree.FileStart), goVersion: tree.GoVersion}
	f.local = LocalTypes(tree)
	for _, spec := range tree.Imports {
		imported := importSpec{}
		imported.path, _ = strconv.Unquote(spec.Path.Value)
		if spec.Name != nil {
			imported.name = spec.Name.Name
		}
		f.imports = append(f.imports, imported)
	}
	for _, decl := range tree.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			f.addFunction(decl)
		case *ast.GenDecl:
			f.addGroup(decl)
		}
	}
	return f, nil
}

// Constraint returns the expression of a file's //go:build line, or nil. A file without one may have
// the older "// +build" lines, which the go command still obeys if a blank line follows them.
func Constraint(file *ast.File) constraint.Expr {
	var older constraint.Expr
	for _, group := range file.Comments {
		if group.Pos() > file.Package {
			break
		}
		for _, comment := range group.List {
			expr, err := constraint.Parse(comment.Text)
			switch {
			case err != nil:
			case constraint.IsGoBuild(comment.Text):
				return expr
			case group == file.Doc:
			case older == nil:
				older = expr
			default:
				older = &constraint.AndExpr{X: older, Y: expr}
			}
		}
	}
	return older
}

// Size returns the bytes in the file.
func (f *File) Size() int { return len(f.text) }

// At returns the declaration whose name is at an offset, or else those whose text holds it.
// A function comes without its signature.
func (f *File) At(offset int) (found []*Declaration) {
	for _, d := range f.decls {
		switch {
		case strings.HasSuffix(d.Key, "()"):
		case d.name == offset:
			return []*Declaration{d}
		case d.start <= offset && offset < d.end && d.start <= d.name && d.name < d.end:
			found = append(found, d)
		}
	}
	return found
}

func (f *File) add(key string, name *ast.Ident, text ast.Node, context string) *Declaration {
	d := &Declaration{
		Key: key, file: f, context: context,
		name: f.lines.Offset(name.Pos()), start: f.lines.Offset(text.Pos()), end: f.lines.Offset(text.End()),
	}
	if key == "init" || key == "_" {
		sum := sha256.New()
		d.digest(sum, nil)
		d.Key = fmt.Sprintf("%s#%.4x", key, sum.Sum(nil))
	}
	f.decls = append(f.decls, d)
	return d
}

func (f *File) addFunction(fn *ast.FuncDecl) {
	key := fn.Name.Name
	if fn.Recv.NumFields() > 0 {
		key = baseType(fn.Recv.List[0].Type) + "." + key
	}
	f.add(key, fn.Name, fn, directives(fn.Doc)).HasCode = true
	f.add(SignatureKey(key), fn.Name, fn.Type, "")
}

// addGroup gives each name of a group only its own line, so that editing the others is harmless.
func (f *File) addGroup(group *ast.GenDecl) {
	var valued *ast.ValueSpec // a constant without a value repeats the last that has one
	for number, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			d := f.add(spec.Name.Name, spec.Name, spec, "type")
			d.IsType = true
			if spec.Assign.IsValid() {
				d.aliasOf = baseType(spec.Type)
			}
		case *ast.ValueSpec:
			if valued == nil || group.Tok == token.VAR || len(spec.Values) > 0 {
				valued = spec
			}
			context := group.Tok.String() + directives(group.Doc) + directives(spec.Doc)
			if group.Tok == token.CONST && mentionsIota(valued) {
				context += fmt.Sprint(" iota ", number)
			}
			for i, name := range spec.Names {
				f.add(name.Name, name, valued, fmt.Sprint(context, " name ", i)).HasCode = holdsFunction(valued)
			}
		}
	}
}

func holdsFunction(n ast.Node) bool {
	for n := range ast.Preorder(n) {
		if _, ok := n.(*ast.FuncLit); ok {
			return true
		}
	}
	return false
}

func mentionsIota(n ast.Node) bool {
	for n := range ast.Preorder(n) {
		if id, ok := n.(*ast.Ident); ok && id.Name == "iota" {
			return true
		}
	}
	return false
}

// baseType returns the T of T, *T, (T) or T[...], or "" for any other type.
func baseType(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.StarExpr:
		return baseType(e.X)
	case *ast.ParenExpr:
		return baseType(e.X)
	case *ast.IndexExpr:
		return baseType(e.X)
	case *ast.IndexListExpr:
		return baseType(e.X)
	}
	return ""
}

// directives returns the comments that bear on a declaration's meaning.
func directives(doc *ast.CommentGroup) (text string) {
	if doc == nil {
		return ""
	}
	for _, comment := range doc.List {
		if strings.HasPrefix(comment.Text, "//kiln:") || strings.HasPrefix(comment.Text, "//go:embed") {
			text += "\n" + strings.Join(strings.Fields(comment.Text), " ")
		}
	}
	return text
}
