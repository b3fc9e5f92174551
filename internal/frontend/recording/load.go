package recording

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/source"
	"golang.org/x/tools/go/packages"
)

// Find checks the packages that match the patterns, with their tests.
func Find(tags []string, patterns ...string) ([]error, error) {
	config := &packages.Config{
		Mode:       packages.NeedName | packages.NeedFiles | packages.NeedImports,
		BuildFlags: []string{"-tags=" + strings.Join(tags, ",")},
		Tests:      true,
	}
	listed, err := packages.Load(config, patterns...)
	if err != nil {
		return nil, err
	}
	// Loading types compiles all that a package imports, so it is done only where it may be needed.
	var folders []string
	for _, p := range listed {
		if p.Imports[source.KilnPath] != nil && slices.ContainsFunc(p.GoFiles, mentionsRecord) {
			folders = append(folders, p.Dir)
		}
	}
	if len(folders) == 0 {
		return nil, nil
	}
	config.Mode |= packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	typed, err := packages.Load(config, folders...)
	var problems []error
	seen := map[string]bool{} // a package is listed again with its tests
	for _, p := range typed {
		for _, m := range Check(p.Syntax, p.TypesInfo) {
			problem := &frontend.Diagnostic{Pos: p.Fset.Position(m.Pos), Message: m.Message}
			if !seen[problem.Error()] {
				seen[problem.Error()] = true
				problems = append(problems, problem)
			}
		}
	}
	return problems, err
}

func mentionsRecord(path string) bool {
	text, err := os.ReadFile(path)
	return err == nil && bytes.Contains(text, []byte("Record("))
}
