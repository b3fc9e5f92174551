package source

import (
	"bytes"
	"errors"
	"fmt"
	"go/build"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// listError explains why packages could not be listed. The loader's error has the go command's
// words wrapped in its own, so that is asked again.
func listError(config *packages.Config, patterns []string, loading error) error {
	list := exec.Command("go", slices.Concat([]string{"list", "-e", "-deps"}, config.BuildFlags, []string{"--"}, patterns)...)
	list.Dir, list.Env = config.Dir, config.Env
	_, err := list.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	if err != nil {
		return fmt.Errorf("kiln needs the go command: %w", err)
	}
	return loading
}

// malformedConstraint reports a file whose //go:build line cannot be read.
// Such a file is in no build, so its kernels would seem to be gone.
func (pkg *Package) malformedConstraint() error {
	if len(pkg.meta.Errors) == 0 {
		return nil
	}
	entries, _ := os.ReadDir(pkg.Dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".go") || slices.Contains(pkg.meta.GoFiles, filepath.Join(pkg.Dir, entry.Name())) {
			continue
		}
		if _, err := build.Default.MatchFile(pkg.Dir, entry.Name()); err != nil {
			return fmt.Errorf("%s: %w", ShortPath(pkg.Dir), err)
		}
	}
	return nil
}

// dropUnused forgets the errors about unused imports, variables and labels, which leave the code's
// meaning whole. They are the soft errors at the place where one of those is declared.
func (pkg *Package) dropUnused() {
	if len(pkg.Errors) == 0 || pkg.Info == nil {
		return
	}
	declared := map[token.Pos]bool{}
	for _, file := range pkg.Files {
		for _, spec := range file.Syntax.Imports {
			declared[spec.Pos()] = true
		}
	}
	for id, obj := range pkg.Info.Defs {
		switch obj := obj.(type) {
		case *types.Label, nil: // the variable of a type switch has no object
			declared[id.Pos()] = true
		case *types.Var:
			declared[id.Pos()] = obj.Kind() == types.LocalVar
		}
	}
	pkg.Errors = slices.DeleteFunc(pkg.Errors, func(e types.Error) bool { return e.Soft && declared[e.Pos] })
}
