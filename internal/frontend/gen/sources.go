package gen

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/embedded"
)

// A dependency is the declarations of one file that a kernel depends on.
type dependency struct {
	*sourceFile
	keys   []string
	digest string
}

// A sourceFile is a file of the user's, split into declarations.
type sourceFile struct {
	name       string // the same on every host
	external   bool
	constraint string
	decls      embedded.Declarations
	spans      []span // in order
}

// A span is a declaration, and the offset of its last token.
type span struct {
	last int
	key  string
}

func (o *output) sources() (sources []dependency) {
	keys := map[*sourceFile][]string{}
	for _, pos := range o.kernel.Places {
		place := o.pkg.Fset.PositionFor(pos, false)
		if o.files[place.Filename] == nil {
			o.files[place.Filename] = o.readSource(place.Filename, o.pkg.ImportPath(pos))
		}
		// What the front end adds to a file lies past its last declaration.
		file := o.files[place.Filename]
		if i, _ := slices.BinarySearchFunc(file.spans, place.Offset, func(s span, offset int) int { return s.last - offset }); i < len(file.spans) {
			keys[file] = append(keys[file], file.spans[i].key)
		}
	}
	for file, list := range keys {
		slices.Sort(list)
		list = slices.Compact(list)
		sources = append(sources, dependency{file, list, file.decls.Digest(list)})
	}
	slices.SortFunc(sources, func(a, b dependency) int { return strings.Compare(a.name, b.name) })
	return sources
}

func (g *generator) readSource(path, importPath string) *sourceFile {
	text, err := os.ReadFile(path)
	if err != nil {
		g.errs.add(err)
	}
	file := &sourceFile{constraint: constraintOf(text), decls: embedded.Declare(text)}
	for _, key := range slices.Sorted(maps.Keys(file.decls)) {
		if tokens := file.decls[key]; key != "_" {
			last := slices.MaxFunc(tokens, func(a, b embedded.Token) int { return cmp.Compare(a.Offset, b.Offset) })
			file.spans = append(file.spans, span{last.Offset, key})
		}
	}
	slices.SortStableFunc(file.spans, func(a, b span) int { return a.last - b.last })

	root := embedded.ModuleRoot(g.pkg.Dir)
	relative, err := filepath.Rel(g.pkg.Dir, path)
	vendored := strings.HasPrefix(path, filepath.Join(root, "vendor")+string(filepath.Separator))
	file.name = filepath.ToSlash(relative)
	if err != nil || vendored || embedded.ModuleRoot(filepath.Dir(path)) != root {
		file.name, file.external = importPath+"/"+filepath.Base(path), true
	}
	return file
}
