package source

import (
	"go/ast"
	"go/build"
	"go/token"
	"go/types"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
)

// declaration returns the syntax that declares a package-level constant, variable or type,
// or a function's signature.
func (pkg *Package) declaration(obj types.Object) ast.Node {
	if pkg.declared == nil {
		pkg.declared = map[token.Pos]ast.Node{}
		for _, f := range pkg.Files {
			for _, decl := range f.Syntax.Decls {
				switch decl := decl.(type) {
				case *ast.GenDecl:
					pkg.index(decl)
				case *ast.FuncDecl:
					pkg.declared[decl.Name.Pos()] = decl.Type
				}
			}
		}
	}
	return pkg.declared[obj.Pos()]
}

func (pkg *Package) index(decl *ast.GenDecl) {
	var valued ast.Node // a constant without a value repeats the last one
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			pkg.declared[spec.Name.Pos()] = spec
		case *ast.ValueSpec:
			if decl.Tok == token.VAR || len(spec.Values) > 0 {
				valued = spec
			}
			for _, name := range spec.Names {
				pkg.declared[name.Pos()] = valued
			}
		}
	}
}

// A Reach is the user's declarations that some code depends on.
type Reach struct {
	// Places has a position in each declaration reached.
	Places []token.Pos
	// Signatures has the position of each function that is named, perhaps by code that never runs.
	Signatures []token.Pos
	// Imports has the name of each package that is used, by its path.
	Imports map[string]string
	// Selectors has the names under which a new method could change the code's meaning.
	Selectors map[string]bool
	// Unportable has the first use of each file or constant that differs between systems.
	Unportable []Unportable
}

// Unportable is a use of something that is built for some systems only.
type Unportable struct {
	Pos        token.Pos // in the user's own code, or NoPos if the way from there is not known
	What       string
	Dependency string // the path of the dependency that it is in, if any
}

// Implied is what a translation depends on, though the syntax of its functions may not name it.
type Implied struct {
	Methods map[string]bool   // it has asked whether types have these, as package fmt does for String
	Types   []*types.TypeName // package variables may hold these in interface values
}

// Reach follows the given functions' syntax to the constants, types and variables that they name.
// calls says where the user's code leads to each function of a dependency.
func (p *Program) Reach(functions []ast.Node, calls map[ast.Node]token.Pos, implied ...Implied) Reach {
	reach := Reach{Imports: map[string]string{}, Selectors: map[string]bool{}}
	compiled := map[token.Pos]bool{}
	for _, n := range functions {
		if fn, ok := n.(*ast.FuncDecl); ok {
			compiled[fn.Name.Pos()] = true
		}
	}
	files, seen := map[*File]portability{}, map[ast.Node]bool{}
	refuse := func(f *File, use token.Pos, what string) {
		u := Unportable{Pos: use, What: what}
		if f.Package.Dependency() {
			u.Dependency = f.Package.Path
		}
		if !slices.ContainsFunc(reach.Unportable, func(other Unportable) bool { return other.Pos == use }) {
			reach.Unportable = append(reach.Unportable, u)
		}
	}
	note := func(f *File, use token.Pos) {
		if _, known := files[f]; !known {
			files[f] = p.portabilityOf(f)
			if files[f] == unportable {
				refuse(f, use, filepath.Base(f.Path))
			}
		}
	}
	var methods []reachedMethod
	// from is the place in the user's code that leads to n.
	var visit func(n ast.Node, from token.Pos)
	follow := func(obj types.Object, home *File, from token.Pos) {
		note(home, from)
		if _, ok := obj.(*types.Func); ok {
			reach.Signatures = append(reach.Signatures, obj.Pos())
		} else {
			reach.Places = append(reach.Places, obj.Pos())
		}
		if decl := home.Package.declaration(obj); decl != nil && !seen[decl] && !isFlag(home, obj) {
			methods = append(methods, p.portableMethods(obj, from)...)
			visit(decl, from)
		}
	}
	visit = func(n ast.Node, from token.Pos) {
		f := p.FileAt(n.Pos())
		if seen[n] || f == nil || f.Package.Info == nil {
			return
		}
		seen[n] = true
		addSelectors(reach.Selectors, f.Package, n)
		if f.Package.Library() {
			return
		}
		place := func(n ast.Node) token.Pos {
			if f.Package.Dependency() {
				return from
			}
			return n.Pos()
		}
		note(f, place(n))
		if _, signature := n.(*ast.FuncType); !signature {
			reach.Places = append(reach.Places, n.Pos())
		}
		for n := range ast.Preorder(n) {
			id, _ := n.(*ast.Ident)
			obj := f.Package.Info.Uses[id]
			if name, ok := obj.(*types.PkgName); ok {
				reach.Imports[name.Imported().Path()] = name.Imported().Name()
			}
			// A method that only the host calls can still give a package variable its type.
			if home := p.homeOfMethod(obj); home != nil && !compiled[obj.Pos()] {
				follow(obj, home, place(id))
			}
			if obj == nil || obj.Pkg() == nil || obj.Parent() != obj.Pkg().Scope() {
				continue
			}
			constant, _ := obj.(*types.Const)
			if constant != nil && systemPackages[obj.Pkg().Path()] && !f.Package.choosesByProcessor(constant) {
				refuse(f, place(id), obj.Pkg().Name()+"."+obj.Name())
			}
			if home := p.FileAt(obj.Pos()); home != nil && !home.Package.Library() {
				note(home, place(id))
				if constant != nil && files[home] == fallback && files[f] != fallback && p.differs(constant, home) {
					refuse(home, place(id), obj.Pkg().Name()+"."+obj.Name())
				}
				follow(obj, home, place(id))
			}
		}
	}
	for _, fn := range functions {
		visit(fn, calls[fn])
	}
	for _, more := range implied {
		maps.Copy(reach.Selectors, more.Methods)
		for _, obj := range more.Types {
			if home := p.FileAt(obj.Pos()); home != nil && !home.Package.Library() {
				follow(obj, home, token.NoPos)
			}
		}
	}
	// A method that is never called still decides a type assertion, by the types in its signature.
	for visited := -1; visited < len(seen); {
		visited = len(seen)
		for _, m := range methods {
			if reach.Selectors[m.name] {
				visit(m.signature, m.from)
			}
		}
	}
	return reach
}

