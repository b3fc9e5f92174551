// Package source loads Go packages for the front end: their syntax, types and SSA form,
// tolerating the errors of a package whose launchers have not been written yet.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gokiln/kiln/internal/abi/stored"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
)

// The import paths that the front end knows.
const (
	KilnPath = "github.com/gokiln/kiln"
	GPUPath  = KilnPath + "/gpu"
)

// Every host loads code as for one 64-bit little-endian processor, so that all produce the same
// output. This one has no assembly in package math.
var platform = []string{"GOOS=linux", "GOARCH=mips64le", "CGO_ENABLED=0"}

// Sizes is Go's layout on 64-bit hosts.
var Sizes = types.SizesFor("gc", "amd64")

// Config says where and how to load.
type Config struct {
	Dir     string
	Tags    []string
	Env     []string
	Overlay map[string][]byte
	OwnOnly bool // leave out the packages in the module cache and in vendor folders
	// Launchers declares what the outputs of kiln gen offer. Otherwise they count as empty.
	Launchers bool
	// Initialises says that kernels run their own packages' initialisers, which must then be whole.
	Initialises bool
	// Fits reports whether a table of a type is within the limit on their size.
	Fits func(types.Type) bool
	// Wanted reports whether a file may hold a kernel.
	Wanted func(text []byte) bool
	// Extend may return declarations to add to a file of a requested package.
	Extend func(file *ast.File) string
}

// A Program is the requested packages and all that those with kernels import.
type Program struct {
	Fset       *token.FileSet
	SSA        *ssa.Program
	Roots      []*Package
	Support    *ssa.Package
	Format     *ssa.Package // nil if no kernel can reach package fmt
	Elementary *ssa.Package // nil if none can reach package math

	config   Config
	tool     goCommand
	packages map[*packages.Package]*Package
	loaded   []*Package // in a fixed order
	byTypes  map[*types.Package]*Package
	files    map[*token.File]*File
	rounding map[token.Pos]bool
	nameable map[*types.Var]bool
	onlyRead map[token.Pos]bool // by parameter
	abridged sync.Map           // by path, each file that has huge lists
}

// A Package is one Go package. A requested one includes its own tests.
type Package struct {
	Path, Name, Dir string
	Files           []*File
	Generated       []string // earlier outputs of kiln gen, which count as empty
	Excluded        []string // files that the build constraints leave out
	Types           *types.Package
	Info            *types.Info
	Errors          []types.Error
	Standard        bool

	meta       *packages.Package
	root       bool
	bodies     bool
	underGPU   bool
	once       sync.Once
	failure    error
	broken     map[types.Object]types.Error
	ssa        *ssa.Package
	indexed    *syntaxIndex
	literals   map[*types.Var]ast.Expr          // the initialisers that are only data
	shortened  map[*ast.CompositeLit][]ast.Expr // the elements of long lists, of which go/types sees few
	unread     []unread                         // the lists that were too long to parse
	huge       []ast.Spec                       // those that were too large to check
	uncomputed []*types.Var                     // those whose literals are too much code
	declared   map[token.Pos]ast.Node
	launchers  map[*ast.File]bool // the files that stand for outputs of kiln gen
}

// A File is one parsed source file.
type File struct {
	Path    string
	Syntax  *ast.File
	Package *Package
}

// Load finds the packages that match the patterns. Those that mention no kernel get no syntax or types.
func Load(config Config, patterns ...string) (*Program, error) {
	tool := config.askGo()
	p, err := load(config, tool, patterns)
	if err != nil && tool.hint() != "" {
		return nil, fmt.Errorf("%w%s", err, tool.hint())
	}
	return p, err
}

func load(config Config, tool goCommand, patterns []string) (*Program, error) {
	request := &packages.Config{
		Mode:       packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule | packages.NeedForTest,
		Dir:        config.Dir,
		Env:        slices.Concat(os.Environ(), config.Env, platform, []string{"GOFLAGS=" + tool.loadFlags()}),
		BuildFlags: tagFlags(config.Tags),
		Overlay:    config.Overlay,
		Tests:      true,
	}
	listed, err := packages.Load(request, patterns...)
	if err != nil {
		return nil, listError(request, patterns, err)
	}
	p := &Program{
		Fset: token.NewFileSet(), config: config, tool: tool,
		packages: map[*packages.Package]*Package{}, byTypes: map[*types.Package]*Package{},
		files: map[*token.File]*File{}, rounding: map[token.Pos]bool{}, onlyRead: map[token.Pos]bool{},
		nameable: map[*types.Var]bool{},
	}
	packages.Visit(listed, nil, p.add)
	var wanted []*Package
	roots := requested(listed)
	if len(roots) > 0 && config.OwnOnly {
		first := roots[0].PkgPath
		roots = slices.DeleteFunc(roots, isFetched)
		if len(roots) == 0 {
			return nil, fmt.Errorf("%s belongs to a module that you depend on, and its launchers come with it", first)
		}
	}
	for _, meta := range roots {
		pkg := p.packages[meta]
		pkg.root = true
		mentions, err := p.survey(pkg)
		if err != nil {
			return nil, err
		}
		p.Roots = append(p.Roots, pkg)
		if mentions {
			wanted = append(wanted, pkg)
			p.needBodies(pkg)
		}
	}
	if len(p.Roots) == 0 {
		return nil, fmt.Errorf("no packages match %s", strings.Join(patterns, " "))
	}
	if err := p.checkAll(wanted); err != nil {
		return nil, err
	}
	return p, p.createSSA()
}

// isFetched reports whether the package's files are a copy that the go command keeps.
func isFetched(meta *packages.Package) bool {
	m := meta.Module
	return m != nil && !m.Main && (m.Dir == "" || m.Replace == nil || m.Replace.Version != "")
}

