package launch

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/gokiln/kiln/internal/abi/stored"
)

// doubts are the constants that the program's source may have come to write since the kernel was compiled.
type doubts struct {
	watch  map[stored.Name]bool   // each launch compares these
	unseen map[stored.Name]string // a comparison could miss the write, which is in this folder
}

func checkWitnesses(sources *stored.Sources, launcher string) doubts {
	d := doubts{map[stored.Name]bool{}, map[stored.Name]string{}}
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

// ruleOut returns the reason, if there is one, why a form cannot be trusted with its constants.
func (d doubts) ruleOut(f stored.Form) error {
	for _, c := range f.Constants {
		if dir, ok := d.unseen[stored.Name{Package: c.Package, Key: c.Name}]; ok {
			return fmt.Errorf(`the launcher is stale: code in %s that could write package variable %s has changed; run "kiln gen"`, dir, c.Name)
		}
	}
	return nil
}
