package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/gokiln/kiln/objfile"
)

// A Query asks for a symbol's code, or else a section, or else the module that holds a function, or else a whole object.
// The fields that do not say what is wanted say where to look. With none, it asks for the file's members.
type Query struct {
	Arch, Member, Format      string
	Section, Symbol, Function string
	// Code keeps to objects that have a text form: PTX, LLVM IR, SPIR-V and Metal libraries.
	Code bool
}

// A scope is an object and the way to it.
type scope struct {
	position
	object     *objfile.Object
	where      string
	inSection  bool
	inFunction bool
}

func (at scope) then(step string) string { return when(at.where != "", at.where+" > ") + step }

type search struct {
	Query
	selection *selection
	yield     func(Part) bool
	stopped   bool
	found     int
	uses      int   // of the symbol, without a definition
	damage    error // the first
	unprinted bool  // whether Code left out machine code for a GPU
	// librarySlices is set if the file has Metal libraries for slices. Those within its other slices are copies.
	librarySlices bool
}

// run gives yield each match. Finding none is an error.
func run(file *io.SectionReader, q Query, yield func(Part) bool) (*search, error) {
	f, err := objfile.NewFile(file, file.Size())
	if err != nil {
		return nil, err
	}
	s := &search{Query: q, yield: yield}
	s.librarySlices = slices.ContainsFunc(f.Objects, func(o *objfile.Object) bool { return o.Format == objfile.MetalLibrary })
	var start position
	s.selection, start = newSelection(f, q.Arch, q.Member)
	for i, o := range f.Objects {
		where := when(f.Format == objfile.Universal, fmt.Sprintf("slice %d (%v)", i, o.CPU))
		s.visit(scope{start, o, where, q.Section == "", q.Function == ""}, true)
	}
	if s.found == 0 {
		return nil, s.notFound(f)
	}
	return s, nil
}

// Find returns the one part of a file that the query matches.
func Find(file *io.SectionReader, q Query) (*io.SectionReader, error) {
	const maxListed = 20
	var first Part
	var places []string
	s, err := run(file, q, func(p Part) bool {
		if places == nil {
			first = p
		}
		if len(places) < maxListed {
			places = append(places, p.Where)
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	if s.found == 1 {
		return first.Open()
	}
	return nil, fmt.Errorf("%v has %d matches, so nothing was written; choose with -arch, -member, -format, -section or -function, or write each with -all:\n  %s%s",
		q, s.found, strings.Join(places, "\n  "), when(s.found > maxListed, "\n  ..."))
}

// FindAll yields each part that the query matches. An error comes last, if there is none or if damage may have hidden some.
func FindAll(file *io.SectionReader, q Query) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		s, err := run(file, q, func(p Part) bool { return yield(p, nil) })
		switch {
		case err != nil:
			yield(Part{}, err)
		case s.damage != nil && !s.stopped:
			yield(Part{}, fmt.Errorf("part of the file could not be read: %w", s.damage))
		}
	}
}

func (s *search) visit(at scope, outermost bool) {
	o := at.object
	at.position = s.selection.enter(at.position, o)
	if o.Name != "" {
		at.where = at.then("function " + plain(shortened(o.Name)))
		at.inFunction = at.inFunction || o.Name == s.Function
	}
	isCopy := s.Code && s.librarySlices && !outermost && o.Format == objfile.MetalLibrary
	if s.stopped || isCopy || at.selected() && s.collect(at, outermost) {
		return
	}
	if (at.inArch || len(s.selection.slices) == 0) && !errors.Is(o.Err, objfile.ErrUnknownFormat) {
		s.damage = cmp.Or(s.damage, o.Err)
	}
	for _, section := range o.Sections {
		for _, inner := range section.Objects {
			s.visit(scope{at.position, inner, at.then(plain(label(section))), at.inSection || section.Is(s.Section), at.inFunction}, false)
		}
	}
	for _, m := range o.Members {
		s.visitMember(at, m)
	}
}

func (s *search) visitMember(at scope, m *objfile.Member) {
	var possible bool
	at.position, possible = s.selection.enterMember(at.position, m)
	if !possible || s.stopped {
		return
	}
	about := phrases(when(m.Name != "", plain(shortened(m.Name))), m.CPU.String(), formatName(m.Format, m.CPU))
	at.where = at.then(fmt.Sprintf("member %s (%s)", at.number, about))
	// The container says enough of device code to choose it without unpacking any.
	switch {
	case isDeviceCode(m) && !s.wants(m.Format, m.CPU):
	case isDeviceCode(m) && s.wantsObjects():
		s.add(at, Part{Where: at.where, Format: m.Format, CPU: m.CPU, Open: m.Open})
	default:
		at.object = m.Load()
		s.visit(at, false)
	}
}

func (s *search) wantsObjects() bool { return s.Symbol == "" && s.Section == "" && s.Function == "" }

func (s *search) wants(format objfile.Format, cpu objfile.CPU) bool {
	if k, named := kindNamed(s.Format); named && !k.matches(format, cpu) {
		return false
	}
	if s.Code && !slices.Contains([]objfile.Format{objfile.PTX, objfile.Bitcode, objfile.LLVMText, objfile.SPIRV, objfile.MetalLibrary}, format) {
		s.unprinted = s.unprinted || cpu.Model != ""
		return false
	}
	return true
}

func (s *search) add(at scope, p Part) {
	p.Member = at.number
	s.found++
	s.stopped = s.stopped || !s.yield(p)
}

// addBytes adds a part of at's object.
func (s *search) addBytes(at scope, where string, format objfile.Format, part *io.SectionReader, err error) {
	s.add(at, Part{Where: where, Format: format, CPU: at.object.CPU, Open: func() (*io.SectionReader, error) { return part, err }})
}

// addObject adds at's object. A member is given even if it is damaged, since its container says where it ends.
func (s *search) addObject(at scope) {
	o := at.object
	if o.Member != nil {
		s.add(at, Part{Where: at.where, Format: o.Format, CPU: o.CPU, Open: o.Member.Open})
	} else {
		s.addBytes(at, at.where, o.Format, o.Open(), damageOf(o))
	}
}

// collect adds the matches in a selected object. It reports whether the whole object is one.
func (s *search) collect(at scope, outermost bool) (whole bool) {
	o := at.object
	if !s.wants(o.Format, o.CPU) {
		return false
	}
	if !at.inFunction && hasKernels(o) {
		kernels, err := kernelsOf(o)
		s.damage = cmp.Or(s.damage, err)
		at.inFunction = slices.ContainsFunc(kernels, func(k objfile.EntryPoint) bool { return k.Name == s.Function })
		whole = at.inFunction && at.inSection && s.Symbol == ""
	}
	switch {
	case whole:
	case s.Symbol != "":
		if at.inFunction {
			s.collectSymbols(at)
		}
	case s.Function != "" && o.Library != nil:
		if at.inSection {
			s.collectFunctions(at)
		}
	case s.Section != "":
		// A function has a share of a section such as __TEXT,__compute.
		whole = o.Name != "" && o.Name == s.Function && at.inSection
		if !whole && at.inFunction {
			s.collectSections(at)
		}
	case s.Function != "":
	case s.Query == Query{}:
		isSlice := outermost && at.where != ""
		isMember := o.Member != nil && (o.Member.Size > 0 || o.Member.CPU.Name == "") // a bundle's entry for the host is empty
		whole = (isSlice || isMember) && !o.Format.HasMembers()
	default:
		whole = true
	}
	if whole {
		s.addObject(at)
	}
	return whole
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
		s.addBytes(at, at.then(plain(label(section))), "", section.Open(), err)
	}
}

