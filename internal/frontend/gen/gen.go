// Package gen writes the launchers of kernels.
package gen

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/atomicfile"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/source"
)

// A Plan is what the generated files of some packages should be. Making it changes nothing.
type Plan struct {
	Packages []*frontend.Package
	Errors   []error // each begins with its place
	// Changes lists the files that differ from what they should be. It is empty if there are Errors.
	Changes []Change
}

// A Change is a generated file to write or remove.
type Change struct {
	Path string
	Text []byte // nil to remove the file
	// Stale says why the file cannot stay as it is. It is "" if the file only comes from another
	// Go release.
	Stale string
}

// StaleError says why the file cannot stay as it is, or is nil if it can.
func (c Change) StaleError() error {
	if c.Stale == "" {
		return nil
	}
	return fmt.Errorf(`%s: stale: %s; run "kiln gen"`, source.ShortPath(c.Path), c.Stale)
}

// goRelease names the Go installation whose standard library kernels are compiled from, and if
// it is another, the release that built this program and so compresses and formats the output.
func goRelease(cfg frontend.Config) (string, error) {
	cmd := exec.Command("go", "env", "GOVERSION")
	cmd.Dir, cmd.Env = cfg.Dir, append(os.Environ(), cfg.Env...)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", errors.New(string(bytes.TrimSpace(exit.Stderr)))
	} else if err != nil {
		return "", fmt.Errorf("kiln needs the go command: %w", err)
	}
	release := releaseOf(string(bytes.TrimSpace(out)))
	if own := releaseOf(runtime.Version()); own != release {
		release += " and " + own
	}
	return release, nil
}

// releaseOf drops the experiments and the date from a version of Go.
func releaseOf(version string) string {
	version, _, _ = strings.Cut(strings.TrimPrefix(version, "devel "), " ")
	version, _, _ = strings.Cut(version, "-X:")
	return version
}

// Make compiles the kernels of the packages that match the patterns.
func Make(cfg frontend.Config, patterns ...string) (*Plan, error) {
	release, err := goRelease(cfg)
	if err != nil {
		return nil, err
	}
	cfg.OwnOnly = true
	packages, err := frontend.Load(cfg, patterns...)
	if err != nil {
		return nil, err
	}
	p := &planner{release: release}
	p.wanted = p.outputs(packages)
	folders := map[string][]*frontend.Package{}
	for _, pkg := range packages {
		folders[pkg.Dir] = append(folders[pkg.Dir], pkg)
	}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		if err := p.addOtherBuilds(cfg, dir, folders[dir]); err != nil {
			return nil, err
		}
	}
	plan := &Plan{Packages: p.packages, Errors: p.errs.list}
	if len(plan.Errors) == 0 {
		plan.compare(p.wanted)
	}
	return plan, nil
}

type planner struct {
	release  string
	packages []*frontend.Package
	errs     errorList
	wanted   map[string][]byte
}

// outputs returns the text of each generated file of the packages, and nil for one that must go.
func (p *planner) outputs(packages []*frontend.Package) map[string][]byte {
	p.packages = append(p.packages, packages...)
	outputs := map[string][]byte{}
	for _, pkg := range packages {
		for _, path := range pkg.Generated {
			outputs[path] = nil
		}
	}
	for _, pkg := range packages {
		if code, ok := compile(pkg, &p.errs); ok {
			maps.Copy(outputs, render(pkg, code, p.release, &p.errs))
		}
	}
	return outputs
}

func (p *Plan) compare(wanted map[string][]byte) {
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		text := wanted[path]
		old, err := os.ReadFile(path)
		old = bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n"))
		switch {
		case text == nil:
			p.Changes = append(p.Changes, Change{path, nil, "its kernels are gone"})
		case errors.Is(err, fs.ErrNotExist):
			p.Changes = append(p.Changes, Change{path, text, "it is missing"})
		case err != nil:
			p.Errors = append(p.Errors, err)
		case !source.IsGenerated(path, old):
			p.Errors = append(p.Errors, fmt.Errorf("%s: the launchers belong in this file, but kiln did not write it; rename it", path))
		case !bytes.Equal(old, text):
			p.Changes = append(p.Changes, Change{path, text, whyStale(old, text)})
		}
	}
	if len(p.Errors) > 0 {
		p.Changes = nil
	}
}

// whyStale compares two different outputs. Another Go release may compile and compress the same
// source differently, so then only the launchers and the digests count.
func whyStale(old, text []byte) string {
	oldHeader, oldBody := splitOutput(old)
	header, body := splitOutput(text)
	switch {
	case !slices.Equal(strings.Fields(oldBody), strings.Fields(body)):
		return "its kernels have changed"
	case oldHeader == header:
		return "its compiled code is not what this version of Kiln makes of the source"
	}
	return ""
}

func splitOutput(text []byte) (header, body string) {
	header, body, _ = strings.Cut(string(text), "\n")
	body, _, _ = strings.Cut(body, codeMark)
	return header, body
}

// Apply makes the changes. If a file cannot be written, none is replaced.
func (p *Plan) Apply() error {
	var files atomicfile.Batch
	defer files.Discard()
	for _, c := range p.Changes {
		if c.Text != nil {
			if err := files.AddBytes(c.Path, c.Text); err != nil {
				return err
			}
		}
	}
	if err := files.Commit(); err != nil {
		return err
	}
	// Removals come last, so that a failure loses nothing.
	for _, c := range p.Changes {
		if c.Text == nil {
			if err := os.Remove(c.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}
