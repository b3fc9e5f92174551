package launch

import (
	"bytes"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gokiln/kiln/internal/abi/stored"
)

// A packageOnDisk is the files of a package that went into this program.
type packageOnDisk struct {
	dir    string
	syntax *stored.Syntax
	whole  bool // none was left out for having been edited since
	bytes  int  // of its files
}

// packages keeps what has been read, since kernels share their packages.
var packages sync.Map // from a description to its func() *packageOnDisk

// read returns nil if the folder says nothing about this program.
func (p *program) read(dir string, pkg *stored.Package) *packageOnDisk {
	once, _ := packages.LoadOrStore(fmt.Sprintf("%q %q %q", dir, pkg.Name, pkg.Files), sync.OnceValue(func() *packageOnDisk {
		return p.readNow(dir, pkg)
	}))
	return once.(func() *packageOnDisk)()
}

func (p *program) readNow(dir string, pkg *stored.Package) *packageOnDisk {
	goVersion, known := p.goVersion(dir, pkg.Path)
	if !known {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	found := &packageOnDisk{dir: dir, whole: true}
	files, doubted := make([]*stored.File, len(entries)), make([]bool, len(entries))
	var parsers sync.WaitGroup
	for i, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if !p.mayHave(pkg, name) || entry.IsDir() {
			continue
		}
		if !p.madeFrom(path) {
			found.whole = false
			continue
		}
		parsers.Go(func() {
			file, sure := p.parse(pkg, path)
			files[i], doubted[i] = file, !sure
		})
	}
	parsers.Wait()
	found.whole = found.whole && !slices.Contains(doubted, true)
	files = slices.DeleteFunc(files, func(f *stored.File) bool { return f == nil || f.Package != pkg.Name })
	if len(files) == 0 {
		return nil
	}
	for _, f := range files {
		found.bytes += f.Size()
	}
	found.syntax = stored.NewSyntax(files, goVersion)
	return found
}

// mayHave reports whether a file can be part of the package in this program, going by its name.
func (p *program) mayHave(pkg *stored.Package, name string) bool {
	switch {
	case len(pkg.Files) > 0:
		return slices.Contains(pkg.Files, name)
	case strings.HasSuffix(name, "_test.go"):
		// A test executable says which package it is for. The go command may have been given files, though.
		return p.tested == strings.TrimSuffix(pkg.Path, "_test") || p.tested == "command-line-arguments"
	}
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(pkg.Name, "_test")
}

// parse returns nil for a file that the build left out, or that holds only launchers. It is not sure if the build may have had it.
func (p *program) parse(pkg *stored.Package, path string) (file *stored.File, sure bool) {
	text, err := os.ReadFile(path)
	if err != nil || bytes.HasPrefix(text, []byte(stored.GeneratedMark)) {
		return nil, true
	}
	if len(pkg.Files) == 0 {
		head, err := parser.ParseFile(token.NewFileSet(), path, text, parser.PackageClauseOnly|parser.ParseComments|parser.SkipObjectResolution)
		if err != nil || !p.tags.allowName(filepath.Base(path)) {
			return nil, true
		}
		if holds, sure := p.tags.satisfy(stored.Constraint(head)); !holds || !sure {
			return nil, sure
		}
	}
	file, _ = stored.ParseFile(filepath.Base(path), text)
	return file, true
}
