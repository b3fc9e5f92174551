package launch

import (
	"errors"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
)

// doubts are the constants that the program's source may have come to write since the kernel was compiled.
type doubts struct {
	watch  map[stored.Name]bool   // each launch compares these
	unseen map[stored.Name]string // a comparison could miss the write, which is in this folder
	// namesakes are the dynamic types whose names a function has since given to types of its own.
	namesakes map[string]bool
}

func checkWitnesses(sources *stored.Sources, launcher string) doubts {
	d := doubts{map[stored.Name]bool{}, map[stored.Name]string{}, map[string]bool{}}
	p := thisProgram()
	if p == nil {
		return d
	}
	launcher = p.editable(launcher)
	if launcher == "" {
		return d
	}
	read := func(path string) *packageOnDisk {
		i := slices.IndexFunc(sources.Packages, func(pkg *stored.Package) bool { return pkg.Path == path })
		return p.readBeside(launcher, sources.Packages[i])
	}
	for _, name := range dynamicTypes(slices.Concat(sources.Variables.Forms...)...) {
		for _, pkg := range sources.Packages {
			if own, ok := strings.CutPrefix(name, pkg.Path+"."); ok {
				found := read(pkg.Path)
				d.namesakes[name] = d.namesakes[name] || found != nil && found.syntax.HasLocalType(own)
			}
		}
	}
	for _, w := range sources.Variables.Witnesses {
		home := read(w.Package)
		if home == nil {
			continue
		}
		whole := home.whole
		var others []*stored.Syntax
		for _, path := range w.Others {
			if found := read(path); found != nil {
				others, whole = append(others, found.syntax), whole && found.whole
			}
		}
		holds := w.Holds(home.syntax, others...)
		if !holds && !sources.Variables.Comparable(w) {
			d.unseen[w.Name] = home.dir
		}
		// Only its external tests can import package main.
		imported := token.IsExported(w.Key) && p.tested != ""
		d.watch[w.Name] = !holds || !whole || imported
	}
	return d
}

// dynamicTypes returns the declared types that the forms tell by their names.
func dynamicTypes(forms ...stored.Form) (names []string) {
	for _, f := range forms {
		for _, c := range slices.Concat(f.ConstantLayout.Dynamic, f.LiveLayout.Dynamic) {
			names = append(names, strings.TrimLeft(c.Names[0], "*[]"))
		}
	}
	return names
}

// ruleOut returns the reason, if there is one, why a form cannot be trusted with its variables.
func (d doubts) ruleOut(f stored.Form) error {
	if f.Unsure {
		return errors.New("the kernel compares addresses from a package variable that may change, and could not be compiled to read it")
	}
	for _, name := range dynamicTypes(f) {
		if d.namesakes[name] {
			return fmt.Errorf(`the launcher is stale: a function now declares a type with the name of %s; rename that, or run "kiln gen"`, name)
		}
	}
	for _, c := range f.Constants {
		if dir, ok := d.unseen[stored.Name{Package: c.Package, Key: c.Name}]; ok {
			return fmt.Errorf(`the launcher is stale: code in %s that could write package variable %s has changed; run "kiln gen"`, dir, c.Name)
		}
	}
	return nil
}
