package source

import (
	"embed"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gokiln/kiln/internal/frontend/support"
	"golang.org/x/tools/go/ssa"
)

func (p *Program) checkAll(wanted []*Package) error {
	p.checkEach(wanted)
	var failures []error
	said := map[string]bool{}
	for _, pkg := range p.loaded {
		if pkg.failure != nil && !said[pkg.failure.Error()] {
			said[pkg.failure.Error()] = true
			failures = append(failures, pkg.failure)
		}
	}
	return errors.Join(failures...)
}

func (p *Program) checkEach(list []*Package) {
	var group sync.WaitGroup
	for _, pkg := range list {
		group.Go(func() { pkg.once.Do(func() { pkg.failure = p.check(pkg) }) })
	}
	group.Wait()
}

// check parses and type-checks a package, after what it imports. Type errors are kept, not returned.
func (p *Program) check(pkg *Package) error {
	if pkg.Path == "unsafe" {
		pkg.Types = types.Unsafe
		return nil
	}
	if err := p.parseFiles(pkg); err != nil {
		return err
	}
	var syntax []*ast.File
	imports := map[string]*Package{}
	var needed []*Package
	for _, f := range pkg.Files {
		syntax = append(syntax, f.Syntax)
		for _, spec := range f.Syntax.Imports {
			path, _ := strconv.Unquote(spec.Path.Value)
			if meta := pkg.meta.Imports[path]; meta != nil && imports[path] == nil {
				imports[path] = p.packages[meta]
				needed = append(needed, imports[path])
			}
		}
	}
	p.checkEach(needed)
	config := types.Config{
		Sizes:            Sizes,
		GoVersion:        pkg.GoVersion(),
		IgnoreFuncBodies: !pkg.bodies,
		Importer:         importer(imports),
		Error: func(err error) {
			if e, ok := errors.AsType[types.Error](err); ok {
				pkg.Errors = append(pkg.Errors, e)
			}
		},
	}
	if !pkg.Standard && !p.initialises(pkg) {
		p.boundLiterals(pkg, config, syntax)
	}
	if pkg.bodies {
		pkg.Info = newInfo()
	}
	pkg.Types, _ = config.Check(pkg.Path, p.Fset, syntax, pkg.Info)
	pkg.dropUnused()
	return nil
}

func (p *Program) parseFiles(pkg *Package) error {
	for _, path := range pkg.sourceFiles() {
		file, err := p.parse(pkg, path)
		if err != nil {
			return err
		}
		if file == nil {
			continue
		}
		if len(pkg.Files) > 0 && file.Name.Name != pkg.Files[0].Syntax.Name.Name {
			first := pkg.Files[0]
			return fmt.Errorf("%s:%d: package %s, but %s is in package %s",
				ShortPath(path), p.Fset.Position(file.Package).Line, file.Name, filepath.Base(first.Path), first.Syntax.Name)
		}
		pkg.Files = append(pkg.Files, &File{Path: path, Syntax: file, Package: pkg})
	}
	if pkg.Standard && pkg.bodies {
		return p.substitute(pkg)
	}
	return nil
}

// portableFiles has, for packages that have assembly on every processor, the endings of the files that declare it and of those that can replace them.
var portableFiles = map[string][2]string{"internal/bytealg": {"_native.go", "_generic.go"}, "math/big": {"_decl.go", "_decl_pure.go"}}

func (pkg *Package) sourceFiles() []string {
	files := slices.Clone(pkg.meta.GoFiles)
	if endings, ok := portableFiles[pkg.Path]; ok {
		for i, path := range files {
			portable := strings.TrimSuffix(path, endings[0]) + endings[1]
			if slices.Contains(pkg.Excluded, portable) {
				files[i] = portable
			}
		}
	}
	return files
}

