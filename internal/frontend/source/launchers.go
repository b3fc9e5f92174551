package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// The prefixes of the names that only generated code uses, and of those that describe an ondemand kernel.
const (
	PrivatePrefix  = "_kiln"
	TemplatePrefix = PrivatePrefix + "Template_"
)

// parseLaunchers reduces an output of kiln gen to what the user's code sees of it. The launcher of an
// ondemand kernel keeps a mention of that, so that go/ssa instantiates the two together.
func (p *Program) parseLaunchers(pkg *Package, filename string, text []byte) *ast.File {
	file, err := parser.ParseFile(p.Fset, filename, text, parser.SkipObjectResolution)
	if err != nil {
		return nil // a damaged output counts as empty
	}
	var kept []ast.Decl
	used := map[string]bool{}
	for _, decl := range file.Decls {
		fn, isFunc := decl.(*ast.FuncDecl)
		switch {
		case isFunc && fn.Body != nil && !strings.HasPrefix(fn.Name.Name, PrivatePrefix):
			stub(fn)
		case isFunc || decl.(*ast.GenDecl).Tok != token.TYPE:
			continue
		}
		kept = append(kept, decl)
		addNames(used, decl)
	}
	file.Imports = slices.DeleteFunc(file.Imports, func(spec *ast.ImportSpec) bool {
		if spec.Name != nil {
			return spec.Name.Name == "_" || !used[spec.Name.Name]
		}
		imported, _ := strconv.Unquote(spec.Path.Value)
		return !used[path.Base(imported)]
	})
	imports := &ast.GenDecl{Tok: token.IMPORT, TokPos: file.Name.End(), Rparen: file.Name.End()}
	for _, spec := range file.Imports {
		imports.Specs = append(imports.Specs, spec)
	}
	file.Decls = append([]ast.Decl{imports}, kept...)
	pkg.launchers[file] = true
	return file
}

// Launchers reports whether the file stands for an output of kiln gen.
func (f *File) Launchers() bool { return f.Package.launchers[f.Syntax] }

// stub gives a launcher the body "for {}", or "for { _ = interface{}(kernel[T]) }" if its kernel is ondemand.
func stub(fn *ast.FuncDecl) {
	at := fn.Body.Lbrace
	name := func(text string) *ast.Ident { return &ast.Ident{NamePos: at, Name: text} }
	loop := &ast.ForStmt{For: at, Body: &ast.BlockStmt{Lbrace: at, Rbrace: at}}
	mentioned := map[string]bool{}
	addNames(mentioned, fn.Body)
	fn.Body.List = []ast.Stmt{loop}
	for _, field := range fn.Type.Params.List {
		for _, param := range field.Names {
			param.Name = "_" // so that none hides the kernel
		}
	}
	for word := range mentioned {
		kernelName, ok := strings.CutPrefix(word, TemplatePrefix)
		if !ok {
			continue
		}
		var kernel ast.Expr = name(kernelName)
		if fn.Type.TypeParams != nil {
			instance := &ast.IndexListExpr{X: kernel, Lbrack: at, Rbrack: at}
			for _, field := range fn.Type.TypeParams.List {
				for _, param := range field.Names {
					instance.Indices = append(instance.Indices, name(param.Name))
				}
			}
			kernel = instance
		}
		empty := &ast.InterfaceType{Interface: at, Methods: &ast.FieldList{Opening: at, Closing: at}}
		boxed := &ast.CallExpr{Fun: empty, Lparen: at, Args: []ast.Expr{kernel}, Rparen: at}
		loop.Body.List = []ast.Stmt{&ast.AssignStmt{Lhs: []ast.Expr{name("_")}, TokPos: at, Tok: token.ASSIGN, Rhs: []ast.Expr{boxed}}}
	}
}

func addNames(names map[string]bool, n ast.Node) {
	for n := range ast.Preorder(n) {
		if id, ok := n.(*ast.Ident); ok {
			names[id.Name] = true
		}
	}
}

// Leads is what the syntax alone says about the ways to some functions. It errs only towards too much.
type Leads struct {
	Names   map[string]bool // of those functions, and of all that could hand them a caller's types or functions
	Folders []string        // of the requested packages that mention one
}

// LeadsTo follows names back from those that seeds finds in a file's text. It needs no types, and
// parses only the packages that have a seed or import one that does.
func (p *Program) LeadsTo(seeds func(text []byte) []string) Leads {
	leads := Leads{Names: map[string]bool{}}
	known := map[*Package]map[string]bool{} // the names that matter in each package
	var visit func(pkg *Package) map[string]bool
	visit = func(pkg *Package) map[string]bool {
		if _, done := known[pkg]; done || pkg.Standard || pkg.isHostOnly() && !pkg.root {
			return known[pkg]
		}
		names := map[string]bool{}
		known[pkg] = names
		for _, meta := range pkg.meta.Imports {
			for name := range visit(p.packages[meta]) {
				if token.IsExported(name) {
					names[name] = true
				}
			}
		}
		if p.addLeads(pkg, names, seeds) && pkg.root {
			leads.Folders = append(leads.Folders, pkg.Dir)
		}
		maps.Copy(leads.Names, names)
		return names
	}
	for _, root := range p.Roots {
		visit(root)
	}
	leads.Folders = slices.Compact(slices.Sorted(slices.Values(leads.Folders)))
	return leads
}

// addLeads adds a package's own names to those of its imports, and reports whether it mentions any.
func (p *Program) addLeads(pkg *Package, names map[string]bool, seeds func([]byte) []string) (mentions bool) {
	if len(names) == 0 && !pkg.root && pkg.meta.Imports[KilnPath] == nil {
		return false // a package with launchers imports kiln
	}
	var texts [][]byte
	for _, path := range pkg.meta.GoFiles {
		text, err := p.Read(path)
		if err != nil || IsGenerated(path, text) {
			continue
		}
		texts = append(texts, text)
		for _, seed := range seeds(text) {
			names[seed] = true
		}
	}
	if len(names) == 0 {
		return false
	}
	users := map[string][]ast.Decl{}
	for _, text := range texts {
		file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
		if err != nil {
			mentions = true // loading it will say what is wrong
			continue
		}
		for _, decl := range file.Decls {
			used := map[string]bool{}
			addNames(used, decl)
			for name := range used {
				users[name] = append(users[name], decl)
			}
		}
	}
	for queue := slices.Collect(maps.Keys(names)); len(queue) > 0; queue = queue[1:] {
		for _, decl := range users[queue[0]] {
			mentions = true
			fn, ok := decl.(*ast.FuncDecl)
			if ok && !names[fn.Name.Name] && fn.Recv.NumFields()+fn.Type.TypeParams.NumFields()+fn.Type.Params.NumFields() > 0 {
				names[fn.Name.Name] = true
				queue = append(queue, fn.Name.Name)
			}
		}
	}
	return mentions
}

// Module returns the path of the package's module, or its own if it has none.
func (pkg *Package) Module() string {
	if pkg.meta.Module == nil {
		return pkg.Path
	}
	return pkg.meta.Module.Path
}

// Declaration returns the syntax that declares something of a package's own, with its body if it is a function.
// It is nil for what is declared inside a function, and for code that was loaded without bodies.
func (p *Program) Declaration(obj types.Object) ast.Node {
	file := p.FileAt(obj.Pos())
	if file == nil || file.Package.Info == nil {
		return nil
	}
	for _, decl := range file.Syntax.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Name.Pos() == obj.Pos() {
			return fn
		}
	}
	return file.Package.declaration(obj)
}