func (s *search) collectFunctions(at scope) {
	for _, f := range at.object.Library.Functions {
		switch where := at.then(f.Type.String() + " " + plain(f.Name)); {
		case f.Name != s.Function:
		case f.Module == nil:
			s.addBytes(at, where, objfile.Bitcode, nil, fmt.Errorf("function %q has no module", f.Name))
		default:
			s.addBytes(at, where, objfile.Bitcode, f.Module.Open(), nil)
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
			where := at.then(fmt.Sprintf("%s, address %#x", plain(label(symbol.Section)), symbol.Value))
			s.add(at, Part{Where: where, CPU: at.object.CPU, Open: func() (*io.SectionReader, error) { return at.object.Code(symbol) }})
		}
	}
}

// String names what is wanted, and then where.
func (q Query) String() string {
	var parts []string
	for _, p := range [][2]string{{"symbol", q.Symbol}, {"section", q.Section}, {"function", q.Function}, {"format", q.Format}, {"member", q.Member}, {"arch", q.Arch}} {
		if p[1] != "" {
			parts = append(parts, fmt.Sprintf("%s %q", p[0], p[1]))
		}
	}
	return strings.Join(parts, " in ")
}

func (s *search) notFound(f *objfile.File) error {
	err := s.selection.unmet(f)
	switch wanted := s.Query.String(); {
	case err != nil:
	case s.Code:
		const hint = `. It has machine code, which "kiln extract" writes out for nvdisasm, llvm-objdump or applegpu`
		err = fmt.Errorf("has no PTX, LLVM IR, SPIR-V or Metal library%s%s", when(wanted != "", " with "+wanted), when(s.unprinted, hint))
	case s.uses > 0:
		err = errors.New(wanted + " is not defined in any section, so it has no code")
	default:
		err = errors.New("no " + cmp.Or(wanted, "members"))
	}
	if s.damage != nil {
		return fmt.Errorf("%w, but part of the file could not be read: %w", err, s.damage)
	}
	return err
}
