package gen

import (
	"go/token"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
)

// A sourcePackage is one of the user's packages, split into declarations just as a launch will split it.
type sourcePackage struct {
	syntax *stored.Syntax
	files  map[string]*stored.File // by path
}

// A dependencies is the declarations that one kernel depends on, while they are gathered.
type dependencies struct {
	*generator
	sources  stored.Sources
	packages map[*source.Package]*stored.Package
	decls    map[stored.Name]*stored.Declaration
}

func (g *generator) dependenciesOf(k *frontend.Kernel) *dependencies {
	d := &dependencies{generator: g, packages: map[*source.Package]*stored.Package{}, decls: map[stored.Name]*stored.Declaration{}}
	d.sources.Selectors = slices.Sorted(maps.Keys(k.Reach.Selectors))
	for _, pos := range slices.Compact(slices.Sorted(slices.Values(k.Reach.Places))) {
		d.add(k, pos, func(key string) string { return key })
	}
	for _, pos := range slices.Compact(slices.Sorted(slices.Values(k.Reach.Signatures))) {
		d.add(k, pos, stored.SignatureKey)
	}
	return d
}

// add notes the declarations at pos, or the part of them that keyOf names.
func (d *dependencies) add(k *frontend.Kernel, pos token.Pos, keyOf func(string) string) {
	file := d.pkg.FileAt(pos)
	split, summary := d.split(file.Package), d.summaryOf(k, file.Package)
	if split.files[file.Path] == nil {
		return
	}
	note := func(key string) {
		if _, done := summary.Digests[key]; !done {
			summary.Digests[key] = d.sources.Digest(summary, split.syntax, key)
		}
	}
	// What the front end adds to a file lies past its last declaration.
	for _, whole := range split.files[file.Path].At(d.pkg.Fset.PositionFor(pos, false).Offset) {
		key := keyOf(whole.Key)
		name, decl := stored.Name{Package: summary.Path, Key: key}, split.syntax.Lookup(key)
		if d.decls[name] != nil || decl == nil {
			continue
		}
		d.decls[name] = decl
		note(key)
		if decl.IsType && len(d.sources.Selectors) > 0 {
			note(stored.MethodsKey(key))
		}
		for _, predeclared := range decl.Predeclared() {
			note(predeclared)
		}
	}
	noteConstraint(summary, file, k)
}

// noteConstraint notes what decides whether a build has the file.
func noteConstraint(summary *stored.Package, file *source.File, k *frontend.Kernel) {
	switch expression := source.Constraint(file.Syntax); {
	case !source.Portable(file.Path, expression):
		summary.Files, summary.Constraints = nil, nil
		for _, f := range file.Package.Files {
			summary.Files = append(summary.Files, filepath.Base(f.Path))
		}
	case expression != "" && expression != k.Constraint && summary.Files == nil:
		if summary.Constraints == nil {
			summary.Constraints = map[string]string{}
		}
		dir := summary.Dir
		if dir == "" {
			dir = summary.Path
		}
		summary.Constraints[path.Join(dir, filepath.Base(file.Path))] = expression
	}
}

func (d *dependencies) summaryOf(k *frontend.Kernel, pkg *source.Package) *stored.Package {
	if d.packages[pkg] == nil {
		d.packages[pkg] = &stored.Package{
			Path: pkg.Path, Name: pkg.Types.Name(), Dir: d.relativeFolder(pkg.Dir),
			Imports: importsOf(pkg, k.Reach.Imports), Digests: map[string]string{},
		}
		d.sources.Packages = append(d.sources.Packages, d.packages[pkg])
		slices.SortFunc(d.sources.Packages, func(a, b *stored.Package) int { return strings.Compare(a.Path, b.Path) })
	}
	return d.packages[pkg]
}

// importsOf returns those of the used packages that pkg imports.
func importsOf(pkg *source.Package, used map[string]string) map[string]string {
	own := map[string]string{}
	for _, imported := range pkg.Types.Imports() {
		if name, ok := used[imported.Path()]; ok {
			own[imported.Path()] = name
		}
	}
	return own
}

// relativeFolder returns the way from the launchers to a folder, or "" if that is in another module.
func (g *generator) relativeFolder(dir string) string {
	root := stored.ModuleRoot(g.pkg.Dir)
	relative, err := filepath.Rel(g.pkg.Dir, dir)
	vendored := strings.HasPrefix(dir, filepath.Join(root, "vendor")+string(filepath.Separator))
	if err != nil || vendored || stored.ModuleRoot(dir) != root {
		return ""
	}
	return filepath.ToSlash(relative)
}

func (g *generator) split(pkg *source.Package) *sourcePackage {
	if g.sources[pkg] != nil {
		return g.sources[pkg]
	}
	split := &sourcePackage{files: map[string]*stored.File{}}
	var files []*stored.File
	for _, f := range pkg.Files {
		if f.Launchers() {
			continue
		}
		text, err := os.ReadFile(f.Path)
		if err == nil {
			split.files[f.Path], err = stored.ParseFile(filepath.Base(f.Path), text)
		}
		if err != nil {
			g.errs.add(err)
			continue
		}
		files = append(files, split.files[f.Path])
	}
	split.syntax = stored.NewSyntax(files, pkg.GoVersion())
	g.sources[pkg] = split
	return split
}

// locator returns a function that finds the token at a place in the kernel's IR, and adds the
// token's declaration to lines.
func (d *dependencies) locator(lines stored.Lines) func(*ir.Pos) (stored.Token, bool) {
	type place struct {
		file      string
		line, col int
	}
	tokens := map[place]stored.Token{}
	for name, decl := range d.decls {
		if !decl.HasCode {
			continue
		}
		for number, pos := range decl.Tokens() {
			at := place{name.Package + "/" + decl.File().Name, pos.Line, pos.Column}
			// The names of "var f, g = ..." share their text.
			if other, shared := tokens[at]; !shared || name.Key < other.Key {
				tokens[at] = stored.Token{Name: name, Number: number}
			}
		}
	}
	return func(pos *ir.Pos) (stored.Token, bool) {
		token, ok := tokens[place{pos.File, pos.Line, pos.Col}]
		if _, listed := lines[token.Name]; ok && !listed {
			lines[token.Name] = d.decls[token.Name].Layout()
		}
		return token, ok
	}
}