// parse returns nil for an output of kiln gen that counts as empty.
func (p *Program) parse(pkg *Package, path string) (*ast.File, error) {
	text, err := p.Read(path)
	if err == nil && p.config.Launchers && IsGenerated(path, text) {
		return p.parseLaunchers(pkg, path, text), nil
	}
	if err != nil || IsGenerated(path, text) {
		return nil, err
	}
	mode := parser.SkipObjectResolution
	if !pkg.Standard {
		mode |= parser.ParseComments
	}
	file, err := parser.ParseFile(p.Fset, path, text, mode)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		first := *list[0]
		first.Pos.Filename = ShortPath(first.Pos.Filename)
		return nil, &first
	}
	if err == nil && pkg.root && p.config.Extend != nil {
		if extra := p.config.Extend(file); extra != "" {
			file, err = parser.ParseFile(p.Fset, path, slices.Concat(text, []byte("\n"+extra)), mode)
		}
	}
	if known, ok := p.abridged.Load(path); ok && err == nil {
		for _, list := range known.(*abridged).lists {
			list.brace += file.FileStart
			pkg.unread = append(pkg.unread, list)
		}
	}
	return file, err
}

// ShortPath returns path relative to the working directory, if it lies inside.
func ShortPath(path string) string {
	if dir, err := filepath.Abs("."); err == nil {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}

type importer map[string]*Package

func (m importer) Import(path string) (*types.Package, error) {
	pkg := m[path]
	switch {
	case pkg != nil && len(pkg.Files) == 0 && len(pkg.meta.Errors) > 0:
		return nil, errors.New(pkg.meta.Errors[0].Msg)
	case pkg == nil || pkg.Types == nil:
		return nil, errors.New("it was not found")
	}
	return pkg.Types, nil
}

func newInfo() *types.Info {
	return &types.Info{
		Types:        map[ast.Expr]types.TypeAndValue{},
		Defs:         map[*ast.Ident]types.Object{},
		Uses:         map[*ast.Ident]types.Object{},
		Implicits:    map[ast.Node]types.Object{},
		Instances:    map[*ast.Ident]types.Instance{},
		Scopes:       map[ast.Node]*types.Scope{},
		Selections:   map[*ast.SelectorExpr]*types.Selection{},
		FileVersions: map[*ast.File]string{},
	}
}

// createSSA declares every package. Function bodies are built when a kernel first reaches one.
func (p *Program) createSSA() error {
	p.SSA = ssa.NewProgram(p.Fset, ssa.InstantiateGenerics|ssa.BareInits|ssa.BuildSerially)
	p.loaded = slices.DeleteFunc(p.loaded, func(pkg *Package) bool { return pkg.Types == nil })
	for _, pkg := range p.loaded {
		p.byTypes[pkg.Types] = pkg
		var syntax []*ast.File
		for _, f := range pkg.Files {
			p.files[p.Fset.File(f.Syntax.FileStart)] = f
			if pkg.bodies {
				syntax = append(syntax, f.Syntax)
			}
		}
		if pkg.Info != nil && (!pkg.Standard || len(pkg.Errors) > 0) {
			pkg.refuseLongSwitches()
			pkg.dropBroken()
			pkg.regroupChains()
			p.markRoundings(pkg)
			pkg.foldRanges()
		}
		if pkg.Info != nil && !p.initialises(pkg) {
			pkg.setLiteralsAside()
		}
		pkg.ssa = p.SSA.CreatePackage(pkg.Types, syntax, pkg.Info, true)
	}
	return p.createSupport()
}

func (p *Program) initialises(pkg *Package) bool { return pkg.root && p.config.Initialises }

// formatImports are what package format imports. So does package fmt, which it stands in for.
var formatImports = []string{"strconv", "unicode/utf8"}

func (p *Program) createSupport() (err error) {
	if p.Support, err = p.createEmbedded("support", support.Source, "."); err != nil {
		return err
	}
	if p.Format, err = p.createEmbedded("format", support.Optional, "format", formatImports...); err != nil {
		return err
	}
	p.Elementary, err = p.createEmbedded("elementary", support.Optional, "elementary", "math")
	return err
}

// createEmbedded declares the package in a folder of the front end's own source. It returns nil if the program lacks one that it needs.
func (p *Program) createEmbedded(name string, source embed.FS, folder string, needs ...string) (*ssa.Package, error) {
	imports := importer{}
	for _, pkg := range p.loaded {
		if pkg.bodies && slices.Contains(needs, pkg.Path) {
			imports[pkg.Path] = pkg
		}
	}
	if len(imports) < len(needs) {
		return nil, nil
	}
	imports["unsafe"] = &Package{Types: types.Unsafe, Files: []*File{nil}}
	entries, _ := source.ReadDir(folder) // embedded, and so always readable
	pkg := &Package{Info: newInfo()}
	var files []*ast.File
	for _, entry := range entries {
		text, _ := source.ReadFile(path.Join(folder, entry.Name()))
		file, err := parser.ParseFile(p.Fset, entry.Name(), text, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files, pkg.Files = append(files, file), append(pkg.Files, &File{Syntax: file})
	}
	checked, err := (&types.Config{Importer: imports}).Check(name, p.Fset, files, pkg.Info)
	if err != nil {
		return nil, fmt.Errorf("the routines of package %s: %w", name, err)
	}
	if name == "elementary" { // the only one whose products may be fused
		p.markRoundings(pkg)
	}
	return p.SSA.CreatePackage(checked, files, pkg.Info, false), nil
}

// markRoundings keeps conversions such as float32(x*y) visible. They forbid fusing the product
// with a later sum, but go/ssa drops a conversion that keeps the type. So the operand is wrapped
// in a negation, which Rounds tells from a real one.
func (p *Program) markRoundings(pkg *Package) {
	for _, f := range pkg.Files {
		ast.Inspect(f.Syntax, func(n ast.Node) bool {
			call, ok := n.(*ast.CallExpr)
			if !ok || len(call.Args) != 1 || !pkg.Info.Types[call.Fun].IsType() {
				return true
			}
			result, operand := pkg.Info.Types[call], pkg.Info.Types[call.Args[0]]
			if result.IsValue() && result.Value == nil && operand.Value == nil && mayBeFloat(operand.Type) {
				mark := &ast.UnaryExpr{OpPos: call.Lparen, Op: token.SUB, X: call.Args[0]}
				result.Type = operand.Type
				call.Args[0], pkg.Info.Types[mark], p.rounding[call.Lparen] = mark, result, true
			}
			return true
		})
	}
}

func mayBeFloat(t types.Type) bool {
	if t == nil {
		return false
	}
	if _, ok := types.Unalias(t).(*types.TypeParam); ok {
		return true
	}
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&(types.IsFloat|types.IsComplex) != 0
}

// Rounds reports whether op stands for an explicit conversion of its operand, and negates nothing.
func (p *Program) Rounds(op *ssa.UnOp) bool { return op.Op == token.SUB && p.rounding[op.Pos()] }

// Body builds fn if it has source, and returns the error that was found in it, if any.
func (p *Program) Body(fn *ssa.Function) *types.Error {
	origin := fn
	if fn.Origin() != nil {
		origin = fn.Origin()
	}
	if origin.Pkg != nil {
		origin.Pkg.Build()
	}
	return p.Broken(origin.Object())
}

// Broken returns the error in a function, or in a package variable's initialiser, if there is one.
func (p *Program) Broken(obj types.Object) *types.Error {
	if obj != nil {
		if pkg := p.byTypes[obj.Pkg()]; pkg != nil {
			if err, ok := pkg.broken[obj]; ok {
				err.Msg += p.tool.hint()
				return &err
			}
		}
	}
	return nil
}

// HasBodies reports whether the package's functions and initialisers were loaded.
func (p *Program) HasBodies(pkg *types.Package) bool {
	return p.byTypes[pkg] != nil && p.byTypes[pkg].bodies
}
