package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/objfile"
)

// A Query asks for a symbol's code, or else a section, or else a function's module, or else a slice.
// The fields that do not say what is wanted say where to look.
type Query struct{ Arch, Section, Symbol, Function string }

// A match is something that the query asks for. Finding its bytes may take a while, and may fail.
type match struct {
	where string
	open  func() (*io.SectionReader, error)
}

// A scope is an object and the way to it.
type scope struct {
	object     *objfile.Object
	where      string
	inArch     bool
	inSection  bool
	inFunction bool
}

type search struct {
	Query
	chosen  map[*objfile.Object]bool // by Arch
	matches []match
	uses    int   // of the symbol, without a definition
	damage  error // the first
}

// Find returns the one part of a file that the query matches.
func Find(file *io.SectionReader, q Query) (*io.SectionReader, error) {
	f, err := open(file)
	if err != nil {
		return nil, err
	}
	s := &search{Query: q}
	if s.chosen, err = chooseArch(f, q.Arch); err != nil {
		return nil, err
	}
	for i, o := range f.Objects {
		s.visit(scope{o, fmt.Sprintf("slice %d (%v)", i, o.CPU), q.Arch == "", q.Section == "", q.Function == ""})
	}
	switch len(s.matches) {
	case 0:
		return nil, s.notFound()
	case 1:
		return s.matches[0].open()
	}
	return nil, s.ambiguous()
}

var archAliases = map[string]string{"amd64": "x86_64", "x86-64": "x86_64", "aarch64": "arm64", "386": "i386", "air": "air64"}

// chooseArch prefers the slices to objects within them, since an archive repeats its library there.
func chooseArch(f *objfile.File, arch string) (map[*objfile.Object]bool, error) {
	chosen := map[*objfile.Object]bool{}
	if i, err := strconv.Atoi(arch); err == nil && i >= 0 && i < len(f.Objects) {
		chosen[f.Objects[i]] = true
	}
	name := cmp.Or(archAliases[arch], arch)
	for _, objects := range [][]*objfile.Object{f.Objects, slices.Collect(f.All())} {
		if arch == "" || len(chosen) > 0 {
			break
		}
		for _, o := range objects {
			if o.CPU.Name == name || o.CPU.Model == name {
				chosen[o] = true
			}
		}
	}
	if arch == "" || len(chosen) > 0 {
		return chosen, nil
	}
	var have []string
	for i, o := range f.Objects {
		have = append(have, fmt.Sprintf("%d (%v)", i, o.CPU))
	}
	return nil, fmt.Errorf("no slice %q; the file has %s", arch, cmp.Or(strings.Join(have, ", "), "none"))
}

func (s *search) visit(at scope) {
	o := at.object
	at.inArch = at.inArch || s.chosen[o]
	if o.Name != "" {
		at.where += " > function " + plain(shortened(o.Name))
		at.inFunction = at.inFunction || o.Name == s.Function
	}
	if at.inArch {
		s.collect(at)
	}
	for _, section := range o.Sections {
		for _, inner := range section.Objects {
			where := at.where + " > " + plain(label(section))
			s.visit(scope{inner, where, at.inArch, at.inSection || section.Is(s.Section), at.inFunction})
		}
	}
}

func (s *search) add(where string, part *io.SectionReader, err error) {
	s.matches = append(s.matches, match{where, func() (*io.SectionReader, error) { return part, err }})
}

func (s *search) collect(at scope) {
	o := at.object
	if !errors.Is(o.Err, objfile.ErrUnknownFormat) {
		s.damage = cmp.Or(s.damage, o.Err)
	}
	switch {
	case s.Symbol != "":
		if at.inFunction {
			s.collectSymbols(at)
		}
	case s.Function != "" && o.Library != nil:
		if at.inSection {
			s.collectFunctions(at)
		}
	case s.Section != "":
		if o.Name != "" && o.Name == s.Function && at.inSection {
			s.add(at.where, o.Open(), o.Err) // the function's share of a section such as __TEXT,__compute
		} else if at.inFunction {
			s.collectSections(at)
		}
	case s.Function == "" && s.chosen[o]:
		if errors.Is(o.Err, objfile.ErrUnknownFormat) {
			s.add(at.where, o.Open(), nil)
		} else {
			s.add(at.where, o.Open(), o.Err)
		}
	}
}

func (s *search) collectSections(at scope) {
	for _, section := range at.object.Sections {
		if !section.Is(s.Section) {
			continue
		}
		var err error
		if !section.InFile && section.Size > 0 {
			err = fmt.Errorf("section %q has no bytes in the file", s.Section)
		}
		s.add(at.where+" > "+plain(label(section)), section.Open(), err)
	}
}

func (s *search) collectFunctions(at scope) {
	for _, f := range at.object.Library.Functions {
		switch where := at.where + " > " + f.Type.String() + " " + plain(f.Name); {
		case f.Name != s.Function:
		case f.Module == nil:
			s.add(where, nil, fmt.Errorf("function %q has no module", f.Name))
		default:
			s.add(where, f.Module.Open(), nil)
		}
	}
}

func (s *search) collectSymbols(at scope) {
	type address struct {
		section *objfile.Section
		value   uint64
	}
	seen := map[address]bool{}
	for symbol, err := range at.object.Symbols() {
		place := address{symbol.Section, symbol.Value}
		switch {
		case err != nil:
			s.damage = cmp.Or(s.damage, err)
		case symbol.Name != s.Symbol || seen[place]:
		case symbol.Section == nil:
			s.uses++
		case at.inSection || symbol.Section.Is(s.Section):
			seen[place] = true
			where := fmt.Sprintf("%s > %s, address %#x", at.where, plain(label(symbol.Section)), symbol.Value)
			s.matches = append(s.matches, match{where, func() (*io.SectionReader, error) { return at.object.Code(symbol) }})
		}
	}
}

// String names what is wanted, and then where.
func (q Query) String() string {
	var parts []string
	for _, p := range [][2]string{{"symbol", q.Symbol}, {"section", q.Section}, {"function", q.Function}, {"slice", q.Arch}} {
		if p[1] != "" {
			parts = append(parts, fmt.Sprintf("%s %q", p[0], p[1]))
		}
	}
	return strings.Join(parts, " in ")
}

func (s *search) notFound() error {
	message := "no " + s.Query.String()
	if s.uses > 0 {
		message = s.Query.String() + " is not defined in any section, so it has no code"
	}
	if s.damage != nil {
		return fmt.Errorf("%s, but part of the file could not be read: %w", message, s.damage)
	}
	return errors.New(message)
}

func (s *search) ambiguous() error {
	const maxListed = 1000
	var list strings.Builder
	for _, m := range s.matches[:min(len(s.matches), maxListed)] {
		list.WriteString("\n  " + m.where)
	}
	return fmt.Errorf("%v has %d matches, so nothing was written; choose with -arch, -section or -function:%s%s",
		s.Query, len(s.matches), &list, when(len(s.matches) > maxListed, "\n  ..."))
}
