package objfile

import (
	"fmt"
	"io"
	"iter"
)

// A Symbol is an entry of an object's symbol table.
type Symbol struct {
	Name    string // exactly as stored, with any leading underscore
	Value   uint64 // an address, unless Kind says otherwise
	Kind    SymbolKind
	Global  bool
	Section *Section // nil unless Kind is Defined

	position uint64 // within Section
	unlisted bool   // left out of Symbols, but it can be looked up and ends the code before it
}

// A SymbolKind says what a symbol's value means.
type SymbolKind string

// The kinds of symbol.
const (
	Defined   SymbolKind = "defined"   // in a section
	Undefined SymbolKind = "undefined" // in another object
	Absolute  SymbolKind = "absolute"  // the value is just a number
	Common    SymbolKind = "common"    // the value is a size, which the linker allocates
)

// define puts the symbol, whose value is an address, in a section that is counted from one.
func (s *Symbol) define(o *Object, r *reader, entry, section uint64) {
	if section == 0 || section > uint64(len(o.Sections)) {
		r.fail(entry, "symbol %q is in section %d, and there are %d", s.Name, section, len(o.Sections))
		return
	}
	s.Kind, s.Section = Defined, o.Sections[section-1]
	s.position = s.Value - s.Section.Address
}

// Symbols yields the symbols in the order of the file, and after an error nothing more. Like llvm-nm, it
// leaves out entries that describe files and sections or are there for debuggers. If a file has been stripped of its symbol table,
// it yields ELF's dynamic symbols or PE's exports.
func (o *Object) Symbols() iter.Seq2[Symbol, error] { return o.eachSymbol(false) }

func (o *Object) eachSymbol(unlisted bool) iter.Seq2[Symbol, error] {
	return func(yield func(Symbol, error) bool) {
		if o.symbols == nil {
			return
		}
		r := o.reader()
		o.symbols(r, func(s Symbol) bool { return r.err == nil && (s.unlisted && !unlisted || yield(s, nil)) })
		if r.err != nil {
			yield(Symbol{}, r.err)
		}
	}
}

// Symbol returns the one symbol of o that has the name, preferring a definition to a mere use.
// Otherwise the error wraps [ErrNotFound] or [ErrAmbiguous].
func (o *Object) Symbol(name string) (Symbol, error) {
	var definitions, uses []Symbol
	for s, err := range o.eachSymbol(true) {
		switch {
		case err != nil:
			return Symbol{}, err
		case s.Name != name:
		case s.Kind == Undefined:
			uses = []Symbol{s}
		case definitions == nil || s.Section != definitions[0].Section || s.Value != definitions[0].Value:
			definitions = append(definitions, s)
		}
	}
	if definitions == nil {
		definitions = uses
	}
	return only(o, "symbol", name, definitions)
}

// Code returns a reader of the bytes from a symbol of o up to the next higher address that a symbol
// has in its section, or else to the section's end. If the symbol points into a section of an inner
// object, as those of a Metal archive do, that section and its symbols count too.
func (o *Object) Code(symbol Symbol) (*io.SectionReader, error) {
	s := symbol.Section
	switch {
	case s == nil:
		return nil, fmt.Errorf("symbol %q is %s, so it has no bytes in the file", symbol.Name, symbol.Kind)
	case symbol.position > s.Size:
		return nil, fmt.Errorf("symbol %q lies outside the bytes of its section, %q", symbol.Name, s.FullName())
	case !s.InFile:
		return nil, fmt.Errorf("symbol %q is in section %q, which has no bytes in the file", symbol.Name, s.FullName())
	}
	start := s.Offset + int64(symbol.position)
	end, err := o.nextAddress(s, start)
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(o.source, start, end-start), nil
}

// nextAddress returns the offset in the file at which code that begins at start must end.
func (o *Object) nextAddress(s *Section, start int64) (int64, error) {
	end := s.Size
	for other, err := range o.eachSymbol(true) {
		if err != nil {
			return 0, err
		}
		if other.Section == s && other.position > uint64(start-s.Offset) {
			end = min(end, other.position)
		}
	}
	for _, inner := range s.Objects {
		for _, part := range inner.Sections {
			if start >= part.Offset && start < part.Offset+part.fileSize() {
				innerEnd, err := inner.nextAddress(part, start)
				return min(innerEnd, s.Offset+int64(end)), err
			}
		}
	}
	return s.Offset + int64(end), nil
}
