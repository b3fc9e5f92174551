package randkernel

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"sync"

	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/internal/test/randkernel/program"
	"golang.org/x/tools/go/packages"
)

// candidates is how many versions are built together. Starting the two compilers costs about as
// much as that many kernels.
const candidates = 48

// Shrink returns the smallest version of a failure's program that it finds to fail in the same
// way, and how that fails.
func Shrink(f *Failure) (*program.Program, *Failure, error) {
	s := shrinker{best: program.New(f.Seed), failure: f, passed: map[string]bool{}}
	for {
		edits, versions, err := s.untried()
		if err != nil || len(edits) == 0 {
			return s.best, s.failure, err
		}
		if err := s.round(edits, versions); err != nil {
			return s.best, s.failure, err
		}
	}
}

type shrinker struct {
	best    *program.Program
	failure *Failure
	passed  map[string]bool // sources that do not fail so, or do not compile
}

func (s *shrinker) untried() (edits []program.Edit, versions []*program.Program, err error) {
	for _, e := range s.best.Edits() {
		version := s.best.Apply(e)
		if ok, err := s.worthTrying(version); err != nil {
			return nil, nil, err
		} else if ok {
			edits, versions = append(edits, e), append(versions, version)
		}
		if len(edits) == candidates {
			break
		}
	}
	return edits, versions, nil
}

// round tries each edit alone, and then those that kept the failure together: all, half, and so on.
func (s *shrinker) round(edits []program.Edit, versions []*program.Program) error {
	before := s.best
	kept, err := s.keepSmallest(versions)
	if err != nil {
		return err
	}
	var good []program.Edit
	for _, i := range kept {
		good = append(good, edits[i])
	}
	versions = nil
	for n := len(good); n > 1; n = n * 3 / 4 {
		if ok, _ := s.worthTrying(before.Apply(good[:n]...)); ok {
			versions = append(versions, before.Apply(good[:n]...))
		}
	}
	_, err = s.keepSmallest(versions)
	return err
}

// keepSmallest returns which of the versions still fail.
func (s *shrinker) keepSmallest(versions []*program.Program) (failing []int, err error) {
	if len(versions) == 0 {
		return nil, nil
	}
	kernels, err := Build(versions)
	if err != nil {
		return nil, err
	}
	for i, version := range versions {
		f := new(Tally).Try(&kernels[i], []kerneltest.Executor{s.failure.Executor})
		switch {
		case f != nil && errors.Is(f.Err, kerneltest.ErrHung):
			return nil, f
		case f == nil || symptom(f) != symptom(s.failure):
			s.passed[version.Source("")] = true
			continue
		case len(version.Source("")) < len(s.best.Source("")):
			s.best, s.failure = version, f
		}
		failing = append(failing, i)
	}
	return failing, nil
}

// symptom tells wrong numbers from wrong faults, refusals and crashes.
func symptom(f *Failure) string {
	words := strings.Fields(strings.TrimLeft(f.Err.Error(), "0123456789"))
	return f.Executor.Name + " " + words[0]
}

func (s *shrinker) worthTrying(p *program.Program) (bool, error) {
	source := p.Source("")
	if s.passed[source] || len(source) >= len(s.best.Source("")) {
		return false, nil
	}
	imports, err := loadImports()
	if err != nil {
		return false, err
	}
	s.passed[source] = imports.check(p) != nil
	return !s.passed[source], nil
}

// importSet is the packages that programs may import.
type importSet []*packages.Package

var loadImports = sync.OnceValues(func() (importSet, error) {
	return packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, program.Imports...)
})

func (s importSet) Import(path string) (*types.Package, error) {
	return s[slices.IndexFunc(s, func(p *packages.Package) bool { return p.PkgPath == path })].Types, nil
}

// check returns the first reason that a program is not valid Go.
func (s importSet) check(p *program.Program) error {
	fset := token.NewFileSet()
	var files []*ast.File
	for _, source := range []string{program.Prelude, p.File("")} {
		file, err := parser.ParseFile(fset, "", source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	_, err := (&types.Config{Importer: s}).Check("batch", fset, files, nil)
	return err
}
