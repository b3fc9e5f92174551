package gen

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"go/format"
	"go/token"
	"go/types"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/source"
)

const (
	kilnPath   = "github.com/gokiln/kiln"
	launchPath = kilnPath + "/launch"
	gpuPath    = kilnPath + "/gpu"
)

// A scope is the builds that a file is part of. Each scope with kernels has one output.
type scope struct {
	constraint string
	test       bool
}

func scopeOf(k *frontend.Kernel) scope {
	return scope{k.Constraint, strings.HasSuffix(k.File, "_test.go")}
}

// order puts the wider scopes first, so that tests and tags have no bearing on the names in them.
func (s scope) order() int {
	n := min(len(s.constraint), 1)
	if s.test {
		n += 2
	}
	return n
}

// covers reports whether every build that has other also has s.
func (s scope) covers(other scope) bool {
	return (s.constraint == "" || s.constraint == other.constraint) && (!s.test || other.test)
}

var tagWords = regexp.MustCompile(`[a-z0-9]+`)

// prefix starts the names of the outputs for a constraint. It ends in a fixed word, since Go
// would read a tag there as a system's name.
func (s scope) prefix() string {
	if s.constraint == "" {
		return "kiln_gen"
	}
	tags := strings.Join(tagWords.FindAllString(strings.ToLower(s.constraint), 4), "_")
	if tags != s.constraint {
		tags += fmt.Sprintf("_%.4x", sha256.Sum256([]byte(s.constraint)))
	}
	return "kiln_" + tags + "_gen"
}

const externalTestSuffix = "_ext_test.go"

// IsExternalTest reports whether the output at path belongs to a folder's _test package.
func IsExternalTest(path string) bool { return strings.HasSuffix(path, externalTestSuffix) }

func (s scope) fileName(pkg string) string {
	switch {
	case s.test && strings.HasSuffix(pkg, "_test"):
		return s.prefix() + externalTestSuffix
	case s.test:
		return s.prefix() + "_test.go"
	}
	return s.prefix() + ".go"
}

// A generator makes the outputs of one package.
type generator struct {
	pkg     *frontend.Package
	types   *types.Package
	release string
	outputs map[scope]*output
	twins   []*twin
	sources map[*source.Package]*sourcePackage
	errs    *errorList
}

// An output is one generated file while it is written.
type output struct {
	*generator
	scope   scope
	imports map[string]string     // the name for each path
	taken   map[string]bool       // names that an import may not have
	linked  map[*types.Var]string // the names under which it reaches other packages' unexported variables
	kernel  *frontend.Kernel      // that errors are reported at
	site    token.Pos             // or, if it is valid, the call that asks for the present instance

	launchers, details strings.Builder
	lines              stored.Lines
	stored             map[string][]byte // the files beside it, by name
}

// newGenerator writes the launchers of p's own kernels.
func newGenerator(p *frontend.Package, release string, errs *errorList) *generator {
	g := &generator{
		pkg: p, types: p.Types, release: release, errs: errs,
		outputs: map[scope]*output{}, sources: map[*source.Package]*sourcePackage{},
	}
	kernels := inOrder(p.Kernels)
	for _, k := range kernels {
		for t := range k.Func.Signature().TypeParams().TypeParams() {
			g.output(scopeOf(k)).taken[t.Obj().Name()] = true
		}
	}
	for _, k := range kernels {
		g.output(scopeOf(k)).addKernel(k)
	}
	g.declareTwins()
	return g
}

func inOrder(kernels []*frontend.Kernel) []*frontend.Kernel {
	return slices.SortedStableFunc(slices.Values(kernels), func(a, b *frontend.Kernel) int {
		if a.Template != nil { // places in different files have no fixed order
			return cmp.Or(scopeOf(a).order()-scopeOf(b).order(), strings.Compare(qualifiedName(a), qualifiedName(b)))
		}
		return cmp.Or(scopeOf(a).order()-scopeOf(b).order(), strings.Compare(a.File, b.File), cmp.Compare(a.Func.Pos(), b.Func.Pos()))
	})
}

// addDemanded writes the instances that the package's calls ask for. p is the package, loaded again to find those.
func (g *generator) addDemanded(p *frontend.Package) {
	g.pkg, g.types = p, p.Types
	for _, k := range inOrder(p.Kernels) {
		g.output(scopeOf(k)).addInstances(k)
	}
}