func tagFlags(tags []string) []string {
	if len(tags) == 0 {
		return nil
	}
	return []string{"-tags=" + strings.Join(tags, ",")}
}

func (p *Program) add(meta *packages.Package) {
	pkg := &Package{Path: meta.PkgPath, Name: meta.Name, Dir: meta.Dir, meta: meta, launchers: map[*ast.File]bool{}}
	pkg.Standard = meta.Module == nil && len(meta.GoFiles) > 0 && !strings.HasPrefix(meta.PkgPath, "command-line-arguments")
	for _, path := range meta.IgnoredFiles {
		if filepath.Ext(path) == ".go" {
			pkg.Excluded = append(pkg.Excluded, path)
		}
	}
	p.packages[meta] = pkg
	p.loaded = append(p.loaded, pkg)
	if meta.ID == GPUPath {
		p.markUnderGPU(pkg)
	}
}

// requested drops test executables, and packages that are also listed together with their tests.
func requested(listed []*packages.Package) (roots []*packages.Package) {
	tested, executables := map[string]bool{}, map[string]bool{}
	for _, meta := range listed {
		if meta.ForTest != "" {
			executables[meta.ForTest+".test"] = true
			tested[meta.PkgPath] = true
		}
	}
	for _, meta := range listed {
		if meta.ForTest != "" || !tested[meta.PkgPath] && !executables[meta.ID] {
			roots = append(roots, meta)
		}
	}
	slices.SortStableFunc(roots, func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })
	return roots
}

// survey notes a package's earlier outputs, and reports whether it may hold a kernel.
func (p *Program) survey(pkg *Package) (mentions bool, err error) {
	if len(pkg.meta.GoFiles)+len(pkg.Excluded) == 0 && len(pkg.meta.Errors) > 0 {
		return false, errors.New(pkg.meta.Errors[0].Msg)
	}
	if err := pkg.malformedConstraint(); err != nil {
		return false, err
	}
	for i, path := range slices.Concat(pkg.meta.GoFiles, pkg.Excluded) {
		text, err := p.Read(path)
		if err != nil {
			return false, err
		}
		if !IsGenerated(path, text) {
			mentions = mentions || p.config.Wanted(text)
		} else if i < len(pkg.meta.GoFiles) {
			pkg.Generated = append(pkg.Generated, path)
		}
	}
	return mentions, nil
}

var outputName = regexp.MustCompile(`^kiln_(\w+_)?gen((_ext)?_test)?\.go$`)

// IsGenerated reports whether a file is an output of kiln gen, or has the name of one and has been emptied.
func IsGenerated(path string, text []byte) bool {
	if len(bytes.Trim(text, " \t\r\n\x00")) == 0 {
		return outputName.MatchString(filepath.Base(path))
	}
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\uFEFF"))) {
		if bytes.HasPrefix(line, []byte(stored.GeneratedMark)) {
			return true
		}
		if bytes.HasPrefix(line, []byte("package ")) {
			break
		}
	}
	return false
}

// hostOnly lists the trees of the standard library that need an operating system or run-time types throughout,
// or whose results differ between systems. Skipping their function bodies is most of the time saved in loading.
var hostOnly = []string{
	"archive", "context", "database", "debug", "embed", "encoding/gob", "encoding/xml",
	"expvar", "flag", "fmt", "go", "html/template", "image/gif", "image/jpeg", "image/png", "io/fs", "log", "net/http", "os",
	"path/filepath", "plugin", "reflect", "runtime", "syscall", "testing", "text/template", "unique", "weak",
	"internal/godebug", "internal/poll", "internal/reflectlite", "internal/runtime", "internal/sync",
}

func (pkg *Package) isHostOnly() bool {
	if !pkg.Standard {
		return pkg.Path == KilnPath || pkg.Path == KilnPath+"/launch" || pkg.Path == KilnPath+"/jit"
	}
	return pkg.Path == "sync" || pkg.Path == "mime" || slices.ContainsFunc(hostOnly, func(tree string) bool {
		return pkg.Path == tree || strings.HasPrefix(pkg.Path, tree+"/")
	})
}

// needBodies marks the packages whose functions a kernel in pkg could reach.
func (p *Program) needBodies(pkg *Package) {
	if pkg.bodies {
		return
	}
	pkg.bodies = true
	for _, meta := range pkg.meta.Imports {
		if imported := p.packages[meta]; !imported.isHostOnly() {
			p.needBodies(imported)
		} else if imported.Path == "fmt" {
			for _, path := range formatImports {
				p.needBodies(p.packages[meta.Imports[path]])
			}
		}
	}
}

// FileAt returns the file that holds pos, or nil for code without source.
func (p *Program) FileAt(pos token.Pos) *File {
	if f := p.Fset.File(pos); f != nil {
		return p.files[f]
	}
	return nil
}

// Library reports whether the package is the standard library's, or Kiln's own kernel library.
// Faults and refusals inside one are given at the user's calling line.
func (pkg *Package) Library() bool { return pkg.Standard || pkg.underGPU }

func (p *Program) markUnderGPU(pkg *Package) {
	if pkg.underGPU {
		return
	}
	pkg.underGPU = true
	for _, meta := range pkg.meta.Imports {
		p.markUnderGPU(p.packages[meta])
	}
}

// Name returns what compiled code calls the file: its import path and base name, the same on every host.
func (f *File) Name() string { return f.Package.Path + "/" + filepath.Base(f.Path) }

// OnDisk returns the path of the file that has this Name.
func (p *Program) OnDisk(name string) string {
	for _, f := range p.files {
		if f.Name() == name {
			return f.Path
		}
	}
	return name
}
