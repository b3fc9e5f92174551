// Package vet offers the checks of "kiln vet" to linters, as an [analysis.Analyzer].
//
// The kiln command has it built in:
//
//	go vet -vettool="$(go tool -n kiln)" ./...
package vet

import (
	"errors"
	"flag"
	"go/token"
	"path/filepath"
	"slices"

	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/gen"
	"github.com/gokiln/kiln/internal/frontend/recording"
	"golang.org/x/tools/go/analysis"
)

// Analyzer reports the kernels that "kiln gen" would refuse, stale launchers, and likely mistakes.
//
// A kernel is compiled together with all that it calls, so for a package that has kernels the
// analyzer runs the go command and reads the files on disk. It takes build tags from the -tags flag
// of "go vet" or of the driver, or else from GOFLAGS.
var Analyzer = &analysis.Analyzer{
	Name:             "kiln",
	Doc:              "report GPU kernels that kiln gen would refuse, stale launchers and likely mistakes",
	Run:              run,
	RunDespiteErrors: true, // such as calls of launchers that are missing
}

// buildTags reads the flag that the drivers in x/tools all declare, and "go vet" passes on.
func buildTags() []string {
	if f := flag.Lookup("tags"); f != nil {
		return frontend.SplitTags(f.Value.String())
	}
	return nil
}

func run(pass *analysis.Pass) (any, error) {
	u := newUnit(pass)
	for _, m := range recording.Check(pass.Files, pass.TypesInfo) {
		u.report(m.Pos, m.Message)
	}
	if !u.anchor.IsValid() {
		return nil, nil
	}
	plan, err := gen.Make(frontend.Config{Dir: u.dir, Tags: buildTags()}, ".")
	if err != nil {
		u.report(u.anchor, err.Error())
		return nil, nil
	}
	problems := plan.Errors
	if len(problems) == 0 {
		problems = plan.Warnings()
	}
	for _, problem := range problems {
		if d, ok := errors.AsType[*frontend.Diagnostic](problem); ok && d.Pos.IsValid() {
			u.reportDiagnostic(d)
		} else {
			u.report(u.anchor, problem.Error())
		}
	}
	for _, c := range plan.Changes {
		if err := c.StaleError(); err != nil && u.external == gen.IsExternalTest(c.Path) {
			u.report(u.anchor, err.Error())
		}
	}
	return nil, nil
}

// reportDiagnostic reports d at its place or, if that is in another package, at the call that
// leads there. One that belongs to the folder's other files is left to the pass that has them.
func (u *unit) reportDiagnostic(d *frontend.Diagnostic) {
	if pos := u.find(d.Pos); pos.IsValid() {
		u.report(pos, d.Text())
		return
	}
	for _, call := range d.Chain {
		if pos := u.find(call.Pos); pos.IsValid() {
			u.report(pos, d.Error())
			return
		}
	}
	inFolder := func(p token.Position) bool { return filepath.Dir(p.Filename) == u.dir }
	if !inFolder(d.Pos) && !slices.ContainsFunc(d.Chain, func(c frontend.Call) bool { return inFolder(c.Pos) }) {
		u.report(u.anchor, d.Error())
	}
}
