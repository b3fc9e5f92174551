package gen

import (
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/embedded"
	"github.com/gokiln/kiln/ir"
)

// A source is the declarations of one file that a kernel depends on.
type source struct {
	file     string
	external bool
	keys     []string
	digest   string
}

// A sourceFile is a file of the user's, split into declarations.
type sourceFile struct {
	path  string
	pkg   *types.Package
	place *token.File
	decls embedded.Declarations
}

// A reach finds the declarations that a kernel depends on, constants and types included, by
// following the names in them. It may take in a few too many.
type reach struct {
	*output
	keys     map[*sourceFile]map[string]bool
	scanned  map[*embedded.Token]bool
	selected map[string]bool // names after a dot
	methods  []*types.Func   // of the types reached, but not known to be called
	lines    map[fileLine]bool
}

// A fileLine is a line that the compiled code comes from, named as in ir.Pos.
type fileLine struct {
	file string
	line int
}

func (o *output) sources() (sources []source) {
	r := &reach{output: o, keys: map[*sourceFile]map[string]bool{}, scanned: map[*embedded.Token]bool{}, selected: map[string]bool{}, lines: map[fileLine]bool{}}
	seen := map[*ir.Pos]bool{}
	for _, instance := range o.kernel.Instances {
		for v := range instance.IR.Body.All() {
			for pos := v.Pos; pos != nil && !seen[pos]; pos = pos.Caller {
				seen[pos], r.lines[fileLine{filepath.Base(pos.File), pos.Line}] = true, true
			}
		}
		for _, t := range instance.TypeArgs {
			r.addType(t)
		}
	}
	r.add(o.kernel.Func)
	for i := slices.IndexFunc(r.methods, r.called); i >= 0; i = slices.IndexFunc(r.methods, r.called) {
		method := r.methods[i]
		r.methods = slices.Delete(r.methods, i, i+1)
		r.add(method)
	}
	for file, set := range r.keys {
		s := source{keys: slices.Sorted(maps.Keys(set))}
		s.file, s.external = o.portableName(file)
		s.digest = file.decls.Digest(s.keys)
		sources = append(sources, s)
	}
	slices.SortFunc(sources, func(a, b source) int { return strings.Compare(a.file, b.file) })
	return sources
}

// portableName names a file in a way that is the same on every host.
func (g *generator) portableName(file *sourceFile) (name string, external bool) {
	root := embedded.ModuleRoot(g.pkg.Dir)
	relative, err := filepath.Rel(g.pkg.Dir, file.path)
	if err != nil || embedded.ModuleRoot(filepath.Dir(file.path)) != root || within(filepath.Join(root, "vendor"), file.path) {
		return file.pkg.Path() + "/" + filepath.Base(file.path), true
	}
	return filepath.ToSlash(relative), false
}

func within(dir, path string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) }

// called reports whether a method is named by the code reached, or is in the compiled code, as
// when the standard library calls it through an interface.
func (r *reach) called(method *types.Func) bool {
	file := r.fileOf(method)
	return file != nil && (r.selected[method.Name()] || slices.ContainsFunc(file.decls[keyOf(method)], func(t embedded.Token) bool {
		return r.lines[fileLine{filepath.Base(file.path), t.Line}]
	}))
}

func keyOf(obj types.Object) string {
	if f, ok := obj.(*types.Func); ok && f.Signature().Recv() != nil {
		receiver := f.Signature().Recv().Type()
		if pointer, ok := receiver.(*types.Pointer); ok {
			receiver = pointer.Elem()
		}
		if named, ok := receiver.(interface{ Obj() *types.TypeName }); ok {
			return named.Obj().Name() + "." + f.Name()
		}
	}
	return obj.Name()
}

// fileOf returns the file that declares obj, or nil if it is Go's or Kiln's own.
func (r *reach) fileOf(obj types.Object) *sourceFile {
	place := r.pkg.Fset.File(obj.Pos())
	if place == nil || obj.Pkg() == nil || obj.Pkg().Path() == gpuPath {
		return nil
	}
	path := place.Name()
	if within(filepath.Join(r.tools.root, "src"), path) || isTestFile(path) && !r.scope.test {
		return nil
	}
	if r.files[path] == nil {
		text, err := os.ReadFile(path)
		if err != nil {
			r.errs.add(err)
		}
		r.files[path] = &sourceFile{path, obj.Pkg(), place, embedded.Declare(text)}
	}
	return r.files[path]
}

func (r *reach) note(file *sourceFile, key string) (first bool) {
	if r.keys[file] == nil {
		r.keys[file] = map[string]bool{}
	}
	first = !r.keys[file][key]
	r.keys[file][key] = true
	return first
}

// addType adds the names in a type argument, which only a directive spells.
func (r *reach) addType(t types.Type) {
	switch t := t.(type) {
	case *types.Alias:
		r.add(t.Obj())
	case *types.Named:
		r.add(t.Obj())
		for arg := range t.TypeArgs().Types() {
			r.addType(arg)
		}
	case interface{ Elem() types.Type }:
		r.addType(t.Elem())
	}
}

// add takes in a package-level object or a method, and what it names.
func (r *reach) add(obj types.Object) {
	file := r.fileOf(obj)
	if file == nil || !r.note(file, keyOf(obj)) {
		return
	}
	if named, ok := obj.Type().(*types.Named); ok && named.Obj() == obj {
		r.methods = slices.AppendSeq(r.methods, named.Methods())
	}
	tokens := file.decls[keyOf(obj)]
	if len(tokens) == 0 || r.scanned[&tokens[0]] {
		return
	}
	r.scanned[&tokens[0]] = true
	var last types.Object
	for i, t := range tokens {
		if t.Kind != token.IDENT {
			continue
		}
		imported, _ := last.(*types.PkgName)
		switch dotted := tokens[i-1].Kind == token.PERIOD; {
		case dotted && imported != nil:
			last = imported.Imported().Scope().Lookup(t.Text)
		case dotted:
			last, r.selected[t.Text] = nil, true
		default:
			last = file.resolve(t)
		}
		if name, ok := last.(*types.PkgName); ok {
			r.note(file, strconv.Quote(name.Imported().Path()))
		} else if last != nil && last.Pkg() != nil && last.Parent() == last.Pkg().Scope() {
			r.add(last)
		}
	}
}

func (f *sourceFile) resolve(name embedded.Token) types.Object {
	pos := f.place.Pos(min(name.Offset, f.place.Size()))
	scope := f.pkg.Scope().Innermost(pos)
	if scope == nil {
		return f.pkg.Scope().Lookup(name.Text)
	}
	_, obj := scope.LookupParent(name.Text, pos)
	return obj
}
