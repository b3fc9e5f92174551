package ir

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A scanner holds the next token of the text: a word, a label, a string with its quotes,
// one other character, "\n", or "" at the end.
type scanner struct {
	file      string
	rest      string
	line, col int // of rest
	token     string
	at        Pos // of token
}

// A stop carries a parser's error up to Parse.
type stop struct{ err *Error }

//go:noinline
func (s *scanner) failAt(at Pos, format string, args ...any) {
	panic(stop{&Error{Pos: &at, Message: fmt.Sprintf(format, args...)}})
}

// here is for statements that also read a token: Go orders calls, but not reads of fields.
func (s *scanner) here() Pos { return s.at }

// unexpected fails at the next token.
func (s *scanner) unexpected(want string) {
	found := strconv.Quote(shorten(s.token))
	switch s.token {
	case "":
		found = "the end of the text"
	case "\n":
		found = "the end of the line"
	}
	s.failAt(s.at, "expected %s, found %s", want, found)
}

func (s *scanner) skip(n int) string {
	text := s.rest[:n]
	s.rest, s.col = s.rest[n:], s.col+n
	if text == "\n" {
		s.line, s.col = s.line+1, 1
	}
	return text
}

// next returns the token and moves to the one after it.
func (s *scanner) next() string {
	token := s.token
	s.skip(len(s.rest) - len(strings.TrimLeft(s.rest, " \t\r")))
	if strings.HasPrefix(s.rest, "//") {
		comment, _, _ := strings.Cut(s.rest, "\n")
		s.skip(len(comment))
	}
	s.at = Pos{File: s.file, Line: s.line, Col: s.col, inText: true}
	s.token = s.skip(s.tokenLength())
	return token
}

func (s *scanner) tokenLength() int {
	text := s.rest
	switch {
	case text == "":
		return 0
	case text[0] == '"':
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			s.failAt(s.at, "the string does not end on its line, or has a bad escape")
		}
		return len(quoted)
	case isNameByte(text[0]) || strings.IndexByte("%@-", text[0]) >= 0:
		n := 1
		for n < len(text) && isNameByte(text[n]) {
			n++
		}
		return n
	}
	_, n := utf8.DecodeRuneInString(text)
	return n
}

func (s *scanner) accept(token string) bool {
	if s.token != token {
		return false
	}
	s.next()
	return true
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.unexpected(strconv.Quote(token))
	}
}

func (s *scanner) atLineEnd() bool { return s.token == "\n" || s.token == "" }

func (s *scanner) skipBlankLines() {
	for s.token == "\n" {
		s.next()
	}
}

func (s *scanner) endLine() {
	if !s.atLineEnd() {
		s.unexpected("the end of the line")
	}
	s.skipBlankLines()
}

// base keeps a leading zero from meaning octal.
func base(number string) int {
	if strings.ContainsAny(number, "xX") {
		return 0
	}
	return 10
}

func (s *scanner) signed(bits int) int64 {
	n, err := strconv.ParseInt(s.token, base(s.token), bits)
	if err != nil {
		s.unexpected(fmt.Sprintf("a signed integer of up to %d bits", bits))
	}
	s.next()
	return n
}

func (s *scanner) unsigned(bits int) uint64 {
	n, err := strconv.ParseUint(s.token, base(s.token), bits)
	if err != nil {
		s.unexpected(fmt.Sprintf("an unsigned integer of up to %d bits", bits))
	}
	s.next()
	return n
}

func (s *scanner) int() int { return int(s.signed(strconv.IntSize)) }

func (s *scanner) quoted() string {
	text, err := strconv.Unquote(s.token)
	if err != nil {
		s.unexpected("a string in quotes")
	}
	s.next()
	return text
}

// label reads a name that begins with sigil.
func (s *scanner) label(sigil string) string {
	if len(s.token) < 2 || !strings.HasPrefix(s.token, sigil) {
		s.unexpected("a name that begins with " + sigil)
	}
	return s.next()
}

var typesByName = func() map[string]Type {
	types := map[string]Type{}
	for scalar := Bool; scalar <= F8E5M2; scalar++ {
		for lanes := 1; lanes <= MaxLanes; lanes++ {
			types[scalar.Vector(lanes).String()] = scalar.Vector(lanes)
		}
	}
	return types
}()

func (s *scanner) typ() Type {
	t := typesByName[s.token]
	if t == Void {
		s.unexpected("a type")
	}
	s.next()
	return t
}

// literal reads the bits of a constant of type t.
func (s *scanner) literal(t Type) uint64 {
	switch {
	case t.Scalar() == Bool:
		if s.accept("true") {
			return 1
		}
		s.expect("false")
		return 0
	case t.IsSigned():
		return uint64(s.signed(t.Bits()))
	case t.IsInt() || s.accept("bits"):
		return s.unsigned(t.Bits())
	}
	// Signs split a float into several tokens.
	at, text := s.at, ""
	for parts := 0; parts < 4 && s.token != ")" && !s.atLineEnd(); parts++ {
		text += s.next()
	}
	x, err := strconv.ParseFloat(text, max(t.Bits(), 32))
	bits := t.format().Encode(x)
	if rounded := t.format().Decode(bits); err != nil || x-x == 0 && rounded-rounded != 0 {
		s.failAt(at, "%q is not a number that fits %v", shorten(text), t.Scalar())
	}
	return bits
}
