package stored

import (
	"go/scanner"
	"go/token"
	"iter"
	"slices"
	"strings"
)

// Syntax is the top-level declarations of a package, by these keys:
//
//	Name           a constant, variable, type or function
//	Type.Name      a method
//	Name()         the signature of a function or method
//	init#1a2b3c4d  one of the declarations that may share a name, by a digest of its text
type Syntax struct {
	goVersion string
	files     []*File
	decls     map[string][]*Declaration // a valid package has one for each key
}

// NewSyntax joins the files of a package. The version is its module's, such as "go1.26".
func NewSyntax(files []*File, goVersion string) *Syntax {
	s := &Syntax{goVersion, files, map[string][]*Declaration{}}
	for _, f := range files {
		for _, d := range f.decls {
			s.decls[d.Key] = append(s.decls[d.Key], d)
		}
	}
	return s
}

// Lookup returns the declaration with a key, or nil.
func (s *Syntax) Lookup(key string) *Declaration {
	if len(s.decls[key]) == 0 {
		return nil
	}
	return s.decls[key][0]
}

// HasLocalType reports whether a function declares a type with a name.
func (s *Syntax) HasLocalType(name string) bool {
	return slices.ContainsFunc(s.files, func(f *File) bool { return f.local[name] })
}

// methods returns the signatures of a type's methods that have one of the names.
func (s *Syntax) methods(typeName string, names []string) (found []*Declaration) {
	if len(names) == 0 {
		return nil
	}
	receivers := []string{typeName}
	for i := 0; i < len(receivers); i++ {
		var aliases []string
		for key, decls := range s.decls {
			if decls[0].aliasOf == receivers[i] && !slices.Contains(receivers, key) {
				aliases = append(aliases, key)
			}
		}
		slices.Sort(aliases)
		receivers = append(receivers, aliases...)
	}
	for _, name := range names {
		for _, receiver := range receivers {
			found = append(found, s.decls[SignatureKey(receiver+"."+name)]...)
		}
	}
	return found
}

// addMethodSignatures lists the signatures of all methods under the methods' names.
func (s *Syntax) addMethodSignatures(byName map[string][]*Declaration) {
	for key, decls := range s.decls {
		function, isSignature := strings.CutSuffix(key, SignatureKey(""))
		if _, name, isMethod := strings.Cut(function, "."); isSignature && isMethod {
			byName[name] = append(byName[name], decls...)
		}
	}
}

// SignatureKey returns the key of a function's signature.
func SignatureKey(function string) string { return function + "()" }

// A Declaration is the text that gives one name its meaning.
type Declaration struct {
	Key     string
	IsType  bool
	HasCode bool // it is a function, or holds one

	file       *File
	name       int    // the offset of the name
	start, end int    // offsets of the text
	context    string // what else it depends on, such as its directives
	aliasOf    string // for an alias of one of the package's types
}

// A scanned is one token.
type scanned struct {
	kind       token.Token
	text       string
	pos        token.Position // in the file as it is on disk
	redirected string         // the place that a //line comment gives it, if any
}

// separates reports whether the token is one that breaking or joining lines adds or removes.
func (t scanned) separates() bool { return t.kind == token.COMMA || t.kind == token.SEMICOLON }

func (d *Declaration) scan() iter.Seq[scanned] {
	return func(yield func(scanned) bool) {
		text := d.file.text[d.start:d.end]
		part := token.NewFileSet().AddFile("", 1, len(text))
		var s scanner.Scanner
		s.Init(part, text, nil, 0)
		for {
			at, kind, literal := s.Scan()
			if kind == token.EOF {
				return
			}
			pos := d.file.lines.Pos(d.start + part.Offset(at))
			t := scanned{kind: kind, text: literal, pos: d.file.lines.PositionFor(pos, false)}
			if named := d.file.lines.Position(pos); named != t.pos {
				t.redirected = named.String()
			}
			if !yield(t) {
				return
			}
		}
	}
}

// Tokens visits the numbers and places of the tokens that a [Token] can name.
// Those that a //line comment has moved are left out.
func (d *Declaration) Tokens() iter.Seq2[int, token.Position] {
	return func(yield func(int, token.Position) bool) {
		number := 0
		for t := range d.scan() {
			if t.separates() || t.redirected != "" {
				continue
			}
			if !yield(number, t.pos) {
				return
			}
			number++
		}
	}
}

// Layout returns where the declaration's tokens are.
func (d *Declaration) Layout() Layout {
	layout := Layout{File: d.file.Name}
	for number, pos := range d.Tokens() {
		if number == 0 {
			layout.Line = pos.Line
		}
		for layout.Line+len(layout.Tokens) <= pos.Line {
			layout.Tokens = append(layout.Tokens, 0)
		}
		layout.Tokens[pos.Line-layout.Line]++
	}
	return layout
}

// File returns the file that holds the declaration.
func (d *Declaration) File() *File { return d.file }

// selectors visits the names that follow a dot.
func (d *Declaration) selectors() iter.Seq[string] {
	return func(yield func(string) bool) {
		afterDot := false
		for t := range d.scan() {
			if afterDot && t.kind == token.IDENT && !yield(t.text) {
				return
			}
			afterDot = t.kind == token.PERIOD
		}
	}
}

// Predeclared returns the names of Go's own that the declaration mentions, each of which the package could declare anew.
func (d *Declaration) Predeclared() (names []string) {
	afterDot := false
	for t := range d.scan() {
		if t.kind == token.IDENT && !afterDot && IsPredeclared(t.text) && !slices.Contains(names, t.text) {
			names = append(names, t.text)
		}
		afterDot = t.kind == token.PERIOD
	}
	return names
}

// predeclared is go/doc's list. That package would bring package regexp into every program that launches.
var predeclared = strings.Fields(`any bool byte comparable complex64 complex128 error float32 float64
	int int8 int16 int32 int64 rune string uint uint8 uint16 uint32 uint64 uintptr true false iota nil
	append cap clear close complex copy delete imag len make max min new panic print println real recover`)

// IsPredeclared reports whether Go itself declares a name.
func IsPredeclared(name string) bool { return slices.Contains(predeclared, name) }