// homeOfMethod returns the file that declares obj, if that is a method of a concrete type and is the user's on every system.
func (p *Program) homeOfMethod(obj types.Object) *File {
	method, ok := obj.(*types.Func)
	if !ok || method.Signature().Recv() == nil || types.IsInterface(method.Signature().Recv().Type()) {
		return nil
	}
	home := p.FileAt(method.Pos())
	if home == nil || home.Package.Library() || !Portable(home.Path, Constraint(home.Syntax)) {
		return nil
	}
	return home
}

// isFlag reports whether obj is an exported bool variable of a dependency, such as one that says what the processor can do.
// Each launch reads or compares it, so its initialiser may depend on the system.
func isFlag(home *File, obj types.Object) bool {
	_, variable := obj.(*types.Var)
	return variable && obj.Exported() && home.Package.Dependency() && obj.Type() == types.Typ[types.Bool]
}

// A reachedMethod belongs to a type that the user's code leads to from some place.
type reachedMethod struct {
	name      string
	signature ast.Node
	from      token.Pos
}

// portableMethods returns the methods that obj has on every system, if it names a type.
func (p *Program) portableMethods(obj types.Object, from token.Pos) (methods []reachedMethod) {
	named, ok := obj.Type().(*types.Named)
	if !ok || named.Obj() != obj {
		return nil
	}
	for method := range named.Methods() {
		f := p.FileAt(method.Pos())
		if f == nil || !Portable(f.Path, Constraint(f.Syntax)) {
			continue
		}
		if signature := f.Package.declaration(method); signature != nil {
			methods = append(methods, reachedMethod{method.Name(), signature, from})
		}
	}
	return methods
}

// systemPackages have constants whose values depend on the system.
var systemPackages = map[string]bool{"runtime": true, "syscall": true, "os": true, "path/filepath": true}

// Constraint returns the text of a file's build constraint, or "".
func Constraint(file *ast.File) string {
	if expr := stored.Constraint(file); expr != nil {
		return expr.String()
	}
	return ""
}

// Portable reports whether a file's name and build constraint mention no system or processor.
func Portable(path, expression string) bool {
	if systemSuffix(filepath.Base(path)) {
		return false
	}
	tags := strings.FieldsFunc(expression, func(r rune) bool { return strings.ContainsRune(" !&|()", r) })
	return !slices.ContainsFunc(tags, func(tag string) bool {
		tag, _, _ = strings.Cut(tag, ".") // amd64.v3
		return tag == "unix" || tag == "cgo" || !strings.Contains(tag, "_") && systemSuffix("x_"+tag+".go")
	})
}

// systemSuffix asks go/build, which has the lists of names, whether a system with no name leaves the file out.
func systemSuffix(name string) bool {
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader("package p")), nil
	}}
	match, _ := nowhere.MatchFile("", name)
	return !match
}