// files returns each output by its path.
func (g *generator) files() map[string]*generated {
	files := map[string]*generated{}
	for _, o := range g.outputs {
		if len(o.stored) > 0 {
			o.addLines()
		}
		text, err := format.Source(append(o.declarations(), o.details.String()...))
		if err != nil && len(g.errs.list) == 0 {
			g.errs.add(fmt.Errorf("%s: internal error: the launchers are not valid Go: %w", o.path(), err))
		}
		files[o.path()] = &generated{text, o.stored}
	}
	return files
}

func (g *generator) output(s scope) *output {
	if g.outputs[s] == nil {
		g.outputs[s] = &output{generator: g, scope: s, imports: map[string]string{}, taken: map[string]bool{}, lines: stored.Lines{}, stored: map[string][]byte{}}
	}
	return g.outputs[s]
}

func (o *output) fileName() string { return o.scope.fileName(o.types.Name()) }

func (o *output) path() string { return filepath.Join(o.pkg.Dir, o.fileName()) }

func (o *output) refuse(format string, args ...any) {
	o.errs.add(errorAt(o.pkg, cmp.Or(o.site, o.kernel.Func.Pos()), format, args...))
}

// declarations returns the output as far as the user's code depends on it.
func (o *output) declarations() []byte {
	text := fmt.Appendf(nil, "%s gen with %s. DO NOT EDIT.\n\n", stored.GeneratedMark, o.release)
	if o.scope.constraint != "" {
		text = fmt.Appendf(text, "//go:build %s\n\n", o.scope.constraint)
	}
	text = fmt.Appendf(text, "package %s\n\nimport (\n", o.types.Name())
	for _, imported := range slices.Sorted(maps.Keys(o.imports)) {
		name := o.imports[imported]
		if name == path.Base(imported) && strings.HasPrefix(imported, kilnPath) {
			name = ""
		}
		text = fmt.Appendf(text, "%s %q\n", name, imported)
	}
	return fmt.Appendf(text, ")\n\n%s", &o.launchers)
}

// qualifier returns the name by which the output knows a package, importing it if need be.
func (o *output) qualifier(path, name string) string {
	if path == o.types.Path() {
		return ""
	}
	if o.imports[path] == "" {
		for o.taken[name] || o.declared(name) || types.Universe.Lookup(name) != nil {
			name += "_"
		}
		o.imports[path], o.taken[name] = name, true
	}
	return o.imports[path]
}

func (g *generator) declared(name string) bool { return g.types.Scope().Lookup(name) != nil }

func (o *output) qualified(path, pkg, name string) string {
	return strings.TrimPrefix(o.qualifier(path, pkg)+"."+name, ".")
}

func (o *output) kiln(name string) string { return o.qualified(kilnPath, "kiln", name) }

// launch uses a name that the package is unlikely to declare later.
func (o *output) launch(name string) string { return o.qualified(launchPath, "kilnlaunch", name) }

// builtin returns a predeclared name, which the package must not have taken.
func (o *output) builtin(name string) string {
	if o.declared(name) {
		o.refuse("the launcher needs Go's own %s, which this package declares anew; rename that", name)
	}
	return name
}

// typeName spells t for the output.
func (o *output) typeName(t types.Type) string {
	if hidden := o.hiddenPart(t); hidden != nil {
		o.refuse("the launcher of %s would have to name %s, which package %s cannot; pass the data in a type of your own",
			o.kernel.Func.Name(), hidden, o.types.Name())
	}
	return types.TypeString(t, func(p *types.Package) string { return o.qualifier(p.Path(), p.Name()) })
}

// hiddenPart returns a part of t that the package cannot spell, or nil.
func (g *generator) hiddenPart(t types.Type) types.Type {
	var parts []types.Type
	switch t := t.(type) {
	case interface {
		types.Type
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}:
		if !g.canName(t.Obj()) || t.Obj().Pkg() != nil && !canImport(g.types.Path(), t.Obj().Pkg().Path()) {
			return t
		}
		parts = slices.Collect(t.TypeArgs().Types())
	case interface{ Elem() types.Type }:
		parts = append(parts, t.Elem())
	case *types.Struct:
		for field := range t.Fields() {
			if !g.canName(field) {
				return t
			}
			parts = append(parts, field.Type())
		}
	}
	for _, part := range parts {
		if hidden := g.hiddenPart(part); hidden != nil {
			return hidden
		}
	}
	return nil
}

func (g *generator) canName(obj types.Object) bool {
	return obj.Exported() || obj.Pkg() == nil || obj.Pkg().Path() == g.types.Path()
}

// canImport applies Go's rule for folders named internal.
func canImport(importer, imported string) bool {
	i := strings.LastIndex("/"+imported+"/", "/internal/")
	return i < 0 || importer == imported || i > 0 && strings.HasPrefix(strings.TrimSuffix(importer, "_test")+"/", imported[:i])
}
