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
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/source"
)

// A Plan is what the generated files of some packages should be. Making it changes nothing.
type Plan struct {
	Packages []*frontend.Package
	Errors   []error // each begins with its place
	// Changes lists the outputs that differ from what they should be. It is empty if there are Errors.
	Changes []Change
}

// goRelease names the Go installation whose standard library kernels are compiled from, and if
// it is another, the release that built this program and so formats the output.
func goRelease(cfg frontend.Config) (string, error) {
	// The flags override any in GOFLAGS that would change what "go env" does.
	cmd := exec.Command("go", "env", "-json=false", "-changed=false", "-u=false", "-w=false", "GOVERSION")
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
	cfg.OwnOnly, cfg.Running = true, true
	packages, err := frontend.Load(cfg, patterns...)
	if err != nil {
		return nil, err
	}
	p := &planner{release: release, overlay: map[string][]byte{}, leads: map[string]bool{}}
	maps.Copy(p.overlay, cfg.Overlay)
	p.wanted, err = p.outputs(cfg, packages)
	if err != nil {
		return nil, err
	}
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
	wanted   map[string]*generated
	overlay  map[string][]byte // has the launchers as they will be
	leads    map[string]bool   // the names of the functions that may lead to ondemand kernels
}

// outputs returns each output of the packages by its path, and nil for one that must go.
func (p *planner) outputs(cfg frontend.Config, packages []*frontend.Package) (map[string]*generated, error) {
	p.packages = append(p.packages, packages...)
	outputs := map[string]*generated{}
	for _, pkg := range packages {
		for _, path := range slices.Concat(pkg.Generated, deletedOutputs(pkg.Dir)) {
			outputs[path] = nil
		}
		for _, path := range pkg.Generated {
			p.overlay[path] = fmt.Appendf(nil, "%s\n\npackage %s\n", stored.GeneratedMark, pkg.Name)
		}
	}
	generators := map[string]*generator{}
	for _, pkg := range packages {
		if check(pkg, &p.errs) {
			generators[pkg.Path] = newGenerator(pkg, p.release, &p.errs)
		}
	}
	if len(p.errs.list) > 0 {
		return outputs, nil
	}
	if err := p.addDemanded(cfg, packages, generators); err != nil {
		return nil, err
	}
	for _, pkg := range packages {
		maps.Copy(outputs, generators[pkg.Path].files())
	}
	return outputs, nil
}

// addDemanded adds the instances of ondemand kernels. They can be found only now that the launchers are known.
func (p *planner) addDemanded(cfg frontend.Config, packages []*frontend.Package, generators map[string]*generator) error {
	for _, g := range generators {
		for _, o := range g.outputs {
			p.overlay[o.path()] = o.declarations()
		}
	}
	cfg.Overlay = p.overlay
	leads := frontend.Leads(packages)
	maps.Copy(p.leads, leads.Names)
	callers, err := frontend.LoadInstances(cfg, leads)
	for _, pkg := range callers {
		if g := generators[pkg.Path]; g != nil && check(pkg, &p.errs) {
			p.packages = append(p.packages, pkg)
			g.addDemanded(pkg)
		}
	}
	return err
}

// deletedOutputs returns the Go files that are gone from a folder, and have left their stored IR behind.
func deletedOutputs(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name()+".go")
		if !entry.IsDir() || !source.IsGenerated(path, nil) {
			continue
		}
		_, errOutput := os.Stat(path)
		_, errLines := os.Stat(filepath.Join(storeOf(path), linesFile))
		if errors.Is(errOutput, fs.ErrNotExist) && errLines == nil {
			paths = append(paths, path)
		}
	}
	return paths
}
