package source

import (
	"bytes"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"path/filepath"
	"slices"
)

// The user's own code must be in files that every system builds. Nobody can ask that of another's
// module, so two more kinds of file count as portable in a dependency: one that all hosts build, and
// a fallback, which is meant to give the results of the code that it replaces. That is the file for unknown
// processors in a package that has assembly, or one that the customary tag "purego" selects on every host.

// Dependency reports whether the package belongs to a module that the user cannot be asked to edit.
func (pkg *Package) Dependency() bool {
	return !pkg.root && pkg.meta.Module != nil && !pkg.meta.Module.Main
}

// The systems and processors that launch kernels.
var (
	hostSystems    = []string{"linux", "darwin", "windows"}
	hostProcessors = []string{"amd64", "arm64"}
)

// A portability says how far a file's code can be taken for that of every host.
type portability int

const (
	unportable portability = iota
	fallback
	portable
)

func (p *Program) portabilityOf(f *File) portability {
	switch {
	case Portable(f.Path, Constraint(f.Syntax)):
		return portable
	case !f.Package.Dependency():
		return unportable
	case p.builtFor(f.Path, hostProcessors...):
		return portable
	case p.builtFor(f.Path, "unknown") && (f.Package.hasAssembly() || p.builtWithTags(f.Path, append([]string{"purego"}, p.config.Tags...), hostProcessors)):
		return fallback
	}
	return unportable
}

func (pkg *Package) hasAssembly() bool {
	isAssembly := func(path string) bool { return filepath.Ext(path) == ".s" }
	return slices.ContainsFunc(pkg.meta.IgnoredFiles, isAssembly) || slices.ContainsFunc(pkg.meta.OtherFiles, isAssembly)
}

// dispatches reports whether obj is a variable of functions in a dependency that has assembly.
// The files for particular processors put that in their place, and kernels keep the first ones.
func (pkg *Package) dispatches(obj types.Object) bool {
	_, variable := obj.(*types.Var)
	return variable && onlyFunctions(obj.Type()) && pkg.Dependency() && pkg.hasAssembly()
}

func onlyFunctions(t types.Type) bool {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		return !slices.ContainsFunc(slices.Collect(fields.Fields()), func(f *types.Var) bool { return !onlyFunctions(f.Type()) })
	}
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

// choosesByProcessor reports whether a constant is runtime.GOARCH, in a dependency that has code for each processor anyway.
func (pkg *Package) choosesByProcessor(c *types.Const) bool {
	return c.Name() == "GOARCH" && pkg.Dependency() && pkg.hasAssembly()
}

// builtFor reports whether every host system builds a file for each of the processors.
func (p *Program) builtFor(path string, processors ...string) bool {
	return p.builtWithTags(path, p.config.Tags, processors)
}

func (p *Program) builtWithTags(path string, tags, processors []string) bool {
	text, err := p.Read(path)
	if err != nil {
		return false
	}
	context := build.Default
	context.BuildTags, context.ToolTags, context.CgoEnabled = tags, nil, true
	context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil }
	for _, context.GOOS = range hostSystems {
		for _, context.GOARCH = range processors {
			if built, _ := context.MatchFile(filepath.Split(path)); !built {
				return false
			}
		}
	}
	return true
}

// differs reports whether a constant of a fallback file, which code outside such files names, has
// another value that could show. Those that only tune the package, or choose its assembly, cannot.
func (p *Program) differs(c *types.Const, home *File) bool {
	basic, _ := c.Type().Underlying().(*types.Basic)
	if !c.Exported() && (basic != nil && basic.Info()&types.IsBoolean != 0 || p.builtFor(home.Path, "amd64")) {
		return false
	}
	own := valueOf(home.Syntax, c.Name())
	for _, path := range home.Package.Excluded {
		text, _ := p.Read(path)
		other, err := parser.ParseFile(token.NewFileSet(), path, text, parser.SkipObjectResolution)
		if err != nil || other.Name.Name != home.Package.Name {
			continue
		}
		if value := valueOf(other, c.Name()); value != "" && (value != own || value == computed) {
			return true
		}
	}
	return false
}

// computed stands for a value that cannot be compared by its text.
const computed = "computed"

// valueOf returns the literal that a file gives a package-level name, or computed, or "" if it does not declare it.
func valueOf(file *ast.File, name string) string {
	for _, decl := range file.Decls {
		decl, ok := decl.(*ast.GenDecl)
		if !ok {
			continue
		}
		for _, spec := range decl.Specs {
			spec, ok := spec.(*ast.ValueSpec)
			if !ok {
				continue
			}
			i := slices.IndexFunc(spec.Names, func(id *ast.Ident) bool { return id.Name == name })
			if i < 0 {
				continue
			}
			if decl.Tok == token.CONST && i < len(spec.Values) {
				if literal, ok := spec.Values[i].(*ast.BasicLit); ok {
					return literal.Value
				}
			}
			return computed
		}
	}
	return ""
}
